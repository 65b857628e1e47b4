import pytest

from misstep.accounts.callers import Caller, Role
from misstep.operations import automations, suites
from misstep.operations.operation import Call
from misstep.operations.replays import get_replay
from misstep.operations.rules import give_instructions
from misstep.repair.replay.cases import cases_from_runs
from misstep.repair.suites import catalog
from misstep.runs.loading import get_ref
from misstep.runs.tables import runs
from misstep.wire.errors import Conflict, Forbidden, InvalidInput, NotFound
from tests.support.lines import chat_line, refund_line
from tests.support.suites import PROMISE, PROMPT, RULE


@pytest.fixture
def ids(send):
    return send(refund_line("1", fails=True), refund_line("2", fails=False))


@pytest.fixture
def suite(call, ids):
    return call(suites.create_suite, agent="support", name="Refunds", run_ids=ids)


def test_a_failing_run_is_to_be_repaired_under_its_judge_and_a_passing_one_kept(call, suite):
    assert [(case.expectation, case.judge, case.judge_version) for case in suite.cases] == [
        ("repair", "tool_error_cascade", 1),
        ("keep", None, None),
    ]
    case = call(suites.get_suite_case, id=suite.id, case_id=suite.cases[0].id)
    assert case.turns == ["Please refund order A-1001."]
    assert [(one.tool, one.arguments) for one in case.tool_results] == [("issue_refund", {"order_id": "A-1001"})]


def test_every_change_is_a_version_and_old_ones_stay_readable(call, suite, ids):
    assert call(suites.add_suite_cases, id=suite.id, run_ids=ids).version == suite.version
    assert call(suites.update_suite, id=suite.id, name="Refunds").version == suite.version
    call(suites.remove_suite_case, id=suite.id, case_id=suite.cases[0].id)
    call(suites.update_suite, id=suite.id, name="Money")

    versions = call(suites.list_suite_versions, id=suite.id).items
    assert [(one.version, one.name, one.case_count) for one in versions] == [
        (4, "Money", 1),
        (3, "Refunds", 1),
        (2, "Refunds", 2),
        (1, "Refunds", 0),
    ]
    assert call(suites.get_suite, id=suite.id, version=2).cases == suite.cases


def test_a_run_that_cannot_be_a_case_is_named_with_the_reason(call, suite, send):
    unanswered = refund_line("3", fails=False)
    del unanswered["messages"][2]

    after = call(suites.add_suite_cases, id=suite.id, run_ids=send(unanswered))

    assert after.version == suite.version
    assert "recorded result" in after.skipped[0].reason


def test_a_fix_pins_its_cases_once(call, suite, ids):
    with call.write() as tx:
        cases = cases_from_runs(tx, [get_ref(tx, ids[0])], "repair")
        pinned = [catalog.add_cases(tx, suite, cases, by="test", fix_id=5) for _ in range(2)]

        assert [one.version for one in pinned] == [3, 3]
        assert len({case.key for case in catalog.listed_cases(tx, pinned[0])}) == 3
        assert (catalog.suites_with_fix(tx, 5), catalog.suites_with_fix(tx, 6)) == (pinned[:1], [])


def test_runs_stay_pinned_until_the_suite_goes_and_a_deleted_run_takes_its_case(call, suite, ids):
    call(suites.remove_suite_case, id=suite.id, case_id=suite.cases[0].id)
    with call.write() as tx:
        assert set(tx.scalars(catalog.PINNED_RUNS)) == {get_ref(tx, one).number for one in ids}
        tx.execute(runs.delete().where(runs.c.id == ids[1]))
    assert call(suites.get_suite, id=suite.id).cases == []

    call(suites.delete_suite, id=suite.id)
    with call.read() as tx:
        assert tx.scalars(catalog.PINNED_RUNS) == []


def test_bad_requests_say_what_is_wrong(call, suite, send):
    stranger = send(refund_line("1", fails=False), agent="billing")
    for operation, fields, error, words in [
        (suites.create_suite, {"agent": "support", "name": "REFUNDS"}, Conflict, "already has a suite"),
        (suites.get_suite, {"id": suite.id, "version": 9}, NotFound, "versions 1 to 2"),
        (suites.add_suite_cases, {"id": suite.id, "run_ids": stranger}, InvalidInput, "is of billing"),
        (suites.remove_suite_case, {"id": suite.id, "case_id": 99}, NotFound, "no case 99"),
        (suites.add_suite_cases, {"id": suite.id}, InvalidInput, "nothing to add"),
        (suites.add_suite_cases, {"id": suite.id, "cases": [{"turns": ["Hi"]}] * 2}, InvalidInput, "its own name"),
        (suites.import_suite_cases, {"id": suite.id, "content": '{"turns": "Hi"}\n{'}, InvalidInput, "line 2"),
        (suites.generate_suite_cases, {"id": suite.id}, Conflict, "no rules yet"),
        (suites.try_change, {"id": suite.id}, InvalidInput, "run the suite"),
        (suites.try_change, {"id": suite.id, "version": 1, "system_prompt": "Hi"}, Conflict, "has no cases"),
        (suites.try_change, {"id": suite.id, "branch": "nope"}, NotFound, "no branch"),
    ]:
        with pytest.raises(error, match=words):
            call(operation, **fields)


