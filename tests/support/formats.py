"""A later version of Misstep, as far as the database can tell."""

import shutil

import sqlalchemy as sa

from misstep.infra.store import migrate

LATER = "9000"
# On SQLite this copies and drops the table that nearly every other belongs to.
ALTERS_AGENTS = """
    recreate = "always" if op.get_bind().dialect.name == "sqlite" else "auto"
    with op.batch_alter_table("agents", recreate=recreate, table_kwargs={"sqlite_autoincrement": True}) as table:
        table.add_column(sa.Column("motto", sa.Text))
"""


def add_migration(monkeypatch, folder, body=ALTERS_AGENTS):
    """Returns the format that was the newest until now."""
    newest = migrate.known_revisions()[-1]
    copy = shutil.copytree(migrate.MIGRATIONS, folder / "migrations")
    head = f"import sqlalchemy as sa\nfrom alembic import op\nrevision, down_revision = {LATER!r}, {newest!r}\n"
    (copy / f"versions/{LATER}_later.py").write_text(f"{head}def upgrade():{body}")
    monkeypatch.setattr(migrate, "MIGRATIONS", copy)
    return newest


def mark_as_later(installation):
    with installation.write() as tx:
        tx.execute(sa.text(f"UPDATE alembic_version SET version_num = '{LATER}'"))


def has_motto(installation):
    with installation.read() as tx:
        return "motto" in {column["name"] for column in sa.inspect(tx.connection).get_columns("agents")}
