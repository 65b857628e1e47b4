"""Making strangers' text safe to store and to encode."""

import json
import math
import re
import unicodedata
from typing import Any

# UTF-8 cannot encode half of a surrogate pair, and PostgreSQL refuses NUL.
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_UNSTORABLE_ESCAPE = re.compile(r"\\u(?:0000|[dD][89a-fA-F])")


def clean_text(text: str) -> str:
    """Replace NUL and lone surrogates with U+FFFD. Offsets stay as they were."""
    if text.isascii() and "\x00" not in text:
        return text
    return _UNSTORABLE.sub("\ufffd", text)


def accent_forms(word: str) -> list[tuple[str, ...]]:
    """Each letter's spellings: é is one character, or e and a combining accent, and the two look the same."""
    letters = unicodedata.normalize("NFC", word)
    return [tuple(dict.fromkeys((letter, unicodedata.normalize("NFD", letter)))) for letter in letters]


def clean_value(value: Any) -> Any:
    """`clean_text` for every string and key of a JSON value."""
    if isinstance(value, str):
        return clean_text(value)
    if isinstance(value, dict):
        return {clean_value(key): clean_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [clean_value(item) for item in value]
    return value


def parse_json(text: str) -> Any:
    """Decode JSON into storable values: strings are cleaned, and NaN and Infinity become null.

    Raises `ValueError` for bad JSON and `RecursionError` for runaway nesting.
    """
    value = _DECODER.decode(clean_text(text))
    return clean_value(value) if _UNSTORABLE_ESCAPE.search(text) else value


def to_text(value: Any) -> str:
    """A string as it is, and any other value as JSON."""
    return clean_text(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str))


def shorten(text: str, limit: int) -> str:
    """One line of at most `limit` characters, ending in an ellipsis if it was cut."""
    line = " ".join(text[: limit * 8].split())
    return line if len(line) <= limit and len(text) <= limit * 8 else line[: limit - 1].rstrip() + "…"


def _finite(digits: str) -> float | None:
    """1e999 is valid JSON, and reads as Infinity."""
    return number if math.isfinite(number := float(digits)) else None


_DECODER = json.JSONDecoder(parse_float=_finite, parse_constant=lambda _name: None, strict=False)
