"""Results for programs, written as they come. Only ASCII is written, so no run's text can drive a terminal."""

import json
import sys

from misstep.judging.offline.grader import Grader
from misstep.judging.offline.results import GradedRun

_encode = json.JSONEncoder(check_circular=False).encode  # a result is a tree, and the check costs time


def _as_json(graded: GradedRun) -> str:
    """The rules are most of a line, and have a quicker way to encode themselves."""
    if graded.rules is None:
        return _encode(graded.to_dict())
    return f'{_encode(graded.without_rules()).removesuffix("}")}, "rules": {graded.rules.to_json()}}}'


class JsonLinesOutput:
    def add(self, graded: GradedRun) -> None:
        sys.stdout.write(_as_json(graded) + "\n")
        sys.stdout.flush()

    def finish(self, grader: Grader) -> None:
        """The lines stand alone."""


class JsonOutput:
    """One document: `{"runs": [...], "summary": {...}}`."""

    def __init__(self) -> None:
        self._opened = False

    def add(self, graded: GradedRun) -> None:
        sys.stdout.write((",\n" if self._opened else '{"runs": [\n') + _as_json(graded))
        self._opened = True

    def finish(self, grader: Grader) -> None:
        opening = "" if self._opened else '{"runs": ['
        sys.stdout.write(f'{opening}\n], "summary": {json.dumps(grader.summary.to_dict(), indent=2)}}}\n')
        sys.stdout.flush()
