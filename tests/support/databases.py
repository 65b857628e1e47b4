"""Empty databases for tests. Migrating takes a second, so each kind is migrated once and then copied."""

import shutil
import uuid
from contextlib import contextmanager

import sqlalchemy as sa

from misstep.app.opening import open_installation
from misstep.infra.settings import Settings
from misstep.infra.store.engines import DATABASE_FILE, postgres_url


class SharedStatements(dict):
    """SQLAlchemy compiles each statement once for each engine, and every test has new engines. This outlives them."""

    def get(self, key):
        return super().get((key[0].name, *key[1:]))

    def __setitem__(self, key, compiled):
        super().__setitem__((key[0].name, *key[1:]), compiled)


STATEMENTS = SharedStatements()


def migrated_sqlite(folder):
    open_installation(Settings(home=folder)).close()
    return folder / DATABASE_FILE


def copy_sqlite(template, home):
    home.mkdir(parents=True, exist_ok=True)
    shutil.copy(template, home / DATABASE_FILE)


@contextmanager
def postgres_database(server_url, template=None):
    """Yields the URL of a new database on that server, copied from the one at the URL `template` if there is one."""
    name, url = f"misstep_{uuid.uuid4().hex}", postgres_url(server_url)
    engine = sa.create_engine(url, isolation_level="AUTOCOMMIT", poolclass=sa.NullPool)
    with engine.connect() as connection:
        source = sa.make_url(template).database if template else "template0 ENCODING 'UTF8'"
        connection.exec_driver_sql(f"CREATE DATABASE {name} TEMPLATE {source}")
    try:
        yield url.set(drivername="postgresql", database=name).render_as_string(hide_password=False)
    finally:
        with engine.connect() as connection:
            connection.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")
