"""The shape of a model's answer about rules. The schema that it sees is strict; reading it back is forgiving."""

import re
from typing import Annotated

from pydantic import BaseModel, ConfigDict, WithJsonSchema

from misstep.judging.evidence.asking import AS_TEXT, INTEGER, bounded, require_all
from misstep.judging.rules.results import RuleStatus

_ANSWERS = (RuleStatus.BROKEN, RuleStatus.FOLLOWED, RuleStatus.NOT_APPLICABLE)
_STATUSES = {status.value: status for status in _ANSWERS} | {
    **dict.fromkeys(("violated", "failed"), RuleStatus.BROKEN),
    **dict.fromkeys(("kept", "passed"), RuleStatus.FOLLOWED),
    **dict.fromkeys(("n_a", "did_not_apply", "didn_t_apply"), RuleStatus.NOT_APPLICABLE),
}


class RuleAnswer(BaseModel):
    """The reason comes before the status, so that the model thinks before it decides."""

    model_config = ConfigDict(json_schema_extra=require_all)

    rule: Annotated[str, AS_TEXT, INTEGER] = ""
    reason: Annotated[str, AS_TEXT, bounded(300)] = ""
    status: Annotated[str, AS_TEXT, WithJsonSchema({"type": "string", "enum": [one.value for one in _ANSWERS]})] = ""
    step: Annotated[str, AS_TEXT, INTEGER] = ""
    quote: Annotated[str, AS_TEXT, bounded(300)] = ""

    @property
    def number(self) -> int | None:
        found = re.search(r"\d{1,6}", self.rule)
        return int(found[0]) if found else None

    @property
    def known_status(self) -> RuleStatus | None:
        return _STATUSES.get("_".join(re.findall("[a-z]+", self.status.lower())))


class RuleAnswers(BaseModel):
    model_config = ConfigDict(json_schema_extra=require_all)

    results: list[RuleAnswer]