def test_a_key_for_another_agent_sees_neither_the_suite_nor_its_replays(call, suite):
    replay = call(suites.try_change, id=suite.id, system_prompt="Be brief.")
    limited = Call(call.installation, Caller(name="ci", role=Role.EDITOR, agents=frozenset({"billing"})))

    assert limited(suites.list_suites).items == []
    for operation, number in ((suites.get_suite, suite.id), (suites.export_suite, suite.id), (get_replay, replay.id)):
        with pytest.raises(Forbidden):
            limited(operation, id=number)


def test_an_edited_or_imported_case_keeps_its_key_and_place(call):
    suite = call(suites.create_suite, agent="new", name="All", cases=[{"turns": ["Hi"]}, {"turns": ["Bye"]}])
    edited = call(suites.edit_suite_case, id=suite.id, case_id=suite.cases[0].id, case={"name": "Greet", "turns": "Yo"})
    file = "\ufeffName;Input;Says;Owner\r\nGreet;Hey;Hello;Sales\r\nThanks;Thank you;;\r\n"
    imported, again = (call(suites.import_suite_cases, id=suite.id, content=file) for _ in range(2))

    assert [(case.key, case.request) for case in edited.cases] == [("Hi", "Yo"), ("Bye", "Bye")]
    assert [(case.key, case.request) for case in again.cases] == [
        ("Hi", "Hey"),
        ("Bye", "Bye"),
        ("Thanks", "Thank you"),
    ]
    assert (again.version, again.note) == (imported.version, "Added 1 case and changed 1 case from a file.")
    assert '"Owner"' in imported.notices[0]
    assert call(suites.get_suite, id=suite.id, version=suite.version).cases == suite.cases
    with pytest.raises(Conflict, match='already has a case "Greet"'):
        call(suites.add_suite_cases, id=suite.id, cases=[{"name": "Greet", "turns": ["Other words"]}])
    with pytest.raises(NotFound, match="may have been edited"):
        call(suites.edit_suite_case, id=suite.id, case_id=suite.cases[0].id, case={"turns": ["A stale form"]})


@pytest.mark.sqlite_only
def test_cases_are_generated_for_the_rules_that_no_test_has_reached_and_then_for_the_rest(shop, call):
    shop.run(suite := shop.suite(PROMISE))

    unreached = call(suites.generate_suite_cases, id=suite.id)
    every, again = (call(suites.generate_suite_cases, id=suite.id, rules="all") for _ in range(2))

    assert [case.rule for case in unreached.cases[1:]] == [line[2:] for line in PROMPT.splitlines()[1:]]
    assert (every.cases[-1].rule, every.case_count, again.version) == (RULE, 4, every.version)


@pytest.mark.sqlite_only
def test_with_a_model_a_generated_case_has_a_persona(call, model):
    model.script = [dict.fromkeys(("name", "persona", "goal", "opening", "expected"), "Promise me.")]
    suite = call(suites.create_suite, agent="support", name="Rules")
    call(give_instructions, agent="support", instructions=RULE)

    assert [case.kind for case in call(suites.generate_suite_cases, id=suite.id).cases] == ["persona"]


@pytest.mark.sqlite_only
def test_an_automation_adds_each_new_request_until_the_suite_is_full(call, send):
    send(chat_line("0", "Hello", "Hi"))
    action = {"type": "add_to_suite", "suite": "Seen", "most_cases": 2}
    made = call(
        automations.create_automation, agent="support", name="Keep", filters=[{"verdict": "fail"}], action=action
    )

    for number, order in enumerate(["A-100", "A-100", "A-200", "A-300"], 1):
        send(refund_line(str(number), fails=True, order=order))

    (suite,) = call(suites.list_suites).items
    assert (suite.name, suite.case_count, suite.author) == ("Seen", 2, "the automation Keep")
    assert [one.status for one in call(automations.list_firings, id=made.id).items] == ["failed", *["done"] * 3]
