"""Installations and servers. A test that asks for `settings`, or anything built on it, runs on both databases.

`@pytest.mark.sqlite_only` is for a test in which the database plays no part of its own, such as a browser's.
"""

import os
from contextlib import closing
from datetime import UTC, datetime
from functools import partial

import pytest

from misstep.accounts.callers import LOCAL
from misstep.app.opening import open_installation
from misstep.infra.clock import ManualClock
from misstep.infra.settings import Settings
from misstep.operations.ingest import send_runs
from misstep.operations.operation import Call
from misstep.operations.settings import set_model
from tests.support import databases
from tests.support import server as servers
from tests.support.model_server import ModelServer
from tests.support.server import ThreadServer

POSTGRES_URL = os.environ.get("TEST_POSTGRES_URL")


def pytest_configure(config):
    config.addinivalue_line("markers", "sqlite_only: do not repeat the test on PostgreSQL")


def pytest_generate_tests(metafunc):
    if "database" in metafunc.fixturenames:
        only = metafunc.definition.get_closest_marker("sqlite_only")
        metafunc.parametrize("database", ["sqlite"] if only else ["sqlite", "postgres"])


@pytest.fixture(scope="session")
def sqlite_template(tmp_path_factory):
    return databases.migrated_sqlite(tmp_path_factory.mktemp("template"))


@pytest.fixture(scope="session")
def postgres_template(tmp_path_factory):
    if not POSTGRES_URL:
        pytest.skip("needs a PostgreSQL server in TEST_POSTGRES_URL")
    with databases.postgres_database(POSTGRES_URL) as url:
        databases.make_template(Settings(home=tmp_path_factory.mktemp("template"), database_url=url))
        yield url


@pytest.fixture
def settings(request, database, home):
    """Of an installation whose database is migrated and empty."""
    if database == "sqlite":
        databases.copy_sqlite(request.getfixturevalue("sqlite_template"), home)
        yield Settings(home=home)
    else:
        template = request.getfixturevalue("postgres_template")
        home.mkdir(exist_ok=True)
        with databases.postgres_database(POSTGRES_URL, template) as url:
            yield Settings(home=home, database_url=url)


@pytest.fixture
def clock():
    """It starts at the real time, since the SDK and exporters stamp runs with that."""
    return ManualClock(datetime.now(UTC))


@pytest.fixture
def installation(settings, clock):
    with closing(open_installation(settings, clock=clock)) as opened:
        for engine in (opened.database.engines.reader, opened.database.engines.writer):
            engine.update_execution_options(compiled_cache=databases.STATEMENTS)
        yield opened


@pytest.fixture
def call(installation):
    """`call(operation, **fields)` as an admin."""
    return Call(installation, LOCAL)


@pytest.fixture
def settle(installation):
    """Does the background work that is due."""
    return partial(servers.settle, installation)


@pytest.fixture
def server(installation):
    with closing(ThreadServer(installation)) as running:
        yield running


@pytest.fixture
def send(call, settle):
    """`send(*lines)` stores and grades runs of the agent "support", and gives their ids."""

    def send_and_grade(*lines, agent="support"):
        ids = call(send_runs, agent=agent, runs=list(lines)).ids
        settle()
        return ids

    return send_and_grade


@pytest.fixture
def model(call):
    """A scripted model that the installation uses. Set its `script`; until then it passes every run."""
    with ModelServer([{"verdict": "pass", "reason": "Nothing wrong."}]) as scripted:
        call(set_model, model=scripted.choice.name, base_url=scripted.url)
        yield scripted
