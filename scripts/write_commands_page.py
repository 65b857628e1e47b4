"""Rewrite docs/commands.md from each command's `--help`, below the page's own introduction.

python scripts/write_commands_page.py
"""

from pathlib import Path

import typer
from typer.testing import CliRunner

from misstep.cli.main import app

PAGE = Path(__file__).parents[1] / "docs" / "commands.md"
MARK = "<!-- scripts/write_commands_page.py writes the rest -->\n"
WIDTH = 110


def command_lines(command, words=()):
    """The words of each command, and of each group before its own."""
    yield words
    for name, inner in getattr(command, "commands", {}).items():
        yield from command_lines(inner, (*words, name))


def section(words):
    shown = CliRunner().invoke(app, [*words, "--help"], prog_name="misstep", terminal_width=WIDTH).stdout
    return f"\n{'#' * max(2, len(words) + 1)} {' '.join(('misstep', *words))}\n\n```text\n{shown}```\n"


def page():
    introduction = PAGE.read_text(encoding="utf-8").partition(MARK)[0]
    return introduction + MARK + "".join(map(section, command_lines(typer.main.get_command(app))))


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8", newline="\n")
