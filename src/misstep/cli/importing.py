"""`misstep import`: its options. The work is in `import_job.py`, which is loaded only when the command runs."""

from typing import Annotated

import typer

from misstep.cli.options import SinceOption


def import_files(
    files: Annotated[list[str], typer.Argument(metavar="FILE", help="Whatever `misstep grade` reads.")],
    agent: Annotated[str, typer.Option(metavar="NAME", envvar="MISSTEP_AGENT_ID", help="Whose runs these are.")],
    since: SinceOption = None,
    watch: Annotated[
        bool, typer.Option("--watch", help="Go on importing as the files grow and new ones appear, until Ctrl-C.")
    ] = False,
) -> None:
    """Store the runs in files, and grade them. They go to the server in MISSTEP_URL, or else to the data folder.

    Importing a file again adds only what is new or changed.
    """
    from misstep.cli.import_job import run_import

    raise typer.Exit(run_import(files, agent, since=since, watch=watch))
