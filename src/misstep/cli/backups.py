"""`misstep backup` and `misstep restore`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from misstep.wire.errors import InvalidInput
from misstep.wire.wording import counted

if TYPE_CHECKING:
    from misstep.app.backups.staging import Contents
    from misstep.infra.settings import Settings


def backup(
    path: Annotated[
        Path | None, typer.Argument(metavar="PATH", help="A file or a folder. Default: backups/ in the data folder.")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the file if it exists.")] = False,
) -> None:
    """Write the whole installation to one file, and print its name. Misstep may be running."""
    from misstep.app.backups.making import make_backup
    from misstep.infra.settings import Settings

    settings = Settings.from_environment()
    written = make_backup(settings, path, overwrite=overwrite)
    typer.echo(written)
    size = f"{written.stat().st_size / 2**20:,.1f} MB"
    typer.echo(f"That is {_place(settings)}, in {size}. It holds runs and secrets, so guard it.", err=True)


def restore(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="What `misstep backup` wrote.")],
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
) -> None:
    """Replace all data with a backup's. A copy is kept of what was there. Misstep may be running."""
    from misstep.app.backups.restoring import restore_backup
    from misstep.infra.settings import Settings

    settings = Settings.from_environment()
    if not (yes or sys.stdin.isatty()):
        raise InvalidInput(f"This would replace {_place(settings)}. Pass --yes if that is what you want.")

    def confirm(found: "Contents") -> None:
        upgraded = f", to be upgraded from format {found.older_format}" if found.older_format else ""
        holds = f"{counted(found.runs, 'run')} of {counted(found.agents, 'agent')}{upgraded}"
        typer.echo(f"The backup is sound: {holds}.", err=True)
        if not yes:
            typer.confirm(f"Replace {_place(settings)} with it?", abort=True, err=True)

    kept = restore_backup(settings, file, confirm)
    typer.echo(f"Restored {_place(settings)}. Keys and passwords are as they were then, also ones revoked since.")
    if kept:
        typer.echo(f"What was there is kept in {kept}")


def _place(settings: "Settings") -> str:
    return "the data in PostgreSQL" if settings.database_url else f"the data in {settings.home}"
