import pytest

from misstep.operations import fixes
from misstep.operations.judges import create_judge, edit_judge
from misstep.operations.recall import recall_memory
from misstep.operations.runs import get_run
from tests.support.fixes import AGENT, MENDED, SHORT, STALE, TOO_LONG


def start(lender, fix):
    return lender.call(fixes.start_canary, id=fix.id, seed="repeatable")


def test_a_good_fix_passes_by_the_judge_version_that_failed_its_runs(lender):
    fix = lender.passed()
    assert 10 < fix.forecast.sessions < 60
    start(lender, fix)
    lender.call(edit_judge, id=fix.target.judge_id, check_settings={"ignore_tools": ["extend_loan"]})
    confidence = lender.entry().confidence
    runs = [lender.call(get_run, id=one) for one in lender.live(*[TOO_LONG] * 24)]
    assert {(run.arm, "14 days" in run.response_text) for run in runs} == {("canary", True), ("control", False)}
    assert lender.get(fix).canary.canary.rate.total == 0
    lender.wait(minutes=31)
    fix = lender.get(fix)
    canary = fix.canary
    assert (fix.status, canary.result, canary.share) == ("canary", "passed", 0.5)
    assert (canary.canary.rate.value, canary.control.rate.value) == (0, 1)
    assert canary.canary.rate.total + canary.control.rate.total == 24
    assert lender.entry().confidence == confidence
    assert [one.id for one in lender.call(fixes.list_fixes, status="waiting").items] == [fix.id]


def test_sessions_that_never_report_count_as_failing(lender):
    fix = start(lender, lender.passed())
    for number in range(30):
        recalled = lender.call(recall_memory, agent=AGENT, text="extend a loan", session_id=f"s{number}")
        if recalled.items[0].value != MENDED:
            lender.answer("Please extend loan L-100 by 5 days.", session_id=f"s{number}")
    lender.settle()
    lender.wait(minutes=31)
    fix = lender.get(fix)
    assert (fix.status, fix.canary.result) == ("test_failed", "failed")
    assert fix.canary.canary.undecided == fix.canary.canary.assigned
    assert {lender.call(get_run, id=one).arm for one in lender.live(SHORT, SHORT)} == {None}


def test_a_canary_with_no_difference_ends_inconclusive_and_thaws_confidence(lender):
    fix = start(lender, lender.passed())
    confidence = lender.entry().confidence
    lender.live(*[SHORT] * 6)
    lender.wait(days=14)
    fix = lender.get(fix)
    assert (fix.status, fix.canary.result, fix.branch.live_share) == ("test_inconclusive", "inconclusive", None)
    assert lender.entry().value == STALE
    assert lender.entry().confidence > confidence


@pytest.mark.sqlite_only
def test_a_model_judge_that_samples_grades_every_session(lender, model):
    judge = lender.call(create_judge, agent=AGENT, description="It is curt.", continuous=True, share=1)
    model.script = [{"verdict": "fail", "reason": "Curt.", "summary": "Is curt", "evidence": [{"quote": "Done! Loan"}]}]
    (run_id,) = lender.live(SHORT)
    fix = lender.edit(lender.call(fixes.propose_fix, run_id=run_id, judge=judge.name), MENDED)
    lender.call(edit_judge, id=judge.id, share=0)
    model.script = [{"verdict": "pass", "reason": "Fine."}]
    assert lender.test(fix).status == "test_inconclusive"
    start(lender, fix)
    lender.live(*[SHORT] * 6)
    asked = len(model.requests)
    lender.wait(minutes=31)
    canary = lender.get(fix).canary
    gradings = [one for one in model.requests[asked:] if "against one rubric" in one.instructions]
    assert len(gradings) == canary.canary.rate.total + canary.control.rate.total == 6
    assert canary.canary.undecided == canary.control.undecided == 0
