"""The words of a report, from the files under `wording/`."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

from misstep.infra.llm.prompts import fill, slots_in
from misstep.judging.diagnostics.report import Intervention, Pattern, Severity

MOST_RECOMMENDATIONS = 3


@dataclass(frozen=True, kw_only=True)
class Advice:
    intervention: Intervention
    action: str
    rationale: str
    needs: frozenset[str]  # the facts that its words name


@dataclass(frozen=True, kw_only=True)
class FaultKind:
    pattern: Pattern
    severity: Severity
    title: str
    what: str  # one occurrence, for a developer
    plainly: str  # for the summary, after "it"
    advice: tuple[Advice, ...]  # the least effort first

    def advice_for(self, facts: Mapping[str, str]) -> list[Advice]:
        """Advice that names something unknown, such as a tool, is left out."""
        return [one for one in self.advice if one.needs <= facts.keys()][:MOST_RECOMMENDATIONS]


@cache
def fault_kinds() -> dict[str, FaultKind]:
    return {name: _kind(table) for name, table in _file("kinds").items()}


def phrase(table: str, name: str, /, **facts: object) -> str:
    """A sentence of `wording/report.toml`."""
    text: str = _file("report")[table][name]
    return fill(text, **{slot: str(value) for slot, value in facts.items()}) if facts else text


def listed(items: list[str]) -> str:
    """ "a, b and c"."""
    return phrase("lists", "and", first=", ".join(items[:-1]), last=items[-1]) if items[1:] else "".join(items)


def _kind(table: dict[str, Any]) -> FaultKind:
    advice = [
        Advice(intervention=Intervention(name), action=action, rationale=why, needs=frozenset(slots_in(action + why)))
        for name, action, why in table["advice"]
    ]
    return FaultKind(
        pattern=Pattern(table["pattern"]),
        severity=Severity(table["severity"]),
        title=table["title"],
        what=table.get("what", "{{reason}}"),
        plainly=table["plainly"],
        advice=tuple(sorted(advice, key=lambda one: list(Intervention).index(one.intervention))),
    )


@cache
def _file(name: str) -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("wording", f"{name}.toml").read_text(encoding="utf-8"))
