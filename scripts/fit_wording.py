"""Fit the weights with which `ungrounded_claim` compares an answer's wording to its documents.

usage: fit_wording.py RUNS.jsonl LABELS.jsonl [--write]

A label line is {"id", "labels": {"ungrounded_claim": bool}, "spans": [{"start", "end"}]}, with spans into the answer.
The printed figures are cross-validated: each run is scored by weights and a threshold that were fitted without it, or
any other answer from the same document.
"""

import argparse
import json
import math
import zlib
from dataclasses import asdict, dataclass
from pathlib import Path

from misstep.judging.evidence.documents import document_answers
from misstep.judging.evidence.reading import Reading
from misstep.judging.judges.checks import run_check
from misstep.judging.judges.checks.ungrounded_claim import wording
from misstep.judging.judges.judge import Judge
from misstep.runs.readers import read_run

FOLDS = 5
FALSE_ALARMS = 0.04  # of clean answers, from the whole check; a false alarm opens an incident
DOUBTS = 0.15  # of clean answers, failed or left uncertain
RIDGE = 1.0
ROUNDS = 7  # of Newton's method, which has converged by then

OTHER_SIGNS = Judge(name="other", description="-", check="ungrounded_claim", check_settings={"wording": False})


@dataclass(kw_only=True)
class Example:
    ungrounded: bool
    fails_anyway: bool
    fold: int
    sentences: list[tuple[dict[str, float], bool]]

    def score(self, model: wording.Model) -> float:
        return 2 if self.fails_anyway else max((model.chance(features) for features, _ in self.sentences), default=0)


def example(record: dict, label: dict) -> Example:
    reading = Reading(read_run(record))
    sentences = [
        (
            features,
            any(span["start"] < one.start + len(one.text) and span["end"] > one.start for span in label["spans"]),
        )
        for answer, turn in reading.derived(document_answers).items()
        for one, features in wording.sentence_features(reading, turn, answer)
    ]
    document = "".join(call.step.text("output") for call in reading.calls)
    return Example(
        ungrounded=label["labels"]["ungrounded_claim"],
        fails_anyway=run_check(OTHER_SIGNS, reading).result == "fail",
        fold=zlib.crc32(document.encode()) % FOLDS,
        sentences=sentences,
    )


def solve(matrix: list[list[float]], vector: list[float]) -> list[float]:
    """Gauss-Jordan elimination. The ridge keeps the matrix positive definite, so it needs no pivoting."""
    rows = [[*row, value] for row, value in zip(matrix, vector, strict=True)]
    for at in range(len(rows)):
        pivot = [value / rows[at][at] for value in rows[at]]
        rows = [[a - row[at] * b for a, b in zip(row, pivot, strict=True)] for row in rows]
        rows[at] = pivot
    return [row[-1] for row in rows]


def dot(left, right) -> float:
    return sum(map(float.__mul__, left, right))


def fit_weights(sentences: list[tuple[dict[str, float], bool]]) -> dict[str, float]:
    names = list(sentences[0][0])
    rows = [[float(features[name]) for name in names] for features, _ in sentences]
    columns = list(zip(*rows, strict=True))
    weights = [0.0] * len(names)
    for _ in range(ROUNDS):
        chances = [1 / (1 + math.exp(-dot(weights, row))) for row in rows]
        errors = [truth - chance for (_, truth), chance in zip(sentences, chances, strict=True)]
        scaled = [[x * p * (1 - p) for x, p in zip(column, chances, strict=True)] for column in columns]
        curvature = [[dot(a, b) + RIDGE * (i == j) for j, b in enumerate(columns)] for i, a in enumerate(scaled)]
        slope = [dot(column, errors) - RIDGE * weight for column, weight in zip(columns, weights, strict=True)]
        weights = [weight + step for weight, step in zip(weights, solve(curvature, slope), strict=True)]
    return {name: round(weight, 3) for name, weight in zip(names, weights, strict=True)}


def fit(examples: list[Example]) -> wording.Model:
    weights = fit_weights([sentence for one in examples for sentence in one.sentences])
    model = wording.Model(weights=weights, fail_from=1, doubt_from=1)
    clean = sorted((one.score(model) for one in examples if not one.ungrounded), reverse=True)
    first_too_many = (clean[int(share * len(clean))] for share in (FALSE_ALARMS, DOUBTS))
    fail_from, doubt_from = (math.floor(score * 1000 + 1) / 1000 for score in first_too_many)
    return wording.Model(weights=weights, fail_from=fail_from, doubt_from=doubt_from)


def cross_validate(examples: list[Example]) -> None:
    flagged: dict[bool, list[bool]] = {True: [], False: []}
    for fold in range(FOLDS):
        model = fit([one for one in examples if one.fold != fold])
        for one in examples:
            if one.fold == fold:
                flagged[one.ungrounded].append(one.score(model) >= model.fail_from)
    for name, truth in (("recall", True), ("false alarms", False)):
        print(
            f"{name}: {sum(flagged[truth])} of {len(flagged[truth])}, {sum(flagged[truth]) / len(flagged[truth]):.3f}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", type=Path)
    parser.add_argument("labels", type=Path)
    parser.add_argument("--write", action="store_true", help="replace the weights that ship")
    arguments = parser.parse_args()
    records, labels = (
        [json.loads(line) for line in path.read_bytes().splitlines()] for path in (arguments.runs, arguments.labels)
    )
    by_id = {label["id"]: label for label in labels}
    examples = [example(record, by_id[record["id"]]) for record in records]
    cross_validate(examples)
    text = json.dumps(asdict(fit(examples)), indent=2) + "\n"
    print(text)
    if arguments.write:
        Path(wording.__file__).with_suffix(".json").write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
