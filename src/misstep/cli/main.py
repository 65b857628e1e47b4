"""The `misstep` command.

Only the module of the command that is run gets loaded. `--help` loads them all, so each keeps its heavy imports inside
its function.
"""

import gc
import io
import os
import sys
from collections.abc import Iterator, Mapping
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from misstep.cli import exit_codes
from misstep.cli.terminal import complain
from misstep.infra.discretion import in_full
from misstep.wire.errors import MisstepError

# Each command's module in this package, and its function or its group of commands. `--help` keeps this order.
COMMANDS = {
    "demo": ("demo", "demo"),
    "grade": ("grade", "grade"),
    "test": ("testing", "run_suite"),
    "serve": ("serve", "serve"),
    "import": ("importing", "import_files"),
    "ask": ("asking", "ask"),
    "report": ("report", "app"),
    "mcp": ("mcp", "mcp"),
    "keys": ("keys", "app"),
    "users": ("users", "app"),
    "worker": ("serve", "worker"),
    "doctor": ("doctor", "doctor"),
    "backup": ("backups", "backup"),
    "restore": ("backups", "restore"),
    "move": ("moving", "move"),
}


class _LoadedOnUse(Mapping[str, Any]):
    def __getitem__(self, name: str) -> Any:
        module, attribute = COMMANDS[name]
        declared = getattr(import_module(f"{__package__}.{module}"), attribute)
        holder = typer.Typer(rich_markup_mode=None)
        if isinstance(declared, typer.Typer):
            holder.add_typer(declared, name=name)
        else:
            holder.command(name)(declared)
        return typer.main.get_group(holder).commands[name]

    def __iter__(self) -> Iterator[str]:
        return iter(COMMANDS)

    def __len__(self) -> int:
        return len(COMMANDS)


class _Commands(TyperGroup):
    def __init__(self, **settings: Any) -> None:
        settings["commands"] = _LoadedOnUse()
        super().__init__(**settings)

    def invoke(self, ctx: Any) -> Any:
        """The one place where an error becomes a message and an exit code."""
        try:
            return super().invoke(ctx)
        except MisstepError as error:
            complain(in_full(error))
            raise typer.Exit(exit_codes.INCOMPLETE) from None
        except BrokenPipeError:
            # Python flushes stdout once more as it exits, and would print a second error.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            raise typer.Exit(exit_codes.CLOSED_PIPE) from None
        except OSError as error:
            complain(f"{error.filename}: {error.strerror}" if error.filename else str(error))
            raise typer.Exit(exit_codes.INCOMPLETE) from None


app = typer.Typer(
    cls=_Commands,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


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
    gc.set_threshold(20_000)  # loading and grading make many objects and little garbage
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # runs hold text that a legacy code page cannot encode
    app(prog_name="misstep")
