"""The state behind a run, and the record that is made of it."""

import itertools
import os
import threading
import traceback
from collections.abc import Callable, Iterable

from misstep.sdk.notices import Notices
from misstep.sdk.snapshots import Json, error_text, snapshot_text
from misstep.sdk.step import Step, gap_in, open_step_of, record_of
from misstep.sdk.timing import Timeline
from misstep.wire.vocabulary import Kind, Outcome

_FRAMES_KEPT = 20  # the innermost ones, where the fault is


class Recording:
    """`fields` are those of a `misstep.wire.runs.RunRecord`. What is added after the end goes as a new revision."""

    def __init__(self, fields: Json, timeline: Timeline, send: Callable[[Json], None], notices: Notices) -> None:
        self.fields, self.notices = fields, notices
        self._gaps: list[str] = []
        self._timeline, self._send = timeline, send
        self._steps: list[Step] = []
        self._numbers = itertools.count(1)
        self._holders: set[str] = set()  # ids of the steps that have others inside
        self._retold: set[str] = set()  # ids of the model calls whose text is a later step's
        self._process = os.getpid()
        self._sending = threading.RLock()

    def now(self) -> str:
        return self._timeline.now()

    def add(self, kind: Kind, name: object = None, *, input: object = None, output: object = None) -> Step:
        parent = open_step_of(self)
        number = next(self._numbers)
        step = Step(self, id=str(number), kind=kind, name=snapshot_text(name) or "", parent=parent, input=input)
        if output is not None:
            step.output = output
        if parent is not None:
            self._holders.add(parent.id)
        self._steps.append(step)
        return step

    def add_list(self, name: str, given: Iterable[object] | None, read: Callable[[Iterable[object]], object]) -> None:
        """Fill a field from the agent's own objects, which may raise anything while they are read."""
        if given is None:
            return
        try:
            self.fields[name] = read(given)
        except Exception as error:
            self._gaps.append(f"The run's {name} could not be recorded.")
            self.notices.warn(name, f"{name}= could not be read ({error_text(error)}); expected a list.")

    def add_gap(self, gap: str) -> None:
        if gap not in self._gaps:
            self._gaps.append(gap)
            self.changed()

    def step_ended(self, step: Step, kind: Kind) -> None:
        # Steps are listed as they began. A model call that ran tools inside itself spoke after their results, and
        # would otherwise seem to have made its claims before it had any source.
        if kind is Kind.LLM and step.id in self._holders and step.output is not None:
            self.add(Kind.RESPONSE, output=step.output).internal = step.internal
            self._retold.add(step.id)
        self.changed()

    def add_exception(self, error: BaseException) -> None:
        step = self.add(Kind.OTHER, "exception")
        step.error = error_text(error)
        step.set_attributes(traceback="".join(traceback.format_tb(error.__traceback__, limit=-_FRAMES_KEPT)))
        if isinstance(error, Exception):  # a run that was cancelled or interrupted did not itself fail
            self.fields.setdefault("outcome", Outcome.FAILURE)

    def end(self) -> None:
        self.fields.setdefault("ended_at", self.now())
        self.changed()

    def changed(self) -> None:
        # A forked child holds a copy of each open run, which must not replace the parent's.
        if "ended_at" not in self.fields or os.getpid() != self._process:
            return
        try:
            with self._sending:  # revisions must leave in the order in which they were made
                self._send(self._record())
        except Exception as error:
            self.notices.warn("record", f"run {self.fields['id']} could not be recorded ({error_text(error)}).")

    def _record(self) -> Json:
        steps = self._steps.copy()
        records = [record_of(step) for step in steps]
        for record in records:
            if record["id"] in self._retold:
                record.pop("output", None)
        return {
            **self.fields,
            "started_at": self._timeline.start.isoformat(),
            "steps": self._request(records) + records,
            "gaps": self._gaps + [gap for step in steps if (gap := gap_in(step))],
        }

    def _request(self, records: list[Json]) -> list[Json]:
        """The request is a step of its own, or a person who later repeats it would seem to have asked once."""
        request = self.fields.get("task_input")
        first = next((record for record in records if record["kind"] is not Kind.SYSTEM), {})
        if not request or (first.get("kind") is Kind.USER and first.get("output") == request):
            return []
        return [{"id": "request", "kind": Kind.USER, "output": request, "started_at": self._timeline.start.isoformat()}]
