"""An answer's links are its citations. Each is checked against what the tools returned."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from markdown_it import MarkdownIt

from misstep.assistant.places import Place
from misstep.assistant.shapes import Citation

# Images and raw HTML stay text, so an answer loads nothing. Pages draw answers with this same parser.
MARKDOWN = MarkdownIt("zero").enable(
    ["backticks", "blockquote", "emphasis", "escape", "fence", "heading", "hr", "link", "list", "newline", "table"]
)

_QUOTED = re.compile(r'["“„«]([^"“”„«»]+)["”“»]')
_ELLIPSIS = re.compile(r"…|\.{3}")
_NO_LETTER = re.compile(r"\\+[nrt]|[\W_]")  # results are JSON, in which a line break is written \n
_MARKUP = re.compile(r"[\\`*_\[\]<>|#]")


@dataclass(frozen=True, kw_only=True)
class Returned:
    """One tool's result."""

    sources: Sequence[str]
    text: str


def check_citations(answer: str, returned: Iterable[Returned]) -> list[Citation]:
    """One for each link, in order."""
    texts: dict[Place, list[str]] = {}
    for one in returned:
        letters = _letters(one.text)
        for source in one.sources:
            texts.setdefault(Place.of(source), []).append(letters)
    return [_checked(label, url, texts) for label, url in _links(answer)]


def cite(label: str, url: str) -> str:
    """A link in Markdown, whatever the label holds."""
    return f"[{as_text(label)}](<{url}>)"


def as_text(words: str) -> str:
    """Markdown that shows these words as they are, on one line."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(words.split()))


def _links(answer: str) -> Iterator[tuple[str, str]]:
    for block in MARKDOWN.parse(answer):
        url, words = None, []
        for token in block.children or []:
            if token.type == "link_open":
                url, words = str(token.attrs["href"]), list[str]()
            elif token.type == "link_close" and url is not None:
                yield "".join(words), url
            else:
                words.append(token.content or " " * token.type.endswith("break"))


def _checked(label: str, url: str, texts: dict[Place, list[str]]) -> Citation:
    place = Place.of(url)
    pieces = [_letters(piece) for quote in _QUOTED.findall(label) for piece in _ELLIPSIS.split(quote)]
    verified = place in texts and all(any(piece in text for text in texts[place]) for piece in pieces)
    kind, identity = place.identity
    return Citation(kind=kind, id=identity, url=url, label=label, verified=verified)


def _letters(text: str) -> str:
    return _NO_LETTER.sub("", text).casefold()
