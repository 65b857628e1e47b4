import uuid
from contextlib import closing, contextmanager
from dataclasses import replace
from urllib.parse import urlsplit

import pytest
import sqlalchemy as sa

from misstep.fronts.responses import explained, problem
from misstep.infra.clock import system_clock
from misstep.infra.discretion import error_line
from misstep.infra.settings import Settings
from misstep.infra.store.database import Database
from misstep.infra.store.engines import DATABASE_FILE, postgres_url
from misstep.wire.errors import Unavailable
from tests.support.commands import run
from tests.support.fixtures import POSTGRES_URL
from tests.support.model_server import dead_url

needs_postgres = pytest.mark.skipif(not POSTGRES_URL, reason="TEST_POSTGRES_URL is not set")


@contextmanager
def on_the_server(make, drop):
    engine = sa.create_engine(postgres_url(POSTGRES_URL), isolation_level="AUTOCOMMIT", poolclass=sa.NullPool)
    with engine.connect() as connection:
        connection.exec_driver_sql(make)
        try:
            yield
        finally:
            connection.exec_driver_sql(drop)


def at(settings, url, **parts):
    return replace(settings, database_url=sa.make_url(url).set(**parts).render_as_string(hide_password=False))


def refusal(settings, *command):
    result = run(settings, *command)
    assert result.exit_code == 2
    return result.stderr


def test_where_postgres_is_goes_to_the_operator_and_not_to_the_client(home, caplog):
    port = str(urlsplit(dead_url()).port)
    settings = Settings(home=home, database_url=f"postgresql://misstep@127.0.0.1:{port}/misstep")
    with closing(Database(settings, system_clock, {})) as away, pytest.raises(Unavailable) as raised, away.read():
        pass
    answer = problem(explained(raised.value))
    assert (answer.status_code, port in answer.body.decode(), b"127.0.0.1" in answer.body) == (503, False, False)
    assert "A request failed" in caplog.text and port in error_line(raised.value)
    assert port in refusal(settings, "keys", "list") and port in run(settings, "doctor").stdout


@pytest.mark.sqlite_only
@pytest.mark.parametrize("sound_bytes", [0, 4096])
def test_a_damaged_file_is_named_as_that(settings, sound_bytes):
    file = settings.home / DATABASE_FILE
    content = file.read_bytes()
    file.write_bytes(content[:sound_bytes].ljust(len(content), b"?"))
    for command in (["keys", "list"], ["backup"]):
        assert "is damaged. Run `misstep doctor`" in refusal(settings, *command)


def test_a_new_database_is_private_in_a_folder_that_is_not(tmp_path):
    tmp_path.chmod(0o755)
    with closing(Database(Settings(home=tmp_path), system_clock, {})) as database, database.write():
        assert {file.stat().st_mode & 0o777 for file in tmp_path.glob(f"{DATABASE_FILE}*")} == {0o600}


@needs_postgres
@pytest.mark.parametrize("encoding", ["SQL_ASCII", "LATIN1"])
def test_postgres_in_another_encoding_is_refused(home, encoding):
    name = f"misstep_{uuid.uuid4().hex}"
    make = f"CREATE DATABASE {name} ENCODING '{encoding}' LOCALE 'C' TEMPLATE template0"
    with on_the_server(make, f"DROP DATABASE {name} WITH (FORCE)"):
        said = refusal(at(Settings(home=home), POSTGRES_URL, database=name), "keys", "list")
    assert f"is in {encoding}, and Misstep needs UTF8" in said


@needs_postgres
def test_a_user_who_owns_nothing_and_a_read_only_server_are_told_so(home):
    name = f"misstep_{uuid.uuid4().hex}"
    with (
        on_the_server(f"CREATE ROLE {name} LOGIN PASSWORD '{name}'", f"DROP ROLE {name}"),
        on_the_server(
            f"CREATE DATABASE {name} ENCODING 'UTF8' TEMPLATE template0", f"DROP DATABASE {name} WITH (FORCE)"
        ),
    ):
        owner = at(Settings(home=home), POSTGRES_URL, database=name)
        guest = at(owner, owner.database_url, username=name, password=name)
        assert "may not create Misstep's tables" in run(guest, "doctor").stdout
        standby = at(owner, owner.database_url, query={"options": "-c default_transaction_read_only=on"})
        assert "is read-only" in refusal(standby, "keys", "list")
        with closing(Database(owner, system_clock, {})) as database, database.write() as tx:
            tx.execute(sa.text("REVOKE CREATE ON SCHEMA public FROM PUBLIC"))  # the default from PostgreSQL 15 on
        assert "must own the database" in refusal(guest, "keys", "list")
