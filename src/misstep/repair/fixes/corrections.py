"""Putting the value that the tools gave in place of the one that an entry holds."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from misstep.judging.evidence.contradictions import Contradiction, Stated, contradictions, same_value, stated_in
from misstep.judging.evidence.language import language
from misstep.judging.evidence.reading import Reading
from misstep.judging.evidence.terms import mentions, replaced, stale_terms
from misstep.judging.evidence.values import find_values, numbers_in
from misstep.repair.fixes.failing import Failing, Sample
from misstep.runs.model import Run
from misstep.wire.text import parse_json
from misstep.wire.vocabulary import Kind

LIKELY = 1.0  # the least fit at which a value that the agent repeated counts as contradicted
SURE = 2.0  # the same, for one that it only acted on
AGREEING = 2 / 3  # of the runs that contradict a value must give the same one; else it is each case's own, not a rule
SAME_UNIT = 0.5  # added to the fit where a call was refused with a figure in the entry's own unit


@dataclass(frozen=True, kw_only=True)
class Correction:
    entry: str
    stale: str
    actual: str
    tool: str
    sessions: frozenset[str]  # whose tools gave it
    stated: Stated | None = None  # what the stale value is a value of; None for a name or a word in prose

    def may_change(self, run: Run) -> bool:
        """Whether the run met the stale value, or a figure that the two values would treat differently."""
        steps = [step for step in run.steps if step.is_call or step.kind is Kind.USER]
        met = "\n".join(step.text(field) for step in steps for field in ("input", "output", "error"))
        if mentions(met, self.stale):
            return True
        old, new = (_figure(text) for text in (self.stale, self.actual))
        if old is None or new is None:
            return False
        return any(min(old, new) <= number <= max(old, new) for number in numbers_in(met) - {new})


def corrections(failing: Failing) -> list[Correction]:
    """Only those that the run which the fix is proposed from bears out, or most of the others."""
    seen: dict[tuple[str, str, str], list[Correction]] = {}
    for found in (one for sample in failing.runs for one in _found_in(sample) if one.entry in failing.entries):
        seen.setdefault((found.entry, found.stated.key if found.stated else "", found.stale), []).append(found)
    agreed = [correction for group in seen.values() if (correction := _agreed(group))]
    origin = failing.origin.run.session
    return [one for one in agreed if origin in one.sessions or len(one.sessions) * 2 > len(failing.runs)]


def corrected(value: Any, correction: Correction, key: str = "") -> Any:
    """An entry's value with the correction made. JSON keeps its shape and its types."""
    if isinstance(value, dict):
        return {name: corrected(item, correction, name) for name, item in value.items()}
    if isinstance(value, list):
        return [corrected(item, correction, key) for item in value]
    if correction.stated is None:
        return replaced(value, correction.stale, correction.actual) if isinstance(value, str) else value
    if isinstance(value, str) and not key and correction.stated.key:
        return value.replace(correction.stale, correction.actual, 1)  # JSON that was stored as text
    places = [one for one in stated_in({key: value}, language("en")) if _is_the_one(one, correction.stated)]
    if not isinstance(value, str):
        return parse_json(correction.actual.replace(",", "")) if places else value
    for place in sorted(places, key=lambda one: -one.value.start):
        value = value[: place.value.start] + correction.actual + value[place.value.end :]
    return value


def _is_the_one(found: Stated, stale: Stated) -> bool:
    """The same digits may stand for two things, as in "30 days" and "$30"."""
    same = found.value.sort is stale.value.sort and same_value(found.value, stale.value)
    return same and (found.key, found.unit) == (stale.key, stale.unit)


def _found_in(sample: Sample) -> Iterator[Correction]:
    reading, sessions = Reading(sample.run), frozenset({sample.ref.session})
    values = [one for one in contradictions(reading) if _is_likely(one)]
    for one in values:
        texts = {"stale": one.stale.value.text, "actual": one.correction}
        yield Correction(entry=one.read.name, tool=one.call.name, sessions=sessions, stated=one.stale, **texts)
    terms = dict.fromkeys((one.read.name, one.stale, one.actual, one.call.name) for one in stale_terms(reading))
    for entry, stale, actual, tool in terms:
        if not any(one.read.name == entry and one.stale.value.text in stale for one in values):
            yield Correction(entry=entry, stale=stale, actual=actual, tool=tool, sessions=sessions)


def _is_likely(found: Contradiction) -> bool:
    same_unit = not found.call.worked and found.stale.unit is not None and found.stale.unit == found.actual.unit
    return (found.is_plain and found.repeated) or found.fit + SAME_UNIT * same_unit >= (
        LIKELY if found.repeated else SURE
    )


def _agreed(group: Sequence[Correction]) -> Correction | None:
    actual, count = Counter(one.actual for one in group).most_common(1)[0]
    if count < len(group) * AGREEING:
        return None
    agreeing = [one for one in group if one.actual == actual]
    return replace(agreeing[0], sessions=frozenset(session for one in agreeing for session in one.sessions))


def _figure(text: str) -> float | None:
    return next((value.numbers[0] for value in find_values(text, language("en")) if value.numbers), None)
