"""The rule language: one line that says what code checks for a rule. `docs/rule-language.md` is its manual."""

from collections.abc import Callable
from difflib import get_close_matches
from functools import lru_cache
from typing import NoReturn, TypeVar, cast, get_args

from misstep.infra.lazy import lazy_pattern
from misstep.judging.rules.clauses.arguments import ArgumentGiven, ArgumentLimit, Bound, ItemCount, Limit, OneOf
from misstep.judging.rules.clauses.calls import CallAfter, CallBefore, MostCalls, NeverCall, NoTextBesideCall, Span
from misstep.judging.rules.clauses.clause import Clause, Tools
from misstep.judging.rules.clauses.confirmation import ConfirmBefore
from misstep.judging.rules.clauses.speech import (
    KINDS_OF_TEXT,
    MostPerReply,
    NeverSay,
    Phrases,
    SayAfter,
    SayBefore,
    SayIn,
    Unit,
    WhenUserSays,
)
from misstep.wire.errors import InvalidInput
from misstep.wire.text import shorten

LONGEST_BINDING = 2_000  # characters: a list of a hundred tools or phrases
EXAMPLES = (
    "call verify_identity before issue_refund",
    "call send_receipt after charge_card",
    "confirm before writes",
    "confirm details before cancel_*",
    "never call delete_account",
    'never say "guarantee", "risk-free"',
    'say "recorded" in the first reply',
    'when user says "human" call transfer_to_human',
    "at most 3 calls to search per turn",
    "at most 1 call at a time",
    "at most 80 words per reply",
    "no text beside a call",
    "amount of issue_refund is at most 500",
    'priority of create_ticket is one of "low", "high"',
    "guests of book_table has at most 8 items",
)

_TOKEN = lazy_pattern(
    r'"[^"\n]*"|“[^”\n]*”|/(?:[^/\\\n]|\\.)+/|-?\d{1,3}(?:,\d{3})+(?:\.\d+)?(?!\w)|[<>]=?|[\w*?.:/-]+|[^ \t\r]'
)
_NUMBER = lazy_pattern(r"-?\d[\d,]{0,20}(?:\.\d{1,20})?")
_NAME = lazy_pattern(r"[\w*?][\w*?.:/-]*")
_KEYWORDS = frozenset({"before", "after", "or", "and", "per", "at", "is", "has", "of"})
_COMPARISONS = {"at most": "<=", "at least": ">=", "less than": "<", "more than": ">"}
_COMPARISONS |= {sign: sign for sign in _COMPARISONS.values()}
_T = TypeVar("_T")


@lru_cache(maxsize=4_096)
def parse_binding(binding: str) -> tuple[Clause, ...]:
    """The clauses, all of which must hold. Raises `InvalidInput` with the column, and what should stand there."""
    if len(binding) > LONGEST_BINDING:
        raise InvalidInput(f"A binding has at most {LONGEST_BINDING:,} characters. Use patterns such as cancel_*.")
    line = _Line(binding.strip().removesuffix("."))
    clauses = [_clause(line)]
    while line.take(";", "\n") and not line.ended:
        clauses.append(_clause(line))
    if not line.ended:
        line.fail('the end, or ";" and another clause')
    return tuple(clauses)


def describe_binding(binding: str) -> str:
    """What the binding checks, in plain sentences."""
    return " ".join(clause.describe() for clause in parse_binding(binding))


