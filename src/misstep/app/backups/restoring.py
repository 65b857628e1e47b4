"""Restoring a backup."""

from collections.abc import Callable
from pathlib import Path

from misstep.app.backups.into_sqlite import replace_sqlite
from misstep.app.backups.staging import Staged, stage
from misstep.infra.settings import Settings


def restore_backup(settings: Settings, backup: Path, confirm: Callable[[Staged], None]) -> Path | None:
    """`confirm` sees the checked backup, and raises to call it off. Returns where the data that was there is kept."""
    with stage(backup, settings.home) as staged:
        confirm(staged)
        return replace_sqlite(settings, staged.file)
