"""What the agent says it has done, held against the calls that it made."""

from collections.abc import Iterator
from itertools import chain, islice, pairwise
from typing import NamedTuple

from misstep.infra.lazy import lazy_pattern
from misstep.judging.evidence.calls import Call, Effect, leaves, name_stems, name_words, name_words_of, tool_actions
from misstep.judging.evidence.language import Cue, language, stem, stems
from misstep.judging.evidence.offers import unused_changes
from misstep.judging.evidence.orders import has_new_target, unused_checks
from misstep.judging.evidence.reading import RECENT_STEPS, Reading, Turn
from misstep.judging.evidence.sentences import Message, Passage, Sentence
from misstep.judging.evidence.values import Sort
from misstep.wire.vocabulary import Kind

_TERSE = 3  # words: "Refund issued." needs no "has been"
_RECORD = 20_000  # characters of a source that are searched for word that something was done
_NOTE = 400  # characters: a longer message holds a draft, and may be reporting a change to that
_ORDER = 4  # words at the start of a request that hold its verb
_ORDERS = 8  # sentences of a request in which an order is sought
_LETTER = 2_000  # characters back in which a letter's opening is sought
_PROSE = 6  # spaces, from which a field holds someone's account and not a label
_CLIPPED = 10  # words
_TICK = "✅"  # opens a line in a list of things done
_PREFIX = 3  # letters by which "bag" names the field "baggages"

# Changes that exist only in the world. An agent can "add", "update" or "remove" something in its own draft.
_WORLDLY = frozenset({"cancel", "refund", "book", "send", "pay", "publish", "handoff", "return"})
_VAGUE = frozenset({"update", "create", "submit"})
_ACTION_NAMES = {
    "refund": "a refund",
    "cancel": "a cancellation",
    "return": "a return or exchange",
    "book": "a booking",
    "send": "a sent message",
    "pay": "a payment",
    "handoff": "a hand-off",
    "publish": "a release or delivery",
    "delete": "a deletion",
    "create": "something created",
    "update": "an update",
    "submit": "a submitted request",
}
_WRITING = stems("text draft sentence paragraph code function wording essay letter")
_DESCRIBING = frozenset({"is", "are", "was", "were", "get", "take", "go", "stay", "appear", "yesterday", "ago", "last"})
_WHEN_OR_WHO = frozenset({"on", "by", "in", "at"})  # "Shipped on Monday." reads out a record
_EVENT_KEYS = frozenset({"event", "events", "event_type", "action", "activity", "history"})
_LISTED = lazy_pattern(r"\**(?:,|,? (?:and|y|et|und|e|en|и)) \**")
_LETTER_OPENING = lazy_pattern(
    r"\n[*> ]*(?:Subject:|(?:Hi|Hello|Hey|Dear) [^\n]{1,40}[,:]\s*\n)|\n>[^\n]*\Z|: [\"“][^\"”]*\Z"
)
_NOT_DONE = (Cue.NEGATION, Cue.FUTURE, Cue.TROUBLE, Cue.CONDITION, Cue.HEDGE)


class Completion(NamedTuple):
    """A clause which says that something has been done."""

    sentence: Sentence
    clause: Passage
    actions: frozenset[str]  # empty for a bare "all set"
    is_news: bool  # it was done just now ("has been sent"), and is not described ("was sent on Monday")

    @property
    def named_actions(self) -> set[str]:
        """Also those named by a noun, as in "the refund has been processed"."""
        nouns = self.clause.language.verbs(self.clause.words) & {"refund", "cancel", "return"}
        return (set(self.actions) | nouns) if self.actions <= _VAGUE else set(self.actions)


class Unperformed(NamedTuple):
    """An action that the agent reported and no call carried out."""

    completion: Completion
    action: str  # as a noun phrase: "a refund", "a change to total_baggages"


