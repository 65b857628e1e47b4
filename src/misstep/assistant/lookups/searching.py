"""Any other question: its words are looked for in behaviors, in evidence and in runs."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from misstep.assistant.citations import as_text
from misstep.assistant.lookups import phrases
from misstep.assistant.lookups.behaviors import about_behavior
from misstep.assistant.lookups.guidance import what_can_be_asked
from misstep.assistant.lookups.inquiry import Inquiry
from misstep.assistant.lookups.periods import period_in
from misstep.assistant.lookups.priorities import what_first
from misstep.assistant.lookups.subjects import agents_of, behaviors_named, terms_held, terms_of
from misstep.assistant.lookups.things import about_the_subject
from misstep.assistant.lookups.wording import LONGEST_QUESTION
from misstep.assistant.shapes import Mention, ThingKind
from misstep.judging.grading.views import StoredVerdict
from misstep.monitor.search.runs import RunSummary
from misstep.operations import runs
from misstep.wire.wording import counted

SHOWN = 3
WEIGHED = 20  # of the latest runs that hold each word
MOST_AGENTS = 5
SHORT = 3  # letters. Words are matched by their starts, so one this short is found in any language


def search(inquiry: Inquiry) -> Iterator[str]:
    """It always gives something."""
    terms = terms_of(" ".join([inquiry.question, *inquiry.quotes])[:LONGEST_QUESTION])
    if any(len(word) > SHORT for word in terms.values()):
        terms = {
            term: word for term, word in terms.items() if len(word) > SHORT or not _is_plain(word, inquiry.question)
        }
    if not terms:
        yield from list(about_the_subject(inquiry)) or what_first(inquiry)
        return
    period = period_in(inquiry.question, inquiry.now)
    window = {"since": period.since} if period else {}
    named = behaviors_named(inquiry, list(terms))
    for behavior in named[:1]:
        yield from about_behavior(inquiry, Mention(kind=ThingKind.BEHAVIOR, id=str(behavior.id)))
    if others := named[1 : SHOWN + 1]:
        yield "**Other behaviors that match**"
        yield phrases.bullets(map(phrases.behavior_line, others))
    counts = [line for agent in agents_of(inquiry)[:MOST_AGENTS] for line in _counts(inquiry, agent, terms, window)]
    if counts:
        yield from [] if named else _best_runs(inquiry, list(terms), window)
        yield f"**Runs {period} that hold your words**" if period else "**Runs that hold your words**"
        yield phrases.bullets(counts)
    elif not named:
        is_spaced = len(terms) <= len(" ".join([inquiry.question, *inquiry.quotes]).split())
        sought = " or ".join(f"“{as_text(word)}”" for word in terms.values()) if is_spaced else "these words"
        yield f"No behavior and no run{f' {period}' if period else ''} holds {sought}."
        yield from what_can_be_asked(inquiry)


def _is_plain(word: str, question: str) -> bool:
    """Not a number, or a code such as "VAT"."""
    return word.isascii() and word.isalpha() and word.upper() not in question


def _counts(inquiry: Inquiry, agent: str, terms: dict[str, str], window: dict[str, Any]) -> Iterator[str]:
    absent = []
    for term, word in terms.items():
        if count := inquiry(runs.count_matching_runs, agent=agent, text=term, **window).count:
            holding = inquiry.cite_last(counted(count, "run")) + ("" if inquiry.agent else f" of {as_text(agent)}")
            failed = inquiry(runs.count_matching_runs, agent=agent, text=term, verdict="fail", **window).count
            failing = inquiry.cite_last(f"{failed:,} failed") if failed else "none failed"
            yield f"“{as_text(word)}”: {holding}, of which {failing}."
        elif inquiry.agent:
            absent.append(f"“{as_text(word)}”: no run.")
    yield from absent if len(absent) < len(terms) else []


def _best_runs(inquiry: Inquiry, terms: list[str], window: dict[str, Any]) -> Iterator[str]:
    """Failures first, where there are any. A rare word weighs more, and so does one in the evidence itself."""
    for heading, verdict in (("The closest failures", "fail"), ("The closest runs, none of which failed", None)):
        weights, found = Counter[str](), dict[str, RunSummary]()
        for term in terms:
            holding = inquiry(runs.list_runs, agent=inquiry.agent, text=term, verdict=verdict, limit=WEIGHED, **window)
            for run in holding.items:
                found[run.id] = run
                weights[run.id] += 2 * WEIGHED - len(holding.items)
        for run in found.values():
            weights[run.id] += WEIGHED * max((_held(one, terms) for one in phrases.fails_of(run)), default=0)
        if found:
            yield f"**{heading}**"
            yield phrases.bullets(_distinct([found[run_id] for run_id, _ in weights.most_common()], terms)[:SHOWN])
            return


def _distinct(ranked: list[RunSummary], terms: list[str]) -> list[str]:
    """A line for each, but only one for runs that went the same way in the same words."""
    lines: dict[str | None, str] = {}
    for run in ranked:
        fail = max(phrases.fails_of(run), key=lambda one: _held(one, terms), default=None)
        lines.setdefault(fail.reason if fail else run.response_text, phrases.run_line(run, fail))
    return list(lines.values())


def _held(verdict: StoredVerdict, terms: list[str]) -> int:
    return terms_held(" ".join([verdict.reason, *(one.quote for one in verdict.evidence)]), terms)
