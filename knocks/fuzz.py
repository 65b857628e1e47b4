"""Fuzz the readers of outside bytes with atheris.

    python -m knocks.fuzz all --minutes 10
    python -m knocks.fuzz logs --seeds ~/.claude/projects --out findings
    python -m knocks.fuzz logs --replay findings/logs/faults/NAME

It needs the extras `dev` and `knocks`. Whatever a reader accepts is redacted, packed, unpacked and exported, and one
input in eight is graded. A fault is any exception but `InvalidInput` where that is promised, a slip such as a TypeError
that a handler hides, an input that takes 3 s, or 1.5 GB of memory. The smallest input for each is kept, with its
traceback, and the exit code is then 1. With the same `--out`, a later run goes on from the inputs of the earlier.
"""

import argparse
import re
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

READERS = ("transcripts", "logs", "otlp-protobuf", "otlp-json", "suites")
LARGEST_INPUT = 65_536
HUNG_SECONDS = 90
MOST_MEGABYTES = 1_500

_SOURCE = Path(__file__).parents[1] / "src/misstep"
# Coverage of the rest, such as the judges, would draw the search away from the readers.
_GUIDING = ("runs", "repair.testing", "judging.rules.files", "judging.rules.language", "judging.judges.files")
_WORDS_FROM = {
    "transcripts": ["runs/readers", "runs/failures.py"],
    "logs": ["runs/files/logs", "runs/readers/content.py", "runs/readers/usage.py", "runs/failures.py"],
    "otlp-protobuf": ["runs/otlp", "runs/readers"],
    "otlp-json": ["runs/otlp", "runs/readers"],
    "suites": ["repair/testing", "judging/rules/files.py", "judging/rules/clauses", "judging/judges/judge.py"],
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("reader", choices=[*READERS, "all"])
    parser.add_argument("--minutes", type=float, default=10, help="for each reader")
    parser.add_argument("--seeds", type=Path, action="append", default=[], help="a folder of real files to start from")
    parser.add_argument("--seed", type=int, default=1, help="of the random changes")
    parser.add_argument("--out", type=Path, help="where inputs and faults are kept (default: a new temporary folder)")
    parser.add_argument("--replay", type=Path, nargs="+", help="try only these inputs, without atheris")
    parser.add_argument("--as-child", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    options.out = (options.out or Path(tempfile.mkdtemp(prefix="misstep-fuzz-"))).absolute()
    if options.as_child:
        _fuzz_here(options)
    attempt = _replay if options.replay else _fuzz_in_child
    faults = 0
    for reader in READERS if options.reader == "all" else [options.reader]:
        folder = _emptied(options.out / reader / "faults")
        attempt(reader, options)
        for fault in sorted(file for file in folder.iterdir() if not file.suffix):
            print(f"  FAULT {fault}")
            faults += 1
    return 1 if faults else 0


def _emptied(folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    for file in folder.iterdir():
        file.unlink()
    return folder


def _replay(reader: str, options: argparse.Namespace) -> None:
    from knocks.fuzzing.faults import Trial, confine_reading

    inputs = [file.read_bytes() for file in options.replay]
    confine_reading(options.out)
    trial = Trial(reader, options.out / reader / "faults", options.out / reader / "scratch")
    for data in inputs:
        trial(data, in_full=True)


def _fuzz_in_child(reader: str, options: argparse.Namespace) -> None:
    """libFuzzer ends its process when it is done."""
    from knocks.fuzzing.bundles import bundle
    from knocks.fuzzing.seeds import seeds_of

    folder = options.out / reader
    (folder / "inputs").mkdir(exist_ok=True)
    for number, files in enumerate(seeds_of(reader, options.seeds)):
        (folder / f"inputs/seed-{number}").write_bytes(bundle(files))
    passed_on = [f"--minutes={options.minutes}", f"--seed={options.seed}", f"--out={options.out}"]
    started, used = time.monotonic(), _children_seconds()
    with (folder / "fuzzer.log").open("wb") as log:
        child = subprocess.run([sys.executable, "-m", "knocks.fuzz", reader, "--as-child", *passed_on], stderr=log)
    said = (folder / "fuzzer.log").read_text(errors="replace")
    if child.returncode or not (done := re.search(r"#(\d+)\s+DONE\s+cov: (\d+).* rss: (\d+)", said)):
        (folder / "faults/stopped").write_text(said[-5_000:])
        return
    print(
        f"{reader}: {(time.monotonic() - started) / 60:.1f} min, {_children_seconds() - used:.0f} s of processor time, "
        f"{int(done[1]):,} inputs, {int(done[2]):,} edges covered, {done[3]} MB",
        flush=True,
    )


def _children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _fuzz_here(options: argparse.Namespace) -> None:
    import atheris

    modules = (".".join(file.relative_to(_SOURCE).with_suffix("").parts) for file in _SOURCE.rglob("[a-z]*.py"))
    others = [f"misstep.{module}" for module in modules if not module.startswith(_GUIDING)]
    with atheris.instrument_imports(include=["misstep"], exclude=others):
        from knocks.fuzzing.faults import Trial, confine_reading
    from knocks.fuzzing.mutation import Mutator
    from knocks.fuzzing.values import words_in

    folder = options.out / options.reader
    places = [_SOURCE / place for place in _WORDS_FROM[options.reader]]
    sources = [file for place in places for file in (place.rglob("*.py") if place.is_dir() else [place])]
    mutator = Mutator(words_in(sources), lambda data, size: atheris.Mutate(data, size))  # `Fuzz` replaces it
    for seed in sorted(folder.glob("inputs/seed-*")):
        mutator.learn(seed.read_bytes())
    flags = {
        "max_total_time": round(options.minutes * 60),
        "seed": options.seed,
        "max_len": LARGEST_INPUT,
        "timeout": HUNG_SECONDS,
        "report_slow_units": HUNG_SECONDS,
        "rss_limit_mb": MOST_MEGABYTES,
        "entropic_scale_per_exec_time": 1,
        "artifact_prefix": f"{folder}/faults/",
    }
    arguments = [sys.argv[0], str(folder / "inputs"), *(f"-{name}={value}" for name, value in flags.items())]
    trial = Trial(options.reader, folder / "faults", folder / "scratch")
    confine_reading(folder)
    atheris.Setup(arguments, trial.__call__, custom_mutator=mutator.__call__)
    atheris.Fuzz()


if __name__ == "__main__":
    sys.exit(main())
