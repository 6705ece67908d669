"""The data model: Streams, tables of them, and their checks."""

from sklip._stream._checks import (
    canonical_order,
    check_finite,
    check_moving,
    check_present,
    check_speech,
    check_targets,
    encode_labels,
    joined_classes,
    log_priors,
    present_cells,
    single_column,
    speech_error,
    weighted_rows,
)
from sklip._stream._model import DEFAULT_RATE, NO_SPEECH, Clip, Detection, Stream, Word, as_clip
from sklip._stream._table import (
    Cell,
    Utterances,
    as_column,
    as_table,
    identity,
    iter_cells,
    map_cells,
    naming,
    raise_all,
    source_of,
)
