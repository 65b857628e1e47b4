"""Running `misstep import`: once, or on and on as the files grow."""

import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import typer
from rich.console import Console
from rich.progress import Progress

from misstep.app.opening import catch_up
from misstep.cli import exit_codes
from misstep.cli.connection import connected
from misstep.cli.terminal import complain, printable
from misstep.infra.clock import system_clock
from misstep.operations.importing import Imported, import_runs
from misstep.operations.ingest import send_runs
from misstep.operations.operation import Call, Invoke
from misstep.operations.overview import get_status
from misstep.runs.files import read_files, total_bytes
from misstep.runs.files.formats import Item
from misstep.runs.files.items import Why
from misstep.runs.files.since import parse_since
from misstep.runs.files.watching import Watcher
from misstep.runs.model import Run
from misstep.wire.errors import MisstepError
from misstep.wire.wording import counted

SHORTEST_PAUSE = 1.0  # seconds between looks at the files
LONGEST_PAUSE = 15.0
PAUSE_FOR_EACH_SECOND = 4  # of the last look, so that a very long live log does not keep a core busy


def run_import(files: list[str], agent: str, *, since: str | None, watch: bool) -> int:
    moment = None if since is None else parse_since(since, system_clock())
    watcher = Watcher(files, since=moment) if watch else None
    with connected() as invoke:
        invoke(send_runs, agent=agent, runs=[])  # a bad name, address or key is reported before any file is read
        if watcher is None:
            return _import_once(invoke, agent, files, moment)
        typer.echo(f"Watching {printable(', '.join(files))}. Press Ctrl-C to stop.")
        with suppress(KeyboardInterrupt):
            _follow(invoke, agent, watcher)
    typer.echo("Stopped watching.")
    return exit_codes.OK


def _import_once(invoke: Invoke, agent: str, files: list[str], since: datetime | None) -> int:
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        bar = progress.add_task("Importing", total=total_bytes(files))
        items = read_files(files, on_bytes=lambda count: progress.advance(bar, count), since=since)
        imported = _send(invoke, agent, items)
        progress.update(bar, description="Grading", total=None)
        unattended = _grade_if_unattended(invoke)
    _report(imported, agent)
    if imported.added or imported.revised:
        typer.echo("They are graded. Run `misstep serve` to see them." if unattended else "The server is grading them.")
    return exit_codes.INCOMPLETE if imported.problems else exit_codes.OK


def _follow(invoke: Invoke, agent: str, watcher: Watcher) -> None:
    is_first, is_cut_off = True, False
    while True:
        started = time.monotonic()
        try:
            imported = _send(invoke, agent, watcher.look())
            watcher.settle()
            _grade_if_unattended(invoke)
        except MisstepError as error:
            if error.status < 500 and error.status != 429:  # a proxy answers 502 while its server restarts
                raise
            if not is_cut_off:
                complain(f"{error} Still watching; nothing is lost, and it is sent when the server answers.")
            is_cut_off = True
        else:
            if is_first:
                _report(imported, agent)
            else:
                _report_news(imported, agent)
            is_first = is_cut_off = False
        time.sleep(min(max(SHORTEST_PAUSE, (time.monotonic() - started) * PAUSE_FOR_EACH_SECOND), LONGEST_PAUSE))


def _send(invoke: Invoke, agent: str, items: Iterator[Item]) -> Imported:
    return import_runs(invoke, agent, map(_with_full_paths, items), on_problem=lambda problem: complain(str(problem)))


def _with_full_paths(item: Item) -> Item:
    """A run's page names its log, and the run must not change with the folder from which it was imported."""
    if isinstance(item, Run):
        steps = [step for step in (*item.context, *item.steps) if step.file]
        full = {name: _full_path(name) for name in {step.file or "" for step in steps}}
        for step in steps:
            step.file = full[step.file or ""]
    return item


def _full_path(name: str) -> str:
    try:
        return str(Path(name).resolve(strict=True))
    except (OSError, ValueError):  # standard input, or an export from another machine
        return name


def _grade_if_unattended(invoke: Invoke) -> bool:
    if not isinstance(invoke, Call) or invoke(get_status).workers:
        return False
    catch_up(invoke.installation)
    return True


def _report(imported: Imported, agent: str) -> None:
    for sentence in imported.passed_over.sentences(without=Why.NO_RUNS):
        complain(sentence)
    typer.echo(_summary(imported, agent))


def _report_news(imported: Imported, agent: str) -> None:
    for sentence in imported.passed_over.sentences(only=Why.UNKNOWN_RECORD):
        complain(sentence)
    if imported.added or imported.revised:
        typer.echo(f"{system_clock().astimezone():%H:%M:%S} {_summary(imported, agent)}")


def _summary(imported: Imported, agent: str) -> str:
    other_files = imported.passed_over.counts[Why.NO_RUNS]
    parts = [
        f"{imported.revised:,} changed" if imported.revised else "",
        f"{imported.unchanged:,} already there" if imported.unchanged else "",
        counted(imported.problems, "problem") if imported.problems else "",
        f"{counted(other_files, 'other file')} passed over" if other_files else "",
    ]
    more = ", ".join(filter(None, parts))
    return f"Imported {counted(imported.added, 'new run')} of {printable(agent)}{f' ({more})' if more else ''}."
