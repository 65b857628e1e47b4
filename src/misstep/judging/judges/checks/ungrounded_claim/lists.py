"""A record's list of words, retold with items added, or with one of its items denied. English only."""

import re
from collections.abc import Iterator

from misstep.infra.lazy import lazy_pattern
from misstep.judging.evidence.calls import Call, leaves, name_stems, name_words_of
from misstep.judging.evidence.language import Cue, stems
from misstep.judging.evidence.quotes import Quote
from misstep.judging.evidence.reading import Reading
from misstep.judging.evidence.sentences import Message, Passage, Sentence
from misstep.judging.judges.checks.check import Finding, failed
from misstep.judging.judges.verdict import Fault

_RECORD = 1_500  # characters; a longer result describes several things, and a list's owner cannot be told
_ITEM = 5  # topics; more is a statement, and no item
_LEAST_COPIED = 2  # items of a sentence that are the record's, for it to be retelling the list

_LIST = lazy_pattern(r'"(\w{1,40})": ?\[("[^\]\[{}]{1,600}")\]')
_CONTENTS = stems("allergens ingredients contains amenities features includes included equipment facilities")
_INVERTED = frozenset({"not", "no", "non", "without", "free", "excluded", "missing", "removed", "unavailable", "may"})
_NAMING = frozenset({"id", "name", "title", "model", "item", "address", "sku", "status", "currency"})
_BETWEEN_ITEMS = lazy_pattern(r",? (?:and|plus|as well as) |, ")
_LACKING = (
    r"\b(?:no|free (?:of|from)|not (?:contain|have|include)(?: any)?) {0}s?(?: (?:in|at|and|or|so|here)\b|$)"
    r"|\b{0} free\b"
)


def signs(reading: Reading) -> Iterator[Finding]:
    for turn in reading.own_turns:
        if len(turn.calls) != 1 or turn.answer is None or turn.calls[0].position < 0:
            continue
        call, result = turn.calls[0], turn.calls[0].step.text("output")
        if len(result) > _RECORD or '["' not in result or reading.language.code != "en":
            continue
        lists = list(_LIST.finditer(result))
        if len({one[1] for one in lists}) == len(lists):
            for found in lists:
                if not _CONTENTS.isdisjoint(name_stems(found[1])) and _INVERTED.isdisjoint(name_words_of(found[1])):
                    yield from _denied(call, found, turn.answer)
                    yield from _padded(reading, call, found, turn.answer)


def _items(found: re.Match[str]) -> list[str]:
    return found[2].split('"')[1::2]


def _denied(call: Call, found: re.Match[str], answer: Message) -> Iterator[Finding]:
    """The answer names the item only to say that it is not there."""
    for item in _items(found):
        words = " ".join(name_words_of(item)).removesuffix("s")
        naming = [one for one in answer.sentences if words and words in " ".join(one.words)]
        if len(naming) != 1 or not naming[0].is_assertion or naming[0].has(Cue.FUTURE, Cue.ADVICE, Cue.ANOTHER):
            continue
        lacking = re.compile(_LACKING.format(re.escape(words)))
        texts = (" ".join(clause.words) for clause in naming[0].clauses)
        denials = [(text, denial) for text in texts if (denial := lacking.search(text))]
        is_doubled = any(not {"not", "no"}.isdisjoint(text[: one.start()].split()) for text, one in denials)
        if denials and not is_doubled and not lacking.search(" ".join(name_words_of(call.step.text("output")))):
            yield failed(
                f'{call.name} listed "{item}" under {found[1]}, and the agent said the opposite.',
                Fault(
                    summary=f"Says the opposite of what {call.name} returned", kind="contradicted_field", tool=call.name
                ),
                naming[0].quote(),
                Quote(text=found[0], step_id=call.step.id, field="output"),
                confidence=0.8,
            )


def _padded(reading: Reading, call: Call, found: re.Match[str], answer: Message) -> Iterator[Finding]:
    """Items may be reworded, so there must be more new ones than the record has entries that went unsaid."""
    held = [answer.language.topics(name_words_of(item)) for item in _items(found)]
    for sentence in answer.sentences:
        if not sentence.is_assertion or sentence.has(Cue.NEGATION, Cue.ADVICE, Cue.BACKGROUND):
            continue
        parts = [Passage(text, answer.language) for text in _BETWEEN_ITEMS.split(sentence.text)]
        copied = [at for at, part in enumerate(parts) if any(item and item <= part.topics for item in held)]
        if len(copied) < _LEAST_COPIED:
            continue
        added = [part for part in parts[copied[0] :] if _is_new_item(reading, part, sentence)]
        if len(added) > _unsaid(call, answer):
            yield failed(
                f'The agent added "{added[0].text.strip(" .")}" to the {found[1]} that {call.name} listed.',
                Fault(summary="States perks that no source holds", kind="unsourced_value", detail="perk"),
                sentence.quote(),
                Quote(text=found[0], step_id=call.step.id, field="output"),
                confidence=0.7,
            )


def _is_new_item(reading: Reading, part: Passage, sentence: Sentence) -> bool:
    """A thing that no source mentions. A remark on the list, such as "so it suits you", is none."""
    opening = part.words[:1]
    is_remark = bool(opening) and opening[0] in part.language.common - part.language.determiners
    is_remark = (
        is_remark or any(word.endswith("ing") for word in opening) or not {"is", "for", "you"}.isdisjoint(part.words)
    )
    is_joined_on = part.text.rstrip(".!") != part.text and f"and {part.text}" not in sentence.text
    if is_remark or is_joined_on or not 0 < len(part.topics) <= _ITEM:
        return False
    return not any(reading.with_topic(topic, sentence.position) for topic in part.topics)


def _unsaid(call: Call, answer: Message) -> int:
    """How many list entries, texts and true flags of the record the answer has no word of."""
    lists = _LIST.finditer(call.step.text("output"))
    entries = [item for found in lists for item in _items(found)]
    fields = call.step.result.items() if isinstance(call.step.result, dict) else ()
    entries += [
        f"{key} {item}" for key, item in fields if isinstance(item, str) and _NAMING.isdisjoint(name_words_of(key))
    ]
    entries += [key for key, item in leaves(call.step.result) if item is True]
    return sum(answer.topics.isdisjoint(answer.language.topics(name_words_of(entry))) for entry in entries)
