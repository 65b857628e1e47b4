"""Empty databases for tests. Migrating takes a second, so each kind is migrated once and then copied."""

import shutil
import uuid
from contextlib import closing, contextmanager
from functools import cache

import sqlalchemy as sa

from misstep.app.opening import open_installation
from misstep.infra.jobs.backlog import tasks
from misstep.infra.settings import Settings
from misstep.infra.store.engines import DATABASE_FILE, postgres_url


class SharedStatements(dict):
    """SQLAlchemy compiles each statement once for each engine, and every test has new engines. This outlives them."""

    def get(self, key):
        return super().get((key[0].name, *key[1:]))

    def __setitem__(self, key, compiled):
        super().__setitem__((key[0].name, *key[1:]), compiled)


STATEMENTS = SharedStatements()


def make_template(settings):
    """Each copy starts its own schedules as it is opened. The template's would fall due as the session goes on."""
    with closing(open_installation(settings)) as installation, installation.write() as tx:
        tx.execute(tasks.delete())


def migrated_sqlite(folder):
    make_template(Settings(home=folder))
    return folder / DATABASE_FILE


def copy_sqlite(template, home):
    home.mkdir(parents=True, exist_ok=True)
    shutil.copy(template, home / DATABASE_FILE)


@contextmanager
def postgres_database(server_url, template=None):
    """Yields the URL of a new database on that server, copied from the one at the URL `template` if there is one."""
    name, url = f"misstep_{uuid.uuid4().hex}", postgres_url(server_url)
    engine = _server(url)
    with engine.connect() as connection:
        source = sa.make_url(template).database if template else "template0 ENCODING 'UTF8'"
        connection.exec_driver_sql(f"CREATE DATABASE {name} TEMPLATE {source} {_strategy(url)}")
    try:
        yield url.set(drivername="postgresql", database=name).render_as_string(hide_password=False)
    finally:
        with engine.connect() as connection:
            connection.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")


@cache
def _server(url):
    return sa.create_engine(url, isolation_level="AUTOCOMMIT", pool_pre_ping=True)


@cache
def _strategy(url):
    """Copying the files takes half the time of logging their pages, unless each file must then reach the disk."""
    with _server(url).connect() as connection:
        is_quick = connection.dialect.server_version_info >= (15,) and connection.scalar(sa.text("SHOW fsync")) == "off"
    return "STRATEGY FILE_COPY" if is_quick else ""
