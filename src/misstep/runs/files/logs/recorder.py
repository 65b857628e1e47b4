"""Making runs of a log's events. Each format's module says what happened, and this keeps the books."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import PureWindowsPath

from misstep.runs.failures import FINISHED_COMMAND, command_of
from misstep.runs.files.items import Skipped, Why
from misstep.runs.model import Origin, Run, Step
from misstep.runs.readers.content import joined
from misstep.runs.readers.usage import Usage, total
from misstep.wire.text import clean_text, shorten
from misstep.wire.vocabulary import Ending, Kind

COMPACTION = "compaction summary"  # the name of the step that holds one
# Characters after which a run goes on as another, so that memory is bounded. Days of unattended work stay below it.
LONGEST_RUN = 10_000_000
_STEP_SIZE = 500  # what a step counts for, beside its text
_MOST_UNKNOWN_TYPES = 20  # that are counted by name


@dataclass(kw_only=True)
class Setting:
    """Where and with what the agent works. A run takes the values of its start."""

    client: str
    session_id: str | None = None
    directory: str | None = None
    branch: str | None = None
    version: str | None = None
    model: str | None = None
    instructions: str | None = None


@dataclass(kw_only=True)
class Result:
    """What a log says of a call's end."""

    text: str | None
    ending: Ending | None = None
    exit_code: int | None = None
    is_marked_error: bool = False

    @classmethod
    def of_exit(cls, text: str | None, code: int) -> "Result":
        return cls(text=text, ending=Ending.FAILED if code else Ending.WORKED, exit_code=code)


@dataclass(kw_only=True)
class _OpenRun:
    run: Run
    calls: dict[str, Step] = field(default_factory=dict)
    ids: set[str] = field(default_factory=set)
    size: int = 0
    # Texts that arrive in parts, by step id. Joining them as they come would copy each once for every later part.
    thoughts: dict[str, list[str | None]] = field(default_factory=lambda: defaultdict(list))
    outputs: dict[str, list[str | None]] = field(default_factory=lambda: defaultdict(list))

    def with_parts_joined(self) -> Run:
        for step in self.run.steps:
            if step.id in self.thoughts:
                step.reasoning = joined(self.thoughts[step.id])
            if step.id in self.outputs:
                step.output = joined(self.outputs[step.id]) or ""
                step.error = step.output if step.error and step.output.strip() else step.error
        return self.run


