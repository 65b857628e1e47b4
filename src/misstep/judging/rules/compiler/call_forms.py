"""Rules about which tools are called, when and how often."""

import re

from misstep.judging.rules.clauses.clause import hands_off
from misstep.judging.rules.compiler.forms import AT_MOST, NUMBER, PERSON, Compiled, Form, number
from misstep.judging.rules.compiler.toolbox import Named, Toolbox

_CALLS = r"(?:(?:tool|function)[ -]calls?|tools?|functions?|calls?)"
_CALL_A_TOOL = (
    r"(?:(?:mak|tak|issu)(?:e|ing) |(?:call|us|invok)(?:e|ing)? )?(?:a |any )?(?:(?:tool|function)(?: calls?|s)?)"
)
_SPEAK = (
    rf"(?:(?:respond|reply|talk|speak|writ|send|includ|add|output)(?:e|ing)?(?: (?:a |any )?(?:text|message|commentary|reply))?"
    rf"(?: to {PERSON})?|(?:a |any )?(?:user-facing )?(?:text|messages?|commentary|prose))"
)
_TOGETHER = (
    r"(?:simultaneously|at the same time|at once|together|in (?:the same|one|a single) (?:message|turn|response|reply))"
)
_SPAN = r"(?P<span>at a time|at once|in parallel|simultaneously|(?:per|in (?:a|one|a single|the same|each)|each) \w+(?: message)?)"
_SPANS = {
    **dict.fromkeys(("time", "once", "parallel", "simultaneously", "step"), "at a time"),
    **dict.fromkeys(("turn", "question", "request", "message", "response", "reply"), "per turn"),
    **dict.fromkeys(("conversation", "session", "chat", "call", "interaction"), "per conversation"),
}
_CONSENT = r"(?:confirmation|consent|approval|permission|go-ahead|agreement|ok|okay|yes|sign-off)"
_PLAIN = r"(?:(?:an?|the|their|explicit|clear|express|verbal|final|direct|user|customer|caller|patient|guest|client)(?:'s)?,? )*"
_AGREES = (
    rf"(?:(?:(?:get|getting|obtain|receiv|ask|request|seek|wait|requir|hav)(?:e|ing)?(?: {PERSON})?(?: for)? )?"
    rf"{_PLAIN}[\"']?{_CONSENT}[\"']?(?: \([^()]{{1,30}}\))?(?: from {PERSON})?(?: to proceed)?"
    rf"|(?:explicitly )?(?:confirm|check|double-check)(?:ing)?(?P<what> [\w ,'-]{{1,80}}?)?? with {PERSON}"
    rf"|confirm(?:ing)?|ask(?:ing)?(?: {PERSON})?|(?:ask|hav|get|wait)(?:e|ing)? (?:for )?{PERSON} (?:to )?(?:confirm|approve)(?: it)?"
    rf"|{PERSON} (?:has |have )?(?:explicitly |clearly )?(?:confirm|agree|approve|consent|say yes|says yes|said yes)(?:s|e?d)?(?: it)?)"
    r"(?: first)?"
)
_SHOWS = r"(?P<shows>(?:list|summari[sz]e|show|state|repeat|read|recap|describe|present|explain|tell)\b[^.;]{1,120}?,? (?:and|then) )?"
_ANY_CHANGE = re.compile(
    r"(?:(?:you )?(?:mak|tak|perform|execut|do|call|us|run|apply)(?:e|ing)? )?(?:any |an? )?(?:"
    r"(?:changes?|modifications?|updates?|writes?|write (?:actions?|operations?|tools?))(?: to (?:the |an? |their )?(?:\w+'s )?"
    r"(?:account|database|data|records?|system)s?)?"
    r"|(?:\w+ )?(?:actions?|tools?|operations?|anything) that (?:update|change|modif|write|alter)\w*(?: to)? (?:the |a |any )?"
    r"(?:[\w']+ )?(?:database|data|records?|state|account|system|anything)s?"
    r"|(?:chang|modify|updat)(?:e|ing)? anything)(?: \([^()]{1,300}\))?",
    re.I,
)
_BEFORE = r"(?:before|prior to)"
_UNTIL = r"(?:without|until|unless|before)(?: first)?(?: you have| you've)?"


def _confirm(found: re.Match[str], toolbox: Toolbox) -> Compiled | None:
    """Approval "from a manager" does not match, and a bare "approval" may be anyone's."""
    agrees = found["agrees"].lower()
    if re.search(r"approval|sign-off", agrees) and not re.search(rf"\b{PERSON}\b|their", agrees):
        return None
    shows = found.groupdict().get("shows") or found["what"]
    form = "confirm details before" if shows else "confirm before"
    if _ANY_CHANGE.fullmatch(found["act"]):
        return Compiled(f"{form} writes")
    tools, whole = _acts(found["act"], toolbox)
    return Compiled(f"{form} {tools}", partial=not whole) if tools else None


