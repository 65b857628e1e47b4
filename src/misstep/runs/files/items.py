"""What reading a file gives, besides runs."""

from dataclasses import dataclass
from enum import Enum, auto

from misstep.runs.model import Origin


@dataclass(frozen=True, kw_only=True)
class Problem:
    """A file or a line that could not be read. The message gives the cause, then what to do."""

    origin: Origin
    message: str
    other_data: bool = False  # it is well-formed, but is not meant to be a run
    unfinished: bool = False  # it is in a last line that has no line break yet

    def __str__(self) -> str:
        return f"{self.origin}: {self.message}"


class Why(Enum):
    NO_RUNS = auto()  # a file
    UNCLAIMED_PART = auto()
    OLD_FILE = auto()
    OLD_RUN = auto()
    UNKNOWN_RECORD = auto()
    REPEATED_RECORD = auto()
    UNFINISHED_LINE = auto()


@dataclass(frozen=True, kw_only=True)
class Skipped:
    """Something that was passed over. It is counted, and is no error."""

    origin: Origin
    why: Why = Why.NO_RUNS
    count: int = 1
    record_type: str | None = None


@dataclass(frozen=True, kw_only=True)
class Record:
    """One JSON value of a file: a line, a whole document, or an element of an array. Its strings are not cleaned."""

    value: object
    origin: Origin
    size: int  # characters of the file
    element: int | None = None  # its place in its array, counted from 1
    text: str | None = None  # as the file has it, if that is more than one line