class _Line:
    """A binding's tokens, and how far they have been read."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._tokens = list(_TOKEN.finditer(text))
        self._at = 0

    @property
    def ended(self) -> bool:
        return self._at == len(self._tokens)

    def peek(self, ahead: int = 0) -> str:
        return self._tokens[self._at + ahead][0] if self._at + ahead < len(self._tokens) else ""

    def next(self) -> str:
        self._at += 1
        return self.peek(-1)

    def take(self, *phrases: str) -> str | None:
        for phrase in phrases:
            words = phrase.split(" ")
            if all(self.peek(ahead).lower() == word for ahead, word in enumerate(words)):
                self._at += len(words)
                return phrase
        return None

    def need(self, *phrases: str) -> str:
        return self.take(*phrases) or self.fail(" or ".join(f'"{phrase}"' for phrase in phrases))

    def several(self, read: Callable[["_Line"], _T]) -> tuple[_T, ...]:
        items = [read(self)]
        while self.take(", or", ",", "or"):
            items.append(read(self))
        return tuple(items)

    def fail(self, expected: str) -> NoReturn:
        found = "the end" if self.ended else f"`{shorten(self.peek(), 40)}`"
        self.refuse(f"expected {expected}, but found {found}")

    def refuse(self, problem: str) -> NoReturn:
        column = len(self._text) if self.ended else self._tokens[self._at].start()
        example = get_close_matches(self._text[:80].lower(), EXAMPLES, n=1, cutoff=0)[0]
        place = f"In the binding `{shorten(self._text, 120)}`, column {column + 1}"
        raise InvalidInput(f"{place}: {problem}. Write it like `{example}`.")


def _clause(line: _Line) -> Clause:
    if line.peek(1).lower() == "of":
        return _argument(line)
    if opening := line.take(*_OPENINGS):
        return _OPENINGS[opening](line)
    return line.fail(", ".join(f'"{opening}"' for opening in _OPENINGS) + ' or "ARGUMENT of TOOL"')


def _call(line: _Line) -> Clause:
    called = _tools(line)
    if line.need("before", "after") == "before":
        return CallBefore(first=called, then=_tools(line))
    return CallAfter(first=_tools(line), then=called)


def _confirm(line: _Line) -> Clause:
    details = line.need("before", "details before") != "before"
    return ConfirmBefore(tools=_tools(line), details=details)


def _never(line: _Line) -> Clause:
    return NeverCall(tools=_tools(line)) if line.need("call", "say") == "call" else NeverSay(phrases=_phrases(line))


def _say(line: _Line) -> Clause:
    phrases = _phrases(line)
    place = line.need("in the first reply", "in every reply", "before", "after")
    if place.startswith("in"):
        return SayIn(phrases=phrases, only_first="first" in place)
    return (SayBefore if place == "before" else SayAfter)(phrases=phrases, tools=_tools(line))


def _when(line: _Line) -> Clause:
    line.take("the")
    line.need("user says")
    trigger = _phrases(line)
    return WhenUserSays(
        trigger=trigger, response=_tools(line) if line.need("call", "say") == "call" else _phrases(line)
    )


def _at_most(line: _Line) -> Clause:
    limit, only_successful = _count(line), bool(line.take("successful"))
    units = ("call",) if only_successful else ("call", *get_args(Unit))
    unit = line.take(*units) or line.need(*(f"{unit}s" for unit in units))[:-1]
    if unit != "call":
        line.need("per reply")
        return MostPerReply(limit=limit, unit=cast(Unit, unit))
    tools = _tools(line) if line.take("to") else Tools()
    span = "per conversation" if line.peek() in ("", ";", "\n") else line.need(*get_args(Span))
    return MostCalls(limit=limit, tools=tools, span=cast(Span, span), only_successful=only_successful)


def _no_text(line: _Line) -> Clause:
    line.need("text beside a call")
    return NoTextBesideCall()


def _argument(line: _Line) -> Clause:
    argument = _name(line, "an argument's name")
    line.need("of")
    tools = _tools(line)
    if line.take("is given"):
        return ArgumentGiven(tools=tools, argument=argument)
    limits = _value_limits(line) if line.need("is", "has") == "is" else (_item_count(line),)
    return ArgumentLimit(tools=tools, argument=argument, limits=limits)


def _value_limits(line: _Line) -> tuple[Limit, ...]:
    form = line.need(*_COMPARISONS, "between", "one of", "none of")
    if form in _COMPARISONS:
        return (Bound(comparison=_COMPARISONS[form], number=_number(line)),)
    if form != "between":
        return (OneOf(values=line.several(_value), negated=form == "none of"),)
    least, _, most = _number(line), line.need("and"), _number(line)
    if least > most:
        line.refuse("the lower limit must come first")
    return Bound(comparison=">=", number=least), Bound(comparison="<=", number=most)


def _item_count(line: _Line) -> Limit:
    bound = Bound(comparison=_COMPARISONS[line.need("at most", "at least")], number=_count(line))
    line.need("items", "item")
    return ItemCount(bound=bound, like=_value(line) if line.take("like") else None)


def _tools(line: _Line) -> Tools:
    return Tools(line.several(_tool))


def _tool(line: _Line) -> str:
    if word := line.take("any tool", "writes", "a write"):
        return "*" if word == "any tool" else "writes"
    return _name(line, "a tool's name, a pattern such as cancel_*, or writes")


def _name(line: _Line, expected: str) -> str:
    if _is_quoted(line.peek()):
        return line.next()[1:-1]
    return line.next() if _NAME.fullmatch(line.peek()) and line.peek().lower() not in _KEYWORDS else line.fail(expected)


def _phrases(line: _Line) -> Phrases:
    return Phrases(line.several(_phrase))


def _phrase(line: _Line) -> str:
    token = line.peek()
    if token.lower() in KINDS_OF_TEXT:
        return line.next().lower()
    if not _is_quoted(token) and not (len(token) > 2 and token[0] == token[-1] == "/"):
        line.fail(f"words in double quotation marks, a /pattern/ or one of {', '.join(KINDS_OF_TEXT)}")
    try:
        _ = Phrases((token,)).patterns
    except InvalidInput as error:
        line.refuse(str(error))
    return line.next()


def _value(line: _Line) -> str:
    return _name(line, "a value in double quotation marks") if not _NUMBER.fullmatch(line.peek()) else line.next()


def _number(line: _Line) -> float:
    line.take("$", "€", "£", "¥")
    if not _NUMBER.fullmatch(line.peek()):
        line.fail("a number")
    digits = line.next().replace(",", "")
    return float(digits) if "." in digits else int(digits)


def _count(line: _Line) -> int:
    return int(_number(line)) if line.peek().replace(",", "").isdecimal() else line.fail("a whole number")


def _is_quoted(token: str) -> bool:
    return token[:1] in ('"', "“") and bool(token[1:-1].strip())


_OPENINGS: dict[str, Callable[[_Line], Clause]] = {
    "call": _call,
    "confirm": _confirm,
    "never": _never,
    "say": _say,
    "when": _when,
    "at most": _at_most,
    "no": _no_text,
}
