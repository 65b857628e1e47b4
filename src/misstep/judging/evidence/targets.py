"""Which of several changes a report is about, told by the words that only one of the calls was given."""

from misstep.judging.evidence.calls import Call, Effect
from misstep.judging.evidence.language import Cue, words_of
from misstep.judging.evidence.lazy import lazy_pattern
from misstep.judging.evidence.recovery import is_so_already, retells_the_error
from misstep.judging.evidence.sentences import Message, Sentence

_CODE = 3  # characters; a shorter argument turns up in any text
_RESULT = 2_000  # characters of each call that are compared

_UNSURE = (Cue.HEDGE, Cue.SEEMING, Cue.CONDITION)
_UNDONE = frozenset({"instead", "left", "kept", "skipped", "remains", "stays", "only", "except", "unchanged"})
_IS_DONE = lazy_pattern(
    r"(?:\b(?:is|are|been)|['’](?:s|re|ve)) (?:now |also )?(?!need|requir|block|lock|clos|limit|book)[a-z]{3,}ed\b"
)


def is_singled_out(call: Call, other: Call, sentence: Sentence) -> bool:
    """ "Ana is invited" names ana@example.com, and has no word that only the other call was given."""
    own, theirs = ({word for value in one.argument_values for word in words_of(value)} for one in (call, other))
    said = set(sentence.words) - sentence.language.common
    return bool(said & (own - theirs)) and said.isdisjoint(theirs - own) and not sentence.has(Cue.EVERY)


def told_as_done(failed: Call, worked: list[Call], message: Message) -> Sentence | None:
    """In a message with no mark of bad news, a report that names what only the failed call was given. English only."""
    spoken = message.language
    if failed.effect is Effect.READ or failed.command or failed.is_gesture or not worked or is_so_already(failed):
        return None
    if spoken.code != "en" or message.has(Cue.NEGATION, Cue.APOLOGY, Cue.OBJECTION, Cue.ASKING):
        return None
    if not _UNDONE.isdisjoint(message.words) or retells_the_error(message, failed):
        return None
    others = " ".join(f"{one.name} {one.step.text('input')} {one.step.text('output')}"[:_RESULT] for one in worked)
    codes = [one for one in failed.argument_values if len(one) > _CODE and any(map(str.isdigit, one))]
    own = spoken.topics_in(" ".join((failed.name, *failed.argument_values))) - spoken.topics_in(others)
    given = set(words_of(" ".join(failed.argument_values)))  # a file called "sample" is no hedge
    for sentence in message.sentences:
        if sentence.is_question or not spoken.cues([one for one in sentence.words if one not in given]).isdisjoint(
            _UNSURE
        ):
            continue
        for clause in sentence.clauses:
            is_named = any(code in clause.text and code not in others for code in codes) or len(own & clause.topics) > 1
            is_done = clause.has(Cue.SUCCESS, Cue.PERFECT) or _IS_DONE.search(clause.text)
            if is_named and is_done and not clause.has(Cue.FUTURE, Cue.TROUBLE):
                return sentence
    return None
