from contextlib import closing
from dataclasses import replace

import pytest
import sqlalchemy as sa

from misstep.accounts.agents import agents, ensure_agent
from misstep.accounts.callers import LOCAL
from misstep.app.opening import catch_up, open_installation
from misstep.infra.jobs.backlog import tasks
from misstep.infra.jobs.worker import workers
from misstep.infra.store.columns import metadata
from misstep.infra.store.database import Database
from misstep.infra.store.engines import DATABASE_FILE
from misstep.operations.operation import Call
from tests.support import databases
from tests.support.commands import run
from tests.support.fixtures import POSTGRES_URL
from tests.support.lines import refund_line
from tests.support.memory import AGENT, Memory
from tests.support.server import ThreadServer

pytestmark = [pytest.mark.sqlite_only, pytest.mark.skipif(not POSTGRES_URL, reason="needs TEST_POSTGRES_URL")]

QUESTIONS = ["/runs", "/runs?text=A-1007", "/eval/behaviors", "/eval/incidents", "/eval/alerts", "/eval/summary"]


@pytest.fixture
def target():
    with databases.postgres_database(POSTGRES_URL) as url:
        yield url


def answers(installation):
    with closing(ThreadServer(installation)) as server:
        said = [server.client.get(f"/api/v1{one}{'&' if '?' in one else '?'}agent={AGENT}") for one in QUESTIONS]
    assert [one.status_code for one in said] == [200] * len(QUESTIONS)
    return [one.json() for one in said], Memory(Call(installation, LOCAL), None).keys("gateway timeouts")


def contents(installation):
    with installation.read() as tx:
        return {name: tx.all(table.select().order_by(*table.primary_key)) for name, table in metadata.tables.items()}


def next_agent_id(installation):
    with installation.write() as tx:
        return ensure_agent(tx, "newcomer").id


def test_a_moved_installation_answers_as_before(installation, settings, clock, call, send, target):
    send(*(refund_line(str(n), fails=n % 2, order=f"A-{1000 + n}") for n in range(30)), agent=AGENT)
    Memory(call, None).write("tools/refunds", "The gateway times out at night")
    catch_up(installation)
    before = answers(installation)
    assert (len(before[0][1]["items"]), before[1]) == (1, ["refunds"])
    deleted = next_agent_id(installation)
    with installation.write() as tx:
        tx.execute(agents.delete().where(agents.c.id == deleted))
    rows = contents(installation)
    assert rows["incidents"]
    with installation.write() as tx:
        tx.execute(tasks.update().values(claimed_by="gone", claimed_at=tx.now))
        tx.add(workers, id="1", seen_at=tx.now)
    installation.close()
    file = (settings.home / DATABASE_FILE).read_bytes()

    result = run(settings, "move", target)

    assert result.exit_code == 0, result.output
    assert "30 runs of 1 agent" in result.output
    assert (settings.home / DATABASE_FILE).read_bytes() == file
    assert "holds data" in run(settings, "move", target).output
    with closing(open_installation(replace(settings, database_url=target), clock=clock)) as moved:
        assert contents(moved) == rows
        assert answers(moved) == before
        assert next_agent_id(moved) == deleted + 1


def test_a_source_in_use_is_refused(installation, settings, target):
    assert "is in use" in run(settings, "move", target).output


def test_a_target_with_other_tables_is_refused(settings, clock, target):
    with closing(Database(replace(settings, database_url=target), clock, {})) as other, other.write() as tx:
        tx.execute(sa.text("CREATE TABLE users (name text)"))
    assert "holds other tables" in run(settings, "move", target).output


def test_a_target_that_is_no_postgres_url_is_refused(settings):
    assert "must look like postgresql://" in run(settings, "move", "mysql://host/database").output
