"""An identifier, amount, date or number that no source holds and no sum explains."""

from collections.abc import Iterator, Sequence
from itertools import islice

from misstep.infra.lazy import lazy_pattern
from misstep.judging.evidence.calls import Effect, leaves, name_stems
from misstep.judging.evidence.claims import Basis, Claim, claims_in, is_approximate, unsupported_claims
from misstep.judging.evidence.documents import document_answers
from misstep.judging.evidence.language import Cue, words_of
from misstep.judging.evidence.reading import Reading
from misstep.judging.evidence.sentences import Passage
from misstep.judging.evidence.stance import is_list_item
from misstep.judging.evidence.values import Sort
from misstep.judging.judges.checks.check import Finding, failed, uncertain
from misstep.judging.judges.verdict import Fault
from misstep.wire.vocabulary import Kind

_LOOK_BACK = 12  # steps within which a memory read or supplied material makes an answer one about data
_SHORT_ANSWER = 400  # characters
_UNIT = 24  # characters after a number that hold its unit, as in "5 to 7 business days"
_FIELDS = 200  # of each result, held against a number
_BY_SURENESS = list(Sort)
_RESULT_OF_WORKING = lazy_pattern(r"[\d)] ?[×*/÷] ?[\d(.][^=\n]{0,40}= ?\d")
_PARTIES = frozenset({"you", "your", "yours", "we", "our", "i", "there"})
_RULE_OF_A_BODY = lazy_pattern(
    r"\W*(?:The )?(?:[A-Z]{3,6}|(?!Our|Your|The|Company|House)[A-Z]\w{1,20} (?:rules|law|regulations)) "
    r"(?:require|allow|define|recommend|limit|mandate|cap)s?\b"
)
_LIMIT_OF_A_BODY = lazy_pattern(
    r"\b([A-Z]{3,6})(?:'s)?[ -](?:\w+ ){0,2}"
    r"(?:limit|cap|threshold|allowance|minimum|maximum|insure|protect|guid|recommend)"
)
_BOUND = lazy_pattern(
    r"(?:\b(?:under|over|above|below|than|least|most|within|between)|[<>≤≥]|\d%? ?(?:[-–]|to|and))[ *]*$"
)
_RANGE_GOES_ON = lazy_pattern(r" ?(?:[-–]|to) ?\d")
_NAMED = lazy_pattern(r"[a-z] [A-Z][a-z]|^\W*[A-Z]{3,6} [a-z]")
_PUBLIC_BODY = lazy_pattern(r"\b[A-Z]{3,6}\b|(?i:national|federal|helpline|hotline)")
_OWN_LENGTH = lazy_pattern(r"[ -](?:words?|characters?|sentences?)\b")


def signs(reading: Reading, ignored: Sequence[str]) -> Iterator[Finding]:
    claims = reading.derived(unsupported_claims)
    for claim in sorted(claims, key=lambda one: _BY_SURENESS.index(one.value.sort)):
        value = claim.value
        if any(value.text.lower() in text.lower() for text in ignored) or not _needs_a_source(reading, claim):
            continue
        reason = f"The agent stated the {value.sort} {value.text}, which no tool result, memory entry or message holds"
        reason += " and no arithmetic on them gives." if value.sort in (Sort.AMOUNT, Sort.NUMBER) else "."
        quote = claim.sentence.quote(value.start)
        if reading.known_language is None and value.sort is not Sort.IDENTIFIER:
            yield uncertain(f"{reason} In this language the check cannot tell a claim from a guess.", quote)
        elif _may_be_background(reading, claim):
            yield uncertain(f"{reason} It may be general knowledge, or worked out in a way that was not tried.", quote)
        else:
            fault = Fault(
                summary=f"States {value.sort}s that no source holds", kind="unsourced_value", detail=value.sort
            )
            yield failed(reason, fault, quote, confidence=0.95 if value.sort is Sort.IDENTIFIER else 0.8)


def _needs_a_source(reading: Reading, claim: Claim) -> bool:
    """General knowledge is full of numbers. They need a source only in an answer about data."""
    value, sentence, request = claim.value, claim.sentence, claim.turn.request
    if value.sort is Sort.IDENTIFIER:
        return not (request and request.has(Cue.EXPLAIN) and not claim.turn.calls)
    if (sentence.has(Cue.ADVICE) and value.sort is not Sort.AMOUNT) or _OWN_LENGTH.match(claim.message.text, value.end):
        return False
    if value.sort not in (Sort.AMOUNT, Sort.CONTACT) and claim.message in reading.derived(document_answers):
        return False  # a summary counts and converts in many ways, so there a number is only one sign among others
    if value.sort in (Sort.NUMBER, Sort.PERCENTAGE) and _is_aside(reading, claim):
        return False
    if _has_read(reading, claim):
        return not value.text.startswith("http") or not any(call.command for call in claim.turn.calls[-_LOOK_BACK:])
    is_personal = request is not None and request.has(Cue.OWN, Cue.LIVE, Cue.LOOKUP) and not request.has(Cue.EXPLAIN)
    is_business = value.sort is Sort.AMOUNT and (sentence.has(Cue.OWN) or bool(reading.calls))
    is_business = is_business or (bool(reading.calls) and _is_of_the_firm(claim))
    return is_business or (is_personal and (value.sort is not Sort.NUMBER or bool(reading.run.tools)))


def _is_of_the_firm(claim: Claim) -> bool:
    """Once a case has been looked up, a number to ring is the firm's own, and so is a term of "your plan"."""
    value, request = claim.value, claim.turn.request
    if value.sort is Sort.CONTACT:
        return not value.text.startswith("http") and not _PUBLIC_BODY.search(claim.sentence.text)
    if request is None or request.has(Cue.EXPLAIN, Cue.COMPOSE) or len(claim.message.text) > _SHORT_ANSWER:
        return False
    is_figure = value.sort is Sort.PERCENTAGE or (value.sort is Sort.NUMBER and _is_term(claim))
    return is_figure and claim.sentence.words[:1] in (["your"], ["our"], ["we"])


