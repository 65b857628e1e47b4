import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from misstep.sdk.parcels import LARGEST_RUN_BYTES, encode
from misstep.wire.runs import RunRecord

MAY = datetime(2025, 5, 3, 12, tzinfo=UTC)


def parents(run):
    names = {step.id: step.name for step in run.steps}
    return {step.name: names.get(step.parent_id) for step in run.steps if step.name}


def test_every_kind_of_step_is_recorded_in_the_wire_format(client, recorded, spooled):
    with client.run("Can I return it?", model="gpt-4o", agent_version="1.4", attributes={"plan": "pro"}) as run:
        run.guardrail("abuse", "Can I return it?", output="allowed")
        asked = run.llm(input_tokens=40, output_tokens=5)
        with run.tool("get_order", {"id": 17}, called_by=asked) as step:
            step.output = {"days": 3}
        run.retrieval("policy", "returns", output=["30 days"])
        run.llm("Which item?", model="small", input_tokens=60, output_tokens=7)
        run.user("The lamp")
        run.handoff("returns", "lamp")
        run.say("One moment.")
        run.set_attributes({"region": "eu"}, retries=2)
        run.commit_outcome("Minor failure", response_text="Yes.")

    read = recorded(run)
    kinds = ["user", "guardrail", "llm", "tool", "retrieval", "llm", "user", "handoff", "response", "response"]
    assert [step.kind for step in read.steps] == kinds
    assert (read.request, read.response, read.outcome) == ("Can I return it?", "Yes.", "minor_failure")
    assert (read.input_tokens, read.output_tokens, read.steps[2].model) == (100, 12, "gpt-4o")
    assert (read.steps[3].arguments, read.steps[3].result, read.steps[3].called_by) == (
        {"id": 17},
        {"days": 3},
        asked.id,
    )
    assert read.attributes == {"plan": "pro", "region": "eu", "retries": 2}
    [record] = spooled()
    assert RunRecord.model_validate(record, extra="forbid").global_id == run.id
    assert run.url == f"{client.url}/runs/{run.id}"


def test_values_are_kept_as_they_were_when_recorded(client, recorded):
    cart = ["lamp"]
    with client.run("hi") as run:
        with run.tool("price", {"cart": cart}) as step:
            step.output = cart
            cart.append("rug")
        assert step.output is cart
    tool = recorded(run).steps[1]
    assert (tool.arguments, tool.result) == ({"cart": ["lamp"]}, ["lamp"])


def test_an_exception_is_recorded_and_raised_again(client, recorded):
    with pytest.raises(TimeoutError), client.run("hi") as run, run.tool("charge"):
        raise TimeoutError("no answer in 5 s")
    read = recorded(run)
    assert [step.error for step in read.steps[1:]] == ["TimeoutError: no answer in 5 s"] * 2
    assert "raise TimeoutError" in read.steps[-1].attributes["traceback"]
    assert read.outcome == "failure"


@pytest.mark.parametrize(
    ("raised", "error"),
    [(asyncio.CancelledError(), "CancelledError"), (SystemExit(0), None), (SystemExit(3), "SystemExit: 3")],
)
def test_a_run_that_is_stopped_claims_no_outcome(client, recorded, raised, error):
    with pytest.raises(type(raised)), client.run("hi") as run:
        raise raised
    read = recorded(run)
    assert (read.outcome, read.steps[-1].error) == (None, error)


def test_concurrent_tasks_and_runs_keep_their_own_parents(client, recorded):
    async def branch(run, name):
        async with run.step(name, kind="agent"):
            await asyncio.sleep(0)
            async with run.tool(f"{name} tool"):
                await asyncio.sleep(0)

    async def conversation(name):
        async with client.run(name) as run, run.step("plan"):
            await asyncio.gather(branch(run, f"{name}1"), branch(run, f"{name}2"))
        return run

    async def both():
        return await asyncio.gather(conversation("a"), conversation("b"))

    for name, run in zip("ab", asyncio.run(both()), strict=True):
        branches = {f"{name}{number}": "plan" for number in (1, 2)}
        assert parents(recorded(run)) == {"plan": None, **branches, **{f"{one} tool": one for one in branches}}


