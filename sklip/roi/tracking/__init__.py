"""Following a face from frame to frame, and cutting out its mouth."""

from sklip.roi.tracking._screening import TALKING, Fault, check_gaps, lip_movement
from sklip.roi.tracking._tracker import OTHERS, Track, Tracked, Tracker
