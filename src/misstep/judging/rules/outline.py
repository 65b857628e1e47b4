"""The structure of instructions: which passages there are, and which headings and lead-ins each stands under."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from misstep.infra.lazy import lazy_pattern

_LONGEST_TITLE = 80  # characters; a longer line is a sentence
_TITLE_WORDS = 6
_DEEPEST = 12  # levels of lists or of tags; deeper ones are read as level with these

_FENCE = lazy_pattern(r"(`{3,}|~{3,})")
_HASHES = lazy_pattern(r"(#{1,6})[ \t]+(.+)|(#{2,6})(\w.*)")
_BANNER = lazy_pattern(r"(?:={2,20}|-{2,20}|\[|【) ?([^\W\d][\w &/'-]{1,60}) ?(?:={2,20}|-{2,20}|\]|】)")
_RULER = lazy_pattern(r"[-=_*]{3,}|\|[ :|-]+")
_ROW = lazy_pattern(r"\|([^|]{1,80})\|([^|]+)\|")  # of a table with two columns: a topic, and its rules
_BOLD = lazy_pattern(r"(?:\*\*|__)([^*_]{1,80})(?:\*\*|__):?")
_MARKER = lazy_pattern(
    r"(?:[-*+•◦▪‣·–—✅❌](?: \[[ xX]\])?|(?P<number>\(?\d{1,3}(?:\.\d{1,2}){0,3}[.)]|\d{1,2}(?:\.\d{1,2}){1,3}"
    r"|\(?[a-z]\)|[a-z]\."
    r"|\**(?i:step|phase|stage) \d{1,3}\** ?[:.)–—-]\**))[ \t]+|[・•]"
)
_TAG = lazy_pattern(r"<(/?)([A-Za-z][\w-]{0,40})((?: +[\w-]{1,40}=(?:\"[^\"<>]{0,200}\"|'[^'<>]{0,200}'))*) *>")
_TAG_TITLE = lazy_pattern(r"\b(?:name|title|when|condition)=[\"']([^\"']+)")
_COMMENT = lazy_pattern(r"<!--.*?(?:-->|\Z)", re.S)
_ENDED = tuple(".!?:。！？：")
_KEYED = lazy_pattern(r"[\w* ]{1,30}: ")
_DIRECTIVE_TITLE = lazy_pattern(
    r"(?i:never|always|do not|don't|no) \w+ \w|(?i:never|always|no) \w|.*\b(?i:must|should) \w"
)


@dataclass(kw_only=True)
class Passage:
    """A paragraph or a list item, as written."""

    lines: list[str]
    headings: tuple[str, ...]
    marker: str | None = None  # of a list item: "-" or "3."
    is_numbered: bool = False
    indent: int = 0
    children: list["Passage"] = field(default_factory=list)  # the list that it leads into

    @property
    def text(self) -> str:
        return "\n".join(self.lines).strip()

    @property
    def leads_in(self) -> bool:
        return self.lines[-1].rstrip("*_ \t").endswith((":", "："))


def outline(instructions: str) -> list[Passage]:
    """Code blocks and comments are left out."""
    text = _COMMENT.sub("", instructions.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n"))
    closed = frozenset(name.lower() for slash, name, _ in _TAG.findall(text) if slash)
    reader, lines = _Reader(), list(_outside_fences(text.split("\n")))
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        start = 0
        for tag in _TAG.finditer(line) if closed else ():
            if tag[2].lower() in closed and _is_structure(tag, line):
                reader.read(line[start : tag.start()], "")
                reader.read_tag(tag)
                start = tag.end()
        reader.read(line[start:], following.strip())
    return reader.passages


def _is_structure(tag: re.Match[str], line: str) -> bool:
    """A tag in the middle of a sentence is being spoken of."""
    before, after = line[max(0, tag.start() - 40) : tag.start()].strip(), line[tag.end() : tag.end() + 40].strip()
    return not before or before.endswith(">") or (bool(tag[1]) and (not after or after.startswith("<")))


def _outside_fences(lines: list[str]) -> Iterator[str]:
    fence = None
    for line in lines:
        found = _FENCE.match(line.strip())
        if fence is None and found and line.count(found[1]) == 1:
            fence = found[1]
        elif fence is None:
            yield line
        elif found and found[1].startswith(fence):
            fence = None
            yield ""


class _Reader:
    def __init__(self) -> None:
        self.passages: list[Passage] = []
        self._headings: list[tuple[int, str]] = []  # each with its level; a tag's is 0
        self._tags: list[tuple[str, list[tuple[int, str]]]] = []  # each with the headings that stood before it
        self._open: list[Passage] = []  # the latest passage, after those that it stands under
        self._may_go_on = False  # no blank line has come since

    def read_tag(self, tag: re.Match[str]) -> None:
        name = tag[2].lower()
        self._open, self._may_go_on = [], False
        if not tag[1] and len(self._tags) < _DEEPEST:
            self._tags.append((name, self._headings))
            title = found[1] if (found := _TAG_TITLE.search(tag[3])) else re.sub("[_-]", " ", name).capitalize()
            is_wrapper = title.lower() in ("rule", "item", "li", "p", "step", "instruction", "system", "prompt")
            self._headings = [(0, old) for _, old in self._headings] + ([] if is_wrapper else [(0, title)])
        while tag[1] and any(name == opened for opened, _ in self._tags):
            closed, self._headings = self._tags.pop()
            if closed == name:
                break

    def read(self, line: str, following: str) -> None:
        if not (bare := line.strip().removeprefix("> ")):
            self._may_go_on = False
            return
        indent = len(line[: len(line) - len(line.lstrip())].expandtabs(4))
        if _RULER.fullmatch(bare) or (bare[0] == "|" and _RULER.fullmatch(following)):
            self._may_go_on = False
        elif heading := self._heading(bare, following):
            self._headings = [*(old for old in self._headings if old[0] < heading[0]), heading]
            self._open, self._may_go_on = [], False
        elif row := _ROW.fullmatch(bare):
            self._open, self._may_go_on = [], False
            self.passages.append(cell := self._passage(row[2].strip(), indent))
            cell.headings += (row[1].strip(),)
        elif marker := _MARKER.match(bare):
            item = self._passage(bare[marker.end() :], indent)
            item.marker, item.is_numbered = marker[0].strip(" \t*") or "*", bool(marker["number"])
            self._add(item)
        elif self._may_go_on and self._is_wrapped(bare):
            self._open[-1].lines.append(line.rstrip())
        else:
            self._add(self._passage(bare, indent))

    def _heading(self, line: str, following: str) -> tuple[int, str] | None:
        if found := _HASHES.fullmatch(line):
            return len(found[1] or found[3]), (found[2] or found[4]).strip("#*: \t")[:200]
        if len(line) > _LONGEST_TITLE or _MARKER.match(line) or (self._may_go_on and line[0].islower()):
            return None
        if len(following) >= 3 and set(following) in ({"="}, {"-"}) and not line.endswith("."):
            return 1 if "=" in following else 2, line.strip("*: ")
        if found := _BANNER.fullmatch(line):
            return 7, found[1].strip()
        title = line.strip("*_: ")
        if not title or title.endswith(_ENDED) or _DIRECTIVE_TITLE.match(title) or ": " in title:
            return None
        is_short = len(title.split()) <= _TITLE_WORDS
        is_label = line.endswith(":") and is_short and not _MARKER.match(following) and title.istitle()
        is_bare = is_short and not self._may_go_on and not line.endswith(":") and bool(_MARKER.match(following))
        return (8, title) if _BOLD.fullmatch(line) or (title.isupper() and is_short) or is_label or is_bare else None

    def _is_wrapped(self, line: str) -> bool:
        """The line goes on with the sentence before it. People also put one rule a line, with no full stops."""
        last = self._open[-1].lines[-1].rstrip("*\"”') ")
        if last.endswith(_ENDED) or line[0] == "|" or _KEYED.match(line):
            return False
        if last.endswith(",") or last.rpartition(" ")[2] in ("the", "a", "an", "of", "to", "and", "or", "in", "with"):
            return True
        return not line[0].isupper() and line[0].isascii() and (len(last) > 50 or not last.lstrip()[:1].islower())

    def _passage(self, text: str, indent: int) -> Passage:
        return Passage(lines=[text], headings=tuple(title for _, title in self._headings), indent=indent)

    def _add(self, passage: Passage) -> None:
        while self._open and (len(self._open) > _DEEPEST or not self._stands_under(passage, self._open[-1])):
            self._open.pop()
        (self._open[-1].children if self._open else self.passages).append(passage)
        self._open.append(passage)
        self._may_go_on = True

    def _stands_under(self, passage: Passage, above: Passage) -> bool:
        if above.marker is None:
            return above.leads_in and (passage.marker is not None or (self._may_go_on and not passage.leads_in))
        is_detail = above.is_numbered and passage.marker is not None and not passage.is_numbered
        return passage.indent > above.indent or (is_detail and passage.indent == above.indent)
