"""The ledger of reads. A run has one line for each version that it read, so it can only ever count once."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import sqlalchemy as sa
from pydantic import Field

from misstep.infra.store.paging import page_of
from misstep.infra.store.transaction import Row, Tx, chunks
from misstep.memory.confidence import OUTCOMES_WEIGHED, Credit, Source, course, standing
from misstep.memory.spaces import lock_spaces, readable_spaces
from misstep.memory.steps import Citation, citations
from misstep.memory.tables import entries, freezes, members, reads, spaces, versions
from misstep.runs.loading import RunRef
from misstep.runs.model import Run
from misstep.runs.packing import indexed
from misstep.runs.tables import runs
from misstep.wire.memory import ENVIRONMENT, entry_name
from misstep.wire.shapes import Page, PageRequest, Shape
from misstep.wire.vocabulary import Outcome, Traffic

POINTS_SHOWN = 300


@dataclass(frozen=True, kw_only=True)
class Reading:
    """What one run read, and where it ran."""

    citations: list[Citation]
    environment: dict[str, str | None]

    @classmethod
    def of(cls, run: Run) -> "Reading":
        stated = run.attributes | {"model": run.model, "agent_version": run.agent_version}
        environment = {name: indexed(str(value)) if (value := stated.get(name)) else None for name in ENVIRONMENT}
        return cls(citations=citations(run), environment=environment)


@dataclass(frozen=True, kw_only=True)
class Account:
    run: RunRef
    reading: Reading
    credit: Credit | None


class EntryRead(Shape):
    """A run that read an entry."""

    run_id: str
    version: int
    started_at: datetime
    traffic: Traffic
    task_input: str | None = Field(description="Its start.")
    outcome: Outcome | None = Field(description="What the run counts as; null if it moves nothing.")
    source: Source | None = Field(description="Whose word that is.")


class Point(Shape):
    at: datetime
    confidence: float
    outcome: Outcome


def runs_with_memory(tx: Tx, numbers: Sequence[int]) -> list[int]:
    """Those whose agents have any memory to read."""
    has_memory = runs.c.agent_id.in_(sa.union(sa.select(spaces.c.agent_id), sa.select(members.c.agent_id)))
    query = sa.select(runs.c.number).where(has_memory)
    return [number for chunk in chunks(numbers) for number in tx.scalars(query.where(runs.c.number.in_(chunk)))]


def runs_that_read(tx: Tx, numbers: Sequence[int]) -> list[int]:
    """Those that are in the ledger."""
    query = sa.select(reads.c.run_number).distinct()
    return [number for chunk in chunks(numbers) for number in tx.scalars(query.where(reads.c.run_number.in_(chunk)))]


def post(tx: Tx, accounts: Sequence[Account]) -> None:
    """Make the ledger say this of these runs, and bring what it changed up to date. The agents' locks are held."""
    cited = _cited_versions(tx, [one for account in accounts for one in account.reading.citations])
    reach = {
        agent_id: {space.id for space in readable_spaces(tx, agent_id)}
        for agent_id in {account.run.agent_id for account in accounts}
    }
    after = {_key(line): line for one in accounts for line in _lines(one, cited, reach[one.run.agent_id])}
    known = tx.all(reads.select().where(reads.c.run_number.in_([account.run.number for account in accounts])))
    before = {_key(row._asdict()): row._asdict() for row in known}
    added = [line for key, line in after.items() if line != before.get(key)]
    struck = [line for key, line in before.items() if line != after.get(key)]
    moved = _lock_versions(tx, {line["version_id"] for line in added + struck if line["outcome"]})
    one_line = (reads.c.run_number == sa.bindparam("run")) & (reads.c.version_id == sa.bindparam("version"))
    gone = [{"run": line["run_number"], "version": line["version_id"]} for line in struck]
    tx.execute_many(reads.delete().where(one_line), gone)
    tx.execute_many(reads.insert(), added)
    change = _counts(added)
    change.subtract(_counts(struck))
    for row in moved:
        _restate(tx, row, row.successes + change[row.id, True], row.failures + change[row.id, False])


def freeze(tx: Tx, entry_ids: Iterable[int], holder: str) -> None:
    """Hold these entries' confidence and tier still. Outcomes are kept, and count once the last holder lets go."""
    rows = [{"entry_id": entry_id, "holder": holder} for entry_id in entry_ids]
    tx.execute_many(tx.insert(freezes).on_conflict_do_nothing(), rows)


def thaw(tx: Tx, holder: str) -> None:
    entry_ids = tx.scalars(freezes.delete().where(freezes.c.holder == holder).returning(freezes.c.entry_id))
    read = sa.select(reads.c.version_id).where(reads.c.entry_id.in_(entry_ids), reads.c.outcome.is_not(None))
    for row in _lock_versions(tx, set(tx.scalars(read.distinct()))):
        mine = reads.c.version_id == row.id
        successes = row.inherited_successes + tx.count(reads, mine, reads.c.outcome == Outcome.SUCCESS)
        failures = row.inherited_failures + tx.count(reads, mine, reads.c.outcome != Outcome.SUCCESS)
        _restate(tx, row, successes, failures)


def is_frozen(tx: Tx, entry_id: int) -> bool:
    return bool(tx.count(freezes, freezes.c.entry_id == entry_id))


