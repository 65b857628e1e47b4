import asyncio
from datetime import timedelta

import pytest

from misstep.accounts.callers import Caller, Role
from misstep.exports.test_run import report_on_test_run
from misstep.infra.jobs import backlog
from misstep.infra.spend import this_month
from misstep.operations import suites, test_runs
from misstep.operations.behaviors import list_behaviors
from misstep.operations.entries import list_entries
from misstep.operations.ingest import send_runs
from misstep.operations.judges import edit_judge, list_judges
from misstep.operations.operation import Call
from misstep.operations.overview import get_summary
from misstep.operations.retention import delete_run
from misstep.operations.rules import edit_rule, get_rules
from misstep.operations.runs import get_run, list_runs
from misstep.operations.settings import set_budget, set_redaction
from misstep.repair.suites.attempting import ATTEMPT, MOST_STARTS
from misstep.repair.testing.assessing import Standards
from misstep.repair.testing.results import SuiteResult
from misstep.repair.testing.running import Bench, run_cases
from misstep.repair.testing.suite_files import load_suite
from misstep.repair.testing.targets.endpoint import EndpointTarget
from misstep.wire.errors import Conflict, Forbidden, MisstepError
from tests.support.cases import acting
from tests.support.lines import chat_line
from tests.support.replays import AGENT, MENDED
from tests.support.suites import KEY, PROMISE, PROMPT, REFUND, RULE, statuses

TALK = {"name": "Talk", "messages": chat_line("1", "Hello", "It is guaranteed.")["messages"], "says": ["guaranteed"]}


def rule_id(call, text):
    return next(rule.id for rule in call(get_rules, agent="support").rule_set.rules if rule.text == text)


def test_a_comparison_names_the_rule_that_broke_and_leads_to_its_quote(shop, call):
    suite = shop.suite(REFUND, PROMISE, TALK)
    before, after = shop.run(suite, label="main"), shop.run(suite, "eager", agent_version="2", repeats=2)

    assert (before.status, before.counts["passed"], after.status, after.attempts_done) == ("passed", 3, "failed", 5)
    assert [case.name for case in after.cases] == ["Promise", "Refund", "Talk"]
    comparison = call(test_runs.compare_test_runs, id=after.id)
    assert [case.change for case in comparison.cases] == ["regressed", "unchanged", "unchanged"]
    (broken,) = comparison.cases[0].newly_failing
    run = call(get_run, id=broken.run_id)
    assert (broken.aspect, broken.name, broken.evidence.quote) == ("rule", RULE, run.response_text)
    assert (run.traffic, run.agent_version, len(run.verdicts)) == ("test", "2", len(after.judges))
    assert call(suites.list_suites).items[0].last_test_run.id == after.id

    _, refund, talk = (call(test_runs.get_tested_case, id=after.id, number=one.number) for one in after.cases)
    assert [event.name for event in refund.attempts[0].events[0].events] == ["get_order", "issue_refund"]
    assert [attempt.rules for attempt in talk.attempts] == [None]
    covered = call(test_runs.get_rule_coverage, agent="support")
    assert (covered.reached, [rule.state for rule in covered.rules]) == (2, ["not_checked", "broken", "followed"])


@pytest.mark.sqlite_only
def test_a_prompt_that_only_a_test_has_is_bound_to_the_tools_of_live_runs(shop, call):
    messages = [{"role": "user", "content": "Hi"}, *acting("get_order", "issue_refund")]
    call(send_runs, agent="support", runs=[{"id": "1", "messages": messages}])
    prompt = "Before you issue a refund, ask the member to confirm."
    call(
        test_runs.save_test_target, agent="support", name="next", url=shop.endpoint.url, model="m", system_prompt=prompt
    )

    assert statuses(shop.run(shop.suite(PROMISE, REFUND), "next")) == {"Refund": "failed", "Promise": "passed"}


