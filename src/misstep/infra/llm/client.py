"""Asking a model for a typed answer, with bounded concurrency, back-off, and a count of what it cost."""

import asyncio
import json
import random
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

from pydantic import BaseModel

from misstep.infra.llm import prices
from misstep.infra.llm.choice import Limits, ModelChoice
from misstep.infra.llm.dialogue import Dialogue, Move
from misstep.infra.llm.failures import (
    ContextOverflow,
    CutOff,
    ModelFailure,
    Outage,
    RateLimited,
    Refused,
    Rejected,
    Unreachable,
    Unreadable,
)
from misstep.infra.llm.interrupting import unless_interrupted
from misstep.infra.llm.parsing import Schema, parse_answer
from misstep.infra.llm.prompts import fill, load_prompt
from misstep.infra.llm.usage import Usage

if TYPE_CHECKING:
    from pydantic_ai.models import Model

    from misstep.infra.llm.provider import Reply

MORE_ROOM = 4  # times the first allowance, for an answer that was cut off
SMALLEST_CONTEXT = 2_000  # tokens; a shorter exchange cannot have filled any model's context
RATE_LIMITED_ATTEMPTS = 8  # the doubling waits then span the minute over which providers count
UNREACHABLE_ATTEMPTS = 4  # rides out a dropped connection or a short overload
TIMED_OUT_ATTEMPTS = 2  # each has already cost the whole timeout
LONGEST_WAIT_SECONDS = 90  # a longer Retry-After means a daily limit, which waiting will not fix
FAILURES_BEFORE_PAUSE = 3  # calls in a row, each with all its attempts
PAUSE_SECONDS = 300  # calls fail at once meanwhile, so a dead server costs seconds and not hours

_Result = TypeVar("_Result")
_ATTEMPTS: dict[type[ModelFailure], int] = {RateLimited: RATE_LIMITED_ATTEMPTS, Unreachable: UNREACHABLE_ATTEMPTS}


@dataclass(frozen=True, kw_only=True)
class Answer(Generic[Schema]):
    value: Schema
    usage: Usage  # of every attempt


@dataclass(kw_only=True)
class _Question:
    """One `ask`, as it changes from attempt to attempt."""

    instructions: str
    prompt: str
    schema: dict[str, Any]
    max_tokens: int
    spent: Usage = field(default_factory=Usage)