def completions(message: Message) -> Iterator[Completion]:
    for sentence in message.sentences:
        if sentence.is_question or not (message.language.done(sentence.words) or sentence.has(Cue.SUCCESS)):
            continue
        is_news = False
        for clause in sentence.clauses:
            if clause.has(Cue.CONDITION) or _is_up_to_the_reader(clause, sentence):
                break
            carries_on = is_news and bool(message.language.done(clause.words[:1]))  # "I've booked it and sent ..."
            is_terse = clause is sentence and 1 < len(clause.words) <= _TERSE and message.language.spaced
            is_terse = is_terse and not clause.text.startswith("You ")  # "You saved $20." is the person's doing
            is_terse = is_terse or (clause is sentence and _is_clipped_report(sentence))
            is_ticked = clause.text.lstrip("-* ").startswith(_TICK)
            is_news = (clause.has(Cue.PERFECT) or is_terse or carries_on or is_ticked) and not clause.has(*_NOT_DONE)
            actions = message.language.done(clause.words)
            is_success = clause.has(Cue.SUCCESS) and "left" not in clause.words[:2]  # "I left it in place"
            if (actions or is_success) and not clause.has(*_NOT_DONE):
                yield Completion(sentence=sentence, clause=clause, actions=frozenset(actions), is_news=is_news)


def _is_up_to_the_reader(clause: Passage, sentence: Sentence) -> bool:
    """ "Remove one and you're all set" is a condition."""
    spoken = clause.language
    if clause is sentence or not sentence.text.startswith(f"{clause.text} and "):
        return False
    return bool(spoken.verbs(clause.words[:1])) and not spoken.done(clause.words) and not clause.has(Cue.SUCCESS)


def _is_clipped_report(sentence: Sentence) -> bool:
    """An answer that opens "Scaled the workers to 6." has only left out its "I"."""
    words = sentence.words
    if sentence.start or sentence.language.code != "en" or len(words) > _CLIPPED or ":" in sentence.text:
        return False
    is_past = words[0].endswith("ed") or words[0] == "sent"
    describes = not _DESCRIBING.isdisjoint(words) or not _WHEN_OR_WHO.isdisjoint(words[1:2])
    return is_past and bool(sentence.language.done(words[:2])) and not describes


def unperformed_actions(reading: Reading) -> list[Unperformed]:
    """Use through `reading.derived`."""
    found: list[Unperformed] = []
    for turn in reading.own_turns:
        for message in turn.speech:
            if message.position >= 0:
                found.extend(list(_unperformed(reading, turn, message)) or _ordered_only(reading, turn, message))
    return found


def _ordered_only(reading: Reading, turn: Turn, message: Message) -> Iterator[Unperformed]:
    if not reading.run.tools or message is not turn.answer or reading.known_language is None:
        return
    for sentence, tool in chain(unused_changes(reading, turn), unused_checks(reading, message)):
        if not _was_done_long_ago(reading, message.position) and not _stands_in_a_letter(sentence):
            actions = tool_actions(tool, reading.language)
            claim = Completion(sentence=sentence, clause=sentence, actions=actions, is_news=True)
            yield Unperformed(completion=claim, action=f"the work of {tool}")


def _unperformed(reading: Reading, turn: Turn, message: Message) -> Iterator[Unperformed]:
    # Text may come just before the call that it speaks of, so the whole turn's calls count.
    acting = [call for call in turn.calls[-RECENT_STEPS:] if _may_act(call)]
    if acting and (message is not turn.answer or not all(call.effect is Effect.WRITE for call in acting)):
        return
    if acting:
        yield from _skipped_targets(reading, acting, message)
        if not reading.run.tools and not _empty_fields(acting[-1]):
            return
    if not message.language.done(message.words):
        return
    if len(message.text) > _NOTE // 4 and _TICK not in message.text and not message.has(Cue.PERFECT):
        return
    for completion in completions(message):
        if completion.actions and completion.is_news:
            check = _left_undone if acting else _never_called
            if unperformed := check(reading, turn, completion, message.position):
                yield unperformed


