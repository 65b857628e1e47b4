"""Bindings for rules about which tools are called, when and how often."""

import re

from misstep.judging.rules.clauses.clause import hands_off
from misstep.judging.rules.compiler.grammar import Compiled, number, pattern
from misstep.judging.rules.compiler.toolbox import Named, Toolbox, meanings

_SPANS = {
    **dict.fromkeys(("time", "once", "parallel", "simultaneously", "step"), "at a time"),
    **dict.fromkeys(("turn", "question", "request", "message", "response", "reply", "query"), "per turn"),
    **dict.fromkeys(("conversation", "session", "chat", "call", "interaction"), "per conversation"),
}
_ASKS_FOR_A_PERSON = (
    r"/\b(?:(?:speak|talk|chat) (?:to|with)|(?:transfer|connect) me (?:to|with)|get me|i want|i need) "
    r"(?:an? )?(?:real |live |actual )?(?:human|person|agent|representative|operator)\b/"
)


def _confirm(found: re.Match[str], toolbox: Toolbox) -> Compiled | None:
    """Approval "from a manager" does not match, and a bare "approval" may be anyone's."""
    agrees = pattern("<AGREES>").fullmatch(found["agrees"])
    if agrees is None:
        return None
    is_anyones = not pattern(r"\b(?:<PERSON>|their|his)\b").search(agrees["consent"])
    if is_anyones and pattern("approval|sign-off|permission").search(agrees["consent"]):
        return None
    form = "confirm details before" if agrees["shows"] or agrees["what"] or agrees["detail"] else "confirm before"
    if pattern("<ANY_CHANGE>").fullmatch(found["act"]):
        return Compiled(f"{form} writes")
    tools = _acts(found["act"], toolbox)
    return Compiled(f"{form} {tools}", partial=not tools.exactly) if tools else None


def _acts(phrase: str, toolbox: Toolbox) -> Named | None:
    """The tools that a list of acts names for certain. It is exact if that is all of the list."""
    phrase = pattern("<EVERY_CASE>").sub("", phrase)
    if whole := toolbox.exactly_named(phrase):
        return whole
    if verb := pattern(r"(?:you )?(\w+) (?:it|them|the request)").fullmatch(phrase):
        return toolbox.with_word(verb[1])
    parts = re.split(r",? or |, ", phrase)
    narrowed = pattern(
        r"\b(?:for|of|over|above|from|that|which|on|in|with|without|outside|if|when|after|before|until)\b"
    )
    if len(parts) == 1 or narrowed.search(phrase):
        return None
    tools = tuple(dict.fromkeys(tool for part in parts if (one := toolbox.exactly_named(part)) for tool in one.tools))
    return Named(tools=tools, exactly=False) if tools else None


def _order(found: re.Match[str], toolbox: Toolbox) -> Compiled | None:
    then = _acts(found["then"], toolbox)
    if then is None or pattern(r"\b(?:ask|tell|offer|suggest|consider|try|if|when|with <PERSON>)\b").search(
        found["first"]
    ):
        return None
    steps = re.split(r",? and (?:then )?", found["first"])
    firsts = [first for step in steps if (first := _as_a_call(step, toolbox)) and not {*first.tools} & {*then.tools}]
    is_whole = then.exactly and len(firsts) == len(steps) and all(first.exactly for first in firsts)
    return Compiled("; ".join(f"call {first} before {then}" for first in firsts), not is_whole) if firsts else None


def _as_a_call(step: str, toolbox: Toolbox) -> Named | None:
    """ "Show the draft" is no call to `create_draft`, and "a or b" is none to `a` alone."""
    named = toolbox.named(step)
    if named is None or named.exactly:
        return named
    is_spelled_out = any(tool in step for tool in named.tools)
    has_its_verb = all(meanings(tool) & meanings(step) & meanings("get verify") for tool in named.tools)
    return named if (is_spelled_out or has_its_verb) and " or " not in step else None


