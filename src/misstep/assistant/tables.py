"""Where conversations and notes are kept."""

import sqlalchemy as sa

from misstep.accounts.agents import agents
from misstep.accounts.keys import keys
from misstep.accounts.users import users
from misstep.assistant.shapes import Citation, ExchangeStatus, Mode, Pin, Proposal, Snapshot, StepStatus
from misstep.infra.store.columns import Json, Text, Time, Word, belongs_to, metadata, serial
from misstep.runs.tables import runs

# With neither a user nor a key, it is the conversation of whoever used the installation while it had no accounts.
conversations = sa.Table(
    "conversations",
    metadata,
    serial(),
    belongs_to("user_id", users.c.id, nullable=True, index=True),
    belongs_to("key_id", keys.c.id, nullable=True, index=True),
    belongs_to("agent_id", agents.c.id, nullable=True, index=True),
    sa.Column("title", Text, nullable=False),
    sa.Column("mode", Word(Mode), nullable=False),
    sa.Column("auto_approve", sa.Boolean, nullable=False),
    sa.Column("passing", sa.Boolean, nullable=False),  # of one `investigate`: it may not write, and is not kept
    sa.Column("pins", Json(list[Pin]), nullable=False),
    sa.Column("updated_at", Time, nullable=False),
    sqlite_autoincrement=True,
)

exchanges = sa.Table(
    "conversation_exchanges",
    metadata,
    serial(),
    belongs_to("conversation_id", conversations.c.id, index=True),
    sa.Column("revision", sa.Integer, nullable=False),
    sa.Column("question", Text, nullable=False),
    sa.Column("quotes", Json(list[str]), nullable=False),
    sa.Column("mentions", Json(list[Pin]), nullable=False),
    sa.Column("page", Json(Snapshot)),
    sa.Column("agent", Text),
    sa.Column("mode", Word(Mode), nullable=False),
    sa.Column("status", Word(ExchangeStatus), nullable=False),
    sa.Column("answer", Text, nullable=False),
    sa.Column("citations", Json(list[Citation]), nullable=False),
    sa.Column("notice", Text),
    sa.Column("opens", Text),
    sa.Column("model", Text),
    sa.Column("input_tokens", sa.BigInteger),
    sa.Column("output_tokens", sa.BigInteger),
    sa.Column("cost", sa.Float),
    sa.Column("asked_at", Time, nullable=False),
    sqlite_autoincrement=True,
)

# The model's turns that called tools, in the provider's own form. They are dropped when the exchange ends.
moves = sa.Table(
    "conversation_moves",
    metadata,
    belongs_to("exchange_id", exchanges.c.id, primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("native", Text, nullable=False),
)

steps = sa.Table(
    "conversation_steps",
    metadata,
    serial(),
    belongs_to("exchange_id", exchanges.c.id, index=True),
    sa.Column("move", sa.Integer, nullable=False),  # 0: read for the page or a mention, before the model was asked
    sa.Column("call_id", Text, nullable=False),
    sa.Column("tool", Text, nullable=False),
    sa.Column("arguments", Text, nullable=False),
    sa.Column("status", Word(StepStatus), nullable=False),
    sa.Column("remark", Text),
    sa.Column("result", Text),  # as the model is given it
    sa.Column("url", Text),
    sa.Column("sources", Json(list[str]), nullable=False),  # the addresses that the result makes citable
    sa.Column("proposal", Json(Proposal)),
    sa.Column("approved_by", Text),
    sqlite_autoincrement=True,
)

# The runs that a conversation may quote. It is deleted with any of them.
conversation_runs = sa.Table(
    "conversation_runs",
    metadata,
    belongs_to("conversation_id", conversations.c.id, primary_key=True),
    belongs_to("run_number", runs.c.number, primary_key=True, index=True),
)

notes = sa.Table(
    "notes",
    metadata,
    serial(),
    belongs_to("agent_id", agents.c.id, nullable=True, index=True),  # NULL: about every agent
    sa.Column("name", Text, nullable=False),
    sa.Column("text", Text, nullable=False),
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("author", Text, nullable=False),
    sa.Column("saved_at", Time, nullable=False),
    sqlite_autoincrement=True,
)
