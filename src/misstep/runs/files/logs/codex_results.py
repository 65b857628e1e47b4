"""How Codex words the end of a call, and of a command that it left running."""

import re
from dataclasses import dataclass, field

from misstep.runs.failures import FIRST_RESULT, WAITS_FOR, command_of
from misstep.runs.files.logs.recorder import Recorder, Result
from misstep.runs.model import Step
from misstep.runs.readers.content import content_text
from misstep.runs.readers.values import Json, exit_code, first, label, object_at, text
from misstep.wire.text import parse_json
from misstep.wire.vocabulary import Ending

_HEAD = 600  # characters in which the client's own words about a call are found
_HEADER = re.compile(r"(?:Chunk ID|Exit code|Wall time|Process |Script ).{0,400}?^Output:\n?", re.S | re.M)
_EXIT = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d+)", re.M)
_RUNNING = re.compile(r"^(?:Process running with session|Script running with cell) ID (\S+)", re.M)
_SCRIPT_ENDINGS = {"Script completed": None, "Script failed": Ending.FAILED, "Script terminated": Ending.INTERRUPTED}
_PLAIN_ENDINGS = {
    Ending.REJECTED: re.compile(r"(?:exec command|patch) rejected|[^\n]*(?:rejected by user|Rejected\(|user rejected)"),
    Ending.INTERRUPTED: re.compile(r"(?:Wall time[^\n]*\n)?aborted(?: by user|$)|user cancelled"),
    Ending.FAILED: re.compile(
        r"apply_patch[^\n]{0,30} failed|failed (?:in sandbox|to parse)|execution error"
        r"|unsupported (?:custom tool )?call|(?:exec_command|write_stdin) failed"
    ),
}
_POLLS = ("write_stdin", "wait")
_CONTROL_C = "\x03"


@dataclass(kw_only=True)
class _Process:
    step: Step
    chunks: list[str] = field(default_factory=list)
    has_ended: bool = False


class Results:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._processes: dict[str, _Process] = {}  # by the id that later calls ask for
        self._by_call: dict[str, _Process] = {}

    def add(self, step: Step, output: object) -> None:
        result, process_id = _parse(output)
        arguments = step.arguments if step.name in _POLLS and isinstance(step.arguments, dict) else {}
        asked_for = label(first(arguments, "session_id", "cell_id")) or ""
        if asked_for and not arguments.get("chars"):
            step.attributes[WAITS_FOR] = asked_for
        if process := self._processes.get(asked_for):
            self._poll(step, process, result, stops=_CONTROL_C in str(arguments.get("chars")))
            if result.ending is not Ending.RUNNING:
                del self._processes[asked_for]
                self._by_call.pop(process.step.id, None)
            return
        has_ended = step.exit_code is not None  # the event of its end may come first
        if not has_ended or process_id is None:
            self._recorder.answer(step, result)
        if process_id is not None:
            step.attributes[FIRST_RESULT] = f"Running with ID {process_id}"
            process = _Process(step=step, chunks=[result.text or ""], has_ended=has_ended)
            self._processes[process_id] = self._by_call[step.id] = process

    def end(self, event: Json) -> None:
        """An `exec_command_end` event, which has the whole output under the id of the call that began it."""
        call_id = label(event.get("call_id"))
        process = self._by_call.get(call_id or "")
        step = process.step if process else self._recorder.find_call(call_id)
        code = exit_code(event.get("exit_code"))
        if step is None or code is None or step.ending not in (None, Ending.RUNNING) or not self._recorder.holds(step):
            return
        if event.get("status") != "declined" and command_of(step):
            output = text(event.get("aggregated_output")) or "".join(process.chunks if process else ())
            self._recorder.answer(step, Result.of_exit(output, code))
        if process:
            process.has_ended = True

    def _poll(self, step: Step, process: _Process, result: Result, *, stops: bool) -> None:
        """A command's exit is the command's own, and not a failure of the call that waited for it."""
        if result.exit_code is None and result.ending is not Ending.RUNNING and step.name == "write_stdin":
            self._recorder.answer(step, result)
            return
        self._recorder.answer(step, Result(text=result.text, ending=Ending.WORKED))
        process.chunks.append(result.text or "")
        if stops and result.exit_code and self._recorder.holds(process.step):
            self._recorder.answer(process.step, Result(text="".join(process.chunks), ending=Ending.INTERRUPTED))
        elif not process.has_ended and result.ending is not Ending.RUNNING:
            whole = Result(text="".join(process.chunks), ending=result.ending, exit_code=result.exit_code)
            self._recorder.report_on(process.step, whole, witness=step)


def _parse(output: object) -> tuple[Result, str | None]:
    """The result without its envelope, and the id of the process if that is still running."""
    if isinstance(output, dict) and "content" in output:
        output = output["content"]
    said = content_text(output) or ""
    if said.startswith("{") and '"exit_code"' in said and (result := _from_json(said)):
        return result, None
    header = _HEADER.match(said)
    if header is None:
        ending = next((ending for ending, words in _PLAIN_ENDINGS.items() if words.match(said[:_HEAD])), None)
        return Result(text=said, ending=ending), None
    body = said[header.end() :]
    if running := _RUNNING.search(header[0]):
        return Result(text=body, ending=Ending.RUNNING), running[1]
    if (found := _EXIT.search(header[0])) and (code := exit_code(found[1])) is not None:
        return Result.of_exit(body, code), None
    return Result(text=body, ending=_SCRIPT_ENDINGS.get(said.partition("\n")[0])), None


def _from_json(said: str) -> Result | None:
    try:
        fields = parse_json(said)
    except (ValueError, RecursionError):
        return None
    code = exit_code(object_at(fields, "metadata").get("exit_code"))
    return None if code is None else Result.of_exit(text(fields.get("output")), code)
