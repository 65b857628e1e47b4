"""What holds for every log, however it is cut, repeated or damaged."""

import copy
import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from misstep.runs.files import Problem, read_stream
from misstep.runs.model import Run
from misstep.runs.readers import read_run
from misstep.runs.records import to_exact_record
from tests.support.agent_logs import ClaudeLog, CodexLog, calls, read

QUICK = settings(max_examples=150, derandomize=True, deadline=None)
NAME = "rollout-1.jsonl"


def busy(log):
    for turn in range(3):
        log.user(f"Café {turn}").bash("pytest", "1 failed ✗", 1).bash("pytest", "2 passed").say("Green.")
    return log


LOGS = [busy(ClaudeLog()), busy(CodexLog())]


def items_of(data):
    return list(read_stream(io.BytesIO(data), NAME))


def runs_of(data):
    return [item for item in items_of(data) if isinstance(item, Run)]


def lines(records):
    return "\n".join(map(json.dumps, records)).encode()


def content(run):
    return run.id, [(step.id, step.kind, step.input, step.output, step.ending) for step in run.steps]


@QUICK
@given(st.sampled_from(LOGS), st.data())
def test_a_log_cut_at_any_byte_is_no_problem_and_changes_only_its_last_run(log, data):
    whole = log.text().encode()
    cut = whole[: data.draw(st.integers(1, len(whole)))]
    assert not any(isinstance(item, Problem) for item in items_of(cut))
    early, final = runs_of(cut), runs_of(whole)
    assert early[:-1] == final[: max(0, len(early) - 1)]
    assert [run.id for run in early] == [run.id for run in final[: len(early)]]


@QUICK
@given(st.sampled_from(LOGS), st.data())
def test_records_that_are_written_again_change_nothing(log, data):
    records = list(log.records)
    for _ in range(data.draw(st.integers(1, 4))):
        end = data.draw(st.integers(1, len(records)))
        records[end:end] = records[data.draw(st.integers(0, end - 1)) : end]
    assert list(map(content, runs_of(lines(records)))) == list(map(content, runs_of(lines(log.records))))


@QUICK
@given(st.sampled_from(LOGS), st.data())
def test_a_field_of_another_type_never_raises_and_the_runs_can_be_stored(log, data):
    records = copy.deepcopy(log.records)
    holder = data.draw(st.sampled_from(records))
    while True:
        key = data.draw(st.sampled_from(list(holder) if isinstance(holder, dict) else range(len(holder))))
        if not (holder[key] and isinstance(holder[key], dict | list) and data.draw(st.integers(0, 3))):
            break
        holder = holder[key]
    holder[key] = data.draw(st.sampled_from([None, 7, True, "", "\x00\ud800", [], [[1]], {}, {"type": []}]))
    for run in runs_of(lines(records)):
        assert read_run(to_exact_record(run).model_dump(mode="json")).steps == run.steps


def test_a_damaged_line_in_the_middle_is_a_problem_and_the_rest_is_read():
    first, *rest = LOGS[0].text().encode().splitlines(keepends=True)
    items = items_of(b"".join([first, b'{"type": "us\n', *rest]))
    assert [item.origin.line for item in items if isinstance(item, Problem)] == [2]
    assert sum(isinstance(item, Run) for item in items) == 3


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("claude-code/long.jsonl", (1, 177, 13)),
        ("claude-code/long/subagents/agent-a7be2f0.jsonl", (0, 19, 2)),
        ("claude-code/slash.jsonl", (2, 16, 0)),
        ("claude-code/interrupted.jsonl", (2, 6, 0)),
        ("claude-code/prompts.jsonl", (3, 27, 1)),
        ("codex/legacy.jsonl", (1, 0, 0)),
        ("codex/v0.47.jsonl", (3, 18, 1)),
        ("codex/v0.125.jsonl", (2, 105, 5)),
        ("codex/compacted.jsonl", (2, 0, 0)),
        ("atif/openhands.json", (1, 2, 0)),
        ("atif/trajectory.json", (1, 0, 0)),
        ("atif/trajectory.cont-1.json", (0, 0, 0)),
    ],
)
def test_public_logs_give_their_prompts_calls_and_errors(shared, name, expected):
    file = shared / "logs" / name
    runs, skipped = read(file)
    own = [step for run in runs for step in calls(run) if step.file == str(file)]
    prompts = sum(step.kind == "user" for run in runs for step in run.steps)
    assert ((prompts, len(own), sum(step.error is not None for step in own)), skipped) == (expected, {})
