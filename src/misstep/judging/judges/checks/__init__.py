"""Checks: judges that are code, and so free, offline and run on every run.

To add one, write a module with a `CHECK` and list it in `CHECKS`.
"""

import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, lru_cache
from typing import Any

from pydantic import ValidationError

from misstep.judging.evidence.quotes import verify
from misstep.judging.evidence.reading import Reading
from misstep.judging.judges.checks import (
    broken_rule,
    missing_required_tool,
    retry_storm,
    tool_error_cascade,
    ungrounded_claim,
    unresolved_user_repetition,
)
from misstep.judging.judges.checks.check import Check, Finding, Settings
from misstep.judging.judges.judge import Judge
from misstep.judging.judges.verdict import Verdict
from misstep.runs.model import Run
from misstep.wire.errors import InvalidInput
from misstep.wire.vocabulary import Engine, Result

__all__ = ["CHECKS", "Check", "run_check", "validate_settings"]

_LOG = logging.getLogger(__name__)

CHECKS: dict[str, Check[Any]] = {
    check.name: check
    for check in (
        ungrounded_claim.CHECK,
        missing_required_tool.CHECK,
        retry_storm.CHECK,
        tool_error_cascade.CHECK,
        unresolved_user_repetition.CHECK,
        broken_rule.CHECK,
    )
}


def validate_settings(check: str, settings: Mapping[str, object]) -> Settings:
    """The named check's settings, with defaults filled in. Raises `InvalidInput` for a wrong name or value."""
    if check not in CHECKS:
        raise InvalidInput(f'there is no check "{check}"; choose from {", ".join(CHECKS)}')
    if not settings:
        return _defaults(check)
    model: type[Settings] = CHECKS[check].settings
    try:
        return model.model_validate(settings)
    except ValidationError as error:
        problem = error.errors()[0]
        name = problem["loc"][0]
        if problem["type"] == "extra_forbidden":
            raise InvalidInput(f'{check} has no setting "{name}"; it has {", ".join(model.model_fields)}') from None
        message = problem["msg"].removeprefix("Value error, ").replace("tuple", "list")
        raise InvalidInput(f'{check} setting "{name}": {message}') from None


def lay_groundwork(judge: Judge, readings: Sequence[Reading]) -> None:
    """Only saves time: each analysis goes through all the runs while its code is in the processor's caches."""
    check = CHECKS.get(judge.check or "")
    for analysis in check.groundwork if check else ():
        for reading in readings:
            with suppress(Exception):  # the check meets it again, and reports it
                reading.derived(analysis)


def run_check(judge: Judge, reading: Reading) -> Verdict:
    """Grade a run with the judge's check. Never raises: a check that breaks gives an error verdict."""
    name = judge.check or ""
    try:
        settings = validate_settings(name, judge.check_settings)
        return _verdict(judge, reading.run, CHECKS[name].examine(reading, settings))
    except InvalidInput as error:
        reason = f"The check could not start: {error}."
    except Exception as error:
        _LOG.debug("check %s broke on run %s", name, reading.run.id, exc_info=True)
        reason = f"The check broke on this run ({type(error).__name__}: {error})."
    return Verdict(judge=judge.name, result=Result.ERROR, engine=Engine.CHECK, reason=reason)


@cache
def _defaults(check: str) -> Settings:
    model: type[Settings] = CHECKS[check].settings
    return model()


@lru_cache(maxsize=1_024)
def _plain_pass(judge: str, reason: str) -> Verdict:
    """Most verdicts are one of a few of these."""
    return Verdict(judge=judge, result=Result.PASS, engine=Engine.CHECK, reason=reason)


def _verdict(judge: Judge, run: Run, finding: Finding) -> Verdict:
    if finding.result is Result.PASS and not finding.quotes:
        return _plain_pass(judge.name, finding.reason)
    found = [verify(run, quote) for quote in finding.quotes]
    if finding.result is Result.FAIL and not (found and found[0]):
        reason = f"{finding.reason} But the evidence was not found in the run."
        finding = replace(finding, result=Result.UNCERTAIN, reason=reason, confidence=None, fault=None)
    return Verdict(
        judge=judge.name,
        result=finding.result,
        engine=Engine.CHECK,
        reason=finding.reason,
        confidence=finding.confidence,
        evidence=tuple(dict.fromkeys(evidence for evidence in found if evidence)),
        fault=finding.fault,
    )
