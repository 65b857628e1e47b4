"""Redacting an attempt's result. It comes after grading, or a test for a leaked key could never fail."""

from collections.abc import Iterator
from typing import Any

from rapidfuzz.distance import Prefix

from misstep.repair.testing.results import AttemptResult
from misstep.runs.model import Run
from misstep.runs.redaction import Redactor

REQUOTED_CHARACTERS = 80  # at least: room for a placeholder and the words after it

_QUOTING = ("reason", "quote", "summary", "detail")  # the fields of a result that may hold a run's words

Fields = dict[str, Any]


def redacted_result(result: AttemptResult, sent: Run, stored: Run, redactor: Redactor) -> AttemptResult:
    """The result without its run, and with evidence that points into `stored`, the redacted copy of `sent`."""
    document = result.model_dump(mode="json", exclude={"run"})
    parts = list(_objects_in(document))
    places = [(part, name) for part in parts for name in _QUOTING if isinstance(part.get(name), str)]
    moved = [(part, _requoted(part, sent, stored)) for part in parts if "step_id" in part]
    cut = {old["quote"]: new["quote"] for old, new in moved if new and new["quote"] != old["quote"]}
    for part, name in places:
        for old, new in cut.items():
            part[name] = part[name].replace(old, new)
    # With the run's own texts, since a secret that only its name gives away there may be repeated here.
    texts = [text for step in (*sent.context, *sent.steps) for text in (step.input, step.output, step.error) if text]
    rewrite = redactor.together([("", text) for text in [*texts, *(part[name] for part, name in places)]])
    for part, name in places:
        part[name] = rewrite("", part[name])
    for evidence, place in moved:
        evidence.update(place)
    return AttemptResult.model_validate(document)


def _requoted(evidence: Fields, sent: Run, stored: Run) -> Fields:
    """A quote may hold only a piece of a value, which no pattern would find. So it is taken anew from `stored`."""
    old, new = (
        next((step.text(evidence["field"]) for step in run.steps if step.id == evidence["step_id"]), "")
        for run in (sent, stored)
    )
    if old == new:
        return {}
    quote, start = evidence["quote"], new.find(evidence["quote"])
    if start < 0:
        start = min(evidence["start"], Prefix.similarity(old, new))
        quote = new[start : start + max(len(quote), REQUOTED_CHARACTERS)]
    return {"quote": quote, "start": start, "end": start + len(quote)}


def _objects_in(value: object) -> Iterator[Fields]:
    if isinstance(value, dict):
        yield value
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _objects_in(inner)
