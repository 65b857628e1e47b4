"""The summary that ends the text output: what failed, judge by judge, and what was and was not looked at."""

from collections.abc import Iterator

from rich import box
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from misstep.cli.terminal import printable
from misstep.infra.llm.usage import Usage
from misstep.infra.stats import wilson_interval
from misstep.judging.diagnostics.report import Band
from misstep.judging.offline.grader import Grader
from misstep.judging.offline.summary import JudgeTally, Summary
from misstep.judging.rules.results import RuleStatus
from misstep.wire.text import shorten
from misstep.wire.vocabulary import Engine, Result
from misstep.wire.wording import counted

RESULT_STYLES = {Result.FAIL: "red", Result.PASS: "green", Result.UNCERTAIN: "yellow", Result.ERROR: "magenta"}
ROOM_FOR_INTERVALS = 100  # columns
MOST_BROKEN_RULES = 10  # that are listed

_CHECKS_ALONE = (
    "Graded by checks alone, with no model. A check's pass means only that it saw no failure of the kinds it knows. "
    "To have a model read the runs too, add --model provider:model, such as --model openai:gpt-6-luna."
)


def summary_view(grader: Grader, width: int) -> RenderableType:
    summary = grader.summary
    return Group(_headline(summary), _table(grader, width), *_rules(grader), *_health(summary), *_notes(grader))


def _headline(summary: Summary) -> Text:
    if all(tally.fail_rate is None for tally in summary.judges.values()):
        return Text(f"No judge could pass or fail {'this run' if summary.runs == 1 else 'these runs'}.", "bold yellow")
    if not summary.failing:
        style = "bold yellow" if summary.unjudged else "bold green"
        if summary.rules.breaking:
            return Text(f"No judge failed {'this run' if summary.runs == 1 else 'any of these runs'}.", "bold")
        return Text(f"No failure found in {counted(summary.runs, 'run')}.", style)
    headline = Text.assemble(
        (f"{summary.failing:,} of {counted(summary.runs, 'run')} failed", "bold red"),
        f" ({_percent(summary.failing / summary.runs)}).",
    )
    if summary.called_success:
        headline.append(f" The agent reported success on {summary.called_success:,} of them.", "bold")
    return headline


def _table(grader: Grader, width: int) -> Table:
    tallies = grader.summary.judges
    always = (Result.FAIL, Result.PASS, Result.UNCERTAIN)
    results = [
        result for result in RESULT_STYLES if result in always or any(t.results[result] for t in tallies.values())
    ]
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    table.add_column("Judge", overflow="fold")
    for result in results:
        table.add_column(result.value.title(), justify="right", no_wrap=True)
    table.add_column("Fail rate", justify="right", no_wrap=True)
    if wide := width >= ROOM_FOR_INTERVALS:
        table.add_column("95% interval", justify="right", style="dim", no_wrap=True)
    table.add_column("Graded by", style="dim", no_wrap=True)
    for name, tally in tallies.items():
        counts = [Text(f"{tally.results[r]:,}", RESULT_STYLES[r] if tally.results[r] else "dim") for r in results]
        rate = "–" if tally.fail_rate is None else _percent(tally.fail_rate)
        engines = " + ".join(engine.value for engine in Engine if engine in tally.engines)
        graded_by = "needs a model" if name in grader.lacking_a_model else engines or "–"
        table.add_row(Text(printable(name)), *counts, rate, *([_interval(tally)] if wide else []), graded_by)
    return table


