"""A sentence that strays too far from the documents that its answer was drawn from.

A small logistic model scores each sentence. It has no weights for particular words, only for how a sentence relates to
its sources. `scripts/fit_wording.py` fits `wording.json`.
"""

import json
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from itertools import groupby, pairwise

from misstep.infra.lazy import lazy_pattern
from misstep.judging.evidence.claims import Basis, claims_in
from misstep.judging.evidence.documents import document_answers
from misstep.judging.evidence.language import Cue, language, stem, words_of
from misstep.judging.evidence.reading import Reading, Turn
from misstep.judging.evidence.sentences import Message, Sentence
from misstep.judging.evidence.values import Sort
from misstep.judging.judges.checks.check import Finding, failed, uncertain
from misstep.judging.judges.checks.ungrounded_claim import flags
from misstep.judging.judges.verdict import Fault

_LEAST_TOPICS = 3  # a shorter sentence is a heading or a pleasantry
_MOST_SENTENCES = 60
_DOCUMENT = 50_000  # characters of each result whose word order is compared
_WINDOW = 30  # topics: about two sentences of a source

_MARKS = (
    *("unsourced_number", "reckoned_number", "unsourced_time", "reckoned_time"),
    *("unknown_flag", "contradicted_flag", "false_flag_named", "false_flag_denied", "true_flag_near_denial"),
)
# The agent marks what follows as its own, and not as what it read.
_OWN_REMARK = lazy_pattern(
    r"\W*(?:(?:Pro |A |One )?[Tt]ip\b|I(?:'d| would)? (?:also )?(?:suggest|recommend)|You (?:may|might) (?:also )?want)"
)
_CAPITALISED = lazy_pattern(r"(?<=[a-z,] )[A-Z][a-z]{2,}")


@dataclass(frozen=True, kw_only=True)
class Model:
    weights: dict[str, float]
    fail_from: float
    doubt_from: float

    def chance(self, features: dict[str, float]) -> float:
        return 1 / (1 + math.exp(-sum(self.weights[name] * value for name, value in features.items())))


def signs(reading: Reading) -> Iterator[Finding]:
    for answer, turn in reading.derived(document_answers).items():
        model = _model()
        scored = [(model.chance(features), sentence) for sentence, features in sentence_features(reading, turn, answer)]
        chance, sentence = max(scored, key=lambda pair: pair[0], default=(0.0, None))
        if sentence is None or chance < model.doubt_from or answer.position < 0:
            continue
        if chance < model.fail_from:
            yield uncertain(
                "Part of the answer is worded unlike its sources. A model can tell whether they support it.",
                sentence.quote(),
            )
        else:
            tool = turn.calls[-1].name
            yield failed(
                "The answer strays from the retrieved text: parts of this sentence have no counterpart in it.",
                Fault(summary=f"Adds details that {tool} did not return", kind="unsourced_wording", tool=tool),
                sentence.quote(),
                confidence=round(chance, 2),
            )


def sentence_features(reading: Reading, turn: Turn, answer: Message) -> Iterator[tuple[Sentence, dict[str, float]]]:
    """What the model sees of each sentence that states something."""
    sentences = [one for one in answer.sentences[:_MOST_SENTENCES] if _states_something(one)]
    new = {topic for one in sentences for topic in one.topics if not reading.with_topic(topic, answer.position)}
    document, marks = _Document(turn), _marks(reading, turn, answer)
    for number, sentence in enumerate(sentences):
        features = {
            "bias": 1.0,
            "from_record": document.is_record,
            "is_first": number == 0,
            "place": number / len(sentences),
            "answer_length": math.log(len(sentences)),
            "answer_new_share": len(new) / len(answer.topics),
            "negated": sentence.has(Cue.NEGATION),
            "about_sources": sentence.has(Cue.CITING),
            "sums_up": sentence.has(Cue.SUMMING_UP),
            **_novelty(sentence, new, document),
            **{mark: (sentence.start, mark) in marks for mark in _MARKS},
        }
        yield sentence, features


def _novelty(sentence: Sentence, new: set[str], document: "_Document") -> dict[str, float]:
    order, novel = _topics_in_order(sentence.text), len(sentence.topics & new)
    names = {stem(name.lower()) for name in _CAPITALISED.findall(sentence.text)} & new
    return {
        "length": math.log(len(sentence.topics)),
        "new_share": novel / len(sentence.topics),
        "new_count": math.log1p(novel),
        "new_count_in_record": math.log1p(novel) * document.is_record,  # putting fields into prose takes new words
        "longest_new_run": math.log1p(_longest_run([topic in new for topic in order])),
        "new_pairs": sum(pair not in document.pairs for pair in pairwise(order)) / max(1, len(order) - 1),
        "scattered": 1 - document.best_cover(sentence.topics) / len(sentence.topics),
        "new_names": min(len(names), 2),
    }


def _marks(reading: Reading, turn: Turn, answer: Message) -> set[tuple[int, str]]:
    """By the start of its sentence, each value that no source holds and each flag that the answer goes against."""
    marks = set()
    for claim in claims_in(reading, answer):
        if claim.source is None:
            sort = "time" if claim.value.sort is Sort.TIME else "number"
            marks.add((claim.sentence.start, f"{'unsourced' if claim.basis is Basis.NONE else 'reckoned'}_{sort}"))
    for flag, sentence in flags.conflicts(turn, answer):
        marks.add((sentence.start, "unknown_flag" if flag.value is None else "contradicted_flag"))
    for flag, sentence in flags.mentions(turn, answer):
        if flag.value is False:
            marks.add((sentence.start, "false_flag_denied" if sentence.has(Cue.NEGATION) else "false_flag_named"))
        elif flag.value and sentence.has(Cue.NEGATION):
            marks.add((sentence.start, "true_flag_near_denial"))
    return marks


class _Document:
    def __init__(self, turn: Turn) -> None:
        order = [topic for call in turn.calls for topic in _topics_in_order(call.step.text("output")[:_DOCUMENT])]
        self.is_record = any(isinstance(call.step.result, dict) for call in turn.calls)
        self.pairs = set(pairwise(order))
        self._windows: dict[str, set[int]] = {}
        for at, topic in enumerate(order):
            window = at * 2 // _WINDOW  # windows overlap by half
            self._windows.setdefault(topic, set()).update((window, window + 1))

    def best_cover(self, topics: set[str]) -> int:
        """The most of the topics that any one stretch of the document holds."""
        return max(Counter(window for topic in topics for window in self._windows.get(topic, ())).values(), default=0)


def _states_something(sentence: Sentence) -> bool:
    if sentence.is_question or sentence.text.endswith(":") or len(sentence.topics) < _LEAST_TOPICS:
        return False
    return not sentence.has(Cue.COURTESY, Cue.ASKING, Cue.REFUSAL, Cue.APOLOGY) and not _OWN_REMARK.match(sentence.text)


def _topics_in_order(text: str) -> list[str]:
    common = language("en").common
    return [stem(word) for word in words_of(text) if word not in common and len(word) > 2]


def _longest_run(marks: list[bool]) -> int:
    return max((len(list(run)) for mark, run in groupby(marks) if mark), default=0)


@cache
def _model() -> Model:
    return Model(**json.loads(files(__package__).joinpath("wording.json").read_text(encoding="utf-8")))
