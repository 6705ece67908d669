"""The errors that sklip raises about its input. Each is a ``ValueError``."""

#: The way out for clips that show only a mouth. The command line swaps in its own.
CROPPED_ADVICE = "MouthROITransformer(detector=None), or cropped=True in a preset"
UNCROPPED_ADVICE = "Train with a detector, as presets do without cropped=True"


class SklipError(ValueError):
    """Input that cannot be used. The message names the item, the cause and the way out."""


class ReadError(SklipError):
    """A file or folder that cannot be read as a clip."""


class MissingFileError(ReadError, FileNotFoundError):
    """A path that does not exist."""


class NoFaceError(SklipError):
    """A clip in which too few frames show a mouth."""


class NoSpeechError(SklipError):
    """A clip in which the lips do not move."""


class ModelsUnavailableError(SklipError):
    """The face models are neither on disk nor to be downloaded."""
