"""The audio packets of a file, as one channel on the file's clock."""

from typing import Any

import av
import numpy as np

from sklip._stream import Stream
from sklip._utils import Array, frozen

SAMPLE_RATE = 16000
_SLIP = 0.03  # seconds that audio timestamps may wander before a gap is believed


class Sound:
    """Gathers decoded audio as mono at `SAMPLE_RATE`, in runs that follow their timestamps."""

    def __init__(self) -> None:
        self._runs: list[tuple[float, list[Array]]] = []
        self._resampler: Any = None
        self._form: tuple[Any, ...] = ()
        self._next = 0.0

    def add_packet(self, packet: Any) -> None:
        """Decode a packet, and keep its samples."""
        try:
            frames = packet.decode()
        except av.InvalidDataError:
            return  # A recording that starts inside a packet is common; that moment is silent.
        for frame in frames:
            self._add(frame)

    def _add(self, frame: av.AudioFrame) -> None:
        form = (frame.format.name, frame.layout.name, frame.rate)
        time = self._next if frame.time is None else frame.time
        if form != self._form or abs(time - self._next) > _SLIP:
            self.flush()
            self._resampler = av.AudioResampler("flt", rate=SAMPLE_RATE)
            self._runs.append((time, []))
            self._form, self._next = form, time
        self._next += frame.samples / frame.rate
        self._keep(self._resampler.resample(frame))

    def _keep(self, frames: list[av.AudioFrame]) -> None:
        for frame in frames:
            n = frame.layout.nb_channels
            samples = np.frombuffer(frame.planes[0], np.float32, frame.samples * n)
            self._runs[-1][1].append(samples.reshape(-1, n) @ np.full(n, 1 / n, np.float32))

    def flush(self) -> None:
        """Take the last samples from the resampler."""
        if self._resampler is not None:
            self._keep(self._resampler.resample(None))
            self._resampler = None

    def stream(self, path: str, start: float | None, duration: float | None) -> Stream | None:
        """Return the sound from ``start`` on the file's clock. Gaps become silence."""
        runs = [(time, np.concatenate(parts)) for time, parts in self._runs if parts]
        if not runs:
            return None
        start = runs[0][0] if start is None else start
        if duration is None:
            duration = runs[-1][0] + len(runs[-1][1]) / SAMPLE_RATE - start
        samples = np.zeros(max(1, round(duration * SAMPLE_RATE)), np.float32)
        for time, run in runs:
            at = round((time - start) * SAMPLE_RATE)
            run, target = run[max(0, -at) :], samples[max(0, at) :]
            target[: len(run)] = run[: len(target)]
        return Stream(frozen(samples), SAMPLE_RATE, source=path)
