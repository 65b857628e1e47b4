"""The `misstep` command.

Every command's module is imported here, so each keeps its heavy imports inside its function.
"""

import io
import os
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from misstep.cli import (
    asking,
    backups,
    demo,
    doctor,
    grade,
    importing,
    keys,
    mcp,
    moving,
    report,
    serve,
    testing,
    users,
)
from misstep.cli.terminal import complain
from misstep.wire.errors import MisstepError

EXIT_PROBLEM = 2
EXIT_CLOSED_PIPE = 141  # as a shell reports SIGPIPE; Typer's own 1 would read as "too many runs failed"


class _Commands(TyperGroup):
    """The one place where an error becomes a message and an exit code."""

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except MisstepError as error:
            complain(str(error))
            raise typer.Exit(EXIT_PROBLEM) from None
        except BrokenPipeError:
            # Python flushes stdout once more as it exits, and would print a second error.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            raise typer.Exit(EXIT_CLOSED_PIPE) from None
        except OSError as error:
            complain(f"{error.filename}: {error.strerror}" if error.filename else str(error))
            raise typer.Exit(EXIT_PROBLEM) from None


app = typer.Typer(
    cls=_Commands,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(grade.grade)
app.command("test")(testing.run_suite)
app.command()(serve.serve)
app.command()(demo.demo)
app.command("import")(importing.import_files)
app.command()(asking.ask)
app.command()(serve.worker)
app.command()(mcp.mcp)
app.command()(doctor.doctor)
app.command()(backups.backup)
app.command()(backups.restore)
app.command()(moving.move)
app.add_typer(report.app, name="report")
app.add_typer(keys.app, name="keys")
app.add_typer(users.app, name="users")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"misstep {version('misstep')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version and exit.")
    ] = False,
) -> None:
    """Find the failures that an AI agent called a success, with the proof quoted."""


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # runs hold text that a legacy code page cannot encode
    app(prog_name="misstep")
