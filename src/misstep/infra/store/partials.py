"""Folders for unfinished copies of the data. One that a killed process left is removed when the next is made."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

PREFIX = ".misstep-partial-"


@contextmanager
def partial_folder(parent: Path) -> Iterator[Path]:
    for other in parent.glob(f"{PREFIX}*"):
        with suppress(OSError):
            if any(other.iterdir()):  # the maker of an empty one may be about to lock it
                with _locking(other) as is_abandoned:
                    if is_abandoned:
                        shutil.rmtree(other)
    with tempfile.TemporaryDirectory(prefix=PREFIX, dir=parent) as folder, _locking(Path(folder)):
        yield Path(folder)


@contextmanager
def _locking(folder: Path) -> Iterator[bool]:
    """Yields whether it got the lock, which goes with its process. Where folders have none, nobody gets it."""
    if sys.platform == "win32":
        yield False
        return
    import fcntl

    handle, is_locked = os.open(folder, os.O_RDONLY), False
    try:
        with suppress(OSError):
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
            is_locked = True
        yield is_locked
    finally:
        os.close(handle)