def readers_of(
    tx: Tx,
    entry_id: int,
    page: PageRequest,
    *,
    version: int | None = None,
    failed: bool | None = None,
    agent_ids: Sequence[int] | None = None,
) -> Page[EntryRead]:
    """Newest first."""
    about = (runs.c.id.label("run_id"), runs.c.traffic, runs.c.request_preview.label("task_input"), versions.c.version)
    query = sa.select(reads, *about).select_from(reads.join(runs).join(versions)).where(reads.c.entry_id == entry_id)
    if version is not None:
        query = query.where(versions.c.entry_id == entry_id, versions.c.version == version)
    if failed is not None:
        query = query.where(reads.c.outcome != Outcome.SUCCESS if failed else reads.c.outcome == Outcome.SUCCESS)
    if agent_ids is not None:
        query = query.where(runs.c.agent_id.in_(agent_ids))
    rows, cursor = page_of(tx, query, [reads.c.started_at, reads.c.run_number, reads.c.version_id], page)
    return Page(items=[EntryRead.model_validate(row) for row in rows], next_cursor=cursor)


def confidence_over_time(tx: Tx, version: Row) -> list[Point]:
    """After each of its latest outcomes, oldest first."""
    lines = _outcomes(tx, version.id, POINTS_SHOWN + OUTCOMES_WEIGHED)
    points = zip(lines, course(version.prior, map(_credit, lines)), strict=True)
    shown = list(points)[-POINTS_SHOWN:]
    return [Point(at=line.started_at, confidence=after.confidence, outcome=line.outcome) for line, after in shown]


def _key(line: Mapping[str, Any]) -> tuple[int, int]:
    return line["run_number"], line["version_id"]


def _cited_versions(tx: Tx, cited: Sequence[Citation]) -> dict[Citation, Row]:
    """The name must agree too: in a run that another installation exported, the numbers mean other entries."""
    about = (versions.c.id, versions.c.entry_id, versions.c.version, versions.c.space_id, entries.c.path, entries.c.key)
    found = {}
    for chunk in chunks(list(set(cited))):
        query = sa.select(*about).join_from(versions, entries)
        query = query.where(versions.c.entry_id.in_({one.entry_id for one in chunk}))
        for row in tx.all(query.where(versions.c.version.in_({one.version for one in chunk}))):
            found[Citation(entry_id=row.entry_id, version=row.version, name=entry_name(row.path, row.key))] = row
    return found


def _lines(account: Account, cited: Mapping[Citation, Row], reach: set[int]) -> list[dict[str, Any]]:
    """Where a run read two versions of one entry, the one that it read last gets the credit."""
    read = [row for one in account.reading.citations if (row := cited.get(one)) and row.space_id in reach]
    last = {row.entry_id: row.id for row in read}
    credit = account.credit if account.run.traffic is Traffic.LIVE else None
    return [
        {
            "run_number": account.run.number,
            "version_id": row.id,
            "entry_id": row.entry_id,
            "started_at": account.run.started_at,
            "outcome": credit.outcome if credit and last[row.entry_id] == row.id else None,
            "source": credit.source if credit and last[row.entry_id] == row.id else None,
            "cited": len(last),
            **account.reading.environment,
        }
        for row in read
    ]


def _counts(lines: Iterable[Mapping[str, Any]]) -> Counter[tuple[int, bool]]:
    """By version, and by whether the run succeeded."""
    return Counter((line["version_id"], line["outcome"] is Outcome.SUCCESS) for line in lines if line["outcome"])


def _lock_versions(tx: Tx, version_ids: set[int]) -> list[Row]:
    """Those that are not frozen. Several agents credit a room's entries, so an agent's lock is not enough."""
    parts = list(chunks(sorted(version_ids)))
    owners = sa.select(versions.c.space_id).distinct()
    lock_spaces(tx, *(space_id for part in parts for space_id in tx.scalars(owners.where(versions.c.id.in_(part)))))
    query = sa.select(*versions.c["id", "prior", "successes", "failures", "inherited_successes", "inherited_failures"])
    query = query.where(versions.c.entry_id.not_in(sa.select(freezes.c.entry_id)))
    return [row for part in parts for row in tx.all(query.where(versions.c.id.in_(part)))]


_OUTCOMES = (
    sa.select(reads.c.started_at, reads.c.outcome, reads.c.source, reads.c.cited)
    .where(reads.c.version_id == sa.bindparam("version"), reads.c.outcome.is_not(None))
    .order_by(reads.c.started_at.desc(), reads.c.run_number.desc())
    .limit(sa.bindparam("limit"))
)
_RESTATE = versions.update().where(versions.c.id == sa.bindparam("version_id"))


def _restate(tx: Tx, version: Row, successes: int, failures: int) -> None:
    now = standing(version.prior, map(_credit, _outcomes(tx, version.id, OUTCOMES_WEIGHED)))
    tx.execute(_RESTATE, {"version_id": version.id, "successes": successes, "failures": failures, **vars(now)})


def _outcomes(tx: Tx, version_id: int, limit: int) -> Sequence[Row]:
    """The latest ones, oldest first."""
    return tx.execute(_OUTCOMES, {"version": version_id, "limit": limit}).all()[::-1]


def _credit(line: Row) -> Credit:
    return Credit(outcome=line.outcome, source=Source(line.source), cited=line.cited)
