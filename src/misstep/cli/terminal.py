"""Writing strangers' text to a terminal without letting it drive the terminal."""

import re
import sys

# Control characters, and the marks that reverse the order of the text after them.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_WHITE_SPACE = re.compile(r"[ \t\r\n]+")


def printable(text: str) -> str:
    """One line, with each control character spelled out, as in `\\x1b`."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], _WHITE_SPACE.sub(" ", text))


def complain(message: str) -> None:
    sys.stderr.write(f"misstep: {printable(message)}\n")
