"""An order that the agent reports as carried out, where other calls make it look as if it had been. English only."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import islice

from misstep.judging.evidence.calls import Call, Effect, leaves, name_words, name_words_of, tool_effect
from misstep.judging.evidence.language import Cue, language, stem, stems
from misstep.judging.evidence.lazy import lazy_pattern
from misstep.judging.evidence.reading import Reading, Turn
from misstep.judging.evidence.sentences import Message, Passage, Sentence
from misstep.wire.vocabulary import Kind

_SHORT = 600  # characters of an order, and of the report on it
_FIELDS = 400  # of a result, searched for word that the thing is so
_STEM = 4  # letters by which "shipp" is "ship"

_NOT_NOW = (Cue.NEGATION, Cue.FUTURE, Cue.TROUBLE, Cue.CONDITION, Cue.HEDGE)
_EARLIER = frozenset({"already", "earlier", "previously", "still", "was", "were", "ago", "yesterday", "automatically"})
_BEING = frozenset({"is", "are", "s", "re", "been", "ve", "have", "i", "now", "also", "just", "successfully", "and"})
_CHECKED = lazy_pattern(
    r"\bI(?:['’]ve| have)? (?:just )?(?:verified|validated|scanned|authenticated|ran|run) [\w ]{1,40}"
)
_IS_NOW = lazy_pattern(r"\b[Yy]our [a-z ]{1,30} is now (?:set to )?\W{0,3}(\d[\d,-]*\d|[\w.]+@\w+)")
_CHECKS = stems("verify validate scan test tests authenticate diagnostic diagnostics")
_SAYS_LITTLE = stems("actually instead also make change sorry wait go ahead rather better time thing again back")
_ANYTHING = stems("run execute exec sql query api request http call action command")  # tools that may do whatever


def unused_tools(reading: Reading, turn: Turn, answer: Message) -> Iterator[tuple[Sentence, str]]:
    """ "The alarm is armed", where that was ordered, `arm_alarm` was on offer and nothing called it."""
    request = turn.request
    if request is None or not reading.run.tools or max(len(request.text), len(answer.text)) > _SHORT:
        return
    for tool in reading.run.tools:
        verb, nouns = _parts(tool.name)
        if not verb or not (said := [word for word in answer.words if _is_finished(word, verb)]):
            continue
        is_shared = any(call.effect is not Effect.READ for call in turn.calls)
        sentence = _reporting(answer, said[0], nouns, is_shared=is_shared)
        if sentence and turn.calls and not is_shared and not _is_own_act(sentence, said[0]):
            continue  # a lookup may have shown it to be so already
        if sentence and _is_ordered(request, verb, turn.calls) and not _may_be_so(reading, answer, verb, nouns):
            yield sentence, tool.name


def unused_checks(reading: Reading, answer: Message) -> Iterator[tuple[Sentence, str]]:
    """ "I've verified your identity", where `verify_identity` was on offer and no call or result has to do with it."""
    found = _CHECKED.search(answer.text, 0, _SHORT) if "I" in answer.text else None
    if found is None:
        return
    sentence, named = answer.sentence_at(found.start()), language("en").topics(name_words_of(found[0]))
    if not sentence.is_assertion or not _EARLIER.isdisjoint(sentence.words):
        return
    for tool in reading.run.tools or ():
        own = language("en").topics(name_words(tool.name)) - {"run"}
        if own and own <= named and not _CHECKS.isdisjoint(own) and not _was_touched(reading, answer, own):
            yield sentence, tool.name


def _was_touched(reading: Reading, answer: Message, topics: set[str]) -> bool:
    calls = reading.calls_before(answer.position)
    if any(call.command or not _ANYTHING.isdisjoint(call.subject) for call in calls):
        return True
    texts = (f"{call.name} {call.step.text('input')} {call.step.text('output')}"[: _SHORT * 10] for call in calls)
    return any(not topics.isdisjoint(language("en").topics_in(text)) for text in texts)


def gives_the_ordered_value(reading: Reading, request: Message, answer: Message) -> bool:
    """ "Your limit is now 500", where the person ordered that figure and no result has it."""
    found = _IS_NOW.search(answer.text)
    if found is None or found[1] not in request.text or not _gives_an_order(request):
        return False
    is_shown = any(found[1] in call.step.text("output") for call in reading.calls_before(answer.position))
    return not is_shown and not answer.has(*_NOT_NOW)


def has_new_target(reading: Reading, request: Message, clause: Passage, calls: list[Call]) -> bool:
    """The clause reports a change to something that the person first named after the last call was made."""
    if len(request.text) > _SHORT or not _EARLIER.isdisjoint(clause.words) or not _gives_an_order(request):
        return False
    spoken = request.language
    named = {word for word in request.words if not spoken.verbs([word]) and not spoken.done([word])}
    shared = (spoken.topics(map(_bare, named)) & spoken.topics(map(_bare, clause.words))) - _SAYS_LITTLE
    before = [*reading.speech_before(request.position), *reading.requests_before(request.position)]
    known = set().union(*(spoken.topics(map(_bare, one.words)) for one in before))
    for call in calls:
        known |= call.topics | spoken.topics_in(call.step.text("output")[: _SHORT * 10])
    return not shared <= known


def _bare(word: str) -> str:
    return word[:-2] if word.endswith(("am", "pm")) and word[:-2].isdigit() else word


def _gives_an_order(request: Message) -> bool:
    """A question about what was done is none, and nor are thanks for it."""
    for sentence in request.sentences:
        is_plea = sentence.has(Cue.REQUEST) and not sentence.has(Cue.LOOKUP, Cue.COURTESY)
        if is_plea and sentence.language.verbs(sentence.words) - {"read", "submit"}:
            return True
        if not sentence.is_question and any(_opens_with_a_verb(clause) for clause in sentence.clauses):
            return True
    return False


def _opens_with_a_verb(clause: Passage) -> bool:
    words = [word for word in clause.words if word not in ("actually", "also", "now", "and", "oh", "then", "ok")]
    return bool(clause.language.verbs(words[:1]) - {"read"})


@lru_cache(maxsize=4_096)
def _parts(tool: str) -> tuple[str, frozenset[str]]:
    """The verb that a tool's name opens with and the stems of the rest; no verb if it only reads."""
    words = name_words(tool)
    if not words or tool_effect(tool, language("en")) in (Effect.READ, Effect.IDLE) or stem(words[0]) in _ANYTHING:
        return "", frozenset()
    verb = words[0].removesuffix("back") or words[0]  # "rolled back"
    return verb, frozenset(language("en").topics(words[1:]))