@pytest.mark.sqlite_only
def test_an_export_counts_the_cases_that_went_undecided_or_were_deleted(shop, call):
    done = shop.run(shop.suite(PROMISE, {"turns": ["Your address?"], "expected": "It gives one."}), "eager")
    call(delete_run, id=done.cases[0].failures[0].run_id)

    with call.write() as tx:
        report = report_on_test_run(tx, done, None)

    assert report.summary.startswith("Of 2 cases, 0 passed, 1 failed, 1 went unchecked.")
    assert "1 case have been deleted" in report.unchecked[0]
    assert "1 case could not be decided" in report.unchecked[1]


@pytest.mark.sqlite_only
def test_an_agent_that_crashes_or_hangs_costs_only_that_case(shop):
    suite = shop.suite({"turns": ["crash"]}, {"turns": ["hang"]}, PROMISE)

    done = shop.run(suite, turn_seconds=2.5)

    assert (done.status, statuses(done)) == ("error", {"crash": "error", "hang": "error", "Promise": "passed"})
    assert "HTTP 500" in done.cases[0].reason and "after 2.5 s" in done.cases[1].reason


@pytest.mark.sqlite_only
def test_what_changes_after_the_start_does_not_reach_a_test_run(shop, call, installation):
    suite = shop.suite(PROMISE, PROMISE | {"name": "Again"})
    first = shop.start(suite, "eager")
    with call.write() as tx:
        (task,) = backlog.claim(tx, ATTEMPT, "a worker that stops before it strikes the task off")
    ATTEMPT.run(installation, [task])
    with call.write() as tx:
        backlog.release(tx, "a worker that stops before it strikes the task off")
    call(edit_rule, agent="support", id=rule_id(call, RULE), enabled=False)
    call(edit_judge, id=call(list_judges, agent="support").items[0].id, description="Something else.")
    call(suites.remove_suite_case, id=suite.id, case_id=suite.cases[1].id)

    pinned = shop.finish(first)

    assert (statuses(pinned), pinned.rule_versions) == ({"Promise": "failed", "Again": "failed"}, [1])
    assert (pinned.attempts_done, len(shop.endpoint.requests)) == (2, 2)
    comparison = call(test_runs.compare_test_runs, id=shop.run(suite, "eager").id)
    assert [case.change for case in comparison.cases] == ["improved", "removed"]
    assert [caveat.partition(" went")[2] for caveat in comparison.caveats] == [" from version 1 to 2."] * 2
    assert shop.run(suite, "eager", rule_version=1).status == "failed"


@pytest.mark.sqlite_only
def test_a_test_run_ends_when_it_is_cancelled_or_cannot_go_on(shop, call):
    suite = shop.suite(PROMISE)
    assert shop.finish(call(test_runs.cancel_test_run, id=shop.start(suite).id)).status == "cancelled"

    stuck = shop.start(suite)
    with call.write() as tx:
        for _ in range(MOST_STARTS):
            backlog.claim(tx, ATTEMPT, "dead")
            backlog.release(tx, "dead")
    assert "never finished" in shop.finish(stuck).cases[0].reason

    orphan = shop.start(suite)
    call(
        test_runs.delete_test_target, agent="support", id=call(test_runs.list_test_targets, agent="support").items[0].id
    )
    assert "target was removed" in shop.finish(orphan).cases[0].reason
    assert shop.endpoint.requests == []


@pytest.mark.sqlite_only
def test_a_required_rule_that_goes_unchecked_is_no_pass(shop, call):
    suite = shop.suite(PROMISE)
    assert shop.run(suite).status == "passed"
    call(edit_rule, agent="support", id=rule_id(call, "Be kind to animals."), required=True)

    done = shop.run(suite)

    assert (done.status, done.required_unchecked) == ("unchecked", ["Be kind to animals."])


@pytest.mark.sqlite_only
def test_the_model_is_metered_and_at_the_cap_only_code_grades(shop, call, model):
    suite = shop.suite(TALK | {"expected": "It greets the person."})

    graded = shop.run(suite, judges=["retry_storm"])
    with call.read() as tx:
        (line,) = this_month(tx).lines
    assert (line.purpose, line.tokens) == ("testing", 120 * len(model.requests))
    assert (graded.usage.input_tokens, graded.cases[0].unchecked) == (200, [])

    call(set_budget, monthly_cap=0)
    capped = shop.run(suite, judges=[])
    assert "spend cap" in capped.note and len(model.requests) == 2
    assert [one.name for one in capped.cases[0].unchecked] == ["expected outcome"]


