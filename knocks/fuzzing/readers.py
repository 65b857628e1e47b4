"""The entry points that read outside bytes, and what must hold of all that they accept."""

import io
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from knocks.fuzzing.bundles import Files
from misstep.judging.judges.files import load_judges
from misstep.judging.judges.starters import STARTER_JUDGES
from misstep.judging.offline.grader import Grader, Reports
from misstep.judging.offline.rules import RuleSource
from misstep.judging.rules.files import load_rules
from misstep.repair.testing.comparing import compare
from misstep.repair.testing.generating import scripted_cases
from misstep.repair.testing.junit import junit_xml
from misstep.repair.testing.results import SuiteResult
from misstep.repair.testing.suite_files import load_suite, read_text
from misstep.repair.testing.suite_writing import write_suite
from misstep.runs.files import Problem, read_files, read_stream
from misstep.runs.model import Run
from misstep.runs.otlp.requests import Encoding, Signal, error_body, response_body, split_request
from misstep.runs.otlp.traces import read_trace
from misstep.runs.packing import unpack
from misstep.runs.preparing import prepare_run
from misstep.runs.readers import read_run
from misstep.runs.records import to_exact_record, to_record
from misstep.runs.redaction import Redactor
from misstep.wire.errors import InvalidInput
from misstep.wire.text import parse_json
from misstep.wire.vocabulary import Result

_REDACTOR = Redactor(personal=True, salt=b"salt")
_LOADERS = {
    "rules.toml": load_rules,
    "judges.toml": load_judges,
    "baseline.json": lambda path: SuiteResult.from_json(read_text(path)),
}


def transcripts(files: Files, _folder: Path) -> Iterator[Run]:
    for name, content in files.items():
        yield from _runs_among(read_stream(io.BytesIO(content), name))


def logs(files: Files, folder: Path) -> Iterator[Run]:
    _write(files, folder)
    return _runs_among(read_files([str(folder)]))


def otlp_protobuf(files: Files, _folder: Path) -> Iterator[Run]:
    return _traces(files.items(), Encoding.PROTOBUF)


def otlp_json(files: Files, folder: Path) -> Iterator[Run]:
    """Each line as a request's body, and the whole as the Collector's export."""
    lines = (line for content in files.values() for line in content.split(b"\n") if line)
    yield from _traces((("logs" if b"Logs" in line[:20] else "traces", line) for line in lines), Encoding.JSON)
    yield from transcripts(files, folder)


def suites(files: Files, folder: Path) -> Iterator[Run]:
    """The first file is the one that the person names. A suite that reads is exported, and must read again."""
    _write(files, folder)
    path = folder / next(iter(files), "absent")
    try:
        loaded = _LOADERS.get(path.name, load_suite)(path)
    except InvalidInput as error:
        str(error).encode()
        return
    if path.name == "rules.toml":
        scripted_cases(loaded)
    elif path.name == "baseline.json":
        junit_xml(loaded, compare(loaded, loaded))
        SuiteResult.from_json(loaded.without_runs().to_json())
    elif path.name != "judges.toml":
        (exported := folder / "exported.toml").write_bytes(write_suite(loaded).encode())
        again = load_suite(exported).cases
        assert [case.fingerprint for case in again] == [case.fingerprint for case in loaded.cases], "export differs"
        for case in loaded.cases:
            case.earlier_steps()
            yield from filter(None, [case.recorded_run()])


READERS: dict[str, Callable[[Files, Path], Iterator[Run]]] = {
    "transcripts": transcripts,
    "logs": logs,
    "otlp-protobuf": otlp_protobuf,
    "otlp-json": otlp_json,
    "suites": suites,
}


def store(run: Run) -> None:
    """All that is done to a run on its way into either database, and out through the API and an export."""
    assert len({step.id for step in run.steps}) == len(run.steps), "two steps have one id"
    packed = prepare_run(run, agent="agent", redactor=_REDACTOR, overrides={})
    for value in (*packed.columns.values(), *(text for facet in packed.facets for text in facet), packed.words):
        assert not isinstance(value, str) or b"\0" not in value.encode(), "PostgreSQL would refuse a NUL"
    stored = unpack(packed.body)
    assert len(stored.steps) == len(run.steps), "storage lost a step"
    to_record(stored).model_dump_json()
    read_run(parse_json(to_exact_record(stored).model_dump_json()))


def grade(runs: list[Run]) -> None:
    grader = Grader(
        STARTER_JUDGES, rules=RuleSource(instructions=None, own=(), by_model=False), reports=Reports.BY_CODE
    )
    for graded in grader.grade(runs):
        for verdict in graded.verdicts:
            assert verdict.result is not Result.ERROR, f"{verdict.judge}: {verdict.reason}"


def _runs_among(items: Iterable[object]) -> Iterator[Run]:
    for item in items:
        if isinstance(item, Run):
            yield item
        else:
            (str(item) if isinstance(item, Problem) else item.record_type or "").encode()


def _traces(requests: Iterable[tuple[str, bytes]], encoding: Encoding) -> Iterator[Run]:
    """A request may be refused. Once it is accepted, reading its traces may raise nothing at all."""
    traces: dict[str, list[tuple[Signal, bytes]]] = {}
    for name, body in requests:
        signal = Signal.LOGS if "logs" in name else Signal.TRACES
        try:
            batch = split_request(body, signal=signal, encoding=encoding, redactor=_REDACTOR)
        except InvalidInput as error:
            error_body(encoding, str(error))
            continue
        response_body(signal, encoding, batch)
        for piece in batch.pieces:
            traces.setdefault(piece.trace_id, []).append((signal, piece.payload))
    return filter(None, (read_trace(trace_id, payloads).run for trace_id, payloads in traces.items()))


def _write(files: Files, folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for name, content in files.items():
        with suppress(OSError):  # one name may be another's folder
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
