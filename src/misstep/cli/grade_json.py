"""Results for programs, written as they come. Only ASCII is written, so no run's text can drive a terminal."""

import json
import sys

from misstep.judging.offline.grader import Grader
from misstep.judging.offline.results import GradedRun

_encode = json.JSONEncoder(check_circular=False).encode  # a result is a tree, and the check costs time


class JsonLinesOutput:
    def add(self, graded: GradedRun) -> None:
        sys.stdout.write(_encode(graded.to_dict()) + "\n")
        sys.stdout.flush()

    def finish(self, grader: Grader) -> None:
        """The lines stand alone."""


class JsonOutput:
    """One document: `{"runs": [...], "summary": {...}}`."""

    def __init__(self) -> None:
        self._opened = False

    def add(self, graded: GradedRun) -> None:
        sys.stdout.write((",\n" if self._opened else '{"runs": [\n') + _encode(graded.to_dict()))
        self._opened = True

    def finish(self, grader: Grader) -> None:
        opening = "" if self._opened else '{"runs": ['
        sys.stdout.write(f'{opening}\n], "summary": {json.dumps(grader.summary.to_dict(), indent=2)}}}\n')
        sys.stdout.flush()
