"""`misstep test`: its options. The work is in `testing_job.py`, which is loaded only when the command runs."""

from pathlib import Path
from typing import Annotated

import typer

from misstep.cli.options import FormatOption, TextOrJson


def _file(purpose: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(metavar="FILE", help=purpose)
    return option


def run_suite(
    suite_file: Annotated[
        Path, typer.Argument(metavar="SUITE_FILE", help="A suite in TOML, or cases in CSV or JSON Lines.")
    ],
    baseline: Annotated[Path | None, _file("Exit 1 only for what has become worse since this saved result.")] = None,
    save_baseline: Annotated[Path | None, _file("Save the result, for a later --baseline.")] = None,
    junit: Annotated[Path | None, _file("Write JUnit XML.")] = None,
    pdf: Annotated[Path | None, _file("Write a report to pass on.")] = None,
    target: Annotated[
        str | None,
        typer.Option(metavar="MODULE:FUNCTION|URL", help="The agent under test, in place of the suite's."),
    ] = None,
    case: Annotated[
        list[str] | None, typer.Option(metavar="TEXT", help="Run only cases with this in their name. May be repeated.")
    ] = None,
    tag: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Run only cases with this tag. May be repeated.")
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(
            metavar="PROVIDER:MODEL", help="Plays personas and grades. Default: the suite's, or MISSTEP_MODEL."
        ),
    ] = None,
    repeats: Annotated[int | None, typer.Option(min=1, max=100, metavar="N", help="Attempts at each case.")] = None,
    timeout: Annotated[
        float | None, typer.Option(min=0.01, max=86_400, metavar="SECONDS", help="For each answer of the agent.")
    ] = None,
    concurrency: Annotated[int | None, typer.Option(min=1, max=32, metavar="N", help="Conversations at once.")] = None,
    agent: Annotated[
        str | None, typer.Option(metavar="NAME", help="Also keep the result as a test run of this agent.")
    ] = None,
    label: Annotated[str | None, typer.Option(metavar="TEXT", help="For that test run, such as a commit.")] = None,
    output_format: FormatOption = TextOrJson.TEXT,
) -> None:
    """Run a suite of test cases against your agent. It is held to its own rules too. Needs no server.

    Exits 1 when a case fails or ends in an error (with --baseline, only on a regression), and 2 when a required rule
    went unchecked, nothing could be decided, or input could not be read.
    """
    from misstep.cli.testing_job import Job, run_job

    given = {"model": model, "repeats": repeats, "timeout": timeout, "concurrency": concurrency}
    job = Job(
        suite_file=suite_file,
        baseline=baseline,
        save_baseline=save_baseline,
        junit=junit,
        pdf=pdf,
        target=target,
        agent=agent,
        label=label,
        names=case or [],
        tags=tag or [],
        settings={name: value for name, value in given.items() if value is not None},
        output_format=output_format,
    )
    raise typer.Exit(run_job(job))
