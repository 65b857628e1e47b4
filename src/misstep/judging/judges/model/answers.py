"""The shape of a model judge's answer. The schema that the model sees is strict; reading it back is forgiving."""

import math
from functools import lru_cache
from typing import Annotated, Any, Literal

from pydantic import AliasChoices, BaseModel, BeforeValidator, ConfigDict, Field, WithJsonSchema, create_model

from misstep.judging.evidence.asking import AS_TEXT, INTEGER, bounded, require_all
from misstep.judging.judges.judge import Judge
from misstep.wire.text import to_text
from misstep.wire.vocabulary import Result

MOST_QUOTES = 3

_VERDICT_WORDS = {"passed": "pass", "passes": "pass", "failed": "fail", "fails": "fail", "unsure": "uncertain"}
_ANSWER_FIELDS = {"pass_fail": "verdict", "category": "category", "number": "score"}


def _as_share(value: Any) -> float | None:
    """0.9, 90 or "90%". A verdict is not lost over an odd confidence."""
    try:
        number = float(str(value).rstrip("% "))
    except ValueError:
        return None
    share = number / 100 if number > 1 else number
    return share if math.isfinite(share) and 0 <= share <= 1 else None


def _as_quotes(value: object) -> list[object]:
    items = value if isinstance(value, list) else [value]
    return [
        {"quote": item} if isinstance(item, str) else item for item in items if item and isinstance(item, str | dict)
    ]


def _as_word(value: object) -> object:
    return value.strip(" \n.*\"'`").lower() if isinstance(value, str) else value


def _as_verdict(value: object) -> object:
    word = _as_word(value)
    return _VERDICT_WORDS.get(word, word) if isinstance(word, str) else word


class Cited(BaseModel):
    model_config = ConfigDict(json_schema_extra=require_all)

    step: Annotated[str, AS_TEXT, INTEGER] = Field("", validation_alias=AliasChoices("step", "step_id"))
    quote: Annotated[str, AS_TEXT, bounded(300)] = Field("", validation_alias=AliasChoices("quote", "text"))


class Opinion(BaseModel):
    """What every kind of answer holds. The reason comes first, so that the model thinks before it decides."""

    model_config = ConfigDict(json_schema_extra=require_all, allow_inf_nan=False)

    reason: Annotated[str, AS_TEXT, bounded(500)] = Field(
        "", validation_alias=AliasChoices("reason", "explanation", "reasoning", "rationale")
    )
    evidence: Annotated[list[Cited], BeforeValidator(_as_quotes)] = Field(
        [], validation_alias=AliasChoices("evidence", "quotes", "quote"), json_schema_extra={"maxItems": MOST_QUOTES}
    )
    summary: Annotated[str, AS_TEXT, bounded(120)] = ""
    answer: Any  # each kind of judge gives it a name and a type
    confidence: Annotated[float | None, BeforeValidator(_as_share), WithJsonSchema({"type": "number"})] = None


def schema_for(judge: Judge) -> type[Opinion]:
    return _schema(judge.result, judge.categories, judge.minimum, judge.maximum)


def result_of(judge: Judge, opinion: Opinion) -> Result:
    answer = opinion.answer
    if answer is None:
        return Result.UNCERTAIN
    if judge.result == "pass_fail":
        return Result(answer)
    if judge.result == "category":
        return Result.FAIL if answer in judge.failing_categories else Result.PASS
    too_low = judge.fail_below is not None and answer < judge.fail_below
    too_high = judge.fail_above is not None and answer > judge.fail_above
    return Result.FAIL if too_low or too_high else Result.PASS


@lru_cache(maxsize=256)
def _schema(result: str, categories: tuple[str, ...], minimum: float, maximum: float) -> type[Opinion]:
    answer: Any = Annotated[Literal["pass", "fail", "uncertain"], BeforeValidator(_as_verdict)]
    if result == "category":
        answer = _category_type(categories)
    elif result == "number":
        answer = Annotated[float, Field(ge=minimum, le=maximum)] | None
    names = AliasChoices(_ANSWER_FIELDS[result], "label", "result", "verdict")
    return create_model("Answer", __base__=Opinion, answer=(answer, Field(validation_alias=names)))


def _category_type(categories: tuple[str, ...]) -> Any:
    spelling = {_as_word(category): category for category in categories}

    def known(value: object) -> str | None:
        if value is None or value in categories:
            return value
        if (word := _as_word(to_text(value))) not in spelling:
            raise ValueError(f"expected one of {', '.join(categories)}")
        return spelling[word]

    choices = {"anyOf": [{"type": "string", "enum": list(categories)}, {"type": "null"}]}
    return Annotated[str | None, BeforeValidator(known), WithJsonSchema(choices)]
