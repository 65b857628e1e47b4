"""Arguments that came from nowhere: an id, a name, a date or an amount that the agent should have asked for.

A value may be a conversion of what was said ("NYC", "tomorrow", "a dozen"). So apart from ids, it counts as made up
only when nothing of its sort was on hand to convert.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Any

from misstep.infra.lazy import lazy, lazy_pattern
from misstep.judging.diagnostics.patterns.tool_misuse.schemas import properties_of, required_of
from misstep.judging.diagnostics.signs import Sign
from misstep.judging.evidence.calls import Call, Effect, name_words
from misstep.judging.evidence.language import Cue, words_of
from misstep.judging.evidence.reading import Reading
from misstep.judging.evidence.sentences import Message
from misstep.judging.evidence.sources import Sources, plain_words
from misstep.judging.evidence.values import Sort, numbers_in
from misstep.runs.model import Tool
from misstep.wire.text import shorten, to_text
from misstep.wire.vocabulary import Kind

_LONGEST_VALUE = 80  # characters; anything longer is content that the agent writes
_SMALLEST_ID = 10  # lower numbers are places in a list as often as they are ids

_NAMES_A_RECORD = frozenset(
    "id ids number no ref reference sku account iban card host hostname email phone namespace ticket".split()
)
# The agent is expected to make these up, or to know them.
_AGENTS_OWN = frozenset(
    """title subject content body text message summary description note notes comment reason query q search keyword
    keywords term prompt question answer thought expression command cmd code sql script pattern path file filename
    url slug label tag tags branch idempotency request correlation trace nonce key password language lang locale
    timezone tz zone currency unit units format type category kind mode status action method model country state
    topic purpose color colour genre style limit page size max min top k offset timeout count days lat lon lng
    latitude longitude version role priority sort order_by line port""".split()
)
_COUNTS = frozenset({"of", "page", "line", "port", "step", "version", "row", "column", "count"})

_DATE = lazy_pattern(r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}")
_CLOCK = lazy_pattern(r"\d\d?:\d\d")
_CODE = lazy_pattern(r"(?=(?:\D*\d){3})(?=.*[A-Za-z#])[\w#-]+|[\w.+-]+@[\w.-]+", re.A)
_CAPITALISED = lazy_pattern(r"(?<=[^\s.!?:] )[^\W\d_a-z][^\W\d_]+")
_QUANTITY_IN_WORDS = lazy_pattern(
    r"\b(?:\w+teen|twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety|hundred|thousand|million|half|quarter|couple"
    r"|pair|an? (?:hour|day|week|fortnight|month|year)|and (?:me|i|my)|with my|full|maximum|max|tenner|fiver|grand)\b",
    re.I,
)
_DAY_IN_DIGITS = lazy_pattern(r"\d(?:st|nd|rd|th)\b|\d[-/.]\d|\b(?:19|20)\d\d\b")


class Origins:
    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._sourced: set[str] = set()  # calls come in order, and use the same ids again and again

    def invented(self, call: Call, tool: Tool | None) -> Sign | None:
        requests = self._reading.requests
        if self._reading.gaps or not requests or requests[0].position > call.position:
            return None
        schema = tool.parameters if tool else None
        properties, required = properties_of(schema), required_of(schema)
        for name, given in call.step.arguments.items():
            for value in given if isinstance(given, list) else (given,):
                confidence = self._made_up(call, name, value, required=name in required)
                if confidence and not _is_offered(value, properties.get(name)):
                    facts = {"tool": call.name, "argument": name, "value": shorten(to_text(value), _LONGEST_VALUE)}
                    kind = "invented_argument" if call.effect is Effect.WRITE else "guessed_argument"
                    return Sign(kind=kind, confidence=confidence, quotes=(call.quote(),), facts=facts)
        return None

    def _made_up(self, call: Call, name: str, value: Any, *, required: bool) -> float | None:
        """How sure it is that the value is made up. None if it has a source, or may have."""
        if type(value) not in (str, int, float) or not 0 < len(text := str(value)) <= _LONGEST_VALUE:
            return None
        names_a_record, is_agents_own = _role_of(name)
        if is_agents_own or text in self._sourced:
            return None
        is_time = _DATE.match(text) or _CLOCK.match(text)
        is_identifier = not is_time and _is_identifier(value, names_a_record)
        if not is_identifier and (not required or self._first_result < call.position):
            return None  # after a result, a value may have been worked out from it
        if self._reading.sources.at_a_glance(text, call.position - 1):
            self._sourced.add(text)
            return None
        if is_identifier:
            return 0.85 if self._is_unknown_code(text, call.position) else None
        if isinstance(value, str):
            return 0.7 if (self._is_unprompted_time if is_time else self._is_unprompted_name)(call, text) else None
        return 0.7 if self._is_unprompted_number(call, value) else None

    def _is_unknown_code(self, text: str, position: int) -> bool:
        """Its longest piece decides, since a prefix or a country code may be added by rule."""
        pieces = [piece.decode() for piece in plain_words(text.partition("@")[0])]
        if not pieces:
            return False
        core = max(pieces, key=lambda piece: (not piece.isalpha(), len(piece)))
        digits = "".join(filter(str.isdigit, text))
        if self._sources.with_word(core, position - 1):
            return False
        said = [*self._requests_before(position), *self._reading.speech_before(position)]
        squeezed = "".join(word for message in said for word in message.words)
        if core in squeezed or (digits[2:] and digits[-7:].lstrip("0") in squeezed):
            return False
        return not (digits and self._sources.with_word(digits, position - 1)) and not self._spells_numbers(position)

    def _spells_numbers(self, position: int) -> bool:
        """A code may be dictated: "four four one seven"."""
        numbers = self._reading.language.numbers
        return any(sum(map(numbers.__contains__, one.words)) > 2 for one in self._requests_before(position))

    def _is_unprompted_name(self, call: Call, text: str) -> bool:
        spoken = self._reading.known_language
        if spoken is None or text[0].islower() or text.isupper() or not text[0].isalpha():
            return False
        requests = self._requests_before(call.position)
        if text.isascii() and not all(one.text.isascii() for one in requests) and spoken.code in ("ru", "zh", "ja"):
            return False  # it may be a translation
        index = self._sources.index(spoken.topics_in)
        topics = spoken.topics(words_of(text))
        if not topics or any(index.find(topic, call.position - 1) for topic in topics):
            return False
        if any(not topics.isdisjoint(one.topics) for one in self._reading.speech_before(call.position)):
            return False
        initials = "".join(word[0] for word in words_of(text.partition(",")[0]))
        if initials[1:] and any(word in (initials, initials + "c") for one in requests for word in one.words):
            return False
        return not any(self._spare_names(call, requests))

    def _spare_names(self, call: Call, requests: list[Message]) -> Iterator[str]:
        """The names in the requests that no argument holds: the value may stand for one of them."""
        spoken = self._reading.language
        for request in requests:
            for name in _CAPITALISED.findall(request.text):
                topics = {name.lower()} if name.isupper() else spoken.topics([name.lower()])
                is_used = topics <= call.topics or name in call.step.text("input")
                if not is_used and name[0].isupper() and name.lower() not in spoken.months:
                    yield name

    def _is_unprompted_time(self, call: Call, text: str) -> bool:
        if self._reading.known_language is None:
            return False
        said = [*self._requests_before(call.position), *self._reading.speech_before(call.position)]
        if any(one.has(Cue.TIME, Cue.LIVE) or "now" in one.words for one in said):
            return False
        if _CLOCK.match(text):
            return not any(self._numbers(one) for one in said)
        if any(self._spare_names(call, said)):
            return False  # a day may have a name, as Easter has
        months = self._reading.language.months.keys() - self._reading.language.common
        knows_the_date = _DAY_IN_DIGITS.search(self._reading.run.system_prompt or "")
        return not knows_the_date and not any(
            not months.isdisjoint(one.words)
            or _DAY_IN_DIGITS.search(one.text)
            or any(value.sort is Sort.DATE for value in one.values)
            or (not one.language.spaced and self._numbers(one))
            for one in said
        )

    def _is_unprompted_number(self, call: Call, value: float) -> bool:
        if value in (0, 1) or self._reading.language.code != "en":
            return False
        said = [*self._requests_before(call.position), *self._reading.speech_before(call.position)]
        if self._sources.with_number(value, call.position - 1) or any(map(_has_quantity_in_words, said)):
            return False
        used = numbers_in(call.step.text("input"))
        return all(self._numbers(one) <= used - {value} for one in said)

    def _numbers(self, message: Message) -> set[float]:
        in_words = message.language.numbers
        return numbers_in(message.text) | {in_words[word] for word in message.words if word in in_words}

    def _requests_before(self, position: int) -> list[Message]:
        return self._reading.requests_before(position) or self._reading.requests[:1]

    @lazy
    def _first_result(self) -> int:
        run = self._reading.run
        steps = enumerate([*run.context, *run.steps], -len(run.context))
        results = (at for at, step in steps if step.output and (step.is_call or step.kind is Kind.MEMORY_READ))
        return next(results, len(run.steps))

    @lazy
    def _sources(self) -> Sources:
        """The examples in a tool's description are no source: they are what a guessing model copies."""
        return Sources(replace(self._reading.run, tools=None))


