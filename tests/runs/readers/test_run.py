"""Envelopes, line keys, the native format and bad input."""

import contextlib
import json
import subprocess
import sys
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from misstep.runs.readers import read_run
from misstep.runs.records import to_record
from misstep.wire.errors import InvalidInput, TooLarge
from tests.support.transcripts import asks, outline, outline_of, returns, says

HI = [says("user", "Hi")]
HELLO = says("assistant", "Hello")
COMPLETION = {"model": "m-1", "choices": [{"message": HELLO}], "usage": {"prompt_tokens": 9, "completion_tokens": 2}}
NOON = datetime(2025, 5, 3, 12, tzinfo=UTC)


def line(**keys):
    return read_run({"messages": HI, **keys})


@pytest.mark.parametrize(
    "value",
    [
        [*HI, HELLO],
        {"Messages": ({"Role": "User", "Content": "Hi"}, HELLO)},
        {"messages": [[*HI, HELLO]]},
        {"messages": HI, "response": "Hello"},
        {"messages": HI, "response_text": "Hello", "steps": 3},
        {"messages": [*HI, HELLO], "response": "Hello", "task_input": "Hi"},
        {"input": {"messages": HI}, "output": {"messages": [*HI, HELLO]}},
        {"inputs": {"messages": HI}, "outputs": {"messages": [HELLO]}},
        {"input": "Hi", "output": "Hello"},
        {"conversations": [{"from": "human", "value": "Hi"}, {"from": "gpt", "value": "Hello"}]},
        {"task_input": "Hi", "response_text": "Hello", "colour": "red"},
    ],
)
def test_natural_envelopes_give_one_request_and_one_answer(value):
    run = read_run(value)
    assert ([step.output for step in run.steps], run.response) == (["Hi", "Hello"], "Hello")


@pytest.mark.parametrize(
    "value",
    [
        {"request": {"messages": HI}, "response": COMPLETION},
        {"messages": HI, **COMPLETION},
        {"custom_id": "1", "body": {"messages": HI}, "response": {"status_code": 200, "body": COMPLETION}},
        {
            "request": {"input": "Hi", "model": "m-1"},
            "response": {"output": [{"type": "message", **HELLO}], "usage": {"input_tokens": 9, "output_tokens": 2}},
        },
        {
            "request": {"messages": HI},
            "response": {
                "type": "message",
                **HELLO,
                "model": "m-1",
                "usage": {"input_tokens": 2, "cache_read_input_tokens": 7, "output_tokens": 2},
            },
        },
        {
            "request": {"contents": "Hi"},
            "response": {
                "candidates": [{"content": {"parts": [{"text": "Hello"}]}}],
                "modelVersion": "m-1",
                "usageMetadata": {"promptTokenCount": 9, "candidatesTokenCount": 1, "thoughtsTokenCount": 1},
            },
        },
        [
            {"type": "human", "content": "Hi"},
            {
                "type": "ai",
                "content": "Hello",
                "response_metadata": {"model_name": "m-1"},
                "usage_metadata": {"input_tokens": 9, "output_tokens": 2},
            },
        ],
    ],
)
def test_a_response_brings_its_model_and_tokens(value):
    run = read_run(value)
    assert outline(run.steps) == [("user", "Hi"), ("llm", "Hello")]
    assert (run.model, run.input_tokens, run.output_tokens) == ("m-1", 9, 2)


def test_a_failed_model_call_is_a_gap():
    assert line(response={"error": "overloaded"}).gaps == ["The model call failed: overloaded"]


def test_what_a_line_does_not_say_stays_unknown():
    run = line()
    known = (run.id, run.session_id, run.tools, run.outcome, run.model, run.input_tokens, run.started_at)
    assert known == (None,) * 7
    assert line(tools=[]).tools == []


