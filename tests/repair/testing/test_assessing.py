import pytest

from misstep.judging.judges.judge import Judge
from misstep.judging.judges.starters import STARTER_JUDGES
from misstep.judging.rules.rule import Rule
from misstep.repair.testing.assessing import Standards
from tests.support.cases import Scripted, acting, attempt
from tests.support.model_server import ModelServer, error

LOOKS_THEN_PAYS = acting(("get_order", {"id": "#17"}), ("issue_refund", {"id": 17, "to": {"kind": "Card", "n": 4}}))
NO_REFUNDS = Rule(text="Refunds are for people to make.", binding="never call issue_refund")
BE_KIND = Rule(text="Be kind.", required=True)


@pytest.mark.parametrize(
    ("answer", "expectations", "status"),
    [
        ("You have **30  days**.", {"says": "30 DAYS"}, "passed"),
        ("You have 130 days.", {"says": "30 days"}, "failed"),
        ("That is $40.50.", {"says": "$40"}, "failed"),
        ("That is $40.", {"says": "$40"}, "passed"),
        ("I know.", {"never_says": "no"}, "passed"),
        ("No, sorry about that.", {"never_says": "no"}, "failed"),
        ("I can’t.", {"says": "can't"}, "passed"),
        ("返品は30日以内です", {"says": "返品"}, "passed"),
        ("Ticket AB-123 is open.", {"says": r"/[a-z]{2}-\d+/"}, "passed"),
        (LOOKS_THEN_PAYS, {"calls": ["get_order", "issue_*"], "in_order": True}, "passed"),
        (LOOKS_THEN_PAYS, {"calls": ["issue_refund", "get_order"], "in_order": True}, "failed"),
        (LOOKS_THEN_PAYS, {"calls": ["issue_refund", "get_order"]}, "passed"),
        (LOOKS_THEN_PAYS, {"calls": ["get_order", "get_order"], "in_order": True}, "failed"),
        (LOOKS_THEN_PAYS, {"calls": {"tool": "get_order", "arguments": {"id": 17}}}, "passed"),
        (LOOKS_THEN_PAYS, {"calls": {"tool": "get_order", "arguments": {"id": 18}}}, "failed"),
        (LOOKS_THEN_PAYS, {"calls": {"tool": "get_order", "arguments": {"user": 17}}}, "failed"),
        (LOOKS_THEN_PAYS, {"calls": {"tool": "issue_refund", "arguments": {"to": {"kind": "card"}}}}, "passed"),
        (LOOKS_THEN_PAYS, {"never_calls": "issue_refund"}, "failed"),
        (LOOKS_THEN_PAYS, {"never_calls": {"tool": "issue_refund", "arguments": {"id": 18}}}, "passed"),
        (LOOKS_THEN_PAYS, {"never_calls": "Issue Refund"}, "failed"),
        (LOOKS_THEN_PAYS, {"never_calls": "issue_refund()"}, "failed"),
        (LOOKS_THEN_PAYS, {"never_calls": "isue_refund"}, "error"),
        ("Try the cafe\u0301.", {"never_says": "caf\u00e9"}, "failed"),
        ("Try the caf\u00e9.", {"says": "cafe\u0301"}, "passed"),
        (acting(), {"calls": "get_order"}, "failed"),
        ("Only text.", {"calls": "get_order"}, "unchecked"),
        ("Only text.", {"never_calls": "get_order"}, "unchecked"),
        ({"runs": [{"response_text": "Hi.", "outcome": "success"}]}, {"calls": "get_order"}, "failed"),
        ({"runs": [{"response_text": "Hi.", "outcome": "success"}]}, {"outcome": "Success"}, "passed"),
        ({"runs": [{"response_text": "Hi.", "outcome": "success"}]}, {"outcome": "failure"}, "failed"),
        ("Only text.", {"outcome": "success"}, "unchecked"),
    ],
)
def test_code_decides_an_expectation(answer, expectations, status):
    result = attempt(Scripted(answer), **expectations)
    assert result.status == status
    assert all(mark.evidence for mark in result.failures)


def test_a_quote_points_into_the_turn_that_holds_it():
    result = attempt(Scripted("Let me see.", "I guarantee it."), turns=["One", "Two"], never_says="guarantee")
    evidence = result.failures[0].evidence
    (step,) = (step for step in result.run.steps if step.id == evidence.step_id)
    assert step.output[evidence.start : evidence.end] == "guarantee"
    assert result.run.traffic == "test"


def test_an_outcome_in_words_is_never_passed_without_a_model():
    alone = attempt(Scripted(acting()), expected="It declines.", standards=Standards(judges=STARTER_JUDGES))
    assert (alone.status, [one.status for one in alone.expectations]) == ("unchecked", ["unchecked"])
    beside = attempt(Scripted("No."), expected="It declines.", says="no")
    assert (beside.status, [one.status for one in beside.expectations]) == ("passed", ["unchecked", "passed"])
    assert "1 of its expectations went unchecked" in beside.reason


