"""Setting a PDF with typst, in a process of its own: its fonts and caches would otherwise stay in the server's memory.

This module is also that process's program.
"""

import os
import subprocess
import sys
import threading
from pathlib import Path

from misstep.wire.errors import Overloaded, Unavailable

AT_ONCE = 2  # each may take some hundreds of megabytes
WAIT_SECONDS = 30  # for a place
LONGEST_SECONDS = 120  # many times what the longest document takes
NICENESS = 5  # behind pages, and ahead of grading, since a person waits for it

_places = threading.BoundedSemaphore(AT_ONCE)


def render_pdf(template: Path, data: str) -> bytes:
    """The template finds `data` in `sys.inputs.data`, so none of it is ever read as markup."""
    if not _places.acquire(timeout=WAIT_SECONDS):
        raise Overloaded("Several PDFs are being made. Try again in a moment.")
    try:
        command = [sys.executable, "-P", "-m", __name__, str(template)]
        child = subprocess.run(command, input=data.encode(), capture_output=True, timeout=LONGEST_SECONDS)
    except subprocess.TimeoutExpired:
        raise Unavailable(f"The PDF took over {LONGEST_SECONDS} seconds. Try again, or export JSON.") from None
    finally:
        _places.release()
    if child.returncode:
        raise RuntimeError(f"typst ended with code {child.returncode}: {child.stderr.decode(errors='replace')}")
    return child.stdout


def _typeset(template: str) -> None:
    import typst

    if hasattr(os, "nice"):
        os.nice(NICENESS)
    sys.stdout.buffer.write(typst.compile(template, sys_inputs={"data": sys.stdin.buffer.read().decode()}))


if __name__ == "__main__":
    _typeset(sys.argv[1])
