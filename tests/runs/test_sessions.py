import gc
import weakref

import pytest
from hypothesis import given
from hypothesis import strategies as st

from misstep.runs.readers import read_run
from misstep.runs.sessions import ABRIDGED_STEPS, WHOLE_LOG_CONTEXT, Conversations, with_context
from tests.support import agent_logs
from tests.support.runs import agent, call, run_of, user
from tests.support.transcripts import asks, outline, returns, says

U1, U2, U3 = (says("user", f"u{number}") for number in (1, 2, 3))
A1, A2, A3 = (says("assistant", f"a{number}") for number in (1, 2, 3))
CALL, RESULT = asks(("a", "f", "{}"), content="wait"), returns("a", "result")


def turn(messages, session_id="s", **keys):
    return read_run({"session_id": session_id, "messages": messages, **keys})


def words(steps):
    return " ".join(step.output or "?" for step in steps)


@pytest.mark.parametrize(
    ("lines", "context", "own"),
    [
        pytest.param([[U1, A1], [U2, A2], [U3, A3]], "u1 a1 u2 a2", "u3 a3", id="each line is one turn"),
        pytest.param(
            [[U1, CALL, RESULT, A1], [U1, CALL, RESULT, A1, U2, A2], [U1, CALL, RESULT, A1, U2, A2, U3, A3]],
            "u1 wait result a1 u2 a2",
            "u3 a3",
            id="each line resends the history",
        ),
        pytest.param([[U1, CALL, RESULT, A1], [U1, A1, U2, A2]], "u1 wait result a1", "u2 a2", id="without its calls"),
        pytest.param([[U1, A1], [U2, A2], [U2, A2, U3, A3]], "u1 a1 u2 a2", "u3 a3", id="only the last turn"),
        pytest.param([[U1, A1], [U1, A2]], "u1 a1", "u1 a2", id="the person asks again"),
        pytest.param([[U1], [U1, A1]], "u1", "u1 a1", id="the person asks again after no answer"),
        pytest.param([[U1, A1], [U1, A1]], "u1 a1", "u1 a1", id="and gets the same answer"),
        pytest.param([[U1, A1], [U1, A1, U1, A1]], "u1 a1", "u1 a1", id="the same, with the history resent"),
        pytest.param([[U1, CALL], [U1, CALL, RESULT, A1]], "u1 wait", "result a1", id="a line for each model call"),
        pytest.param(
            [[U1], [U1, CALL, RESULT], [U1, CALL, RESULT, A1]], "u1 u1 wait result", "a1", id="a line for each request"
        ),
        pytest.param([[U1, A1], [U1, CALL, RESULT, A1, U2]], "u1 a1", "u1 wait result a1 u2", id="an unseen call"),
    ],
)
def test_the_last_turn_owns_only_what_is_new(lines, context, own):
    conversations = Conversations()
    *_, last = (conversations.add(turn(messages)) for messages in lines)
    assert (words(last.context), words(last.steps)) == (context, own)
    assert {step.parent_id for step in last.steps} <= {None, *(step.id for step in last.steps)}


def test_a_resend_keeps_positions_shares_steps_and_changes_no_argument():
    first, second = turn([U1, A1]), turn([U1, A1, U2, A2])
    joined = with_context(second, first.steps)
    assert [step.message_index for step in joined.steps] == [2, 3]
    assert joined.context[0] is first.steps[0]
    assert (len(second.steps), second.context) == (4, [])


def test_a_runs_own_context_is_kept_and_filled_in():
    earlier = run_of(user("u1"), agent("a1"), user("u2"), call("f", result="result"), agent("a2")).steps
    run = run_of(user("u4"), context=[user("u2"), agent("a2"), user("u3"), agent("a3")])
    joined = with_context(run, earlier)
    assert words(joined.context) == "u1 a1 u2 result a2 u3 a3"
    assert joined.context[2] is run.context[0]


def test_a_context_that_is_whole_gains_nothing():
    earlier = turn([U1, asks(("a", "f", '{"a":1}')), RESULT, A1]).steps
    run = run_of(user("u2"), context=turn([U1, asks(("b", "f", '{"a": 1}')), returns("b", "cut"), A1]).steps)
    assert with_context(run, earlier).context == run.context


def test_instructions_and_tools_carry_over_until_a_turn_has_its_own():
    conversations = Conversations()
    conversations.add(turn([says("system", "Be brief."), U1], tools=["f"]))
    second, third = conversations.add(turn([U2])), conversations.add(turn([says("system", "New."), U3], tools=[]))
    assert (second.system_prompt, [tool.name for tool in second.tools]) == ("Be brief.", ["f"])
    assert (third.system_prompt, third.tools) == ("New.", [])


def test_two_agents_do_not_share_a_session():
    conversations = Conversations()
    conversations.add(turn([U1, A1], agent="sales"))
    assert conversations.add(turn([U2], agent="support")).context == []


def test_nothing_is_held_for_a_run_with_no_session_or_past_the_budget():
    with Conversations(memory_budget=10_000) as conversations:
        steps = [weakref.ref(conversations.add(turn([U1, A1], session)).steps[0]) for session in (None, *range(50))]
        gc.collect()
        assert [step() is not None for step in (steps[0], steps[1], steps[-1])] == [False, False, True]
        assert words(conversations.add(turn([U2], 0)).context) == "u1 a1"


@given(st.lists(st.sampled_from("abcd"), max_size=20))
def test_spilling_loses_no_context(sessions):
    said = {session: [] for session in sessions}
    with Conversations(memory_budget=0) as conversations:
        for number, session in enumerate(sessions):
            run = conversations.add(turn([says("user", f"u{number}"), CALL, RESULT], session))
            assert outline(run.context) == said[session]
            said[session] += outline(run.steps)


def last_turn_of(log, tmp_path):
    runs, _ = agent_logs.read(log.write(tmp_path / "s1.jsonl"))
    with Conversations() as conversations:
        return [conversations.add(run) for run in runs][-1]


def test_a_log_resends_nothing_however_alike_its_turns_are(tmp_path):
    log = agent_logs.ClaudeLog().user("Again").bash("ls", "a").user("Again").bash("ls", "a").say("Done.")
    assert [step.kind for step in last_turn_of(log, tmp_path).steps] == ["user", "llm", "tool", "llm"]


def test_a_long_log_keeps_its_latest_steps_whole_older_ones_abridged_and_forgets_the_oldest(tmp_path):
    log = agent_logs.ClaudeLog()
    for _ in range(ABRIDGED_STEPS):
        log.user("Hello")
    for _ in range(8):
        log.user("Test").bash("pytest", "x" * (WHOLE_LOG_CONTEXT // 4) + "9 passed")
    context = last_turn_of(log, tmp_path).context
    tests = [step for step in context if step.is_call]
    assert [len(step.output) > 1_000 for step in tests] == [False] * 4 + [True] * 3
    assert all(step.output.endswith("9 passed") and step.exit_code == 0 for step in tests)
    assert len(context) == ABRIDGED_STEPS + 3 * 3