@pytest.mark.parametrize(
    ("keys", "field", "value"),
    [
        ({"id": 0}, "id", "0"),
        ({"id": "a", "_id": {"$oid": "1"}}, "id", "a"),
        ({"time": 12.5}, "started_at", None),
        ({"id": 17.0}, "id", "17"),
        ({"sessionId": 4}, "session_id", "4"),
        ({"conversation_id": "c"}, "session_id", "c"),
        ({"session_id": ""}, "session_id", None),
        ({"outcome": "Minor failure"}, "outcome", "minor_failure"),
        ({"outcome": False}, "outcome", "failure"),
        ({"outcome": "escalated"}, "outcome", None),
        ({"outcome": "escalated"}, "attributes", {"outcome": "escalated"}),
        ({"attributes": {"model": "m"}}, "model", "m"),
        ({"model": "own", "attributes": {"model": "m"}}, "model", "own"),
        ({"metadata": {"agent.version": 1.4}}, "agent_version", "1.4"),
        ({"attributes": {"a": None, "b": [1], "c": float("nan"), "d": True}}, "attributes", {"b": "[1]", "d": True}),
        ({"usage": {"inputTokens": "12"}}, "input_tokens", 12),
        ({"usage": {"prompt_tokens": -1}}, "input_tokens", None),
        ({"started_at": NOON, "end_time": "2025-05-03T12:00:02Z"}, "duration_ms", 2000),
        ({"timestamp": "2025-05-03T12:00:00Z"}, "started_at", NOON),
        ({"started_at": "0001-01-01T00:00:00Z", "timestamp": NOON}, "started_at", NOON),
        ({"timestamp": "1970-01-01T00:00:00Z"}, "started_at", None),
        ({"started_at": NOON, "ended_at": "9999-12-31T23:59:59.9999999"}, "duration_ms", None),
    ],
)
def test_line_keys(keys, field, value):
    assert getattr(line(**keys), field) == value


@pytest.mark.parametrize(
    "spelling",
    [
        "2025-05-03T12:00:00Z",
        "2025-05-03t14:00:00+02:00",
        "2025-05-03 14:00:00 +0200",
        "2025-05-03 12:00:00.000000000 UTC",
        "2025/5/3 12:00",
        "Sat, 03 May 2025 12:00:00 GMT",
        "1746273600",
        1746273600,
        1746273600_000,
        1746273600_000_000_000,
    ],
)
def test_times_in_any_clear_spelling(spelling):
    assert line(started_at=spelling).started_at == NOON


def test_native_steps_keep_data_apart_from_text():
    steps = [
        {"id": "a", "kind": "Tool", "name": "f", "input": {"id": 1}, "output": {"ok": True}},
        {"id": "b", "kind": "memory-read", "output": '{"ok": true}'},
    ]
    run = read_run({"task_input": "Hi", "steps": steps, "response_text": "Done", "traffic": "replay"})
    assert outline(run.steps) == [
        ("user", "Hi"),
        ("f", '{"id": 1}', '{"ok": true}'),
        ("memory_read", '{"ok": true}'),
        ("response", "Done"),
    ]
    assert [step.output_is_json for step in run.steps] == [False, True, False, False]
    assert run.traffic == "replay"


def test_an_answer_that_only_a_sub_agent_said_still_becomes_a_step():
    steps = [{"id": "response", "kind": "llm", "output": "Done", "internal": True}]
    run = read_run({"steps": steps, "response_text": "Done"})
    assert (run.response, len({step.id for step in run.steps})) == ("Done", 2)


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ({"messages": "Hi"}, '"messages" is a string; expected a list'),
        ({"messages": None}, '"messages" is null; expected a list'),
        ({"messages": []}, '"messages" is empty'),
        ({"msgs": []}, '"messages" is missing (its keys are msgs)'),
        (7, "this is a number; expected a run"),
        ({"messages": [*HI, "Hello"]}, "messages[1]: this is a string; expected a message"),
        ({"messages": [{"content": "Hi"}]}, 'messages[0]: "role" is missing'),
        ({"messages": [says("wizard", "Hi")]}, 'messages[0]: "role" is "wizard"; expected system, user'),
        ({"messages": [says("assistant", "", tool_calls="f")]}, 'messages[0]: "tool_calls" is a string'),
        ({"messages": [*HI, asks(("a", None, "{}"))]}, "messages[1]: a tool call has no name"),
        ({"messages": HI, "tools": "f"}, '"tools" is a string; expected a list'),
        ({"messages": HI, "tools": [{"type": "function"}]}, 'tools[0] has no "name"'),
        ({"messages": HI, "attributes": "pro"}, '"attributes" is a string; expected an object'),
        ({"messages": HI, "id": {}}, '"id" is an object; expected a string or a number'),
        ({"messages": HI, "started_at": "01/02/2025"}, '"started_at" is "01/02/2025"; expected a time such as'),
        ({"steps": [], "global_id": "7"}, '"global_id" is "7"; expected 32 hex digits'),
        ({"steps": [{"kind": "dance"}]}, 'steps[0]: "kind" is "dance"; expected one of user, system'),
        ({"steps": [{"id": "a"}, {"id": "a"}]}, 'steps[1]: "id" is "a"; expected an id that no other step has'),
        ({"steps": [{"id": "a", "parent_id": "b"}, {"id": "b", "parent_id": "a"}]}, "in a loop"),
        ({"steps": [{"uses": "checkout"}]}, 'steps[0]: "kind" is missing'),
    ],
)
def test_bad_input_says_what_and_where(value, message):
    with pytest.raises(InvalidInput) as raised:
        read_run(value)
    assert message in str(raised.value)


