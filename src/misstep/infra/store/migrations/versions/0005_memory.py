"""Memory."""

import sqlalchemy as sa
from alembic import op

from misstep.infra.store.migrations.types import ID, TEXT, create_word_index

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "memory_profiles",
        sa.Column("agent_id", ID, nullable=False),
        sa.Column("model", TEXT, nullable=True),
        sa.Column("client", TEXT, nullable=True),
        sa.Column("tools", sa.Text(), nullable=True),
        sa.Column("declared_at", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["agent_id"], ["agents.id"], name=op.f("fk_memory_profiles_agent_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("agent_id", name=op.f("pk_memory_profiles")),
    )
    op.create_table(
        "memory_spaces",
        sa.Column("id", ID, nullable=False),
        sa.Column("agent_id", ID, nullable=True),
        sa.Column("room", TEXT, nullable=True),
        sa.Column("description", TEXT, nullable=True),
        sa.ForeignKeyConstraint(
            ["agent_id"], ["agents.id"], name=op.f("fk_memory_spaces_agent_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_memory_spaces")),
        sa.UniqueConstraint("agent_id", name=op.f("uq_memory_spaces_agent_id")),
        sa.UniqueConstraint("room", name=op.f("uq_memory_spaces_room")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "memory_branches",
        sa.Column("id", ID, nullable=False),
        sa.Column("space_id", ID, nullable=False),
        sa.Column("name", TEXT, nullable=False),
        sa.Column("description", TEXT, nullable=True),
        sa.Column("status", TEXT, nullable=False),
        sa.Column("forked_after", sa.BigInteger(), nullable=False),
        sa.Column("fix_id", sa.BigInteger(), nullable=True),
        sa.Column("created_by", TEXT, nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("moved_by", TEXT, nullable=True),
        sa.Column("moved_at", sa.BigInteger(), nullable=True),
        sa.ForeignKeyConstraint(
            ["space_id"], ["memory_spaces.id"], name=op.f("fk_memory_branches_space_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_memory_branches")),
        sa.UniqueConstraint("space_id", "name", name=op.f("uq_memory_branches_space_id_name")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "memory_entries",
        sa.Column("id", ID, nullable=False),
        sa.Column("space_id", ID, nullable=False),
        sa.Column("path", TEXT, nullable=False),
        sa.Column("key", TEXT, nullable=False),
        sa.Column("last_version", sa.Integer(), nullable=False),
        sa.Column("head_id", sa.BigInteger(), nullable=True),
        sa.ForeignKeyConstraint(
            ["space_id"], ["memory_spaces.id"], name=op.f("fk_memory_entries_space_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_memory_entries")),
        sa.UniqueConstraint("space_id", "path", "key", name=op.f("uq_memory_entries_space_id_path_key")),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_memory_entries_key", "memory_entries", ["key", "space_id"], unique=False)
    op.create_table(
        "memory_members",
        sa.Column("agent_id", ID, nullable=False),
        sa.Column("space_id", ID, nullable=False),
        sa.ForeignKeyConstraint(
            ["agent_id"], ["agents.id"], name=op.f("fk_memory_members_agent_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["space_id"], ["memory_spaces.id"], name=op.f("fk_memory_members_space_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("agent_id", "space_id", name=op.f("pk_memory_members")),
    )
    op.create_index(op.f("ix_memory_members_space_id"), "memory_members", ["space_id"], unique=False)
    op.create_table(
        "memory_notices",
        sa.Column("space_id", ID, nullable=False),
        sa.Column("key", TEXT, nullable=False),
        sa.Column("title", TEXT, nullable=False),
        sa.Column("text", TEXT, nullable=False),
        sa.Column("url", TEXT, nullable=True),
        sa.Column("posted_by", TEXT, nullable=False),
        sa.Column("posted_at", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["space_id"], ["memory_spaces.id"], name=op.f("fk_memory_notices_space_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("space_id", "key", name=op.f("pk_memory_notices")),
    )
    op.create_index(op.f("ix_memory_notices_key"), "memory_notices", ["key"], unique=False)
    op.create_table(
        "memory_term_counts",
        sa.Column("space_id", ID, nullable=False),
        sa.Column("term", TEXT, nullable=False),
        sa.Column("holders", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["space_id"], ["memory_spaces.id"], name=op.f("fk_memory_term_counts_space_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("space_id", "term", name=op.f("pk_memory_term_counts")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "memory_trace_uses",
        sa.Column("id", ID, nullable=False),
        sa.Column("trace_id", TEXT, nullable=False),
        sa.Column("agent_id", ID, nullable=False),
        sa.Column("run_number", ID, nullable=True),
        sa.Column("steps", sa.Text(), nullable=False),
        sa.Column("branch", TEXT, nullable=True),
        sa.Column("traffic", sa.Text(), nullable=False),
        sa.Column("environment", sa.Text(), nullable=False),
        sa.Column("used_at", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["agent_id"], ["agents.id"], name=op.f("fk_memory_trace_uses_agent_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["run_number"], ["runs.number"], name=op.f("fk_memory_trace_uses_run_number"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_memory_trace_uses")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_memory_trace_uses_run_number"), "memory_trace_uses", ["run_number"], unique=False)
    op.create_index(op.f("ix_memory_trace_uses_trace_id"), "memory_trace_uses", ["trace_id"], unique=False)
    op.create_table(
        "memory_assignments",
        sa.Column("branch_id", ID, nullable=False),
        sa.Column("session_id", TEXT, nullable=False),
        sa.Column("on_branch", sa.Boolean(), nullable=False),
        sa.Column("assigned_at", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["branch_id"], ["memory_branches.id"], name=op.f("fk_memory_assignments_branch_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("branch_id", "session_id", name=op.f("pk_memory_assignments")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "memory_freezes",
        sa.Column("entry_id", ID, nullable=False),
        sa.Column("holder", TEXT, nullable=False),
        sa.ForeignKeyConstraint(
            ["entry_id"], ["memory_entries.id"], name=op.f("fk_memory_freezes_entry_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("entry_id", "holder", name=op.f("pk_memory_freezes")),
    )
    op.create_index(op.f("ix_memory_freezes_holder"), "memory_freezes", ["holder"], unique=False)
    op.create_table(
        "memory_routes",
        sa.Column("agent_id", ID, nullable=False),
        sa.Column("branch_id", ID, nullable=False),
        sa.Column("share", sa.Float(), nullable=False),
        sa.Column("salt", TEXT, nullable=False),
        sa.ForeignKeyConstraint(
            ["agent_id"], ["agents.id"], name=op.f("fk_memory_routes_agent_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["branch_id"], ["memory_branches.id"], name=op.f("fk_memory_routes_branch_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("agent_id", name=op.f("pk_memory_routes")),
    )
    op.create_table(
        "memory_versions",
        sa.Column("id", ID, nullable=False),
        sa.Column("entry_id", ID, nullable=False),
        sa.Column("space_id", sa.BigInteger(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("branch_id", ID, nullable=True),
        sa.Column("value", sa.Text(), nullable=True),
        sa.Column("type", sa.Text(), nullable=False),
        sa.Column("retired", sa.Boolean(), nullable=False),
        sa.Column("prior", sa.Float(), nullable=False),
        sa.Column("words", TEXT, nullable=False),
        sa.Column("author", TEXT, nullable=False),
        sa.Column("session_id", TEXT, nullable=True),
        sa.Column("run_id", TEXT, nullable=True),
        sa.Column("pattern_refs", sa.Text(), nullable=False),
        sa.Column("note", TEXT, nullable=True),
        sa.Column("write_id", TEXT, nullable=True),
        sa.Column("replaces_id", sa.BigInteger(), nullable=True),
        sa.Column("merged_from", sa.BigInteger(), nullable=True),
        sa.Column("written_at", sa.BigInteger(), nullable=False),
        sa.Column("superseded_at", sa.BigInteger(), nullable=True),
        sa.Column("confidence", sa.Float(), nullable=False),
        sa.Column("discredited", sa.Boolean(), nullable=False),
        sa.Column("successes", sa.Integer(), nullable=False),
        sa.Column("failures", sa.Integer(), nullable=False),
        sa.Column("inherited_successes", sa.Integer(), nullable=False),
        sa.Column("inherited_failures", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["branch_id"], ["memory_branches.id"], name=op.f("fk_memory_versions_branch_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["entry_id"], ["memory_entries.id"], name=op.f("fk_memory_versions_entry_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_memory_versions")),
        sa.UniqueConstraint("entry_id", "version", name=op.f("uq_memory_versions_entry_id_version")),
        sqlite_autoincrement=True,
    )
    op.create_index(
        "ix_memory_versions_branch",
        "memory_versions",
        ["branch_id"],
        unique=False,
        sqlite_where=sa.text("branch_id IS NOT NULL"),
        postgresql_where=sa.text("branch_id IS NOT NULL"),
    )
    op.create_index(
        "ix_memory_versions_merge",
        "memory_versions",
        ["merged_from"],
        unique=False,
        sqlite_where=sa.text("merged_from IS NOT NULL"),
        postgresql_where=sa.text("merged_from IS NOT NULL"),
    )
    op.create_index(
        "ix_memory_versions_proven",
        "memory_versions",
        ["space_id", "successes", "id"],
        unique=False,
        sqlite_where=sa.text("superseded_at IS NULL"),
        postgresql_where=sa.text("superseded_at IS NULL"),
    )
    op.create_index(
        "ix_memory_versions_write",
        "memory_versions",
        ["write_id"],
        unique=False,
        sqlite_where=sa.text("write_id IS NOT NULL"),
        postgresql_where=sa.text("write_id IS NOT NULL"),
    )
    op.create_table(
        "memory_reads",
        sa.Column("run_number", ID, nullable=False),
        sa.Column("version_id", ID, nullable=False),
        sa.Column("entry_id", sa.BigInteger(), nullable=False),
        sa.Column("started_at", sa.BigInteger(), nullable=False),
        sa.Column("outcome", sa.Text(), nullable=True),
        sa.Column("source", TEXT, nullable=True),
        sa.Column("cited", sa.Integer(), nullable=False),
        sa.Column("model", TEXT, nullable=True),
        sa.Column("agent_version", TEXT, nullable=True),
        sa.Column("runtime", TEXT, nullable=True),
        sa.Column("platform", TEXT, nullable=True),
        sa.ForeignKeyConstraint(
            ["run_number"], ["runs.number"], name=op.f("fk_memory_reads_run_number"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["version_id"], ["memory_versions.id"], name=op.f("fk_memory_reads_version_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_number", "version_id", name=op.f("pk_memory_reads")),
        sqlite_with_rowid=False,
    )
    op.create_index("ix_memory_reads_entry", "memory_reads", ["entry_id", "started_at", "run_number"], unique=False)
    op.create_index(
        "ix_memory_reads_outcomes",
        "memory_reads",
        ["version_id", "started_at", "run_number"],
        unique=False,
        sqlite_where=sa.text("outcome IS NOT NULL"),
        postgresql_where=sa.text("outcome IS NOT NULL"),
    )
    op.create_index("ix_memory_reads_version", "memory_reads", ["version_id", "started_at", "run_number"], unique=False)
    op.create_table(
        "memory_refs",
        sa.Column("version_id", ID, nullable=False),
        sa.Column("ref", TEXT, nullable=False),
        sa.ForeignKeyConstraint(
            ["version_id"], ["memory_versions.id"], name=op.f("fk_memory_refs_version_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("version_id", "ref", name=op.f("pk_memory_refs")),
        sqlite_with_rowid=False,
    )
    op.create_index(op.f("ix_memory_refs_ref"), "memory_refs", ["ref"], unique=False)
    create_word_index("memory_words")
    if op.get_bind().dialect.name == "postgresql":
        # Every search would read the list of pending rows once for each term, and recalls far outnumber writes.
        op.execute("ALTER INDEX ix_memory_words SET (fastupdate = off)")
