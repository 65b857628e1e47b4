"""Answers that come straight from the data, for when there is no model.

Each kind of question has a module. `intents.toml` holds the wording by which it is recognised.
"""

import re
import tomllib
from collections.abc import Callable, Iterator
from functools import cache
from importlib.resources import files

from misstep.assistant.lookups import behaviors, changes, priorities, regressions, runs, searching, things
from misstep.assistant.lookups.inquiry import Inquiry

# In the order in which they are tried. One that gives nothing, for want of a subject, yields to the next.
_ANSWERS: dict[str, Callable[[Inquiry], Iterator[str]]] = {
    "regressions": regressions.which_regressed,
    "concentration": behaviors.where_it_concentrates,
    "changes": changes.what_changed,
    "priorities": priorities.what_first,
    "failure": runs.why_it_failed,
    "this": things.about_the_subject,
    "summary": priorities.what_first,
}


def answer_from_data(inquiry: Inquiry) -> str:
    """Markdown."""
    question = " ".join(inquiry.question[: searching.LONGEST_QUESTION].split())
    fitting = [answer for name, answer in _ANSWERS.items() if _cues()[name].search(question)]
    return next(filter(None, ("\n\n".join(answer(inquiry)) for answer in [*fitting, searching.search])))


@cache
def _cues() -> dict[str, re.Pattern[str]]:
    known = tomllib.loads(files(__package__).joinpath("intents.toml").read_text(encoding="utf-8"))
    return {name: re.compile(rf"\b(?:{'|'.join(cues)})\b", re.IGNORECASE) for name, cues in known.items()}
