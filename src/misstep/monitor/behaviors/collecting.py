"""Keeping the table of failures in step with the verdicts that stand."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from misstep.infra.store.transaction import Row, Tx
from misstep.judging.grading.tables import current_verdicts, labels, verdicts
from misstep.judging.judges.verdict import Fault
from misstep.monitor.behaviors.patterns import flagging_judges
from misstep.monitor.behaviors.signatures import Failure, separate_faults
from misstep.monitor.behaviors.tables import CountsAs, behavior_choices, behaviors, failures
from misstep.runs.loading import RunRef
from misstep.wire.vocabulary import Result, Traffic

SEEN, NOT_SEEN = "seen", "not_seen"  # the answers of a judge that looks for something to watch, which fails no run

WATCHING_JUDGES = sa.select(behaviors.c.judge_id).where(
    behaviors.c.counts_as == CountsAs.WATCH, behaviors.c.judge_id.is_not(None)
)

_SAID = ("id", "run_number", "judge_id", "judge_version", "engine", "fault", "evidence")
_FOUND = (
    sa.select(*(verdicts.c[name] for name in _SAID), labels.c.result.label("label"))
    .join_from(current_verdicts, verdicts, verdicts.c.id == current_verdicts.c.verdict_id)
    .outerjoin(labels, (labels.c.run_number == verdicts.c.run_number) & (labels.c.judge_id == verdicts.c.judge_id))
    .where(
        (verdicts.c.result == Result.FAIL) | ((verdicts.c.category == SEEN) & verdicts.c.judge_id.in_(WATCHING_JUDGES))
    )
)


def collect(tx: Tx, refs: Sequence[RunRef]) -> set[int]:
    """Bring these runs' failures up to date, and return the judges that have or had one."""
    flagging = flagging_judges(tx, {ref.agent_id for ref in refs})
    live = {ref.number: ref for ref in refs if ref.traffic is Traffic.LIVE}
    by_run: dict[int, list[Row]] = {}
    for row in tx.all(_FOUND.where(current_verdicts.c.run_number.in_(live))):
        by_run.setdefault(row.run_number, []).append(row)
    wanted = {
        (number, row.judge_id, part): _values(live[number], row, part)
        for number, rows in by_run.items()
        for row in _worth_keeping(rows, flagging)
        for part in range(len(row.fault.parts) if row.fault else 1)
    }
    stored = tx.all(failures.select().where(failures.c.run_number.in_([ref.number for ref in refs])))
    known = {(row.run_number, row.judge_id, row.part): (row.verdict_id, row.excused) for row in stored}
    # An unchanged failure keeps its row, which remembers how a model's summary was grouped.
    changed = [row for key, row in wanted.items() if known.get(key) != (row["verdict_id"], row["excused"])]
    gone = [
        {"run": number, "judge": judge_id, "place": part} for number, judge_id, part in known.keys() - wanted.keys()
    ]
    tx.upsert(failures, changed)
    one = (failures.c.run_number == sa.bindparam("run")) & (failures.c.judge_id == sa.bindparam("judge"))
    tx.execute_many(failures.delete().where(one, failures.c.part == sa.bindparam("place")), gone)
    return {judge_id for _, judge_id, _ in known.keys() | wanted.keys()}


def _worth_keeping(rows: Sequence[Row], flagging: set[int]) -> list[Row]:
    """Each separate fault, whatever a person asked to be looked for, and what a label excuses."""
    contending = {row.judge_id: row for row in rows if row.judge_id not in flagging and row.label is not Result.PASS}
    separate = {failure.judge_id for failure in separate_faults(map(_failure, contending.values()))}
    return [row for row in rows if row.judge_id in separate or row.judge_id not in contending]


def _failure(row: Row, part: int = 0) -> Failure:
    fault = row.fault or Fault(summary="")
    return Failure(judge_id=row.judge_id, engine=row.engine, fault=fault.parts[part], evidence=row.evidence or ())


def _values(ref: RunRef, row: Row, part: int) -> dict[str, Any]:
    failure = _failure(row, part)
    return {
        "run_number": ref.number,
        "judge_id": row.judge_id,
        "part": part,
        "verdict_id": row.id,
        "judge_version": row.judge_version,
        "engine": row.engine,
        **failure.signature._asdict(),
        "summary": failure.fault.summary,
        "session": ref.session,
        "excused": row.label is Result.PASS,
    }


def latest_failures(judge_id: int, limit: int) -> sa.Subquery:
    """The judge's newest failures that nobody has excused or taken out of a behavior."""
    taken_out = (behavior_choices.c.run_number == failures.c.run_number) & ~behavior_choices.c.belongs
    counted = failures.select().where(
        failures.c.judge_id == judge_id, ~failures.c.excused, ~sa.exists().where(taken_out)
    )
    return counted.order_by(failures.c.run_number.desc()).limit(limit).subquery()
