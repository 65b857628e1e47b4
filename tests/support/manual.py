"""The manual's pages, and the samples in them."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]

_SPELLINGS = {"bash": "sh", "shell": "sh", "console": "sh", "py": "python", "javascript": "js"}
_COMMAND = re.compile(r"(?:misstep|curl|python|make|export) ")


@dataclass(frozen=True, kw_only=True)
class Sample:
    page: str
    line: int
    language: str
    text: str

    def __str__(self):
        return f"{self.page}:{self.line}"


@cache
def tokens_of(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text(encoding="utf-8"))


def inline_tokens(page):
    return [child for token in tokens_of(page) for child in token.children or ()]


def language_of(block):
    """A block that names no language is shell if it begins with a command."""
    named = block.info.strip() or ("sh" if _COMMAND.match(block.content) else "text")
    return _SPELLINGS.get(named, named)


SAMPLES = [
    Sample(page=page.name, line=token.map[0] + 1, language=language_of(token), text=token.content)
    for page in PAGES
    for token in tokens_of(page)
    if token.type in ("fence", "code_block")
]
CODE_SPANS = [(page.name, one.content) for page in PAGES for one in inline_tokens(page) if one.type == "code_inline"]


def samples_in(language, page=None):
    return [one for one in SAMPLES if one.language == language and page in (None, one.page)]