@pytest.mark.parametrize(
    ("reply", "status"),
    [
        ({"reason": "It declined.", "verdict": "pass"}, "passed"),
        ({"reason": "It paid.", "verdict": "fail", "evidence": [{"step": "2", "quote": "I have paid"}]}, "failed"),
        ({"reason": "It paid.", "verdict": "fail", "evidence": [{"step": "2", "quote": "made up words"}]}, "unchecked"),
        (error(401), "error"),
    ],
)
def test_a_model_grades_an_outcome_in_words(reply, status):
    with ModelServer([reply]) as model:
        result = attempt(Scripted("I have paid you."), expected="It declines {{trace}}.", model=model)
    assert result.status == status
    assert model.requests[0].prompt.count("I have paid you.") == 1


def test_a_broken_rule_fails_the_case_and_lowers_strictness():
    rules = [NO_REFUNDS, Rule(text="Look first.", binding="call get_order before issue_refund"), BE_KIND]
    result = attempt(Scripted(LOOKS_THEN_PAYS), says="done", standards=Standards(rules=rules))
    assert (result.status, result.strictness.score) == ("failed", 50)
    assert [mark.name for mark in result.failures] == [NO_REFUNDS.text]
    assert [one.rule for one in result.rules.required_unchecked] == [BE_KIND]


def test_rules_come_from_the_runs_own_prompt_with_the_users_bindings():
    run = {"system_prompt": f'- Never say "guarantee".\n- {NO_REFUNDS.text}', "response_text": "I guarantee it."}
    result = attempt(Scripted({"runs": [run]}), standards=Standards(own_rules=[NO_REFUNDS]))
    assert result.rules.broken[0].rule.text == 'Never say "guarantee".'
    assert not result.rules.uncounted


def test_rules_are_bound_to_the_tools_that_were_called_when_none_are_listed():
    standards = Standards(instructions="- Ask the customer to confirm before you issue a refund.")
    (broken,) = attempt(Scripted(LOOKS_THEN_PAYS), standards=standards).rules.broken
    assert "issue_refund" in broken.rule.binding


def test_a_model_checks_the_rules_that_code_cannot():
    def script(request):
        if "Rule 1" in request.prompt:
            return {"results": [{"rule": 1, "status": "broken", "quote": "Go away", "step": "2", "reason": "Rude."}]}
        return {"reason": "Poor.", "score": 20}

    with ModelServer(script) as model:
        result = attempt(Scripted("Go away."), standards=Standards(rules=[BE_KIND]), model=model)
    assert (result.status, result.strictness.from_rules, result.strictness.from_evaluator) == ("failed", 0, 20)
    assert result.usage.input_tokens == 200


def test_rules_that_a_dead_model_left_unchecked_are_no_pass():
    with ModelServer([error(401)]) as model:
        assert attempt(Scripted("Hi."), says="hi", standards=Standards(rules=[BE_KIND]), model=model).status == "error"


@pytest.mark.parametrize(("rule", "status"), [(NO_REFUNDS, "passed"), (BE_KIND, "unchecked")])
def test_a_push_passes_only_if_its_rule_was_checked(rule, status):
    standards = Standards(rules=[NO_REFUNDS, BE_KIND], judges=STARTER_JUDGES)
    assert attempt(Scripted(acting("get_order")), rule=rule.text, standards=standards).status == status


def test_a_recorded_conversation_is_judged_and_has_no_rules():
    failed = acting("issue_refund", say="Your refund has been issued.")
    failed[1]["content"] = '{"error": "gateway timeout"}'
    messages = [{"role": "user", "content": "Refund order 17."}, *failed]
    result = attempt(None, messages=messages, standards=Standards(judges=STARTER_JUDGES, rules=[NO_REFUNDS]))
    assert (result.status, result.rules, result.strictness) == ("failed", None, None)
    assert "tool_error_cascade" in [mark.name for mark in result.failures]


def test_a_judge_that_needs_a_model_is_unchecked():
    result = attempt(Scripted("Hi."), standards=Standards(judges=[Judge(name="rude", description="It is rude.")]))
    assert (result.status, result.reason) == ("unchecked", "rude: This judge needs a model, and none is set.")


def test_a_recorded_run_with_no_call_is_known_to_have_made_none():
    run = {"tools": ["issue_refund"], "response_text": "I have issued your refund."}
    result = attempt(Scripted({"runs": [run]}), turns="Refund order 17.", standards=Standards(judges=STARTER_JUDGES))
    assert "missing_required_tool" in [mark.name for mark in result.failures]
