"""The small files that people write by hand: instructions, and tables in TOML."""

import tomllib
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from misstep.wire.errors import InvalidInput, TooLarge
from misstep.wire.text import clean_text

LARGEST_FILE = 2_000_000  # bytes: far more than a model takes as instructions, or forty judges with the longest rubric


def read_text(path: Path, *, holding: str) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(LARGEST_FILE + 1)
        if len(data) > LARGEST_FILE:
            raise TooLarge(f"{path} is over {LARGEST_FILE:,} bytes, which is too large for {holding}.")
        return clean_text(data.decode("utf-8-sig"))
    except OSError as error:
        raise InvalidInput(f"{path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InvalidInput(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def parse_toml(text: str, source: object) -> dict[str, Any]:
    try:
        return tomllib.loads(text.removeprefix("\ufeff"))
    except (ValueError, RecursionError) as error:  # an overlong number is a plain ValueError
        raise InvalidInput(f"{source} is not valid TOML: {error}.") from None


def suggestion(word: str, known: list[str]) -> str:
    """For a misspelt key or name."""
    close = get_close_matches(word.lower(), known, n=1)
    return f'the nearest is "{close[0]}"' if close else f"choose from {', '.join(known)}"