class Recorder:
    def __init__(self, file: str, setting: Setting) -> None:
        self.file = file
        self.setting = setting
        self.is_subagent = False
        self.repeated = 0
        self.model_call: Step | None = None  # the one whose words and calls are arriving
        self._open: _OpenRun | None = None
        self._closed: list[Run] = []
        self._unknown: Counter[str] = Counter()
        self._line: int | None = None
        self.time: datetime | None = None
        self._record_id = ""

    def at(self, line: int | None, time: datetime | None, record_id: str) -> None:
        """The record that the next events come from. A run takes the id of its first record."""
        self._line, self.time, self._record_id = line, time, record_id

    def prompt(self, text: str) -> None:
        """The person's request, or a sub-agent's brief."""
        if self._open and not _is_preamble(self._open.run):
            self.close()
        preamble = self._open.run.steps if self._open else []
        self._open = self.model_call = None
        for step in preamble:
            self._keep(step)
        if self.is_subagent:
            self.note("brief", text)
        else:
            self._add(Step(id="", kind=Kind.USER, output=text))

    def note(self, name: str, text: str | None) -> Step:
        """Material that the client gave the model. It grounds later claims, and begins no run."""
        self.model_call = None
        return self._add(Step(id="", kind=Kind.SYSTEM, name=name, output=text))

    def begin_model_call(self) -> Step:
        if self._open and self._open.size > LONGEST_RUN:
            self.close()
        self.model_call = self._add(Step(id="", kind=Kind.LLM, model=self.setting.model))
        return self.model_call

    def think(self, text: str | None) -> None:
        step = self.model_call or self.begin_model_call()
        self._current().thoughts[step.id].append(text)
        self._grow(text)

    def say(self, text: str | None) -> None:
        """Each record's words are a step, so that a quote of them has one line."""
        if not text or text.isspace():
            return
        step = self.model_call
        if step is None or (step.output and step.line != self._line) or self._latest() is not step:
            step = self.begin_model_call()
        step.output, step.line = text, self._line
        self._current().outputs[step.id].append(text)
        self._grow(text)

    def call(self, call_id: str | None, name: str, arguments: str | None) -> Step:
        caller = self.model_call or self.begin_model_call()
        step = self._add(Step(id=call_id or "", kind=Kind.TOOL, name=name, input=arguments, called_by=caller.id))
        self._current().calls[call_id or step.id] = step
        return step

    def add(self, kind: Kind, *, name: str = "", arguments: str | None = None, text: str | None = None) -> Step:
        self.model_call = None
        return self._add(Step(id="", kind=kind, name=name, input=arguments, output=text))

    def find_call(self, call_id: str | None) -> Step | None:
        return self._open.calls.get(call_id or "") if self._open else None

    def answer(self, step: Step, result: Result) -> None:
        step.output, step.ending, step.exit_code = result.text or "", result.ending, result.exit_code
        is_error = result.ending is Ending.FAILED or result.is_marked_error
        fallback = f"Exit code {result.exit_code}" if result.exit_code else "error"
        step.error = (step.output if step.output.strip() else fallback) if is_error else None
        step.result_line, step.ended_at = self._line, self.time
        self._grow(result.text)

    def answer_in_part(self, step: Step, result: Result) -> None:
        """One of a call's results, which the closed run has in order."""
        self.answer(step, result)
        self._current().outputs[step.id].append(result.text)

    def holds(self, step: Step) -> bool:
        """The step is in the run that is still open, and so may change."""
        return self.find_call(step.id) is step

    def report_on(self, started: Step, result: Result, *, witness: Step) -> None:
        """News of a command that outlived its call. A closed run stays as it is, so then the witness bears the end."""
        if self.holds(started):
            self.answer(started, result)
        elif result.ending is not Ending.RUNNING and (command := command_of(started)):
            witness.attributes[FINISHED_COMMAND] = command
            self.answer(witness, result)

    def count_usage(self, step: Step, usage: Usage | None) -> None:
        if usage:
            step.input_tokens, step.output_tokens = usage.input_tokens, usage.output_tokens
            step.cached_tokens = usage.cached_tokens

    def count_unknown(self, record_type: object) -> None:
        name = clean_text(shorten(record_type, 40)) if isinstance(record_type, str) else "untyped"
        self._unknown[name if name in self._unknown or len(self._unknown) < _MOST_UNKNOWN_TYPES else "other"] += 1

    def note_gap(self, gap: str) -> None:
        self._current().run.gaps.append(gap)

    def close(self) -> None:
        if self._open and not _is_preamble(self._open.run):
            self._closed.append(self._open.with_parts_joined())
        self._open = self.model_call = None

    def take_closed(self) -> list[Run]:
        closed, self._closed = self._closed, []
        return closed

    def skipped(self) -> Iterator[Skipped]:
        origin = Origin(file=self.file)
        for name, count in self._unknown.items():
            yield Skipped(origin=origin, why=Why.UNKNOWN_RECORD, count=count, record_type=name)
        if self.repeated:
            yield Skipped(origin=origin, why=Why.REPEATED_RECORD, count=self.repeated)

    def _latest(self) -> Step | None:
        return self._open.run.steps[-1] if self._open and self._open.run.steps else None

    def _add(self, step: Step) -> Step:
        step.file, step.line, step.started_at, step.internal = self.file, self._line, self.time, self.is_subagent
        return self._keep(step)

    def _keep(self, step: Step) -> Step:
        current = self._current()
        if not step.id or step.id in current.ids:
            step.id = _free(str(len(current.run.steps) + 1), current.ids)
        current.ids.add(step.id)
        current.run.steps.append(step)
        current.size += _STEP_SIZE + len(step.input or "")
        self._grow(step.output)
        return step

    def _grow(self, text: str | None) -> None:
        current = self._current()
        current.size += len(text or "")
        current.run.ended_at = self.time or current.run.ended_at

    def _current(self) -> _OpenRun:
        if self._open is None:
            self._open = _OpenRun(run=self._new_run())
        return self._open

    def _new_run(self) -> Run:
        setting = self.setting
        attributes = {
            "client": setting.client,
            "client_version": setting.version,
            "project": setting.directory and PureWindowsPath(setting.directory).name,  # it knows both separators
            "directory": setting.directory,
            "branch": setting.branch,
        }
        return Run(
            id=self._record_id,
            session_id=setting.session_id,
            system_prompt=setting.instructions,
            model=setting.model,
            agent_version=setting.version,
            started_at=self.time,
            attributes={key: value for key, value in attributes.items() if value},
            origin=Origin(file=self.file, line=self._line),
        )


def nest(run: Run, work: dict[str, list[Run]]) -> None:
    """Put the steps of sub-agents' runs under the steps that started them, whose ids are the keys."""
    steps = []
    for step in run.steps:
        steps.append(step)
        for number, part in enumerate(work.get(step.id, ()), 1):
            steps += (_under(step, f"{step.id}/{number}.", child) for child in part.steps)
            run.gaps += part.gaps
    run.steps = steps


def summed_up(run: Run) -> Run:
    """The run with its model and its totals, once all its steps are there."""
    calls = [step for step in run.steps if step.kind is Kind.LLM]
    run.model = next((step.model for step in calls if step.model), run.model)
    if run.model:
        run.attributes["model"] = run.model
    run.input_tokens = total([step.input_tokens for step in calls])
    run.output_tokens = total([step.output_tokens for step in calls])
    run.gaps = list(dict.fromkeys(run.gaps))
    return run


def _under(parent: Step, prefix: str, step: Step) -> Step:
    return replace(
        step,
        id=prefix + step.id,
        parent_id=prefix + step.parent_id if step.parent_id else parent.id,
        called_by=step.called_by and prefix + step.called_by,
    )


def _is_preamble(run: Run) -> bool:
    """Nothing was asked or done yet. Such notes join the run of the next prompt."""
    return all(step.kind is Kind.SYSTEM and step.name != "brief" for step in run.steps)


def _free(wanted: str, taken: set[str]) -> str:
    while wanted in taken:
        wanted += "_"
    return wanted
