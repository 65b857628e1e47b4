"""The runs that retention has to spare for a fix, until it is verified or given up."""

import sqlalchemy as sa

from misstep.repair.fixes.states import OPEN, FixStatus
from misstep.repair.fixes.tables import fix_runs, fixes
from misstep.repair.replay.tables import plays
from misstep.runs.tables import runs

_UNSETTLED = fixes.c.status.in_([*OPEN, FixStatus.MEMORY_SHIPPED, FixStatus.HANDED_OFF])
_PLAYED = fixes.join(plays, plays.c.replay_id == fixes.c.replay_id).join(runs, runs.c.session_id == plays.c.id)

# Those of its prediction, and those that its latest test made.
PINNED_RUNS = (
    sa.select(fix_runs.c.run_number).join_from(fix_runs, fixes).where(_UNSETTLED),
    sa.select(runs.c.number).select_from(_PLAYED).where(_UNSETTLED).correlate(None),
)
