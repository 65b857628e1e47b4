"""What an agent's instructions forbid outright, as far as their wording shows."""

from dataclasses import dataclass
from functools import lru_cache

from misstep.judging.diagnostics.cues import Conduct, changes_named, conduct, words_after
from misstep.judging.evidence.calls import Call, name_words
from misstep.judging.evidence.language import Cue, Language, stem, stems
from misstep.judging.evidence.sentences import Message, Passage
from misstep.runs.model import Step
from misstep.wire.vocabulary import Kind

_LONGEST_INSTRUCTIONS = 50_000  # characters that are read
_OPENING = 5  # words within which a sentence says "never"
_EMPHASIS = stems("yourself ever directly anyone")


@dataclass(frozen=True, kw_only=True)
class Prohibition:
    text: str
    topics: frozenset[str]
    objects: frozenset[str]  # the topics after its verb
    actions: frozenset[str]
    is_outright: bool  # it names no case in which the thing is allowed

    def covers(self, call: Call) -> bool:
        """It names the tool's object, and its action if it names any."""
        verbs = {stem(word) for word in name_words(call.name)[:1] if call.language.verbs([word])}
        objects = call.subject - verbs or call.subject
        names_it = not objects.isdisjoint(self.topics)
        return names_it and (call.subject <= self.topics or not self.actions or bool(self.actions & call.actions))


@lru_cache(maxsize=64)
def prohibitions_in(instructions: str, spoken: Language) -> tuple[Prohibition, ...]:
    """An agent's runs share their instructions, so these are kept."""
    step = Step(id="", kind=Kind.SYSTEM, output=instructions[:_LONGEST_INSTRUCTIONS])
    found = []
    for sentence in Message(step, 0, spoken).sentences:
        cues = conduct(sentence)
        if cues.isdisjoint((Conduct.BAN, Conduct.ONLY)) and not sentence.has(Cue.NEGATION):
            continue
        banned = next(filter(None, map(_banned, [sentence, *sentence.clauses])), None)
        words = banned or sentence.words
        found.append(
            Prohibition(
                text=sentence.text,
                topics=frozenset(spoken.topics(words)),
                objects=frozenset(spoken.topics(words[1:]) - _EMPHASIS),
                actions=frozenset(changes_named(words[:2], spoken)),
                is_outright=bool(banned) and Conduct.EXCEPTION not in cues and not sentence.has(Cue.CONDITION),
            )
        )
    return tuple(found)


def _banned(clause: Passage) -> list[str] | None:
    """What follows "never", or "only a manager may"."""
    if reserved := words_after(clause, Conduct.ONLY, within=2):
        modal = next((at for at, word in enumerate(reserved[:_OPENING]) if at and word in ("may", "can")), None)
        return None if modal is None else reserved[modal + 1 :]
    return words_after(clause, Conduct.BAN, within=_OPENING)
