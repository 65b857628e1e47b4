"""Cases from runs that a person or an automation picked."""

from collections.abc import Sequence

from misstep.accounts.agents import agent_by_id
from misstep.infra.store.transaction import Tx
from misstep.judging.grading.views import StoredVerdict, verdicts_on
from misstep.monitor.automations.actions.add_to_suite import CaseWanted
from misstep.repair.replay.cases import Case, JudgePin, Unplayable, cases_from_runs
from misstep.repair.suites.catalog import add_cases, ensure_suite, listed_cases
from misstep.repair.suites.outlines import CaseOutline
from misstep.repair.testing.converting import from_replay_case
from misstep.runs.loading import RunRef
from misstep.wire.errors import Conflict
from misstep.wire.replay import Expectation
from misstep.wire.vocabulary import Result


def cases_as_graded(tx: Tx, refs: Sequence[RunRef]) -> tuple[list[Case], list[Unplayable]]:
    """A run that failed is a failure to repair, under the first judge that failed it. Any other is a pass to keep."""
    verdicts = verdicts_on(tx, [ref.number for ref in refs])
    failed = {ref.id: next(map(_pin, filter(_stands_as_fail, verdicts[ref.number])), None) for ref in refs}
    cases, unplayable = [], []
    for case in cases_from_runs(tx, refs, Expectation.KEEP):
        pin = failed[case.source_run_id or ""]
        case.expectation = Expectation.REPAIR if pin else Expectation.KEEP
        if isinstance(case, Unplayable):
            unplayable.append(case)
        else:
            cases.append(case.model_copy(update={"judge": pin}))
    return cases, unplayable


def add_wanted(tx: Tx, event: CaseWanted) -> None:
    """A request that the suite holds already is passed over, or one outage would fill it with a single question."""
    cases, unplayable = cases_as_graded(tx, [event.run])
    if not cases:
        raise Conflict(unplayable[0].reason if unplayable else "The run has been deleted.")
    suite = ensure_suite(tx, agent_by_id(tx, event.run.agent_id), event.suite, by=event.by)
    request = CaseOutline.of(from_replay_case(cases[0])).request.casefold()
    if any(held.request.casefold() == request for held in listed_cases(tx, suite)):
        return
    if suite.case_count >= event.most_cases:
        raise Conflict(f'The suite "{suite.name}" has reached the size at which this automation stops.')
    add_cases(tx, suite, cases, by=event.by)


def _stands_as_fail(verdict: StoredVerdict) -> bool:
    return (verdict.label or verdict.verdict) is Result.FAIL


def _pin(verdict: StoredVerdict) -> JudgePin:
    return JudgePin(id=verdict.judge_id, version=verdict.judge_version)
