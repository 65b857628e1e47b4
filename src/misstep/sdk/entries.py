"""What memory gives an agent. Words stay text and unknown fields are passed over, as a later server may add both."""

from dataclasses import dataclass, field, fields
from typing import Any

from misstep.sdk.snapshots import Json
from misstep.wire.memory import MAIN, entry_name


@dataclass(frozen=True, kw_only=True)
class Entry:
    """One version of an entry. `text` is its value as a prompt shows it."""

    id: int
    path: str
    key: str
    value: Any
    text: str = field(repr=False)
    type: str
    version: int
    branch: str
    room: str | None
    retired: bool
    confidence: float
    discredited: bool
    provenance: Json = field(repr=False)
    provenance_tier: int

    @property
    def name(self) -> str:
        return entry_name(self.path, self.key)

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True, kw_only=True)
class Briefing:
    """`text`, or `str(briefing)`, is ready for a prompt. The lists hold the same as data."""

    text: str = ""
    tokens: int = 0
    branch: str = MAIN
    entries: list[Entry] = field(default_factory=list)  # the validated ones first
    procedures: list[Entry] = field(default_factory=list)
    not_applicable: list[Json] = field(default_factory=list)
    discredited: list[Json] = field(default_factory=list)
    shifts: list[Json] = field(default_factory=list)
    notices: list[Json] = field(default_factory=list)

    def __str__(self) -> str:
        return self.text


def entry_in(answer: Json) -> Entry:
    return Entry(**{one.name: answer[one.name] for one in fields(Entry)})


def entries_in(answer: Json) -> list[Entry]:
    return [entry_in(item) for item in answer["items"]]


def briefing_in(answer: Json) -> Briefing:
    plain = ("text", "tokens", "branch", "not_applicable", "discredited", "shifts", "notices")
    return Briefing(
        **{name: answer[name] for name in plain},
        entries=[entry_in(one) for one in answer["validated"] + answer["entries"]],
        procedures=[entry_in(one) for one in answer["procedures"]],
    )