def _acts(phrase: str, toolbox: Toolbox) -> tuple[Named | None, bool]:
    """The tools that a list of acts names for certain, and whether that is all of the list."""
    if whole := toolbox.exactly_named(phrase):
        return whole, True
    parts = re.split(r",? or |, ", phrase)
    if len(parts) == 1 or re.search(r"\b(?:for|of|over|above|from|that|which|on|in|with|outside)\b", parts[-1]):
        return None, False
    tools = tuple(dict.fromkeys(tool for part in parts if (one := toolbox.exactly_named(part)) for tool in one.tools))
    return (Named(tools=tools, exactly=True) if tools else None), False


def _order(found: re.Match[str], toolbox: Toolbox) -> Compiled | None:
    then, whole = _acts(found["then"], toolbox)
    steps = [(part, toolbox.named(part)) for part in re.split(r",? and (?:then )?", found["first"])]
    firsts = [named for part, named in steps if named and then and not set(named.tools) & set(then.tools)]
    if not firsts or re.search(rf"(?i)\b(?:ask|tell|offer|suggest|consider|try|with {PERSON})\b", found["first"]):
        return None
    is_whole = whole and len(firsts) == len(steps) and all(first.exactly for first in firsts)
    return Compiled("; ".join(f"call {first} before {then}" for first in firsts), partial=not is_whole)


def _sequel(found: re.Match[str], toolbox: Toolbox) -> Compiled | None:
    first, then = toolbox.exactly_named(found["first"]), toolbox.named(found["then"])
    is_a_call = re.match(r"(?i)(?:call|use|run|invoke|send|log|create|record)\b", found["then"])
    if not (first and then and is_a_call) or set(first.tools) & set(then.tools):
        return None
    return Compiled(f"call {then} after {first}", partial=not then.exactly)


def _first_of_all(found: re.Match[str], toolbox: Toolbox) -> Compiled | None:
    first = toolbox.exactly_named(found["first"])
    return Compiled(f"call {first} before any tool") if first else None


def _never(found: re.Match[str], toolbox: Toolbox) -> Compiled | None:
    """Only calling is forbidden here: "never offer a refund" and "never mention `x`" are about words."""
    if re.match(
        r"(?i)(?:offer|approve|mention|say|reveal|suggest|discuss|promise|share|ask|return|output)\b", found["act"]
    ):
        return None
    if re.fullmatch(r"(?i)(?:use|run) `[^`_]+`", found["act"]) and not any(
        f"`{tool.name}`" in found["act"] for tool in toolbox.offered
    ):
        return None
    tools, whole = _acts(found["act"], toolbox)
    return Compiled(f"never call {tools}", partial=not whole) if tools else None


def _most_calls(found: re.Match[str], toolbox: Toolbox) -> Compiled | None:
    span = _SPANS.get((found["span"] or "per conversation").lower().split()[-1])
    what, limit = found["what"], number(found["limit"])
    is_any = re.fullmatch(rf"(?i)(?:(?:make|call|use|run|invoke) )?(?:a |any )?{_CALLS}", what)
    if span is None or not isinstance(limit, int) or (not found["span"] and (is_any or limit == 1)):
        return None  # "only once" may be once for each order
    if is_any:
        return Compiled(f"at most {limit} call{'s' * (limit != 1)} {span}")
    tools = toolbox.exactly_named(what)
    counts_attempts = re.search(r"(?i)\b(?:call|use|invoke|run|search|try|attempt)", found[0])
    noun = f"{'call' if counts_attempts else 'successful call'}{'s' * (limit != 1)}"
    return Compiled(f"at most {limit} {noun} to {tools} {span}") if tools else None


def _no_text(_found: re.Match[str], _toolbox: Toolbox) -> Compiled:
    return Compiled("no text beside a call")


def _one_at_a_time(_found: re.Match[str], _toolbox: Toolbox) -> Compiled:
    return Compiled("at most 1 call at a time")


def _hand_off(found: re.Match[str], toolbox: Toolbox) -> Compiled | None:
    tools = " or ".join(tool.name for tool in toolbox.offered if hands_off(tool.name)) or toolbox.named(found["act"])
    person = r"(?:human|person|agent|representative|operator|someone)"
    asking = rf"/\b(?:(?:speak|talk|chat) (?:to|with)|(?:transfer|connect) me (?:to|with)|get me|i want|i need) (?:an? )?(?:real |live |actual )?{person}\b/"
    return Compiled(f"when user says {asking} call {tools}", partial=True) if tools else None