def test_threads_keep_their_own_parents(client, recorded):
    all_inside = threading.Barrier(3)

    def work(name):
        with run.step(name):
            all_inside.wait(10)
            run.tool(f"{name} tool")

    with client.run("hi") as run, run.step("plan"), ThreadPoolExecutor(3) as pool:
        bound = run.bind(work)
        for future in [pool.submit(bound, "a"), pool.submit(bound, "b"), pool.submit(work, "c")]:
            future.result()
    expected = {"plan": None, "a": "plan", "b": "plan", "c": None, "a tool": "a", "b tool": "b", "c tool": "c"}
    assert parents(recorded(run)) == expected


def test_a_streamed_run_may_end_in_another_task(client, recorded):
    async def stream():
        async with client.run("hi") as run, run.llm("Hel"):
            yield run

    async def read_a_little():
        chunks = stream()
        run = await asyncio.ensure_future(anext(chunks))
        await asyncio.ensure_future(chunks.aclose())
        return run

    read = recorded(asyncio.run(read_a_little()))
    assert [(step.output, step.error) for step in read.steps] == [("hi", None), ("Hel", None)]


def test_a_model_that_calls_tools_itself_speaks_after_them_and_one_inside_a_tool_is_unseen(client, recorded):
    with client.run("hi") as run, run.llm() as call:
        with run.tool("summarize"):
            run.llm("A draft.")
        call.output = "It ships today."
    steps = recorded(run).steps
    assert [(step.kind, step.output) for step in steps if step.is_speech] == [("response", "It ships today.")]
    assert steps[-1].is_speech


@pytest.mark.parametrize(("answered_first", "times_asked"), [(True, 2), (False, 1)])
def test_a_request_counts_twice_only_if_it_was_made_twice(client, recorded, answered_first, times_asked):
    with client.run("Where is it?") as run:
        if answered_first:
            run.say("Pardon?")
        run.user("Where is it?")
    assert sum(step.kind == "user" for step in recorded(run).steps) == times_asked


def test_what_comes_after_the_end_is_sent_as_a_revision(client, recorded):
    with client.run("hi") as run:
        slow = run.tool("export").__enter__()
    assert recorded(run).gaps == ['Step 1 ("export") had not finished when the run ended.']
    slow.output = "done"
    slow.__exit__(None, None, None)
    run.commit_outcome("success")
    read = recorded(run)
    assert (read.gaps, read.steps[1].output, read.outcome) == ([], "done", "success")


def test_without_a_block_the_outcome_sends_the_run(client, recorded):
    run = client.run("hi")
    run.commit_outcome("success", response_text="Hello.")
    assert recorded(run).response == "Hello."


@pytest.mark.parametrize("start", [MAY, MAY.timestamp(), "2025-05-03T14:00:00+02:00"])
def test_steps_follow_a_given_start(client, recorded, start):
    with client.run("hi", started_at=start) as run, run.tool("look"):
        pass
    read = recorded(run)
    times = [read.started_at, read.steps[1].started_at, read.steps[1].ended_at, read.ended_at, MAY + timedelta(hours=1)]
    assert times == sorted(times)
    assert read.started_at == MAY


@pytest.mark.parametrize("start", [None, MAY - timedelta(days=14)])
def test_a_clock_sets_all_times(client, recorded, start):
    now = MAY
    with client.run("hi", clock=lambda: now, started_at=start) as run:
        with run.tool("look"):
            now += timedelta(seconds=3)
        now += timedelta(seconds=1)
    read = recorded(run)
    times = [read.steps[1].started_at, read.steps[1].ended_at, read.ended_at]
    assert [(time - (start or MAY)).total_seconds() for time in times] == [0, 3, 4]


def test_mistakes_are_warned_of_and_the_run_is_kept(client, recorded, logged):
    with client.run(17, started_at="Tuesday", clock=lambda: 1 / 0, tools=5, context=5, traffic="prod") as run:
        run.step(None, kind="thinking").input_tokens = object()
        run.set_attributes(["a"])
        run.commit_outcome("escalated")
    assert len(logged()) == 7
    read = recorded(run)
    assert (read.request, read.outcome, read.attributes["outcome"], len(read.gaps)) == ("17", None, "escalated", 2)


def test_a_huge_run_is_shortened_and_says_so(client, recorded, spooled):
    with client.run("hi") as run:
        for number in range(30):
            run.tool("read", {"page": number}, output="x" * 990_000 + "end")
        run.tool("stream", output=iter([1]))
    read = recorded(run)
    assert len(encode(spooled()[0])) <= LARGEST_RUN_BYTES
    assert [(step.arguments["page"], step.output[-3:]) for step in read.steps[1:-1]] == [(n, "end") for n in range(30)]
    assert "stream" in read.gaps[0]
    assert "too large" in read.gaps[1]
