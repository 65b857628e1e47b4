"""Keeping the memory of a process that runs long near what it uses. Only glibc has to be told."""

import ctypes
import platform
import threading
import time
from typing import NoReturn

ARENAS = 2  # the default is 8 for each core, and each keeps the most that its threads ever needed
TRIM_SECONDS = 30

_M_ARENA_MAX = -8


def keep_heap_small() -> None:
    """Call it before threads start."""
    if platform.libc_ver()[0] == "glibc":
        glibc = ctypes.CDLL(None)
        glibc.mallopt(_M_ARENA_MAX, ARENAS)
        threading.Thread(target=_keep_trimming, args=[glibc], name="misstep-heap", daemon=True).start()


def _keep_trimming(glibc: ctypes.CDLL) -> NoReturn:
    """By itself it gives back only the top of the heap, so one large request would be paid for until a restart."""
    while True:
        time.sleep(TRIM_SECONDS)
        glibc.malloc_trim(0)
