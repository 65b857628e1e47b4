"""Telling a fault of the database from a bug.

Anyone may be sent an error's message, with no key. So PostgreSQL's own words, which name its host, port and user, go in
a note, which only the log and the command line show.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

import sqlalchemy as sa

from misstep.wire.errors import MisstepError, Unavailable

BUSY = "The database is busy. Nothing was stored; try again."

_DAMAGED = "The database is damaged. Run `misstep doctor` on the server."
_LASTING = {  # by SQLite's name for the error, or PostgreSQL's code
    "SQLITE_CORRUPT": _DAMAGED,
    "SQLITE_CORRUPT_INDEX": _DAMAGED,
    "SQLITE_CORRUPT_VTAB": _DAMAGED,
    "SQLITE_NOTADB": _DAMAGED,
    "25006": "PostgreSQL is read-only. Point MISSTEP_DATABASE_URL at the primary server.",
    "42501": "PostgreSQL denies Misstep's user a permission. That user must own the database and its tables.",
}


@contextmanager
def explaining_faults() -> Iterator[None]:
    """One that may pass is raised as `Unavailable`."""
    try:
        yield
    except sa.exc.TimeoutError as error:
        raise Unavailable(BUSY) from error
    except sa.exc.DBAPIError as error:
        fault = _fault(error)
        if fault is None:
            raise
        if not isinstance(error.orig, sqlite3.OperationalError):  # whose words are in the message
            fault.add_note("The cause: " + str(error.orig).partition("\n")[0])
        raise fault from error


def _fault(error: sa.exc.DBAPIError) -> MisstepError | None:
    code = getattr(error.orig, "sqlite_errorname", None) or getattr(error.orig, "sqlstate", None)
    if code in _LASTING:
        return MisstepError(_LASTING[code])
    # A lock, a full disk, a lost connection or a deadlock. SQLite gives faulty SQL the same class.
    if not (error.connection_invalidated or (isinstance(error, sa.exc.OperationalError) and code != "SQLITE_ERROR")):
        return None
    if isinstance(error.orig, sqlite3.Error):
        cause = str(error.orig)
    else:
        cause = type(error.orig).__name__ if code else "no connection to PostgreSQL"
    return Unavailable(f"The database is not available ({cause}). Try again.")
