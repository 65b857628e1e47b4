"""Rule sets as they come from runs' prompts, from given instructions and from people's edits."""

from datetime import timedelta
from functools import partial
from itertools import count

import pytest

from misstep.accounts.agents import get_agent
from misstep.judging.rulesets import catalog
from misstep.operations import rules
from misstep.operations.ingest import send_runs
from misstep.wire.errors import Conflict, InvalidInput, NotFound
from tests.support.instructed import BE_KIND, LOOK_FIRST, NO_PROMISES, instructed_line, instructions, rule_saying
from tests.support.lines import chat_line

AGENT = {"agent": "support"}
NO_JOKES = "Never tell jokes."
SUB_AGENT = "- Always summarise the ticket in one line.\n- Never address the customer."


@pytest.fixture
def see(call):
    """`see(*prompts)` stores a run with each prompt, and gives the rules as they then stand."""
    numbers = count()

    def store_and_read(*prompts):
        call(send_runs, **AGENT, runs=[instructed_line(str(next(numbers)), prompt) for prompt in prompts])
        return call(rules.get_rules, **AGENT)

    return store_and_read


def versions(call):
    return len(call(rules.list_rule_sets, **AGENT, limit=1000).items)


def with_article(number, *more):
    """A prompt that the application builds for one run, from an article that it looked up."""
    word = "".join(chr(ord("a") + int(digit)) for digit in str(number))
    return instructions(*more, f"Always mention the {word}berry warranty.")


def test_changed_instructions_give_a_version_and_a_date_or_a_name_does_not(call, see):
    first = see(instructions(), instructions(day="2025-01-02", customer="Omar Davis"))
    assert (first.current_version, versions(call)) == (1, 1)
    assert rule_saying(first, LOOK_FIRST).step == "Refunds"
    assert see(instructions(NO_JOKES)).current_version == 2
    (change,) = call(rules.compare_rule_sets, **AGENT, after=2).changes
    assert (change.change, change.rule.text) == ("added", NO_JOKES)
    assert call(rules.get_rules, **AGENT, version=1).rule_set == first.rule_set


@pytest.mark.sqlite_only
@pytest.mark.parametrize(("other", "current"), [(instructions(NO_JOKES), 2), (SUB_AGENT, 1)], ids=["next", "sub-agent"])
def test_two_prompts_that_alternate_have_one_version_each(call, see, installation, other, current):
    see(instructions(), instructions())
    assert {see(prompt).current_version for prompt in [other, other, other, instructions()] * 2} == {current}
    assert versions(call) == 2
    with installation.read() as tx:
        agent = get_agent(tx, "support")
        assert [catalog.rule_set_for(tx, agent, one).version for one in (instructions(), other, None)] == [
            1,
            2,
            current,
        ]
        assert catalog.rule_set_for(tx, agent, "Always speak in rhyme.") is None


@pytest.mark.sqlite_only
def test_a_prompt_that_was_rolled_back_is_current_again_once_the_other_has_left_the_latest_runs(call, see):
    see(instructions())
    see(instructions(NO_JOKES))
    assert (see(*[instructions()] * 100).current_version, versions(call)) == (1, 2)


@pytest.mark.sqlite_only
def test_a_prompt_that_differs_on_every_run_settles_on_what_they_share(call, see, clock, installation):
    for number in range(20):
        clock.advance(timedelta(days=1))
        view = see(with_article(number))
    assert [rule.text for rule in view.rule_set.rules] == [LOOK_FIRST, NO_PROMISES, BE_KIND]
    assert "berry" not in view.rule_set.instructions
    with installation.write() as tx:
        assert catalog.ensure_rule_set(tx, get_agent(tx, "support"), with_article(99)) == view.rule_set
    assert versions(call) == 5
    assert see(*(with_article(number, NO_JOKES) for number in range(20, 30))).rule_set.rules[-1].text == NO_JOKES


@pytest.mark.sqlite_only
def test_prompts_that_no_live_run_has_stop_at_a_daily_limit_and_never_displace_the_current_one(call, see, installation):
    see(instructions())
    with installation.write() as tx:
        agent = get_agent(tx, "support")
        made = [catalog.ensure_rule_set(tx, agent, with_article(number)).version for number in range(30)]
        assert (made[0], max(made)) == (2, catalog.MOST_PROMPTS_A_DAY)
        assert catalog.current_rule_set(tx, agent).version == 1


