import subprocess
import sys
from pathlib import Path

import typer

from misstep.cli.main import COMMANDS, app
from scripts.write_commands_page import PAGE, command_lines, page

RUNS = Path(__file__).parents[2] / "examples" / "runs.jsonl"
SAYING_WHAT_IT_LOADED = """
import atexit, sys
from misstep.cli.main import main

atexit.register(lambda: print(*sys.modules, file=sys.stderr))
main()
"""


def loaded_by(*arguments):
    command = [sys.executable, "-c", SAYING_WHAT_IT_LOADED, *arguments]
    return set(subprocess.run(command, capture_output=True, text=True, check=True).stderr.split())


def test_the_manual_has_todays_help():
    assert PAGE.read_text(encoding="utf-8") == page(), "run scripts/write_commands_page.py"


def test_every_option_is_explained_and_no_summary_is_cut_short():
    root = typer.main.get_command(app)
    for words in command_lines(root):
        command = root
        for word in words:
            command = command.commands[word]
        assert [one.name for one in command.params if not one.help] == [], words
        assert not words or not command.get_short_help_str(limit=65).endswith("..."), words


def test_grade_loads_no_other_command_and_no_server():
    loaded = loaded_by("grade", RUNS, "--format", "jsonl")
    assert loaded & {f"misstep.cli.{module}" for module, _ in COMMANDS.values()} == {"misstep.cli.grade"}
    assert not loaded & {"asyncio", "dbos", "httpx2", "pydantic_ai", "rich", "sqlalchemy", "starlette"}


def test_help_loads_neither_the_judges_nor_the_database():
    assert not loaded_by("--help") & {"misstep.judging", "sqlalchemy"}
