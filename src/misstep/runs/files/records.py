"""The records of a file, with a `Problem` in place of whatever cannot be read."""

import gzip
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO

from misstep.runs.files.items import Problem, Record, Skipped, Why
from misstep.runs.files.json_values import read_records
from misstep.runs.files.streams import unzipped
from misstep.runs.model import Origin
from misstep.runs.readers.values import NotARun
from misstep.wire.errors import InvalidInput


def stream_records(
    binary_file: IO[bytes], origin: Origin, on_bytes: Callable[[int], None] | None = None
) -> Iterator[Record | Problem]:
    """A fault in the file ends its records in good order, so that a format still gives the runs that it holds."""
    try:
        yield from read_records(unzipped(binary_file, on_bytes), origin.file)
    except InvalidInput as error:
        yield Problem(origin=origin, message=str(error), other_data=isinstance(error, NotARun))
    except EOFError:
        yield Problem(origin=origin, message="the gzip data is cut short; copy or download the file again")
    except (gzip.BadGzipFile, zlib.error):
        yield Problem(origin=origin, message="the gzip data is damaged; copy or download the file again")
    except OSError as error:
        yield Problem(origin=origin, message=f"reading failed ({error.strerror or error}); check the file and its disk")


def file_records(file: Path, origin: Origin) -> Iterator[Record | Problem]:
    try:
        with file.open("rb") as stream:
            yield from stream_records(stream, origin)
    except OSError as error:
        yield cannot_open(origin, error)


def cannot_open(origin: Origin, error: OSError) -> Problem:
    return Problem(origin=origin, message=f"cannot be opened ({error.strerror}); check the path and its permissions")


def passed_over_if_unfinished(problem: Problem) -> Problem | Skipped:
    """For a log, whose client may be writing its last line, or its first, at this moment."""
    if problem.unfinished:
        return Skipped(origin=problem.origin, why=Why.UNFINISHED_LINE)
    return Skipped(origin=problem.origin) if problem.other_data else problem
