import asyncio
from contextlib import asynccontextmanager

import pytest

from misstep.repair.testing.assessing import Standards
from misstep.repair.testing.cases import Case
from misstep.repair.testing.running import Bench, run_cases
from misstep.repair.testing.targets.deliveries import runs_in
from tests.support.cases import Scripted, attempt, said
from tests.support.model_server import ModelServer, error

MORE, DONE = {"message": "Please!", "done": False}, {"message": "", "done": True}


@pytest.mark.parametrize(
    ("moves", "fields", "heard"),
    [
        ([MORE, DONE], {"turns": ["Hi"]}, ["Hi", "Please!"]),
        ([MORE], {"most_turns": 3}, ["Please!"] * 3),
        ([MORE, {"message": "Bye.", "done": True}], {}, ["Please!", "Bye."]),
        ([DONE], {}, ["A refund"]),
    ],
)
def test_a_model_plays_the_person_until_done_or_stopped(moves, fields, heard):
    agent = Scripted("No way.")
    with ModelServer(moves) as model:
        result = attempt(agent, persona="In a hurry", goal="A refund", says="no way", model=model, **fields)
    assert (agent.heard, result.status) == (heard, "passed")
    assert "In a hurry" in model.requests[0].instructions
    assert "No way." in model.requests[-1].prompt


@pytest.mark.parametrize(
    ("fields", "heard", "status"),
    [({}, [], "unchecked"), ({"turns": "Hi"}, ["Hi"], "unchecked"), ({"turns": "Hi", "says": "yes"}, ["Hi"], "failed")],
)
def test_a_persona_without_a_model_never_passes(fields, heard, status):
    agent = Scripted("No.")
    assert (attempt(agent, goal="A refund", **{"says": "no"} | fields).status, agent.heard) == (status, heard)


def test_a_model_that_fails_the_persona_is_an_error():
    with ModelServer([error(401)]) as model:
        result = attempt(Scripted("No."), turns="Hi", goal="A refund", model=model)
    assert (result.status, said(result)) == ("error", ["No."])


def test_an_agent_that_returns_the_whole_conversation_is_read_for_its_last_turn():
    first = [{"role": "user", "content": "One"}, {"role": "assistant", "content": "A"}]
    second = [*first, {"role": "user", "content": "Two"}, {"role": "assistant", "content": "B"}]
    result = attempt(Scripted(first, second), turns=["One", "Two"])
    assert [step.output for step in result.run.steps] == ["One", "A", "Two", "B"]


@pytest.mark.parametrize(
    "returned", [None, " ", 17, {"answer": "Hi"}, [], {"runs": 3}, {"runs": [], "ending": "crashed"}]
)
def test_what_is_no_answer_is_an_error(returned):
    assert attempt(Scripted(returned)).status == "error"


class Moody:
    """It hangs on "hang", and otherwise says yes and no by turns."""

    answers = at_work = most_at_work = 0

    @asynccontextmanager
    async def converse(self, _case):
        async def answer(turn):
            await asyncio.sleep(3_600 if turn.said == "hang" else 0)
            self.answers += turn.said == "flip"
            return runs_in("no" if turn.said == "flip" and self.answers % 2 else "yes", turn)

        self.at_work += 1
        self.most_at_work = max(self.most_at_work, self.at_work)
        try:
            yield answer
        finally:
            self.at_work -= 1


def test_repeats_show_a_flaky_case_and_a_hang_stops_no_other():
    agent, cases = Moody(), [Case(turns=turn, says="yes") for turn in ("flip", "steady", "hang")]
    bench = Bench(target=agent, standards=Standards(), turn_seconds=0.5)
    results = asyncio.run(run_cases(cases, bench, repeats=3, at_once=3))
    assert [(one.status, one.passes, one.flaky) for one in results] == [
        ("failed", 1, True),
        ("passed", 3, False),
        ("error", 0, False),
    ]
    assert (agent.most_at_work, agent.at_work) == (3, 0)
