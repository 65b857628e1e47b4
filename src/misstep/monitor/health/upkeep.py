"""Keeping reports up to date, with no task and no row for each run that arrives.

Soon after runs arrive, an agent's latest sessions are diagnosed, for its rolling health. A slower sweep then notices
every new session, and stores its report once it is complete. Both wait while grading is behind.
"""

import logging
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime, timedelta

import sqlalchemy as sa

from misstep.accounts.agents import Agent, agents, all_agents, lock_agents
from misstep.infra.clock import EPOCH
from misstep.infra.installation import Installation
from misstep.infra.jobs.backlog import Job, Task, tasks
from misstep.infra.store.transaction import Tx, chunks
from misstep.judging.diagnostics.health import ROLLING_SESSIONS
from misstep.judging.grading.continuous import CHECK
from misstep.judging.grading.labels import LabelChanged
from misstep.judging.grading.recording import VerdictsChanged
from misstep.judging.rulesets.catalog import book_of
from misstep.judging.rulesets.noticing import notice_prompts
from misstep.monitor.health.examining import Assignment, Diagnosis, Examined
from misstep.monitor.health.gathering import assignments_for, examine_all, with_rules
from misstep.monitor.health.sessions import Session, SessionKey, sessions_of
from misstep.monitor.health.settings import REPORTS, ReportSettings
from misstep.monitor.health.storing import Made, owe, store
from misstep.monitor.health.tables import report_marks, report_runs, session_reports
from misstep.runs.sealing import SEAL
from misstep.runs.storage import RunsStored
from misstep.runs.tables import runs
from misstep.wire.errors import Unavailable
from misstep.wire.vocabulary import Traffic

log = logging.getLogger(__name__)

FRESHEN_EVERY = timedelta(seconds=3)  # at most, for one agent
SWEEP_EVERY = timedelta(seconds=10)
REST = timedelta(milliseconds=250)  # between full batches, so that pages and other jobs have their turn
BEHIND = 100  # runs waiting to be sealed or checked: about a batch
SESSIONS_AT_ONCE = 128
TURNS_AT_ONCE = 1_000  # a batch of long sessions ends here
BATCHES_FOR_A_READER = 8  # a few seconds
RUNS_NOTICED_AT_ONCE = 1_000
RUNS_LOOKED_BACK = 2_000  # for an agent's latest sessions

_reports = session_reports.c
_PLACE = sa.select(*runs.c["number", "agent_id", "traffic", "revision"], sa.func.coalesce(runs.c.session_id, runs.c.id))

# These two run for every batch that is stored or graded, so they are built once.
_NUMBERS = sa.bindparam("numbers", type_=runs.c.number.type, expanding=True)
_TOUCHED = (
    sa.select(runs.c.agent_id, sa.func.max(runs.c.revision))
    .where(runs.c.number.in_(_NUMBERS))
    .group_by(runs.c.agent_id)
)
_OUTDATE = session_reports.update().where(
    _reports.id.in_(sa.select(report_runs.c.report_id).where(report_runs.c.run_number.in_(_NUMBERS)))
)


def after_storing(tx: Tx, event: RunsStored) -> None:
    """New runs only wake their agent. A revised one may have changed sessions, so both are looked at again."""
    for numbers in chunks(event.numbers):
        touched = tx.execute(_TOUCHED, {"numbers": numbers}).all()
        if any(revision > 1 for _, revision in touched):
            _owe_revised(tx, numbers)
        wake(tx, (agent_id for agent_id, _ in touched))


def after_verdicts(tx: Tx, event: VerdictsChanged) -> None:
    live = [change.run for change in event.changes if change.run.traffic is Traffic.LIVE]
    _outdate(tx, sorted({ref.number for ref in live}))
    wake(tx, (ref.agent_id for ref in live))


def after_labelling(tx: Tx, event: LabelChanged) -> None:
    _outdate(tx, [event.run.number])
    wake(tx, [event.run.agent_id])


def wake(tx: Tx, agent_ids: Iterable[int]) -> None:
    if REPORTS.get(tx).automatic:
        _add_within(FRESHEN, FRESHEN_EVERY, tx, agent_ids, tx.now)


def change_settings(tx: Tx, settings: ReportSettings) -> ReportSettings:
    """Sessions in progress are looked at again, since they may be complete now."""
    agent_ids = [agent.id for agent in all_agents(tx)]
    lock_agents(tx, agent_ids)
    tx.execute(session_reports.update().where(_reports.due_at > tx.now).values(due_at=tx.now))
    FRESHEN.add(tx, {agent_id: agent_id for agent_id in agent_ids})
    return REPORTS.change(tx, settings)