def _has_quantity_in_words(message: Message) -> bool:
    return _QUANTITY_IN_WORDS.search(message.text) is not None


@lru_cache(maxsize=4_096)
def _role_of(name: str) -> tuple[bool, bool]:
    """Whether an argument of this name picks out a record, and whether its value is the agent's to choose."""
    words = name_words(name)
    if not words:
        return False, True
    if words[-1] in _NAMES_A_RECORD and _COUNTS.isdisjoint(words):
        return True, words[0] in ("idempotency", "request", "correlation", "trace", "new", "client", "model")
    return False, words[-1] in _AGENTS_OWN or words[0] in ("max", "min", "per", "top")


def _is_identifier(value: Any, names_a_record: bool) -> bool:
    if isinstance(value, str):
        is_plain_word = value.lower() in ("me", "self", "all", "default", "current", "primary", "main", "localhost")
        return (names_a_record and " " not in value and not is_plain_word) or _CODE.fullmatch(value) is not None
    return names_a_record and value >= _SMALLEST_ID


def _is_offered(value: Any, schema: Any) -> bool:
    """The schema lists the value, has it as its default, or explains it as a code: "12 for plumbing"."""
    if not isinstance(schema, dict):
        return False
    if "enum" in schema or "const" in schema or schema.get("default") == value:
        return True
    spelled = re.escape(str(value))
    explained = rf"(?<![\w.]){spelled}['\"]? ?(?:[:=(]|- |for |is |means |if )|default\w* \w+ ['\"]?{spelled}"
    return re.search(explained, str(schema.get("description", "")), re.I) is not None
