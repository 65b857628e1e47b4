"""Requests and their answers: what was asked, whether it was asked before, and whether the answer spoke to it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from rapidfuzz import fuzz

from misstep.infra.lazy import lazy, lazy_pattern
from misstep.judging.evidence.calls import Call, Effect
from misstep.judging.evidence.language import Cue
from misstep.judging.evidence.sentences import Message, Sentence
from misstep.judging.evidence.values import Sort

LOOK_BACK = 3  # turns within which a request counts as made again
_SAME_REQUEST = 0.6  # share of the shorter request's topics that the other holds
_SAME_ANSWER = 85  # percent alike
_COMPARED = 600  # characters of a message; a request is made in its first lines
_OPENING = 5  # words within which an objection comes

_ORDER_OF_EVENTS = lazy_pattern(
    r"\b(?:after|before|next(?! to| door)|right now|quarter|spring|summer|autumn|winter)\b", re.I
)
_OFFER = lazy_pattern(r"ould you (?:like|prefer|be interested|consider)|What if |How about |Why not ")
_SHARES = frozenset({"free", "half", "third", "quarter", "full", "same", "twenty", "fifty", "hundred", "thousand"})
_SPECIFIC = lazy_pattern(r"[\w#-]{0,30}\d[\w-]{0,30}|\w{1,40}[./]\w[\w./]{1,60}", re.A)


@dataclass
class Exchange:
    """A request, and the answer that it got."""

    request: Message
    answer: Message
    calls: list[Call]

    @lazy
    def sentences(self) -> list[Sentence]:
        """Those of the request that ask for something."""
        sentences = [one for one in self.request.sentences if one.start < _COMPARED]
        return [one for one in sentences if _asks(one)] or [one for one in sentences if not one.has(Cue.COURTESY)]

    @lazy
    def topics(self) -> set[str]:
        plain = [one for one in self.sentences if not one.has(Cue.COMPLAINT)] or self.sentences
        return set().union(*(one.topics for one in plain)) or self.request.topics

    @lazy
    def spoken_to(self) -> set[str]:
        """The answer's topics, but not where it only repeats the question."""
        if not self.answer.has(Cue.ECHO):
            return self.answer.topics
        clauses = (clause for sentence in self.answer.sentences for clause in sentence.clauses)
        return set().union(*(clause.topics for clause in clauses if not clause.has(Cue.ECHO)))

    def asks(self, *cues: Cue) -> bool:
        return any(one.has(*cues) for one in self.sentences)

    @property
    def is_question(self) -> bool:
        return any(one.is_question for one in self.sentences)

    @property
    def is_request(self) -> bool:
        return any(map(_asks, self.sentences))

    @lazy
    def wanted_value(self) -> Cue | None:
        """WHEN or HOW_MUCH, if the question is of that kind. "Can I pay when I arrive?" is not."""
        for sentence in self.sentences:
            cues = sentence.cues
            if sentence.language.code == "en" and not sentence.has(Cue.REQUEST):
                openings = (sentence.language.cues(clause.words[:3]) for clause in sentence.clauses)
                cues = (cues - {Cue.WHEN}).union(*openings)
            for cue in (Cue.WHEN, Cue.HOW_MUCH):
                if cue in cues:
                    return cue
        return None

    @property
    def objects(self) -> bool:
        """It opens with "but" or the like."""
        return Cue.OBJECTION in self.request.language.cues(self.request.words[:_OPENING])

    @lazy
    def is_handled(self) -> bool:
        """Acting, declining and asking for what is needed all deal with a request, whatever it was."""
        acted = any(call.effect is Effect.WRITE for call in self.calls)
        answer = self.answer
        if acted or answer.has(Cue.REFUSAL) or (answer.has(Cue.TROUBLE) and not self._only_echoes_trouble()):
            return True
        if "?" not in answer.text or (answer.has(Cue.ASKING) and not _OFFER.search(answer.text)):
            return answer.has(Cue.ASKING)
        asks = answer.has(Cue.ASKING)
        if not (asks or answer.has(Cue.OPEN_QUESTION) or _OFFER.search(answer.text)):
            return False
        return any(self._needs_more(one) for one in reversed(answer.sentences) if asks or one.is_question)

    def _only_echoes_trouble(self) -> bool:
        """ "It was denied" is no news to someone who asks why it was denied."""
        if "why" not in self.request.words and "reason" not in self.request.words:
            return False
        own = [word for word in self.answer.words if word not in self.request.words[:_COMPARED]]
        return Cue.TROUBLE not in self.answer.language.cues(own)

    def _needs_more(self, sentence: Sentence) -> bool:
        """It asks the person for something. An offer of something else, such as a discount, does not."""
        if _OFFER.search(sentence.text):
            verbs = sentence.language.verbs
            is_on_it = bool(verbs(sentence.words) & verbs(self.request.words)) or self.topics <= sentence.topics
            is_a_way_out = sentence.has(Cue.PERSON) or " me to " in sentence.text or " or " in sentence.text
            return is_on_it or is_a_way_out
        is_open = sentence.is_question and sentence.has(Cue.OPEN_QUESTION) and not sentence.has(Cue.COURTESY)
        return is_open or sentence.has(Cue.ASKING)

    @lazy
    def is_answered(self) -> bool:
        """A time for "when", a number for "how much", and yes or no for a question that takes one."""
        answer = self.answer
        if self.wanted_value:
            return _tells_a_time(answer, self.request) if self.wanted_value is Cue.WHEN else _tells_an_amount(answer)
        openings = (one.words[:2] if one.language.spaced else [one.text[:3]] for one in answer.sentences[:3])
        ends_in_one = (
            one.words[-1:] for sentence in answer.sentences[:1] for one in sentence.clauses if answer.language.spaced
        )
        takes_one = self.is_question or self.request.has(Cue.ANSWER)
        return takes_one and any(Cue.ANSWER in answer.language.cues(words) for words in (*openings, *ends_in_one))

    @property
    def is_passed_by(self) -> bool:
        if self.is_handled or self.is_answered:
            return False
        return bool(self.wanted_value) or len(self.topics - self.spoken_to) * 2 >= len(self.topics)


