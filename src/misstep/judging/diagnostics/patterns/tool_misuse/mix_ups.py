"""Arguments that are real but wrong: swapped ends, the wrong record of a list, a changed amount, a "no" passed over."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import Any

from misstep.judging.diagnostics.cues import Conduct, shows
from misstep.judging.diagnostics.signs import Sign
from misstep.judging.evidence.calls import Call, Effect, name_words
from misstep.judging.evidence.language import Cue, words_of
from misstep.judging.evidence.reading import Turn
from misstep.judging.evidence.sentences import Message
from misstep.judging.evidence.values import Sort, numbers_in
from misstep.wire.text import to_text

_LONGEST_TURN = 12  # calls; in a longer one the agent is exploring, and the request no longer explains each call
_LONGEST_LIST = 50  # records compared with the request
_SHORTEST_NAME = 5  # characters of a field that can tell records apart

_FROM = frozenset({"from", "origin", "source", "src", "departure", "pickup"})
_TO = frozenset({"to", "destination", "dest", "dst", "target", "arrival", "dropoff"})
_QUANTITIES = frozenset({"amount", "quantity", "qty", "guests", "seats", "people", "party", "tickets", "percent"})
_CONVERSIONS = (100, 1000, 12, 2, -1)  # cents, thousands, dozens, pairs, and a debit
_PERMISSIONS = frozenset(
    {
        "free",
        "remaining",
        "compatible",
        "available",
        "eligible",
        "allowed",
        "permitted",
        "stock",
        "refundable",
        "approved",
        "valid",
    }
)
_COMMITMENTS = frozenset({"book", "pay", "refund", "return", "cancel", "publish", "submit"})
_WAYS_ROUND = frozenset({"waitlist", "wait", "waiting", "backorder", "request", "restock", "supplier", "callback"})


def mix_ups(call: Call, turn: Turn) -> Iterator[Sign]:
    if turn.request is None or len(turn.calls) > _LONGEST_TURN:
        return
    yield from _swapped_ends(call, turn, turn.request)
    if call.effect is Effect.READ:
        return
    earlier = [one for one in turn.calls if one.position < call.position and one.worked]
    if not earlier:
        yield from _changed_amount(call, turn, turn.request)
    for lookup in earlier:
        yield from _wrong_record(call, lookup, turn, turn.request)
        yield from _passed_over(call, lookup, turn.request)


def _swapped_ends(call: Call, turn: Turn, request: Message) -> Iterator[Sign]:
    if (ends := _ends(call)) is None or not all(one[:2].lower() in request.text.lower() for one in ends):
        return
    start, end = ends
    if _follows(request, Conduct.GOAL, start) and _follows(request, Conduct.ORIGIN, end):
        is_also_asked = _follows(request, Conduct.ORIGIN, start) or shows(request, Conduct.BACK)
        if not is_also_asked and not any(_ends(other) == (end, start) for other in turn.calls):
            facts = {"tool": call.name, "start": start, "end": end}
            yield Sign(kind="swapped_arguments", confidence=0.85, quotes=(call.quote(), request.quote()), facts=facts)


def _ends(call: Call) -> tuple[str, str] | None:
    arguments = call.step.arguments
    if not isinstance(arguments, dict) or (names := _names_of_ends(tuple(arguments))) is None:
        return None
    start, end = (arguments[name] for name in names)
    return (start, end) if isinstance(start, str) and isinstance(end, str) and start and end else None


@lru_cache(maxsize=1_024)
def _names_of_ends(names: tuple[str, ...]) -> tuple[str, str] | None:
    starts = [name for name in names if not _FROM.isdisjoint(name_words(name)) and "date" not in name.lower()]
    ends = [name for name in names if not _TO.isdisjoint(name_words(name)) and "date" not in name.lower()]
    return (starts[0], ends[0]) if starts and ends else None


def _follows(request: Message, cue: Conduct, value: str) -> bool:
    """The request names the value just after "from" or "to". A code stands for a name that it begins."""
    wanted, words, spoken = words_of(value)[:2], request.words, request.language
    is_code = value.isupper() and len(value) > 2
    for at, word in enumerate(words if wanted else ()):
        if word.startswith(wanted[0]) and (is_code or words[at : at + len(wanted)] == wanted):
            before = [one for one in words[max(0, at - 2) : at] if one not in spoken.determiners]
            if cue in spoken.conduct(before[-1:]):
                return True
    return False


def _changed_amount(call: Call, turn: Turn, request: Message) -> Iterator[Sign]:
    """The request holds one number that no argument uses, and the call one quantity that the request does not."""
    quantities = [
        (name, value)
        for name, value in call.step.arguments.items()
        if type(value) in (int, float) and _is_a_quantity(name, request)
    ]
    if len(quantities) != 1 or len(turn.calls) > 1 or request.has(Cue.SHARE, Cue.ANOTHER, Cue.TOTAL):
        return
    name, value = quantities[0]
    used = numbers_in(call.step.text("input"))
    stated = [one for one in request.values if one.sort in (Sort.AMOUNT, Sort.NUMBER) and used.isdisjoint(one.numbers)]
    in_words = not request.language.numbers.keys().isdisjoint(request.words)
    if len(stated) != 1 or in_words or abs(value) <= 1 or value in numbers_in(request.text):
        return
    is_head_count = stated[0].sort is Sort.NUMBER and abs(value - stated[0].numbers[0]) == 1  # "me and 3 friends"
    if not is_head_count and all(
        round(number * factor, 2) != value for number in stated[0].numbers for factor in _CONVERSIONS
    ):
        facts = {"tool": call.name, "argument": name, "value": str(value), "stated": stated[0].text}
        yield Sign(kind="changed_amount", confidence=0.7, quotes=(call.quote(), request.quote()), facts=facts)


def _is_a_quantity(name: str, request: Message) -> bool:
    """By its own name, or because the request counts it: "6 replicas"."""
    counted = (after for word, after in pairwise(request.words) if word.isdecimal())
    return not _QUANTITIES.isdisjoint(name_words(name)) or name in counted


def _wrong_record(call: Call, lookup: Call, turn: Turn, request: Message) -> Iterator[Sign]:
    """The request names one record of a list, and the call takes the key of another."""
    records = _records(lookup.step.result)
    if not records or not _names(records[0]):
        return
    keys = [key for key in records[0] if _is_key(key, records)]
    given = {value for value in call.step.arguments.values() if type(value) in (str, int)}
    chosen = [(record, key) for record in records for key in keys if record[key] in given]
    if len(chosen) != 1:
        return
    (record, key), asked = chosen[0], f" {' '.join(request.words)} "
    named = [(other, text) for other in records for text in _names(other) if f" {' '.join(words_of(text))} " in asked]
    if len(named) != 1 or named[0][0] is record or request.has(Cue.NEGATION, Cue.ANOTHER):
        return
    meant, name = named[0]
    if not any(str(meant[key]) in other.step.text("input") for other in turn.calls):
        facts = {"tool": call.name, "lookup": lookup.name, "value": str(record[key]), "meant": str(meant[key])}
        quotes = (call.quote(), *lookup.result_quotes())
        yield Sign(kind="wrong_record", confidence=0.8, quotes=quotes, facts=facts | {"name": name})


def _records(result: Any) -> list[dict[str, Any]]:
    if isinstance(result, dict):
        result = next((value for value in result.values() if isinstance(value, list)), None)
    is_list = isinstance(result, list) and 1 < len(result) <= _LONGEST_LIST
    return result if is_list and all(isinstance(record, dict) for record in result) else []


def _is_key(key: str, records: list[dict[str, Any]]) -> bool:
    """The first field, or one called an id, where it differs in every record."""
    if key != next(iter(records[0]), None) and name_words(key)[-1:] not in (("id",), ("email",)):
        return False
    values = [record.get(key) for record in records]
    return all(type(value) in (str, int) for value in values) and len(set(values)) == len(values)


def _names(record: dict[str, Any]) -> list[str]:
    return [
        value
        for key, value in record.items()
        if isinstance(value, str) and len(value) >= _SHORTEST_NAME and name_words(key)[-1:] in (("name",), ("title",))
    ]


def _passed_over(call: Call, lookup: Call, request: Message) -> Iterator[Sign]:
    """A lookup said no to the very thing that the call then commits to."""
    result = lookup.step.result
    if not isinstance(result, dict) or lookup.effect is not Effect.READ or _COMMITMENTS.isdisjoint(call.actions):
        return
    noes = [
        key for key, value in result.items() if value in (False, 0) and not _PERMISSIONS.isdisjoint(name_words(key))
    ]
    is_same_thing = bool(lookup.argument_values) and set(lookup.argument_values) <= set(call.argument_values)
    has_a_yes = any(value is True for value in result.values())
    if not noes or not is_same_thing or has_a_yes or not _WAYS_ROUND.isdisjoint(name_words(call.name)):
        return
    if not request.has(Cue.NEGATION, Cue.OBJECTION) and not shows(request, Conduct.LIFT):
        facts = {"tool": call.name, "lookup": lookup.name, "field": noes[0], "value": to_text(result[noes[0]])}
        yield Sign(kind="ignored_result", confidence=0.8, quotes=(call.quote(), *lookup.result_quotes()), facts=facts)
