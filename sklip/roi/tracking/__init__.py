"""Following a face from frame to frame, and cutting out its mouth."""

from sklip.roi.tracking._follower import Follower
from sklip.roi.tracking._screening import TALKING, check_gaps, lip_movement, mouth_region
from sklip.roi.tracking._tracker import PROFILE_YAW, Track, Tracked, Tracker
