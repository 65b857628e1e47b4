"""A target as a suite file describes it. Keys and secrets are named by their environment variables, never written."""

import os
import sys
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from misstep.infra.outbound.webhooks import HttpAddress, masked
from misstep.repair.testing.cases import tool_records
from misstep.repair.testing.targets.endpoint import EndpointTarget
from misstep.repair.testing.targets.function import FunctionTarget
from misstep.repair.testing.targets.target import Target
from misstep.repair.testing.targets.webhook import WebhookTarget
from misstep.wire.errors import InvalidInput
from misstep.wire.runs import ToolRecord
from misstep.wire.shapes import Request

SECRET_VARIABLE = "MISSTEP_REPLAY_SECRET"

_OPTIONS = {
    "function": {"python", "call_tools"},
    "endpoint": {"model", "api_key_env", "system_prompt", "tools", "settings"},
    "webhook": {"secret_env", "agent"},
}


class TargetSettings(Request):
    function: str | None = None
    python: str | None = None
    call_tools: bool = False

    endpoint: HttpAddress | None = None
    model: str | None = None
    api_key_env: str | None = None
    system_prompt: str | None = None
    tools: Annotated[list[ToolRecord] | None, BeforeValidator(tool_records)] = None
    settings: dict[str, Any] = Field(default={})

    webhook: HttpAddress | None = None
    secret_env: str | None = None
    agent: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_one_word(cls, value: object) -> object:
        return {"webhook" if "://" in value else "function": value.strip()} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        kinds = [kind for kind in _OPTIONS if getattr(self, kind)]
        if len(kinds) != 1:
            raise ValueError('give exactly one of "function", "endpoint" and "webhook"')
        if foreign := set(self.model_dump(exclude_defaults=True)) - _OPTIONS[kinds[0]] - {kinds[0]}:
            raise ValueError(f'"{min(foreign)}" does not go with "{kinds[0]}"')
        if self.endpoint and not self.model:
            raise ValueError('an "endpoint" needs the "model" to ask for')
        return self

    def __str__(self) -> str:
        if self.endpoint:
            return f"{self.model} at {masked(self.endpoint)}"
        return masked(self.webhook) if self.webhook else str(self.function)

    def build(self, folder: Path, instructions: str | None) -> Target:
        """`instructions` are the system prompt of an endpoint that has none. Raises `InvalidInput`."""
        if self.endpoint:
            return EndpointTarget(
                url=self.endpoint,
                model=self.model or "",
                api_key=_secret(self.api_key_env, "api_key_env") if self.api_key_env else None,
                system_prompt=self.system_prompt or instructions,
                tools=self.tools,
                settings=self.settings,
            )
        if self.webhook:
            secret = _secret(self.secret_env, "secret_env") if self.secret_env else os.environ.get(SECRET_VARIABLE)
            return WebhookTarget(url=self.webhook, secret=secret or None, agent=self.agent)
        python = self.python or sys.executable
        return FunctionTarget(
            function=self.function or "",
            folder=folder,
            python=str(folder.absolute() / python) if Path(python).name != python else python,
            call_tools=self.call_tools,
        )


def _secret(variable: str, setting: str) -> str:
    value = os.environ.get(variable, "").strip()
    if not value and not (variable.isidentifier() and variable.isupper()):  # it may be the key itself: do not show it
        raise InvalidInput(f'"{setting}" takes the name of an environment variable that is set, and not its value.')
    if not value:
        raise InvalidInput(f'The environment variable {variable}, which "{setting}" names, is not set.')
    if not (value.isascii() and value.isprintable()):
        raise InvalidInput(f"The environment variable {variable} holds a character that no key has; copy it again.")
    return value
