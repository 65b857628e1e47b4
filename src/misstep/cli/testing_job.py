"""Running `misstep test`: a suite in, results on stdout and in files, problems on stderr, and an exit code."""

import asyncio
import json
import sys
import time
from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from misstep.cli import exit_codes
from misstep.cli.options import TextOrJson
from misstep.cli.terminal import complain
from misstep.cli.testing_pdf import result_as_pdf
from misstep.cli.testing_text import TextOutput
from misstep.cli.testing_upload import keep_result
from misstep.infra.clock import system_clock
from misstep.infra.llm.choice import ModelChoice
from misstep.infra.llm.client import Llm
from misstep.repair.testing.assessing import Standards
from misstep.repair.testing.cases import Case
from misstep.repair.testing.comparing import Comparison, compare
from misstep.repair.testing.junit import junit_xml
from misstep.repair.testing.results import CaseResult, Status, SuiteResult
from misstep.repair.testing.running import Bench, run_cases
from misstep.repair.testing.suite_files import SuiteFile, load_suite, read_text
from misstep.repair.testing.targets.settings import TargetSettings
from misstep.repair.testing.targets.target import Target
from misstep.wire.errors import InvalidInput
from misstep.wire.shapes import InvalidFields
from misstep.wire.text import shorten
from misstep.wire.wording import counted


@dataclass(frozen=True, kw_only=True)
class Job:
    suite_file: Path
    baseline: Path | None
    save_baseline: Path | None
    junit: Path | None
    pdf: Path | None
    target: str | None
    agent: str | None
    label: str | None
    names: list[str]
    tags: list[str]
    settings: dict[str, Any]  # in place of the suite's
    output_format: TextOrJson


def run_job(job: Job) -> int:
    if job.label and not job.agent:
        raise InvalidInput("--label names the test run that --agent keeps. Add --agent NAME, or leave --label out.")
    suite = _suite(job)
    target, baseline = _target(job, suite), _baseline(job, suite)
    _prepare_files(job)
    model = ModelChoice.from_environment(suite.model)
    result = SuiteResult(
        suite=suite.name,
        target=str(suite.target) if target else None,
        model=model.name if model else None,
        started_at=system_clock(),
        cases=[],
    )
    text, began = TextOutput(result, suite) if job.output_format is TextOrJson.TEXT else None, time.monotonic()
    try:
        result.cases = asyncio.run(_run(suite, target, model, text.add if text else lambda _case: None))
    except KeyboardInterrupt:
        complain("Interrupted. No file was written.")
        return exit_codes.INTERRUPTED
    result.seconds = round(time.monotonic() - began, 3)
    comparison = compare(baseline, result) if baseline else None
    _write_files(job, result, comparison)
    if text:
        text.finish(comparison)
    else:
        document = result.model_dump(mode="json") | {"comparison": comparison and comparison.model_dump(mode="json")}
        sys.stdout.write(json.dumps(document) + "\n")
    if job.agent:
        keep_result(result, agent=job.agent, label=job.label)
    return _conclude(result, comparison)


def _suite(job: Job) -> SuiteFile:
    suite = replace(load_suite(job.suite_file), **job.settings)
    for notice in suite.notices:
        complain(notice)
    if job.save_baseline and (job.names or job.tags):
        raise InvalidInput("A baseline needs every case, so --save-baseline cannot go with --case or --tag.")
    suite.cases = [case for case in suite.cases if _is_chosen(job, case)]
    if not suite.cases:
        raise InvalidInput(f"No case of {job.suite_file} matches {', '.join([*job.names, *job.tags])}.")
    if job.target:
        suite.target = _retargeted(suite.target, job.target)
    return suite


def _is_chosen(job: Job, case: Case) -> bool:
    named = any(text.casefold() in f"{case.name}\n{case.identity}".casefold() for text in job.names)
    tagged = not {tag.casefold() for tag in job.tags}.isdisjoint(tag.casefold() for tag in case.tags)
    return (named or not job.names) and (tagged or not job.tags)


def _retargeted(own: TargetSettings | None, given: str) -> TargetSettings:
    """The suite's other settings stay where they are for the same kind of target."""
    kinds = ("endpoint", "webhook") if "://" in given else ("function",)
    kind = next((kind for kind in kinds if getattr(own, kind, None)), None)
    try:
        return TargetSettings.model_validate(own.model_dump() | {kind: given} if own and kind else given)
    except ValidationError as error:
        raise InvalidInput(f"--target: {InvalidFields(error)}.") from None