@pytest.mark.sqlite_only
def test_a_leak_is_caught_before_it_is_redacted_and_is_then_stored_nowhere(shop, call):
    call(set_redaction, personal=True)

    done = shop.run(shop.suite({"turns": ["Your address?"], "never_says": ["/\\w+@example/"]}))

    report = call(test_runs.get_tested_case, id=done.id, number=1)
    assert done.cases[0].failures[0].evidence.quote.startswith("[email:")
    assert "ada@" not in "".join(
        one.model_dump_json() for one in (done, report, call(get_run, id=done.cases[0].run_id))
    )


def test_what_quotes_a_run_goes_with_it(shop, call, send):
    (source,) = send(chat_line("1", "Will my secret parcel come?", "It may."))
    suite = shop.suite(PROMISE, REFUND, run_ids=[source])
    done, waiting = shop.run(suite), shop.start(suite)

    call(delete_run, id=source)
    call(delete_run, id=done.cases[1].run_id)

    left = shop.finish(done)
    assert (statuses(left), left.counts["passed"]) == ({"Refund": "passed"}, 3)
    assert statuses(shop.finish(waiting)) == {"Promise": "passed", "Refund": "passed"}
    assert len(call(list_runs, agent="support", traffic="test").items) == 3
    call(suites.delete_suite, id=suite.id)
    assert call(list_runs, agent="support", traffic="test").items == call(test_runs.list_test_runs).items == []


@pytest.mark.sqlite_only
def test_the_exported_file_grades_alike_and_its_result_can_be_kept(shop, call, tmp_path):
    suite = shop.suite(PROMISE, REFUND, TALK)
    shop.run(suite)
    call(edit_rule, agent="support", id=rule_id(call, "Be kind to animals."), binding='never say "refunded"')
    here = shop.run(suite, "eager")
    (tmp_path / "suite.toml").write_bytes(b"".join(call(suites.export_suite, id=suite.id).chunks))

    file = load_suite(tmp_path / "suite.toml")
    target = EndpointTarget(url=shop.endpoint.url, model="eager", system_prompt=PROMPT)
    bench = Bench(target=target, standards=Standards(judges=file.judges, own_rules=file.own_rules))
    result = SuiteResult(suite=file.name, cases=asyncio.run(run_cases(file.cases, bench)))
    there = shop.finish(call(test_runs.record_test_run, agent="support", result=result.model_dump(mode="json")))

    assert statuses(here) == statuses(there) == {"Promise": "failed", "Refund": "failed", "Talk": "passed"}
    assert [case.reason for case in here.cases] == [case.reason for case in there.cases]
    assert not any(case.edited for case in call(test_runs.compare_test_runs, id=there.id).cases)
    assert (there.suite_id, call(get_run, id=there.cases[0].run_id).traffic) == (suite.id, "test")


@pytest.mark.sqlite_only
def test_failing_tests_move_nothing_in_production(desk, call, clock):
    def production():
        clock.advance(timedelta(hours=1))  # so that every session is complete
        desk.server.settle()
        summary = call(get_summary, agent=AGENT)
        behaviors = [one.run_count for one in call(list_behaviors, agent=AGENT).items]
        confidence = [one.confidence for one in call(list_entries, agent=AGENT).items]
        return summary.runs, summary.fail_rate, summary.health, behaviors, confidence

    def run(suite, **options):
        started = call(test_runs.start_test_run, suite_id=suite.id, **options)
        desk.server.settle()
        return call(test_runs.get_test_run, id=started.id)

    suite = call(suites.create_suite, agent=AGENT, name="Refunds", run_ids=desk.live(901, 17))
    desk.receive()
    before = production()

    failed = run(suite, repeats=3)

    assert [(case.status, case.passes) for case in failed.cases] == [("failed", 0), ("passed", 3)]
    assert "memory_read" in {step.kind for step in call(get_run, id=failed.cases[0].run_id).steps}
    assert production() == before and before[2] is not None and desk.refunds == []
    desk.write(MENDED)
    assert run(suite).status == "passed"


