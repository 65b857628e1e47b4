"""A judge's fields as the texts of the editor's form, and back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from misstep.fronts.web.typed import lines_of
from misstep.operations.judges import CheckView
from misstep.wire.errors import InvalidInput

Texts = dict[str, str]

_PLAIN = ("name", "description", "rubric", "result", "model", "check", "enabled", "continuous")
_OF_RESULT: dict[str, dict[str, object]] = {
    "category": {"categories": [], "failing_categories": []},
    "number": {"minimum": 0, "maximum": 100, "fail_below": None, "fail_above": None},
}
_SHARE_DIGITS = 10  # 0.07 * 100 is not 7
_FILTER_PARTS = ("kind", "name", "errored")

# A change to any other field may change a verdict.
SCHEDULING = frozenset({"name", "share", "enabled", "continuous"})


@dataclass(frozen=True, kw_only=True)
class Setting:
    """One setting of a check, from its JSON Schema."""

    name: str
    field: str  # the form holds every check's settings, so its names say whose they are
    schema: Mapping[str, Any]

    @property
    def kind(self) -> str:
        return str(self.schema.get("type", "string"))

    def read(self, text: str) -> object:
        """What cannot be read stays text, for the check to refuse in its own words."""
        if self.kind == "array":
            return lines_of(text)
        if not text.strip():
            return self.schema.get("default")
        if self.kind == "boolean":
            return text == "true"
        return _number(text) if self.kind in ("integer", "number") else text


def settings_of(check: CheckView) -> list[Setting]:
    return [
        Setting(name=name, field=f"{check.name}.{name}", schema=schema)
        for name, schema in check.settings.get("properties", {}).items()
    ]


def to_texts(judge: Mapping[str, Any], checks: Sequence[CheckView]) -> Texts:
    """`judge` has every field, as the API writes it."""
    texts = {name: _text(judge[name]) for name in (*_PLAIN, *_OF_RESULT["category"], *_OF_RESULT["number"])}
    texts["share"] = _text(round(judge["share"] * 100, _SHARE_DIGITS))
    texts |= {f"step_filter.{part}": _text((judge["step_filter"] or {}).get(part)) for part in _FILTER_PARTS}
    for check in checks:
        chosen = judge["check_settings"] if check.name == judge["check"] else {}
        texts |= {one.field: _text(chosen.get(one.name, one.schema.get("default"))) for one in settings_of(check)}
    return texts


def from_texts(texts: Texts, checks: Sequence[CheckView], *, saved: Mapping[str, Any]) -> dict[str, Any]:
    """The fields whose text differs from the `saved` judge's, so that what was not touched stays exactly as it is."""
    now, before = (_read(one, checks) for one in (texts, to_texts(saved, checks)))
    return {name: value for name, value in now.items() if value != before[name]}


def _read(texts: Texts, checks: Sequence[CheckView]) -> dict[str, Any]:
    fields: dict[str, Any] = {name: texts[name].strip() or None for name in _PLAIN}
    fields["description"] = texts["description"]  # an empty one is to be refused, and null would mean "as it is"
    fields["share"] = _share(texts["share"])
    for result, defaults in _OF_RESULT.items():
        for name, default in defaults.items():
            text = texts[name].strip() if result == texts["result"] else ""
            fields[name] = (lines_of(text) if result == "category" else _number(text)) if text else default
    parts = {part: text for part in _FILTER_PARTS if (text := texts[f"step_filter.{part}"].strip())}
    return fields | {"step_filter": parts or None, "check_settings": _check_settings(texts, checks)}


def _check_settings(texts: Texts, checks: Sequence[CheckView]) -> dict[str, object]:
    """Those left at their default are left out, so that they follow a later release's."""
    settings = [one for check in checks if check.name == texts["check"] for one in settings_of(check)]
    return {one.name: value for one in settings if (value := one.read(texts[one.field])) != one.schema.get("default")}


def _share(percent: str) -> float:
    number = _number(percent.strip().removesuffix("%"))
    if isinstance(number, str) or not 0 <= number <= 100:
        raise InvalidInput("The share of runs is a percentage, from 0 to 100.")
    return round(number / 100, _SHARE_DIGITS)


def _number(text: str) -> float | str:
    try:
        number = float(text)
    except ValueError:
        return text
    return int(number) if number.is_integer() else number


def _text(value: object) -> str:
    if isinstance(value, list):
        return "\n".join(map(str, value))
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    return "" if value is None else str(value)
