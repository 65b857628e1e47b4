"""Putting one case to an agent, turn by turn. After the scripted turns, a model plays the person."""

import asyncio
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass, field

from pydantic import BaseModel, Field

from misstep.infra.llm.client import Llm
from misstep.infra.llm.failures import ModelFailure
from misstep.infra.llm.prompts import fence, fill, load_prompt
from misstep.infra.llm.usage import Usage
from misstep.repair.testing.cases import Case, dialogue
from misstep.repair.testing.joining import steps_of
from misstep.repair.testing.targets.target import AgentFailure, Answer, Target, Turn, UnansweredCall
from misstep.runs.model import Run, Step
from misstep.wire.text import clean_text, to_text
from misstep.wire.vocabulary import Kind

TURN_SECONDS = 120  # as in a replay


@dataclass(kw_only=True)
class Play:
    """One attempt at a case, before it is graded."""

    runs: list[Run] = field(default_factory=list)
    error: str | None = None  # why the conversation broke off
    stopped_at_a_call: bool = False  # one that the case has no result for
    persona_played: bool = False
    seconds: float = 0
    usage: Usage = field(default_factory=Usage)  # of the model that played the person


class PersonsMove(BaseModel):
    message: str = Field(description="What the person says next.")
    done: bool = Field(description="True if the person ends the conversation instead.")


async def play_case(case: Case, target: Target | None, llm: Llm | None, *, turn_seconds: float = TURN_SECONDS) -> Play:
    """An agent that crashes or hangs gives a play with an `error`. With no model, only scripted turns are played."""
    if recorded := case.recorded_run():
        return Play(runs=[recorded])
    if target is None:
        return Play(error="The case needs an agent to answer it, and the suite has no target.")
    play, began = Play(persona_played=bool(case.goal and llm)), time.monotonic()
    try:
        if case.turns or llm:
            await _converse(case, target, llm, play, turn_seconds)
    except AgentFailure as failure:
        play.error, play.stopped_at_a_call = str(failure), isinstance(failure, UnansweredCall)
    except ModelFailure as failure:
        play.usage += failure.usage
        play.error = f"The model could not play the person. {failure}"
    play.seconds = time.monotonic() - began
    return play


async def _converse(case: Case, target: Target, llm: Llm | None, play: Play, seconds: float) -> None:
    context = case.earlier_steps()
    async with target.converse(case) as answer:
        async for said in _persons_turns(case, llm, play):
            turn = Turn(said=said, earlier=[*context, *steps_of(play.runs)], seconds=seconds)
            try:
                play.runs += _with_request(await _in_time(answer, turn), said)
            except AgentFailure as failure:
                play.runs += _with_request(list(failure.runs), said)
                raise


async def _in_time(answer: Answer, turn: Turn) -> list[Run]:
    try:
        async with asyncio.timeout(turn.seconds):
            return await answer(turn)
    except TimeoutError:
        raise AgentFailure(f"The agent had not answered after {turn.seconds:g} s.") from None


def _with_request(runs: list[Run], said: str) -> list[Run]:
    """An agent need not record what it was asked."""
    if any(step.kind is Kind.USER and not step.internal for run in runs for step in run.steps):
        return runs
    return [Run(steps=[Step(id="1", kind=Kind.USER, output=said)]), *runs]


async def _persons_turns(case: Case, llm: Llm | None, play: Play) -> AsyncIterator[str]:
    for said in case.turns:
        yield said
    if case.goal and llm:
        for number in range(len(case.turns), case.most_turns):
            move = await _next_move(case, llm, play)
            said = clean_text(move.message.strip())
            if number and not said:
                return
            yield said or case.goal  # a model that has nothing to open with still has to start the conversation
            if number and move.done:
                return


async def _next_move(case: Case, llm: Llm, play: Play) -> PersonsMove:
    spoken = "\n".join(map(to_text, dialogue([*case.earlier_steps(), *steps_of(play.runs)])))
    who = {"persona": fence(case.persona or "An ordinary customer."), "goal": fence(case.goal or "")}
    answer = await llm.ask(
        instructions=fill(load_prompt(__package__, "persona"), **who),
        prompt=fill(load_prompt(__package__, "persona_turn"), conversation=fence(spoken or "Nothing yet. You begin.")),
        schema=PersonsMove,
    )
    play.usage += answer.usage
    return answer.value
