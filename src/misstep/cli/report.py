"""`misstep report`."""

import sys
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from misstep.cli.connection import connected
from misstep.cli.terminal import printable
from misstep.wire.errors import InvalidInput

if TYPE_CHECKING:
    from misstep.operations.operation import Operation

app = typer.Typer(
    no_args_is_help=True,
    help="Export a report as JSON or PDF. It comes from the server in MISSTEP_URL, or else from the data folder.",
)


class Format(StrEnum):
    JSON = "json"
    PDF = "pdf"


OutputOption = Annotated[
    Path | None, typer.Option("--output", "-o", metavar="FILE", help="Where to save it. Default: standard output.")
]
FormatOption = Annotated[
    Format | None,
    typer.Option("--format", case_sensitive=False, help="Default: PDF if the file's name ends in .pdf, else JSON."),
]


@app.command()
def session(
    session_id: Annotated[str, typer.Argument(metavar="ID", help="The session's id, or that of one of its runs.")],
    agent: Annotated[
        str | None, typer.Option(metavar="NAME", envvar="MISSTEP_AGENT_ID", help="Needed if two agents use the id.")
    ] = None,
    output: OutputOption = None,
    output_format: FormatOption = None,
) -> None:
    """A session's diagnostic report."""
    from misstep.operations.exports import export_session
    from misstep.operations.sessions import get_session

    _export(export_session if _is_pdf(output, output_format) else get_session, output, id=session_id, agent=agent)


@app.command()
def week(
    agent: Annotated[str, typer.Option(metavar="NAME", envvar="MISSTEP_AGENT_ID", help="Whose week.")],
    last_day: Annotated[
        datetime | None,
        typer.Option(formats=["%Y-%m-%d", "%Y/%m/%d"], metavar="YYYY-MM-DD", help="Of the seven. Default: today, UTC."),
    ] = None,
    output: OutputOption = None,
    output_format: FormatOption = None,
) -> None:
    """An agent's week, beside the one before."""
    from misstep.operations.exports import export_week, get_week

    _export(export_week if _is_pdf(output, output_format) else get_week, output, agent=agent, last_day=last_day)


@app.command("test-run")
def of_test_run(
    test_run_id: Annotated[int, typer.Argument(metavar="ID", help="The number in the test run's title.")],
    baseline: Annotated[
        int | None, typer.Option(metavar="ID", help="The test run to compare with. Default: the suite's one before.")
    ] = None,
    output: OutputOption = None,
    output_format: FormatOption = None,
) -> None:
    """A stored test run, beside the one before."""
    from misstep.operations.exports import export_test_run, get_test_report

    operation = export_test_run if _is_pdf(output, output_format) else get_test_report
    _export(operation, output, id=test_run_id, baseline=baseline)


def _is_pdf(output: Path | None, output_format: Format | None) -> bool:
    is_pdf = output_format is Format.PDF if output_format else output is not None and output.suffix.lower() == ".pdf"
    if is_pdf and output is None and sys.stdout.isatty():
        raise InvalidInput("A terminal cannot show a PDF. Name a file, as in --output report.pdf.")
    return is_pdf


def _export(operation: "Operation[Any, Any]", output: Path | None, **fields: object) -> None:
    from misstep.operations.exports import as_json_file
    from misstep.operations.operation import Download

    with connected() as invoke:
        made = invoke(operation, **fields)
        content = b"".join((made if isinstance(made, Download) else as_json_file(made)).chunks)
    if output is None:
        typer.echo(content, nl=False)
    else:
        output.write_bytes(content)
        typer.echo(f"Saved {printable(str(output))}.", err=True)