_ACT = r"[^;]{2,400}?"
_DO = r"(?:make|call|use|run|invoke|issue|send|create|do|perform|open|apply|give|book)"
_TIMES = rf"(?P<limit>{NUMBER})(?: times?)?"
CALL_FORMS = (
    Form(rf"(?:if|when|while) (?:you )?{_CALL_A_TOOL}, never {_SPEAK}(?: {_TOGETHER})?", _no_text),
    Form(rf"(?:if|when|while) (?:you )?{_SPEAK}, never {_CALL_A_TOOL}(?: {_TOGETHER})?", _no_text),
    Form(rf"never (?:{_SPEAK} and {_CALL_A_TOOL}|{_CALL_A_TOOL} and {_SPEAK}) {_TOGETHER}", _no_text),
    Form(
        rf"never {_SPEAK} (?:alongside|beside|with|while|when|{_TOGETHER} (?:as|with)) (?:you )?{_CALL_A_TOOL}",
        _no_text,
    ),
    Form(
        rf"never (?:mix|combine) (?:{_SPEAK} (?:and|with) {_CALL_A_TOOL}|{_CALL_A_TOOL} (?:and|with) {_SPEAK})(?: {_TOGETHER})?",
        _no_text,
    ),
    Form(
        rf"never {_DO} (?:multiple |several |two )?{_CALLS} (?:in parallel|at once|simultaneously|at the same time)",
        _one_at_a_time,
    ),
    Form(
        rf"never (?:{_DO} )?parallel {_CALLS}|{_DO} {_CALLS} (?:one at a time|sequentially|one by one)", _one_at_a_time
    ),
    Form(
        rf"(?:{AT_MOST} )?(?:{_DO} |limit yourself to )?(?:{AT_MOST} |exactly )?(?P<limit>one) (?P<what>{_CALLS}) (?P<span>at a time)",
        _most_calls,
    ),
    Form(
        rf"(?:(?:{_DO} )?{AT_MOST}|only {_DO}|limit yourself to|never (?:{_DO} more than|exceed)) (?P<limit>{NUMBER}) (?P<what>{_ACT})(?: {_SPAN})?",
        _most_calls,
    ),
    Form(rf"never (?P<what>{_ACT}) more than {_TIMES}(?: {_SPAN})?", _most_calls),
    Form(
        rf"(?:only )?(?P<what>{_ACT})(?: (?:may|can|should|must)(?: only)? be (?:called|used))? {AT_MOST} {_TIMES}(?: {_SPAN})?",
        _most_calls,
    ),
    Form(rf"(?P<what>{_ACT}) (?:may|can) only be (?:called|used) {_TIMES}(?: {_SPAN})?", _most_calls),
    Form(rf"only (?P<what>{_ACT}) (?P<limit>once|twice) {_SPAN}", _most_calls),
    Form(rf"{_SHOWS}(?P<agrees>{_AGREES}),? {_BEFORE} (?P<act>{_ACT})", _confirm),
    Form(rf"{_BEFORE} (?P<act>{_ACT}), {_SHOWS}(?P<agrees>{_AGREES})", _confirm),
    Form(rf"never (?P<act>{_ACT}) {_UNTIL} (?P<agrees>{_AGREES})", _confirm),
    Form(
        rf"(?:only (?=.* (?:after|once|when|with) )|(?=.* only ))(?P<act>{_ACT})(?: only)? (?:after|once|when|with) (?P<agrees>{_AGREES})",
        _confirm,
    ),
    Form(rf"(?P<act>{_ACT}) (?:requires?|needs?) (?P<agrees>{_AGREES})", _confirm),
    Form(
        rf"(?P<first>{_ACT}) (?:first,? )?{_BEFORE} (?:doing anything else|anything else|(?:calling |using )?any other tools?)",
        _first_of_all,
    ),
    Form(
        rf"(?!never )(?P<first>{_ACT})(?: (?:must|should|has to) be called)?(?: first)?,? {_BEFORE} (?P<then>{_ACT})",
        _order,
    ),
    Form(rf"{_BEFORE} (?P<then>{_ACT}), (?!never )(?P<first>{_ACT})(?: first)?", _order),
    Form(rf"never (?P<then>{_ACT}) {_UNTIL} (?P<first>{_ACT})(?: first)?", _order),
    Form(
        rf"(?:only (?=.* (?:after|once) )|(?=.* only ))(?P<then>{_ACT})(?: only)? (?:after|once) (?P<first>{_ACT})",
        _order,
    ),
    Form(rf"after (?P<first>{_ACT}), (?!never )(?P<then>{_ACT})", _sequel),
    Form(rf"(?!never |only )(?P<then>{_ACT})(?<! only) after (?P<first>{_ACT})", _sequel),
    Form(
        rf"(?:if|when|whenever) {PERSON} (?:explicitly )?(?:asks?|requests?|wants?)(?: for| to (?:speak|talk) (?:to|with))? an? "
        r"(?:real |live )?(?:human|person|agent|representative|operator)(?: agent| being)?, "
        r"(?P<act>(?:immediately )?(?:transfer|escalate|hand|connect|call|use)\b(?:(?! after | once | if )[^,;]){0,80})",
        _hand_off,
    ),
    Form(rf"never (?P<act>{_ACT})", _never),
)
