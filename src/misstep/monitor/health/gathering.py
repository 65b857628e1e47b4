"""Reading all that a session's report is made from."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import sqlalchemy as sa

from misstep.accounts.agents import agent_by_id
from misstep.infra.installation import Installation
from misstep.infra.store.transaction import Tx, chunks
from misstep.judging.grading.tables import current_verdicts, judges, labels, verdicts
from misstep.judging.judges.verdict import Verdict
from misstep.judging.rulesets.catalog import RuleSet, book_of, rule_set, rule_set_for
from misstep.monitor.health.examining import Assignment, Examined, GradedTurn, PersonSaid, examine_or_explain
from misstep.monitor.health.sessions import Session
from misstep.monitor.health.tables import report_bodies
from misstep.runs.loading import conversations_of
from misstep.runs.packing import unpack

TURNS_LIKE_A_SESSION = 8  # in what they cost to diagnose, when deciding whether child processes are worth starting

_STANDING = (
    sa.select(
        current_verdicts.c.run_number,
        judges.c.name.label("judge"),
        *verdicts.c["result", "engine", "reason", "confidence", "evidence", "fault"],
    )
    .join_from(current_verdicts, verdicts, verdicts.c.id == current_verdicts.c.verdict_id)
    .join(judges, judges.c.id == current_verdicts.c.judge_id)
    .order_by(current_verdicts.c.run_number, current_verdicts.c.judge_id)
)
_LABELS = sa.select(labels.c.run_number, judges.c.name, labels.c.result, labels.c.note).join_from(labels, judges)


def assignments_for(tx: Tx, sessions: Sequence[Session]) -> list[Assignment]:
    refs = [ref for session in sessions for ref in session.refs]
    # Each session's turns are all here, so none needs its earlier ones looked up.
    singly = conversations_of(tx, [replace(ref, session_id=None) for ref in refs])
    turns = {turn.number: turn for conversation in singly for turn in conversation}
    standing, said = _standing(tx, list(turns)), _labels(tx, list(turns))
    bodies = _bodies(tx, sessions)
    return [
        Assignment(
            turns=[
                GradedTurn(run_id=ref.id, turn=turn, verdicts=standing[ref.number], labels=said[ref.number])
                for ref in session.refs
                if (turn := turns.get(ref.number))
            ],
            earlier=bodies.get(session.stored.id) if session.stored else None,
        )
        for session in sessions
    ]


def with_rules(tx: Tx, sessions: Sequence[Session], assignments: Sequence[Assignment]) -> list[Assignment]:
    """Each gets the rules that its report keeps, or else those that fit its latest system prompt."""
    owners = {agent_id: agent_by_id(tx, agent_id) for agent_id in {session.key.agent_id for session in sessions}}
    ruled = {agent_id for agent_id, agent in owners.items() if book_of(tx, agent).version}
    kept, fitting = cache(partial(rule_set, tx)), cache(partial(rule_set_for, tx))

    def given_rules(session: Session, assignment: Assignment) -> Assignment:
        agent = owners[session.key.agent_id]
        if session.stored and session.stored.rule_set_version:
            found: RuleSet | None = kept(agent, session.stored.rule_set_version)
        else:
            found = fitting(agent, _latest_prompt(assignment)) if agent.id in ruled else None
        return replace(assignment, rule_version=found.version, rules=found.rules) if found else assignment

    return list(map(given_rules, sessions, assignments))


def _latest_prompt(assignment: Assignment) -> str | None:
    prompts = (unpack(graded.turn.body).system_prompt for graded in reversed(assignment.turns))
    return next(filter(None, prompts), None)


def _bodies(tx: Tx, sessions: Sequence[Session]) -> dict[int, bytes]:
    """The stored diagnoses, by report id."""
    ids = [session.stored.id for session in sessions if session.stored and session.has_report]
    rows = tx.all(report_bodies.select().where(report_bodies.c.report_id.in_(ids))) if ids else []
    return {row.report_id: row.body for row in rows}


def examine_all(installation: Installation, assignments: Sequence[Assignment]) -> list[Examined | str]:
    """For a session that cannot be diagnosed, its traceback."""
    installation.processes.expect(sum(len(one.turns) for one in assignments) // TURNS_LIKE_A_SESSION)
    return installation.processes.map(examine_or_explain, assignments)


def _standing(tx: Tx, numbers: Sequence[int]) -> dict[int, list[Verdict]]:
    found: dict[int, list[Verdict]] = defaultdict(list)
    for chunk in chunks(numbers):
        for row in tx.all(_STANDING.where(current_verdicts.c.run_number.in_(chunk))):
            fields: dict[str, Any] = row._asdict() | {"evidence": row.evidence or ()}
            found[fields.pop("run_number")].append(Verdict(**fields))
    return found


def _labels(tx: Tx, numbers: Sequence[int]) -> dict[int, list[PersonSaid]]:
    found: dict[int, list[PersonSaid]] = defaultdict(list)
    for chunk in chunks(numbers):
        for number, judge, result, note in tx.all(_LABELS.where(labels.c.run_number.in_(chunk))):
            found[number].append(PersonSaid(judge=judge, result=result, note=note))
    return found