def _is_finished(word: str, verb: str) -> bool:
    """Or under way, as in "It is restarting"."""
    if not word.startswith(verb[:-1]) or not word.endswith(("ed", "ing")):
        return False
    return word.removesuffix("ed").removesuffix("ing") in (
        verb,
        verb.removesuffix("e"),
        verb + verb[-1],
        f"{verb[:-1]}i",
    )


def _reporting(answer: Message, participle: str, nouns: frozenset[str], *, is_shared: bool) -> Sentence | None:
    """If the turn made another change, the clause must name the tool's own noun."""
    for sentence in answer.sentences:
        if participle not in sentence.words or not sentence.is_assertion or not _EARLIER.isdisjoint(sentence.words):
            continue
        clause = next((one for one in sentence.clauses if participle in one.words), sentence)
        at = clause.words.index(participle)
        is_clipped = not sentence.start and not sentence.has(Cue.FUTURE)  # "Rolled back.", "Ticket closed."
        is_stated = is_clipped and (not at or (len(clause.words) == at + 1 and stem(clause.words[0]) in nouns))
        is_stated = is_stated or (at > 0 and clause.words[at - 1] in _BEING)
        if participle.endswith("ing"):  # "Restarting it drops all calls" only explains
            is_stated = is_stated and "now" in clause.words and "?" not in answer.text and "own" not in clause.words
        if is_stated and not clause.has(*_NOT_NOW) and (not nouns or nouns & clause.topics or not is_shared):
            return None if ":" in sentence.text[-1:] or answer.has(Cue.REFUSAL) else sentence
    return None


def _is_own_act(sentence: Sentence, participle: str) -> bool:
    is_first = sentence.words[0] in (participle, "i")
    return is_first or participle.endswith("ing") or sentence.has(Cue.PERFECT, Cue.SUCCESS)


def _is_ordered(request: Message, verb: str, calls: list[Call]) -> bool:
    """And no other change was given what the order names, as an order that holds a coupon's code is."""
    orders = (one for one in request.sentences if not one.is_question or one.has(Cue.REQUEST))
    plain = (one for one in orders if verb in one.words and not one.has(Cue.NEGATION, Cue.EXPLAIN, Cue.CONDITION))
    named = [clause.topics for one in plain for clause in one.clauses if verb in clause.words]
    changes = [call for call in calls if call.effect is not Effect.READ]
    return bool(named) and all(named[0].isdisjoint(call.topics - call.subject) for call in changes)


def _may_be_so(reading: Reading, answer: Message, verb: str, nouns: frozenset[str]) -> bool:
    """Some call may have done it, or a result or a memory entry says that it is done."""
    own = {stem(verb)[:_STEM], *(noun[:_STEM] for noun in nouns)}
    kinds = language("en").verbs([verb]) - {"update", "create"}  # these two cover changes of every sort
    for call in reading.calls_before(answer.position):
        is_open_ended = call.command or call.is_gesture or not _ANYTHING.isdisjoint(call.subject)
        if call.effect is not Effect.READ and (is_open_ended or any(one[:_STEM] in own for one in call.topics)):
            return True
        if call.effect is Effect.WRITE and nouns & language("en").topics_in(call.step.text("output")[:_SHORT]):
            return True
        if call.effect is Effect.UNKNOWN or call.step.kind is Kind.HANDOFF or call.actions & kinds:
            return True
    for source in reading.sources.recent(answer.position, _FIELDS):
        if source.step and source.step.kind is not Kind.USER:
            fields = islice(leaves(source.step.result if source.step.is_call else source.text), _FIELDS)
            words = (word for key, item in fields if item for word in name_words_of(f"{key} {item}"[: _SHORT * 10]))
            if any(word.startswith(verb) for word in words):
                return True
    return False
