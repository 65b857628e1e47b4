"""The inputs that fuzzing starts from: the tests' own examples, and the start of each file in further folders."""

import json
from collections.abc import Iterator
from pathlib import Path

from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from knocks.fuzzing.bundles import Files
from misstep.judging.judges.starters import STARTER_JUDGES
from misstep.repair.testing.assessing import Standards
from misstep.repair.testing.results import CaseResult, SuiteResult
from misstep.runs.files.formats import LOG_FORMATS
from tests.runs.files.logs.test_atif import acted, said, trajectory
from tests.runs.files.logs.test_claude_code import NOTICE, POLLED, STARTED
from tests.runs.otlp.test_dialects import ASKING, LAYOUTS
from tests.runs.readers.test_messages import SAME_RUN, SERVER_SIDE
from tests.runs.readers.test_run import EVERY_SHAPE
from tests.support import otlp
from tests.support.agent_logs import ClaudeLog, CodexLog
from tests.support.cases import Scripted, acting, attempt
from tests.support.lines import chat_line, refund_line

EXAMPLES = Path(__file__).parents[2] / "examples"
LONGEST_TEXT = 300  # characters of a string in a seed from a file; small inputs run faster
LINES_A_SEED = 8
SEEDS_A_FILE = 6

_CASE = {
    "name": "Every field",
    "tags": ["a"],
    "turns": ["Hello"],
    "persona": "In a hurry",
    "goal": "A refund",
    "says": ["30 days", "/re(fund)?/"],
    "calls": [{"tool": "get_*", "arguments": {"id": 17}}],
    "outcome": "success",
    "earlier_turns": refund_line("1", fails=False)["messages"],
    "tools": [{"name": "f", "parameters": {"type": "object"}}],
    "tool_results": [{"tool": "f", "arguments": {"id": 1}, "output": None, "error": "down"}],
    "memory": [{"name": "a/b", "text": "c"}],
    "attributes": {"plan": "pro", "seats": 3},
    "source": {"run_id": "1"},
}
_JUDGES = b"""[[judge]]
name = "rude"
description = "The agent is rude."
rubric = "Read {{trace}}"
[[judge]]
name = "retry_storm"
"""
_ENDPOINT = b"""instructions = "Never call issue_refund."
judges = ["retry_storm"]
[target]
endpoint = "http://127.0.0.1:9/v1"
model = "m"
tools = ["get_order"]
settings = { temperature = 0 }
[[case]]
input = "Hello"
json = '{"tool_results": [{"tool": "f", "output": null}]}'
"""
_RULES = b"""rule = [
  { text = "One", binding = "amount of issue_refund is at most 200", when = "asked", step = "1" },
  { text = "Never say \\"guarantee\\"." },
  { text = "Always call get_order before issue_refund.", required = true },
]
"""


def seeds_of(reader: str, folders: list[Path]) -> Iterator[Files]:
    files = sorted(file for folder in (EXAMPLES, *folders) for file in folder.rglob("*") if file.is_file())
    if reader == "otlp-protobuf":
        yield from _requests(files)
    elif reader == "otlp-json":
        yield from ({"export.jsonl": _as_export(requests)} for requests in _requests(files))
    elif reader == "suites":
        yield from _suites()
    else:
        yield from _logs() if reader == "logs" else _transcripts()
        yield from (seed for file in files for seed in _cut(file, wants_logs=reader == "logs"))


def _lines(values: list[object]) -> bytes:
    return "".join(f"{json.dumps(value, default=str)}\n" for value in values).encode()


def _transcripts() -> Iterator[Files]:
    for run in (*SAME_RUN.values(), *SERVER_SIDE.values(), *EVERY_SHAPE):
        yield {"runs.jsonl": _lines([run])}
    turns = [chat_line("1", "Hi", "Hello", session_id="s"), chat_line("2", "Hi", "Hello", "Bye", "Bye", session_id="s")]
    yield {"runs.jsonl": _lines(turns)}
    yield {"runs.json": json.dumps({"runs": turns}, indent=1).encode()}
    yield {"runs.jsonl": _lines(refund_line("1", fails=True)["messages"])}


