"""`misstep grade`: its options. The work is in `grade_job.py`, which is loaded only when the command runs."""

from enum import StrEnum
from fractions import Fraction
from pathlib import Path
from typing import Annotated

import typer

from misstep.cli.options import SinceOption


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"
    JSONL = "jsonl"


class Show(StrEnum):
    FAILING = "failing"
    UNDECIDED = "undecided"
    ALL = "all"
    NONE = "none"


def parse_rate(text: str) -> Fraction:
    """Exact, so that 3 failing runs of 10 are not over 0.3."""
    number = text.strip().removesuffix("%").strip().replace(",", ".")
    if not number.replace(".", "", 1).isdecimal():
        raise typer.BadParameter(f'"{text}" is not a share of runs. Write it as 0.05 or 5%.')
    rate = Fraction(number) / (100 if "%" in text else 1)
    if rate > 1:
        hint = "" if "%" in text else f" For a percentage, write {number}%."
        raise typer.BadParameter(f'"{text}" is more than all of the runs.{hint}')
    return rate


def grade(
    files: Annotated[
        list[str],
        typer.Argument(metavar="FILE", help="Transcripts or coding agents' logs, plain or .gz; a folder; - for stdin."),
    ],
    since: SinceOption = None,
    judge: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Grade with only this judge. May be repeated.")
    ] = None,
    judges: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="Add the judges in this TOML file. May be repeated.")
    ] = None,
    instructions: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Take the agent's rules from this text. Default: each run's system prompt."),
    ] = None,
    rules: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Add the bindings and rules in this TOML file.")
    ] = None,
    no_rules: Annotated[bool, typer.Option("--no-rules", help="Do not check the agent's rules.")] = False,
    no_report: Annotated[bool, typer.Option("--no-report", help="Do not score health or look for patterns.")] = False,
    model: Annotated[
        str | None,
        typer.Option(metavar="PROVIDER:MODEL", help="Have a model read every run too. Default: MISSTEP_MODEL."),
    ] = None,
    output_format: Annotated[
        Format, typer.Option("--format", case_sensitive=False, help="Text for people, JSON for programs.")
    ] = Format.TEXT,
    show: Annotated[
        Show, typer.Option(case_sensitive=False, help="Which verdicts the text lists above its summary.")
    ] = Show.FAILING,
    fail_over: Annotated[
        Fraction | None,
        typer.Option(
            metavar="RATE", parser=parse_rate, help="Exit 1 if more than this share of runs fail: 0.05 or 5%."
        ),
    ] = None,
    concurrency: Annotated[int, typer.Option(min=1, max=256, metavar="N", help="Model calls at once.")] = 4,
    timeout: Annotated[float, typer.Option(min=0.01, max=86_400, metavar="SECONDS", help="For one model call.")] = 120,
) -> None:
    """Grade agent transcripts, and quote the proof of each failure. Needs no API key.

    Exits 0 when everything was graded, 1 when too many runs failed, and 2 when input or a model could not be used.
    """
    from misstep.cli.grade_job import Job, run_job
    from misstep.infra.llm.choice import Limits, ModelChoice

    job = Job(
        files=files,
        since=since,
        judge_names=judge or [],
        judge_files=judges or [],
        instructions_file=instructions,
        rules_file=rules,
        checks_rules=not no_rules,
        reports=not no_report,
        model=ModelChoice.from_environment(model),
        limits=Limits(concurrency=concurrency, timeout_seconds=timeout),
        output_format=output_format,
        show=show,
        fail_over=fail_over,
    )
    raise typer.Exit(run_job(job))
