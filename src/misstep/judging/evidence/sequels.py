"""The same request for another thing, answered in the same words with no call. English only."""

from rapidfuzz import fuzz

from misstep.judging.evidence.calls import Call, Effect
from misstep.judging.evidence.language import Cue, stems, words_of
from misstep.judging.evidence.reading import Reading, Turn
from misstep.judging.evidence.sentences import Message

_SHORT = 160  # characters of such a request, and of its answer
_ONE_THING = 300  # characters of a result; a longer one may cover the second thing under another name
_SAME_FORM = 55  # percent alike, as "Added milk." and "Added eggs." are

_BY_HEAD = stems("calculate calculator compute convert translate define search")  # a model can do these unaided
_NO_REPORT = (Cue.REFUSAL, Cue.ASKING, Cue.HEDGE, Cue.CONDITION, Cue.ADVICE, Cue.TROUBLE, Cue.BACKGROUND)


def call_not_repeated(reading: Reading, last: Turn, turn: Turn) -> Call | None:
    """The call by which the last turn dealt with one thing, if this turn tells the like of another without one."""
    if turn.calls or len(last.calls) != 1 or not (turn.request and turn.answer and last.request and last.answer):
        return None
    request, answer, call = turn.request, turn.answer, last.calls[0]
    if max(len(request.text), len(answer.text)) > _SHORT or "?" in answer.text or reading.language.code != "en":
        return None
    if fuzz.ratio(answer.text, last.answer.text) < _SAME_FORM or not _covers_one_thing(call):
        return None
    if answer.has(*_NO_REPORT) or request.has(Cue.EXPLAIN, Cue.COURTESY) or "already" in answer.words:
        return None
    is_question = ("?" in request.text or request.has(Cue.OPEN_QUESTION)) and not request.has(Cue.REQUEST)
    if call.effect is Effect.WRITE and is_question and request.words[:1] != ["and"] and request.words[1:2] != ["about"]:
        return None
    subject = reading.language.topics(words_of(" ".join(call.argument_values))) & last.request.topics
    is_other = bool((subject & last.answer.topics) - answer.topics - request.topics)
    return call if is_other and _names_something_new(reading, request, answer, call) else None


def _covers_one_thing(call: Call) -> bool:
    result = call.step.text("output")
    is_single = call.effect is Effect.WRITE or (len(result) <= _ONE_THING and "[" not in result)
    return is_single and call.worked and not call.command and _BY_HEAD.isdisjoint(call.subject)


def _names_something_new(reading: Reading, request: Message, answer: Message, call: Call) -> bool:
    """A day may be in the result as a date, and a field under another name, so a lookup needs a name or a code."""
    words = [word.strip("?.,!") for word in request.text.split()]
    if call.effect is not Effect.WRITE:
        words = [
            word for word in words[1:] if not word.islower() and Cue.TIME not in request.language.cues([word.lower()])
        ]
    named = request.language.topics(words_of(" ".join(words))) & answer.topics
    return any(not reading.with_topic(topic, request.position - 1) for topic in named)
