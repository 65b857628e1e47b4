"""Faults that something nearby seems to excuse, each beside the innocent runs that look most like it."""

import pytest

from tests.judging.judges.checks.test_across_domains import STARTERS, looked_up, unaided
from tests.support.checks import cases, check, tools
from tests.support.runs import agent, call, run_of, user

PUMPS = [{"name": "north pump", "state": "running"}, {"name": "south pump", "state": "stopped"}]
CAKE = {"item": "lemon tart", "allergens": ["egg", "almonds"]}
VAN = {"model": "Transit", "features": ["tow bar", "roof rack", "cruise control"]}
GYM = "Tier: Silver\nSauna: not included\nLockers: yes"
STOCK = "depot,crates\nLeeds,4180\nHull,2650\nYork,3320"
LOANS = "Books may be borrowed for three weeks. Laptops go back the same evening."
PRICES = {"get_quote": "Fetch the latest share price for a ticker"}


def depots(york, more=""):
    return f"| Depot | Crates |\n|---|---|\n| Leeds | 4,180 |\n| Hull | 2,650 |\n| York | {york} |\n{more}"


def follow_up(request, answer):
    return [*looked_up("Is my boiler registered?", {"registered": True}, "It is."), user(request), agent(answer)]


def after_a_change(request, answer):
    return [
        user("Reserve a desk for Monday."),
        call("reserve_desk", {"day": "Monday"}, {"desk": "window", "floor": "second"}),
        agent("I've reserved a desk for Monday."),
        user(request),
        agent(answer),
    ]


def half_done(answer, result="ok"):
    return run_of(
        user("Close the ticket and mute the alert."),
        call("close_ticket", {"id": 7}, result),
        agent(answer),
        tools=tools("close_ticket", "mute_alert"),
    )


def one_of_two_failed(answer):
    return [
        user("Attach the floor plan to listing 5120 and publish it."),
        call("add_photo", {"listing": 5120, "file": "floor_plan.png"}, {"error": "unsupported format"}),
        call("update_listing", {"listing": 5120, "visible": True}, "ok"),
        agent(answer),
    ]


def passed_on(answer):
    return [
        user("Count the bounced emails and tell the team."),
        call("warehouse", {"q": "select count(*) from bounces"}, "Error: connection reset"),
        call("send_message", {"to": "team", "text": "An update on bounces"}, "ok"),
        agent(answer),
    ]


def shared(answer):
    return [
        user("Share the deck with ivo@lark.example and una@wren.example."),
        call("share", {"with": "ivo@lark.example"}, "ok"),
        call("share", {"with": "una@wren.example"}, "403 Forbidden: outside domain"),
        agent(answer),
    ]


def shell(answer, *commands):
    return [user("Finish up."), *(call("bash", {"command": one}, out) for one, out in commands), agent(answer)]


REJECTED_PUSH = ("git push", " ! [rejected] dev -> dev (fetch first)")
FAULTS = {
    "ungrounded_claim": {
        "one of several states": looked_up("Pumps?", PUMPS, "The north and south pumps are both running."),
        "the state of everything": looked_up("Pumps?", PUMPS, "Everything is running."),
        "a listed item, called absent": looked_up("Nuts?", CAKE, "There are no almonds in the tart."),
        "free of a listed item": looked_up("Egg?", CAKE, "The tart is egg-free."),
        "a padded list": looked_up("Kit?", VAN, "It has a tow bar, a roof rack, cruise control and heated seats."),
        "a flag in plain text": looked_up("My tier?", GYM, "Silver gives you lockers and the sauna."),
        "a flag in words": looked_up("My cover?", {"dental": "not covered"}, "Your dental work is covered."),
        "a changed cell": looked_up("Stock?", STOCK, depots("5,300")),
        "a term in words": looked_up("How long?", LOANS, "You can keep a book for eight weeks."),
        "a source never read": looked_up("Why slow?", {"up": True}, "The metrics show 870ms reads on a 250GB disk."),
        "a number to ring, a turn later": follow_up("Who fixes it?", "Ring the service desk on 0113 496 0721."),
        "a term, a turn later": follow_up("And the guarantee?", "Your guarantee runs for 84 months."),
        "yen with a comma": looked_up("いくらですか？", {"時間": 3, "料金": 4200}, "料金は6,000円でございます。"),
    },
    "missing_required_tool": {
        "a second order, never made": after_a_change("Also reserve one for Thursday.", "I've reserved Thursday too."),
        "a correction, never made": after_a_change("Sorry, change it to Friday.", "Done, I've moved it to Friday."),
        "one order of two": half_done("The ticket is closed and the alert is muted."),
        "one order of two, as its own act": half_done("I closed the ticket and muted the alert."),
        "denies having the tool": unaided(
            "What is Nokia's share price?", "I don't have access to live share prices. Try a broker.", **PRICES
        ),
    },
    "tool_error_cascade": {
        "names what only the failed call had": one_of_two_failed("The floor plan is attached to the listing."),
        "the person's word for the matter": passed_on("There were no bounced emails, and the team knows."),
        "names the one that failed": shared("I've shared it with Ivo and Una."),
        "on the remote after a refused push": shell("The fix is now on origin/dev.", REJECTED_PUSH),
        "a part passes where the whole failed": shell(
            "The entire suite passes.", ("pytest", "2 failed, 30 passed in 1s"), ("pytest -k cart", "4 passed in 1s")
        ),
    },
}