def hurry(installation: Installation, agent: Agent) -> None:
    """Do some of the sweep now, for a reader who needs every score. A data folder may have had no worker."""
    with installation.read() as tx:
        batches = BATCHES_FOR_A_READER if REPORTS.get(tx).automatic and not _grading_is_behind(tx) else 0
    with suppress(Unavailable):  # the reader is told how many sessions have no report
        for _ in range(batches):
            if not _sweep_agent(installation, agent):
                break


def _add_within(job: Job, period: timedelta, tx: Tx, agent_ids: Iterable[int], moment: datetime) -> None:
    """One task for each agent and period. One key for the agent would be put off for ever by a steady stream."""
    slot = (moment - EPOCH) // period + 1
    job.add(tx, {f"{agent_id}:{slot}": agent_id for agent_id in agent_ids}, at=EPOCH + slot * period)


def _outdate(tx: Tx, numbers: Sequence[int]) -> None:
    for chunk in chunks(numbers):
        tx.execute(_OUTDATE, {"numbers": chunk, "due_at": tx.now})


def _owe_revised(tx: Tx, numbers: Sequence[int]) -> None:
    revised = tx.all(_PLACE.where(runs.c.number.in_(numbers), runs.c.revision > 1))
    _outdate(tx, [row.number for row in revised])
    owe(tx, [SessionKey(row.agent_id, row[-1]) for row in revised if row.traffic is Traffic.LIVE])


def _agents_in(tx: Tx, batch: Sequence[Task]) -> list[Agent]:
    wanted = agents.select().where(agents.c.id.in_({task.payload for task in batch}))
    return [Agent(**row._asdict()) for row in tx.all(wanted)] if REPORTS.get(tx).automatic else []


def _grading_is_behind(tx: Tx) -> bool:
    return SEAL.owed(tx) + CHECK.owed(tx) > BEHIND


def _freshen(installation: Installation, batch: Sequence[Task]) -> None:
    with installation.read() as tx:
        owners, behind = _agents_in(tx, batch), _grading_is_behind(tx)
        agent_ids = [agent.id for agent in owners]
        newcomers = [] if behind else [agent for agent in owners if book_of(tx, agent).noticed is None]
        keys = [] if behind else [key for agent_id in agent_ids for key in _latest_sessions(tx, agent_id)]
    if not agent_ids:
        return
    for agent in newcomers:
        notice_prompts(installation, agent)  # its first health counts its broken rules, as every later one will
    _report_on(installation, keys, settle_rules=False)
    with installation.write() as tx:
        if behind:
            wake(tx, agent_ids)
        else:
            _add_within(SWEEP, SWEEP_EVERY, tx, agent_ids, tx.now + SWEEP_EVERY)  # a burst of runs may go on


def _latest_sessions(tx: Tx, agent_id: int) -> list[SessionKey]:
    """Leaving out the runs that wait for their checks, which would score 100."""
    waiting = sa.exists().where(tasks.c.job == CHECK.name, tasks.c.key == sa.cast(runs.c.number, sa.Text))
    latest = _PLACE.where(runs.c.agent_id == agent_id, runs.c.traffic == Traffic.LIVE, ~waiting)
    keys: dict[SessionKey, None] = {}
    with tx.execute(latest.order_by(runs.c.started_at.desc(), runs.c.number.desc()).limit(RUNS_LOOKED_BACK)) as rows:
        for row in rows:
            keys[SessionKey(agent_id, row[-1])] = None
            if len(keys) == ROLLING_SESSIONS:
                break
    return list(keys)


def _sweep(installation: Installation, batch: Sequence[Task]) -> None:
    with installation.read() as tx:
        owners, behind = _agents_in(tx, batch), _grading_is_behind(tx)
    for agent in owners:
        more = False if behind else _sweep_agent(installation, agent)
        with installation.write() as tx:
            due_at = tx.scalar(sa.select(sa.func.min(_reports.due_at)).where(_reports.agent_id == agent.id))
            if more:
                SWEEP.add(tx, {agent.id: agent.id}, at=tx.now + REST)
            elif behind or due_at:
                _add_within(SWEEP, SWEEP_EVERY, tx, [agent.id], tx.now if behind else max(tx.now, due_at))


def _sweep_agent(installation: Installation, agent: Agent) -> bool:
    """Returns whether more is left."""
    notice_prompts(installation, agent)
    with installation.write() as tx:
        noticed = _notice_sessions(tx, agent.id)
        keys, more = _take_due(tx, agent.id)
    _report_on(installation, keys, settle_rules=True)
    return more or noticed == RUNS_NOTICED_AT_ONCE


