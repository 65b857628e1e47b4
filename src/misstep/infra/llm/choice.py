"""Which model to use. One is used only when a person names it, never because a key is in the environment."""

from dataclasses import dataclass
from typing import Self
from urllib.parse import urlsplit

from misstep.infra.settings import model_variables
from misstep.wire.errors import InvalidInput

_OPENAI_PROVIDERS = ("openai", "openai-chat")


@dataclass(frozen=True)
class ModelChoice:
    name: str  # provider:model, as pydantic-ai spells it
    base_url: str | None = None  # with openai:NAME, a Chat Completions server; other providers ignore it

    def __post_init__(self) -> None:
        if not self.provider or not self.model_name:
            raise InvalidInput(
                f'The model "{self.name}" is not written as provider:model. Examples: openai:gpt-6-luna, '
                "anthropic:claude-haiku-5-5, google:gemini-3.8-flash."
            )
        if self.base_url is not None and not _is_web_address(self.base_url):
            raise InvalidInput(
                f'MISSTEP_MODEL_BASE_URL is "{self.base_url}"; expected an address such as http://localhost:11434/v1.'
            )

    @classmethod
    def from_environment(cls, name: str | None = None) -> Self | None:
        """The model called `name`, else the one in MISSTEP_MODEL, else None."""
        default, base_url = model_variables()
        name = default if name is None else name.strip()
        return cls(name, base_url) if name else None

    @property
    def provider(self) -> str:
        return self.name.partition(":")[0].lower()

    @property
    def model_name(self) -> str:
        return self.name.partition(":")[2]

    @property
    def is_compatible_server(self) -> bool:
        return self.base_url is not None and self.provider in _OPENAI_PROVIDERS


@dataclass(frozen=True, kw_only=True)
class Limits:
    """How hard a client leans on a model."""

    concurrency: int = 4  # within the lowest paid rate limits, and what a local server batches
    timeout_seconds: float = 120  # for one request; a reasoning model needs a minute on a long run
    backoff_seconds: float = 0.5  # the first wait; it doubles


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
