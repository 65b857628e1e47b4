"""How many of the runs that a filter matches began on each day."""

from collections.abc import Sequence
from datetime import date

import sqlalchemy as sa

from misstep.infra.clock import day_date
from misstep.infra.store.transaction import Tx
from misstep.judging.grading.tables import graded_runs
from misstep.monitor.behaviors.rates import DAY_OF_RUN
from misstep.monitor.search.filters import RunFilter, conditions
from misstep.runs.tables import runs
from misstep.wire.shapes import Shape
from misstep.wire.vocabulary import Result


class DayVolume(Shape):
    day: date
    runs: int
    failed_runs: int


def volume_by_day(tx: Tx, agent_ids: Sequence[int] | None, wanted: RunFilter) -> list[DayVolume]:
    """Days with no run are left out."""
    graded = graded_runs.alias("graded")
    failed = sa.func.count(sa.case((graded.c.result == Result.FAIL, 1)))
    query = sa.select(DAY_OF_RUN, sa.func.count(), failed).outerjoin_from(
        runs, graded, graded.c.run_number == runs.c.number
    )
    rows = tx.all(query.where(*conditions(tx, agent_ids, wanted)).group_by(DAY_OF_RUN).order_by(DAY_OF_RUN))
    return [DayVolume(day=day_date(day), runs=count, failed_runs=fails) for day, count, fails in rows]
