"""Following a face from frame to frame, and cutting out its mouth."""

from sklip.roi.tracking._screening import check_gaps
from sklip.roi.tracking._tracker import Track, Tracked, Tracker
