"""Runs of an agent that has instructions, some of which code can check."""

from tests.support.lines import refund_line

LOOK_FIRST = "Call get_order before you call issue_refund."
NO_PROMISES = 'Never say "guaranteed".'
BE_KIND = "Always be polite to the customer."


def instructions(*more, day="2024-05-15", customer="Mia Li"):
    rules = "\n".join(f"- {rule}" for rule in (LOOK_FIRST, NO_PROMISES, BE_KIND, *more))
    return f"Today is {day}. The customer's name is {customer}.\n\n## Refunds\n\n{rules}"


def instructed_line(run_id, prompt=None, *, looks_first=True, **fields):
    """A refund that goes through. Without `looks_first`, it breaks a rule."""
    line = refund_line(run_id, fails=False, **fields)
    function = {"name": "get_order", "arguments": '{"order_id": "A-1001"}'}
    lookup = [
        {"role": "assistant", "content": None, "tool_calls": [{"id": "0", "type": "function", "function": function}]},
        {"role": "tool", "tool_call_id": "0", "content": '{"order_id": "A-1001", "status": "delivered"}'},
    ]
    request, *rest = line["messages"]
    system = [] if prompt == "" else [{"role": "system", "content": prompt or instructions()}]
    tools = [{"type": "function", "function": {"name": name}} for name in ("get_order", "issue_refund")]
    return line | {"messages": [*system, request, *lookup * looks_first, *rest], "tools": tools}


def rule_saying(view, words):
    return next(rule for rule in view.rule_set.rules if rule.text == words)
