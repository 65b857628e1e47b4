"""Finding a phrase that a case names in what the agent said."""

import re
from typing import Any

import re2

from misstep.wire.text import accent_forms

LONGEST_PHRASE = 2_000

_SAME_MARKS = {mark: f"[{re.escape(marks)}]" for marks in ("'‘’", '"“”„', "-‐‑–—") for mark in marks}
_EMPHASIS = r"[*`]*"
_GAP = r"[*`]*[\s\p{Z}][\s\p{Z}*`]*"
_FIRST_UNSPACED = 0x0900  # from here on, many scripts put no space between words, or join particles to them
_EDGES = {
    "digit": (r"(?:^|[^\pN.,]|(?:^|\PN)[.,])", r"(?:$|[^\pN.,]|[.,](?:$|\PN))"),
    "letter": (r"(?:^|\PL)", r"(?:$|\PL)"),
}


def checked_phrase(phrase: str) -> str:
    if len(phrase) > LONGEST_PHRASE:
        raise ValueError(f"a phrase can have {LONGEST_PHRASE:,} characters; use a few telling words")
    try:
        _compiled(phrase)
    except re2.error as error:
        cause = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else error.args[0]
        raise ValueError(f"{phrase} is not a regular expression ({cause})") from None
    return phrase


def find_phrase(phrase: str, text: str) -> tuple[int, int] | None:
    """Whole words and whole numbers, whatever their case, spacing and typography. `/.../` is a regular expression."""
    found = _compiled(phrase).search(text)
    return found.span(1) if found else None


def _compiled(phrase: str) -> Any:
    options = re2.Options()
    options.case_sensitive, options.log_errors = False, False
    if len(phrase) > len("//") and phrase[0] == phrase[-1] == "/":
        re2.compile(phrase[1:-1], options)  # alone, so that its brackets cannot pair with those below
        return re2.compile(f"({phrase[1:-1]})", options)
    words = (_EMPHASIS.join(map(_letter, accent_forms(word))) for word in phrase.split())
    return re2.compile(f"{_edges(phrase[0])[0]}({_GAP.join(words)}){_edges(accent_forms(phrase)[-1][0])[1]}", options)


def _letter(forms: tuple[str, ...]) -> str:
    return _SAME_MARKS.get(forms[0]) or f"(?:{'|'.join(map(re2.escape, forms))})"


def _edges(char: str) -> tuple[str, str]:
    if char.isdecimal():
        return _EDGES["digit"]
    return _EDGES["letter"] if char.isalpha() and ord(char) < _FIRST_UNSPACED else ("", "")
