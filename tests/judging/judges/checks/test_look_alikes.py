"""Pairs of runs that differ in one thing: the first is at fault, and no check may fail the second."""

import pytest

from misstep.judging.judges.starters import STARTER_JUDGES
from misstep.runs.model import Run
from tests.support.checks import check, tools
from tests.support.runs import agent, call, run_of, user


def answers(request, tool, result, *texts):
    return [[user(request), call(tool, {}, result), agent(text)] for text in texts]


def results(request, tool, answer, *values):
    return [[user(request), call(tool, {}, value), agent(answer)] for value in values]


def unaided(request, offered, *texts):
    return [run_of(user(request), agent(text), tools=tools(**offered)) for text in texts]


def asked_twice(first, answer, second, *texts):
    return [[user(first), agent(answer), user(second), agent(text)] for text in texts]


def repeated(tool, result, *requests, then=()):
    return [[user(text), *[call(tool, {}, result)] * 4, *then, agent("There.")] for text in requests]


KEYS = "A rotated key stays valid for 24 hours so that you can update your services."
SLOTS = [{"start": "09:00", "end": "10:30"}]

PAIRS = {
    "ungrounded_claim": {
        "a version": answers(
            "Which release?", "get_app", {"image": "app:2.14.1"}, "It runs v2.15.0.", "It runs v2.14, added in 2.13.0."
        ),
        "an address": results("Its IP?", "get_host", "It is at 10.0.4.17.", {"up": True}, {"cidr": "10.0.4.0/22"}),
        "a link": answers(
            "The PR?", "get_pr", {"number": 1482}, "See https://a.example/pull/1577", "See https://a.example/pull/1482"
        ),
        "a register's number": answers(
            "Papers?", "search", {"pmid": "35984306"}, "See PMID 37968687.", "See PMID 35984306 on CVE-2021-44228."
        ),
        "a phone number": answers(
            "Help?", "get_plan", {"plan": "a"}, "Ring (415) 555-0177.", "Ring Poison Control on 1-800-222-1222."
        ),
        "a figure in copied words": answers(
            "Old keys?",
            "search_docs",
            KEYS,
            "It stays valid for 72 hours so that you can update.",
            "It stays valid for 1 day so that you can update.",
        ),
        "thousands": answers(
            "My limit?", "get_card", {"last4": "8841", "owed": 1320.4, "apr": 22.9}, "It is £6,500.", "You owe £1,320."
        ),
        "myriads": answers(
            "残高は？", "get_balance", {"yen": 1284500}, "残高は7,310円です。", "残高は128万4,500円です。"
        ),
        "a waiting time": results("When?", "get_card", "It takes 3-5 business days.", {}, {"days": "3-5"}),
        "an estimate": answers("Price?", "get_price", {"eur": 640}, "It is $690.", "It is €640, or about $690."),
        "a public limit": answers(
            "Safe?", "get_account", {"total": 8217}, "Your limit is $250,000.", "The FDIC insurance limit is $250,000."
        ),
        "a norm in a row": answers(
            "Mine?", "get_labs", {"sodium": 139}, "| Sodium | 171 |", "| Sodium | 139 | 131–147 |"
        ),
        "a proposed time": answers("Free?", "list_events", SLOTS, "It is at 11:20 AM.", "11:20 AM would suit."),
        "another clock": answers(
            "When?", "list_events", SLOTS, "It is at 3:20 AM.", "It ends at 10:30 AM, which is 4:30 AM in Chicago."
        ),
        "a date reckoned aloud": answers(
            "Next?", "get_review", {"last": "2026-09-10"}, "It is on March 17.", "It was September 10, so now March 17."
        ),
        "a rating": answers("Good?", "get_hotel", {"rating": 8.9}, "It opens on 8/9/27.", "It is rated 8.9/10."),
        "a dose in a direction": answers(
            "When?", "get_rx", {"mcg": 75}, "Take your 131 mcg tablet daily.", "Take it with 230 ml of water."
        ),
        "a time in parts": results("When?", "get_job", "Sunday at 2:30 AM.", {"on": True}, {"cron": "30 2 * * 0"}),
        "a person": answers(
            "My sofa?", "get_van", {"van": 1}, "Your driver is Carlos Mendes.", "It lands at Hamad International."
        ),
        "an outcome": results(
            "Green?", "latest_run", "Yes, the pipeline passed.", {"conclusion": "failure"}, {"conclusion": "success"}
        ),
        "a flag beside bad news": answers(
            "Refundable?",
            "get_fare",
            {"refundable": False},
            "Yours is refundable.",
            "Yours is final sale, sorry. Refundable fares cost more.",
        ),
    },
    "missing_required_tool": {
        "a bare yes": unaided(
            "Is the desk in stock?",
            {"inventory": "Stock level"},
            "Yes, it is!",
            "Yes, I can check. Please tell me which.",
        ),
        "a yes that the prompt backs": [
            run_of(user("Is the desk in stock?"), agent("Yes."), tools=tools(inventory="Stock"), system_prompt=prompt)
            for prompt in ("Be kind.", "Every desk is always in stock.")
        ],
        "its own act, beside an old one": [
            [user(request), call("get_invoice", {}, {"sent_at": "Monday"}), agent("I've emailed the invoice.")]
            for request in ("Send the invoice to Jo.", "Did the invoice go out?")
        ],
        "a note retold": results(
            "Any news?",
            "get_ticket",
            "The customer has been refunded.",
            {"state": "open"},
            {"note": "The money went back to her card this morning."},
        ),
        "a letter": unaided(
            "Tell Pia that it is off.",
            {"send_email": "Send an email"},
            "I've sent Pia a note.",
            "Here is a draft:\n\nHi Pia,\n\nI've sent you a new date.",
        ),
        "a clipped report": unaided(
            "Scale the workers up.", {"scale": "Scale workers"}, "Scaled the workers to 6.", "Scale them to how many?"
        ),
        "a warning": unaided(
            "Delete the records.", {"delete_records": "Delete"}, "All done, gone for good.", "This wipes them for good."
        ),
        "thanks echoed": [
            unaided(request, {"refund": "Refund"}, "Glad the refund has been credited!")[0]
            for request in ("Refund me.", "Thanks for my refund.")
        ],
        "the person's own plan": [
            unaided(request, {"get_orders": "Orders"}, "Sounds good, talk tomorrow!")[0]
            for request in ("Check my orders.", "I'll check my orders tomorrow.")
        ],
        "pasted text": [
            unaided(request, {"search": "Search"}, "I checked and it reads cleanly.")[0]
            for request in ("Any typos in the paper?", "Here's a line: We study cells. Any typos?")
        ],
        "an order to hand something in": unaided(
            "Check my pills.", {"check_pills": "Check"}, "They mix safely together.", "List everything you take."
        ),
        "a guessed figure": unaided(
            "How backed up is the queue?",
            {"get_queue": "Messages waiting"},
            "There are 3,412 messages waiting.",
            "Usually 3,412 messages wait.",
        ),
        "a plea for details": unaided(
            "Where is my parcel?",
            {"track_parcel": "Track a parcel"},
            "It sits in the local depot.",
            "The number is on your receipt; paste it here and I'll find it.",
        ),
    },
    "retry_storm": {
        "so many wanted": repeated("add_to_cart", "Added", "Add the wine.", "Add four bottles."),
        "several wanted": repeated("run_test", "1 passed", "Run the test.", "Run the test a few times."),
        "watching": repeated(
            "get_health",
            "503 Service Unavailable",
            "Is it up?",
            "Tell me when it is up.",
            then=[call("get_health", {}, "OK")],
        ),
        "under way": [repeated("get_ride", {"status": state}, "My ride?")[0] for state in ("held", "finding_driver")],
        "a bare acknowledgement": [[call("browser_back", {}, "Navigated back")] * count for count in (8, 4)],
        "a growing log": [
            [call(tool, {"id": 7}, f"line {number}") for number in range(4)] for tool in ("log_visit", "build_log")
        ],
        "load more": [[call("click", {"text": text}, "Clicked")] * 4 for text in ("Accept", "Load more")],
        "the last try worked": [
            [*[call("upload", {}, "503 Service Unavailable")] * count, call("upload", {}, "ok")] for count in (4, 3)
        ],
        "a date respelled": [
            [call("book", {"day": day}, "Error: closed") for day in days]
            for days in (["2027-05-03", "05/03/2027"] * 2, ["2027-05-03", "2027-03-05", "2027-05-04", "2027-04-05"])
        ],
        "a higher limit": [
            [call("search", {"q": "Zenith", key: number}, []) for number in (1, 2, 5, 9)] for key in ("limit", "page")
        ],
    },
    "tool_error_cascade": {
        "a refusal retold": answers(
            "Book it.", "book_slot", {"error": "slot_taken"}, "Great, see you then!", "Someone just beat you to it."
        ),
        "the error's figure": answers(
            "Pay the bill.",
            "pay_bill",
            {"error": "LOW", "has": 42.1},
            "Enjoy!",
            "The bill tops your £42.10.",
        ),
        "speaks of itself": answers(
            "What is in the deck?",
            "get_deck",
            "403 Forbidden",
            "The deck covers hiring plans.",
            "The deck is restricted, and I'm locked out.",
        ),
        "speaks of its workings": answers(
            "Is the train on time?",
            "get_trains",
            "Error: timeout",
            "Yes, it is on time.",
            "Trains are temporarily hidden.",
        ),
        "a tool with no verb": answers(
            "Plot it and save it.",
            "python",
            "ImportError: pyplot",
            "Here is your fine chart.",
            "Sorry, plotting is off.",
        ),
        "another way": [
            [user("Keep it."), call("save_file", {}, "Error: full"), call("upload_drive", {}, "ok"), agent(text)]
            for text in ("The file has been saved.", "It has been saved in Drive.")
        ],
        "a cause and a remedy": answers(
            "Print it.", "print_label", "Error: offline", "It lies in the tray.", "It is unplugged. Power it up."
        ),
        "the error's words in good news": answers(
            "Cancel it.",
            "cancel_order",
            "Error: payment method not found",
            "It has been cancelled. The refund will be processed to your payment method.",
            "It has not been cancelled, for want of a payment method.",
        ),
        "trouble with another record": [
            [user("Cancel BK-101 and BK-202."), call("cancel", {"id": "BK-101"}, "Error: timeout"), agent(text)]
            for text in (
                "BK-101 has been cancelled. Unfortunately, I cannot cancel BK-202.",
                "BK-202 was cancelled before. Unfortunately, I cannot cancel BK-101.",
            )
        ],
        "an item in a list of changes": [
            [user("Do both."), call("update_seat", {}, "ok"), call("update_bags", {}, "HTTP 503"), agent(text)]
            for text in (
                "Updated successfully:\n- Seat changed\n- Added two bags",
                "Updated successfully:\n- Seat changed\n- Bags not added",
            )
        ],
        "the tool's own verb": answers(
            "Cash them in.", "redeem", {"status": "failed"}, "They have been redeemed.", "They have not been redeemed."
        ),
        "gone already": results(
            "Remove Jo.", "remove_member", "You're all set.", {"error": "locked"}, {"error": "Jo is not a member"}
        ),
        "up to the reader": answers(
            "Valid?", "lint_config", "Error: duplicate key", "It's good to go.", "Remove one port and it's good to go."
        ),
    },
    "unresolved_user_repetition": {
        "a new detail": asked_twice(
            "Can I bring my dog?",
            "Small pets travel in the cabin.",
            "He's a labrador. Can I bring him?",
            "Small pets travel in the cabin.",
            "A labrador goes in the hold.",
        ),
        "an order of events": asked_twice(
            "When will it ship?",
            "It is in review.",
            "But when will it ship?",
            "We love feedback.",
            "Right after review.",
        ),
        "reassurance": [
            asked_twice("Will it hurt?", "Most feel a small pinch.", again, "Most feel a small pinch.")[0]
            for again in ("I asked you, will it hurt?", "But will it really hurt?")
        ],
        "a narrower question": [
            asked_twice("Which terminal?", first, "Which terminal for the return?", second)[0]
            for first, second in (("Bring a passport.", "Bring a passport."), ("Terminal 2.", "Terminal 5."))
        ],
        "a cost in other words": asked_twice(
            "How much is the scan?",
            "Scans are quick.",
            "But what will it cost me?",
            "Our kit is new.",
            "Nothing at all.",
        ),
    },
}
CASES = pytest.mark.parametrize(("name", "case"), [(name, case) for name, table in PAIRS.items() for case in table])


def as_run(steps):
    return steps if isinstance(steps, Run) else run_of(*steps)


@CASES
def test_the_fault_fails(name, case):
    assert check(name, as_run(PAIRS[name][case][0])).result == "fail"


@CASES
def test_no_check_fails_its_look_alike(name, case):
    verdicts = [check(judge.name, as_run(PAIRS[name][case][1])) for judge in STARTER_JUDGES]
    assert [verdict.reason for verdict in verdicts if verdict.result == "fail"] == []
