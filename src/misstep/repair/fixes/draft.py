"""What a fix would change."""

from enum import StrEnum
from typing import Any, Self

from pydantic import Field, ValidationError, model_validator

from misstep.memory.drafts import LONGEST_VALUE, Draft, Segment, value_text
from misstep.repair.fixes.states import Vehicle
from misstep.wire.memory import EntryType, entry_name
from misstep.wire.shapes import InvalidFields, Request, Shape

OF_THE_AGENT = {"recorded_prompt", "versioned"}  # the fields of a draft that stay, whatever is written into it


class Lever(StrEnum):
    KNOWLEDGE = "knowledge"
    PROCEDURE = "procedure"
    CODE = "code"
    UNDETERMINED = "undetermined"


class Drafter(StrEnum):
    EVIDENCE = "evidence"
    MODEL = "model"
    PERSON = "person"


class NewEntry(Request):
    path: Segment
    key: Segment
    type: EntryType = EntryType.FACT
    value: Any = Field(description='Text, or any JSON. A procedure is `{"goal", "steps": [...], "verify"?}`.')

    @model_validator(mode="after")
    def _can_be_written(self) -> Self:
        try:
            Draft.model_validate({name: getattr(self, name) for name in NewEntry.model_fields})
        except ValidationError as error:
            raise ValueError(str(InvalidFields(error))) from None
        return self

    @property
    def name(self) -> str:
        return entry_name(self.path, self.key)

    @property
    def text(self) -> str:
        return value_text(self.value, self.type)


class EntryChange(NewEntry):
    before: str | None = Field(default=None, description="What the entry says without the fix; null if it is new.")

    @property
    def changes(self) -> bool:
        return self.text != self.before


class Handoff(Request):
    change: str = Field(min_length=1, max_length=10_000, description="What to change.")
    where: str = Field(default="", max_length=10_000, description="Where to look.")
    system_prompt: str | None = Field(
        default=None, max_length=LONGEST_VALUE, description="The instructions, once changed."
    )


class FixDraft(Shape):
    entries: list[EntryChange] = Field(default=[], description="Of a knowledge or procedure fix.")
    handoff: Handoff | None = None
    recorded_prompt: str | None = Field(default=None, description="The instructions under which the failing run ran.")
    versioned: bool = Field(
        default=True, description="A new agent version marks a handoff's change. Not so for a coding agent's logs."
    )
    drafter: Drafter = Drafter.EVIDENCE
    support: int = Field(default=0, description="The separate sessions whose evidence it rests on.")
    asks: str | None = Field(default=None, description="What a person has to add before it can be tested.")

    @property
    def vehicle(self) -> Vehicle:
        if self.handoff:
            return Vehicle.HANDOFF
        return Vehicle.MEMORY if any(entry.changes for entry in self.entries) else Vehicle.NONE

    @property
    def new_prompt(self) -> str | None:
        prompt = self.handoff.system_prompt if self.handoff else None
        return prompt if prompt and prompt.strip() != (self.recorded_prompt or "").strip() else None