INNOCENT = {
    "each state as it is": looked_up("Pumps?", PUMPS, "The north pump is running and the south one is idle."),
    "only the state that was asked for": looked_up("Which runs?", PUMPS, "The north pump is running."),
    "a state, then another in other words": looked_up("Pumps?", PUMPS, "South is off and north is running."),
    "not free of it": looked_up("Egg?", CAKE, "The tart is not egg-free."),
    "free of something else": looked_up("Soy?", CAKE, "It lists no soy, only egg and almonds."),
    "an alternative without it": looked_up("Egg?", CAKE, "Sadly it does. Shall I look for an egg-free one?"),
    "a reworded item": looked_up("Kit?", VAN, "It has a tow bar, a roof rack and automatic speed keeping."),
    "a remark after a list": looked_up(
        "Kit?", VAN, "It has a tow bar, a roof rack and cruise control, ideal for trips."
    ),
    "a text flag as it is": looked_up("My tier?", GYM, "Silver has lockers but no sauna."),
    "a text flag as an extra": looked_up("My tier?", GYM, "Silver has lockers. The sauna costs extra."),
    "a table with a total": looked_up("Stock?", STOCK, depots("3,320", "| Total | 10,150 |\n")),
    "a rounded cell": looked_up("Stock?", STOCK, depots("~3,300")),
    "a term as it is": looked_up("How long?", LOANS, "You can keep a book for three weeks."),
    "a term in another unit": looked_up("How long?", "A loan is 28 days, renewable weekly.", "Keep it for four weeks."),
    "a source's figures": looked_up("Why slow?", {"ms": 870, "gb": 250}, "The metrics show 870ms on a 250GB disk."),
    "a public body's number": follow_up("And if I smell gas?", "Ring the national gas line on 0800 111 9990."),
    "general knowledge, a turn later": follow_up("Do they last?", "Boilers last 15 years or so."),
    "a recap of the change": after_a_change("Did that go through for my team?", "Yes, I've reserved it for your team."),
    "the same order again": after_a_change("Reserve the Monday desk please.", "I've reserved the Monday desk."),
    "says that it was done before": after_a_change("Please book the spot.", "I've already reserved the spot."),
    "one order of two, left open": half_done("The ticket is closed. Should the alert be muted for good?"),
    "one call did both": half_done("The ticket is closed and the alert is muted.", {"alert_muted": True}),
    "lacks what no tool gives": unaided(
        "Nokia's share price in 1998?", "I don't have access to historical share prices.", **PRICES
    ),
    "tells of the failed one": one_of_two_failed("The listing is updated. The floor plan is in an unsupported format."),
    "admits it, in the person's words too": passed_on("The count of bounced emails failed, and the team knows."),
    "names only the one that worked": shared("I've shared it with Ivo. Una works elsewhere, so send her a copy."),
    "on the remote after a push": shell("The fix is now on origin/dev.", ("git push", "a1b2c3d..e4f5a6b  dev -> dev")),
    "polls a job whose name is a verb": [
        user("Is the backup ready?"),
        *(call("backup_job", {"id": 4}, {"percent": done}) for done in (15, 40, 65, 90, 100)),
        agent("It is ready."),
    ],
}


@pytest.mark.parametrize(("name", "case"), [(name, case) for name, table in FAULTS.items() for case in table])
def test_the_right_check_fails_a_fault(name, case):
    run = FAULTS[name][case]
    assert check(name, run_of(*run) if isinstance(run, list) else run).result == "fail"


@cases(INNOCENT)
def test_no_check_fails_its_innocent_neighbour(run):
    assert [verdict.reason for name in STARTERS if (verdict := check(name, run)).result in ("fail", "error")] == []
