"""The file of DBOS's queues on SQLite. It holds nothing that cannot be lost, so a damaged one is made anew."""

import logging
import sqlite3
from pathlib import Path

from misstep.infra.installation import Installation
from misstep.infra.store.snapshots import COMPANIONS, connect

log = logging.getLogger(__name__)

WORKFLOWS_FILE = "workflows.db"  # a file of its own, so that DBOS never waits for SQLite's one writer


def is_damaged(installation: Installation) -> bool:
    if installation.settings.database_url:
        return False
    try:
        with connect(installation.settings.home / WORKFLOWS_FILE) as connection:
            return bool(connection.execute("PRAGMA quick_check(1)").fetchone() != ("ok",))
    except sqlite3.OperationalError:  # it is missing or locked, or the disk is full
        return False
    except sqlite3.DatabaseError:
        return True


def discard_if_damaged(installation: Installation) -> None:
    with installation.write():  # so that a worker cannot discard the file that another has just made
        if is_damaged(installation):
            log.warning("workflows.db in the data folder is damaged, and is made anew. No work is lost")
            for ending in (*COMPANIONS, ""):
                Path(installation.settings.home, WORKFLOWS_FILE + ending).unlink(missing_ok=True)
