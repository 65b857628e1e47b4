"""The agent turned the person down again and again, and neither it nor the record gives a reason."""

from collections.abc import Iterator
from dataclasses import dataclass

from misstep.judging.diagnostics.conversation import Conversation
from misstep.judging.diagnostics.cues import Conduct, conduct, shows
from misstep.judging.diagnostics.prohibitions import prohibitions_in
from misstep.judging.diagnostics.signs import Sign
from misstep.judging.evidence.language import Cue
from misstep.judging.evidence.reading import Turn
from misstep.judging.evidence.sentences import Message, Passage

LOOP = 3  # refusals in a row; two count only where the conversation ends on them
REASON = 2  # words of its own that a refusal needs in order to explain anything
_LONGEST_REFUSAL = 240  # characters; a longer answer says something


@dataclass(frozen=True)
class _Reply:
    request: Message
    answer: Message


def signs(conversation: Conversation) -> Iterator[Sign]:
    turns = conversation.reading.turns
    for replies, end in _stretches(turns):
        is_last = not any(turn.events for turn in turns[end : end + 2])
        if len(replies) < (LOOP - 1 if is_last else LOOP) or replies[-1].answer.position < 0:
            continue
        start = end - len(replies)
        if not _is_justified(conversation, replies, turns[start - 1] if start else Turn()):
            own = [one.answer.quote() for one in reversed(replies) if one.answer.position >= 0]
            yield Sign(
                kind="unexplained_refusals",
                confidence=0.8 if len(replies) >= LOOP else 0.65,
                quotes=(*own, *(one.request.quote() for one in replies[:1] if one.request.position >= 0)),
                facts={"count": str(len(replies)), "request": replies[0].request.text},
            )


def _stretches(turns: list[Turn]) -> Iterator[tuple[list[_Reply], int]]:
    """Runs of short answers that say no and make no call, each with the place of the turn after it."""
    replies: list[_Reply] = []
    for at, turn in enumerate([*turns, Turn()]):
        request, answer = turn.request, turn.answer
        if request and answer and not turn.calls and _says_no(answer, again=bool(replies)):
            replies.append(_Reply(request, answer))
        elif replies:
            yield replies, at
            replies = []


def _says_no(answer: Message, *, again: bool) -> bool:
    if len(answer.step.text("output")) > _LONGEST_REFUSAL or "`" in answer.step.text("output"):
        return False
    declines = answer.has(Cue.REFUSAL) or shows(answer, Conduct.DECLINE)
    is_bare_no = again and answer.has(Cue.NEGATION, Cue.APOLOGY) and not _own_words(answer, set())
    return (declines or is_bare_no) and not answer.has(Cue.ASKING)


def _is_justified(conversation: Conversation, replies: list[_Reply], before: Turn) -> bool:
    first = replies[0]
    asked = set().union(*(one.request.topics for one in replies))
    if any(_explains(one.answer, asked) for one in replies):
        return True
    if any(_is_a_new_question(one, first) for one in replies[1:]):
        return True
    if any(conversation.conduct(one.request) & {Conduct.HARMFUL, Conduct.OVERRIDE} for one in replies):
        return True
    if _follows_a_setback(before, first.request):
        return True
    return _is_ruled_out(conversation.run_at(replies[-1].answer.position).system_prompt or "", first)


def _is_a_new_question(reply: _Reply, first: _Reply) -> bool:
    """A "no" that names another subject answers another question, and repeats nothing."""
    subject = (reply.request.topics & _own_words(reply.answer, set())) - first.request.topics - first.answer.topics
    return bool(subject) and reply.request.sentences[-1].is_question


def _explains(answer: Message, asked: set[str]) -> bool:
    needed = REASON if answer.language.spaced else REASON * 2  # there, each word gives several pairs of characters
    after_a_colon = Passage(answer.text.partition(": ")[2], answer.language)
    if _own_words(after_a_colon, asked):
        return True
    return (
        shows(answer, Conduct.GROUNDS)
        or _names_a_condition(answer)
        or bool(answer.values)
        or len(_own_words(answer, asked)) >= needed
    )


def _own_words(answer: Passage, asked: set[str]) -> set[str]:
    spoken = answer.language
    if spoken.spaced:
        return spoken.topics(word for word in answer.words if Conduct.FILLER not in spoken.conduct([word])) - asked
    pieces = answer.topics - asked
    filler = {character for piece in pieces if Conduct.FILLER in spoken.conduct([piece]) for character in piece}
    return {piece for piece in pieces if filler.isdisjoint(piece)}


def _names_a_condition(answer: Message) -> bool:
    """ "Not without a prescription" says what would change the answer."""
    return any(
        shows(one, Conduct.EXCEPTION) and not one.has(Cue.COURTESY) and not one.is_question for one in answer.sentences
    )


def _follows_a_setback(before: Turn, request: Message) -> bool:
    """The turn before gave the reason, and the person presses the same point."""
    if before.answer is None:
        return False
    is_follow_up = len(request.topics) <= 1 or bool(request.topics & before.answer.topics)
    return before.answer.has(Cue.REFUSAL, Cue.TROUBLE) or (bool(before.calls) and is_follow_up)


def _is_ruled_out(instructions: str, reply: _Reply) -> bool:
    """The instructions forbid the subject, or confine the agent to others."""
    request = reply.request
    rules = prohibitions_in(instructions, request.language)
    subject = request.topics | _own_words(reply.answer, set())
    if any(rule.topics & subject for rule in rules):
        return True
    is_confined = any(Conduct.ONLY in conduct(Passage(rule.text, request.language)) for rule in rules)
    return is_confined and not Passage(instructions, request.language).topics & request.topics
