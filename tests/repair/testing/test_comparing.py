import json
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from misstep.judging.judges.starters import STARTER_JUDGES
from misstep.judging.judges.verdict import Verdict
from misstep.judging.rules.results import RuleReport, RuleResult, RuleStatus
from misstep.judging.rules.rule import Rule
from misstep.repair.testing.assessing import Standards
from misstep.repair.testing.comparing import compare
from misstep.repair.testing.junit import junit_xml
from misstep.repair.testing.results import AttemptResult, CaseResult, SuiteResult
from misstep.wire.errors import InvalidInput
from misstep.wire.vocabulary import Engine, Result
from tests.support.cases import Scripted, acting, attempt

RULE = Rule(text="No refunds.", binding="never call issue_refund")


def outcome(letter):
    """P passed, E error, U unchecked; J fails the judge, R breaks the rule, and B does both."""
    if letter in "EU":
        return AttemptResult(status="error" if letter == "E" else "unchecked", reason=letter)
    verdict = Verdict(judge="rude", result=Result("fail" if letter in "JB" else "pass"), engine=Engine.CHECK, reason="")
    rule = RuleResult(rule=RULE, status=RuleStatus("broken" if letter in "RB" else "followed"), reason="")
    status = "passed" if letter == "P" else "failed"
    return AttemptResult(status=status, reason=letter, verdicts=[verdict], rules=RuleReport.of([rule]))


def suite(**cases):
    results = [CaseResult(key=key, name=key, attempts=list(map(outcome, letters))) for key, letters in cases.items()]
    return SuiteResult(suite="support", cases=results)


@pytest.mark.parametrize(
    ("before", "after", "change"),
    [
        ("P", "P", "unchanged"),
        ("P", "J", "regressed"),
        ("P", "E", "regressed"),
        ("U", "R", "regressed"),
        ("PPP", "PJP", "regressed"),
        ("PJP", "JJP", "still_failing"),
        ("PJP", "JJJ", "regressed"),
        ("J", "J", "still_failing"),
        ("J", "B", "regressed"),
        ("J", "R", "regressed"),
        ("J", "E", "regressed"),
        ("E", "J", "still_failing"),
        ("B", "J", "improved"),
        ("J", "P", "improved"),
        ("P", "U", "no_longer_checked"),
    ],
)
def test_what_counts_as_a_regression(before, after, change):
    assert compare(suite(one=before), suite(one=after)).cases[0].change == change


def test_regressions_come_first_and_new_or_removed_cases_are_none():
    found = compare(suite(same="P", gone="P", mended="J", broke="P"), suite(new="B", same="P", mended="P", broke="R"))
    assert [(case.key, case.change) for case in found.cases] == [
        ("broke", "regressed"),
        ("mended", "improved"),
        ("new", "new"),
        ("gone", "removed"),
        ("same", "unchanged"),
    ]
    (rule,), (judge,) = found.rules, found.judges
    assert (rule.change, rule.regressed_in, rule.before.failed, rule.after.failed) == ("regressed", ["broke"], 0, 2)
    assert (judge.change, judge.improved_in) == ("improved", ["mended"])


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.text("PEUJRB", min_size=1, max_size=4))
def test_a_test_run_never_regresses_from_its_own_baseline(letters):
    result = suite(one=letters)
    assert not compare(SuiteResult.from_json(result.without_runs().to_json()), result).regressions


def test_a_result_survives_json_with_its_quotes():
    played = attempt(
        Scripted(acting("issue_refund")), says="x", standards=Standards(rules=[RULE], judges=STARTER_JUDGES)
    )
    result = SuiteResult(suite="s", cases=[CaseResult(key="a", name="a", attempts=[played])])
    assert SuiteResult.from_json(result.to_json()).cases[0].attempts == [played]
    assert result.without_runs().cases[0].attempts == [played.model_copy(update={"run": None})]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not JSON"),
        ("[]", "not the result of a test run"),
        ('{"format_version": 2}', "upgrade"),
        ('{"format_version": 1, "suite": "s", "cases": [{"attempts": [{"rules": {}}]}]}', r"rules\.results"),
    ],
)
def test_what_is_no_result_is_refused(text, cause):
    with pytest.raises(InvalidInput, match=cause):
        SuiteResult.from_json(text)


@pytest.mark.parametrize(
    "damage",
    [
        {"rule": 5},
        {"id": ["a"]},
        {"reason": None},
        {"status": "fine"},
        {"required": "perhaps"},
        {"binding": {}},
        {"run_index": "first"},
        {"evidence": {"quote": 1, "step_id": "1", "field": "output", "start": 0, "end": 1}},
    ],
)
def test_a_damaged_rule_in_a_result_is_refused_by_its_place(damage):
    rule = RuleResult(rule=RULE, status=RuleStatus.FOLLOWED, reason="Fine.").to_dict() | damage
    document = json.loads(suite(a="P").to_json())
    document["cases"][0]["attempts"][0]["rules"] = {"results": [rule]}
    with pytest.raises(InvalidInput, match=rf"rules\.results.*{next(iter(damage))}"):
        SuiteResult.from_json(json.dumps(document))


def test_junit_writes_only_calls_as_calls():
    steps = [
        {"id": "1", "kind": "tool", "name": "get_order", "output": "ok"},
        {"id": "2", "kind": "other", "name": "exception", "error": "KeyError: 'id'"},
    ]
    played = AttemptResult.model_validate({"status": "error", "reason": "It crashed.", "run": {"steps": steps}})
    xml = junit_xml(SuiteResult(suite="s", cases=[CaseResult(key="a", name="a", attempts=[played])]))
    assert ElementTree.fromstring(xml).find(".//system-out").text == "tool get_order() -> ok\nexception: KeyError: 'id'"


def test_junit_counts_each_status_and_excuses_only_what_did_not_regress():
    result = suite(fine="P", flaky="PJ", down="E", open="U")
    plain = ElementTree.fromstring(junit_xml(result))
    assert [plain.get(name) for name in ("tests", "failures", "errors", "skipped")] == ["4", "1", "1", "1"]
    assert plain.find(".//failure").get("message").startswith("Flaky: passed 1 of 2.")
    gated = ElementTree.fromstring(junit_xml(result, compare(suite(flaky="PJ", down="P"), result)))
    assert [gated.get(name) for name in ("failures", "errors", "skipped")] == ["0", "1", "2"]


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.text(st.sampled_from("\x00\x08\x1b\x7f\x85\ud800\ufffe\uffff<&\"']>\r\n é返😀")))
def test_junit_is_well_formed_whatever_the_agent_wrote(text):
    played = attempt(Scripted({"response_text": f"Said {text}"}), says="other")
    result = SuiteResult(suite="s", cases=[CaseResult(key="a", name=text, attempts=[played])])
    assert "Said" in ElementTree.fromstring(junit_xml(result)).find(".//failure").text
