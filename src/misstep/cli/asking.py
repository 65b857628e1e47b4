"""`misstep ask`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from misstep.cli.options import FormatOption, TextOrJson
from misstep.cli.terminal import printable

if TYPE_CHECKING:
    from markdown_it.token import Token

    from misstep.assistant.operations.conversations import Investigation


def ask(
    question: Annotated[list[str], typer.Argument(metavar="QUESTION", help="In your own words.")],
    agent: Annotated[
        str | None, typer.Option(metavar="NAME", envvar="MISSTEP_AGENT_ID", help="Whose runs. Default: every agent's.")
    ] = None,
    fast: Annotated[bool, typer.Option("--fast", help="With a model: one pass, in place of Deep Research.")] = False,
    output_format: FormatOption = TextOrJson.TEXT,
) -> None:
    """Answer a question about your agents' runs, with citations. It only reads.

    It asks the server in MISSTEP_URL, or else the data folder.
    """
    from misstep.app.connecting import connect
    from misstep.assistant.operations.conversations import investigate
    from misstep.infra.settings import Settings
    from misstep.sdk.address import Address, names_a_server

    settings = Settings.from_environment()
    with connect(settings) as invoke:
        found = invoke(investigate, agent=agent, question=" ".join(question), mode="fast" if fast else "deep_research")
    if output_format is TextOrJson.JSON:
        typer.echo(found.model_dump_json(indent=2))
    else:
        site = Address.of().url if names_a_server() else settings.public_url or ""
        typer.echo("\n".join(_lines(found, site)))


def _lines(found: "Investigation", site: str) -> Iterator[str]:
    """The answer as plain text, with its citations numbered under it."""
    from misstep.assistant.citations import MARKDOWN

    cited = list(dict.fromkeys((one.url, one.verified) for one in found.citations))
    marks = (f" [{cited.index((one.url, one.verified)) + 1}]" for one in found.citations)
    line = ""
    for token in MARKDOWN.parse(found.answer):
        if token.type == "list_item_open":
            line += "  " * (token.level // 2) + f"{token.info}{token.markup} "
        elif token.type == "inline":
            line += "".join(_words(child, marks) for child in token.children or [])
        elif token.type in ("td_close", "th_close"):
            line += "  |  "
        elif token.type == "fence":
            yield from (f"    {printable(code)}" for code in token.content.splitlines())
        elif line and token.nesting < 0:
            yield line.removesuffix("  |  ")
            line = ""
        if token.level == 0 and token.nesting <= 0:
            yield ""
    for number, (url, verified) in enumerate(cited, 1):
        yield f"[{number}] {printable(site + url)}" if verified else f"[{number}] unverified: no tool returned it"
    if found.notice:
        yield "\n" * bool(cited) + printable(found.notice)


def _words(token: "Token", marks: Iterator[str]) -> str:
    if token.type == "link_close":
        return next(marks)
    return " " if token.type.endswith("break") else printable(token.content)
