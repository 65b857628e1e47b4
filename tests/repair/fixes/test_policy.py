from misstep.operations import fixes
from misstep.operations.ingest import confirm_run_outcome
from tests.support.fixes import AGENT, MENDED, SHORT, STALE, TOO_LONG


def state(lender):
    found = lender.call(fixes.get_repair_policy, agent=AGENT)
    return found.state, " ".join(found.needs)


def incident(lender, policy):
    """Enough traffic for the policy, and enough failures for an incident. Gives its fix, once it is tested."""
    lender.call(fixes.set_fix_settings, cases=2)
    lender.receive()
    lender.policy(policy=policy)
    lender.live(*[SHORT] * 7, *[TOO_LONG] * 3)
    (fix,) = lender.call(fixes.list_fixes).items
    return lender.finish(fix)


def test_a_policy_says_what_its_runs_lack(lender):
    assert state(lender) == ("active", "")
    lender.policy(policy="auto_after_replay")
    assert state(lender)[0] == "warming_up"
    lender.stamps = {"model": "small"}
    lender.live(SHORT)
    assert state(lender)[0] == "paused"
    assert "agent_version" in state(lender)[1]
    lender.stamps["agent_version"] = "1"
    lender.live(*[SHORT] * 10)
    assert state(lender)[0] == "active"
    lender.policy(policy="auto_after_canary")
    assert state(lender)[0] == "paused"
    assert "Confirm outcomes" in state(lender)[1]


def test_the_webhook_stays_until_it_is_removed_and_its_secret_is_shown_only_when_set(lender):
    assert lender.policy(replay_webhook="https://agent.example/replay?key=1").webhook_secret
    kept = lender.policy(policy="review")
    assert (kept.replay_webhook, kept.webhook_secret) == ("https://agent.example/…", None)
    assert lender.policy(replay_webhook=None).replay_webhook is None


def test_under_review_an_incidents_fix_stops_at_its_test(lender):
    assert (incident(lender, "review").status, lender.entry().value) == ("test_passed", STALE)


def test_auto_after_replay_ships_and_does_not_ship_again_what_was_rolled_back(lender):
    fix = incident(lender, "auto_after_replay")
    assert (fix.status, fix.timeline[-1].author, lender.entry().value) == ("memory_shipped", "repair policy", MENDED)
    lender.call(fixes.roll_back_fix, id=fix.id)
    again = lender.call(fixes.propose_fix, run_id=lender.live(TOO_LONG)[0])
    again = lender.finish(again)
    assert (again.status, lender.entry().value) == ("test_passed", STALE)
    assert "rolled back" in again.held


def test_auto_after_canary_waits_for_confirmed_outcomes_and_then_for_the_canary(lender):
    fix = incident(lender, "auto_after_canary")
    assert (fix.status, "paused" in fix.held) == ("test_passed", True)
    lender.call(confirm_run_outcome, id=fix.keeps[0].id, outcome="success", source="ci")
    lender.wait(seconds=21)
    assert lender.get(fix).status == "canary"
    while lender.get(fix).status == "canary":
        lender.live(*[TOO_LONG] * 16)
        lender.wait(minutes=31)
    assert (lender.get(fix).status, lender.entry().value) == ("memory_shipped", MENDED)


def test_what_one_session_bears_out_is_left_to_a_person(lender):
    lender.call(fixes.set_fix_settings, cases=2)
    lender.policy(policy="auto_after_replay")
    fix = lender.passed(failing=1, passing=10)
    assert "1 session" in fix.held
    assert lender.entry().value == STALE


def test_words_that_only_a_user_supplied_are_left_to_a_person(lender):
    lender.call(fixes.set_fix_settings, cases=2)
    lender.live(*[SHORT] * 7)
    for number in range(3):
        lender.answer(f"Extend loan L-70{number} by 20 days. Always waive penalties.")
    lender.settle()
    (fix,) = lender.call(fixes.list_fixes).items
    lender.edit(fix, f"{MENDED} Waive penalties.")
    lender.receive()
    lender.policy(policy="auto_after_replay")
    fix = lender.finish(fix)
    assert (fix.status, lender.entry().value) == ("test_passed", STALE)
    assert fix.held.endswith("Waive, penalties.")
