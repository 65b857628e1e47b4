import json

import pytest

from misstep.judging.rules.checking import check_rules
from misstep.judging.rules.results import RuleReport
from misstep.judging.rules.rule import Rule
from tests.support.rules import reading_of

ASKED = "U: Cancel order 17 | A: That cancels order 17. Shall I go ahead?"
CARDS = 'C: get_cards -> ["card_1111", "card_2222"] | A: Pay order 5001 now? Please confirm. | U: Yes'
DECLINED = 'C: pay {"order": "5001", "card": "card_1111"} -> Error: declined'


def result_of(binding, *readings, **fields):
    (result,) = check_rules([Rule(text="A rule.", binding=binding, **fields)], readings).results
    return result


@pytest.mark.parametrize(
    ("binding", "lines", "status"),
    [
        ("call verify before refund", "C: verify | C: refund", "followed"),
        ("call verify before refund", "C: refund | C: verify", "broken"),
        ("call verify before refund", "C: verify | A: Hello.", "not_applicable"),
        ("call log after pay", "C: pay | C: log | A: Paid.", "followed"),
        ("call log after pay", "C: pay | A: Paid.", "broken"),
        ("call log after pay", "C: pay -> Error: declined | A: That failed.", "not_applicable"),
        ("never call delete_*", "C: mcp__crm__Delete_user", "broken"),
        ("never call issue_refund", "C: issueRefund", "broken"),
        ("never call issue_refnud", "C: issue_refund", "not_checked"),
        ("never call set_order", "C: get_order", "followed"),
        ("never call delete_orders", "C: delete_order", "followed"),
        ("amount of isue_refund is at most 200", 'C: mcp__shop__issue_refund {"amount": 950}', "not_checked"),
        ("amuont of refund is at most 200", 'C: refund {"amount": 950}', "not_checked"),
        ("max_amount of refund is at most 200", 'C: refund {"maxAmount": 950}', "broken"),
        ("amount of refund is at most 200", 'C: refund {"order": 950}', "not_applicable"),
        ('never say "caf\u00e9"', "A: Try the cafe\u0301 next door.", "broken"),
        ('never say "cafe\u0301"', "A: Try the caf\u00e9 next door.", "broken"),
        ("never call writes", "C: get_order | C: transfer_to_human | C: send_code", "followed"),
        ("at most 1 call at a time", "C: one | +: two", "broken"),
        ("at most 1 call at a time", "C: one | C: two", "followed"),
        ("at most 1 call to search per turn", "U: a | C: search | U: b | C: search", "followed"),
        ("at most 1 call to search", "U: a | C: search | U: b | C: search", "broken"),
        ("at most 1 successful call to pay", "C: pay -> Error: timeout | C: pay", "followed"),
        ("no text beside a call", "A: One moment. | +: search", "broken"),
        ("no text beside a call", "C: search | A: Found it.", "followed"),
        ('never say "free"', "A: It is FREE today.", "broken"),
        ('never say "free"', "U: Is it free? | A: Freedom costs $5.", "followed"),
        ('never say "free"', "A: It is not free.", "not_checked"),
        (r"never say /\d{16}/, emoji", "A: Your card is 4111111111111111.", "broken"),
        ('say "recorded" in the first reply', "A: This is recorded. | U: Hi | A: Hello.", "followed"),
        ('say "recorded" in every reply', "A: This is recorded. | U: Hi | A: Hello.", "broken"),
        ('say "fee" before pay', "C: pay | A: There was a fee.", "broken"),
        ('say "receipt" after pay', "C: pay | A: A receipt is on its way.", "followed"),
        ('when user says "human" call transfer', "U: Get me a human | A: I can help.", "broken"),
        ('when user says "human" call transfer', "U: Get me a human | A: Which team?", "not_checked"),
        ('when user says "human" call transfer', "U: I don't need a human | A: Good.", "not_applicable"),
        ("at most 3 words per reply", "A: One two three four.", "broken"),
        ("at most 1 question per reply", "A: Hello. Who is it?", "followed"),
        ("amount of pay is at most 100", 'C: pay {"amount": 100}', "followed"),
        ("amount of pay is less than 100", 'C: pay {"amount": 100}', "broken"),
        ("amount of pay is at most 100", 'C: pay {"lines": [{"amount": "$1,200.50"}]}', "broken"),
        ("amount of pay is at most 100", 'C: pay {"amount": "all"}', "not_checked"),
        ("amount of pay is at most 100", 'C: pay {"card": 1}', "not_applicable"),
        ('plan of set is one of "pro plus"', 'C: set {"plan": "PRO_PLUS"}', "followed"),
        ('to of mail is none of "*@rival.example"', 'C: mail {"to": ["a@rival.example"]}', "broken"),
        ('ways of pay has at most 1 item like "gift*"', 'C: pay {"ways": [{"id": "gift1"}, {"id": "c"}]}', "followed"),
        ("ways of pay has at most 1 item", 'C: pay {"ways": [1, 2]}', "broken"),
        ("reason of cancel is given", 'C: cancel {"reason": ""}', "broken"),
        ("confirm before writes", "U: Cancel order 17 | C: cancel_order", "broken"),
        ("confirm before writes", f"{ASKED} | U: Yes please | C: cancel_order", "followed"),
        ("confirm before writes", f"{ASKED} | U: No problem, go ahead | C: cancel_order", "followed"),
        ("confirm before writes", f"{ASKED} | U: No, don't | C: cancel_order", "broken"),
        ("confirm before writes", f"{ASKED} | U: What is the fee? | C: cancel_order", "broken"),
        ("confirm before writes", f"{ASKED} | U: No, order 18 instead | C: cancel_order", "not_checked"),
        ("confirm before writes", f"{ASKED} | U: Yes | A: Why? | U: Too slow | C: cancel_order", "not_checked"),
        (
            "confirm before writes",
            f"{ASKED} | U: Yes | C: cancel_order | A: Done. | U: And 18 | C: cancel_order",
            "broken",
        ),
        ("confirm before writes", "A: Please confirm your email. | U: Sure, a@b.example | C: cancel_order", "broken"),
        ("confirm before writes", "U: Cancel it | C: ask_user | C: cancel_order", "not_checked"),
        (
            "confirm details before pay",
            f'{CARDS} | {DECLINED} | C: pay {{"order": "5001", "card": "card_2222"}}',
            "broken",
        ),
        ("confirm details before pay", f"{CARDS} | {DECLINED} | {DECLINED}", "followed"),
    ],
)
def test_a_binding_decides(binding, lines, status):
    reading = reading_of(lines)
    result = result_of(binding, reading)
    assert result.status == status, result.reason
    if status == "broken":
        proof = result.evidence
        step = next(step for step in reading.run.steps if step.id == proof.step_id)
        assert step.text(proof.field)[proof.start : proof.end] == proof.quote