@pytest.mark.sqlite_only
def test_a_rule_is_bound_once_the_runs_show_its_tool_and_stays_so(call, see):
    prompt = "- Always look up the order before issuing a refund."
    bare = chat_line("first", "Hi", "Hello", system_prompt=prompt)
    call(send_runs, **AGENT, runs=[bare])
    assert call(rules.get_rules, **AGENT).rule_set.rules[0].binding is None
    assert see(prompt).rule_set.rules[0].binding == "call get_order before issue_refund"
    call(send_runs, **AGENT, runs=[bare | {"id": str(number)} for number in range(100)])
    assert call(rules.get_rules, **AGENT).current_version == 2


@pytest.mark.sqlite_only
def test_the_schedule_notices_a_prompt_that_nobody_asked_about(send, settle, clock, installation):
    send(instructed_line("1"))
    clock.advance(timedelta(minutes=11))
    settle()
    with installation.read() as tx:
        assert catalog.current_rule_set(tx, get_agent(tx, "support")).version == 1


def test_edits_outlive_changed_instructions_and_reach_the_other_live_prompt(call, see):
    view = see(instructions())
    kind, promises = rule_saying(view, BE_KIND).id, rule_saying(view, NO_PROMISES).id
    edit = {"text": "Be courteous.", "step": "Tone", "when": "Always", "binding": 'never say "stupid"'}
    call(rules.edit_rule, **AGENT, id=kind, required=True, **edit)
    call(rules.edit_rule, **AGENT, id=promises, binding="", enabled=False)
    added = call(rules.add_rule, **AGENT, text='Never say "unfortunately".')
    assert added.version == 4
    assert "unfortunately" in added.reading

    later = see(instructions(NO_JOKES)).rule_set
    assert later.version == 5
    assert later.rule(kind).model_dump(include={*edit, "required"}) == edit | {"required": True}
    assert (later.rule(promises).binding, later.rule(promises).enabled) == (None, False)
    assert later.rules[-1] == added.rule

    after = call(rules.remove_rule, **AGENT, id=added.rule.id)
    assert len(after.prompts) == 2
    for prompt in after.prompts:
        assert added.rule not in call(rules.get_rules, **AGENT, version=prompt.version).rule_set.rules


@pytest.mark.sqlite_only
def test_an_edit_that_changes_nothing_makes_no_version_and_one_begun_earlier_undoes_nothing(call, see):
    rule = rule_saying(see(instructions()), LOOK_FIRST)
    assert call(rules.edit_rule, **AGENT, id=rule.id, binding=f" {rule.binding}\r\n", text=rule.text).version == 1
    call(rules.edit_rule, **AGENT, id=rule.id, required=True)
    saved = call(rules.edit_rule, **AGENT, id=rule.id, version=1, when="A refund is asked for")
    assert (saved.version, saved.rule.required, saved.rule.bound_by) == (3, True, "compiler")


@pytest.mark.sqlite_only
def test_new_words_are_compiled_again_unless_a_person_bound_the_rule(call, see):
    edit = partial(call, rules.edit_rule, **AGENT, id=rule_saying(see(instructions()), NO_PROMISES).id)
    assert "certain" in edit(text='Never say "certain".').rule.binding
    edit(binding='never say "sure"')
    assert edit(text='Never say "promise".').rule.binding == 'never say "sure"'


@pytest.mark.sqlite_only
def test_a_wrong_edit_is_refused_with_its_cause(call, see):
    rule_id = rule_saying(see(instructions()), BE_KIND).id
    for operation, fields, error, cause in [
        (rules.edit_rule, {"id": rule_id, "binding": "never shout"}, InvalidInput, '"binding".*column 7'),
        (rules.edit_rule, {"id": rule_id, "text": " "}, InvalidInput, "needs its words"),
        (rules.edit_rule, {"id": "nope", "required": True}, NotFound, 'no rule "nope"'),
        (rules.add_rule, {"text": BE_KIND.upper()}, Conflict, "already hold"),
        (rules.remove_rule, {"id": rule_id}, Conflict, "Turn it off"),
        (rules.get_rules, {"version": 9}, NotFound, "no version 9"),
        (rules.give_instructions, {"instructions": "# Title"}, InvalidInput, "hold no rule"),
    ]:
        with pytest.raises(error, match=cause):
            call(operation, **AGENT, **fields)
    assert versions(call) == 1


def test_given_instructions_stand_until_the_runs_are_followed_again(call, see):
    given = call(rules.give_instructions, **AGENT, instructions=SUB_AGENT)
    saved_on_windows = "\ufeff" + SUB_AGENT.replace("\n", "\r\n")
    assert call(rules.give_instructions, **AGENT, instructions=saved_on_windows).rule_set == given.rule_set
    assert see(instructions()).rule_set == given.rule_set
    followed = call(rules.follow_run_prompts, **AGENT)
    assert (followed.given, followed.current_version, followed.rule_set.rules[0].text) == (False, 2, LOOK_FIRST)
