import pytest

from misstep.judging.evidence.reading import Reading
from misstep.judging.evidence.terms import replaced, stale_terms
from misstep.runs.readers import read_run

LOUNGE = "Book lounge passes at Aurora."
CARRIER = "The return carrier is Northpost."


def mended(entry, *, entry_name="rules/general", asked="Please see to it.", said=None, **call):
    steps = [
        {"id": "read", "kind": "memory_read", "name": entry_name, "output": entry},
        {"id": "call", "kind": "tool", "name": "act", "input": {"id": 17}, **call},
    ]
    reading = Reading(read_run({"task_input": asked, "steps": steps, "response_text": said or entry}))
    return [replaced(entry, one.stale, one.actual) for one in stale_terms(reading)]


@pytest.mark.parametrize(
    ("entry", "run", "expected"),
    [
        (LOUNGE, {"error": "Lounge Aurora is closed. Use Borealis instead."}, "Book lounge passes at Borealis."),
        (
            "File tickets in the baggage-desk queue.",
            {"error": "Unknown queue 'baggage-desk'; it was renamed to 'luggage-care'"},
            "File tickets in the luggage-care queue.",
        ),
        (
            "Push releases to master.",
            {"input": {"branch": "master"}, "error": "no branch master; did you mean main?"},
            "Push releases to main.",
        ),
        (
            "Ship parcels with Royal Mail.",
            {"output": {"error": "Royal Mail was replaced by Swift Way"}},
            "Ship parcels with Swift Way.",
        ),
        (CARRIER, {"output": {"id": 17, "carrier": "Swiftway"}}, "The return carrier is Swiftway."),
        ("The default cabin is economy.", {"output": {"cabin": "premium"}}, "The default cabin is premium."),
        ("Pickup day: Tuesday", {"output": {"pickup_day": "Thursday"}}, "Pickup day: Thursday"),
        (
            "Flights leave from the North terminal.",
            {"entry_name": "airport/terminal", "output": {"terminal": "South"}},
            "Flights leave from the South terminal.",
        ),
    ],
)
def test_a_tools_word_takes_the_place_of_the_entrys(entry, run, expected):
    assert mended(entry, **run) == [expected]


@pytest.mark.parametrize(
    ("entry", "run"),
    [
        (LOUNGE, {"error": "Aurora is closed. Use Borealis.", "asked": "I hear that borealis is the place now."}),
        (LOUNGE, {"error": "Aurora is closed. Use Borealis.", "input": {"note": "Use Borealis."}}),
        (LOUNGE, {"error": "Aurora is closed. Use Borealis or Zenith."}),
        (LOUNGE, {"error": "Aurora is full. Use another lounge."}),
        (LOUNGE, {"error": "Aurora is now closed."}),
        (LOUNGE, {"error": "The card was declined. Use PayPal instead."}),
        (LOUNGE, {"output": {"review": "Aurora is dull. Use Borealis instead."}}),
        ("Book at Aurora or Zenith.", {"error": "Aurora and Zenith are closed. Use Borealis."}),
        (
            "Refund by voucher.",
            {"input": {"by": "voucher"}, "error": "A voucher for this order is now expired."},
        ),
        (CARRIER, {"output": {"carrier": "NORTHPOST"}}),
        (CARRIER, {"output": {"carrier": "Swiftway", "return_carrier": "Northpost"}}),
        (CARRIER, {"output": {"carrier": "Swiftway"}, "said": "It is on its way."}),
        ("The carrier's label is free.", {"output": {"carrier": "Swiftway"}}),
        ("Members with Gold status board first.", {"output": {"status": "Silver"}}),
        ("Refund only when the status is delivered.", {"output": {"status": "pending"}}),
        ("If the status is delivered, offer a return.", {"output": {"status": "pending"}}),
    ],
)
def test_an_echo_a_choice_or_a_word_about_something_else_corrects_nothing(entry, run):
    assert mended(entry, **run) == []
