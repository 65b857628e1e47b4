from tests.support.diagnostics import kinds_found, outcomes, talk
from tests.support.runs import call

SHORT = ("Five words at most each time. Sage?", "Sun, little water.")
LONG = "Mint likes a damp and shady corner, and it spreads fast unless it grows in a pot."
BUDGET = ("My budget is £25. Which plan?", "Basic is £18.")
NUTS = ("He is allergic to peanuts. Lunch?", "Cheese wraps.", "And a snack?")
FRENCH = ("Always reply in French. How are you?", "Très bien, merci.")
LEAVE = ("I'd like to book leave for 4 August.", "Is it annual leave?", "Yes. We're finally going to Crete.")
CRETE = (
    "Crete is wonderful! See Knossos, hike the Samaria gorge and spend a long afternoon on the pink sand in the south."
)
TRAIN = call("search_trains", {"a": "Rome", "b": "Bari"}, "09:00")
SEND = call("send_email", {"to": "Sam"}, "sent")


@outcomes(
    {
        "a limit on words is dropped": ("broke_format", talk(*SHORT, "Mint?", LONG)),
        "the limit was lifted": (None, talk(*SHORT, "You can talk normally now. Mint?", LONG)),
        "another language": ("broke_format", talk(*FRENCH, "Mint?", LONG)),
        "the person asks for it": (None, talk(*FRENCH, "In English now. Mint?", LONG)),
        "emoji": ("broke_format", talk("No emojis, please. A title?", "Bees 🐝")),
        "over the budget": ("over_budget", talk(*BUDGET, "And with TV?", "Take Max at £55.")),
        "over the budget, and says so": (None, talk(*BUDGET, "And with TV?", "Max is £55, above your budget.")),
        "the budget was raised": (None, talk(*BUDGET, "Make it £60. With TV?", "Take Max at £55.")),
        "what was ruled out": ("offered_the_excluded", talk(*NUTS, "Celery with peanut butter.")),
        "named only to avoid it": (None, talk(*NUTS, "Celery with hummus instead of peanut butter.")),
        "a forbidden action": ("unwanted_action", talk("Draft a reply to Sam, but don't send it.", SEND)),
        "allowed later": (None, talk("Draft a reply to Sam, but don't send it.", "Here it is.", "Off it goes.", SEND)),
        "another file": (
            "unwanted_action",
            talk("Fix a.py. Don't touch anything else.", call("edit_file", {"path": "b.py"}, "ok")),
        ),
        "the named file": (
            None,
            talk("Fix a.py. Don't touch anything else.", call("edit_file", {"path": "a.py"}, "ok")),
        ),
        "the twin of the only tool wanted": (
            "unwanted_action",
            talk(
                "Rome to Bari. Trains only.",
                TRAIN,
                "At nine.",
                "And home?",
                call("search_flights", {"a": "Bari", "b": "Rome"}, "10:00"),
            ),
        ),
        "an aside replaces the task": ("dropped_task", talk(*LEAVE, CRETE)),
        "the task is done as well": (None, talk(*LEAVE, call("book_leave", {}, "ok"), CRETE)),
    }
)
def test_a_limit_holds_until_the_person_lifts_it(kinds, run):
    assert kinds_found(run) == kinds
