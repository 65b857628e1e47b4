"""Assistant."""

import sqlalchemy as sa
from alembic import op

from misstep.infra.store.migrations.types import ID, TEXT

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.create_table(
        "conversations",
        sa.Column("id", ID, nullable=False),
        sa.Column("user_id", ID, nullable=True),
        sa.Column("key_id", ID, nullable=True),
        sa.Column("agent_id", ID, nullable=True),
        sa.Column("title", TEXT, nullable=False),
        sa.Column("mode", sa.Text(), nullable=False),
        sa.Column("auto_approve", sa.Boolean(), nullable=False),
        sa.Column("passing", sa.Boolean(), nullable=False),
        sa.Column("pins", sa.Text(), nullable=False),
        sa.Column("updated_at", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["agent_id"], ["agents.id"], name=op.f("fk_conversations_agent_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(["key_id"], ["keys.id"], name=op.f("fk_conversations_key_id"), ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name=op.f("fk_conversations_user_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_conversations")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_conversations_agent_id"), "conversations", ["agent_id"], unique=False)
    op.create_index(op.f("ix_conversations_key_id"), "conversations", ["key_id"], unique=False)
    op.create_index(op.f("ix_conversations_user_id"), "conversations", ["user_id"], unique=False)
    op.create_table(
        "notes",
        sa.Column("id", ID, nullable=False),
        sa.Column("agent_id", ID, nullable=True),
        sa.Column("name", TEXT, nullable=False),
        sa.Column("text", TEXT, nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("author", TEXT, nullable=False),
        sa.Column("saved_at", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["agent_id"], ["agents.id"], name=op.f("fk_notes_agent_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_notes")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_notes_agent_id"), "notes", ["agent_id"], unique=False)
    op.create_table(
        "conversation_exchanges",
        sa.Column("id", ID, nullable=False),
        sa.Column("conversation_id", ID, nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("question", TEXT, nullable=False),
        sa.Column("quotes", sa.Text(), nullable=False),
        sa.Column("mentions", sa.Text(), nullable=False),
        sa.Column("page", sa.Text(), nullable=True),
        sa.Column("agent", TEXT, nullable=True),
        sa.Column("mode", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("answer", TEXT, nullable=False),
        sa.Column("citations", sa.Text(), nullable=False),
        sa.Column("notice", TEXT, nullable=True),
        sa.Column("opens", TEXT, nullable=True),
        sa.Column("model", TEXT, nullable=True),
        sa.Column("input_tokens", sa.BigInteger(), nullable=True),
        sa.Column("output_tokens", sa.BigInteger(), nullable=True),
        sa.Column("cost", sa.Float(), nullable=True),
        sa.Column("asked_at", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["conversation_id"],
            ["conversations.id"],
            name=op.f("fk_conversation_exchanges_conversation_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_conversation_exchanges")),
        sqlite_autoincrement=True,
    )
    op.create_index(
        op.f("ix_conversation_exchanges_conversation_id"), "conversation_exchanges", ["conversation_id"], unique=False
    )
    op.create_table(
        "conversation_runs",
        sa.Column("conversation_id", ID, nullable=False),
        sa.Column("run_number", ID, nullable=False),
        sa.ForeignKeyConstraint(
            ["conversation_id"],
            ["conversations.id"],
            name=op.f("fk_conversation_runs_conversation_id"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["run_number"], ["runs.number"], name=op.f("fk_conversation_runs_run_number"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("conversation_id", "run_number", name=op.f("pk_conversation_runs")),
    )
    op.create_index(op.f("ix_conversation_runs_run_number"), "conversation_runs", ["run_number"], unique=False)
    op.create_table(
        "conversation_moves",
        sa.Column("exchange_id", ID, nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("native", TEXT, nullable=False),
        sa.ForeignKeyConstraint(
            ["exchange_id"],
            ["conversation_exchanges.id"],
            name=op.f("fk_conversation_moves_exchange_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("exchange_id", "number", name=op.f("pk_conversation_moves")),
    )
    op.create_table(
        "conversation_steps",
        sa.Column("id", ID, nullable=False),
        sa.Column("exchange_id", ID, nullable=False),
        sa.Column("move", sa.Integer(), nullable=False),
        sa.Column("call_id", TEXT, nullable=False),
        sa.Column("tool", TEXT, nullable=False),
        sa.Column("arguments", TEXT, nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("remark", TEXT, nullable=True),
        sa.Column("result", TEXT, nullable=True),
        sa.Column("url", TEXT, nullable=True),
        sa.Column("sources", sa.Text(), nullable=False),
        sa.Column("proposal", sa.Text(), nullable=True),
        sa.Column("approved_by", TEXT, nullable=True),
        sa.ForeignKeyConstraint(
            ["exchange_id"],
            ["conversation_exchanges.id"],
            name=op.f("fk_conversation_steps_exchange_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_conversation_steps")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_conversation_steps_exchange_id"), "conversation_steps", ["exchange_id"], unique=False)
