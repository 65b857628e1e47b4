"""Storing verdicts, and keeping each judge's current verdict on a run up to date."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from misstep.accounts.agents import lock_agents
from misstep.infra.clock import day_number
from misstep.infra.store import counters
from misstep.infra.store.transaction import Row, Tx, chunks
from misstep.judging.grading.tables import current_verdicts, graded_runs, judges, labels, verdicts
from misstep.judging.judges.verdict import Verdict, standing
from misstep.runs.loading import RunRef, refs_by_number
from misstep.wire.vocabulary import Engine, Result

_Pair = tuple[int, int]  # a run's number and a judge's id

_KEYS = ("id", "run_number", "judge_id", "revision", "judge_version", "engine", "result", "chance")
_OUTLINES = sa.select(*(verdicts.c[name] for name in _KEYS)).order_by(verdicts.c.id)
_SAID = (
    "engine",
    "result",
    "reason",
    "confidence",
    "fault",
    "category",
    "score",
    "model",
    "input_tokens",
    "output_tokens",
    "cost",
)


@dataclass(frozen=True, kw_only=True)
class Graded:
    run: RunRef  # at the revision that was read
    judge_id: int
    judge_version: int
    verdict: Verdict
    chance: float = 1.0


@dataclass(frozen=True, kw_only=True)
class VerdictChange:
    run: RunRef
    judge_id: int
    before: Result | None
    after: Result | None  # None: the judge no longer has a verdict on the run
    verdict_id: int | None


@dataclass(frozen=True)
class VerdictsChanged:
    """Other verdicts now stand. The agents' locks are held."""

    changes: list[VerdictChange]


def record(tx: Tx, examined: Sequence[RunRef], graded: Sequence[Graded]) -> None:
    """Store what is new about these runs. A run that was revised or deleted while it was graded is passed over."""
    lock_agents(tx, (ref.agent_id for ref in examined))
    now = {ref.number: ref.revision for ref in refs_by_number(tx, [ref.number for ref in examined])}
    fresh = [ref for ref in examined if now.get(ref.number) == ref.revision]
    alive = set(tx.scalars(sa.select(judges.c.id).where(judges.c.id.in_({one.judge_id for one in graded}))))
    known = verdict_outlines(tx, fresh)
    results = {(row.run_number, row.judge_id, row.judge_version, row.engine): row.result for row in known}
    rows = [
        _row(tx, one)
        for one in graded
        if now.get(one.run.number) == one.run.revision
        and one.judge_id in alive
        and _is_news(one.verdict, results.get((one.run.number, one.judge_id, one.judge_version, one.verdict.engine)))
    ]
    insert = verdicts.insert().returning(*(verdicts.c[name] for name in _KEYS))
    added = tx.connection.execute(insert, rows).all() if rows else []
    _settle(tx, fresh, [*known, *added])
    for name, count in sorted(Counter(verdict_counter(row.engine, row.result) for row in added).items()):
        counters.add(tx, name, count)


def verdict_counter(engine: Engine, result: Result) -> str:
    return f"verdicts/{engine}/{result}"


def refresh_current(tx: Tx, refs: Sequence[RunRef]) -> None:
    """Work out again what stands, after a label or a deletion."""
    for chunk in chunks(refs):
        _settle(tx, chunk, verdict_outlines(tx, chunk))


def verdict_outlines(tx: Tx, refs: Sequence[RunRef], *, any_revision: bool = False) -> list[Row]:
    """The keys and results of the verdicts on these runs as they now are, oldest first."""
    revisions = {ref.number: ref.revision for ref in refs}
    rows = (
        row for chunk in chunks(list(revisions)) for row in tx.all(_OUTLINES.where(verdicts.c.run_number.in_(chunk)))
    )
    return [row for row in rows if any_revision or row.revision == revisions[row.run_number]]


def _is_news(verdict: Verdict, stored: Result | None) -> bool:
    return stored is None or (stored is Result.ERROR and verdict.result is not Result.ERROR)


def _row(tx: Tx, one: Graded) -> dict[str, Any]:
    return {
        **{name: getattr(one.verdict, name) for name in _SAID},
        "evidence": one.verdict.evidence or None,
        "run_number": one.run.number,
        "revision": one.run.revision,
        "judge_id": one.judge_id,
        "judge_version": one.judge_version,
        "chance": one.chance,
        "created_at": tx.now,
    }


