"""`misstep move`."""

from typing import Annotated

import typer

from misstep.wire.wording import counted


def move(
    url: Annotated[
        str,
        typer.Argument(
            metavar="URL", help="An empty database: postgresql://user@host/database. PGPASSWORD may hold the password."
        ),
    ],
) -> None:
    """Copy the SQLite installation in the data folder to PostgreSQL. Stop Misstep first."""
    from misstep.app.moving import move_to_postgres
    from misstep.infra.settings import Settings
    from misstep.infra.store.engines import DATABASE_FILE

    settings = Settings.from_environment()
    rows = move_to_postgres(settings, url)
    typer.echo(f"Copied {counted(rows['runs'], 'run')} of {counted(rows['agents'], 'agent')}, with everything else.")
    typer.echo("Set MISSTEP_DATABASE_URL to that URL for every server and worker, and start them.")
    typer.echo(f"{settings.home / DATABASE_FILE} is as it was. Delete it once you are content with the move.")
