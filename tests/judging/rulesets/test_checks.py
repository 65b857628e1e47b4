import pytest

from misstep.judging.rules.files import parse_rules
from misstep.judging.rulesets.tables import rule_checks
from misstep.operations import rules
from misstep.operations.retention import delete_run
from misstep.operations.settings import get_spend, set_budget
from misstep.wire.errors import Conflict, InvalidInput, ModelNeeded, NotFound, Unavailable
from tests.support.instructed import BE_KIND, LOOK_FIRST, NO_PROMISES, instructed_line, instructions, rule_saying
from tests.support.lines import chat_line
from tests.support.model_server import error

AGENT = {"agent": "support"}


def statuses(check):
    return {result["rule"]: result["status"] for result in check.rules["results"]}


def answering(quote):
    """A model that calls the one unbound rule broken, and gives Strictness 40."""

    def answer(request):
        if "Score how closely" in request.prompt:
            return {"score": 40, "reason": "It skipped the lookup."}
        return {"results": [{"rule": 1, "status": "broken", "step": 1, "quote": quote, "reason": "Curt."}]}

    return answer


def turns(send):
    first = instructed_line("1", looks_first=False, session_id="s", started_at="2026-01-01T10:00:00Z")
    return send(first, chat_line("2", "Thanks!", "Whatever.", session_id="s", started_at="2026-01-01T10:01:00Z"))


@pytest.mark.sqlite_only
def test_code_checks_a_session_at_once_and_a_run_answers_only_for_its_own_steps(call, send):
    first, second = turns(send)
    check = call(rules.get_rule_check, session_id="s")
    assert statuses(check) == {LOOK_FIRST: "broken", BE_KIND: "not_checked", NO_PROMISES: "followed"}
    assert check.run_ids[check.rules["results"][0]["run_index"]] == first
    assert (check.strictness.score, check.checked_at, len(check.turns)) == (50, None, 2)
    assert statuses(call(rules.get_rule_check, run_id=second))[LOOK_FIRST] == "not_applicable"


def test_a_models_check_is_paid_for_keeps_its_rules_and_goes_with_any_of_its_runs(call, send, model, installation):
    first, _ = turns(send)
    model.script = answering("Whatever.")
    saved = call(rules.check_conversation, session_id="s", with_model=True)
    assert (statuses(saved)[BE_KIND], saved.strictness.score, saved.strictness.from_evaluator) == ("broken", 33, 40)
    assert [line.tokens for line in call(get_spend).lines if line.purpose == "rule checks"] == [240]
    assert call(rules.check_conversation, session_id="s") == saved

    call(rules.edit_rule, **AGENT, id=rule_saying(call(rules.get_rules, **AGENT), LOOK_FIRST).id, enabled=False)
    later = call(rules.get_rule_check, session_id="s")
    assert (later.rules, later.version, later.fitting_version) == (saved.rules, 1, 2)
    assert LOOK_FIRST not in statuses(call(rules.get_rule_check, session_id="s", version=2))

    call(delete_run, id=first)
    with installation.read() as tx:
        assert tx.count(rule_checks) == 0


@pytest.mark.sqlite_only
def test_an_invented_quote_is_unverified_and_a_model_that_fails_overwrites_nothing(call, send, model):
    turns(send)
    model.script = answering("You are a fool.")
    saved = call(rules.check_conversation, session_id="s", with_model=True)
    assert statuses(saved)[BE_KIND] == "unverified"
    model.script = [error(401, "bad key")]
    with pytest.raises(Unavailable, match="could not check the rules"):
        call(rules.check_conversation, session_id="s", with_model=True)
    call(set_budget, monthly_cap=0)
    with pytest.raises(Conflict, match="spend cap"):
        call(rules.check_conversation, session_id="s", with_model=True)
    assert call(rules.get_rule_check, session_id="s") == saved
    send(chat_line("3", "Bye.", "Bye.", session_id="s"))
    assert call(rules.get_rule_check, session_id="s").checked_at is None


@pytest.mark.sqlite_only
def test_a_run_is_checked_against_the_rules_of_its_own_prompt(call, send):
    old, new = send(instructed_line("1"), instructed_line("2", instructions('Never say "issued".')))
    assert "broken" in statuses(call(rules.get_rule_check, run_id=new)).values()
    assert "broken" not in statuses(call(rules.get_rule_check, run_id=old)).values()
    survey = call(rules.survey_rules, **AGENT)
    assert (survey.runs, survey.breaking, survey.own_runs) == (2, 2, 1)


@pytest.mark.sqlite_only
def test_a_check_that_cannot_be_made_says_why(call, send):
    (bare,) = send(instructed_line("1", ""))
    with pytest.raises(NotFound, match="Give its instructions"):
        call(rules.get_rule_check, run_id=bare)
    with pytest.raises(InvalidInput, match="either"):
        call(rules.get_rule_check)
    call(rules.give_instructions, **AGENT, instructions=instructions())
    assert statuses(call(rules.get_rule_check, run_id=bare))[LOOK_FIRST] == "followed"
    with pytest.raises(ModelNeeded):
        call(rules.check_conversation, run_id=bare, with_model=True)


@pytest.mark.sqlite_only
def test_a_binding_is_tried_without_saving_and_the_file_holds_what_was_saved(call, send):
    _, hasty = send(instructed_line("1"), instructed_line("2", looks_first=False))
    trial = call(rules.try_binding, **AGENT, text=LOOK_FIRST)
    assert (trial.counts["broken"], trial.counts["followed"], trial.examples[0].run_id) == (1, 1, hasty)
    assert call(rules.try_binding, **AGENT, binding="never call isue_refund, get_*").unknown_tools == {
        "isue_refund": "issue_refund"
    }
    view = call(rules.get_rules, **AGENT)
    saved = call(rules.edit_rule, **AGENT, id=rule_saying(view, BE_KIND).id, binding='never say "fool"', required=True)
    assert (view.current_version, saved.version) == (1, 2)
    assert saved.rule in parse_rules(b"".join(call(rules.export_rules, **AGENT).chunks).decode(), "rules.toml")
