"""Putting stored runs to judges, by check and by model. Nothing here stores a verdict."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field

from misstep.infra.installation import Installation
from misstep.infra.llm.usage import Usage
from misstep.infra.models import ModelAccess, find_model
from misstep.infra.spend import Meter, metered
from misstep.judging.evidence.reading import Reading
from misstep.judging.grading.examining import Assignment, examine
from misstep.judging.grading.managed import ManagedJudge
from misstep.judging.grading.recording import Graded
from misstep.judging.judges.judge import Judge
from misstep.judging.judges.model import estimate_tokens, grade_with_model
from misstep.judging.judges.verdict import Verdict
from misstep.runs.loading import RunRef, conversations_of, load_runs
from misstep.runs.model import Run
from misstep.wire.errors import InvalidInput
from misstep.wire.vocabulary import Engine, Result


@dataclass(frozen=True, kw_only=True)
class Ask:
    run: RunRef
    judge: ManagedJudge
    chance: float = 1.0  # with which the run was picked for a model

    def answered(self, verdict: Verdict) -> Graded:
        chance = self.chance if verdict.engine is Engine.MODEL else 1.0
        return Graded(
            run=self.run, judge_id=self.judge.id, judge_version=self.judge.version, verdict=verdict, chance=chance
        )


@dataclass(kw_only=True)
class Checked:
    graded: list[Graded] = field(default_factory=list)
    applicable: list[Ask] = field(default_factory=list)  # those that the judge's step filter lets through


@dataclass(kw_only=True)
class Read:
    """What models made of some asks. One whose judge has no model is in none of the lists."""

    graded: list[Graded] = field(default_factory=list)
    over_budget: list[Ask] = field(default_factory=list)
    hit_outage: list[Ask] = field(default_factory=list)  # they got an error verdict, and may fare better later


def runs_of(asks: Sequence[Ask]) -> list[RunRef]:
    return list({ask.run.number: ask.run for ask in asks}.values())


def ask_checks(installation: Installation, asks: Sequence[Ask]) -> Checked:
    wanted: dict[int, dict[int, Judge]] = {}
    for ask in asks:
        wanted.setdefault(ask.run.number, {})[ask.judge.id] = ask.judge
    with installation.read() as tx:
        conversations = conversations_of(tx, runs_of(asks))
    assignments = [
        Assignment(turns=turns, judges={turn.number: wanted[turn.number] for turn in turns if turn.wanted})
        for turns in conversations
    ]
    by_pair, checked = {(ask.run.number, ask.judge.id): ask for ask in asks}, Checked()
    for examined in (one for found in installation.processes.map(examine, assignments) for one in found):
        ask = by_pair[examined.run_number, examined.judge_id]
        checked.applicable.append(ask)
        if examined.verdict:
            checked.graded.append(ask.answered(examined.verdict))
    return checked


def ask_models(installation: Installation, asks: Sequence[Ask], *, purpose: str) -> Read:
    with installation.read() as tx:
        models = {name: model for name in {ask.judge.model for ask in asks} if (model := find_model(tx, name))}
        runs = load_runs(tx, runs_of([ask for ask in asks if ask.judge.model in models]))
    read = Read()
    for name, model in models.items():
        own = [ask for ask in asks if ask.judge.model == name and ask.run.number in runs]
        estimates = [estimate(model, ask.judge, runs[ask.run.number]) for ask in own]
        with metered(installation, purpose=purpose, model=model.name, estimates=estimates) as meter:
            read.over_budget += own[meter.granted :]
            if meter.granted:
                asyncio.run(_read_all(model, own[: meter.granted], runs, meter, read))
    return read


def estimate(model: ModelAccess, judge: Judge, run: Run) -> Usage:
    tokens = estimate_tokens(judge, run)
    return model.estimate(tokens.input_tokens or 0, tokens.output_tokens or 0)


def usage_of(verdict: Verdict) -> Usage:
    return Usage(input_tokens=verdict.input_tokens, output_tokens=verdict.output_tokens, cost=verdict.cost)


async def _read_all(model: ModelAccess, asks: Sequence[Ask], runs: dict[int, Run], meter: Meter, read: Read) -> None:
    readings = {number: Reading(run) for number, run in runs.items()}
    try:
        llm = model.open()
    except InvalidInput as error:
        read.graded += [ask.answered(_cannot_start(ask.judge, model, error)) for ask in asks]
        return

    async def grade(ask: Ask) -> Verdict:
        verdict = await grade_with_model(ask.judge, readings[ask.run.number], llm)
        meter.add(usage_of(verdict))  # at once, since a shutdown may cut the rest of the batch short
        return verdict

    async with llm:
        verdicts = await asyncio.gather(*map(grade, asks))
    for ask, verdict in zip(asks, verdicts, strict=True):
        read.graded.append(ask.answered(verdict))
        if verdict.result is Result.ERROR and llm.outage:
            read.hit_outage.append(ask)


def _cannot_start(judge: Judge, model: ModelAccess, error: InvalidInput) -> Verdict:
    return Verdict(judge=judge.name, result=Result.ERROR, engine=Engine.MODEL, reason=str(error), model=model.name)
