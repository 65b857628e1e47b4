"""The child process. It reads a script, then trades one line of requests for one line of replies until it ends.

It is run as a file, so that it starts without loading the rest of Misstep.
"""

import json
import sys
from pathlib import Path

import quickjs

LONGEST_LINE = 8_000_000  # characters of requests at once


def main() -> None:
    task = json.loads(sys.stdin.readline())
    context = quickjs.Context()
    context.set_memory_limit(task["memory"])
    context.set_time_limit(task["seconds"])  # the host keeps the time; this ends a script whose host has died
    host = context.eval(Path(__file__).with_name("prelude.js").read_text(encoding="utf-8"))
    try:
        host("start", task["code"])
        while True:
            while context.execute_pending_job():
                pass
            line = host("take", "")
            _send(line if len(line) <= LONGEST_LINE else _failure("it gave out too much at once"))
            if not (replies := sys.stdin.readline()):
                return
            host("settle", replies)
    except (quickjs.JSException, MemoryError) as error:
        _send(_failure(str(error).strip().partition("\n")[0].replace("null", "out of memory") or "out of memory"))


def _failure(reason: str) -> str:
    return json.dumps({"requests": [], "ending": {"error": reason}})


def _send(line: str) -> None:
    sys.stdout.buffer.write(line.encode(errors="replace") + b"\n")
    sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
