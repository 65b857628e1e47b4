"""Trajectories in the Agent Trajectory Interchange Format (ATIF): one JSON document, which may go on in others."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from misstep.runs.files.items import Problem, Record, Skipped
from misstep.runs.files.logs.recorder import COMPACTION, Recorder, Result, Setting, nest, summed_up
from misstep.runs.files.logs.shelf import DEEPEST_SUBAGENT, Log
from misstep.runs.files.streams import MAX_RUN_BYTES
from misstep.runs.gaps import SUBAGENT_LOG
from misstep.runs.model import Origin, Run, Step
from misstep.runs.readers.content import content_text, joined, message_text
from misstep.runs.readers.times import time_or_none
from misstep.runs.readers.tools import parse_tools
from misstep.runs.readers.usage import parse_usage
from misstep.runs.readers.values import Json, first, flag, label, object_at, objects, text, word
from misstep.wire.errors import InvalidInput
from misstep.wire.vocabulary import Ending, Kind

_STEP_KEY = re.compile(r'"step_id"\s*:')
_REFERENCE = re.compile(rb'"(?:continued_trajectory_ref|trajectory_path)"\s*:\s*"(?:\./)?([^"]{1,300})"')
_CUT_SHORT = "The file in which the trajectory goes on was not found."
_UNSTRUCTURED = "The agent's actions are recorded as text, and not as calls."


def matches(first: object) -> bool:
    return isinstance(first, dict) and word(first.get("schema_version")).startswith("atif")


def read(records: Iterator[Record], log: Log) -> Iterator[Run | Problem | Skipped]:
    if log.may_wait and log.path and log.path.name in _named_parts(log, log.path.parent) and log.wait_for_whole():
        return
    for record in records:
        reader = _Reader(_Document.of(log, record))
        try:
            yield from reader.runs(record.value if isinstance(record.value, dict) else {})
        except InvalidInput as error:
            yield Problem(origin=record.origin, message=str(error))
        yield from reader.recorder.skipped()


@dataclass(frozen=True, kw_only=True)
class _Document:
    """A trajectory as a file has it. The sub-agents that it embeds share it, so its lines are counted once."""

    log: Log
    origin: Origin
    step_lines: dict[int, int]

    @classmethod
    def of(cls, log: Log, record: Record) -> "_Document":
        return cls(log=log, origin=record.origin, step_lines=_step_lines(record))


class _Reader:
    def __init__(self, document: _Document, *, depth: int = 0, visited: set[Path | None] | None = None) -> None:
        log = document.log
        self.recorder = Recorder(log.name, Setting(client="atif"))
        self.recorder.is_subagent = depth > 0
        self._log, self._depth = log, depth
        self._work: dict[int, list[Run]] = {}  # sub-agents' runs, by the identity of the step that started them
        self._document = document  # the one that is being read
        self._embedded: dict[str | None, Json] = {}
        self._visited = visited or {log.path}  # files may refer to each other in a ring
        self._has_steps = False
        self._instructions: list[str | None] = []  # the system's words before any other step
        self._name = ""

    def runs(self, trajectory: Json) -> list[Run]:
        agent, setting = object_at(trajectory, "agent"), self.recorder.setting
        setting.client, setting.version = label(agent.get("name")) or "atif", label(agent.get("version"))
        setting.model = label(agent.get("model_name"))
        setting.directory = label(object_at(agent, "extra").get("cwd"))
        setting.branch = label(object_at(agent, "extra").get("git_branch"))
        setting.session_id = label(first(trajectory, "session_id", "trajectory_id")) or str(self._document.origin)
        self._name = f"{setting.session_id} {setting.client} {label(trajectory.get('trajectory_id'))}"
        self._add_documents(trajectory)
        self.recorder.close()
        runs = self.recorder.take_closed()
        tools = parse_tools(agent["tool_definitions"]) if runs and agent.get("tool_definitions") else None
        for run in runs:
            run.tools = tools
            nest(run, {step.id: self._work[id(step)] for step in run.steps if id(step) in self._work})
        return [summed_up(run) for run in runs]

    def _add_documents(self, trajectory: Json) -> None:
        self._add_steps(trajectory)
        while reference := trajectory.get("continued_trajectory_ref"):
            found = self._open(reference)
            if found is None:
                self.recorder.note_gap(_CUT_SHORT)
                return
            self._document, trajectory = found
            self.recorder.file = self._document.log.name
            self._add_steps(trajectory)

    def _open(self, reference: object) -> tuple[_Document, Json] | None:
        """Only files in the trajectory's own folder, or under it, are followed."""
        name = Path(label(reference) or "")
        if self._log.path is None or name.is_absolute() or ".." in name.parts:
            return None
        path = self._log.path.parent / name
        part = None if path in self._visited else self._log.part(path)
        self._visited.add(path)
        record = next(part.records(), None) if part else None
        if part and record and isinstance(record.value, dict) and matches(record.value):
            return _Document.of(part, record), record.value
        return None

    def _add_steps(self, trajectory: Json) -> None:
        lines, first_line = self._document.step_lines, self._document.origin.line
        embedded = objects(trajectory.get("subagent_trajectories"), "subagent_trajectories")
        self._embedded = {label(first(one, "trajectory_id", "session_id")): one for one in embedded}
        for step in objects(trajectory.get("steps"), "steps"):
            said, source = message_text(step.get("message")), word(step.get("source"))
            self._name = f"{self._name} {label(step.get('timestamp'))} {said}" if source == "user" else self._name
            self._name = hashlib.sha256(self._name.encode()).hexdigest()[:32]
            self.recorder.at(lines.get(id(step), first_line), time_or_none(step.get("timestamp")), self._name)
            self._add_step(step, source, said)

    def _add_step(self, step: Json, source: str, said: str | None) -> None:
        recorder, is_copied = self.recorder, flag(step.get("is_copied_context"))
        if not self._has_steps:
            if source == "system" and not is_copied:
                self._instructions.append(said)
                return
            recorder.setting.instructions, self._has_steps = joined(self._instructions), True
        if is_copied:
            recorder.note(COMPACTION, said)
        elif source == "user":
            recorder.prompt(said or "")
        elif source == "agent":
            self._add_action(step, said)
        elif source == "system":
            self._observe(step, recorder.note("system", said), [])
        else:
            recorder.count_unknown(step.get("source"))

    def _add_action(self, step: Json, said: str | None) -> None:
        recorder = self.recorder
        recorder.setting.model = label(step.get("model_name")) or recorder.setting.model
        model_call = recorder.begin_model_call()
        recorder.count_usage(model_call, parse_usage(step.get("metrics")))
        recorder.think(text(step.get("reasoning_content")))
        recorder.say(said)
        calls = [
            recorder.call(label(call.get("tool_call_id")), label(call.get("function_name")) or "", text(arguments))
            for call in objects(step.get("tool_calls"), "tool_calls")
            for arguments in [call.get("arguments")]
        ]
        self._observe(step, model_call, calls)
        for call in calls:
            if call.name == "finish" and isinstance(call.arguments, dict):  # the last words are its argument
                call.ending = Ending.WORKED
                recorder.add(Kind.RESPONSE, text=text(call.arguments.get("message")))

    def _observe(self, step: Json, source: Step, calls: list[Step]) -> None:
        """A result that names no call goes to the first call that has none."""
        unanswered, commands = iter(calls), _commands(source)
        for result in objects(object_at(step, "observation").get("results"), "results"):
            said = content_text(result.get("content"))
            holder = self.recorder.find_call(label(result.get("source_call_id")))
            holder = holder or next((call for call in unanswered if call.output is None), None)
            if holder:
                is_error = flag(first(object_at(result, "extra"), "is_error", "tool_result_is_error"))
                ending = Ending.FAILED if is_error else holder.ending
                self.recorder.answer_in_part(holder, Result(text=said, ending=ending))
            elif said:
                holder = self.recorder.add(Kind.OTHER, name="observation", arguments=commands, text=said)
                if source.kind is Kind.LLM and not calls:
                    self.recorder.note_gap(_UNSTRUCTURED)
            for reference in objects(result.get("subagent_trajectory_ref"), "subagent_trajectory_ref"):
                self._add_subagent(holder or source, reference)

    def _add_subagent(self, parent: Step, reference: Json) -> None:
        found: tuple[_Document, Json] | None
        if embedded := self._embedded.pop(label(first(reference, "trajectory_id", "session_id")), None):
            found = self._document, embedded
        else:
            found = self._open(reference.get("trajectory_path"))
        if found and self._depth < DEEPEST_SUBAGENT:
            runs = _Reader(found[0], depth=self._depth + 1, visited=self._visited).runs(found[1])
            self._work.setdefault(id(parent), []).extend(runs)
        elif parent.is_call:  # one that only wrote a summary did nothing that a claim could rest on
            self.recorder.note_gap(SUBAGENT_LOG)


