"""A judge that an installation keeps: what it looks for, and which runs it grades unasked."""

import hashlib
import re
from datetime import datetime
from typing import Self

from pydantic import Field, model_validator

from misstep.infra.llm.choice import ModelChoice
from misstep.judging.judges.checks import validate_settings
from misstep.judging.judges.judge import Judge, JudgeName, JudgeOptions, Sentence

DEFAULT_SHARE = 0.15
NAME_WORDS = 5

_FILLER = frozenset("a an the agent assistant run when if is are it its that to of and or fails fail".split())


class Schedule(JudgeOptions):
    share: float = Field(
        DEFAULT_SHARE, ge=0, le=1, description="Of new runs, those that a model grades. Checks grade all."
    )
    enabled: bool = Field(True, description="A judge that is off keeps its history and grades nothing.")
    continuous: bool = Field(False, description="Grade new runs as they land. Otherwise only when asked.")


class JudgeChanges(Schedule):
    """Any of a judge's fields. Those left out stay as they are."""

    name: JudgeName | None = Field(None, description="Default: made from the description.")
    description: Sentence | None = Field(None, description="One sentence that says what fails a run.")


class JudgeSpec(Judge, Schedule):
    """One version of a judge."""


class _NewSpec(JudgeSpec):
    """What is being saved is held to today's checks and providers. What was saved long ago still has to load."""

    @model_validator(mode="after")
    def _can_grade(self) -> Self:
        if self.check is not None:
            validate_settings(self.check, self.check_settings)
        if self.model is not None:
            ModelChoice(self.model)
        return self


class ManagedJudge(JudgeSpec):
    id: int
    agent_id: int = Field(exclude=True)
    agent: str
    version: int
    created_at: datetime
    updated_at: datetime

    @property
    def spec(self) -> JudgeSpec:
        return JudgeSpec(**{name: getattr(self, name) for name in JudgeSpec.model_fields})


def apply_changes(changes: JudgeChanges, base: JudgeSpec | None = None) -> JudgeSpec:
    """Raises Pydantic's `ValidationError` if the result is not a whole judge."""
    given = changes.model_dump(include=changes.model_fields_set & set(JudgeChanges.model_fields))
    fields = (base.model_dump() if base else {}) | {
        name: value for name, value in given.items() if value is not None or name not in ("name", "description")
    }
    if "name" not in fields and "description" in fields:
        fields["name"] = name_from(fields["description"])
    return JudgeSpec(**dict(_NewSpec(**fields)))


def name_from(description: str) -> str:
    words = [word for word in re.findall(r"[^\W_]+", description.lower()) if word not in _FILLER]
    return "_".join(words[:NAME_WORDS])[:60] or "judge"


def is_sampled(run_id: str, share: float) -> bool:
    """Stable by run id. Judges with the same share pick the same runs, and a larger share keeps those of a smaller."""
    return int.from_bytes(hashlib.sha256(run_id.encode()).digest()[:6]) < share * 2**48
