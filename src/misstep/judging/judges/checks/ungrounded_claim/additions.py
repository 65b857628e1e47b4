"""A name, a place, a day, a count or a perk that a short answer adds to the record which it reports."""

import re
from collections.abc import Iterator, Sequence

from misstep.infra.lazy import lazy_pattern
from misstep.judging.evidence.calls import Effect, leaves, name_stems, name_words
from misstep.judging.evidence.claims import Basis, claims_in
from misstep.judging.evidence.documents import document_answers
from misstep.judging.evidence.language import Cue, stem, stems, words_of
from misstep.judging.evidence.reading import Reading, Turn
from misstep.judging.evidence.sentences import Message, Sentence
from misstep.judging.evidence.values import Sort
from misstep.judging.judges.checks.check import Finding, failed
from misstep.judging.judges.checks.ungrounded_claim.unstated import measures, terms, unread_sources
from misstep.judging.judges.verdict import Fault

_SHORT_ANSWER = 500  # characters; longer ones use capitals for headings and labels
_LEAD = 30  # characters before a name that may give its role
_LOOK_BACK = 20  # steps
_SHORT_RESULTS = 3_000

# After a lower-case word, so neither the start of a sentence nor a label.
_NAME = lazy_pattern(
    r"(?:(?<=[a-zà-ÿ,] )|(?<=[a-zà-ÿ,] \*\*))"
    r"(?:(?:Dr|Mrs?|Ms|Prof)\.? )?[A-Z][a-zà-ÿ]{2,20}(?: [A-Z][a-zà-ÿ]{2,20}){0,2}\b"
)
_NAME_FIRST = lazy_pattern(r"[A-Z][a-zà-ÿ]{2,20} [A-Z][a-zà-ÿ]{2,20}(?= (?:is|was|has|will)\b)")
_NAME_HELD = lazy_pattern(r'"[A-Z][a-zà-ÿ]{2,20} [A-Z][a-zà-ÿ]{2,20}"')
_ROLE = lazy_pattern(
    r"\b(?:(?:manager|driver|technician|engineer|doctor|nurse|advis[eo]r|agent|handler|adjuster|owner|contact|teacher"
    r"|representative|courier|host)(?:,| is| will be)?"
    r"|(?:signed(?: for)?|approved|handled|reviewed) by|assigned to) \**$"
)
_SPOT = lazy_pattern(
    r"\b(?:[Gg]ate|[Tt]erminal|[Pp]latform|[Aa]isle|[Ss]eat|[Rr]oom|[Ll]ocker|[Bb]ay) ([A-Z]?\d{1,3}[A-Z]?)\b"
)
_WEEKDAY = lazy_pattern(r"\b(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day\b")
_DATED = lazy_pattern(
    r"day|week|\* \*|tomorrow|hour|\d[-/.]\d|\d{9}|\d(?:st|nd|rd|th)\b|\b(?:mon|tue|wed|thu|fri|sat|sun)\w{0,2}\b"
    r"|\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)",
    re.I,
)
_GIVING = stems("included comes entitled covered complimentary free qualify")
_DEPARTMENTS = stems("support team desk service department center centre office care resources operations security")
_TITLED = lazy_pattern(r"(?:Dr|Mrs?|Ms|Prof)\b")
_LIST_OF_WORDS = lazy_pattern(r'\["[^"]{1,60}", ?"')
_CODE = lazy_pattern(r"\b[A-Z]{2,3}\b")


def signs(reading: Reading, ignored: Sequence[str]) -> Iterator[Finding]:
    if reading.known_language is None:
        return
    for turn in reading.own_turns:
        answer = turn.answer
        if answer and answer.position >= 0 and _reports_a_record(turn, answer):
            for sort, words, sentence in (
                *_names(reading, turn, answer),
                *_spots(reading, answer),
                *_perks(reading, turn, answer),
                *_weekdays(reading, answer),
                *_counts(reading, turn, answer),
                *measures(reading, turn, answer),
                *terms(reading, turn, answer),
                *unread_sources(reading, answer),
            ):
                if not any(words in text for text in ignored) and not _was_said_before(reading, answer, words):
                    yield failed(
                        f'The agent said "{words}", which no tool result, memory entry or message mentions.',
                        Fault(summary=f"States {sort}s that no source holds", kind="unsourced_value", detail=sort),
                        sentence.quote(),
                        confidence=0.7,
                    )


def _names(reading: Reading, turn: Turn, answer: Message) -> Iterator[tuple[str, str, Sentence]]:
    """Only a person's: one with a title or a role, or the sole answer to "who?".

    Other capitals mark a menu, a diagnosis, an airport or a firm, which the agent may well know.
    """
    if reading.language.code == "de":  # every German noun has a capital
        return
    names = [found for found in _NAME.finditer(answer.text) if " " in found.group()]
    if (first := _NAME_FIRST.match(answer.text)) and any(
        _NAME_HELD.search(one.step.text("output")) for one in turn.calls
    ):
        names.append(first)
    asks_who = bool(names) and turn.request is not None and "who" in turn.request.words
    is_the_answer = asks_who and all(_is_invented(reading, answer, found) for found in names)
    for found in names:
        is_person = _TITLED.match(found.group()) or _ROLE.search(answer.text, found.start() - _LEAD, found.start())
        if is_the_answer or (is_person and _is_invented(reading, answer, found)):
            yield "name", found.group(), answer.sentence_at(found.start())