def _commands(source: Step) -> str | None:
    """An agent with no tools may write the keys that it types as JSON in its message."""
    commands = source.result.get("commands") if isinstance(source.result, dict) else None
    if not isinstance(commands, list):
        return None
    typed = "".join(text(one.get("keystrokes")) or "" for one in commands if isinstance(one, dict)).strip()
    return text({"command": typed}) if typed else None


def _step_lines(record: Record) -> dict[int, int]:
    """The line of each step, by its identity. Keys come in the text in the order in which they are walked."""
    lines, line, position = [], record.origin.line or 1, 0
    for key in _STEP_KEY.finditer(record.text or ""):
        line, position = line + key.string.count("\n", position, key.start()), key.start()
        lines.append(line)
    return dict(zip(map(id, _holders_of_step_ids(record.value)), lines, strict=False)) if lines else {}


def _holders_of_step_ids(value: object) -> Iterator[object]:
    pending: list[tuple[object, str, object]] = [(None, "", value)]
    while pending:
        holder, key, item = pending.pop()
        if key == "step_id":
            yield holder
        if isinstance(item, dict):
            pending += ((item, name, inner) for name, inner in reversed(item.items()))
        elif isinstance(item, list):
            pending += ((item, "", inner) for inner in reversed(item) if isinstance(inner, dict | list))


def _named_parts(log: Log, folder: Path) -> set[str]:
    """Nothing in a sub-agent's file says that it is one, so the files beside it are asked, once."""
    if folder not in log.shelf.named_parts:
        names = log.shelf.named_parts[folder] = set()
        for file in folder.glob("*.json"):
            try:
                if file.is_file() and file.stat().st_size <= MAX_RUN_BYTES:
                    names.update(name.decode(errors="replace") for name in _REFERENCE.findall(file.read_bytes()))
            except OSError:
                continue  # it is reported if it is read for its runs
    return log.shelf.named_parts[folder]