def _settle(tx: Tx, refs: Sequence[RunRef], outlines: Iterable[Row]) -> None:
    runs = {ref.number: ref for ref in refs}
    before = _by_pair(tx, current_verdicts, list(runs))
    labelled = {pair: row.result for pair, row in _by_pair(tx, labels, list(runs)).items()}
    after = {
        pair: _current_row(runs[pair[0]], engines, labelled.get(pair))
        for pair, engines in _latest_by_engine(outlines).items()
    }
    tx.upsert(
        current_verdicts, [row for pair, row in after.items() if pair not in before or row != before[pair]._asdict()]
    )
    gone = [{"run": run, "judge": judge} for run, judge in before.keys() - after.keys()]
    one = (current_verdicts.c.run_number == sa.bindparam("run")) & (
        current_verdicts.c.judge_id == sa.bindparam("judge")
    )
    tx.execute_many(current_verdicts.delete().where(one), gone)
    _sum_up_runs(tx, runs, after.values())
    if changes := _changes(runs, before, after):
        tx.emit(VerdictsChanged(changes))


def _by_pair(tx: Tx, table: sa.Table, numbers: Sequence[int]) -> dict[_Pair, Row]:
    return {
        (row.run_number, row.judge_id): row for row in tx.all(table.select().where(table.c.run_number.in_(numbers)))
    }


def _latest_by_engine(outlines: Iterable[Row]) -> dict[_Pair, dict[Engine, Row]]:
    """For each run and judge, each engine's last verdict under the newest version that graded the run."""
    latest: dict[_Pair, dict[Engine, Row]] = {}
    newest: dict[_Pair, int] = {}
    for row in outlines:
        _, run_number, judge_id, _, version, engine, *_ = row
        pair = (run_number, judge_id)
        if version > newest.get(pair, 0):
            newest[pair], latest[pair] = version, {}
        if version == newest[pair]:
            latest[pair][engine] = row
    return latest


def _current_row(run: RunRef, engines: dict[Engine, Row], label: Result | None) -> dict[str, Any]:
    """A label picks between engines that disagree. It never makes a verdict that neither gave."""
    stands = min(engines.values(), key=lambda row: (row.result is not label, standing(row.result, row.engine)))
    check, model = engines.get(Engine.CHECK), engines.get(Engine.MODEL)
    return {
        "run_number": run.number,
        "judge_id": stands.judge_id,
        "verdict_id": stands.id,
        "judge_version": stands.judge_version,
        "result": stands.result,
        "check_result": check.result if check else None,
        "model_result": model.result if model else None,
        "model_chance": model.chance if model else None,
        "traffic": run.traffic,
        "day": day_number(run.started_at),
        "started_at": run.started_at,
    }


def _sum_up_runs(tx: Tx, runs: dict[int, RunRef], current: Iterable[dict[str, Any]]) -> None:
    by_run: dict[int, list[dict[str, Any]]] = {}
    for row in current:
        by_run.setdefault(row["run_number"], []).append(row)
    if ungraded := runs.keys() - by_run.keys():
        tx.execute(graded_runs.delete().where(graded_runs.c.run_number.in_(ungraded)))
    tx.upsert(graded_runs, [_graded_run(runs[number], rows) for number, rows in by_run.items()])


def _graded_run(run: RunRef, current: Sequence[dict[str, Any]]) -> dict[str, Any]:
    return {
        "run_number": run.number,
        "agent_id": run.agent_id,
        "traffic": run.traffic,
        "started_at": run.started_at,
        "outcome": run.outcome,
        "result": min((row["result"] for row in current), key=lambda result: standing(result, Engine.CHECK)),
        "by_check": any(row["check_result"] for row in current),
        "by_model": any(row["model_result"] not in (None, Result.ERROR) for row in current),
    }


def _changes(
    runs: dict[int, RunRef], before: dict[_Pair, Row], after: dict[_Pair, dict[str, Any]]
) -> list[VerdictChange]:
    changes = []
    for pair in {**before, **after}:
        old, new = before.get(pair), after.get(pair, {})
        if old is None or old.verdict_id != new.get("verdict_id"):
            changes.append(
                VerdictChange(
                    run=runs[pair[0]],
                    judge_id=pair[1],
                    before=old.result if old else None,
                    after=new.get("result"),
                    verdict_id=new.get("verdict_id"),
                )
            )
    return changes
