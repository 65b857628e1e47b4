"""The quotes that show a behavior best."""

from datetime import datetime
from itertools import zip_longest

import sqlalchemy as sa
from pydantic import Field

from misstep.infra.store.transaction import Row, Tx
from misstep.judging.evidence.quotes import Evidence
from misstep.judging.grading.tables import verdicts
from misstep.monitor.behaviors.likeness import cluster
from misstep.monitor.behaviors.rates import Period
from misstep.monitor.behaviors.tables import behavior_runs
from misstep.runs.tables import runs
from misstep.wire.shapes import Shape

LOOKED_AT = 60  # of the latest runs; older ones may show a fault that has since changed
SHOWN = 3


class Example(Shape):
    run_id: str
    run_number: int = Field(exclude=True)
    started_at: datetime
    reason: str
    evidence: list[Evidence] = Field(description="The offending text first, then what contradicts it.")


def typical_examples(tx: Tx, behavior_id: int, period: Period | None = None) -> list[Example]:
    """From the commonest ways in which the offending text is worded, by turns."""
    member = behavior_runs.c
    query = (
        sa.select(runs.c.id, *member["run_number", "started_at", "part"], *verdicts.c["reason", "evidence", "fault"])
        .join_from(behavior_runs, verdicts, verdicts.c.id == member.verdict_id)
        .join(runs, runs.c.number == member.run_number)
        .where(member.behavior_id == behavior_id, period.holds(member.started_at) if period else sa.true())
        .order_by(member.started_at.desc(), member.run_number.desc())
    )
    by_text: dict[str, list[Example]] = {}
    for row in tx.all(query.limit(LOOKED_AT)):
        example = _example(row)
        by_text.setdefault(example.evidence[0].quote if example.evidence else example.reason, []).append(example)
    groups = cluster({text: len(same) for text, same in by_text.items()}, most=LOOKED_AT)
    texts = [text for turn in zip_longest(*groups) for text in turn if text is not None]
    return [by_text[text][0] for text in texts[:SHOWN]]


def _example(row: Row) -> Example:
    said = row.reason, row.evidence or ()
    reason, evidence = row.fault.told(row.part, *said) if row.fault else said
    return Example(
        run_id=row.id, run_number=row.run_number, started_at=row.started_at, reason=reason, evidence=list(evidence)
    )