def _target(job: Job, suite: SuiteFile) -> Target | None:
    if not any(case.has_target for case in suite.cases):
        return None
    if suite.target is None:
        raise InvalidInput(f"{job.suite_file} names no agent to test. Name one, as in --target agent:answer.")
    return suite.target.build(Path() if job.target else job.suite_file.parent, suite.instructions)


def _baseline(job: Job, suite: SuiteFile) -> SuiteResult | None:
    if job.baseline is None:
        return None
    if not job.baseline.exists():
        raise InvalidInput(f"There is no baseline {job.baseline}. Make it with --save-baseline {job.baseline}.")
    text = read_text(job.baseline)
    try:
        baseline = SuiteResult.from_json(text)
    except InvalidInput as error:
        raise InvalidInput(f"The baseline {job.baseline} cannot be used: {error}.") from None
    keys = {case.identity for case in suite.cases}
    unpaired = {key.casefold(): key for key in keys - {case.key for case in baseline.cases}}
    for case in baseline.cases:  # a name in another letter case is no new case
        case.key = case.key if case.key in keys else unpaired.pop(case.key.casefold(), case.key)
    if job.names or job.tags:
        baseline.cases = [case for case in baseline.cases if case.key in keys]
    elif keys.isdisjoint(case.key for case in baseline.cases):
        raise InvalidInput(f"The baseline {job.baseline} has none of this suite's cases, so nothing could regress.")
    return baseline


def _prepare_files(job: Job) -> None:
    """Before the agent is paid for, and so that no input is written over."""
    for path in filter(None, (job.junit, job.pdf, job.save_baseline)):
        if path.is_dir() or (path.exists() and path.samefile(job.suite_file)):
            raise InvalidInput(f"{path} is a folder or the suite itself. Name another file to write.")
        path.parent.mkdir(parents=True, exist_ok=True)


async def _run(
    suite: SuiteFile, target: Target | None, model: ModelChoice | None, on_result: Callable[[CaseResult], None]
) -> list[CaseResult]:
    own = {judge.name: ModelChoice.from_environment(judge.model) for judge in suite.judges if judge.model}
    async with AsyncExitStack() as stack:
        llms = {one: await stack.enter_async_context(Llm(one)) for one in {model, *own.values()} if one}
        standards = Standards(
            judges=suite.judges,
            instructions=suite.instructions,
            own_rules=suite.own_rules if suite.rules is None else suite.rules,
            only_own_rules=suite.rules is not None,
            judge_models={name: llms[choice] for name, choice in own.items() if choice},
        )
        bench = Bench(
            target=target, standards=standards, llm=llms[model] if model else None, turn_seconds=suite.timeout
        )
        try:
            return await run_cases(
                suite.cases, bench, repeats=suite.repeats, at_once=suite.concurrency, on_result=on_result
            )
        except* BrokenPipeError:
            raise BrokenPipeError from None


def _write_files(job: Job, result: SuiteResult, comparison: Comparison | None) -> None:
    if job.junit:
        job.junit.write_bytes(junit_xml(result, comparison))
    if job.save_baseline:
        job.save_baseline.write_text(result.without_runs().to_json(), encoding="utf-8", newline="\n")
    if job.pdf:
        job.pdf.write_bytes(result_as_pdf(result, comparison))


def _conclude(result: SuiteResult, comparison: Comparison | None) -> int:
    for one in result.required_unchecked:
        complain(f'The required rule "{shorten(one.rule.text, 160)}" went unchecked. {one.reason}')
    never_answered = all(one.status is Status.ERROR for case in result.cases for one in case.attempts)
    # An agent that crashed throughout the baseline too has not regressed, and has not been tested either.
    undecided = result.status is Status.UNCHECKED or (never_answered and comparison and not comparison.regressions)
    if undecided:
        complain(f"Nothing could be decided for {counted(len(result.cases), 'case')}, so this is no pass.")
    if result.required_unchecked or undecided:
        return exit_codes.INCOMPLETE
    return (
        exit_codes.FOUND_FAILURE if (comparison.regressions if comparison else result.status.is_bad) else exit_codes.OK
    )
