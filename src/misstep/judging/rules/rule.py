"""One thing that an agent's instructions tell it to do, or not to."""

from collections.abc import Collection
from functools import lru_cache
from hashlib import sha256
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from misstep.judging.rules.details import normal_words
from misstep.judging.rules.language import parse_binding
from misstep.wire.text import shorten

LONGEST_RULE = 4_000  # characters; a rule is a sentence, or a sentence with its list
MOST_RULES = 2_000  # ten times what the longest real instructions hold
LONGEST_TITLE = 100  # characters; with a few words before it, a title fits the name of a behavior


class Rule(BaseModel):
    """`Rule(text="...")` is complete: the id follows from the words."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    id: str = Field(
        default="", max_length=40, description="The same for the same words, in any version of the instructions."
    )
    text: str = Field(min_length=1, max_length=LONGEST_RULE, description="The words as written.")
    step: str | None = Field(default=None, description="The heading or numbered step that it stands under.")
    when: str | None = Field(
        default=None, description="The situation in which it applies, if the instructions give one."
    )
    binding: str | None = Field(default=None, description="What code checks, in the rule language.")
    bound_by: Literal["compiler", "person"] | None = Field(
        default=None, description="Who set the binding. `person` with no binding: someone took the compiled one off."
    )
    partial: bool = Field(default=False, description="The binding covers only a part of what the rule says.")
    required: bool = Field(default=False, description="A test run is incomplete if this rule goes unchecked.")
    enabled: bool = True

    @model_validator(mode="before")
    @classmethod
    def _fill_in(cls, fields: Any) -> Any:
        if not isinstance(fields, dict) or not isinstance(fields.get("text"), str):
            return fields
        setter = fields.get("bound_by") or ("person" if fields.get("binding") else None)
        return fields | {"id": fields.get("id") or rule_id(fields["text"][:LONGEST_RULE]), "bound_by": setter}

    @field_validator("binding")
    @classmethod
    def _is_in_the_language(cls, binding: str | None) -> str | None:
        if binding is None or not binding.strip():
            return None
        parse_binding(binding)
        return binding.strip()

    def __hash__(self) -> int:
        return hash(self.id)  # rules are keys of caches, and hashing every field is slow

    def bound_by_hand(self, binding: str | None) -> Self:
        """With a person's binding, or with none. Raises `InvalidInput` for one that is not in the language."""
        changes = {"binding": self._is_in_the_language(binding), "bound_by": "person", "partial": False}
        return self.model_copy(update=changes)


def title_of(text: str) -> str:
    """The start of a rule, to name it by. It ends with a whole word, in a script that has spaces."""
    cut = shorten(text, LONGEST_TITLE + 1)
    if len(cut) <= LONGEST_TITLE and not cut.endswith("…"):
        return cut
    words = cut[:LONGEST_TITLE].rpartition(" ")[0]
    return (words if len(words) > LONGEST_TITLE / 2 else cut[: LONGEST_TITLE - 1]).rstrip(",;:(…") + "…"


def rule_id(text: str, names: Collection[str] = ()) -> str:
    return _id_of(text, frozenset(name for name in names if name in text))


@lru_cache(maxsize=4_096)
def _id_of(text: str, names: frozenset[str]) -> str:
    return sha256(normal_words(text, names).encode(errors="replace")).hexdigest()[:12]
