"""Where an agent under test can be reached. The server only ever sends requests: it imports nobody's code."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BeforeValidator, Field, StringConstraints

from misstep.accounts.agents import Agent, lock_agents
from misstep.infra.outbound.webhooks import HttpAddress, masked, new_secret
from misstep.infra.store.transaction import Row, Tx
from misstep.repair.replay.webhook import find_webhook
from misstep.repair.suites.tables import test_targets
from misstep.repair.testing.cases import tool_records
from misstep.wire.errors import Conflict, InvalidInput, NotFound
from misstep.wire.runs import ToolRecord
from misstep.wire.shapes import Name, Request, Shape

if TYPE_CHECKING:
    from misstep.repair.testing.targets.target import Target

REPLAY_WEBHOOK = "Replay webhook"  # the name of the target that an agent has through its repair policy
MOST_TARGETS = 50
LONGEST_PROMPT = 500_000

Kind = Literal["endpoint", "webhook"]
ApiKey = Annotated[str, StringConstraints(strip_whitespace=True, max_length=4_000, pattern=r"^[!-~]*$")]

_OF_AN_ENDPOINT = ("model", "system_prompt", "tools", "settings")


class TargetChanges(Request):
    """What is left out of a target that exists stays as it is."""

    name: Name
    kind: Kind | None = Field(None, description="OpenAI-compatible (the default), or a receiver of replays.")
    url: HttpAddress | None = Field(None, description="For an endpoint its base, such as https://example.com/v1.")
    api_key: ApiKey | None = Field(None, description="An endpoint's. It is never shown, and a new `url` drops it.")
    model: Name | None = Field(None, description="What an endpoint is asked for.")
    system_prompt: str | None = Field(None, max_length=LONGEST_PROMPT, description="Default: each case's own.")
    tools: Annotated[list[ToolRecord] | None, BeforeValidator(tool_records)] = Field(
        None, description="In any provider's form. Default: each case's own."
    )
    settings: dict[str, Any] = Field({}, description="More of an endpoint's request, such as `temperature`.")


class SavedTarget(Shape):
    id: int | None = Field(default=None, description="Null for the replay webhook, which its repair policy sets.")
    name: str
    kind: Kind
    url: str = Field(description="Without its path, which may be a credential.")
    has_secret: bool
    model: str | None = None
    system_prompt: str | None = None
    tools: list[ToolRecord] | None = None
    settings: dict[str, Any] = Field(default={})
    webhook_secret: str | None = Field(default=None, description="Given once, when a webhook is made.")


def targets_of(tx: Tx, agent: Agent) -> list[SavedTarget]:
    own = find_webhook(tx, agent.id)
    first = [SavedTarget(name=REPLAY_WEBHOOK, kind="webhook", url=masked(own.url), has_secret=True)] if own else []
    return [*first, *map(_shown, _rows(tx, agent))]


def target_named(tx: Tx, agent: Agent, name: str | None) -> SavedTarget:
    """With no name, the first."""
    known = targets_of(tx, agent)
    if found := next((one for one in known if name is None or one.name.casefold() == name.casefold()), None):
        return found
    if not known:
        raise Conflict("There is no agent to put the cases to. Add a target, or set the agent's replay webhook.")
    raise NotFound(f'This agent has no target "{name}". It has: {", ".join(one.name for one in known)}.')


def save_target(tx: Tx, agent: Agent, changes: TargetChanges) -> SavedTarget:
    lock_agents(tx, [agent.id])
    known = _rows(tx, agent)
    old = next((row for row in known if row.name.casefold() == changes.name.casefold()), None)
    if changes.name.casefold() == REPLAY_WEBHOOK.casefold():
        raise Conflict(f'"{REPLAY_WEBHOOK}" is set in the agent\'s repair policy. Choose another name.')
    if old is None and len(known) >= MOST_TARGETS:
        raise Conflict(f"An agent can have {MOST_TARGETS} targets. Delete one first.")
    values = _values(changes, old)
    if old:
        tx.execute(test_targets.update().where(test_targets.c.id == old.id).values(**values))
    else:
        tx.add(test_targets, agent_id=agent.id, **values)
    is_new_webhook = values["kind"] == "webhook" and old is None
    saved = target_named(tx, agent, changes.name)
    return saved.model_copy(update={"webhook_secret": values["secret"]}) if is_new_webhook else saved


def delete_target(tx: Tx, agent: Agent, target_id: int) -> None:
    if not tx.execute(test_targets.delete().filter_by(agent_id=agent.id, id=target_id)).rowcount:
        raise NotFound(f"This agent has no target {target_id}. It may have been deleted.")


def reach_target(tx: Tx, agent: Agent, target_id: int | None) -> "Target | None":
    """None if it has been removed."""
    from misstep.repair.testing.targets.endpoint import EndpointTarget  # these load the HTTP client
    from misstep.repair.testing.targets.webhook import WebhookTarget

    row = next((row for row in _rows(tx, agent) if row.id == target_id), None)
    if row and row.kind == "endpoint":
        return EndpointTarget(url=row.url, api_key=row.secret, **{name: getattr(row, name) for name in _OF_AN_ENDPOINT})
    hook = row if target_id else find_webhook(tx, agent.id)
    return WebhookTarget(url=hook.url, secret=hook.secret, agent=agent.name) if hook else None


def _values(changes: TargetChanges, old: Row | None) -> dict[str, Any]:
    kind, url = changes.kind or (old.kind if old else "endpoint"), changes.url or (old and old.url)
    if old and kind != old.kind:
        raise Conflict(f'The target "{old.name}" is of another kind. Delete it first, or choose another name.')
    if not url:
        raise InvalidInput('"url": a new target needs its address.')
    values = {"name": changes.name, "kind": kind, "url": url}
    if kind == "webhook":
        return values | {"secret": old.secret if old else new_secret(), "settings": {}}
    given = changes.model_fields_set
    values |= {name: getattr(old if old and name not in given else changes, name) for name in _OF_AN_ENDPOINT}
    if not values["model"]:
        raise InvalidInput('"model": an endpoint needs the name of the model to ask for.')
    # Whoever may edit a target must not be able to have its key sent to an address of their own.
    keeps_key = old is not None and url == old.url and "api_key" not in given
    return values | {"secret": old.secret if old and keeps_key else changes.api_key or None}


def _rows(tx: Tx, agent: Agent) -> list[Row]:
    return list(tx.all(test_targets.select().where(test_targets.c.agent_id == agent.id).order_by(test_targets.c.id)))


def _shown(row: Row) -> SavedTarget:
    return SavedTarget.model_validate({**row._mapping, "url": masked(row.url), "has_secret": row.secret is not None})
