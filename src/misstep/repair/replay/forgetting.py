"""A replay of a run repeats its words, so it is deleted with it."""

import sqlalchemy as sa

from misstep.infra.store.transaction import Tx
from misstep.repair.replay.tables import plays, replay_cases
from misstep.runs.deleting import RunsGoing, delete_runs
from misstep.runs.loading import REFS, as_refs
from misstep.runs.tables import runs


def delete_replays_of(tx: Tx, event: RunsGoing) -> None:
    sessions = sa.select(plays.c.id).join_from(plays, replay_cases).where(replay_cases.c.run_number.in_(event.numbers))
    if played := as_refs(tx.all(REFS.where(runs.c.session_id.in_(sessions), runs.c.agent_id == event.agent_id))):
        delete_runs(tx, played)
