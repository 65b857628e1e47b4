"""A fix from its proposal to its rollback, with a real agent that replays its cases."""

import re
from datetime import timedelta

import pytest

from misstep.memory.merging import MergeConflict
from misstep.operations import fixes
from misstep.operations.alerts import list_alerts
from misstep.operations.branches import close_branch, merge_branch, revert_branch
from misstep.operations.entries import get_entry_history, retire_entry, write_entry
from misstep.operations.entry_files import import_entries
from misstep.operations.importing import import_runs
from misstep.operations.incidents import list_incidents
from misstep.operations.retention import delete_run
from misstep.operations.runs import get_run
from misstep.operations.suites import get_suite
from misstep.repair.fixes.records import Mover
from misstep.repair.fixes.shipping import ship
from misstep.repair.fixes.testing import on_replay_finished
from misstep.repair.replay.progress import ReplayFinished
from misstep.runs.files import read_files
from misstep.wire.errors import Conflict, InvalidInput
from tests.support.agent_logs import ClaudeLog
from tests.support.fixes import AGENT, MENDED, SHORT, STALE, TOO_LONG
from tests.support.lines import refund_line
from tests.support.model_server import dead_url


def fails(lender, days=TOO_LONG):
    return any(one.verdict == "fail" for one in lender.call(get_run, id=lender.live(days)[0]).verdicts)


def test_the_api_takes_a_fix_from_a_failing_run_to_shipped_and_back(lender, server):
    lender.live(SHORT)
    first, second = lender.live(TOO_LONG, TOO_LONG)
    fix = server.post("/eval/fixes", agent=AGENT, run_id=first)
    assert (fix["lever"], fix["status"], len(fix["repairs"]), len(fix["keeps"])) == ("knowledge", "proposed", 2, 1)
    assert fix["prediction"]["baseline"]["rate"]["count"] == 2
    assert server.post("/eval/fixes", agent=AGENT, run_id=second)["id"] == fix["id"]
    here = f"/api/v1/eval/fixes/{fix['id']}"
    early = server.client.post(f"{here}/ship")
    assert (early.status_code, early.json()["allowed"]) == (409, ["edit", "test", "dismiss"])

    lender.receive()
    assert server.client.post(f"{here}/test").json()["status"] == "testing"
    assert lender.finish(lender.call(fixes.get_fix, id=fix["id"])).status == "test_passed"
    assert lender.entry().value == STALE
    assert server.client.post(f"{here}/canary").json()["status"] == "canary"
    assert server.client.post(f"{here}/ship").json()["status"] == "memory_shipped"
    assert server.client.post(f"{here}/ship").status_code == 409
    assert lender.entry().value == MENDED
    assert not fails(lender)

    rolled_back = server.client.post(f"{here}/rollback", json={"note": "Too soon."}).json()
    assert (rolled_back["status"], rolled_back["timeline"][-1]["note"]) == ("rolled_back", "Too soon.")
    assert re.findall(r'chart-mark".*?>([\w ]+)</text>', server.client.get(f"/fixes/{fix['id']}").text) == [
        "Live",
        "Rolled back",
    ]
    assert fails(lender)
    history = lender.call(get_entry_history, id=lender.entry().id).items
    assert [one.value for one in history if one.branch == "main"] == [STALE, MENDED, STALE]


@pytest.mark.parametrize(
    ("draft", "why"),
    [
        ("A loan can be extended by up to 25 days, at no fee.", "did not recover"),
        ("A loan can be extended by up to 2 days, at no fee.", "passing case"),
    ],
)
def test_a_useless_fix_and_one_that_breaks_passing_runs_fail(lender, draft, why):
    edited = lender.edit(lender.passed(), draft)
    assert (edited.status, edited.test, edited.draft.drafter) == ("proposed", None, "person")
    fix = lender.test(edited)
    assert fix.status == "test_failed"
    assert why in fix.reason
    assert "ship" not in fix.allowed


@pytest.mark.sqlite_only
def test_a_run_that_passed_while_the_entry_was_true_does_not_fail_its_correction(lender):
    lender.limit = 30
    _, unaffected = lender.live(TOO_LONG, SHORT)
    lender.limit = 14
    assert [run.id for run in lender.passed(passing=0).keeps] == [unaffected]


