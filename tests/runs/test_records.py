import json
from dataclasses import replace
from datetime import UTC

from hypothesis import given
from hypothesis import strategies as st

from misstep.runs.model import Run, Step, Tool
from misstep.runs.readers import read_run
from misstep.runs.records import to_exact_record, to_record
from misstep.wire.vocabulary import Kind, Outcome, Traffic
from tests.support.runs import agent, call, run_of, user

TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\x00"), min_size=1, max_size=8)
DATA = st.recursive(
    st.integers() | st.booleans(), lambda inner: st.lists(inner) | st.dictionaries(TEXT, inner), max_leaves=3
)
JSON = DATA.map(lambda value: json.dumps(value, ensure_ascii=False))
COUNT = st.integers(0, 10**6)
TIME = st.datetimes(timezones=st.just(UTC)).map(lambda time: time.replace(year=2000 + time.year % 25 * 4))
ATTRIBUTES = st.dictionaries(TEXT.map("x{}".format), TEXT | st.booleans() | COUNT, max_size=2)
STEP = st.builds(
    lambda step, data: replace(step, output=data, output_is_json=True) if data else step,
    st.builds(
        Step,
        id=st.just(""),
        kind=st.sampled_from(Kind),
        name=TEXT,
        input=st.none() | TEXT.map("x{}".format) | JSON,
        output=st.none() | TEXT | JSON,
        error=st.none() | TEXT,
        reasoning=st.none() | TEXT,
        internal=st.booleans(),
        started_at=st.none() | TIME,
        ended_at=st.none() | TIME,
        model=st.none() | TEXT,
        input_tokens=st.none() | COUNT,
        output_tokens=st.none() | COUNT,
        cached_tokens=st.none() | COUNT,
        attributes=ATTRIBUTES,
        message_index=st.none() | COUNT,
        result_index=st.none() | COUNT,
    ),
    st.none() | JSON,
)
STEPS = st.lists(STEP, max_size=3).map(
    lambda steps: [
        replace(step, id=f"s{number}", parent_id="s0" if number else None, called_by="s0" if number else None)
        for number, step in enumerate(steps)
    ]
)
RUN = st.builds(
    Run,
    id=st.none() | TEXT,
    global_id=st.none() | st.uuids().map(lambda value: value.hex),
    session_id=st.none() | TEXT,
    system_prompt=st.none() | TEXT,
    tools=st.none() | st.lists(st.builds(Tool, name=TEXT, description=TEXT, parameters=st.just({"a": 1})), max_size=2),
    steps=STEPS,
    context=STEPS,
    outcome=st.none() | st.sampled_from(Outcome),
    model=TEXT,
    agent_version=st.none() | TEXT,
    started_at=TIME,
    ended_at=TIME,
    input_tokens=COUNT,
    output_tokens=COUNT,
    attributes=ATTRIBUTES,
    traffic=st.sampled_from(Traffic),
    branch=st.none() | TEXT,
    gaps=st.lists(TEXT, max_size=2),
)


def without_errors(run):
    steps, context = ([replace(step, error=None) for step in part] for part in (run.steps, run.context))
    return replace(run, steps=steps, context=context)


@given(RUN)
def test_a_record_reads_back_as_the_same_run(run):
    record = to_record(run)
    again = read_run(json.loads(record.model_dump_json()))
    assert to_record(again) == record
    assert without_errors(again) == without_errors(run)  # a failure that only the output showed is now marked


@given(RUN)
def test_an_exact_record_reads_back_with_nothing_changed(run):
    run.steps.append(Step(id="last", kind=Kind.TOOL, input='{"a":1}', output="Error: down"))
    assert read_run(json.loads(to_exact_record(run).model_dump_json(exclude_defaults=True))) == run


def test_a_record_shows_arguments_as_data_and_failures_as_errors():
    record = to_record(run_of(user("Hi"), call("get_order", {"id": 17}, "Error: not found"), agent("Done")))
    assert (record.task_input, record.response_text) == ("Hi", "Done")
    assert (record.steps[1].input, record.steps[1].error) == ({"id": 17}, "Error: not found")


def test_arguments_that_are_broken_or_too_deep_stay_text():
    for text in ('{"id": ', "[" * 300 + "]" * 300):
        record = to_record(run_of(replace(call("f"), input=text)))
        assert json.loads(record.model_dump_json())["steps"][0]["input"] == text