def _rules(grader: Grader) -> Iterator[RenderableType]:
    tally = grader.summary.rules
    if not tally.runs:
        return
    if tally.breaking:
        yield Text(
            f"{tally.breaking:,} of {counted(tally.runs, 'run')} broke a rule of the agent's instructions.", "bold red"
        )
    elif tally.results[RuleStatus.FOLLOWED]:
        yield Text(f"No rule was seen broken in {counted(tally.runs, 'run')}.", "bold")
    rows = Table.grid(padding=(0, 2))
    rows.add_column(justify="right", style="red", no_wrap=True)
    rows.add_column(overflow="fold")
    for one in tally.most_broken[:MOST_BROKEN_RULES]:
        rows.add_row(counted(one.runs, "run"), Text(printable(shorten(one.rule, 200))))
    if rows.rows:
        yield rows
    counts = ", ".join(
        f"{count:,} {status.replace('_', ' ')}" for status in RuleStatus if (count := tally.results[status])
    )
    needs_more = tally.results[RuleStatus.NOT_CHECKED] and not grader.model
    yield Text(f"Rule results: {counts}.{' Bind the rest with --rules, or add --model.' if needs_more else ''}", "dim")
    yield Text()


def _health(summary: Summary) -> Iterator[Text]:
    tally = summary.health
    if tally.mean_score is None:
        return
    bands = ", ".join(f"{tally.bands[band]:,} {band}" for band in Band if tally.bands[band])
    yield Text.assemble((f"Mean health {tally.mean_score:.0f} of 100", "bold"), f" ({bands}).")
    for opening, runs, style in (("Found", tally.found, ""), ("Not assessed", tally.not_assessed, "dim")):
        if runs:
            patterns = (f"{one.replace('_', ' ')} in {counted(count, 'run')}" for one, count in runs.most_common())
            yield Text(f"{opening}: {', '.join(patterns)}.", style)
    if tally.unread:
        yield Text(f"The model failed to read {counted(tally.unread, 'run')} for the patterns.", "magenta")
    yield Text()


def _interval(tally: JudgeTally) -> str:
    fails, decided = tally.results[Result.FAIL], tally.results[Result.FAIL] + tally.results[Result.PASS]
    return " to ".join(map(_percent, wilson_interval(fails, decided))) if decided else "–"


def _notes(grader: Grader) -> Iterator[Text]:
    summary = grader.summary
    for name, tally in summary.judges.items():
        for note in _judge_notes(tally):
            yield Text(printable(f"{name}: {note}"))
    if summary.unjudged:
        cause = printable(summary.first_error or "")
        yield Text(f"{counted(summary.unjudged, 'run')} left unjudged, in whole or part. {cause}", "magenta")
    if summary.unreadable:
        yield Text(f"{counted(summary.unreadable, 'problem')} in the input, listed on stderr.", "magenta")
    uncertain = [tally for tally in summary.judges.values() if tally.first_uncertain]
    if uncertain:
        count = counted(sum(tally.results[Result.UNCERTAIN] for tally in uncertain), "uncertain verdict")
        example = shorten(max(uncertain, key=lambda tally: tally.results[Result.UNCERTAIN]).first_uncertain or "", 200)
        yield Text(f"{count}; --show undecided lists each. For example: {printable(example)}", "dim")
    if grader.models:
        names = ", ".join(dict.fromkeys(choice.name for choice in grader.models.values()))
        yield Text(f"{printable(names)}: {_spend(summary.usage)}.", "dim")
    else:
        yield Text(_CHECKS_ALONE, "dim")


def _judge_notes(tally: JudgeTally) -> Iterator[str]:
    if tally.categories:
        yield ", ".join(f"{category} {count:,}" for category, count in tally.categories.most_common())
    if tally.mean_score is not None:
        yield f"mean score {round(tally.mean_score, 2):g} over {counted(tally.scores, 'run')}"
    if tally.filtered_out:
        yield f"skipped {counted(tally.filtered_out, 'run')} with no step that matches its filter"


def _spend(usage: Usage) -> str:
    if usage.input_tokens is None:
        return "no tokens were counted"
    price = "price unknown" if usage.cost is None else f"${usage.cost:,.{2 if usage.cost >= 1 else 4}f}"
    return f"{usage.input_tokens:,} tokens in, {usage.output_tokens or 0:,} out, {price}"


def _percent(share: float) -> str:
    """A rate that is not quite none or all never rounds to either."""
    if 0 < share < 0.001:
        return "<0.1%"
    return ">99.9%" if 0.999 < share < 1 else f"{share * 100:.1f}".removesuffix(".0") + "%"
