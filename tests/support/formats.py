"""Earlier and later versions of Misstep, as far as the database can tell."""

import shutil
from pathlib import Path

import sqlalchemy as sa

from misstep.app.schema import metadata
from misstep.fronts.registry import OPERATIONS
from misstep.infra.store import migrate

KEPT = Path(__file__).parents[1] / "formats"
# They give back what was stored, and work out little that a later version might put better.
PLAIN_READS = """
    list_runs get_run list_verdicts list_judges list_judge_versions list_backfills list_views list_agent_names
    list_rule_sets list_behavior_names list_incidents list_public_reports list_alerts list_destinations list_deliveries
    list_automations list_firings get_suite list_suite_versions list_test_runs get_tested_case list_test_targets
    list_fixes get_repair_policy list_entries get_entry_history list_branches list_rooms get_profile get_identity
    get_conversation get_note get_spend get_incident_thresholds list_keys list_users
""".split()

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


def answers_to(call, inputs):
    """By the operation's name, as JSON."""
    asked = (one for one in OPERATIONS if one.name in inputs)
    return {one.name: one.run(call, inputs[one.name]).model_dump(mode="json") for one in asked}


def row_counts(installation):
    """Every row is read, so each stored value has to fit its column's type."""
    with installation.read() as tx:
        return {name: len(tx.all(table.select())) for name, table in metadata.tables.items()}
