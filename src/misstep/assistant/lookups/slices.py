"""How many runs, which are the latest or the slowest, and which model or version fails most?"""

import re
from collections.abc import Iterator
from typing import Any

from misstep.assistant.citations import as_text, cite
from misstep.assistant.lookups import phrases
from misstep.assistant.lookups.inquiry import Inquiry
from misstep.assistant.lookups.periods import period_in
from misstep.assistant.lookups.runs import about_run
from misstep.assistant.lookups.subjects import agents_of, behavior_meant, subject_of, topic_of
from misstep.assistant.shapes import Mention, ThingKind
from misstep.infra.words import words_of
from misstep.monitor.search.filters import RunFilter
from misstep.monitor.search.runs import RunSummary
from misstep.operations import incidents, runs
from misstep.operations.overview import list_agents
from misstep.wire import links
from misstep.wire.text import shorten
from misstep.wire.wording import counted, share

SHOWN = 5
MOST_AGENTS = 5
MOST_VALUES = 20  # of a dimension. With more, as of customers, the commonest few say nothing

_FAILING = re.compile(r"\bfail", re.IGNORECASE)
_SLICED_BY = re.compile(r"\b(?:which|what|by|per) (?:agent )?(\w+)", re.IGNORECASE)
_WHY = re.compile(r"\b(?:why|wrong|explain)\b", re.IGNORECASE)
# For each sort, the words that ask for it and the word for its first runs.
_SORTS = {
    "duration": ("slow|longest", "slowest"),
    "cost": ("cost|expensive|spen[dt]", "costliest"),
    "tokens": ("tokens", "wordiest"),
    "newest": ("", "latest"),
}


def how_many(inquiry: Inquiry) -> Iterator[str]:
    """A question with a topic is left to the search, which counts too."""
    if not (topic_of(inquiry) or subject_of(inquiry, ThingKind.BEHAVIOR, ThingKind.INCIDENT, ThingKind.JUDGE)):
        yield from about_the_list(inquiry)


def about_the_list(inquiry: Inquiry) -> Iterator[str]:
    for agent in agents_of(inquiry)[:MOST_AGENTS]:
        yield from about_slice(inquiry, _filters(inquiry) | {"agent": agent})


def about_slice(inquiry: Inquiry, filters: dict[str, Any]) -> Iterator[str]:
    total = inquiry(runs.count_matching_runs, **filters).count
    narrowed = " that meet these filters" if filters.keys() - {"agent", "since"} else ""
    since = f" since {RunFilter.model_validate({'since': filters['since']}).since:%b %d}" if "since" in filters else ""
    has = f"**{as_text(filters['agent'])}** has {inquiry.cite_last(counted(total, 'run'))}{narrowed}{since}"
    if not total or filters.get("verdict", "fail") != "fail":
        yield f"{has}."
        return
    failing = filters | {"verdict": "fail"}
    failed = inquiry(runs.count_matching_runs, **failing).count
    if not failed:
        yield f"{has}, of which none failed."
        return
    yield f"{has}, of which {inquiry.cite_last(f'{failed:,} failed')} ({share(failed, total)}). The latest:"
    yield phrases.bullets(map(phrases.run_line, inquiry(runs.list_runs, **failing, limit=SHOWN).items))


def extremes(inquiry: Inquiry) -> Iterator[str]:
    sort = next(name for name, (cue, _) in _SORTS.items() if re.search(cue, inquiry.question, re.IGNORECASE))
    failing = {"verdict": "fail"} if _FAILING.search(inquiry.question) else {}
    topic = {"text": " ".join(words)} if (words := topic_of(inquiry)) else {}
    found = inquiry(runs.list_runs, **_filters(inquiry) | failing | topic, agent=inquiry.agent, sort=sort, limit=SHOWN)
    if not found.items:
        return
    named = f"{_SORTS[sort][1]} {'failed ' * bool(failing)}run"
    if _WHY.search(inquiry.question):
        yield f"**The {named}**"
        yield from about_run(inquiry, Mention(kind=ThingKind.RUN, id=found.items[0].id))
    else:
        yield f"**The {inquiry.cite_last(f'{named}s')}**"
        yield phrases.bullets(_measured(run, sort) for run in found.items)


def by_dimension(inquiry: Inquiry) -> Iterator[str]:
    """Nothing, unless the question names a dimension that the agent's runs have."""
    asked = {word.removesuffix("s") for word in words_of(" ".join(_SLICED_BY.findall(inquiry.question)))}
    for agent in agents_of(inquiry)[:MOST_AGENTS]:
        for one in inquiry(incidents.list_dimensions, agent=agent).items:
            if one.values <= MOST_VALUES and asked.intersection(
                word.removesuffix("s") for word in words_of(one.name)[-1:]
            ):
                yield from _by_value(inquiry, agent, one.name, one.commonest)
                break


def _by_value(inquiry: Inquiry, agent: str, dimension: str, values: list[str]) -> Iterator[str]:
    behavior = behavior_meant(inquiry, besides=words_of(dimension))
    counting = {"behavior": behavior.id} if behavior else {"verdict": "fail"}
    rated = []
    for value in values:
        filters = _window(inquiry) | links.slice_filter(dimension, value) | {"agent": agent}
        if total := inquiry(runs.count_matching_runs, **filters, graded=True).count:
            count = inquiry(runs.count_matching_runs, **filters, **counting).count
            rate = inquiry.cite_last(f"{share(count, total)} ({count:,} of {total:,})")
            rated.append((count / total, f"{as_text(value)}: {rate}"))
    if rated:
        what = f"show {cite(behavior.name, links.behavior(behavior.id))}" if behavior else "failed"
        period = period_in(inquiry.question, inquiry.now)
        heading = f"The graded runs of **{as_text(agent)}** that {what}{f' {period}' if period else ''}"
        yield f"{heading}, for the commonest values of {phrases.words(dimension)}:"
        yield phrases.bullets(line for _, line in sorted(rated, reverse=True))


def _measured(run: RunSummary, sort: str) -> str:
    tokens = (run.input_tokens or 0) + (run.output_tokens or 0)
    measures = {
        "duration": run.duration_ms is not None and f"{run.duration_ms / 1000:,.1f} s",
        "cost": run.cost is not None and f"${run.cost:,.4f}",
        "tokens": tokens and f"{tokens:,} tokens",
    }
    if sort not in measures:
        return f"{run.started_at:%b %d, %H:%M} UTC. {phrases.run_line(run)}"
    request = cite(shorten(run.task_input or run.id, phrases.QUOTE_CHARACTERS), links.run(run.id))
    return f"{measures[sort] or 'Not recorded'}: {request}"


def _window(inquiry: Inquiry) -> dict[str, Any]:
    period = period_in(inquiry.question, inquiry.now)
    return {"since": period.since} if period else {}


def _filters(inquiry: Inquiry) -> dict[str, Any]:
    """Those of the list of runs that the asker is looking at, under the question's own period."""
    place = inquiry.place
    if not place or place.kind != "runs":
        return _window(inquiry)
    filters: dict[str, Any] = {name: value for name, value in place.query if name in RunFilter.model_fields}
    if "attribute" in filters:
        filters["attribute"] = [value for name, value in place.query if name == "attribute"]
    if days := place.get("days"):
        filters.setdefault("since", list_agents.parse({"days": days}).window(inquiry.now).since)
    return filters | _window(inquiry)
