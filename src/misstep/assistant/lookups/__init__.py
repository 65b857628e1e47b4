"""Answers that come straight from the data, for when there is no model.

Each kind of question has a module. `intents.toml` holds the wording by which it is recognised.
"""

import re
import tomllib
from collections.abc import Callable, Iterator
from functools import cache
from importlib.resources import files

from misstep.assistant.citations import as_text
from misstep.assistant.lookups import (
    behaviors,
    changes,
    fixes,
    guidance,
    judges,
    priorities,
    regressions,
    runs,
    searching,
    slices,
    things,
)
from misstep.assistant.lookups.inquiry import Inquiry
from misstep.assistant.lookups.wording import respelt
from misstep.infra.words import words_of
from misstep.operations.overview import list_agent_names
from misstep.wire.errors import NotFound

# In the order in which they are tried. One that gives nothing, for want of a subject, yields to the next.
_ANSWERS: dict[str, Callable[[Inquiry], Iterator[str]]] = {
    "help": guidance.what_can_be_asked,
    "advice": guidance.advice_takes_a_model,
    "order": guidance.nothing_is_changed,
    "regressions": regressions.which_regressed,
    "fixes": fixes.about_fixes,
    "judges": judges.about_judges,
    "extremes": slices.extremes,
    "dimension": slices.by_dimension,
    "concentration": behaviors.where_it_concentrates,
    "changes": changes.what_changed,
    "counts": slices.how_many,
    "priorities": priorities.what_first,
    "recurrence": behaviors.whether_it_recurs,
    "failure": runs.why_it_failed,
    "this": things.about_the_subject,
    "summary": priorities.what_first,
}


def answer_from_data(inquiry: Inquiry) -> str:
    """Markdown."""
    if not inquiry.agent:
        names = inquiry(list_agent_names, limit=1000).items
        if not names:
            return guidance.NO_RUNS
        inquiry.agent = _agent_named(inquiry.question, names)
    if len(_fitting(mended := respelt(inquiry.question))) > len(_fitting(inquiry.question)):
        inquiry.question = mended
    answers = [*_fitting(inquiry.question), searching.search]
    try:
        return next(filter(None, ("\n\n".join(answer(inquiry)) for answer in answers)))
    except NotFound as missing:
        return as_text(str(missing))


def _fitting(question: str) -> list[Callable[[Inquiry], Iterator[str]]]:
    if not words_of(question):
        return [things.about_the_subject, guidance.what_can_be_asked]
    return [answer for name, answer in _ANSWERS.items() if _cues()[name].search(question)]


def _agent_named(question: str, names: list[str]) -> str | None:
    named = [name for name in names if re.search(rf"(?<![\w/-]){re.escape(name)}(?![\w/-])", question, re.IGNORECASE)]
    return named[0] if len(named) == 1 else None


@cache
def _cues() -> dict[str, re.Pattern[str]]:
    known = tomllib.loads(files(__package__).joinpath("intents.toml").read_text(encoding="utf-8"))
    return {name: re.compile(rf"\b(?:{'|'.join(cues)})\b", re.IGNORECASE) for name, cues in known.items()}
