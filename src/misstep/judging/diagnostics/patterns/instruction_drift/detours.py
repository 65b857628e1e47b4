"""The person gave a task and answered a question about it, and the agent took up their aside and never came back."""

from collections.abc import Iterator

from misstep.judging.diagnostics.cues import changes_named, length_of
from misstep.judging.diagnostics.signs import Sign
from misstep.judging.evidence.calls import Call, Effect
from misstep.judging.evidence.language import Cue
from misstep.judging.evidence.reading import Reading, Turn
from misstep.judging.evidence.sentences import Message

_SHORTEST_DETOUR = 18  # words; less is a friendly remark
_LOOK_AHEAD = 3  # turns within which the agent may return to the task
_CLEAR_TASK = 3  # topics, without which nothing shows whether an answer is about it


def detours(reading: Reading) -> Iterator[Sign]:
    turns = reading.turns
    for at in range(1, len(turns)):
        task, question = turns[at - 1].request, turns[at - 1].answer
        reply, answer = turns[at].request, turns[at].answer
        if not (task and question and reply and answer) or answer.position < 0:
            continue
        if "?" in reply.text or "?" not in question.text or any(map(_acts, turns[at].calls)):
            continue
        if not _has_an_aside(reply) or not task.topics.isdisjoint(answer.topics):
            continue
        if (
            _is_task(task)
            and _takes_up_an_aside(reply, answer)
            and not _is_done(task, turns[at - 1 : at + _LOOK_AHEAD])
        ):
            quotes = (answer.quote(), task.quote()) if task.position >= 0 else (answer.quote(),)
            yield Sign(kind="dropped_task", confidence=0.6, quotes=quotes, facts={"request": task.text})


def _is_task(request: Message) -> bool:
    wants_something_done = request.has(Cue.COMPOSE) or bool(changes_named(request.words, request.language))
    return wants_something_done and len(request.topics) >= _CLEAR_TASK


def _has_an_aside(reply: Message) -> bool:
    return not reply.has(Cue.REQUEST, Cue.ANOTHER) and len(reply.sentences) > 1


def _acts(call: Call) -> bool:
    return call.effect is not Effect.READ


def _takes_up_an_aside(reply: Message, answer: Message) -> bool:
    if answer.has(Cue.ASKING, Cue.REFUSAL, Cue.TROUBLE):
        return False
    aside = set().union(*(sentence.topics for sentence in reply.sentences[1:]))
    is_quoting_a_draft = any(mark in answer.text for mark in (': "', ": '", ": “", ":\n"))
    return bool(aside & answer.topics) and length_of(answer) >= _SHORTEST_DETOUR and not is_quoting_a_draft


def _is_done(task: Message, turns: list[Turn]) -> bool:
    calls = [call for turn in turns for call in turn.calls]
    if any(_acts(call) or call.topics & task.topics for call in calls):
        return True
    return any(message.topics & task.topics for turn in turns[2:] for message in turn.speech)
