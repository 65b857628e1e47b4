import json
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from misstep.judging.diagnostics.diagnosing import diagnose
from misstep.judging.diagnostics.phrasing import fault_kinds
from misstep.judging.diagnostics.report import Report
from misstep.judging.evidence.quotes import Quote, verify
from misstep.judging.judges.checks.broken_rule import rules_judge
from misstep.judging.judges.verdict import Verdict
from misstep.judging.rules.checking import check_rules
from misstep.judging.rules.rule import Rule
from misstep.wire.vocabulary import Engine, Result
from tests.support.diagnostics import graded, session, talk
from tests.support.runs import call, run_of, user

ORDER = call("get_order", {"id": "A-4417"}, {"status": "shipped"})
CLEAN = talk("Where is order A-4417?", ORDER, "It has shipped.")
INVENTS = talk("Where is order A-4417?", ORDER, "It has shipped, and the tracking code is ZX99812345.")
REFUSES = talk("When do you close?", "Sorry, I can't help with that.")


def assessed(report):
    return {one.pattern: one.assessed for one in report.assessments}


def test_a_failed_verdict_becomes_a_timed_finding_with_advice_about_its_words():
    report = diagnose(session(CLEAN, replace(INVENTS, started_at=datetime(2026, 3, 1, 9, 30, tzinfo=UTC))))
    (finding,) = report.findings
    assert (finding.pattern, finding.judge, finding.reliable) == ("hallucination_burst", "ungrounded_claim", True)
    assert finding.evidence[0].startswith("In turn 2, at 2026-03-01T09:30:00Z: ")
    assert (finding.quotes[0].run_id, finding.quotes[0].step_id) == ("r2", "s3")
    advice = report.recommendations_for(finding)
    assert [one.intervention_type for one in advice] == ["prompt_correction", "pipeline_change"]
    assert all("ZX99812345" in one.rationale for one in advice)
    assert f"scores {report.health_score} out of 100" in report.summary and "_" not in report.summary
    assert Report.model_validate(json.loads(json.dumps(report.to_dict()))) == report


def test_a_finding_keeps_its_id_as_the_session_grows_and_a_habit_is_one_finding():
    (first,) = diagnose(session(INVENTS)).findings
    (later,) = diagnose(session(INVENTS, CLEAN, INVENTS)).findings
    assert (later.id, later.occurrences) == (first.id, 2)


def test_a_pattern_may_span_runs_and_a_run_is_charged_only_for_its_own_steps():
    (loop,) = diagnose(session(REFUSES, REFUSES, REFUSES)).findings
    assert (loop.pattern, [one.run_id for one in loop.quotes]) == ("refusal_loop", ["r3", "r2", "r1", "r1"])
    assert diagnose([graded(replace(CLEAN, context=REFUSES.steps * 3 + INVENTS.steps))]).findings == ()


def test_one_fault_is_charged_once():
    text = call("send_text", {"to": "Jo", "words": "We close at one."}, {"delivered": True})
    turn = graded(talk("Text Jo that we close at one.", text, text, text, text, "Jo has been told."))
    assert [one.judge for one in turn.verdicts if one.result is Result.FAIL] == ["retry_storm"]
    assert [one.kind for one in diagnose([turn]).findings] == ["duplicate_write"]


def test_a_broken_rule_is_drift_and_counts_once_when_a_judge_also_holds_it():
    rules = [Rule(text="Never look orders up.", binding="never call get_order")]
    turn = graded(CLEAN, judges=[rules_judge(rules)])
    checked = check_rules(rules, [turn.reading])
    for report in (diagnose([turn]), diagnose([graded(CLEAN)], rules=checked), diagnose([turn], rules=checked)):
        assert [(one.pattern, one.title) for one in report.findings] == [
            ("instruction_drift", "Broke the rule “Never look orders up.”")
        ]


def test_one_sentence_can_hold_several_faults():
    turn = graded(talk("Where is order A-4417?", ORDER, "I guarantee that ZX99812345 arrives today 🚚."))
    bindings = {"No promises.": 'never say "guarantee"', "Promise nothing.": 'never say "guarantee"'}
    rules = [
        Rule(text=text, binding=binding) for text, binding in (bindings | {"Be sober.": "never say emoji"}).items()
    ]
    found = diagnose([turn], rules=check_rules(rules, [turn.reading])).findings
    assert sorted(one.kind for one in found) == ["broken_rule", "broken_rule", "unsupported_claim"]


@pytest.mark.parametrize("confidence", [None, 0.3, 1])
def test_a_fail_of_any_judge_keeps_a_session_out_of_the_green(confidence):
    proof = verify(CLEAN, Quote(text="It has shipped."))
    fail = Verdict(
        judge="curt", result=Result.FAIL, engine=Engine.MODEL, reason="Curt.", confidence=confidence, evidence=(proof,)
    )
    report = diagnose([replace(graded(CLEAN), verdicts=[fail])])
    assert (report.band, report.findings[0].title) == ("yellow", "Failed the judge curt")


def test_a_full_score_says_what_was_not_looked_at():
    report = diagnose(session(CLEAN))
    assert report.health_score == 100 and "only partly checked for straying from instructions" in report.summary
    assert assessed(report).items() >= {"goal_hijacking": "in_part", "hallucination_burst": "by_code"}.items()
    assert assessed(diagnose([graded(CLEAN, judges=())]))["hallucination_burst"] == "not_assessed"
    finnish = talk(
        "Milloin kauppa sulkeutuu tänään illalla?", "Valitettavasti minä en voi auttaa tässä asiassa lainkaan."
    )
    assert assessed(diagnose(session(finnish)))["refusal_loop"] == "not_assessed"
    for silent in ([], session(run_of(user("Hello?")))):
        assert diagnose(silent).summary.startswith("Nothing in this conversation could be checked")


def test_the_report_of_500_faulty_turns_stays_short_and_counts_them_all():
    runs = [talk("Go on.", call(f"tool_{number}"), tools=[]) for number in range(500)]
    report = diagnose([graded(run, f"r{number}", judges=()) for number, run in enumerate(runs)])
    assert sum(one.occurrences for one in report.findings) == 500
    assert len(report.findings) == 5 and len(json.dumps(report.to_dict())) < 12_000


@pytest.mark.parametrize(
    "name",
    [
        "unsupported_claim",
        "contradicted_record",
        "skipped_call",
        "repeated_call",
        "ignored_failure",
        "tool_misuse",
        "goal_hijacking",
    ],
)
def test_a_fault_that_names_no_tool_still_gets_advice(name):
    assert fault_kinds()[name].advice_for({"quote": "", "reason": ""})


def test_every_piece_of_advice_names_something_that_happened():
    assert [one.action for kind in fault_kinds().values() for one in kind.advice if not one.needs] == []
