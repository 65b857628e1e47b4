"""Restoring a backup."""

import zipfile
from collections.abc import Callable
from pathlib import Path

from misstep.accounts.agents import agents
from misstep.app.backups.into_postgres import replace_postgres
from misstep.app.backups.into_sqlite import replace_sqlite
from misstep.app.backups.staging import Contents, older_format, refused, stage
from misstep.infra.settings import Settings
from misstep.infra.store.dumps import read_manifest
from misstep.runs.tables import runs


def restore_backup(settings: Settings, backup: Path, confirm: Callable[[Contents], None]) -> Path | None:
    """`confirm` sees the checked backup, and raises to call it off. Returns where the data that was there is kept."""
    if settings.database_url:
        manifest = read_manifest(backup)
        if manifest is None:
            raise refused(
                backup, "is damaged, or is no backup of PostgreSQL (SQLite's need MISSTEP_DATABASE_URL unset)"
            )
        older, rows = older_format(manifest.revision, backup), {name: one.rows for name, one in manifest.tables.items()}
        confirm(Contents(runs=rows.get(runs.name, 0), agents=rows.get(agents.name, 0), older_format=older))
        return replace_postgres(settings, backup, manifest)
    if zipfile.is_zipfile(backup) and read_manifest(backup):
        raise refused(backup, "is a backup of PostgreSQL, and MISSTEP_DATABASE_URL is not set")
    with stage(backup, settings.home) as (file, contents):
        confirm(contents)
        return replace_sqlite(settings, file)
