"""From sightings to findings: a fault is charged once, and its repeats are one finding."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC
from hashlib import sha256

from misstep.infra.llm.prompts import fill
from misstep.judging.diagnostics.conversation import Conversation
from misstep.judging.diagnostics.health import WEIGHTS, cost
from misstep.judging.diagnostics.phrasing import fault_kinds, phrase
from misstep.judging.diagnostics.report import Citation, Finding, Pattern, Recommendation, Severity
from misstep.judging.diagnostics.signs import Sighting
from misstep.wire.text import shorten
from misstep.wire.vocabulary import Engine

HABIT = 3  # occurrences from which a fault is one step more severe, up to high
SHOWN = 3  # occurrences whose evidence is given; more of the same proves nothing new
MOST_PER_PATTERN = 4  # findings; past it those of one kind are joined, so that a long session stays readable
_QUOTED = 160  # characters of a quote within a sentence
_LONGEST_FACT = 400

_SUBJECTS = ("tool", "argument", "source", "judge")
_NEXT_SEVERITY = {Severity.LOW: Severity.MEDIUM, Severity.MEDIUM: Severity.HIGH}

_Group = list[Sighting]


@dataclass(frozen=True, kw_only=True)
class Advised:
    finding: Finding
    recommendations: list[Recommendation]


def findings_from(conversation: Conversation, sightings: Iterable[Sighting]) -> list[Advised]:
    """The costliest first."""
    charged = sorted(_charged_once(conversation, sightings), key=lambda one: _position(conversation, one))
    return sorted(map(_advised, _grouped(charged)), key=lambda one: -cost(one.finding))


def _position(conversation: Conversation, sighting: Sighting) -> int:
    return conversation.position_of(sighting.citations[0]) or 0


def _severity(sighting: Sighting) -> Severity:
    return sighting.severity or fault_kinds()[sighting.kind].severity


def _charged_once(conversation: Conversation, sightings: Iterable[Sighting]) -> Iterator[Sighting]:
    """Of the sightings that blame the same call or the same words, the gravest stands. On a tie, code's does."""
    blamed: dict[tuple[str, str], list[tuple[Citation, Sighting]]] = defaultdict(list)
    for sighting in sorted(
        sightings, key=lambda one: (-WEIGHTS[_severity(one)], one.engine is Engine.MODEL, -one.confidence)
    ):
        own = _blamed_by(sighting)
        if not any(
            conversation.step_of(one).is_call or (other.start < one.end and one.start < other.end)
            for one in own
            for other, charged in blamed[one.run_id, one.step_id]
            if not _are_apart(sighting, charged)
        ):
            for citation in own:
                blamed[citation.run_id, citation.step_id].append((citation, sighting))
            yield sighting


def _are_apart(one: Sighting, other: Sighting) -> bool:
    """One sentence can break two rules, and a rule that code checks is never about whether the words are true."""
    rules = [sighting for sighting in (one, other) if sighting.kind == "broken_rule"]
    if len(rules) == 2:
        return all(one.facts.get(name) != other.facts.get(name) for name in ("rule", "reason"))
    patterns = {fault_kinds()[sighting.kind].pattern for sighting in (one, other)}
    return any(rule.engine is Engine.CHECK for rule in rules) and Pattern.HALLUCINATION_BURST in patterns


def _blamed_by(sighting: Sighting) -> list[Citation]:
    """The further calls of a storm or a cascade, and the further refusals of a loop, belong to the same fault."""
    pattern = fault_kinds()[sighting.kind].pattern
    first, *rest = sighting.citations
    if pattern is Pattern.TOOL_MISUSE:
        return [first, *(one for one in rest if one.field in ("input", "name"))]
    return [first, *rest] if pattern is Pattern.REFUSAL_LOOP else [first]


def _grouped(sightings: list[Sighting]) -> Iterator[_Group]:
    by_pattern: dict[Pattern, list[Sighting]] = defaultdict(list)
    for sighting in sightings:
        by_pattern[fault_kinds()[sighting.kind].pattern].append(sighting)
    for alike in by_pattern.values():
        habits = list(dict.fromkeys(map(_habit, alike)))
        own, groups = set(habits[:MOST_PER_PATTERN]), defaultdict(list)
        for sighting in alike:
            groups[_habit(sighting) if _habit(sighting) in own else (sighting.kind,)].append(sighting)
        yield from groups.values()


def _habit(sighting: Sighting) -> tuple[str, ...]:
    if "rule" in sighting.facts:
        return sighting.kind, sighting.facts["rule"]
    return sighting.kind, *(sighting.facts.get(name, "") for name in _SUBJECTS)


def _advised(group: _Group) -> Advised:
    first = group[0]
    kind, facts = fault_kinds()[first.kind], _facts(first)
    severity = max(map(_severity, group), key=WEIGHTS.__getitem__)
    name = "\n".join((first.citations[0].run_id, *_habit(first)))
    evidence = [_told(first, facts), *(_told(sighting, _facts(sighting)) for sighting in group[1:SHOWN])]
    if rest := group[SHOWN:]:
        evidence.append(phrase("evidence", "more", count=len(rest), when=_when(rest[-1].citations[0])))
    finding = Finding(
        id="fnd_" + sha256(name.encode(errors="replace")).hexdigest()[:12],
        pattern=kind.pattern,
        kind=first.kind,
        title=facts.get("title") or fill(kind.title, **facts),
        severity=_NEXT_SEVERITY.get(severity, severity) if len(group) >= HABIT else severity,
        confidence=round(max(sighting.confidence for sighting in group), 2),
        occurrences=len(group),
        engine=first.engine,
        judge=first.judge,
        evidence=tuple(evidence),
        quotes=tuple(dict.fromkeys(citation for sighting in group[:SHOWN] for citation in _shown(sighting))),
    )
    recommendations = [
        Recommendation(
            finding_id=finding.id,
            action=fill(advice.action, **facts),
            rationale=fill(advice.rationale, **facts),
            intervention_type=advice.intervention,
        )
        for advice in kind.advice_for(facts)
    ]
    return Advised(finding=finding, recommendations=recommendations)


def _shown(sighting: Sighting) -> tuple[Citation, ...]:
    """Of a long loop, its start and its end."""
    citations = sighting.citations
    return citations if len(citations) <= SHOWN + 1 else (*citations[:SHOWN], citations[-1])


def _facts(sighting: Sighting) -> dict[str, str]:
    facts = {name: shorten(value, _LONGEST_FACT) for name, value in sighting.facts.items()}
    return {"quote": shorten(sighting.citations[0].quote, _QUOTED)} | facts


def _told(sighting: Sighting, facts: dict[str, str]) -> str:
    what = fill(fault_kinds()[sighting.kind].what, **facts)
    return phrase("evidence", "one", when=_when(sighting.citations[0]), what=what, quote=facts["quote"])


def _when(citation: Citation) -> str:
    if citation.at is None:
        return phrase("evidence", "untimed", turn=citation.turn)
    return phrase("evidence", "timed", turn=citation.turn, time=f"{citation.at.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}")
