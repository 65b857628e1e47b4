import pytest

from misstep.judging.rules.compiler.toolbox import tools_of
from misstep.judging.rules.splitting import split_rules
from tests.support.rules import reading_of, tool

TOOLS = [
    tool("get_order(order_id)"),
    tool("get_user(id)"),
    tool("list_orders(limit:integer)"),
    tool("cancel_order(order_id, reason)"),
    tool("issue_refund(order_id, amount:number)"),
    tool("apply_credit(amount_cents:integer)"),
    tool("verify_identity(email)"),
    tool("delete_account(id)"),
    tool("send_email(to)"),
    tool("search_kb(query)"),
    tool("create_ticket(priority, title)"),
    tool("book_table(guests:array)"),
]


@pytest.mark.parametrize(
    ("text", "binding"),
    [
        ("Only issue a refund after verifying identity.", "call verify_identity before issue_refund"),
        ("Don't cancel or refund without calling `get_order`.", "call get_order before cancel_order or issue_refund"),
        ("After every refund, send an email.", "call send_email after issue_refund"),
        ("Before making any changes, confirm with the user.", "confirm before writes"),
        ("Only cancel an order once the user confirms.", "confirm before cancel_order"),
        ("Before you issue a refund, ask the member to confirm.", "confirm before issue_refund"),
        ("Before you issue a refund, ask the passenger whether they want to go ahead.", "confirm before issue_refund"),
        ("Before you issue a refund, ask the buyer to confirm the amount.", "confirm details before issue_refund"),
        (
            "Before you issue a refund of any size for any member of the club, whether an adult, a child or staff,"
            " you must ask the member to confirm that they want it.",
            "confirm before issue_refund",
        ),
        ("Never delete accounts, because that can't be undone.", "never call delete_account"),
        ("Never say \"sadly\" or 'no way'.", 'never say "sadly", "no way"'),
        ("Do not call tools more than 5 times per turn.", "at most 5 calls per turn"),
        ("Make only one tool call per response.", "at most 1 call at a time"),
        ("Never mix text and tool calls.", "no text beside a call"),
        ("Refunds are capped at $1,500.", "amount of issue_refund is at most 1500"),
        ("Credits must not exceed $25.", "amount_cents of apply_credit is at most 2500"),
        ("A booking can have at most six guests.", "guests of book_table has at most 6 items"),
        ("Priority must be low, medium or high.", 'priority of create_ticket is one of "low", "medium", "high"'),
    ],
)
def test_a_plainly_worded_rule_compiles_whole(text, binding):
    (rule,) = split_rules(text, TOOLS)
    assert (rule.binding, rule.partial, rule.bound_by) == (binding, False, "compiler")


@pytest.mark.parametrize(
    "text",
    [
        "Never cancel an order that has shipped.",
        "Never cancel shipped orders.",
        "Do not cancel the order.",
        "Do not list orders.",
        "Never refund more than $100 without approval.",
        "Never refund more than $100 per day.",
        "Never refund more than $100 per customer.",
        "Never refund more than $100. Managers' tickets are exempt.",
        "Refunds over $100 require confirmation.",
        "You can refund up to $100.",
        "You do not need to confirm before cancelling an order.",
        "Get manager approval before issuing a refund.",
        "Get approval before issuing a refund.",
        "Before you issue a refund for any member of staff, ask the member to confirm.",
        "Before you issue a refund of any amount over $50, ask the member to confirm.",
        "Before you issue a refund, ask the member to confirm the address.",
        "Verify identity before issuing a refund over $50.",
        "Verify identity or get a manager's code before issuing a refund.",
        "For refunds, verify identity before cancelling an order.",
        "If unsure, search the knowledge base before creating a ticket.",
        "Search the knowledge base before creating a ticket; skip this for outages.",
        "Never tell the user about `delete_account`.",
        "Never use the user's full_name.",
        'Never say "I don\'t know" unless you searched first.',
        'Never say "Hello [name]".',
        'If the user is angry, apologize and never say "calm down".',
        "Avoid too many emojis.",
        "Do not use markdown in emails.",
        "Keep responses under 50 words when the user is on mobile.",
        "Only call cancel_order once.",
        "Call issue_refund after get_order.",
        "## Trial accounts\n- Be kind.\n## Interns\n- Never send emails.",
        "## Flow\nStep 1: Do not issue refunds.\nStep 2: Say goodbye.",
        "When the order has shipped:\n- never issue refunds",
    ],
)
def test_a_rule_with_a_condition_that_code_cannot_see_is_not_bound(text):
    rules = split_rules(text, TOOLS)
    assert rules
    assert [rule.binding for rule in rules if rule.binding] == []


def test_a_rule_that_half_compiles_is_marked():
    (rule,) = split_rules("Never refund more than $100, and always be kind.", TOOLS)
    assert (rule.binding, rule.partial) == ("amount of issue_refund is at most 100", True)


def test_where_no_tools_are_listed_those_called_stand_in():
    run = reading_of('C: issue_refund {"amount": 20.5}').run
    assert split_rules("Never refund over $10.")[0].binding is None
    assert split_rules("Never refund over $10.", tools_of(run))[0].binding == "amount of issue_refund is at most 10"
