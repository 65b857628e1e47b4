"""An agent's week as a document."""

from collections.abc import Iterator

from misstep.exports.document import (
    Bar,
    Bars,
    Block,
    Card,
    Document,
    Excerpt,
    Figure,
    Figures,
    Heading,
    Headline,
    Points,
    Table,
    Tag,
)
from misstep.exports.week import Problem, WeekReport, direction
from misstep.exports.wording import BAND_TONES, Tone, day, moment, spoken
from misstep.infra.stats import Rate
from misstep.judging.diagnostics.report import Band
from misstep.monitor.health.rolling import scores_in
from misstep.monitor.health.wording import BANDS
from misstep.wire.wording import counted, share

_CHANGES: dict[int, tuple[str, Tone]] = {
    1: ("Worse than the week before", "bad"),
    -1: ("Better than the week before", "good"),
    0: ("No clear change from the week before", "accent"),
}


def week_document(week: WeekReport) -> Document:
    return Document(
        kind="Weekly report",
        title=week.agent,
        facts=[
            f"{day(week.first_day)} to {day(week.last_day)}, {week.last_day.year} (UTC)",
            counted(week.open_incidents, "open incident"),
            counted(week.alerts, "alert"),
        ],
        made_at=week.made_at,
        blocks=[_headline(week), _figures(week), *_days(week), *_problems(week), *_tables(week), *_unchecked(week)],
    )


def _percent(rate: Rate) -> str:
    return share(rate.count, rate.total).replace("under ", "<") if rate.total else "–"


def _number(value: int | None) -> str:
    return "–" if value is None else f"{value:,}"


def _headline(week: WeekReport) -> Headline:
    verdict, tone = _CHANGES[direction(week.failed, week.failed_before)]
    if not week.failed_before.total:
        verdict = "No earlier week to compare with"
    if not week.failed.total:
        verdict, tone = "Nothing to report", "plain"
    return Headline(figure=_percent(week.failed), unit="of runs failed", verdict=verdict, tone=tone, text=week.summary)


def _figures(week: WeekReport) -> Figures:
    pairs = {
        "Runs": (week.runs, week.runs_before),
        "Failed runs": tuple(rate.count if rate.total else None for rate in (week.failed, week.failed_before)),
        "False successes": (week.false_successes, week.false_successes_before),
        "Mean health": (week.health.mean, week.health_before.mean),
    }
    return Figures(
        [
            Figure(label=label, value=_number(now), note="" if before is None else f"{before:,} the week before")
            for label, (now, before) in pairs.items()
        ]
    )


def _days(week: WeekReport) -> Iterator[Block]:
    if week.failed.total:
        yield Heading("Failed runs by day")
        yield Bars(
            [
                Bar(
                    label=f"{one.day:%a} {one.day.day}",
                    share=one.failed.value,
                    value=_percent(one.failed),
                    note=f"{one.failed.count:,} of {one.failed.total:,}",
                )
                for one in week.by_day
            ]
        )


def _problems(week: WeekReport) -> Iterator[Block]:
    if week.problems:
        yield Heading("Top problems", "The commonest behaviors, each with typical quotes.")
        yield from map(_card, week.problems)


def _card(problem: Problem) -> Card:
    incident = [Tag("Open incident", "bad")] if problem.has_incident else []
    return Card(
        title=problem.name,
        tone="bad",
        tags=[*incident, Tag(counted(problem.runs, "run"))],
        text=f"{counted(problem.runs_before, 'run')} the week before"
        if problem.runs_before
        else "Not seen the week before",
        excerpts=[
            Excerpt(
                source=f"{moment(one.started_at)} · run {one.run_id}",
                remark=one.reason,
                text=one.evidence[0].quote if one.evidence else "",
                beside=[other.quote for other in one.evidence[1:2]],
            )
            for one in problem.examples
        ],
    )


def _tables(week: WeekReport) -> Iterator[Block]:
    if week.judges:
        yield Heading("By judge")
        rows = [
            [
                spoken(one.judge),
                f"{one.failed.count:,} of {one.failed.total:,}",
                _percent(one.failed),
                _percent(one.failed_before),
                f"{one.undecided:,}",
            ]
            for one in sorted(week.judges, key=lambda one: -one.failed.count)
        ]
        yield Table(headings=["Judge", ">Failed", ">Rate", ">Week before", ">Undecided"], rows=rows)
    if week.health.sessions:
        yield from _health(week)


def _health(week: WeekReport) -> Iterator[Block]:
    now, before = week.health, week.health_before
    caveat = "Code sees instruction drift and goal hijacking only in part."
    yield Heading("Session health", f"Of {counted(now.sessions, 'session')} with a score. {caveat}")
    yield Figures([_band(band, count) for band, count in now.bands.items()])
    rows = [
        [spoken(pattern), f"{count:,}", _number(before.patterns[pattern] if before.sessions else None)]
        for pattern, count in sorted(now.patterns.items(), key=lambda pair: -pair[1])
    ]
    yield Table(headings=["Pattern", ">Sessions", ">Week before"], rows=rows)


def _band(band: Band, count: int) -> Figure:
    scores = scores_in(band)
    return Figure(label=BANDS[band], value=f"{count:,}", note=f"{scores[0]} to {scores[-1]}", tone=BAND_TONES[band])


def _unchecked(week: WeekReport) -> Iterator[Block]:
    if week.unchecked:
        yield Heading("What went unchecked")
        yield Points(week.unchecked)
