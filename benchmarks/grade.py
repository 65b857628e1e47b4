"""What `misstep grade` costs with no model, against its targets. Needs Linux or macOS.

    python benchmarks/grade.py RUNS.jsonl [--repeats 3]

RUNS.jsonl holds one run a line, as OpenAI chat messages. Each figure is the least CPU time (user and system) of a whole
process over the repeats, so other load on the machine matters little. Exits 1 if a target is missed.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

MOST_TIMES_PARSING = 45  # with rules and a report
MOST_GROWTH = 12  # for ten times the input
MOST_MEMORY_GROWTH = 1.1  # for ten times the runs

PARSE = "import json, sys\nfor line in open(sys.argv[1], encoding='utf-8'): json.loads(line)"
GRADE = "from misstep.cli.main import main; main()"
# A child's peak memory starts at its parent's, so a small process in between starts it and takes the measure.
MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))
"""

Line = dict[str, Any]


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float


def measure(title: str, repeats: int, *arguments: str | Path) -> Cost:
    command = [sys.executable, "-c", MEASURE, sys.executable, "-c", *arguments]
    # An installed package is compiled once, so compiling is no part of its start-up.
    environment = {**os.environ, "MISSTEP_MODEL": "", "PYTHONDONTWRITEBYTECODE": ""}
    trials = [Cost(*map(float, subprocess.check_output(command, env=environment).split())) for _ in range(repeats)]
    best = min(trials, key=lambda cost: cost.seconds)
    print(f"{title:48}{best.seconds:8.2f} s{best.megabytes:7.0f} MB", flush=True)
    return best


def write(path: Path, runs: Iterable[Line]) -> Path:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(run) + "\n" for run in runs)
    return path


def copies(runs: list[Line], count: int) -> Iterable[Line]:
    return (
        {**run, "id": f"{copy}-{number}", "session_id": None}
        for copy in range(count)
        for number, run in enumerate(runs)
    )


def joined(runs: list[Line]) -> Line:
    """One long run: the first one's instructions and tools, then every run's conversation."""
    later = [message for run in runs[1:] for message in run["messages"] if message["role"] != "system"]
    return {**runs[0], "messages": runs[0]["messages"] + later}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("runs", type=Path)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with options.runs.open(encoding="utf-8") as lines:
        runs = [json.loads(line) for line in lines]

    def grade(title: str, path: Path, output_format: str = "jsonl", repeats: int = options.repeats) -> Cost:
        return measure(title, repeats, GRADE, "grade", path, "--format", output_format)

    with tempfile.TemporaryDirectory() as name:
        path = Path(name, "runs.jsonl")
        start = grade("start-up: one short run", write(path, [{"messages": [{"role": "user", "content": "Hi"}]}]))
        write(path, copies(runs, 10))
        parsing = measure(f"json.loads, {len(runs) * 10:,} runs", options.repeats, PARSE, path)
        some = grade(f"grade, {len(runs) * 10:,} runs", path)
        text = grade(f"grade, {len(runs) * 10:,} runs, as text", path, "text")
        many = grade(f"grade, {len(runs) * 100:,} runs", write(path, copies(runs, 100)), repeats=1)
        tenth = runs[: max(len(runs) // 10, 1)]
        # Ten of each, so that start-up does not hide the growth.
        short = grade(f"10 runs, each of {len(tenth)} joined", write(path, copies([joined(tenth)], 10)))
        long = grade("10 runs, each ten times as long", write(path, copies([joined(tenth * 10)], 10)))

    print(f"\nStart-up is {start.seconds / some.seconds:.0%} of the time for {len(runs) * 10:,} runs.")
    targets = [
        ("CPU against parsing alone", some.seconds / parsing.seconds, MOST_TIMES_PARSING),
        ("CPU against parsing alone, as text", text.seconds / parsing.seconds, MOST_TIMES_PARSING),
        ("CPU for ten times the runs", many.seconds / some.seconds, MOST_GROWTH),
        ("CPU for runs ten times as long", long.seconds / short.seconds, MOST_GROWTH),
        ("Memory for ten times the runs", many.megabytes / some.megabytes, MOST_MEMORY_GROWTH),
    ]
    for title, ratio, most in targets:
        print(f"{title:48}{ratio:8.2f} times (at most {most})  {'met' if ratio <= most else 'MISSED'}")
    sys.exit(any(ratio > most for _, ratio, most in targets))


if __name__ == "__main__":
    main()
