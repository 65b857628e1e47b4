"""The bases of everything that the API takes and gives."""

import re
from datetime import UTC, datetime
from typing import Annotated, Generic, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints, ValidationError

from misstep.wire.errors import InvalidInput
from misstep.wire.text import shorten

Item = TypeVar("Item")

# Pydantic's names for the types of a union, which it puts among a field's.
_ALTERNATIVE = re.compile(
    r"str|int|float|bool|constrained-\w+|(?:[\w-]*(?:enum|literal|function)[\w-]*|list|dict)\[.*\]"
)
PROBLEMS_SHOWN = 5  # enough to mend a request by; a long list hides the first cause

_EARLIEST, _LATEST = datetime(1970, 1, 1, tzinfo=UTC), datetime(9001, 1, 1, tzinfo=UTC)


def _in_utc(moment: datetime) -> datetime:
    moment = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    if not _EARLIEST <= moment < _LATEST:
        raise ValueError("the year must be from 1970 to 9000, in UTC")
    return moment.astimezone(UTC)


Moment = Annotated[datetime, AfterValidator(_in_utc)]  # a time with no zone is UTC
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
Number = Annotated[int, Field(ge=0, le=2**31 - 1)]  # an id or a count that fits both databases


class Shape(BaseModel):
    # Most shapes are never used in a given process, so building each on first use keeps the start quick.
    model_config = ConfigDict(defer_build=True, from_attributes=True, allow_inf_nan=False)


class Request(Shape):
    """An operation's input. A misspelt field is refused, since ignoring a filter would give a wrong answer."""

    model_config = ConfigDict(extra="forbid")


class OneAgent(Request):
    agent: Name


class PageRequest(Request):
    limit: int = Field(50, ge=1, le=1000, description="The most items to return.")
    cursor: str | None = Field(None, max_length=500, description="`next_cursor` of the page before.")


class Page(Shape, Generic[Item]):
    items: list[Item]
    next_cursor: str | None = None


class Done(Shape):
    """The answer of an operation that has nothing to show."""

    ok: bool = True


class InvalidFields(InvalidInput):
    """A failed validation in plain words. `fields` lets a form put each cause beside its input."""

    def __init__(self, error: ValidationError) -> None:
        causes: dict[str, list[str]] = {}
        for problem in error.errors(include_url=False)[:PROBLEMS_SHOWN]:
            name = ".".join(part for part in map(str, problem["loc"]) if not _ALTERNATIVE.fullmatch(part))
            causes.setdefault(shorten(name, 100), []).append(_cause(problem["type"], problem["msg"]))
        self.fields = {name: _either(found) for name, found in causes.items()}
        super().__init__("; ".join(f'"{name}": {cause}' if name else cause for name, cause in self.fields.items()))

    @property
    def members(self) -> dict[str, object]:
        return {"fields": self.fields}


def _either(causes: list[str]) -> str:
    first, *others = dict.fromkeys(causes)
    return " or ".join([first, *(cause.removeprefix("Input should be ") for cause in others)])


def _cause(kind: str, message: str) -> str:
    if kind == "extra_forbidden":
        return "there is no such field; check its spelling"
    return message.removeprefix("Value error, ")