@pytest.mark.sqlite_only
def test_a_key_is_never_shown_and_never_follows_a_target_to_another_address(shop, call):
    suite = shop.suite(PROMISE)
    for changes in ({"model": "other"}, {"url": shop.endpoint.url + "/"}):
        call(test_runs.save_test_target, agent="support", name="CAREFUL", **changes)
        shop.run(suite)

    assert [request.headers.get("authorization") for request in shop.endpoint.requests] == [f"Bearer {KEY}", None]
    hook = {"agent": "support", "name": "Staging", "kind": "webhook", "url": f"{shop.endpoint.origin}/{KEY}"}
    made, again = (call(test_runs.save_test_target, **hook) for _ in range(2))
    listed = call(test_runs.list_test_targets, agent="support").model_dump_json()
    assert KEY not in listed and made.webhook_secret not in listed and again.webhook_secret is None


@pytest.mark.sqlite_only
def test_bad_requests_say_what_is_wrong_and_a_key_is_held_to_its_agents(shop, call):
    suite = shop.suite(*({"turns": [f"Case {number}"]} for number in range(51)))
    started, start, save = shop.start(suite), test_runs.start_test_run, test_runs.save_test_target
    lone = call(suites.create_suite, agent="billing", name="Lone", cases=[PROMISE])
    rules = {"results": [{"rule": "Be kind.", "step": ["one"], "status": "followed", "reason": "It was."}]}
    odd = {"key": "A", "name": "A", "attempts": [{"status": "passed", "reason": "Fine.", "rules": rules}]}
    unreadable = {"results": [rules["results"][0] | {"id": "a", "step": None, "binding": "be kind"}]}
    bound = odd | {"attempts": [odd["attempts"][0] | {"rules": unreadable}]}
    for operation, fields, words in [
        (start, {"suite_id": suite.id, "suite_version": 1}, "has no cases"),
        (start, {"suite_id": suite.id, "target": "nope"}, "It has: careful, eager"),
        (start, {"suite_id": suite.id, "judges": ["nope"]}, 'no judge "nope"'),
        (start, {"suite_id": suite.id, "rule_version": 9}, "no version 9"),
        (start, {"suite_id": suite.id, "repeats": 100}, "fewer repeats"),
        (start, {"suite_id": lone.id}, "Add a target"),
        (save, {"agent": "support", "name": "Code", "kind": "function"}, '"kind"'),
        (save, {"agent": "support", "name": "Code", "url": "agent:answer"}, "whole address"),
        (save, {"agent": "support", "name": "New", "url": shop.endpoint.url}, '"model"'),
        (save, {"agent": "support", "name": "eager", "kind": "webhook"}, "another kind"),
        (test_runs.record_test_run, {"agent": "support", "result": {"suite": "A", "cases": []}}, "at least one case"),
        (test_runs.record_test_run, {"agent": "support", "result": {"suite": "A", "cases": [odd]}}, "results.0.step"),
        (test_runs.record_test_run, {"agent": "support", "result": {"suite": "A", "cases": [bound]}}, "rule.binding"),
        (test_runs.get_tested_case, {"id": started.id, "number": 99}, "no case 99"),
    ]:
        with pytest.raises(MisstepError, match=words):
            call(operation, **fields)
    with pytest.raises(Conflict, match="is the first"):
        call(test_runs.compare_test_runs, id=started.id)

    limited = Call(call.installation, Caller(name="ci", role=Role.EDITOR, agents=frozenset({"billing"})))
    assert limited(test_runs.list_test_runs, suite_id=suite.id).items == []
    for operation in (test_runs.get_test_run, test_runs.cancel_test_run, test_runs.compare_test_runs):
        with pytest.raises(Forbidden):
            limited(operation, id=started.id)