class Llm:
    """A client for one model on one event loop: `async with Llm(choice) as llm`.

    Making one raises `InvalidInput` if the provider is unknown or its key is not set.
    """

    def __init__(
        self, choice: ModelChoice, limits: Limits | None = None, *, overrides: prices.PriceOverrides | None = None
    ) -> None:
        from misstep.infra.llm import provider

        self.choice = choice
        self.limits = limits or Limits()
        self.model: Model = provider.build_model(choice)  # for callers that run a pydantic-ai agent on it
        self.overflowed_at: int | None = None  # characters in the shortest prompt that was too long
        self.outage: Outage | None = None  # the latest failure that was no prompt's fault
        self._provider = provider
        self._verbatim_model = provider.verbatim(self.model)
        self._overrides = overrides or {}
        self._slots = asyncio.Semaphore(self.limits.concurrency)
        self._enforces_schemas = self.model.profile.get("supports_json_schema_output", False)
        self._outages_in_a_row = 0
        self._paused_until = 0.0

    async def __aenter__(self) -> Self:
        await self.model.__aenter__()
        return self

    async def __aexit__(self, *_exception: object) -> None:
        await self.model.__aexit__(None, None, None)

    async def ask(
        self, *, instructions: str, prompt: str, schema: type[Schema], max_tokens: int = 1_000
    ) -> Answer[Schema]:
        """Raises a `ModelFailure`, which carries the usage spent."""
        json_schema = _json_schema(schema)
        template = load_prompt(__package__, "answer_format")
        instructions = fill(template, instructions=instructions, schema=json.dumps(json_schema, ensure_ascii=False))
        question = _Question(instructions=instructions, prompt=prompt, schema=json_schema, max_tokens=max_tokens)
        # The slot is kept while backing off, so that a rate limit slows every caller.
        async with self._slots:
            try:
                return Answer(value=await unless_interrupted(self._answer(question, schema)), usage=question.spent)
            except ModelFailure as failure:
                if isinstance(failure, ContextOverflow):
                    self.overflowed_at = min(self.overflowed_at or len(prompt), len(prompt))
                failure.usage = question.spent
                raise

    async def converse(self, dialogue: Dialogue, on_text: Callable[[str], None]) -> Move:
        """The model's next move. `on_text` hears its whole text so far, anew with each attempt."""
        from misstep.infra.llm.streaming import stream

        timeout = self.limits.timeout_seconds
        async with self._slots:
            return await unless_interrupted(
                self._attempted(lambda: stream(self.model, dialogue, on_text, timeout=timeout, price=self.usage))
            )

    def usage(self, input_tokens: int | None, output_tokens: int | None, cached_tokens: int | None = None) -> Usage:
        return prices.usage_of(self.choice, self._overrides, input_tokens, output_tokens, cached_tokens)

    def explain(self, error: Exception) -> ModelFailure:
        """The failure to show for an error raised by a pydantic-ai agent that runs on `model`."""
        return self._provider.explain(error, self.choice)

    async def _answer(self, question: _Question, schema: type[Schema]) -> Schema:
        try:
            return parse_answer(await self._whole_text(question), schema, prompt=question.prompt)
        except Unreadable as problem:
            question.prompt = fill(load_prompt(__package__, "ask_again"), prompt=question.prompt, problem=str(problem))
        try:
            return parse_answer(await self._whole_text(question), schema, prompt=question.prompt)
        except Unreadable as problem:
            raise Unreadable(f"The answer of {self.choice.name} could not be read, twice: {problem}.") from None

    async def _whole_text(self, question: _Question) -> str:
        reply = await self._reply(question)
        if reply.cut_off:
            question.max_tokens *= MORE_ROOM
            reply = await self._reply(question)
        if reply.cut_off and _filled_the_context(reply, question.max_tokens):
            raise ContextOverflow(f"The prompt left {self.choice.name} no room in its context for an answer.")
        if reply.cut_off:
            raise CutOff(f"The answer of {self.choice.name} was cut off, also at {question.max_tokens:,} tokens.")
        if reply.withheld:
            raise Rejected(f"{self.choice.name} declined to answer, or its content filter withheld the answer.")
        return reply.text

    async def _reply(self, question: _Question) -> "Reply":
        if not self._enforces_schemas:
            return await self._send(question, enforce=False)
        try:
            return await self._send(question, enforce=True)
        except Rejected:
            # Servers word "no response_format here" in many ways. The proof is that the request works without it.
            reply = await self._send(question, enforce=False)
            self._enforces_schemas = False
            return reply

    async def _send(self, question: _Question, *, enforce: bool) -> "Reply":
        reply: Reply = await self._attempted(
            lambda: self._provider.send(
                self._verbatim_model,
                instructions=question.instructions,
                prompt=question.prompt,
                schema=question.schema if enforce else None,
                max_tokens=question.max_tokens,
                timeout=self.limits.timeout_seconds,
            )
        )
        question.spent += self.usage(reply.input_tokens, reply.output_tokens, reply.cached_tokens)
        return reply

    async def _attempted(self, attempt: Callable[[], Awaitable[_Result]]) -> _Result:
        attempts = 0
        while True:
            if self.outage and time.monotonic() < self._paused_until:
                raise type(self.outage)(str(self.outage))
            attempts += 1
            try:
                result = await attempt()
            except Exception as error:  # a server that answers nonsense makes the providers' SDKs raise anything
                await self._wait_or_give_up(error, attempts)
            else:
                self._outages_in_a_row = 0
                return result

    async def _wait_or_give_up(self, error: Exception, attempts: int) -> None:
        failure = self.explain(error)
        allowed = _ATTEMPTS.get(type(failure), 1)
        if self._provider.is_timeout(error):
            allowed = TIMED_OUT_ATTEMPTS
        backoff = self.limits.backoff_seconds * 2 ** (attempts - 1) * random.uniform(1, 1.25)
        wait = self._provider.retry_after(error) or backoff
        if attempts < allowed and wait <= LONGEST_WAIT_SECONDS:
            await asyncio.sleep(wait)
            return
        if isinstance(failure, Outage):
            self.outage = failure
            self._outages_in_a_row += 1
            if isinstance(failure, Refused) or self._outages_in_a_row >= FAILURES_BEFORE_PAUSE:
                self._paused_until = time.monotonic() + PAUSE_SECONDS
        raise failure from error


def _filled_the_context(reply: "Reply", max_tokens: int) -> bool:
    """Local servers accept a prompt that only just fits, then stop the answer far short of its allowance."""
    if reply.input_tokens is None or reply.output_tokens is None:
        return False
    return reply.output_tokens < max_tokens / 2 and reply.input_tokens + reply.output_tokens >= SMALLEST_CONTEXT


@lru_cache(maxsize=256)
def _json_schema(schema: type[BaseModel]) -> dict[str, Any]:
    return schema.model_json_schema()
