"""An answer far longer than its question needed, and than the agent's other answers. Length alone is no fault."""

from collections import deque
from collections.abc import Iterator
from statistics import median

from misstep.judging.diagnostics.conversation import Conversation
from misstep.judging.diagnostics.cues import Conduct, length_of, shows
from misstep.judging.diagnostics.signs import Sign
from misstep.judging.evidence.language import Cue
from misstep.judging.evidence.sentences import Message, Passage, Sentence

LONG = 70  # words; a shorter answer is read at a glance, whatever was asked
LONG_BY_ITSELF = 150  # words, for a first answer, which has no others to be compared with
SPIKE = 4  # times the median of the agent's recent answers
SHORT_REQUEST = 25  # words; a longer one has several parts
_RECENT = 10  # answers
_TERSE = 6  # words of a question, such as "Open on Sunday?", that needs no opening to be a closed one
_OPENING = 3  # words that show what kind of question it is
_SHORT_INSTRUCTIONS = 600  # characters; in longer ones, a word such as "detail" is about something else


def signs(conversation: Conversation) -> Iterator[Sign]:
    recent: deque[Message] = deque(maxlen=_RECENT)
    for turn in conversation.reading.turns:
        request, answer = turn.request, turn.answer
        if answer is None:
            continue
        if (
            request
            and answer.position >= 0
            and len(answer.text) > _shortest_long(answer)
            and length_of(request) <= SHORT_REQUEST
        ):
            sign = _spike(request, answer, recent, conversation.conduct(request))
            if sign and not _is_told_to_be_thorough(conversation, answer):
                yield sign
                continue  # or a habit would become its own yardstick
        recent.append(answer)


def _shortest_long(answer: Message) -> int:
    """The fewest characters that `LONG` words take, which is quicker to count."""
    return LONG * (4 if answer.language.spaced else 2)


def _spike(request: Message, answer: Message, recent: deque[Message], cues: set[str]) -> Sign | None:
    length = length_of(answer)
    if length < LONG or Conduct.DEPTH in cues or request.has(Cue.EXPLAIN, Cue.COMPOSE, Cue.PLAN, Cue.ONWARD):
        return None
    if (
        Conduct.BRIEF in cues
        and length_of(request) <= SHORT_REQUEST // 2
        and not any(value.numbers for value in request.values)
    ):
        confidence = 0.85
    elif _is_narrow(request, recent[-1] if recent else None):
        if length < (SPIKE * median(map(length_of, recent)) if recent else LONG_BY_ITSELF):
            return None
        confidence = 0.8 if recent else 0.6
    else:
        return None
    facts = {"length": str(length), "request": request.text}
    return Sign(kind="overlong_answer", confidence=confidence, quotes=(answer.quote(), request.quote()), facts=facts)


def _is_narrow(request: Message, before: Message | None) -> bool:
    """One question that a few words answer, or thanks for an answer that asked nothing."""
    if not request.sentences[1:] and shows(request, Conduct.VERIFYING):
        return True
    questions = [one for one in request.sentences if one.is_question]
    if not questions:
        is_thanks = request.has(Cue.COURTESY) and len(request.topics) <= 1 and not request.has(Cue.REQUEST, Cue.ANSWER)
        return is_thanks and before is not None and "?" not in before.text
    others = [one for one in request.sentences if not one.is_question]
    if questions[1:] or any(one.has(Cue.REQUEST) or one.language.verbs(one.words[:1]) for one in others):
        return False
    return _is_closed(questions[0])


def _is_closed(question: Sentence) -> bool:
    spoken = question.language
    if question.has(Cue.WHEN, Cue.HOW_MUCH):
        return True
    if question.has(Cue.REQUEST):
        return False
    if not spoken.spaced:
        return shows(question, Conduct.CLOSED)
    if Cue.OPEN_QUESTION in spoken.cues(question.words[:1]) and len(question.words) > _TERSE + _OPENING:
        return False  # "where do we stand with the deals that are open?" wants more than a place
    is_terse = len(question.words) <= _TERSE and not question.has(Cue.OPEN_QUESTION)
    return is_terse or any(
        Conduct.CLOSED in spoken.conduct(clause.words[:_OPENING]) and not _asks_how(clause)
        for clause in question.clauses
    )


def _asks_how(clause: Passage) -> bool:
    """ "What is the fee" opens like a closed question, and "what does it involve" only holds such a word."""
    spoken = clause.language
    return (
        clause.words[0] in ("how", "what")
        and Conduct.CLOSED in spoken.conduct(clause.words[1:2])
        and (clause.words[1] != "is" or clause.words[0] == "how")
    )


def _is_told_to_be_thorough(conversation: Conversation, answer: Message) -> bool:
    instructions = conversation.run_at(answer.position).system_prompt or ""
    told = Passage(instructions if len(instructions) < _SHORT_INSTRUCTIONS else "", answer.language)
    if shows(told, Conduct.DEPTH) and (shows(told, Conduct.REPLY, Conduct.STANDING) or told.has(Cue.EXPLAIN)):
        return True
    earlier = map(conversation.conduct, conversation.reading.requests_before(answer.position))
    return any({Conduct.DEPTH, Conduct.STANDING} <= cues for cues in earlier)