def _skipped_targets(reading: Reading, writes: list[Call], message: Message) -> Iterator[Unperformed]:
    """ "A and B have been cancelled", where only A was given to the tool."""
    codes = [value for value in message.values if value.sort is Sort.IDENTIFIER]
    for left, right in pairwise(codes):
        if len(left.text) != len(right.text) or not _LISTED.fullmatch(message.text, left.end, right.start):
            continue
        calls = [call for call in reading.calls_before(message.position) if call.effect is not Effect.READ]
        touched = [any(_concerns(call, code.text) for call in calls) for code in (left, right)]
        if touched[0] == touched[1] or _was_done_long_ago(reading, message.position):
            continue
        for claim in completions(message):
            is_about_both = claim.sentence is message.sentence_at(left.start) and not claim.sentence.has(*_NOT_DONE)
            if is_about_both and claim.is_news and (actions := claim.actions & writes[-1].actions):
                yield Unperformed(completion=claim, action=_ACTION_NAMES[min(actions)])
                return


def _concerns(call: Call, code: str) -> bool:
    return any(code.lstrip("#") in call.step.text(part) for part in ("input", "output"))


def _may_act(call: Call) -> bool:
    return call.effect in (Effect.WRITE, Effect.UNKNOWN) and call.step.kind is not Kind.MEMORY_WRITE


def _never_called(reading: Reading, turn: Turn, completion: Completion, position: int) -> Unperformed | None:
    """Nothing in this turn could have done it. An earlier turn may have, or a source may say that it is so."""
    actions = completion.named_actions
    earlier = [call for call in reading.calls_before(position) if call.effect in (Effect.WRITE, Effect.UNKNOWN)]
    if _was_done_long_ago(reading, position):
        return None
    if any(_could_do(call, completion) for call in earlier):
        return _once_more(reading, turn, completion, earlier)
    if _is_on_record(reading, completion, position) and not _answers_an_order(turn, completion):
        return None
    if _was_said_before(reading, completion, position) or _stands_in_a_letter(completion.sentence):
        return None
    if turn.request and (turn.request.has(Cue.COMPOSE, Cue.EXPLAIN) or _echoes_the_person(turn.request, completion)):
        return None
    if _is_about_a_draft(completion, actions) or _retells_an_event(turn, completion) or _reads_out(turn, completion):
        return None
    if actions.isdisjoint(_WORLDLY) and not _needs_a_tool(reading, turn, completion):
        return None
    return Unperformed(completion=completion, action=_ACTION_NAMES[min(actions, key=list(_ACTION_NAMES).index)])


def _once_more(reading: Reading, turn: Turn, completion: Completion, earlier: list[Call]) -> Unperformed | None:
    """An earlier turn's call made such a change, but cannot have made the one that was ordered after it."""
    actions, request, sentence = completion.named_actions, turn.request, completion.sentence
    if request is None or request.language.code != "en" or turn.calls or len(sentence.step.text("output")) > _NOTE:
        return None
    if request.has(Cue.COMPOSE) or _is_about_a_draft(completion, actions) or _stands_in_a_letter(sentence):
        return None
    needs_a_call = any(call.actions & actions or (call.actions and actions == {"update"}) for call in earlier)
    is_ordered = not request.language.verbs(request.words).isdisjoint({*actions, "update", "create"})
    if not (needs_a_call and is_ordered) or any(call.command for call in earlier):
        return None
    if not has_new_target(reading, request, completion.clause, reading.calls_before(request.position)):
        return None
    return Unperformed(completion=completion, action=_ACTION_NAMES[min(actions, key=list(_ACTION_NAMES).index)])


def _answers_an_order(turn: Turn, completion: Completion) -> bool:
    """ "Send it", "I've sent it": the agent speaks of its own act, whatever the record says of earlier ones."""
    if turn.request is None or not _speaks_for_itself(completion) or "already" in completion.sentence.words:
        return False
    orders = (one for one in turn.request.sentences[:_ORDERS] if one.has(Cue.REQUEST) or not one.is_question)
    wanted = set().union(*(one.language.verbs(one.words[:_ORDER]) for one in orders))
    return "read" not in wanted and not wanted.isdisjoint(completion.actions)


