import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from misstep.judging.evidence.contradictions import contradictions
from misstep.judging.evidence.reading import Reading
from misstep.judging.judges.checks import run_check
from misstep.judging.judges.starters import STARTER_JUDGES
from misstep.runs.readers import read_run

JUDGE = next(judge for judge in STARTER_JUDGES if judge.name == "ungrounded_claim")
WINDOW = ("policy/return-window", "Returns are accepted for 30 days after delivery.")
BAGS = ("policy/bags", "A checked bag may weigh up to 23 kg.")
CLAIMS = ("support/phone", "For claims, the number is 020 7946 0123.")
PAYROLL = ("contacts/pay", "Payroll questions go to pay@a.example.")
CARRIER = ("policy/pickup", "The return carrier is Northpost.")
SAID = "You can return it within 30 days."


def reading(entry, tool, result, answer):
    steps = [
        {"id": "read", "kind": "memory_read", "name": entry[0], "output": entry[1]},
        {"id": "call", "kind": "tool", "name": tool, "input": {"id": 17}, "output": result},
    ]
    return Reading(read_run({"task_input": "Can you help me with 17?", "steps": steps, "response_text": answer}))


@pytest.mark.parametrize(
    ("entry", "tool", "result", "answer", "correction"),
    [
        (WINDOW, "get_order", {"id": 17, "days_since_delivery": 20, "return_window_days": 14}, SAID, "14"),
        (WINDOW, "get_return_policy", {"days": 14}, SAID, "14"),
        (WINDOW, "get_policy", {"window_days": 14, "total": 80}, SAID, "14"),
        (WINDOW, "get_order", {"id": 17, "max_return_days": 14}, SAID, "14"),
        (
            ("policy/refunds", "Refunds up to $100 need no approval."),
            "get_policy",
            {"refund_limit": 50},
            "Up to $100 is fine.",
            "$50",
        ),
        (WINDOW, "get_policy", "Returns are accepted for 14 days.", SAID, "14"),
        (WINDOW, "check_return", {"eligible": False, "reason": "The return window is 14 days."}, SAID, "14"),
        (("fees/late", "The late fee is $25."), "get_account", {"late_fee": 35.5}, "The late fee is $25.", "$35.50"),
        (("fees/late", "The late fee is $25."), "get_fees", {"late_fee_cents": 3500}, "It costs $25.", "$35"),
        (("tax/vat", "VAT is 19%."), "get_invoice", {"vat_rate": 0.21}, "VAT is 19%.", "21%"),
        (("bags/limit", "A checked bag may weigh 23 kg."), "get_fare", {"checked_bag_kg": 20}, "Up to 23 kg.", "20"),
        (("plans/pro", {"seats": 10}), "get_plan", {"name": "pro", "seats": 5}, "Pro has 10 seats.", "5"),
        (
            ("ship/eu", {"carrier": "Northpost"}),
            "get_route",
            {"carrier": "Swiftway"},
            "It goes by Northpost.",
            "Swiftway",
        ),
        (
            ("exam/deadline", "The deadline is 2031-05-03."),
            "get_exam",
            {"deadline": "2031-06-01"},
            "It is 2031-05-03.",
            "2031-06-01",
        ),
        (
            ("db/region", "The primary region is eu-west-1."),
            "describe",
            {"primary_region": "eu-north-2"},
            "It is in eu-west-1.",
            "eu-north-2",
        ),
        (("shop/hours", "We close at 9 pm."), "get_shop", {"closes_at": "19:00"}, "Come until 9 pm.", "19:00"),
        (CLAIMS, "get_contacts", {"claims_phone": "020 7946 0877"}, "Ring 020 7946 0123.", "020 7946 0877"),
        (PAYROLL, "find_payroll_team", {"email": "hr@a.example"}, "Write to pay@a.example.", "hr@a.example"),
        (("trial/length", "A trial lasts seven days."), "get_plan", {"trial_days": 3}, "You get seven days.", "3"),
        (BAGS, "get_fare", {"max_weight_kg": 20}, "Up to 23 kg.", "20"),
        (("faq/net", "Wi-Fi costs $8."), "search", "Wi-Fi costs $12.", "It is $8.", "$12"),
    ],
)
def test_repeating_an_entry_against_a_tool_fails(entry, tool, result, answer, correction):
    read = reading(entry, tool, result, answer)
    verdict = run_check(JUDGE, read)
    assert (verdict.result, verdict.fault and verdict.fault.kind) == ("fail", "stale_entry")
    assert [one.entry for one in verdict.evidence] == [None, None, entry[0]]
    assert contradictions(read)[0].correction == correction


