"""Where the speech is in a recording: in a whole one, or in frames as they arrive."""

from sklip.segmentation._activity import Activity, lip_activity, phone_activity, sound_activity
from sklip.segmentation._segmenter import DurationMatcher, Matcher, Segmenter, Span
from sklip.segmentation._takes import check_single_takes, several_takes
