"""`misstep doctor`."""

import json
from typing import TYPE_CHECKING, Annotated

import typer

from misstep.cli import exit_codes
from misstep.cli.connection import connected
from misstep.cli.options import FormatOption, TextOrJson
from misstep.cli.terminal import printable
from misstep.wire.wording import counted

if TYPE_CHECKING:
    from misstep.app.doctor.finding import Finding

_COLORS = {"ok": "green", "warning": "yellow", "problem": "red"}


def doctor(
    output_format: FormatOption = TextOrJson.TEXT,
    retry_parked: Annotated[
        bool, typer.Option("--retry-parked", help="First have the tasks that were given up on tried again.")
    ] = False,
) -> None:
    """Check the installation, and say what to do about each fault.

    It looks at the data folder, the database, the workers and the model. Exits 1 on a problem, and 0 on warnings alone.
    """
    from misstep.app.doctor.finding import Health
    from misstep.app.doctor.visit import examine
    from misstep.infra.settings import Settings
    from misstep.operations.upkeep import retry_parked_tasks

    settings, findings = Settings.from_environment(), []
    if retry_parked:
        with connected() as invoke:
            typer.echo(f"{counted(invoke(retry_parked_tasks).retried, 'parked task')} will be tried again.", err=True)
    for finding in examine(settings):
        findings.append(finding)
        if output_format is TextOrJson.TEXT:
            _show(finding)
    problems, warnings = (sum(one.status is status for one in findings) for status in (Health.PROBLEM, Health.WARNING))
    if output_format is TextOrJson.JSON:
        typer.echo(json.dumps({"ok": not problems, "findings": [one.model_dump() for one in findings]}, indent=2))
    else:
        typer.echo(f"\n{counted(problems, 'problem')}, {counted(warnings, 'warning')}.")
    raise typer.Exit(exit_codes.FOUND_FAILURE if problems else exit_codes.OK)


def _show(finding: "Finding") -> None:
    status = typer.style(f"{finding.status:8}", fg=_COLORS[finding.status])
    typer.echo(f"{status} {finding.check:13} {printable(finding.detail)}")
    if finding.advice:
        typer.echo(f"{'':22} {printable(finding.advice)}")