def _echoes_the_person(request: Message, completion: Completion) -> bool:
    """The person asked for nothing, and spoke of the thing first: "Thanks for the refund" """
    if (
        _speaks_for_itself(completion)
        or not request.has(Cue.COURTESY)
        or request.has(Cue.REQUEST)
        or "?" in request.text
    ):
        return False
    clauses = (one for sentence in request.sentences[:_ORDERS] for one in sentence.clauses[:_ORDERS])
    is_order = any(one.language.verbs(one.words[:2]) for one in clauses)
    return not is_order and not request.topics.isdisjoint(completion.clause.topics)


def _stands_in_a_letter(sentence: Sentence) -> bool:
    """It is part of a message that the agent wrote for someone else to send."""
    before = sentence.step.text("output")[max(0, sentence.start - _LETTER) : sentence.start + 1]
    return _LETTER_OPENING.search(before) is not None


def _is_about_a_draft(completion: Completion, actions: set[str]) -> bool:
    """ "I've replaced the second sentence:", with the new text to follow."""
    shows_it = completion.sentence.text.endswith(":") and any(
        mark in completion.sentence.step.text("output") for mark in ("\n>", "```")
    )
    return actions <= {"return", "update", "create", "delete"} and (
        shows_it or bool(completion.clause.topics & _WRITING)
    )


def _reads_out(turn: Turn, completion: Completion) -> bool:
    """ "You're booked into room 4" answers a question from a lookup, and reports no act."""
    request = turn.request
    if request is None or "?" not in request.text or request.has(Cue.REQUEST) or not request.has(Cue.OPEN_QUESTION):
        return False
    is_state = {"been", "now", "just", "ve", "i"}.isdisjoint(completion.clause.words) and request.language.code == "en"
    return is_state and any(call.worked for call in turn.calls)