def nested(depth):
    value = []
    for _ in range(depth - 1):
        value = [value]
    return value


def test_nesting_has_a_limit():
    assert outline_of([returns("a", nested(100))]) == [("", None, "[" * 100 + "]" * 100)]
    with pytest.raises(TooLarge, match=r"messages\[0\]: data is nested more than 100 levels"):
        read_run([returns("a", nested(101))])


def test_a_value_that_holds_itself_is_refused():
    content = {"type": "document", "title": "Loop"}
    content["content"] = [content, content]
    with pytest.raises(TooLarge):
        read_run([says("user", [content])])


def test_reading_a_transcript_does_not_load_pydantic():
    code = "import sys, misstep.runs.files, misstep.runs.sessions; sys.exit('pydantic' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def places(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from places(item, (*path, key))


def replaced(value, path, new):
    if not path:
        return new
    copy = value.copy()
    copy[path[0]] = replaced(value[path[0]], path[1:], new)
    return copy


MEDIA = {"type": "image", "source": {"media_type": "image/png", "data": "QUJD", "url": "u"}, "title": "t"}
EVERY_SHAPE = [
    {
        "id": "1",
        "outcome": "ok",
        "started_at": 1746273600,
        "attributes": {"model": "m"},
        "usage": {"input_tokens": 1, "input_tokens_details": {"cached_tokens": 1}},
        "tools": [{"function": {"name": "f", "parameters": {"a": 1}}}, {"functionDeclarations": [{"name": "g"}]}],
        "system": [{"type": "text", "text": "s"}],
        "messages": [says("user", [MEDIA], timestamp=1), asks(("a", "f", "{}")), returns("a", "x", error="e")],
        "response": COMPLETION,
    },
    [says("assistant", [{"type": "tool_use", "id": "a", "name": "f", "input": {}}, {"type": "thinking"}])],
    [says("user", [{"type": "web_search_tool_result", "tool_use_id": "a", "content": [{"url": "u"}]}])],
    [{"type": "mcp_call", "id": "a", "name": "f", "output": "x"}, {"type": "reasoning", "summary": []}],
    [{"type": "function_call_output", "call_id": "a", "output": "x"}, {"type": "message", **HELLO}],
    [{"parts": [{"functionResponse": {"name": "f", "response": {"result": 1}, "parts": []}}, {"fileData": {"a": 1}}]}],
    [{"type": "constructor", "id": ["AIMessage"], "kwargs": {"content": [{"type": "mcp_call"}], "tool_calls": []}}],
    [says("user", [{"toolResult": {"toolUseId": "a", "content": [{"json": 1}, {"image": {"format": "png"}}]}}])],
    [{"role": "assistant", "parts": [{"type": "tool-f", "toolCallId": "a", "input": {}, "errorText": "e"}]}],
    {"steps": [{"id": "a", "kind": "tool", "input": {}, "output": 1, "ended_at": 2e9}], "gaps": ["g"], "branch": "b"},
]
ODD_VALUES = [None, True, -1, 10**5000, float("nan"), "", "a\x00\ud800", b"\xff", [], [[]], [None], {}, {(1,): {2}}]
ODD_VALUES += [{"\ud800": "\x00"}, {10**5000: 1}, object(), NOON, nested(5000)]


def assert_storable(run):
    stored = to_record(run).model_dump_json()
    assert "\\u0000" not in stored.replace("\\\\", "")
    json.loads(stored, parse_constant=pytest.fail)


@pytest.mark.parametrize("shape", EVERY_SHAPE, ids=range(len(EVERY_SHAPE)))
def test_an_odd_value_in_any_place_gives_a_storable_run_or_a_clear_error(shape):
    assert_storable(read_run(shape))
    for path in places(shape):
        for odd in ODD_VALUES:
            with contextlib.suppress(InvalidInput):
                assert_storable(read_run(replaced(shape, path, odd)))


KEYS = sorted({key for shape in EVERY_SHAPE for path in places(shape) for key in path if isinstance(key, str)})
WORDS = st.sampled_from(["user", "assistant", "tool", "ai", "text", "message", "tool_use", "function_call", "\x00"])
ANYTHING = st.recursive(
    st.none() | st.integers() | st.floats() | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=5),
)


@settings(max_examples=200)
@given(ANYTHING, WORDS)
def test_any_value_gives_a_storable_run_or_a_clear_error(value, role):
    for candidate in (value, {"messages": [value]}, [says(role, value)], {"messages": HI, "response": value}):
        with contextlib.suppress(InvalidInput):
            assert_storable(read_run(candidate))