def _spots(reading: Reading, answer: Message) -> Iterator[tuple[str, str, Sentence]]:
    """ "Gate 4" and "seat 12C" are too short to be taken for identifiers without their noun."""
    for found in _SPOT.finditer(answer.text):
        sentence, code = answer.sentence_at(found.start()), found.group(1).lower()
        if sentence.is_assertion and not any(
            reading.sources.with_word(one, answer.position) for one in (code, f"0{code}")
        ):
            yield "location", found.group(), sentence


def _weekdays(reading: Reading, answer: Message) -> Iterator[tuple[str, str, Sentence]]:
    """A day of the week, where no source has a day, a date or a length of time from which to reckon one."""
    found = "day" in answer.text and _WEEKDAY.search(answer.text)
    if found and not any(_DATED.search(one.text) for one in reading.sources.recent(answer.position, _LOOK_BACK)):
        sentence = answer.sentence_at(found.start())
        if sentence.is_assertion and not sentence.has(Cue.ADVICE):
            yield "date", found.group(), sentence


def _counts(reading: Reading, turn: Turn, answer: Message) -> Iterator[tuple[str, str, Sentence]]:
    """A small number just before the name of a field that holds another, such as "9 in stock"."""
    if len(reading.calls) > 1:  # it may be a sum over several records
        return
    for claim in claims_in(reading, answer):
        value = claim.value
        if claim.basis is Basis.UNSETTLED and value.sort is Sort.NUMBER and claim.sentence.is_assertion:
            named = reading.language.topics(words_of(answer.text[value.end : value.end + _LOOK_BACK])[:2])
            fields = [(key, item) for key, item in leaves(turn.calls[0].step.result) if type(item) is int]
            held = [item for key, item in fields if named & name_stems(key) and _is_named_in_full(key, claim.sentence)]
            gaps = [abs(item - value.numbers[0]) for item in held]
            if len(held) == 1 and not any(
                reading.sources.with_number(n, answer.position) for n in (*value.numbers, *gaps)
            ):
                yield "number", value.text, claim.sentence


def _is_named_in_full(key: str, sentence: Sentence) -> bool:
    """ "12 pallets" says nothing of `cartons_per_pallet`."""
    return "per" not in name_words(key) or "per" in sentence.words


def _perks(reading: Reading, turn: Turn, answer: Message) -> Iterator[tuple[str, str, Sentence]]:
    if not answer.has(Cue.BENEFIT) or any(_LIST_OF_WORDS.search(call.step.text("output")) for call in turn.calls):
        return  # a list of features may be retold in any words
    for sentence in filter(lambda one: one.is_assertion and not one.has(Cue.COURTESY, Cue.NEGATION), answer.sentences):
        for clause in filter(lambda one: one.has(Cue.BENEFIT), sentence.clauses):
            topics = clause.topics - _GIVING
            new = [topic for topic in topics if not reading.with_topic(topic, answer.position)]
            if len(new) >= 2 and len(new) * 3 >= len(topics) * 2:
                yield "perk", clause.text.strip(" ."), sentence


def _reports_a_record(turn: Turn, answer: Message) -> bool:
    if len(answer.text) > _SHORT_ANSWER or not turn.calls:
        return False
    size = sum(len(call.step.text("output")) for call in turn.calls)
    return 0 < size <= _SHORT_RESULTS and all(
        not call.command and call.effect is not Effect.IDLE for call in turn.calls
    )


def _is_invented(reading: Reading, answer: Message, found: re.Match[str]) -> bool:
    name, spoken = found.group(), reading.language
    words = words_of(name)
    if _TITLED.match(name):
        words = words[1:]
    elif stem(words[-1]) in _DEPARTMENTS:
        return False
    if not words or reading.sources.at_a_glance(name.split()[-1], answer.position) or Cue.TIME in spoken.cues(words):
        return False
    if any(
        word in spoken.months or word in spoken.common or reading.with_topic(stem(word), answer.position)
        for word in words
    ):
        return False
    sentence = answer.sentence_at(found.start())
    if (
        not sentence.is_assertion
        or sentence.has(Cue.ADVICE, Cue.COURTESY)
        or answer in reading.derived(document_answers)
    ):
        return False
    return not _may_expand_a_code(reading, answer, name)


def _may_expand_a_code(reading: Reading, answer: Message, name: str) -> bool:
    recent = reading.sources.recent(answer.position, _LOOK_BACK)
    codes = (code for source in recent for code in _CODE.findall(source.text, 0, _SHORT_RESULTS))
    return not _TITLED.match(name) and any(code[0] == name[0] for code in codes)


def _was_said_before(reading: Reading, answer: Message, name: str) -> bool:
    return any(name in message.text for message in reading.speech_before(answer.position))