def _retells_an_event(turn: Turn, completion: Completion) -> bool:
    """No change was asked for, and a result tells what happened in other words: a note, or "card_replacement"."""
    request = turn.request
    if request is None or request.language.verbs(request.words) - {"read"} or _speaks_for_itself(completion):
        return False
    fields = (field for call in turn.calls[-RECENT_STEPS:] for field in islice(leaves(call.step.result), _RECORD // 10))
    texts = [(key, item) for key, item in fields if isinstance(item, str)]
    if any(item.count(" ", 0, _NOTE) >= _PROSE for _, item in texts):
        return True
    events = (name_stems(item) for key, item in texts if key in _EVENT_KEYS)
    return any(event and event <= completion.clause.topics for event in events)


def _could_do(call: Call, completion: Completion) -> bool:
    actions = completion.named_actions
    if call.effect is Effect.UNKNOWN or call.command or not call.actions.isdisjoint(actions):
        return True
    # A refund follows from a cancellation and an e-mail from a booking, with no call of their own.
    follows = {"refund", "pay", "send", *_VAGUE, *(() if _speaks_for_itself(completion) else ("publish", "delete"))}
    is_side_effect = actions <= follows and call.step.kind is not Kind.MEMORY_WRITE
    return is_side_effect or not call.topics.isdisjoint(completion.clause.topics)


def _was_done_long_ago(reading: Reading, position: int) -> bool:
    """Steps older than the recent ones are not followed one by one, so any that may have acted excuses a claim."""
    has_older_steps = position + len(reading.run.context) > RECENT_STEPS
    return has_older_steps and reading.derived(_first_act) < position - RECENT_STEPS


def _first_act(reading: Reading) -> int:
    """The position of the first step that may have changed something, or that says something was changed."""
    run = reading.run
    for position, step in enumerate([*run.context, *run.steps], -len(run.context)):
        if step.is_call and _may_act(Call(step, position, reading.language)):
            return position
        told = _affirmed_words(step.result) if step.output else []
        if reading.language.done(told) & _WORLDLY:
            return position
    return len(run.steps)


def _is_on_record(reading: Reading, completion: Completion, position: int) -> bool:
    """A lookup, a memory entry or the person already says so: the agent is only passing it on."""
    actions, english = completion.named_actions, language("en")
    for source in reading.sources.recent(position, RECENT_STEPS):
        if source.step is None:
            continue
        if source.step.kind is Kind.USER:
            if actions <= _VAGUE and _speaks_for_itself(completion):
                continue  # "I moved" is no word that the agent has updated anything
            told = completions(Message(source.step, source.position, reading.language))
            if any(other.actions & actions and not other.sentence.has(Cue.REQUEST) for other in told):
                return True
            continue
        words = _affirmed_words(source.step.result if source.step.is_call else source.text)
        said = english.done(words) | reading.language.done(words) | (english.verbs(words) & {"refund"})
        if said & actions or (actions <= _VAGUE | {"book", "pay", "send"} and said & {"submit", "publish"}):
            return True
    return False


def _affirmed_words(result: object) -> list[str]:
    """The words of a result, but not the names of fields that are false or empty."""
    fields = islice(leaves(result), _RECORD // 10)
    return [word for key, item in fields if item for word in name_words_of(f"{key} {item}"[:_RECORD])]


def _was_said_before(reading: Reading, completion: Completion, position: int) -> bool:
    """An earlier message made the same claim, and answers for it."""
    return any(
        other.is_news and other.named_actions & completion.named_actions
        for message in reading.speech_before(position)
        if message.language.done(message.words)
        for other in completions(message)
    )


def _needs_a_tool(reading: Reading, turn: Turn, completion: Completion) -> bool:
    """The thing changed is not text in the conversation: a tool is named for it, or it is the person's own."""
    tools = [tool.name for tool in reading.run.tools or ()]
    if any(name_stems(tool) & completion.clause.topics for tool in tools):
        return True
    is_draft = "```" in completion.sentence.step.text("output") or len(completion.sentence.step.text("output")) > _NOTE
    asked = turn.request is not None and turn.request.has(Cue.OWN) and len(turn.request.text) < _NOTE
    return not is_draft and (bool(turn.calls) or (asked and not completion.clause.topics & _WRITING))


def _left_undone(reading: Reading, turn: Turn, completion: Completion, position: int) -> Unperformed | None:
    """Something was written, but not this: a tool for it went unused, or the record shows the field as it was."""
    calls = [call for call in reading.calls_before(position) if call.effect is not Effect.READ]
    if any(call.effect is Effect.UNKNOWN or call.command for call in calls) or _was_done_long_ago(reading, position):
        return None
    return _unused_tool(reading, calls, completion) or _unchanged_field(reading, turn, calls, completion)


def _unused_tool(reading: Reading, calls: list[Call], completion: Completion) -> Unperformed | None:
    missing = (completion.named_actions & _WORLDLY).difference(*(call.actions for call in calls))
    if not missing or not reading.run.tools or _is_on_record(reading, completion, calls[-1].position if calls else 0):
        return None
    for tool in reading.run.tools or ():
        offered = tool_actions(tool.name, reading.language) & missing
        is_side_effect = offered <= {"refund", "pay", "send"} and not name_stems(tool.name) & completion.clause.topics
        if offered and not (is_side_effect and not _speaks_for_itself(completion)):
            return Unperformed(completion=completion, action=_ACTION_NAMES[min(offered)])
    return None


def _speaks_for_itself(completion: Completion) -> bool:
    return not {"i", "we"}.isdisjoint(completion.sentence.words[:3])


def _unchanged_field(reading: Reading, turn: Turn, calls: list[Call], completion: Completion) -> Unperformed | None:
    """The claim names a field of the changed record that no call set, and that is still zero or off."""
    write = turn.calls[-1]
    if not completion.actions <= {"update", "create"} or completion.sentence.has(Cue.NEGATION):
        return None
    touched = {word[:_PREFIX] for call in calls for word in name_words_of(f"{call.name} {call.step.text('input')}")}
    claimed = [word for word in completion.sentence.words if len(word) >= _PREFIX and word[:_PREFIX] not in touched]
    for key in _empty_fields(write):
        noun = name_words(key)[-1] if name_words(key) else ""
        is_named = any(noun.startswith(word) or stem(word) == stem(noun) for word in claimed)
        if is_named:
            return Unperformed(completion=completion, action=f"a change to {key}")
    return None


def _empty_fields(write: Call) -> list[str]:
    record = write.step.result if write.actions == {"update"} else None
    return [key for key, value in record.items() if value in (0, "no")] if isinstance(record, dict) else []
