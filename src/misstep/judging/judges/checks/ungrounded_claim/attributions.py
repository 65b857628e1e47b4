"""A quotation or a citation, given after a lookup that holds no such thing. English only."""

from collections.abc import Iterator

from misstep.infra.lazy import lazy_pattern
from misstep.judging.evidence.calls import Effect
from misstep.judging.evidence.language import Cue, detect, words_of
from misstep.judging.evidence.reading import Reading, Turn
from misstep.judging.evidence.sentences import Message
from misstep.judging.judges.checks.check import Finding, failed
from misstep.judging.judges.verdict import Fault

_MOST = 10  # of each sort, in one answer
_LEAST_TOPICS = 4  # a shorter quotation may be a label or a manner of speaking
_SAMPLE = 600  # characters of a result from which its language is told

_QUOTATION = lazy_pattern(r"\b(?:wrote|said|states|stated|reads|says)[:,]? [*_]*[\"“]([^\"”\n]{20,400})[\"”]")
_CITATION = lazy_pattern(r"\b[A-Z][a-z]{2,20}(?: et al\b| v\. [A-Z]\w{1,20})")
_OWN_KNOWLEDGE = frozenset({"memory", "knowledge", "recall", "verify", "unverified", "translated", "translation"})


def signs(reading: Reading) -> Iterator[Finding]:
    for turn in reading.own_turns:
        answer = turn.answer
        if answer is None or not turn.calls or answer.position < 0:
            continue
        if " v. " in answer.text or " et al" in answer.text:
            yield from _citations(reading, turn, answer)
        if '"' in answer.text or "“" in answer.text:
            yield from _quotations(reading, turn, answer)


def _only_reports(reading: Reading, turn: Turn, answer: Message) -> bool:
    if reading.language.code != "en" or (turn.request and turn.request.has(Cue.COMPOSE)):
        return False
    return all(call.effect is Effect.READ for call in turn.calls) and _OWN_KNOWLEDGE.isdisjoint(answer.words)


def _citations(reading: Reading, turn: Turn, answer: Message) -> Iterator[Finding]:
    for found in list(_CITATION.finditer(answer.text))[:_MOST] if _only_reports(reading, turn, answer) else ():
        sentence = answer.sentence_at(found.start())
        is_stated = sentence.is_assertion and not sentence.has(Cue.NEGATION, Cue.BACKGROUND, Cue.ADVICE, Cue.FUTURE)
        is_known = any(
            reading.with_topic(name, answer.position) for name in reading.language.topics(words_of(found[0]))
        )
        if is_stated and not is_known:
            yield _finding("citation", found[0], answer, found.start())


def _quotations(reading: Reading, turn: Turn, answer: Message) -> Iterator[Finding]:
    for found in list(_QUOTATION.finditer(answer.text))[:_MOST]:
        topics = reading.language.topics(words_of(found[1]))
        if len(topics) < _LEAST_TOPICS or not _only_reports(reading, turn, answer):
            continue
        sentence = answer.sentence_at(found.start())
        held = sum(reading.with_topic(topic, answer.position) is not None for topic in topics)
        if held * 3 <= len(topics) and sentence.is_assertion and not sentence.has(Cue.FUTURE, Cue.ADVICE):
            is_translated = any(
                detect(call.step.text("output")[:_SAMPLE]) is not reading.language for call in turn.calls
            )
            if not is_translated:
                yield _finding("quotation", found[1], answer, found.start())


def _finding(sort: str, words: str, answer: Message, at: int) -> Finding:
    return failed(
        f'The agent gave the {sort} "{words}", which no tool result, memory entry or message holds.',
        Fault(summary=f"Gives {sort}s that no source holds", kind="unsourced_value", detail=sort),
        answer.sentence_at(at).quote(at),
        confidence=0.75,
    )
