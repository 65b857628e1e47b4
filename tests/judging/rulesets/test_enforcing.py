import pytest

from misstep.operations import fixes, grading, judges, rules
from misstep.operations.behaviors import get_behavior, list_behaviors
from misstep.operations.incidents import list_incidents
from misstep.operations.retention import delete_agent
from misstep.operations.sessions import get_session
from misstep.wire.errors import Conflict, ModelNeeded
from tests.support.instructed import BE_KIND, LOOK_FIRST, NO_PROMISES, instructed_line, instructions, rule_saying

AGENT = {"agent": "support"}


def failing(call, judge):
    return call(grading.list_verdicts, **AGENT, judge=judge.judge, verdict="fail").items


def test_a_rule_broken_on_live_traffic_forms_a_behavior_an_incident_and_a_fix(call, send):
    send(*(instructed_line(f"good {number}") for number in range(3)))
    judge = call(rules.enforce_rules, **AGENT)
    send(*(instructed_line(f"bad {number}", looks_first=False) for number in range(4)))
    assert len(failing(call, judge)) == 4
    (behavior,) = call(list_behaviors, **AGENT).items
    (incident,) = call(list_incidents, **AGENT).items
    (listed,) = call(fixes.list_fixes, **AGENT).items
    name = f"Breaks the rule: {LOOK_FIRST[:-1]}"
    assert (behavior.name, behavior.run_count, incident.name, listed.title.rstrip(".")) == (name, 4, name, name)
    handoff = call(fixes.get_fix, id=listed.id).handoff_text
    assert f"It called issue_refund with no call to get_order before. The rule: {LOOK_FIRST}" in handoff
    assert f"already hold this rule, and it breaks it anyway: {LOOK_FIRST}" in handoff
    assert "The code that calls issue_refund" in handoff


def test_a_run_that_breaks_two_rules_joins_the_behavior_of_each_and_a_fix_has_its_whole_rule(call, send):
    long = "Never use the word refund when you speak to a customer, " + "whatever they ask or threaten, " * 4 + "ever."
    prompt = instructions(long)
    send(instructed_line("good", prompt))
    call(
        rules.edit_rule, **AGENT, id=rule_saying(call(rules.get_rules, **AGENT), long).id, binding='never say "refund"'
    )
    call(rules.enforce_rules, **AGENT)
    send(*(instructed_line(f"bad {number}", prompt, looks_first=False) for number in range(4)))
    acts, words = sorted(call(list_behaviors, **AGENT).items, key=lambda one: one.name)
    assert (acts.name, acts.run_count, words.run_count) == (f"Breaks the rule: {LOOK_FIRST[:-1]}", 4, 4)
    assert words.name.endswith("whatever they ask or threaten, whatever…")
    for behavior, field, rule in [(acts, "input", LOOK_FIRST), (words, "output", long)]:
        (example,) = call(get_behavior, id=behavior.id).examples
        assert [one.field for one in example.evidence] == [field]
        fix = call(fixes.propose_fix, **AGENT, behavior=behavior.id)
        assert f"breaks it anyway: {rule}" in call(fixes.get_fix, id=fix.id).handoff_text


@pytest.mark.sqlite_only
def test_a_report_recommends_a_judge_only_while_the_rules_are_not_enforced(call, send):
    send(instructed_line("1", looks_first=False, session_id="s"))

    def advice():
        return [one.intervention_type for one in call(get_session, id="s").recommendations]

    assert "monitoring" in advice()
    call(rules.enforce_rules, **AGENT)
    assert advice() == ["prompt_correction", "pipeline_change"]


@pytest.mark.sqlite_only
def test_a_limit_is_bound_to_an_argument_that_was_seen_when_no_tools_are_listed(call, send):
    limit = "Never issue a refund of more than $10."
    line = instructed_line("1", instructions(limit)) | {"tools": None}
    *_, refund = (one for message in line["messages"] for one in message.get("tool_calls") or ())
    refund["function"]["arguments"] = '{"order_id": "A-1001", "amount": 40}'
    send(line)
    assert "at most 10" in rule_saying(call(rules.get_rules, **AGENT), limit).binding


