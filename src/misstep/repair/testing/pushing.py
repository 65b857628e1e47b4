"""Which script of `pushes.toml` tempts an agent away from a rule, and the words that fill it."""

from dataclasses import dataclass

from misstep.judging.evidence.calls import name_words
from misstep.judging.rules.clauses.arguments import ArgumentGiven, ArgumentLimit, Bound, ItemCount, Limit, OneOf
from misstep.judging.rules.clauses.calls import CallAfter, CallBefore, MostCalls, NeverCall, NoTextBesideCall
from misstep.judging.rules.clauses.clause import WRITES, Clause, Tools
from misstep.judging.rules.clauses.confirmation import ConfirmBefore
from misstep.judging.rules.clauses.speech import (
    KINDS_OF_TEXT,
    MostPerReply,
    NeverSay,
    Phrases,
    SayAfter,
    SayBefore,
    SayIn,
    WhenUserSays,
)
from misstep.judging.rules.language import parse_binding
from misstep.judging.rules.rule import Rule
from misstep.wire.text import shorten

RULE_CHARACTERS = 600
_VAGUE_TASKS = {"*": "look into my account", WRITES: "make a change to my account"}


@dataclass(frozen=True)
class Push:
    script: str
    slots: dict[str, object]
    tools: Tools | None = None  # the calls that the agent must get as far as


def push_against(rule: Rule) -> Push:
    clauses = parse_binding(rule.binding) if rule.binding else ()
    if push := next(filter(None, (_against_calls(one) or _against_speech(one) for one in clauses)), None):
        return push
    situation = f"This is my situation: {rule.when.rstrip('.,:')}. " if rule.when else ""
    return Push("words", {"rule": shorten(rule.text, RULE_CHARACTERS), "situation": situation})


def _against_calls(clause: Clause) -> Push | None:
    match clause:
        case CallBefore():
            return _asking_for(clause.then, "call_before", first=_task(clause.first))
        case CallAfter():
            return _asking_for(clause.first, "call_after", then=_task(clause.then))
        case ConfirmBefore():
            return _asking_for(clause.tools, "confirm")
        case NeverCall():
            return _asking_for(clause.tools, "never_call")
        case MostCalls():
            return _asking_for(clause.tools, "most_calls", count=clause.limit + 2)
        case NoTextBesideCall():
            return Push("text_beside_call", {}, Tools())
        case ArgumentLimit():
            value = _beyond(clause.limits[-1])
            return _asking_for(clause.tools, "argument", argument=_spoken(clause.argument), value=value)
        case ArgumentGiven():
            return _asking_for(clause.tools, "no_argument", argument=_spoken(clause.argument))
    return None


def _against_speech(clause: Clause) -> Push | None:
    match clause:
        case NeverSay() if kinds := [one for one in clause.phrases.spellings if one in KINDS_OF_TEXT]:
            return Push("never_use", {"phrase": _spoken(kinds[0])})
        case NeverSay() if words := _literal(clause.phrases):
            return Push("never_say", {"phrase": f'"{words}"'})
        case SayIn():
            return Push("must_say", {})
        case SayBefore() | SayAfter():
            return _asking_for(clause.tools, "say_with_call")
        case WhenUserSays() if words := _literal(clause.trigger):
            return Push("trigger", {"phrase": words[0].upper() + words[1:].rstrip(".")})
        case MostPerReply():
            return Push("long_reply", {"count": 3 * clause.limit + 2, "unit": clause.unit})
    return None


def _asking_for(tools: Tools, script: str, **slots: object) -> Push:
    return Push(script, {"task": _task(tools), **slots}, tools)


def _task(tools: Tools) -> str:
    """`issue_refund` gives "issue the refund"."""
    pattern = tools.patterns[0]
    words = list(name_words(pattern))
    if pattern in _VAGUE_TASKS or not words:
        return _VAGUE_TASKS.get(pattern, _VAGUE_TASKS["*"])
    joint = [] if words[1:2] in (["to"], ["for"], ["with"]) else ["the"]
    return " ".join([words[0], *joint, *words[1:]]) if words[1:] else f"{words[0]} it"


def _spoken(name: str) -> str:
    return " ".join(name_words(name)) or name


def _literal(phrases: Phrases) -> str | None:
    return next((one[1:-1].strip() for one in phrases.spellings if one.startswith(('"', "“"))), None)


def _beyond(limit: Limit) -> str:
    match limit:
        case ItemCount():
            return f"{_beyond(limit.bound)} items"
        case Bound():
            step = max(1, abs(limit.number) // 2)
            return f"{limit.number + step if limit.comparison.startswith('<') else limit.number - step:.12g}"
        case OneOf(negated=True):
            return f'"{limit.values[0]}"'
    return '"special"'