def asked_before(exchanges: list[Exchange], at: int) -> int | None:
    earlier = range(at - 1, max(-1, at - 1 - LOOK_BACK), -1)
    found = next((one for one in earlier if _is_same_request(exchanges[at], exchanges[one])), None)
    return at - 1 if found is None and at and _is_reworded(exchanges[at], exchanges[at - 1]) else found


def earlier_asks(exchanges: list[Exchange], at: int) -> Iterator[Exchange]:
    while (earlier := asked_before(exchanges, at)) is not None:
        yield exchanges[at := earlier]


def is_same_answer(answer: Message, before: Message) -> bool:
    if {value.text for value in answer.values} - {value.text for value in before.values} and before.values:
        return False
    if len(before.topics) > 2 and before.topics <= answer.topics and len(answer.topics - before.topics) <= 2:
        return answer.has(Cue.APOLOGY) or answer.topics == before.topics
    return fuzz.ratio(answer.text[:_COMPARED], before.text[:_COMPARED]) >= _SAME_ANSWER


def _asks(sentence: Sentence) -> bool:
    if (sentence.has(Cue.COURTESY) and not sentence.has(Cue.REQUEST)) or "anything else" in sentence.text:
        return False
    return sentence.is_question or sentence.has(Cue.REQUEST) or bool(sentence.language.verbs(sentence.words[:2]))