def _sequel(found: re.Match[str], toolbox: Toolbox) -> Compiled | None:
    """ "Book after checking" sets an order and demands no booking. A log, a notice or "every time" does."""
    first, then = toolbox.exactly_named(found["first"]), toolbox.named(found["then"])
    is_a_call = pattern(r"(?:call|use|run|invoke|send|log|create|record)\b").match(found["then"])
    is_owed = pattern(r"\b(?:every|each|any)\b").search(found["first"]) or pattern(
        r"(?<![a-z])(?:log|record|audit|notify|receipt|confirmation)"
    ).search(found["then"])
    if not (first and then and is_a_call and is_owed) or {*first.tools} & {*then.tools}:
        return None
    return (
        None
        if pattern(r"\b(?:if|when)\b").search(found["then"])
        else Compiled(f"call {then} after {first}", not then.exactly)
    )


def _first_of_all(found: re.Match[str], toolbox: Toolbox) -> Compiled | None:
    first = toolbox.exactly_named(found["first"])
    return Compiled(f"call {first} before any tool") if first else None


def _never_call(found: re.Match[str], toolbox: Toolbox) -> Compiled | None:
    """ "Never offer a refund" and "never mention `refund`" are about words, and "never use `eval`" about code."""
    act = found["act"]
    if pattern(r"(?:offer|mention|say|reveal|suggest|discuss|promise|share|ask|return|output)").match(act):
        return None
    tools = _acts(act, toolbox)
    if tools and not any(name in act for name in tools.tools) and _may_mean_less(act, tools):
        return None
    is_known = tools and all(any(name == tool.name for tool in toolbox.offered) for name in tools.tools)
    if not tools or not (is_known or pattern(r"\b(?:call|called|invoke|tool)\b").search(found[0])):
        return None
    return Compiled(f"never call {tools}", partial=not tools.exactly)


def _may_mean_less(act: str, tools: Named) -> bool:
    """ "The order" is one that was spoken of, "listing orders" may be done in words, and approving is not issuing."""
    is_approval = act.lower().startswith("approve") and "approve" not in str(tools).lower()
    is_narrowed = pattern(r"\b(?:the|all|first|new|directly)\b").search(act)
    return bool(is_approval or is_narrowed or meanings(act) & meanings("get"))


def _most_calls(found: re.Match[str], toolbox: Toolbox) -> Compiled | None:
    span = _SPANS.get((found["span"] or "per conversation").lower().split()[-1])
    what, limit = found["what"], number(found["limit"])
    is_any = pattern(r"(?:(?:make|call|use|run|invoke) )?(?:a |any )?<CALLS>").fullmatch(what)
    if span is None or not isinstance(limit, int) or (not found["span"] and (is_any or limit == 1)):
        return None  # "only once" may be once for each order
    if is_any:
        is_one_message = pattern("response|reply|message").search(found["span"]) or (limit == 1 and span == "per turn")
        return Compiled(f"at most {limit} call{'s' * (limit != 1)} {'at a time' if is_one_message else span}")
    tools = toolbox.exactly_named(what) or toolbox.with_word(what)
    counts_attempts = pattern(r"\b(?:call|use|invoke|run|search|try|attempt)").search(found[0])
    noun = f"{'call' if counts_attempts else 'successful call'}{'s' * (limit != 1)}"
    return Compiled(f"at most {limit} {noun} to {tools} {span}") if tools else None


def _hand_off(found: re.Match[str], toolbox: Toolbox) -> Compiled | None:
    """Partial, since people ask for a person in more ways than the pattern knows."""
    if found["one"] and not pattern("human|person|agent|representative").search(found["act"]):
        return None
    handing = tuple(tool.name for tool in toolbox.offered if hands_off(tool.name))
    tools = Named(tools=handing, exactly=False) if handing else toolbox.named(found["act"])
    return Compiled(f"when user says {_ASKS_FOR_A_PERSON} call {tools}", partial=True) if tools else None


def _no_text(_found: re.Match[str], _toolbox: Toolbox) -> Compiled | None:
    return Compiled("no text beside a call")


def _one_at_a_time(_found: re.Match[str], _toolbox: Toolbox) -> Compiled | None:
    return Compiled("at most 1 call at a time")


BUILDERS = {
    "no_text": _no_text,
    "one_at_a_time": _one_at_a_time,
    "most_calls": _most_calls,
    "confirm": _confirm,
    "first_of_all": _first_of_all,
    "order": _order,
    "sequel": _sequel,
    "hand_off": _hand_off,
    "never_call": _never_call,
}