def _notice_sessions(tx: Tx, agent_id: int) -> int:
    """Under the agent's lock none of its runs is half written, so none can turn up later below the mark."""
    lock_agents(tx, [agent_id])
    mark = tx.scalar(sa.select(report_marks.c.run_number).where(report_marks.c.agent_id == agent_id)) or 0
    # As an expression, so that SQLite walks the runs by number and does not sort all of the agent's.
    unseen = _PLACE.where(runs.c.number > mark, runs.c.agent_id + 0 == agent_id).order_by(runs.c.number)
    if rows := tx.all(unseen.limit(RUNS_NOTICED_AT_ONCE)):
        owe(tx, [SessionKey(agent_id, row[-1]) for row in rows if row.traffic is Traffic.LIVE])
        tx.upsert(report_marks, [{"agent_id": agent_id, "run_number": rows[-1].number}])
    return len(rows)


def _take_due(tx: Tx, agent_id: int) -> tuple[list[SessionKey], bool]:
    """The due sessions that need a report now, and whether more are due. The others are put off or struck off."""
    mine = _reports.agent_id == agent_id
    due = sa.select(_reports.session).where(mine, _reports.due_at <= tx.now).order_by(_reports.due_at.desc())
    names = tx.scalars(due.limit(SESSIONS_AT_ONCE))
    sessions = sessions_of(tx, [SessionKey(agent_id, name) for name in names])
    if empty := set(names) - {session.key.session for session in sessions}:
        tx.execute(session_reports.delete().where(mine, _reports.session.in_(empty)))
    idle = [one for one in sessions if one.is_expired or not (one.complete or one.has_report)]
    tx.execute_many(
        session_reports.update().where(mine, _reports.session == sa.bindparam("name")),
        [{"name": one.key.session, "due_at": None if one.is_expired else one.completes_at} for one in idle],
    )
    wanted = [one for one in sessions if not one.is_expired and (one.complete or one.has_report)]
    taken = _within_turns(wanted)
    return [one.key for one in taken], len(names) == SESSIONS_AT_ONCE or len(taken) < len(wanted)


def _within_turns(sessions: Sequence[Session]) -> Sequence[Session]:
    turns = 0
    for count, session in enumerate(sessions):
        if turns >= TURNS_AT_ONCE:
            return sessions[:count]
        turns += len(session.refs)
    return sessions


def _report_on(installation: Installation, keys: Sequence[SessionKey], *, settle_rules: bool) -> None:
    """Only the sweep has just looked for new prompts, so only it settles which rules a complete session keeps."""
    with installation.read() as tx:
        sessions = [one for one in sessions_of(tx, keys) if not one.is_expired] if keys else []
        sessions = sessions if settle_rules else [one for one in sessions if not one.is_reported]
        if not sessions:
            return
        assignments = with_rules(tx, sessions, assignments_for(tx, sessions))
    examined, failed = _examine_outdated(installation, sessions, assignments)
    made = [
        Made(
            session=session,
            examined=examined.get(session.key),
            rule_set_version=work.rule_version if settle_rules else None,
        )
        for session, work in zip(sessions, assignments, strict=True)
        if session.key not in failed
    ]
    with installation.write() as tx:
        store(tx, made)
        if not settle_rules:
            owe(tx, [one.session.key for one in made if one.session.complete])
        for key in failed:
            tx.execute(session_reports.update().filter_by(agent_id=key.agent_id, session=key.session), {"due_at": None})


def _examine_outdated(
    installation: Installation, sessions: Sequence[Session], assignments: Sequence[Assignment]
) -> tuple[dict[SessionKey, Examined], list[SessionKey]]:
    """Also gives the sessions that could not be diagnosed."""
    outdated = {one.key: work for one, work in zip(sessions, assignments, strict=True) if _is_outdated(one, work)}
    results = dict(zip(outdated, examine_all(installation, list(outdated.values())), strict=True))
    failed = [key for key, result in results.items() if isinstance(result, str)]
    for key in failed:
        log.error("Session %r could not be diagnosed.\n%s", key.session, results[key])
    return {key: result for key, result in results.items() if isinstance(result, Examined)}, failed


def _is_outdated(session: Session, assignment: Assignment) -> bool:
    if not (session.is_reported and assignment.earlier):
        return True
    return Diagnosis.unpacked(assignment.earlier).rule_version != assignment.rule_version


FRESHEN = Job(name="freshen_health", run=_freshen, batch=64, alone=True)
SWEEP = Job(name="store_reports", run=_sweep, batch=16, alone=True)