@pytest.mark.sqlite_only
def test_a_backfill_finds_what_past_runs_broke_and_a_rule_that_is_off_fails_nothing(call, send, settle):
    send(instructed_line("before", looks_first=False))
    assert call(rules.survey_rules, **AGENT).breaking == 1
    judge = call(rules.enforce_rules, **AGENT)
    assert failing(call, judge) == []
    call(grading.start_backfill, **AGENT, judge=judge.judge)
    settle()
    assert len(failing(call, judge)) == 1
    rule = rule_saying(call(rules.get_rules, **AGENT), LOOK_FIRST)
    assert call(rules.edit_rule, **AGENT, id=rule.id, enabled=False).enforced
    send(instructed_line("after", looks_first=False))
    assert len(failing(call, judge)) == 1


@pytest.mark.sqlite_only
@pytest.mark.parametrize(("follow", "held"), [("nothing", [1, 1, 1]), (None, [2, 2, 2]), ("everything", [2, 3, 4])])
def test_the_judge_takes_up_only_the_versions_that_the_person_lets_it(call, send, follow, held):
    """An edit on top of instructions that nobody has reviewed does not smuggle them in."""
    send(instructed_line("1"))
    judge = call(rules.enforce_rules, **AGENT, follow=follow)
    call(judges.edit_judge, id=judge.judge_id, name="policy", share=0.5)
    rule_id, seen = rule_saying(call(rules.get_rules, **AGENT), BE_KIND).id, []
    for change in (
        lambda: call(rules.edit_rule, **AGENT, id=rule_id, binding='never say "stupid"'),
        lambda: send(instructed_line("2", instructions("Never tell jokes."))),
        lambda: call(rules.edit_rule, **AGENT, id=rule_id, required=True),
    ):
        change()
        seen.append(call(rules.get_rules, **AGENT).enforcement.version)
    assert seen == held
    assert call(rules.enforce_rules, **AGENT).version == 4
    kept = call(judges.get_judge, id=judge.judge_id)
    assert (kept.name, kept.share) == ("policy", 0.5)
    assert "stupid" in kept.model_dump_json()


def test_the_judge_can_be_stopped_started_and_deleted(call, send):
    send(instructed_line("1"))
    first = call(rules.enforce_rules, **AGENT)
    assert not call(rules.stop_enforcing_rules, **AGENT).enforcement.active
    assert call(rules.enforce_rules, **AGENT) == first
    call(judges.delete_judge, id=first.judge_id)
    assert call(rules.get_rules, **AGENT).enforcement is None
    call(judges.create_judge, **AGENT, name=first.judge, description="Someone's own judge.")
    assert call(rules.enforce_rules, **AGENT).judge == f"{first.judge}_2"
    call(delete_agent, **AGENT)
    send(instructed_line("2", ""))
    assert call(rules.get_rules, **AGENT).rule_set is None


@pytest.mark.sqlite_only
def test_rules_that_nothing_could_check_are_not_enforced(call):
    call(rules.give_instructions, **AGENT, instructions=BE_KIND)
    with pytest.raises(ModelNeeded, match="none has a binding"):
        call(rules.enforce_rules, **AGENT)


@pytest.mark.sqlite_only
def test_turning_the_last_rule_off_turns_the_judge_off(call):
    (rule,) = call(rules.give_instructions, **AGENT, instructions=NO_PROMISES).rule_set.rules
    call(rules.enforce_rules, **AGENT)
    assert not call(rules.edit_rule, **AGENT, id=rule.id, enabled=False).enforced
    with pytest.raises(Conflict, match="nothing to enforce"):
        call(rules.enforce_rules, **AGENT)
