"""The installation's settings: its model, prices, spend cap, redaction and sealing."""

import asyncio
import secrets
import time

from pydantic import BaseModel, Field

from misstep.accounts.callers import Role
from misstep.infra import spend
from misstep.infra.llm.failures import ModelFailure
from misstep.infra.llm.usage import Usage
from misstep.infra.models import MODEL, PRICES, ModelAccess, ModelSettings, Prices, access_with, find_model, need_model
from misstep.operations.operation import Call, Effect, operation
from misstep.runs.privacy import REDACTION, Redaction
from misstep.runs.redaction import Redactor
from misstep.runs.repricing import reprice
from misstep.runs.sealing import SEALING, Sealing
from misstep.wire.errors import InvalidInput
from misstep.wire.shapes import Request, Shape


class AllSettings(Shape):
    model: ModelSettings
    prices: Prices
    budget: spend.Budget
    redaction: Redaction
    sealing: Sealing


class ModelInUse(Shape):
    model: str | None = Field(description="Null: checks alone do the grading.")
    from_environment: bool


class ModelTest(Shape):
    ok: bool
    model: str
    message: str
    seconds: float


class TryRedaction(Redaction):
    text: str = Field(max_length=100_000)


class Redacted(Shape):
    text: str


class _Greeting(BaseModel):
    ready: bool


@operation("GET /settings", Effect.READ, Role.ADMIN)
def get_settings(call: Call, request: Request) -> AllSettings:
    """Read the installation's settings."""
    with call.read() as tx:
        return AllSettings(
            model=MODEL.get(tx),
            prices=PRICES.get(tx),
            budget=spend.BUDGET.get(tx),
            redaction=REDACTION.get(tx),
            sealing=SEALING.get(tx),
        )


@operation("GET /model", Effect.READ, Role.VIEWER)
def get_model_in_use(call: Call, request: Request) -> ModelInUse:
    """Say which model grades, if any."""
    with call.read() as tx:
        model = find_model(tx)
        return ModelInUse(model=model.name if model else None, from_environment=bool(model) and not MODEL.get(tx).model)


@operation("PUT /settings/model", Effect.WRITE, Role.ADMIN)
def set_model(call: Call, request: ModelSettings) -> ModelSettings:
    """Choose the model. Its API key comes from the server's environment, and is never stored."""
    if "model" in request.model_fields_set:  # the last model's server is not this one's
        request = request.model_copy(update={"base_url": request.base_url})
    with call.write() as tx:
        return MODEL.change(tx, request)


@operation("POST /settings/model/test", Effect.READ, Role.ADMIN)
def try_model(call: Call, request: ModelSettings) -> ModelTest:
    """Ask a model one short question, to see that it can be reached. Default: the model in use."""
    with call.read() as tx:
        model = access_with(tx, request, request.model) if request.model else need_model(tx, to="run this test")
    started = time.monotonic()
    with spend.metered(call.installation, purpose="model tests", model=model.name, estimates=[]) as meter:
        problem, usage = asyncio.run(_greet(model))
        meter.add(usage)
    message = problem or "The model answered in the form that judges need."
    return ModelTest(ok=problem is None, model=model.name, message=message, seconds=time.monotonic() - started)


@operation("PUT /settings/prices", Effect.WRITE, Role.ADMIN)
def set_prices(call: Call, request: Prices) -> Prices:
    """Set your own prices for models. Stored runs are priced again in the background."""
    with call.write() as tx:
        old, prices = PRICES.get(tx).models, PRICES.change(tx, request)
        reprice(tx, (name for name in old | prices.models if old.get(name) != prices.models.get(name)))
        return prices


@operation("PUT /settings/budget", Effect.WRITE, Role.ADMIN)
def set_budget(call: Call, request: spend.Budget) -> spend.Budget:
    """Set the monthly cap on what models may cost."""
    with call.write() as tx:
        return spend.BUDGET.change(tx, request)


@operation("PUT /settings/redaction", Effect.WRITE, Role.ADMIN)
def set_redaction(call: Call, request: Redaction) -> Redaction:
    """Choose what is redacted from runs that arrive from now on."""
    with call.write() as tx:
        return REDACTION.change(tx, request)


@operation("POST /settings/redaction/test", Effect.READ, Role.ADMIN)
def try_redaction(call: Call, request: TryRedaction) -> Redacted:
    """Show what these redaction settings would make of a text. Nothing is stored."""
    # With the installation's own salt, this would tell whether a guess is the value behind a stored placeholder.
    salt = secrets.token_bytes()
    redactor = Redactor(
        credentials=request.credentials, personal=request.personal, patterns=request.patterns, salt=salt
    )
    return Redacted(text=redactor.text(request.text))


@operation("PUT /settings/sealing", Effect.WRITE, Role.ADMIN)
def set_sealing(call: Call, request: Sealing) -> Sealing:
    """Choose how long a trace waits for more spans before it becomes a run."""
    with call.write() as tx:
        return SEALING.change(tx, request)


@operation("GET /spend", Effect.READ, Role.VIEWER)
def get_spend(call: Call, request: Request) -> spend.Spend:
    """What models have cost this month, against the cap."""
    with call.read() as tx:
        return spend.this_month(tx)


async def _greet(model: ModelAccess) -> tuple[str | None, Usage]:
    try:
        async with model.open() as llm:
            answer = await llm.ask(instructions="This is a connection test.", prompt="Are you ready?", schema=_Greeting)
    except ModelFailure as failure:
        return str(failure), failure.usage
    except InvalidInput as error:
        return str(error), Usage()
    return None, answer.usage
