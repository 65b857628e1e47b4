from datetime import timedelta

import pytest

from misstep.infra.clock import system_clock
from misstep.infra.jobs import worker


@pytest.mark.parametrize("minutes", [-5, 5])
def test_a_machine_with_a_wrong_clock_tells_the_living_from_the_dead(installation, monkeypatch, minutes):
    with installation.write() as tx:
        if not tx.on_postgres:
            pytest.skip("SQLite's processes share one machine")
        beats = {"alive": system_clock(), "dead": system_clock() - 2 * worker.DEAD_AFTER}
        tx.upsert(worker.workers, [{"id": name, "seen_at": moment} for name, moment in beats.items()])
        monkeypatch.setattr(worker, "system_clock", lambda: system_clock() + timedelta(minutes=minutes))
        assert worker.live_workers(tx) == 1
