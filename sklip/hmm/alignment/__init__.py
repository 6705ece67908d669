"""The first alignment of training frames to states."""

from sklip.hmm.alignment._aligner import Alignment, first_alignment, frame_classes
from sklip.hmm.alignment._audio import align_audio
from sklip.hmm.alignment._flat_start import transcript_graphs, word_bounds, word_constraints
from sklip.hmm.alignment._long import LONG, cut_long_rows, is_long, prefix_scores, share_words
