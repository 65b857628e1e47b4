"""What the assistant wrote, as HTML. Only a citation that passed its check is a link, and nothing is fetched."""

import re
from collections.abc import Callable, Iterator, Sequence

from markdown_it.token import Token
from markupsafe import Markup

from misstep.assistant.citations import MARKDOWN
from misstep.assistant.shapes import Citation

_LINK = Markup('<a class="citation" href="{}">')
_UNVERIFIED = Markup(
    '</span> <span class="chip warn" data-tip="No tool returned this, so it may be made up.">unverified</span>'
)
_FIXED = {
    "softbreak": Markup("<br>"),
    "hardbreak": Markup("<br>"),
    "hr": Markup("<hr>"),
    "heading_open": Markup('<p class="heading">'),  # an answer's headings are no part of the page's outline
    "heading_close": Markup("</p>"),
    "table_open": Markup('<div class="sideways" tabindex="0" role="group" aria-label="Table"><table>'),
    "table_close": Markup("</table></div>"),
}
_AROUND_TEXT = {"code_inline": Markup("<code>{}</code>"), "fence": Markup("<pre>{}</pre>")}
_OPEN_LINK = re.compile(r"([^\]]*)(?:\](?:\([^)]*)?)?")


def answer_html(text: str, citations: Sequence[Citation], *, address: Callable[[str], str]) -> Markup:
    """`citations` are those of the text's links, in order. A link that has none is plain text."""
    return Markup().join(_draw(MARKDOWN.parse(text), iter(citations), address))


def without_open_link(text: str) -> str:
    """Text that is still arriving, with only the label of a link that it ends in the middle of."""
    before, bracket, rest = text.rpartition("[")
    found = _OPEN_LINK.fullmatch(rest) if bracket else None
    return before + found[1] if found else text


def revealed(text: str) -> str:
    """Characters that take no room, or reorder their neighbours, are spelt out: a person approves what they can see."""
    return "".join(one if one.isprintable() or one in "\n\t" else f"[U+{ord(one):04X}]" for one in text)


def _draw(tokens: Sequence[Token], citations: Iterator[Citation], address: Callable[[str], str]) -> Iterator[str]:
    closing = Markup()
    for token in tokens:
        if token.type == "inline":
            yield from _draw(token.children or [], citations, address)
        elif token.type == "link_open":
            opening, closing = _link(next(citations, None), address)
            yield opening
        elif token.type == "link_close":
            yield closing
        elif not token.hidden:
            yield _FIXED.get(token.type) or _plain(token)


def _link(citation: Citation | None, address: Callable[[str], str]) -> tuple[Markup, Markup]:
    if citation is None:
        return Markup("<span>"), Markup("</span>")
    if citation.verified:
        return _LINK.format(address(citation.url)), Markup("</a>")
    return Markup('<span class="unverified">'), _UNVERIFIED


def _plain(token: Token) -> Markup:
    if token.type == "ordered_list_open":
        return Markup('<ol start="{}">').format(token.attrs.get("start", 1))
    if token.nesting:
        return Markup("<{}>" if token.nesting > 0 else "</{}>").format(token.tag)
    return _AROUND_TEXT.get(token.type, Markup("{}")).format(token.content)
