"""Time file to mouth crops with mediapipe's face mesh on every frame.

Run by peers.py. Prints seconds.
"""

import sys
import time

import cv2
import mediapipe as mp


def crops(mesh, path):
    capture, out = cv2.VideoCapture(path), []
    while (image := capture.read()[1]) is not None:
        faces = mesh.process(cv2.cvtColor(image, cv2.COLOR_BGR2RGB)).multi_face_landmarks
        if faces:
            lips = faces[0].landmark[13]
            centre = (lips.x * image.shape[1], lips.y * image.shape[0])
            out.append(cv2.cvtColor(cv2.getRectSubPix(image, (64, 48), centre), cv2.COLOR_BGR2GRAY))
    return out


if __name__ == "__main__":
    cv2.setNumThreads(1)
    with mp.solutions.face_mesh.FaceMesh() as mesh:
        crops(mesh, sys.argv[1])
        start = time.perf_counter()
        for path in sys.argv[1:]:
            crops(mesh, path)
        print(time.perf_counter() - start)