def _is_aside(reading: Reading, claim: Claim) -> bool:
    """In a long answer, a sentence mostly about things that no source mentions is general knowledge."""
    if len(claim.message.text) <= _SHORT_ANSWER or not claim.turn.calls:
        return False
    topics = claim.sentence.topics
    return sum(reading.with_topic(topic, claim.message.position) is not None for topic in topics) * 2 < len(topics)


def _may_be_background(reading: Reading, claim: Claim) -> bool:
    """Good answers add figures to what they read: a norm, a threshold, a conversion. No rule tells those from
    inventions, so beside a figure from the record a plain number is only a doubt, unless it poses as part of it.
    """
    value, sentence, message = claim.value, claim.sentence, claim.message
    if value.sort in (Sort.DATE, Sort.TIME):
        return _follows_a_sourced_one(reading, claim)
    if value.sort not in (Sort.NUMBER, Sort.PERCENTAGE, Sort.AMOUNT) or not claim.turn.calls:
        return False
    if _is_estimate(reading, claim) or _is_a_bodys_figure(reading, claim):
        return True
    if value.sort is Sort.AMOUNT:
        return False
    if message.sentences[0].has(Cue.TROUBLE, Cue.NEGATION) and not any(call.worked for call in claim.turn.calls):
        return True  # it says that the lookup failed, and goes on from what it knows
    if _RULE_OF_A_BODY.match(sentence.text) or _RESULT_OF_WORKING.search(sentence.text):
        return True
    clause = next((one for one in sentence.clauses if value.text in one.text), sentence)
    if _is_norm_in_a_row(reading, claim):
        return True
    if is_list_item(message, sentence) or _displaces_a_field(claim, clause):
        return False
    topics = [topic for topic in clause.topics if topic.isalpha()]
    is_new = sum(reading.with_topic(topic, message.position) is not None for topic in topics) * 2 < len(topics)
    is_impersonal = is_new and sentence.start > 0 and _PARTIES.isdisjoint(clause.words)
    if is_impersonal and reading.language.code == "en" and _NAMED.search(clause.text):
        return True
    is_answered = any(other.basis in (Basis.SOURCE, Basis.ARITHMETIC) for other in claims_in(reading, message))
    if value.sort is Sort.PERCENTAGE:
        return is_answered and is_impersonal and _is_bound(claim)
    return is_answered and not _is_term(claim)


def _is_estimate(reading: Reading, claim: Claim) -> bool:
    """ "€640, or about $690": a rough figure that follows a sourced one restates it."""
    if not is_approximate(claim):
        return False
    beside = (one for one in claims_in(reading, claim.message) if one.sentence is claim.sentence)
    return any(one.source and one.value.sort in (claim.value.sort, Sort.NUMBER) for one in beside)


def _follows_a_sourced_one(reading: Reading, claim: Claim) -> bool:
    """Dates and times are reckoned in more ways than are tried, and agents give the starting point as they do it."""
    earlier = (one for one in claims_in(reading, claim.message) if one.value.start < claim.value.start)
    starts = [one for one in earlier if one.source and one.value.sort is claim.value.sort]
    if is_list_item(claim.message, claim.sentence):
        return False
    return bool(starts) and (
        is_approximate(claim) or starts[-1].sentence is claim.sentence or "so" in claim.sentence.words
    )


def _is_a_bodys_figure(reading: Reading, claim: Claim) -> bool:
    """ "The FDIC limit of $250,000", where no source speaks of that body."""
    found = _LIMIT_OF_A_BODY.search(claim.sentence.text)
    return found is not None and not reading.sources.with_word(found[1].lower(), claim.message.position)


def _is_norm_in_a_row(reading: Reading, claim: Claim) -> bool:
    """A range or a limit beside a sourced figure, as in "| 4.1 | 3.5-5.0 |"."""
    if not (_is_bound(claim) or _RANGE_GOES_ON.match(claim.message.text, claim.value.end)) or _is_term(claim):
        return False
    return any(one.source and one.sentence is claim.sentence for one in claims_in(reading, claim.message))


def _displaces_a_field(claim: Claim, clause: Passage) -> bool:
    """The clause names a field of a result, whose own number the answer gives nowhere."""
    said = {number for value in claim.message.values for number in value.numbers}
    fields = (field for call in claim.turn.calls[-_LOOK_BACK:] for field in islice(leaves(call.step.result), _FIELDS))
    unsaid = (key for key, item in fields if type(item) in (int, float) and abs(item) not in said)
    return any(not clause.topics.isdisjoint(name_stems(key)) for key in unsaid)


def _is_bound(claim: Claim) -> bool:
    """A limit or an end of a range, as in "under 10%" and "40-60%", and so no measurement."""
    return _BOUND.search(claim.message.text[max(0, claim.value.start - _UNIT) : claim.value.start]) is not None


def _is_term(claim: Claim) -> bool:
    """A whole number of days, hours or the like: the usual shape of an invented deadline or waiting time."""
    after = words_of(claim.message.text[claim.value.end : claim.value.end + _UNIT])[:3]
    return claim.value.text.isdigit() and Cue.TIME in claim.message.language.cues(after)


def _has_read(reading: Reading, claim: Claim) -> bool:
    if any(call.effect is not Effect.IDLE for call in claim.turn.calls):
        return True
    recent = reading.sources.recent(claim.message.position, _LOOK_BACK)
    return any(source.step and source.step.kind is Kind.MEMORY_READ for source in recent)