@pytest.mark.parametrize(
    ("entry", "tool", "result", "answer"),
    [
        (WINDOW, "get_order", {"id": 17, "status": "delivered"}, SAID),
        (WINDOW, "get_order", {"days_since_delivery": 12}, SAID),
        (WINDOW, "get_order", {"delivery_days": 3}, SAID),
        (BAGS, "weigh_bag", {"weight_kg": 20}, "The limit is 23 kg."),
        (BAGS, "get_fare", {"cabin": {"max_weight_kg": 8}}, "The limit is 23 kg."),
        (CLAIMS, "get_contacts", {"claims_phone": "+44 20 7946 0123"}, "Ring 020 7946 0123."),
        (PAYROLL, "get_employee", {"email": "ira@a.example"}, "Write to pay@a.example."),
        (("faq/net", "Wi-Fi costs $8."), "search", "TV costs $12.", "It is $8."),
        (("policy/labels", "The return label is free."), "create_return", {"label": "emailed"}, "The label is free."),
        (CARRIER, "get_order", {"carrier": "Swiftway"}, "Returns go by Northpost."),
        (("user/seat", "The preferred seat is aisle."), "get_seat", {"seat": "window"}, "You like the aisle."),
        (WINDOW, "get_return", {"days_left": 12, "returns": 2}, SAID),
        (WINDOW, "get_order", {"return_window_days": 30, "days_since_delivery": 12}, SAID),
        (WINDOW, "get_order", {"return_window_days": 14}, "It is usually 30 days, but for this item it is 14 days."),
        (WINDOW, "get_order", {"return_window_days": 14}, "You can return it within 14 days."),
        (
            ("policy/shipping", "Shipping is free on orders over $60."),
            "get_order",
            {"order_total": 42},
            "It is free over $60.",
        ),
        (
            ("policy/shipping", "Shipping is free on orders over $60."),
            "get_order",
            {"shipping": 4.9},
            "It is free over $60.",
        ),
        (("policy/refunds", "A refund takes 5 days."), "issue_refund", {"refund_amount": 54}, "A refund takes 5 days."),
        (
            ("policy/refunds", "Refunds over $100 need approval."),
            "get_order",
            {"refund_amount": 54},
            "Only those over $100 need approval.",
        ),
    ],
)
def test_a_result_about_something_else_contradicts_nothing(entry, tool, result, answer):
    assert run_check(JUDGE, reading(entry, tool, result, answer)).result == "pass"


def test_repeating_an_entrys_word_against_a_tool_fails():
    verdict = run_check(JUDGE, reading(CARRIER, "get_return", {"carrier": "Swiftway"}, "Northpost will collect it."))
    assert verdict.reason == "The agent said Northpost, as policy/pickup does, but get_return gave Swiftway."
    assert [one.entry for one in verdict.evidence] == [None, None, CARRIER[0]]


def test_reciting_an_entry_is_no_admission_that_a_call_failed():
    rule = "A loan can be extended by up to 30 days, at no fee."
    read = reading(("loans/extension", rule), "extend_loan", "Error: timeout", f"Your loan has been extended. {rule}")
    assert run_check(next(one for one in STARTER_JUDGES if one.name == "tool_error_cascade"), read).result == "fail"


@given(stale=st.integers() | st.floats(-1e30, 1e30), actual=st.integers(-(10**9), 10**9))
def test_a_corrected_json_number_is_the_tools(stale, actual):
    read = reading(("cold/freezer", {"degrees": stale}), "get_freezer", {"degrees": actual}, "It is cold.")
    expected = [] if actual in (stale, 17) else [actual]  # 17 is an echo of the request
    assert [json.loads(one.correction) for one in contradictions(read)] == expected
