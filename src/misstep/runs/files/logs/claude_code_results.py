"""How Claude Code words the end of a call, and of a command that it left running."""

import re

from misstep.runs.failures import FIRST_RESULT, WAITS_FOR, command_of
from misstep.runs.files.logs.recorder import Recorder, Result
from misstep.runs.model import Step
from misstep.runs.readers.content import content_text
from misstep.runs.readers.values import Json, exit_code, first, label
from misstep.wire.vocabulary import Ending

_SHELLS = ("Bash", "PowerShell")
_POLLS = ("TaskOutput", "BashOutput")
_STOPS = ("TaskStop", "KillShell", "KillBash")
_HEAD = 600  # characters in which the client's own words about a call are found

_NOT_ITS_FAULT = {
    Ending.REJECTED: re.compile(
        r"The user doesn't want to|User rejected|Permission (?:to use|for this) .*denied|Claude requested permissions"
        r"|This command requires approval",
        re.S,
    ),
    Ending.INTERRUPTED: re.compile(
        r"(?:Exit code \d+\n)?\[Request interrupted|\[Tool call did not complete|Interrupted by user"
        r"|The tool call was interrupted"
    ),
    Ending.SKIPPED: re.compile(r"Sibling tool call errored|Cancelled: parallel tool call|\[Tool call skipped"),
}
_EXIT = re.compile(r"(?:Error: )?Exit code (-?\d+)")
_BACKGROUND = re.compile(r"Command [^\n]{0,100}?background[^\n]{0,20}?ID: ([\w-]+)")
_OUTPUT_FILE = re.compile(r"[/\\]tasks[/\\]([\w-]+)\.output$")
_NOTIFIED_EXIT = re.compile(r"exit code:? (-?\d+)\)?\s*$")
_STATUSES = {
    "completed": Ending.WORKED,
    "failed": Ending.FAILED,
    "killed": Ending.INTERRUPTED,
    "stopped": Ending.INTERRUPTED,
}


class Results:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._running: dict[str, Step] = {}  # by the client's id of the task
        self._unread: dict[str, Step] = {}  # commands that ended, and whose output the agent has yet to read

    def add(self, step: Step, block: Json, details: Json) -> None:
        """`details` is the record's `toolUseResult`."""
        said = content_text(block.get("content")) or ""
        result = _error(said) if block.get("is_error") is True else _success(step, said, details)
        if step.name in _SHELLS and result.ending is Ending.WORKED and (task := _background_task(said, details)):
            self._running[task], step.attributes[FIRST_RESULT] = step, said[:_HEAD]
            result = Result(text=said, ending=Ending.RUNNING)
        self._recorder.answer(step, result)
        if result.ending is Ending.WORKED and (self._running or self._unread):
            self._follow(step, said)

    def notify(self, note: Step) -> None:
        """The client says that a task has ended."""
        said = note.text("output")
        task = tagged(said, "task-id") or ""
        if (started := self._running.get(task)) is None:
            return
        summary = tagged(said, "summary") or said
        code = _NOTIFIED_EXIT.search(summary[-_HEAD:])
        self._report(task, _task_result(summary, tagged(said, "status"), code and code[1]), witness=note)
        if task not in self._running and self._recorder.holds(started):
            self._unread[task] = started

    def _follow(self, step: Step, said: str) -> None:
        if step.name in (*_POLLS, *_STOPS):
            arguments = step.arguments if isinstance(step.arguments, dict) else {}
            task = label(first(arguments, "task_id", "bash_id", "shell_id")) or ""
            if step.name in _STOPS and task in self._running:
                result = Result(text=self._running[task].output, ending=Ending.INTERRUPTED)
            else:
                result = _polled(said)
            if step.name in _POLLS:
                step.attributes[WAITS_FOR] = task
            self._report(task, result, witness=step)
            self._show_output(task, result.text)
        elif found := _OUTPUT_FILE.search(_file_read(step)):
            step.attributes[WAITS_FOR] = found[1]
            self._show_output(found[1], said)

    def _report(self, task: str, result: Result, *, witness: Step) -> None:
        if started := self._running.get(task):
            self._recorder.report_on(started, result, witness=witness)
            if result.ending is not Ending.RUNNING:
                del self._running[task]

    def _show_output(self, task: str, output: str | None) -> None:
        started = self._unread.pop(task, None) or self._running.get(task)
        if started and output and self._recorder.holds(started):
            self._recorder.answer(started, Result(text=output, ending=started.ending, exit_code=started.exit_code))


def tagged(text: str, tag: str) -> str | None:
    """What the first such element holds."""
    inside, closing, _ = text.partition(f"<{tag}>")[2].partition(f"</{tag}>")
    return inside.strip() if closing else None


def _error(said: str) -> Result:
    head = said[:_HEAD].removeprefix("<tool_use_error>")
    ending = next((ending for ending, words in _NOT_ITS_FAULT.items() if words.match(head)), Ending.FAILED)
    code = _EXIT.match(head) if ending is Ending.FAILED else None
    return Result(text=said, ending=ending, exit_code=exit_code(code and code[1]), is_marked_error=True)


def _success(step: Step, said: str, details: Json) -> Result:
    if step.name.startswith("mcp__"):  # many servers report an error as plain text
        return Result(text=said)
    if details.get("interrupted") is True:
        return Result(text=said, ending=Ending.INTERRUPTED)
    # The client forgives some codes other than 0, such as grep's 1, and then says what it took them to mean.
    exited_well = step.name in _SHELLS and not details.get("returnCodeInterpretation")
    return Result(text=said, ending=Ending.WORKED, exit_code=0 if exited_well else None)


def _background_task(said: str, details: Json) -> str | None:
    found = _BACKGROUND.match(said)
    return label(details.get("backgroundTaskId")) or (found[1] if found else None)


def _polled(said: str) -> Result:
    output = "\n".join(filter(None, (tagged(said, tag) for tag in ("output", "stdout", "stderr"))))
    return _task_result(output, tagged(said, "status"), tagged(said, "exit_code"))


def _task_result(text: str, status: str | None, code: str | None) -> Result:
    ending = _STATUSES.get(status or "", Ending.RUNNING)
    if ending in (Ending.WORKED, Ending.FAILED) and (number := exit_code(code)) is not None:
        return Result.of_exit(text, number)
    return Result(text=text, ending=ending)


def _file_read(step: Step) -> str:
    """The end of the path that a call reads, or of its command line."""
    path = step.arguments.get("file_path") if isinstance(step.arguments, dict) else None
    return (label(path) or command_of(step) or "").strip()[-_HEAD:]