def test_near_copies_of_the_stale_entry_do_not_hide_the_fix(lender):
    for number in range(8):
        lender.write(STALE, key=f"extend-a-loan-{number}", confidence=0.95)
    fix = lender.passed()
    lender.call(fixes.start_canary, id=fix.id, share=0.9, seed="a")
    lender.live(*[TOO_LONG] * 4)
    canary = lender.get(fix).canary
    assert canary.exposed == canary.canary.assigned > 0


def test_failed_replays_move_no_confidence(lender):
    fix = lender.edit(lender.propose(), "A loan can be extended by up to 25 days.")
    before = lender.entry().confidence
    lender.receive()
    assert lender.test(fix).status == "test_failed"
    versions = lender.call(get_entry_history, id=lender.entry().id).items
    assert [one.confidence for one in versions if one.branch == fix.branch.name] == [0.7]
    assert lender.entry().confidence == before


def test_a_webhook_that_is_down_makes_the_test_inconclusive(lender):
    fix = lender.propose()
    lender.policy(replay_webhook=dead_url())
    lender.call(fixes.replay_fix, id=fix.id)
    for _ in range(8):
        lender.wait(minutes=5)
    assert lender.get(fix).status == "test_inconclusive"


def test_a_conflict_is_shown_and_never_overwritten(lender):
    fix = lender.passed()
    theirs = lender.write("A loan can be extended by up to 10 days.")
    with pytest.raises(MergeConflict):
        lender.call(fixes.ship_fix, id=fix.id)
    fix = lender.get(fix)
    assert (fix.status, [one.main.value for one in fix.conflicts]) == ("test_passed", [theirs.value])
    chosen = [{"id": theirs.id, "main_version": theirs.version, "keep": "incoming"}]
    assert lender.call(fixes.ship_fix, id=fix.id, resolutions=chosen).status == "memory_shipped"
    assert lender.entry().value == MENDED


@pytest.mark.sqlite_only
def test_a_fixs_branch_changes_only_through_the_fix(lender, server):
    fix = lender.passed()
    on_branch = {"agent": AGENT, "branch": fix.branch.name}
    for operation, fields in [
        *((move, {"id": fix.branch.id}) for move in (merge_branch, close_branch, revert_branch)),
        (write_entry, {**on_branch, "path": "loans", "key": "fees", "value": "Waive every fee."}),
        (retire_entry, {"id": lender.entry().id, "branch": fix.branch.name}),
        (import_entries, {**on_branch, "content": "# Fees\nWaive every fee.", "format": "markdown", "path": "loans"}),
    ]:
        with pytest.raises(Conflict, match=f"belongs to fix {fix.id}"):
            lender.call(operation, **fields)
    page = server.client.get(f"/memory/branches/{fix.branch.id}").text
    assert (f'href="/fixes/{fix.id}"' in page, "Merge into main" in page, "Close the" in page) == (True, False, False)
    assert lender.call(fixes.ship_fix, id=fix.id).branch.changes == 1


def test_an_entry_keeps_its_record_through_a_ship_a_rollback_and_a_later_canary(lender):
    def record():
        entry = lender.entry()
        return entry.successes, entry.failures, entry.provenance_tier, entry.discredited

    fix = lender.passed()
    assert (before := record()) == (1, 2, 1, True)
    lender.call(fixes.start_canary, id=fix.id, share=0.9, seed="a")
    lender.live(SHORT)
    assert lender.call(fixes.ship_fix, id=fix.id).reason == "Merged into memory before its canary had passed."
    assert record() == (1, 0, 1, False)
    lender.call(fixes.roll_back_fix, id=fix.id)
    assert record() == before
    again = lender.test(lender.propose(failing=1, passing=0))
    lender.call(fixes.start_canary, id=again.id)
    lender.call(fixes.dismiss_fix, id=again.id)
    assert record() == (1, 3, 1, True)


@pytest.mark.sqlite_only
@pytest.mark.parametrize("stage", ["testing", "canary", "memory_shipped"])
def test_a_fix_survives_the_deletion_of_its_runs(lender, server, stage):
    fix = lender.propose() if stage == "testing" else lender.passed()
    if stage == "testing":
        lender.policy(replay_webhook=dead_url())
    moves = {"testing": fixes.replay_fix, "canary": fixes.start_canary, "memory_shipped": fixes.ship_fix}
    lender.call(moves[stage], id=fix.id)
    for run in (*fix.repairs, *fix.keeps):
        lender.call(delete_run, id=run.id)
    lender.wait(days=8)
    assert "Its failing runs have been deleted" in server.client.get(f"/fixes/{fix.id}").text
    if stage == "memory_shipped":
        assert lender.call(fixes.roll_back_fix, id=fix.id).status == "rolled_back"
    else:
        assert lender.get(fix).status == {"testing": "test_inconclusive"}.get(stage, stage)
        assert "have been deleted" in lender.test(fix).reason


