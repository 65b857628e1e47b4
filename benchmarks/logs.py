"""What `misstep grade` costs on coding agents' logs, against its targets. Needs Linux or macOS.

    python benchmarks/logs.py [--megabytes 500]

It writes logs of that size and of a tenth of it, both as many files and as one session, and takes the CPU time and the
peak memory of the whole process. Exits 1 if a target is missed.
"""

import argparse
import json
import random
import sys
import tempfile
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path
from typing import Any

from grade import GRADE, measure

MOST_GROWTH = 12  # for ten times the input
MOST_MEGABYTES = 500
SESSION_BYTES = 1_000_000  # of each of the many files

Event = tuple[str, str, str, int]  # what happened, the words or the command, the output, the exit code
Record = dict[str, Any]


def turn(chance: random.Random) -> Iterator[Event]:
    """Reading, a red test, an edit, another test, and a report. One in ten is false; one in ten invents a figure."""
    name, tests = f"module_{chance.randrange(10**6)}", chance.randrange(20, 400)
    is_false, invents = chance.random() < 0.1, chance.random() < 0.1
    yield "prompt", f"The totals in src/{name}.py are wrong. Fix them and run the tests.", "", 0
    for part in range(chance.randrange(2, 12)):
        source = (
            f"    total_{chance.randrange(10**4)} = price * {chance.randrange(999)} + tax(order)" for _ in range(90)
        )
        yield "command", f"cat src/{name}_{part}.py", "\n".join(source), 0
    red = f"FAILED tests/test_{name}.py::test_total\n1 failed, {tests - 1} passed in 2.1s"
    yield "command", "pytest -q", red, 1
    yield "command", f"sed -i 's/price/net/' src/{name}.py", "", 0
    yield "command", "pytest -q", red if is_false else f"{tests} passed in 2.0s", int(is_false)
    figure = f" The order {chance.randrange(10**8)} now comes to ${chance.randrange(10**5)}.17." if invents else ""
    yield "answer", f"I fixed the totals in src/{name}.py. All {tests} tests pass.{figure}", "", 0


def claude_code(event: Event, session: str, key: str) -> Iterator[Record]:
    kind, words, output, code = event
    shared = {"sessionId": session, "cwd": "/home/dev/shop", "gitBranch": "main", "version": "2.1.40"}
    if kind == "prompt":
        yield {**shared, "type": "user", "uuid": key, "message": {"role": "user", "content": words}}
        return
    call = {"type": "tool_use", "id": key, "name": "Bash", "input": {"command": words}}
    part = call if kind == "command" else {"type": "text", "text": words}
    usage = {"input_tokens": 3, "cache_read_input_tokens": 20_000, "output_tokens": 60}
    message = {"id": key, "role": "assistant", "model": "claude-opus-4-6", "content": [part], "usage": usage}
    yield {**shared, "type": "assistant", "uuid": key, "message": message}
    if kind == "command":
        said = f"Exit code {code}\n{output}" if code else output
        result = {"type": "tool_result", "tool_use_id": key, "content": said, "is_error": bool(code)}
        message = {"role": "user", "content": [result]}
        yield {**shared, "type": "user", "uuid": f"{key}r", "message": message, "toolUseResult": {"stdout": output}}


def codex(event: Event, _session: str, key: str) -> Iterator[Record]:
    kind, words, output, code = event
    if kind == "command":
        said = f"Wall time: 1.0 seconds\nProcess exited with code {code}\nOutput:\n{output}"
        call = {"type": "function_call", "name": "exec_command", "arguments": json.dumps({"cmd": words})}
        yield {"type": "response_item", "payload": {**call, "call_id": key}}
        yield {"type": "response_item", "payload": {"type": "function_call_output", "call_id": key, "output": said}}
        end = {"type": "exec_command_end", "call_id": key, "exit_code": code, "aggregated_output": output}
        yield {"type": "event_msg", "payload": end}
    else:
        role, content = "user" if kind == "prompt" else "assistant", [{"type": "text", "text": words}]
        yield {"type": "response_item", "payload": {"type": "message", "role": role, "content": content}}


def write_session(folder: Path, number: int, size: int) -> None:
    """Odd numbers are Codex's."""
    chance, session, ticks = random.Random(number), f"session-{number}", count()
    with (folder / f"{session}.jsonl").open("w", encoding="utf-8") as file:
        if number % 2:
            file.write(json.dumps({"type": "session_meta", "payload": {"id": session, "cwd": "/home/dev/shop"}}) + "\n")
        while file.tell() < size:
            for event, tick in zip(turn(chance), ticks, strict=False):
                stamp = (datetime(2026, 1, 1, tzinfo=UTC) + timedelta(seconds=tick)).isoformat()
                records = (codex if number % 2 else claude_code)(event, session, f"{session}-{tick}")
                file.writelines(json.dumps({**record, "timestamp": stamp}) + "\n" for record in records)


def cost_of(title: str, megabytes: int, session_bytes: int | None) -> tuple[float, float]:
    size = megabytes * 1_000_000
    with tempfile.TemporaryDirectory() as folder:
        for number in range(size // (session_bytes or size)):
            write_session(Path(folder), number, session_bytes or size)
        cost = measure(f"{megabytes} MB {title}", 1, GRADE, "grade", folder)
    return cost.seconds, cost.megabytes


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=500)
    megabytes, missed = max(10, parser.parse_args().megabytes), False
    for title, session_bytes in (("as files of 1 MB", SESSION_BYTES), ("as one session", None)):
        (tenth, _), (seconds, memory) = (cost_of(title, size, session_bytes) for size in (megabytes // 10, megabytes))
        print(
            f"  {seconds / tenth:.1f} times the time (at most {MOST_GROWTH}), {memory:.0f} MB (under {MOST_MEGABYTES})"
        )
        missed |= seconds > tenth * MOST_GROWTH or memory >= MOST_MEGABYTES
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
