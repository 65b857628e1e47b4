"""Running `misstep grade`: files in, results on stdout, problems on stderr, and an exit code."""

import atexit
import gc
import sys
from collections.abc import Iterator
from contextlib import closing, nullcontext
from dataclasses import dataclass
from datetime import datetime
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from misstep.cli.exit_codes import FOUND_FAILURE, INCOMPLETE, INTERRUPTED, OK
from misstep.cli.grade import Format, Show
from misstep.cli.grade_json import JsonLinesOutput, JsonOutput
from misstep.cli.terminal import complain
from misstep.infra.clock import system_clock
from misstep.infra.llm.choice import Limits, ModelChoice
from misstep.judging.judges.files import load_judges, pick_judges
from misstep.judging.judges.starters import STARTER_JUDGES
from misstep.judging.offline.grader import Grader, Reports
from misstep.judging.offline.results import GradedRun
from misstep.judging.offline.rules import RuleSource
from misstep.judging.offline.summary import Summary
from misstep.judging.rules.files import load_instructions, load_rules
from misstep.judging.rules.splitting import split_rules
from misstep.runs.files import Problem, Skipped, read_files, total_bytes
from misstep.runs.files.passed_over import PassedOver
from misstep.runs.files.since import parse_since
from misstep.runs.model import Run
from misstep.wire.errors import InvalidInput
from misstep.wire.wording import counted

if TYPE_CHECKING:
    from misstep.cli.grade_progress import ProgressBar


@dataclass(frozen=True, kw_only=True)
class Job:
    files: list[str]
    since: str | None
    judge_names: list[str]
    judge_files: list[Path]
    instructions_file: Path | None
    rules_file: Path | None
    checks_rules: bool
    reports: bool
    model: ModelChoice | None
    limits: Limits
    output_format: Format
    show: Show
    fail_over: Fraction | None


class Output(Protocol):
    def add(self, graded: GradedRun) -> None: ...

    def finish(self, grader: Grader) -> None: ...


def run_job(job: Job) -> int:
    atexit.register(gc.freeze)  # or the interpreter searches every object for garbage as it exits
    since = None if job.since is None else parse_since(job.since, system_clock())
    own = [judge for path in job.judge_files for judge in load_judges(path)]
    judges = pick_judges([*STARTER_JUDGES, *own], job.judge_names)
    reports = Reports.chosen(wanted=job.reports, judges_named=bool(job.judge_names))
    grader = Grader(judges, job.model, job.limits, _rule_source(job), reports=reports)
    if grader.lacking_a_model:
        complain(grader.model_needed())
    size = total_bytes(job.files)
    bar = _progress_bar(job, grader, size)
    output = _output(job, bar)
    passed_over = PassedOver()
    runs = _runs(job.files, since, grader.summary, passed_over, bar)
    try:
        with bar or nullcontext(), closing(grader.grade(runs, arriving=size is None)) as results:
            for graded in results:
                output.add(graded)
                if bar:
                    bar.count_run()
    except KeyboardInterrupt:
        output.finish(grader)
        complain(f"Interrupted after {counted(grader.summary.runs, 'run')}; the rest were not graded.")
        return INTERRUPTED
    output.finish(grader)
    if not grader.summary.runs and not grader.summary.unreadable and passed_over.any_too_old:
        complain(f"No run is as recent as --since {job.since}.")
        return OK
    return _conclude(job, grader)


def _rule_source(job: Job) -> RuleSource | None:
    if not job.checks_rules and (job.instructions_file or job.rules_file):
        raise InvalidInput("--no-rules cannot go with --instructions or --rules. Leave one of them out.")
    instructions = load_instructions(job.instructions_file) if job.instructions_file else None
    if instructions and not split_rules(instructions):
        complain(f"No rule was found in {job.instructions_file}. A rule tells the agent what to do, or not to do.")
    own = load_rules(job.rules_file) if job.rules_file else ()
    by_model = bool(instructions or own or not job.judge_names)  # naming judges says what the model is for
    return RuleSource(instructions=instructions, own=own, by_model=by_model) if job.checks_rules else None


def _progress_bar(job: Job, grader: Grader, size: int | None) -> "ProgressBar | None":
    """JSON that scrolls past on the terminal is its own sign of progress."""
    if not sys.stderr.isatty() or (sys.stdout.isatty() and job.output_format is not Format.TEXT):
        return None
    from misstep.cli.grade_progress import ProgressBar  # Rich is loaded only for people

    return ProgressBar(grader, size)


def _output(job: Job, bar: "ProgressBar | None") -> Output:
    if job.output_format is not Format.TEXT:
        return JsonOutput() if job.output_format is Format.JSON else JsonLinesOutput()
    from misstep.cli.grade_text import TextOutput

    # On one terminal, results go through the bar's console, which keeps the bar below them.
    return TextOutput(job.show, bar.console if bar and sys.stdout.isatty() else None)


def _runs(
    files: list[str], since: datetime | None, summary: Summary, passed_over: PassedOver, bar: "ProgressBar | None"
) -> Iterator[Run]:
    for item in read_files(files, on_bytes=bar.count_bytes if bar else None, since=since):
        if isinstance(item, Problem):
            summary.unreadable += 1
            complain(str(item))
        elif isinstance(item, Skipped):
            passed_over.add(item)
        else:
            yield item
    for sentence in passed_over.sentences():
        complain(sentence)


def _conclude(job: Job, grader: Grader) -> int:
    summary = grader.summary
    if not summary.runs and not summary.unreadable:
        raise InvalidInput(f"No runs were found in {', '.join(job.files)}.")
    if summary.unjudged and (grader.outages or job.output_format is not Format.TEXT):
        cause = " ".join(grader.outages) or summary.first_error
        complain(f"{summary.unjudged:,} of {counted(summary.runs, 'run')} left unjudged, in whole or part. {cause}")
    too_many = job.fail_over is not None and summary.failing > job.fail_over * summary.runs
    if too_many:
        limit = f"{float(job.fail_over or 0) * 100:g}%"
        complain(f"{summary.failing:,} of {counted(summary.runs, 'run')} failed, which is over the limit of {limit}.")
    if summary.unreadable or grader.outages or grader.lacking_a_model:
        return INCOMPLETE
    return FOUND_FAILURE if too_many else OK
