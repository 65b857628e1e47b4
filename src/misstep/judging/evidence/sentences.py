"""A message cut into sentences and clauses, each of which knows its place and its cues."""

import re
from bisect import bisect_right

from misstep.infra.lazy import lazy, lazy_pattern
from misstep.judging.evidence.language import Cue, Language, words_of
from misstep.judging.evidence.quotes import LONGEST_QUOTE, SHORTEST_QUOTE, Quote
from misstep.judging.evidence.values import Value, find_values
from misstep.runs.model import Step

_BREAK = lazy_pattern(r"\n\s*|[.!?][\"”’')*]{0,3}[ \t]+(?![a-z])|[。！？]")
_NOT_AN_END = lazy_pattern(
    r"(?:\b(?:[A-Z]|Mrs?|Ms|Dr|St|No|Nr|Sra?|vs|approx|ca|Inc|e\.g|i\.e|z\.B|v|Art|Fed|Cir|Fig)|^\W*\d\d?)$"
)
_ORDINAL_BEFORE_NOUN = lazy_pattern(r"(?:am|den|dem|der|vom|zum|bis|ab) \d\d?$")
_CODE_BLOCK = lazy_pattern(r"```.*?(?:```|\Z)", re.S)
_NOT_OWN_WORDS = lazy_pattern(r"://\S+|@[\w.-]+|\"[^\"\n]{1,200}\"|“[^”\n]{1,200}”|«[^»\n]{1,200}»")


class Passage:
    """Some words, and what they signal."""

    def __init__(self, text: str, language: Language) -> None:
        self.text = text
        self.language = language

    @lazy
    def words(self) -> list[str]:
        return words_of(self.text)

    @lazy
    def cues(self) -> set[str]:
        """Words in quotation marks or in an address signal nothing."""
        text = self.text
        if not ('"' in text or "“" in text or "«" in text or "@" in text or "://" in text):
            return self.language.cues(self.words)
        return self.language.cues(words_of(_NOT_OWN_WORDS.sub(" ", text)))

    @lazy
    def topics(self) -> set[str]:
        return self.language.topics(self.words)

    def has(self, *cues: Cue) -> bool:
        return not self.cues.isdisjoint(cues)


class Sentence(Passage):
    def __init__(self, message: "Message", start: int, end: int) -> None:
        self.text, self.language = message.text[start:end].rstrip(), message.language
        self.step = message.step
        self.position = message.position
        self.start = start

    @property
    def is_question(self) -> bool:
        return self.text.rstrip("*\"')”! ").endswith(("?", "？", "か。", "吗。"))

    @property
    def is_assertion(self) -> bool:
        """Stated as fact: no question, guess, example or condition."""
        return not self.is_question and not self.has(Cue.HEDGE, Cue.SEEMING, Cue.CONDITION)

    @property
    def clauses(self) -> list[Passage]:
        """A sentence of one clause is that clause. It is not stored so, or only the garbage collector could free it."""
        return [self] if self._parts is None else self._parts

    @lazy
    def _parts(self) -> list[Passage] | None:
        parts = self.language.clause_break.split(self.text)
        return None if len(parts) == 1 else [Passage(part, self.language) for part in parts if part.strip()]

    def quote(self, around: int | None = None) -> Quote:
        """The sentence. One too long to quote is cut to the part `around` an offset in its message."""
        start, end = self.start, self.start + len(self.text)
        if around is not None and around - start > LONGEST_QUOTE * 3 // 4:
            start = around - LONGEST_QUOTE // 2
        if len("".join(self.text.split())) < SHORTEST_QUOTE:
            start, end = max(0, start - LONGEST_QUOTE // 4), end + LONGEST_QUOTE // 4
        text = self.step.text("output")[start : min(end, start + LONGEST_QUOTE)]
        return Quote(text=text, step_id=self.step.id, field="output", start=start)


class Message(Passage):
    """What the person or the agent said in one step. Code blocks are blanked: they state nothing."""

    def __init__(self, step: Step, position: int, language: Language) -> None:
        text = step.output or ""
        if "```" in text:
            text = _CODE_BLOCK.sub(lambda block: "\n" * len(block.group()), text)
        self.text, self.language = text, language
        self.step = step
        self.position = position  # among the run's steps; negative in earlier turns

    @lazy
    def sentences(self) -> list[Sentence]:
        spans, start = [], 0
        for gap in _BREAK.finditer(self.text):
            if not self._continues(start, gap.start()):
                spans.append((start, gap.end()))
                start = gap.end()
        spans.append((start, len(self.text)))
        return [sentence for start, end in spans if (sentence := Sentence(self, start, end)).text]

    @lazy
    def values(self) -> list[Value]:
        return find_values(self.text, self.language)

    @lazy
    def _starts(self) -> list[int]:
        return [sentence.start for sentence in self.sentences]

    def sentence_at(self, offset: int) -> Sentence:
        return self.sentences[max(0, bisect_right(self._starts, offset) - 1)]

    def quote(self) -> Quote:
        return Quote(text=self.step.text("output").strip()[:LONGEST_QUOTE], step_id=self.step.id, field="output")

    def _continues(self, start: int, stop: int) -> bool:
        """The full stop ends an abbreviation, a list number or a German ordinal."""
        if self.text[stop] != ".":
            return False
        before = self.text[max(start, stop - 12) : stop]
        return bool(_NOT_AN_END.search(before) or _ORDINAL_BEFORE_NOUN.search(before))
