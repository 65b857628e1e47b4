"""The shape of a model's answer about rules. The schema that it sees is strict; reading it back is forgiving."""

import re
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, WithJsonSchema

from misstep.judging.rules.results import RuleStatus
from misstep.wire.text import to_text

_ANSWERS = (RuleStatus.BROKEN, RuleStatus.FOLLOWED, RuleStatus.NOT_APPLICABLE)
_STATUSES = {status.value: status for status in _ANSWERS} | {
    **dict.fromkeys(("violated", "failed"), RuleStatus.BROKEN),
    **dict.fromkeys(("kept", "passed"), RuleStatus.FOLLOWED),
    **dict.fromkeys(("n_a", "did_not_apply", "didn_t_apply"), RuleStatus.NOT_APPLICABLE),
}
_AS_TEXT = BeforeValidator(lambda value: "" if value is None else to_text(value))
_INTEGER = WithJsonSchema({"type": "integer"})
_SENTENCE = WithJsonSchema({"type": "string", "maxLength": 300})  # small models ramble unless the schema stops them


def _require_all(schema: dict[str, Any]) -> None:
    schema.pop("description", None)
    schema.update(required=list(schema["properties"]), additionalProperties=False)
    for field in schema["properties"].values():
        field.pop("default", None)


class RuleAnswer(BaseModel):
    """The reason comes before the status, so that the model thinks before it decides."""

    model_config = ConfigDict(json_schema_extra=_require_all)

    rule: Annotated[str, _AS_TEXT, _INTEGER] = ""
    reason: Annotated[str, _AS_TEXT, _SENTENCE] = ""
    status: Annotated[str, _AS_TEXT, WithJsonSchema({"type": "string", "enum": [one.value for one in _ANSWERS]})] = ""
    step: Annotated[str, _AS_TEXT, _INTEGER] = ""
    quote: Annotated[str, _AS_TEXT, _SENTENCE] = ""

    @property
    def number(self) -> int | None:
        found = re.search(r"\d{1,6}", self.rule)
        return int(found[0]) if found else None

    @property
    def known_status(self) -> RuleStatus | None:
        return _STATUSES.get("_".join(re.findall("[a-z]+", self.status.lower())))


class RuleAnswers(BaseModel):
    model_config = ConfigDict(json_schema_extra=_require_all)

    results: list[RuleAnswer]