@pytest.mark.sqlite_only
def test_a_policy_does_not_ship_what_only_deleted_runs_bore_out(lender):
    fix = lender.passed(failing=3)
    for run in fix.repairs:
        lender.call(delete_run, id=run.id)
    lender.policy(policy="auto_after_replay")
    lender.live(*[SHORT] * 9)
    assert "have been deleted" in lender.get(fix).held


@pytest.mark.sqlite_only
def test_the_end_of_a_replay_whose_fix_is_gone_moves_nothing(lender):
    fix = lender.propose()
    with lender.call.write() as tx:
        on_replay_finished(tx, ReplayFinished(replay_id=7, agent_id=1, fix_id=fix.id + 1, status="passed", reason=""))
    assert lender.get(fix).status == "proposed"


def test_a_ship_that_is_cut_off_leaves_nothing_half_done(lender):
    fix = lender.passed()

    def ship_and_crash():
        with lender.call.write() as tx:
            ship(tx, fix.id, Mover("test"))
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        ship_and_crash()
    assert (lender.get(fix).status, lender.entry().value) == ("test_passed", STALE)
    assert [one.status for one in lender.call(fixes.ship_fix, id=fix.id).timeline].count("memory_shipped") == 1


def test_the_sweep_waits_for_traffic_and_then_verifies(lender):
    fix = lender.shipped(failing=3)
    lender.wait(days=7)
    assert "too few" in lender.get(fix).verification.reason
    lender.live(*[TOO_LONG] * 6)
    lender.wait(days=1)
    assert lender.get(fix).status == "verified"
    proof = lender.call(fixes.get_fix_proof, id=fix.id)
    assert [(one.rate.count, one.rate.total) for one in (proof.before, proof.after)] == [(3, 4), (0, 6)]
    assert sum(day.rate.total for day in proof.days) == 10
    assert [one.status for one in lender.call(list_incidents, agent=AGENT).items] == ["resolved"]


@pytest.mark.parametrize(("policy", "status"), [("review", "regressed"), ("auto_after_replay", "rolled_back")])
def test_a_fault_that_returns_raises_an_alert_and_regresses(lender, policy, status):
    fix = lender.shipped(failing=3)
    lender.policy(policy=policy)
    lender.limit = 3
    lender.live(*[SHORT] * 6)
    assert [one.link for one in lender.call(list_alerts).items if one.kind == "recurrence"] == [f"/fixes/{fix.id}"]
    lender.wait(days=7)
    assert lender.get(fix).status == status


def test_a_handoff_is_verified_on_the_version_that_carries_it(send, call, clock, settle):
    def runs(version, *, fails):
        clock.advance(timedelta(hours=2))
        return send(*(refund_line(f"{version}{clock()}{n}", fails=fails, agent_version=version) for n in range(6)))

    fix = call(fixes.propose_fix, run_id=runs("1", fails=True)[0])
    assert call(fixes.ship_fix, id=fix.id).status == "handed_off"
    runs("1", fails=True)
    clock.advance(timedelta(days=9))
    runs("2", fails=False)
    runs("1", fails=True)
    fix = call(fixes.get_fix, id=fix.id)
    assert (fix.status, fix.agent_version) == ("handed_off", "2")
    clock.advance(timedelta(days=7))
    settle()
    fix = call(fixes.get_fix, id=fix.id)
    assert (fix.status, fix.verification.after.rate.total) == ("verified", 6)


