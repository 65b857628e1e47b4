"""The exceptions that a program may catch. Their classes and messages are public; their attributes are not."""

from misstep.sdk.replaying import NotReplayable
from misstep.sdk.reviving import RecordedError
from misstep.wire.errors import Conflict, Forbidden, InvalidInput, MisstepError, NotFound, Unauthenticated, Unavailable

__all__ = [
    "Conflict",
    "Forbidden",
    "InvalidInput",
    "MisstepError",
    "NotFound",
    "NotReplayable",
    "RecordedError",
    "Unauthenticated",
    "Unavailable",
]
