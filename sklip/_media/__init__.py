"""Files to Streams."""

from sklip._media._arrays import is_array_file
from sklip._media._cells import (
    acoustic_features,
    centred,
    feature_streams,
    frames_of,
    grey_clip,
    in_seconds,
    is_samples,
    mono,
    sound_of,
    spoken,
    without_drift,
)
from sklip._media._container import read_audio
from sklip._media._download import cache_folder, download, write_problem
from sklip._media._folder import ARRAY_SUFFIXES, AUDIO_SUFFIXES, VIDEO_SUFFIXES, is_frame, is_litter
from sklip._media._frame import Frame
from sklip._media._limits import check_file
from sklip._media._one_pass import OnePass, neighbours
from sklip._media._sound import SAMPLE_RATE
from sklip._media._soundtracks import guide, verify_soundtracks
from sklip._media._video import (
    DAMAGED,
    Footage,
    Opener,
    Video,
    open_video,
    read_footage,
    read_frames,
    read_video,
)