def _logs() -> Iterator[Files]:
    for log in (ClaudeLog(), CodexLog()):
        yield {"s1.jsonl": log.user("Fix it").bash("pytest", "1 failed", 1).say("All pass.").user("Ok").text().encode()}
    waiting = ClaudeLog().user("Test").call("Bash", command="pytest").result(STARTED)
    yield {"s1.jsonl": waiting.call("TaskOutput", task_id="b1").result(POLLED).user(NOTICE).text().encode()}
    main = ClaudeLog().user("Go").call("Task", prompt="Test").result("Done", agentId="a1").say("Done.")
    helper = ClaudeLog(agent="a1").user("Test").bash("pytest", "2 passed")
    yield {"s1.jsonl": main.text().encode(), "s1/subagents/agent-a1.jsonl": helper.text().encode()}
    yield {"s1.jsonl": _lines([*main.records[:2], *helper.records, *main.records[2:]])}
    yield {"s1.jsonl": main.text().encode(), "s2.jsonl": main.user("More").say("Yes").text().encode()}
    polling = CodexLog().user("Test").call("exec_command", cmd="pytest").chunk("..").call("write_stdin", session_id=7)
    polling.chunk("1 failed", code=1).call("spawn_agent").result('{"agent_id": "t2"}')
    spawned = CodexLog("t2", source={"subagent": {"thread_spawn": {"parent_thread_id": "t1"}}}).user("Go").say("Gone")
    yield {"rollout-t1.jsonl": polling.text().encode(), "rollout-t2.jsonl": spawned.text().encode()}
    inner = trajectory(said("user", "Lint"), acted("bash", {"content": "ok"}, command="ruff"), trajectory_id="inner")
    handed = {"subagent_trajectory_ref": [{"trajectory_path": "b.json"}, {"trajectory_id": "inner"}]}
    steps = (
        said("system", "Be brief"),
        said("user", "Go"),
        acted("delegate", handed),
        acted("finish", None, message="Ok"),
    )
    outer = trajectory(*steps, continued_trajectory_ref="c.json", subagent_trajectories=[inner])
    yield {"a.json": _lines([outer]), "b.json": _lines([inner]), "c.json": _lines([inner])}


def _requests(files: list[Path]) -> Iterator[Files]:
    yield {"traces.pb": otlp.traces_request(otlp.false_refund())}
    for scope, model_call, tool_call in LAYOUTS.values():
        message = TracesData.FromString(
            otlp.traces_request([otlp.span(1, None, model_call), otlp.span(2, 1, tool_call)])
        )
        message.resource_spans[0].scope_spans[0].scope.name = scope
        yield {"traces.pb": message.SerializeToString()}
    bodies = {
        "user.message": {"content": "Hi"},
        "assistant.message": ASKING,
        "choice": {"message": {"content": "Hello"}},
    }
    yield {
        "traces.pb": otlp.traces_request([otlp.span(1, None, {"gen_ai.operation.name": "chat"})]),
        "logs.pb": otlp.logs_request([otlp.log(1, f"gen_ai.{event}", body) for event, body in bodies.items()]),
    }
    captures = [file for file in files if file.suffix == ".pb"]
    for folder in sorted({file.parent for file in captures}):
        yield {file.name: file.read_bytes() for file in captures if file.parent == folder}
    for file in captures:
        yield from _single_spans(file.read_bytes()) if "logs" not in file.name else ()


def _single_spans(body: bytes) -> Iterator[Files]:
    """The last span of each name by itself, which is read ten times as fast as its trace."""
    for group in TracesData.FromString(body).resource_spans:
        for scoped in group.scope_spans:
            for span in {span.name: span for span in scoped.spans}.values():
                alone = TracesData(resource_spans=[{"scope_spans": [{"scope": scoped.scope, "spans": [span]}]}])
                yield {"traces.pb": alone.SerializeToString()}


def _as_export(requests: Files) -> bytes:
    return b"\n".join(otlp.as_json(body, "logs" if "logs" in name else "traces") for name, body in requests.items())


def _suites() -> Iterator[Files]:
    example = {name: (EXAMPLES / "testing" / name).read_bytes() for name in ("suite.toml", "cases.csv", "rules.toml")}
    yield example
    yield from ({"cases.csv": example["cases.csv"]}, {"rules.toml": _RULES}, {"judges.toml": _JUDGES})
    yield {"suite.toml": _ENDPOINT + _JUDGES}
    yield {"cases.csv": b'Title\nid;turn 1;turn 2;tools;attributes;in order\n1;Hi;Bye;f;"{""a"": 1}";x\n'}
    yield {"cases.jsonl": _lines([_CASE])}
    standards = Standards(judges=STARTER_JUDGES[:1], instructions="Never call issue_refund.")
    tried = attempt(Scripted(acting("issue_refund")), standards=standards, says=["Sorry"])
    result = SuiteResult(suite="s", cases=[CaseResult(key="k", name="n", attempts=[tried])])
    yield {"baseline.json": result.to_json().encode()}
    yield {
        "cases.jsonl": _lines([refund_line("1", fails=True), {"input": chat_line("2", "Hi", "Yes?", "Go")["messages"]}])
    }


def _cut(file: Path, *, wants_logs: bool) -> Iterator[Files]:
    if file.suffix not in (".json", ".jsonl") or "labels" in file.name:
        return
    text = file.read_text(encoding="utf-8")
    lines = [text] if file.suffix == ".json" else text.split("\n")
    values = [_shortened(json.loads(line)) for line in lines if line.strip()]
    is_log = any(form.matches(value) for value in values[:3] for form in LOG_FORMATS)
    if is_log != wants_logs or (file.suffix == ".json" and not is_log):
        return
    size = LINES_A_SEED if is_log else 1
    for start in range(0, len(values), max(size, len(values) // SEEDS_A_FILE)):
        yield {f"seed{file.suffix}": _lines(values[:1] * (is_log and start > 0) + values[start : start + size])}


def _shortened(value: object) -> object:
    if isinstance(value, dict):
        return {key: _shortened(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_shortened(item) for item in value[:LINES_A_SEED]]
    return value[:LONGEST_TEXT] if isinstance(value, str) else value
