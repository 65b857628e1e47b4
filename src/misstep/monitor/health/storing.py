"""Storing reports, each with the version of the rules that it keeps."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from misstep.accounts.agents import lock_agents
from misstep.infra.store.transaction import Insert, Tx
from misstep.monitor.health.examining import Examined
from misstep.monitor.health.sessions import Session, SessionKey, sessions_of
from misstep.monitor.health.tables import pattern_bits, report_bodies, report_runs, session_reports

_BY_ID = session_reports.update().where(session_reports.c.id == sa.bindparam("report_id"))


@dataclass(frozen=True, kw_only=True)
class Made:
    """What is to be stored of a session."""

    session: Session  # as it was read
    examined: Examined | None  # None: its stored report still fits it
    rule_set_version: int | None


@dataclass(frozen=True)
class SessionsCompleted:
    """These sessions are over, and their reports are stored."""

    reports: Mapping[int, SessionKey]  # by report id


def store(tx: Tx, made: Sequence[Made], *, anew: bool = False) -> None:
    """A session that changed while it was diagnosed is passed over: whatever changed it has made it due again.

    Only `anew` replaces a report that has expired, or the rules that one keeps.
    """
    lock_agents(tx, (one.session.key.agent_id for one in made))
    now = {session.key: session for session in sessions_of(tx, [one.session.key for one in made])}
    fresh = [one for one in made if (session := now.get(one.session.key)) and _still_fits(one, session, anew)]
    ids = owe(tx, [one.session.key for one in fresh])
    states = [_state(tx, one, now[one.session.key], anew) | {"report_id": ids[one.session.key]} for one in fresh]
    tx.execute_many(_BY_ID, states)
    _write_contents(tx, {ids[one.session.key]: (one.session, one.examined) for one in fresh if one.examined})
    ended = [now[one.session.key] for one in fresh if now[one.session.key].complete]
    if newly := {ids[one.key]: one.key for one in ended if not (one.stored and one.stored.complete)}:
        tx.emit(SessionsCompleted(newly))


def owe(tx: Tx, keys: Sequence[SessionKey]) -> dict[SessionKey, int]:
    """Have the sweep look at these sessions. Gives their reports' ids. The agents' locks are held."""
    rows = [{"agent_id": key.agent_id, "session": key.session, "due_at": tx.now} for key in dict.fromkeys(keys)]
    return {SessionKey(row.agent_id, row.session): row.id for row in tx.insert_many(session_reports, _as_due, rows)}


def _as_due(insert: Insert) -> sa.Executable:
    owed = insert.on_conflict_do_update(index_elements=["agent_id", "session"], set_={"due_at": insert.excluded.due_at})
    return owed.returning(*session_reports.c["id", "agent_id", "session"])


def _still_fits(one: Made, now: Session, anew: bool) -> bool:
    if now.signature != one.session.signature or (now.is_expired and not anew):
        return False
    # A model's reading that was stored meanwhile must not be lost to a report that was made without it.
    return anew or (now.stored and now.stored.made_at) == (one.session.stored and one.session.stored.made_at)


def _state(tx: Tx, one: Made, now: Session, anew: bool) -> dict[str, Any]:
    before, last = None if anew else now.stored, now.refs[-1]
    grew = before is None or before.kept_since is None or last.number > before.last_run_number
    return {
        "due_at": None if now.complete else now.completes_at,
        "complete": now.complete,
        "last_run_number": last.number,
        "last_run_at": last.started_at,
        "rule_set_version": (before and before.rule_set_version) or (one.rule_set_version if now.complete else None),
        "kept_since": before.kept_since if before and not grew else tx.now,
        "expired_at": None,
    }


def _write_contents(tx: Tx, contents: Mapping[int, tuple[Session, Examined]]) -> None:
    if not contents:
        return
    scores = [
        {
            "report_id": report_id,
            "health_score": examined.health_score,
            "patterns": pattern_bits(examined.patterns),
            "signature": session.signature,
            "made_at": tx.now,
        }
        for report_id, (session, examined) in contents.items()
    ]
    tx.execute_many(_BY_ID, scores)
    tx.upsert(report_bodies, [{"report_id": key, "body": examined.body} for key, (_, examined) in contents.items()])
    tx.execute(report_runs.delete().where(report_runs.c.report_id.in_(contents)))
    members = [(ref.number, report_id) for report_id, (session, _) in contents.items() for ref in session.refs]
    tx.execute_many(report_runs.insert(), [{"run_number": number, "report_id": key} for number, key in members])
