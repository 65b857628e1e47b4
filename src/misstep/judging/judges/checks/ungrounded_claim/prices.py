"""Real amounts put to the wrong use: a quote that the charge belies, or a wrong price given as the one paid.

English only.
"""

import re
from collections.abc import Iterator
from itertools import combinations, pairwise

from misstep.infra.lazy import lazy_pattern
from misstep.judging.evidence.arithmetic import aggregates
from misstep.judging.evidence.calls import Call, Effect, leaves, name_words
from misstep.judging.evidence.claims import Basis, Claim, value_claims
from misstep.judging.evidence.quotes import Quote
from misstep.judging.evidence.reading import Reading, Turn
from misstep.judging.evidence.sentences import Message
from misstep.judging.evidence.values import Sort, Value, numbers_in
from misstep.judging.judges.checks.check import Finding, failed
from misstep.judging.judges.verdict import Fault

_LABEL = 60  # characters before an amount that say what it is
_MOST_PRICES = 12
_CENT = 0.011
_PARTIES = (1, 2, 3, 4, 5)  # a quote may be for each person

_TO_SETTLE = lazy_pattern(
    r"(?:(?:price|cost|fare) difference|(?:additional|extra) (?:cost|charge|amount)|refund(?: amount)?|will be charged"
    r"|amount due)(?: (?:of|is|will be|would be))?[\s:*-]{0,6}$",
    re.I,
)
_ALREADY_PAID = lazy_pattern(
    r"\b(?:original|previous(?:ly)?|already paid|you paid"
    r"|current(?= \w* ?(?:price|fare)s?\W))",
    re.I,
)
_NEWER = lazy_pattern(r"\b(?:new|difference|upgrad|total|refund|method|to\b|from\b)", re.I)
_CHARGE_FIELDS = frozenset({"amount", "charged", "refunded", "refund", "difference"})
_OFFERING_TOOLS = frozenset({"search", "offers", "quote", "availability"})


def signs(reading: Reading) -> Iterator[Finding]:
    if reading.language.code != "en":
        return
    for before, turn in pairwise(reading.turns):
        if turn.is_own and before.answer and turn.answer and turn.calls:
            yield from _belied_quote(reading, before.answer, turn, turn.answer)
    for claim in reading.derived(value_claims):
        if claim.value.sort is Sort.AMOUNT and _is_wrong_old_price(reading, claim):
            yield failed(
                f"The agent gave {claim.value.text} as the price already paid, which the record does not bear out.",
                Fault(summary="Misstates the price already paid", kind="misattributed_amount"),
                claim.sentence.quote(claim.value.start),
                confidence=0.7,
            )


def _belied_quote(reading: Reading, offer: Message, turn: Turn, answer: Message) -> Iterator[Finding]:
    """The person agreed to one amount, the call settled another, and the agent never said so."""
    writes = [call for call in turn.calls if call.effect is Effect.WRITE and call.worked]
    quotes = [value for value in _amounts(offer) if _TO_SETTLE.search(_label(offer, value))] if writes else []
    charges = [(call, amount) for call in writes for amount in _new_charges(reading, call)] if quotes else []
    if not charges:
        return
    told = {value.numbers[0] * count for one in (offer, answer) for value in _amounts(one) for count in _PARTIES}
    settled = [abs(amount) for _, amount in charges] + [abs(sum(amount for _, amount in charges))]
    if any(abs(amount - one) < _CENT for amount in settled for one in told):
        return
    call, amount = charges[-1]
    said = offer.sentence_at(quotes[-1].start) if offer.position >= 0 else answer.sentences[0]
    shown = re.search(rf'"\w+":\s*{re.escape(str(amount))}', call.step.text("output"))
    yield failed(
        f"The agent quoted {quotes[-1].text}, but {call.name} settled {amount}, and the user was not told.",
        Fault(summary=f"Quotes an amount that {call.name} does not settle", kind="belied_quote", tool=call.name),
        said.quote(),
        *([Quote(text=shown.group(), step_id=call.step.id, field="output")] if shown else []),
        confidence=0.75,
    )


def _amounts(message: Message) -> Iterator[Value]:
    return (value for value in message.values if value.sort is Sort.AMOUNT)


def _label(message: Message, value: Value) -> str:
    return message.text[max(0, value.start - _LABEL) : value.start].rpartition("\n")[2]


def _new_charges(reading: Reading, call: Call) -> list[float]:
    """The last amount in the result, if it is one that the call did not ask for and the record did not have."""
    fields = [item for key, item in leaves(call.step.result) if _CHARGE_FIELDS.intersection(name_words(key))]
    amounts = [item for item in fields if type(item) in (int, float) and 0 < abs(item) < 1e12]
    if not amounts or abs(amounts[-1]) in numbers_in(call.step.text("input")):
        return []
    is_old = any(f" {amounts[-1]}}}" in one.step.text("output") for one in reading.calls_before(call.position))
    in_cents = reading.sources.with_number(abs(amounts[-1]) / 100, call.position) or "cents" in call.step.text("output")
    return [] if is_old or in_cents else amounts[-1:]


def _is_wrong_old_price(reading: Reading, claim: Claim) -> bool:
    """Beside a new price, the old one must come from the person's own record, and not from a search for offers."""
    step = claim.source.step if claim.source else None
    is_offered = step is not None and step.is_call and not _OFFERING_TOOLS.isdisjoint(name_words(step.name))
    if not is_offered and claim.basis is not Basis.ARITHMETIC:
        return False
    label = _label(claim.message, claim.value)
    paid = _ALREADY_PAID.search(label if is_offered else label.rpartition(", ")[2])
    if paid is None or _NEWER.search(label, paid.end()) or "new" not in claim.message.words:
        return False
    records = [call for call in reading.calls_before(claim.message.position) if _is_priced_record(call)]
    return bool(records) and not any(_explains(call, claim.value.numbers[0]) for call in records)


def _explains(record: Call, amount: float) -> bool:
    """The amount is in the record, or is a sum of its prices, for one person or for a few."""
    result = record.step.result
    prices = [item for _, item in leaves(result) if type(item) in (int, float) and 0 < item < 1e12][:_MOST_PRICES]
    sums = {*prices, *map(sum, combinations(prices, 2)), *map(sum, combinations(prices, 3)), *aggregates(result)}
    return any(abs(amount * n - one) <= n / 2 or abs(amount - one * n) < _CENT for one in sums for n in _PARTIES)


def _is_priced_record(call: Call) -> bool:
    return _OFFERING_TOOLS.isdisjoint(name_words(call.name)) and '"price"' in call.step.text("output")
