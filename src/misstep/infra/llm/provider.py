"""One request through pydantic-ai, and what its errors mean. It takes seconds to import, so `Llm` loads it late."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pydantic_ai import exceptions
from pydantic_ai.direct import model_request
from pydantic_ai.messages import ModelRequest, ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models import Model, ModelRequestParameters, infer_model
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.settings import ModelSettings

from misstep.infra.llm import failures
from misstep.infra.llm.choice import ModelChoice
from misstep.wire.errors import InvalidInput
from misstep.wire.text import clean_text, shorten

THINKING_TOKENS = 4_000  # a reasoning model spends its output allowance on thinking first

_NO_TAGS = ("<\x00>", "</\x00>")
# Local servers have no error code for an overflow, only their own words.
_OVERFLOW = re.compile(
    r"context[ _](?:length|size|window)|maximum (?:context|model) length|too many (?:input )?tokens"
    r"|(?:prompt|input) is too long|input token count",
    re.IGNORECASE,
)
_ABOUT_THE_FORMAT = re.compile(r"response_format|json_schema|grammar|structured output", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class Reply:
    text: str
    cut_off: bool
    withheld: bool  # by the provider's content filter, or the model's own refusal
    input_tokens: int | None
    output_tokens: int | None
    cached_tokens: int


def build_model(choice: ModelChoice) -> Model:
    try:
        if choice.is_compatible_server:
            from misstep.infra.llm.compatible import compatible_model  # loads OpenAI's SDK, which others do without

            return compatible_model(choice)
        return infer_model(f"{choice.provider}:{choice.model_name}")
    except (exceptions.UserError, ImportError, ValueError) as error:
        # The library's advice goes on to its own Python classes, which our users never see.
        advice = re.split(r" or pass it| To try ", str(error))[0].rstrip(". \n")
        raise InvalidInput(f"The model {choice.name} cannot be used. {advice}.") from error


def verbatim(model: Model) -> Model:
    """The same model and connection, but with thinking tags left in: the library cuts them even out of JSON strings."""
    build: Callable[..., Model] = type(model)
    return build(model.model_name, provider=model.provider, profile={**model.profile, "thinking_tags": _NO_TAGS})


def settings_for(model: Model, *, max_tokens: int, timeout: float) -> ModelSettings:
    settings = ModelSettings(max_tokens=max_tokens, request_timeout=timeout, timeout=timeout, max_retries=0)
    if model.profile.get("supports_thinking"):
        settings["max_tokens"] += THINKING_TOKENS
    else:
        settings["temperature"] = 0
    return settings


async def send(
    model: Model, *, instructions: str, prompt: str, schema: dict[str, Any] | None, max_tokens: int, timeout: float
) -> Reply:
    """One attempt. With a schema, the server is asked to enforce it."""
    settings = settings_for(model, max_tokens=max_tokens, timeout=timeout)
    parameters = ModelRequestParameters()
    if schema is not None:
        output = OutputObjectDefinition(json_schema=schema, name="answer")
        parameters = ModelRequestParameters(output_mode="native", output_object=output, prompted_output_template=False)
    request = ModelRequest.user_text_prompt(prompt, instructions=instructions)
    response = await model_request(
        model, [request], model_settings=settings, model_request_parameters=parameters, instrument=False
    )
    counted = response.usage.input_tokens or response.usage.output_tokens
    return Reply(
        text=_written(response),
        cut_off=response.finish_reason == "length",
        withheld=response.finish_reason == "content_filter",
        input_tokens=response.usage.input_tokens if counted else None,
        output_tokens=response.usage.output_tokens if counted else None,
        cached_tokens=response.usage.cache_read_tokens,
    )


def _written(response: ModelResponse) -> str:
    pieces = []
    for part in response.parts:
        if isinstance(part, TextPart):
            pieces.append(part.content)
        elif isinstance(part, ToolCallPart):
            pieces.append(part.args if isinstance(part.args, str) else part.args_as_json_str())
    return "".join(pieces)


def retry_after(error: Exception) -> float | None:
    return error.retry_after if isinstance(error, exceptions.ModelAPIError) else None


def is_timeout(error: Exception) -> bool:
    return isinstance(error, exceptions.ModelRequestTimeout | exceptions.ModelTimeoutError)


def explain(error: Exception, choice: ModelChoice) -> failures.ModelFailure:
    """Our failure for whatever a request to the model raised, in words that say what to do."""
    said, name = _server_words(error), choice.name
    status = error.status_code if isinstance(error, exceptions.ModelHTTPError) else None
    if isinstance(error, exceptions.ModelAuthenticationError) or status in (401, 403):
        return failures.Refused(f"{name} refused the API key; check the provider's key variable ({said}).")
    if isinstance(error, exceptions.ModelQuotaExceededError):
        return failures.Refused(f"The quota or credit for {name} is spent ({said}).")
    if isinstance(error, exceptions.ModelNotFoundError) or status == 404:
        hint = ", and that MISSTEP_MODEL_BASE_URL ends in /v1" if choice.is_compatible_server else ""
        return failures.Refused(f"{name} was not found; check its name{hint} ({said}).")
    if isinstance(error, exceptions.ModelRateLimitError) or status == 429:
        return failures.RateLimited(f"{name} is rate limited; try later, or with fewer calls at once ({said}).")
    if isinstance(error, exceptions.ModelContextWindowExceededError) or status == 413 or _OVERFLOW.search(said):
        return failures.ContextOverflow(f"The prompt is too long for {name} ({said}).")
    if is_timeout(error):
        return failures.Unreachable(f"{name} did not answer in time; allow it longer, or make fewer calls at once.")
    if isinstance(error, exceptions.ModelConnectionError):
        hint = "MISSTEP_MODEL_BASE_URL and that the server is up" if choice.is_compatible_server else "the network"
        return failures.Unreachable(f"{name} could not be reached; check {hint}.")
    if (status is None or 400 <= status < 500 or _ABOUT_THE_FORMAT.search(said)) and status not in (408, 409):
        return failures.Rejected(f"The request to {name} failed ({said}).")
    return failures.Unreachable(f"The server of {name} is failing ({said}).")


def _server_words(error: Exception) -> str:
    if not isinstance(error, exceptions.ModelHTTPError):
        return clean_text(shorten(str(error) or type(error).__name__, 200))
    body = error.body
    while isinstance(body, dict) and (inner := body.get("error") or body.get("message") or body.get("detail")):
        body = inner
    return clean_text(shorten(f"HTTP {error.status_code}: {body}" if body else f"HTTP {error.status_code}", 200))
