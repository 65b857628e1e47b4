"""What every reading by a model shares: a count of its spend, and answers that are strict to ask and easy to read."""

from typing import Any, TypeVar

from pydantic import BaseModel, BeforeValidator, WithJsonSchema

from misstep.infra.llm.client import Llm
from misstep.infra.llm.failures import ModelFailure
from misstep.infra.llm.usage import Usage
from misstep.wire.text import to_text

BYTES_PER_TOKEN = 3.5  # between English prose (about 4) and JSON or other scripts (about 3)

AS_TEXT = BeforeValidator(lambda value: "" if value is None else to_text(value))
INTEGER = WithJsonSchema({"type": "integer"})

_Schema = TypeVar("_Schema", bound=BaseModel)


class Questioner:
    """Asks a model. `spent` is right however a question ends."""

    def __init__(self, llm: Llm) -> None:
        self._llm = llm
        self.spent = Usage()

    async def ask(self, *, instructions: str, prompt: str, schema: type[_Schema], max_tokens: int = 1_000) -> _Schema:
        try:
            answer = await self._llm.ask(instructions=instructions, prompt=prompt, schema=schema, max_tokens=max_tokens)
        except ModelFailure as failure:
            self.spent += failure.usage
            raise
        self.spent += answer.usage
        return answer.value


def bounded(length: int) -> WithJsonSchema:
    """Small models ramble until they run out of tokens unless the schema stops them. A longer text is still read."""
    return WithJsonSchema({"type": "string", "maxLength": length})


def require_all(schema: dict[str, Any]) -> None:
    """For `json_schema_extra`: the model must give every field, though reading its answer forgives a missing one."""
    schema.pop("description", None)
    schema.update(required=list(schema["properties"]), additionalProperties=False)
    for field in schema["properties"].values():
        field.pop("title", None)
        field.pop("default", None)