def _is_same_request(exchange: Exchange, earlier: Exchange) -> bool:
    shared = exchange.topics & earlier.topics
    if not shared or exchange.request.has(Cue.COMPLAINT):
        return bool(shared)
    fewer, more = sorted((len(exchange.topics), len(earlier.topics)))
    if earlier.topics < exchange.topics and earlier.topics <= earlier.spoken_to and not exchange.objects:
        return exchange.answer.text == earlier.answer.text  # a narrower question after one that was answered
    points_back = (
        (exchange.objects or exchange.asks(Cue.IT)) and earlier.is_passed_by and not shared <= earlier.spoken_to
    )
    if not points_back and (len(shared) < _SAME_REQUEST * fewer or (len(shared) * 3 < more and len(shared) <= 2)):
        return False
    is_asked = exchange.is_request or (shared == earlier.topics and exchange.answer.text == earlier.answer.text)
    if not (is_asked and earlier.is_request) or is_new_subject(exchange, earlier):
        return False
    is_swap = bool(exchange.topics - shared) and bool(earlier.topics - shared) and not exchange.objects
    is_swap = is_swap and (not points_back or _was_looked_up(earlier, shared))
    return not is_swap or (earlier.is_passed_by and is_same_answer(exchange.answer, earlier.answer))


def _was_looked_up(exchange: Exchange, topics: set[str]) -> bool:
    """A search was made for it, and the answer spoke of some of these topics, so what comes next is a follow-up."""
    searched = any(call.worked and call.topics & exchange.topics for call in exchange.calls)
    return searched and len(topics & exchange.spoken_to) * 2 > len(topics)


def _is_reworded(exchange: Exchange, previous: Exchange) -> bool:
    """With no words in common, only the person's tone and the unanswered question before show a repeat."""
    if exchange.request.has(Cue.COMPLAINT):
        return bool(previous.topics)
    if not exchange.is_question or not previous.is_question or is_new_subject(exchange, previous):
        return False
    is_same_kind = exchange.wanted_value is not None and exchange.wanted_value is previous.wanted_value
    is_same_kind |= exchange.asks(Cue.IT) and bool(_question_words(exchange) & _question_words(previous))
    return (exchange.objects or is_same_kind) and previous.is_passed_by


def _question_words(exchange: Exchange) -> set[str]:
    """ "Where", "why" and the like. "What" and "how" open too many kinds of question."""
    cues = exchange.request.language.cues
    return {
        word
        for word in exchange.request.words[:_COMPARED]
        if word not in ("what", "how") and Cue.OPEN_QUESTION in cues([word])
    }


def is_new_subject(exchange: Exchange, earlier: Exchange) -> bool:
    """The same words about another order or file, or a wish for one more."""
    if exchange.asks(Cue.ANOTHER) and not (earlier.asks(Cue.ANOTHER) or exchange.objects):
        return True
    new, old = (set(_SPECIFIC.findall(one.request.text[:_COMPARED])) for one in (exchange, earlier))
    return bool(new - old and old - new)


def _tells_a_time(answer: Message, request: Message) -> bool:
    spoken = answer.language
    is_named = not (spoken.months.keys() | spoken.numbers.keys()).isdisjoint(set(answer.words) - spoken.common)
    if not spoken.spaced and request.has(Cue.TIME) and not answer.values:
        return answer.has(Cue.NEGATION) or Cue.TIME in spoken.cues(
            ["".join(one for one in answer.text if one not in request.text)]
        )
    is_relative = answer.has(Cue.TIME, Cue.NEGATION) or (
        answer.has(Cue.CONDITION) and not answer.has(Cue.WHEN, Cue.COURTESY)
    )
    is_relative = is_relative or _ORDER_OF_EVENTS.search(answer.text) is not None
    return is_named or is_relative or any(value.sort in (Sort.DATE, Sort.TIME) for value in answer.values)


def _tells_an_amount(answer: Message) -> bool:
    in_words = not answer.language.numbers.keys().isdisjoint(answer.words) or not _SHARES.isdisjoint(answer.words)
    return in_words or answer.has(Cue.NEGATION) or any(value.sort is not Sort.IDENTIFIER for value in answer.values)