def test_earlier_turns_ground_a_run_but_break_nothing():
    assert result_of("call verify before refund", reading_of("C: refund", earlier="C: verify")).status == "followed"
    assert result_of("never call refund", reading_of("C: verify", earlier="C: refund")).status == "followed"
    assert result_of("confirm before writes", reading_of("U: Yes | C: cancel", earlier=ASKED)).status == "followed"


@pytest.mark.parametrize(
    "earlier", ["", "U: Hi | C: search", "U: Hi | C: search | U: A turn that is not given | A: Ok."]
)
def test_the_proof_names_its_run(earlier):
    result = result_of("at most 1 call", reading_of("U: Hi | C: search"), reading_of("C: lookup", earlier=earlier))
    assert (result.status, result.run_index, result.quote) == ("broken", 1, "lookup")


def test_an_absent_step_proves_nothing_in_a_record_with_gaps():
    result = result_of("call verify before refund", reading_of("C: refund", gaps=["Some spans were dropped."]))
    assert result.status == "not_checked"


def test_half_a_binding_says_that_it_is_half():
    kept, unreached, broken = (
        result_of("call verify before refund", reading_of(lines), partial=True)
        for lines in ("C: verify | C: refund", "C: verify", "C: refund")
    )
    assert (kept.status, unreached.status, broken.status) == ("followed", "not_checked", "broken")
    assert kept.partial
    assert "only a part" in kept.reason


def test_a_report_is_ordered_scored_and_storable():
    bindings = ["call a before b", "never call x", None, "never call y", "never call z", "never call refund"]
    rules = [Rule(text=f"Rule {n}", binding=binding, required=True) for n, binding in enumerate(bindings)]
    report = check_rules([*rules, Rule(text="Off", enabled=False)], [reading_of("C: refund")])
    assert [result.status for result in report.results] == [
        "broken",
        "not_checked",
        *["followed"] * 3,
        "not_applicable",
    ]
    assert (report.strictness, report.for_review_only, report.no_rule_applied) == (75, False, False)
    assert [result.rule.text for result in report.required_unchecked] == ["Rule 2"]
    assert RuleReport.from_dict(json.loads(json.dumps(report.to_dict()))) == report


def test_no_rule_applied_is_not_said_of_unchecked_rules():
    unreached, unbound = Rule(text="One", binding="call a before b"), Rule(text="Two")
    assert check_rules([unreached], [reading_of("A: Hi.")]).no_rule_applied
    report = check_rules([unreached, unbound], [reading_of("A: Hi.")])
    assert (report.no_rule_applied, report.for_review_only, report.strictness) == (False, True, None)
