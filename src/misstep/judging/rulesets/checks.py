"""Checking a stored run or session rule by rule: by code whenever it is read, and by a model when someone asks."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

import sqlalchemy as sa
from pydantic import Field

from misstep.accounts.agents import Agent, agent_by_id, lock_agents
from misstep.infra.installation import Installation
from misstep.infra.models import ModelAccess, find_model, need_model
from misstep.infra.spend import OverBudget, metered
from misstep.infra.store.transaction import Tx
from misstep.judging.evidence.reading import Reading
from misstep.judging.grading.engines import estimate, usage_of
from misstep.judging.judges.strictness import (
    STRICTNESS,
    Strictness,
    evaluate_strictness,
    strictness_of,
    under_instructions,
)
from misstep.judging.judges.verdict import Verdict
from misstep.judging.rules.checking import check_rules
from misstep.judging.rules.model_checking import ModelChecked, check_with_model, estimate_tokens
from misstep.judging.rules.results import RuleReport
from misstep.judging.rules.splitting import fingerprint, split_rules
from misstep.judging.rulesets import catalog
from misstep.judging.rulesets.catalog import RuleSet
from misstep.judging.rulesets.noticing import notice_prompts, runs_digest
from misstep.judging.rulesets.prompts import tools_of
from misstep.judging.rulesets.tables import rule_checks
from misstep.runs.deleting import RunsGoing
from misstep.runs.loading import RunRef, load_runs, no_such_run, refs_by_number
from misstep.runs.model import Run
from misstep.runs.tables import runs as stored_runs
from misstep.runs.trace_events import TurnEvents, trace_events
from misstep.wire.errors import NotFound, TooLarge, Unavailable
from misstep.wire.shapes import Shape
from misstep.wire.vocabulary import Result

MOST_RUNS = 1_000  # in one session; more is an application that gives all its runs one id
PURPOSE = "rule checks"


class RuleCheck(Shape):
    agent: str
    session_id: str
    run_ids: list[str] = Field(description="In order. A result's `run_index` is a place in this list.")
    version: int = Field(description="Of the rules that it was checked against.")
    fitting_version: int = Field(description="Of the rules that a new check would use.")
    rules: dict[str, Any] = Field(description="`counts`, and `results` with the broken first, as `grade` prints them.")
    strictness: Strictness
    evaluation: str | None = Field(description="The Strictness evaluator's reason.")
    turns: list[TurnEvents]
    model: str | None = Field(description="Null: code alone checked.")
    model_at_hand: str | None = Field(description="The model that `with_model` would use.")
    cost: float | None
    checked_at: datetime | None = Field(description="Null: checked just now, and not saved.")


@dataclass(frozen=True, kw_only=True)
class _Subject:
    agent: Agent
    refs: Sequence[RunRef]
    runs: list[Run]
    rule_set: RuleSet

    @property
    def key(self) -> dict[str, Any]:
        """A session of one run is that run."""
        return {"run_number": self.refs[-1].number, "whole_session": len(self.refs) > 1}

    @cached_property
    def readings(self) -> list[Reading]:
        return [Reading(run) for run in self.runs]

    def by_code(self) -> RuleReport:
        return check_rules(self.rule_set.rules, self.readings)


@dataclass(frozen=True, kw_only=True)
class _Result:
    version: int
    report: dict[str, Any]
    evaluation: Verdict | None = None
    model: str | None = None
    cost: float | None = None
    checked_at: datetime | None = None


def read_check(installation: Installation, refs: Sequence[RunRef], version: int | None) -> RuleCheck:
    """The saved check, while the conversation is as it was then. Otherwise what code finds now."""
    subject = _subject(installation, refs, version)
    with installation.read() as tx:
        saved = _saved(tx, subject)
    if saved is None or version not in (None, saved.version):
        saved = _Result(version=subject.rule_set.version, report=subject.by_code().to_dict())
    return _view(installation, subject, saved)


def check_and_save(
    installation: Installation, refs: Sequence[RunRef], version: int | None, *, with_model: bool, by: str
) -> RuleCheck:
    """What a model found is never given up for what code alone finds with the same rules."""
    subject = _subject(installation, refs, version)
    with installation.read() as tx:
        model = need_model(tx, to="check the rules that have no binding") if with_model else None
        saved = _saved(tx, subject)
    if model is None and saved and saved.version == subject.rule_set.version:
        return _view(installation, subject, saved)
    if model:
        result = _by_model(installation, subject, model)
    else:
        result = _Result(version=subject.rule_set.version, report=subject.by_code().to_dict())
    with installation.write() as tx:
        _save(tx, subject, result, by)
        saved = _saved(tx, subject)
    return _view(installation, subject, saved or result)


def forget_with_runs(tx: Tx, event: RunsGoing) -> None:
    """A check is kept under its last run, but may quote any turn of the session."""
    sessions = sa.select(stored_runs.c.session_id).where(stored_runs.c.number.in_(event.numbers))
    turns = sa.select(stored_runs.c.number).where(
        stored_runs.c.session_id.in_(sessions), stored_runs.c.agent_id == event.agent_id
    )
    tx.execute(rule_checks.delete().where(rule_checks.c.run_number.in_(turns)))


def _subject(installation: Installation, refs: Sequence[RunRef], version: int | None) -> _Subject:
    if len(refs) > MOST_RUNS:
        raise TooLarge(f"This session has {len(refs):,} runs, and a check takes {MOST_RUNS:,}. Check one of its runs.")
    with installation.read() as tx:
        runs = list(load_runs(tx, refs).values())
        if len(runs) < len(refs):
            raise no_such_run(refs[-1].id)
        agent = agent_by_id(tx, refs[0].agent_id)
        named = None if version is None else catalog.rule_set(tx, agent, version)
    return _Subject(agent=agent, refs=refs, runs=runs, rule_set=named or _fitting(installation, agent, runs))


def _fitting(installation: Installation, agent: Agent, runs: Sequence[Run]) -> RuleSet:
    """Only a prompt with rules that are not yet saved takes a write."""
    prompt = next((run.system_prompt for run in reversed(runs) if run.system_prompt), None)
    with installation.read() as tx:
        found, given = catalog.rule_set_for(tx, agent, prompt), catalog.book_of(tx, agent).given
        is_exact = found and (given or not prompt or found.fingerprint == fingerprint(prompt))
        if found and is_exact and found.rules == catalog.edited(tx, agent, found, catalog.latest_edits(tx, agent)):
            return found
    notice_prompts(installation, agent)
    if not prompt:
        with installation.read() as tx:
            return catalog.need_rule_set(tx, agent)
    if found or split_rules(prompt):
        with installation.write() as tx:
            found = catalog.ensure_rule_set(tx, agent, prompt, tools_of(runs))
    if found is None:
        raise NotFound("No rules fit this system prompt. Give the agent's instructions on its Rules page.")
    return found


def _by_model(installation: Installation, subject: _Subject, model: ModelAccess) -> _Result:
    """A model that gave nothing at all is an error, so that an outage cannot overwrite a saved check."""
    report = subject.by_code()
    tokens = estimate_tokens(report, subject.readings)
    expected = model.estimate(tokens.input_tokens or 0, tokens.output_tokens or 0)
    expected += estimate(model, STRICTNESS, under_instructions(subject.runs, subject.rule_set.instructions))
    with metered(installation, purpose=PURPOSE, model=model.name, estimates=[expected]) as meter:
        if not meter.granted:
            raise OverBudget
        checked, evaluation = asyncio.run(_ask(subject, report, model))
        spent = checked.usage + usage_of(evaluation)
        meter.add(spent)
    if checked.failure and evaluation.result is Result.ERROR:
        raise Unavailable(f"The model could not check the rules. {checked.failure}")
    return _Result(
        version=subject.rule_set.version,
        report=checked.report.to_dict(),
        evaluation=evaluation,
        model=model.name,
        cost=spent.cost,
    )


async def _ask(subject: _Subject, report: RuleReport, model: ModelAccess) -> tuple[ModelChecked, Verdict]:
    async with model.open() as llm:
        return await asyncio.gather(
            check_with_model(report, subject.readings, llm),
            evaluate_strictness(subject.runs, llm, instructions=subject.rule_set.instructions),
        )


def _save(tx: Tx, subject: _Subject, result: _Result, by: str) -> None:
    """Nothing is saved of a conversation that lost a run meanwhile."""
    lock_agents(tx, [subject.agent.id])
    if len(refs_by_number(tx, [ref.number for ref in subject.refs])) == len(subject.refs):
        stamp = {"runs_digest": runs_digest(subject.refs), "checked_by": by, "checked_at": tx.now}
        tx.upsert(rule_checks, [vars(result) | subject.key | stamp])


def _saved(tx: Tx, subject: _Subject) -> _Result | None:
    query = sa.select(*rule_checks.c[*_Result.__dataclass_fields__])
    row = tx.first(query.filter_by(**subject.key, runs_digest=runs_digest(subject.refs)))
    return _Result(**row._mapping) if row else None


def _view(installation: Installation, subject: _Subject, result: _Result) -> RuleCheck:
    with installation.read() as tx:
        at_hand = find_model(tx)
    evaluation = result.evaluation
    return RuleCheck(
        agent=subject.agent.name,
        session_id=subject.refs[0].session,
        run_ids=[ref.id for ref in subject.refs],
        version=result.version,
        fitting_version=subject.rule_set.version,
        rules=result.report,
        strictness=strictness_of(RuleReport.from_dict(result.report), evaluation.score if evaluation else None),
        evaluation=evaluation.reason if evaluation else None,
        turns=trace_events(subject.runs),
        model=result.model,
        model_at_hand=at_hand.name if at_hand else None,
        cost=result.cost,
        checked_at=result.checked_at,
    )