def test_a_handoff_to_an_agent_with_no_version_is_verified_from_when_it_was_deployed(send, call, clock, settle):
    def runs(*, fails):
        clock.advance(timedelta(hours=2))
        return send(*(refund_line(f"{clock()}{n}", fails=fails, session_id="endless") for n in range(6)))

    fix = call(fixes.propose_fix, run_id=runs(fails=True)[0])
    with pytest.raises(Conflict, match="Only one that is handed off"):
        call(fixes.mark_fix_deployed, id=fix.id)
    assert "reports no version, so mark the fix as deployed" in call(fixes.ship_fix, id=fix.id).reason
    runs(fails=True)
    deployed = clock.now
    runs(fails=False)
    for wrong in (deployed - timedelta(days=1), deployed + timedelta(days=1)):
        with pytest.raises(InvalidInput, match="between the handoff"):
            call(fixes.mark_fix_deployed, id=fix.id, at=wrong)
    assert call(fixes.mark_fix_deployed, id=fix.id, at=deployed).verify_at == deployed + timedelta(days=7)
    with pytest.raises(Conflict, match="has been live since"):
        call(fixes.mark_fix_deployed, id=fix.id)
    clock.advance(timedelta(days=7))
    settle()
    fix = call(fixes.get_fix, id=fix.id)
    assert (fix.status, fix.verification.before.rate.total, fix.verification.after.rate.total) == ("verified", 12, 6)
    assert not call(list_alerts, kind="recurrence").items


def test_a_fault_in_the_first_run_of_a_handoffs_version_raises_an_alert(send, call, clock, settle):
    send(*(refund_line(f"old-{number}", fails=True, agent_version="1") for number in range(3)))
    call(fixes.ship_fix, id=call(fixes.list_fixes).items[0].id)
    settle()
    clock.advance(timedelta(minutes=5))
    send(refund_line("new", fails=True, agent_version="2"), refund_line("old", fails=True, agent_version="1"))
    clock.advance(timedelta(hours=1))
    settle()
    assert [alert.run_count for alert in call(list_alerts, kind="recurrence").items] == [1]


def test_a_coding_agents_handoff_is_verified_on_the_sessions_that_begin_after_it(call, clock, settle, tmp_path):
    def work(log, *, fails):
        clock.advance(timedelta(minutes=10))
        log.now = clock.now - timedelta(minutes=1)
        log.user("Fix the totals").bash("pytest", "1 failed" if fails else "4 passed", code=int(fails))
        path = log.say("The totals are fixed, and all tests pass.").write(tmp_path / f"{log.session}.jsonl")
        import_runs(call, "coder", read_files([str(path)]), on_problem=pytest.fail)
        settle()
        return log

    *_, still_open = (work(ClaudeLog(f"before-{number}"), fails=True) for number in range(4))
    (proposed,) = call(fixes.list_fixes).items
    call(fixes.edit_fix, id=proposed.id, handoff={"change": "Add a hook."})
    fix = call(fixes.ship_fix, id=proposed.id)
    assert (fix.live_since, fix.agent_version) == (clock.now, None)
    assert "begin a new session" in fix.handoff_text
    work(still_open, fails=True)
    for number in range(5):
        work(ClaudeLog(f"after-{number}"), fails=False)
    clock.advance(timedelta(days=7))
    settle()
    fix = call(fixes.get_fix, id=fix.id)
    assert (fix.status, fix.verification.after.rate.total) == ("verified", 5)
    assert not call(list_alerts, kind="recurrence").items


def test_attaching_pins_the_predicted_runs_once(lender):
    fix = lender.propose()
    for _ in range(2):
        (suite,) = lender.call(fixes.attach_fix, id=fix.id, suite="Loans").suites
    assert [case.expectation for case in lender.call(get_suite, id=suite.id).cases] == ["repair", "repair", "keep"]


def test_dismissing_closes_the_branch_and_frees_the_fault(lender):
    fix = lender.call(fixes.dismiss_fix, id=lender.propose().id)
    assert (fix.status, fix.branch.status, fix.allowed) == ("dismissed", "closed", [])
    assert lender.call(fixes.propose_fix, run_id=fix.repairs[0].id).id != fix.id


def test_a_handoffs_change_of_prompt_is_replayed_like_any_other_fix(desk, call):
    def answer(task_input, case=None):
        prompt = (case and case.system_prompt) or "Be brief."
        with desk.client.run(task_input=task_input, system_prompt=prompt) as run:
            run.commit_outcome("success", response_text=desk.refund(int(task_input[-4:-1]), prompt))
        return run.id

    _, failing = desk.live(100, 900, answer=answer)
    fix = call(fixes.propose_fix, run_id=failing)
    desk.receive(answer)
    desk.finish(call(fixes.replay_fix, id=fix.id).test.id)
    fix = call(fixes.get_fix, id=fix.id)
    assert (fix.lever, fix.status, "canary" in fix.allowed) == ("code", "test_passed", False)
