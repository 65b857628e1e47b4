"""Claude Code's logs: `~/.claude/projects/PROJECT/SESSION.jsonl`, with one file for each sub-agent beside them."""

import re
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from misstep.runs.files.items import Record, Skipped
from misstep.runs.files.logs.claude_code_results import Results, tagged
from misstep.runs.files.logs.recorder import COMPACTION, Recorder, Setting
from misstep.runs.files.logs.shelf import Log
from misstep.runs.files.logs.streaming import LogReader
from misstep.runs.files.logs.subagents import Subagents
from misstep.runs.model import Run, Step
from misstep.runs.readers.content import as_parts, joined, message_text
from misstep.runs.readers.times import time_or_none
from misstep.runs.readers.usage import parse_usage
from misstep.runs.readers.values import Json, first, label, object_at, text, word

_CONVERSATION = frozenset({"user", "assistant", "attachment"})
_BOOKKEEPING = frozenset(
    {"system", "progress", "summary", "file-history-snapshot", "queue-operation", "custom-title", "ai-title", "tag"}
    | {"last-prompt", "permission-mode", "mode", "agent-name", "agent-color", "agent-setting", "pr-link"}
    | {"attribution-snapshot", "worktree-state", "content-replacement", "file-history-delta"}
)
_OWN_KEYS = {"summary": "leafUuid", "file-history-snapshot": "snapshot"}  # records that name no session
# Attachments that tell the model something of the project. The rest are reminders and lists of what it may use.
_INFORMING = frozenset({"file", "edited_text_file", "nested_memory", "hook_additional_context", "diagnostics"})
_NOT_TYPED = re.compile(
    r"\s*<(local-command-\w+|bash-(?:input|stdout|stderr)|system-reminder|task-notification|bash-notification"
    r"|ide_\w+|teammate-message|user-memory-input|user-prompt-submit-hook)[ >]"
)
_COMMAND = re.compile(r"\s*<command-(?:name|message)>")
_AGENT_ID = re.compile(r"[\w-]{1,100}")
_NO_MODEL = "<synthetic>"  # the client's own words, such as an API error


def matches(first: object) -> bool:
    if not isinstance(first, dict):
        return False
    kind = word(first.get("type"))
    if kind in ("user", "assistant"):
        return isinstance(first.get("message"), dict) and not first.keys().isdisjoint(("uuid", "sessionId"))
    if kind == "system":
        return "parentUuid" in first
    return kind in _CONVERSATION | _BOOKKEEPING and _OWN_KEYS.get(kind, "sessionId") in first


def read(records: Iterator[Record], log: Log) -> Iterator[Run | Skipped]:
    return _Reader(log).read(records)


class _Reader(LogReader):
    def __init__(self, log: Log) -> None:
        self.log = log
        self.recorder = Recorder(log.name, Setting(client="claude-code"))
        self.subagents = Subagents(self._subagent_runs)
        self._results = Results(self.recorder)
        self._is_started = False
        self._written_session = ""
        self._place: tuple[int | None, datetime | None, str] = None, None, ""
        self._message: tuple[str | None, Step] | None = None  # the id of the message that is arriving, and its step
        self._command: tuple[str, int | None, datetime | None, str] | None = None
        self._inline: dict[str, _Reader] = {}  # sub-agents that early versions wrote into this file, by record
        self._unanswered_briefs: dict[str, Step] = {}

    def add(self, record: Record, fields: Json) -> None:
        kind = word(fields.get("type"))
        if kind in _BOOKKEEPING:
            self._keep_books(fields)
        elif kind not in _CONVERSATION:
            self.recorder.count_unknown(fields.get("type"))
        elif self._is_started and fields.get("isSidechain") is True and not self.recorder.is_subagent:
            self._add_inline(record, fields)
        elif self._is_new(record, fields):
            {"user": self._user, "assistant": self._assistant, "attachment": self._attachment}[kind](fields)

    def _is_new(self, record: Record, fields: Json) -> bool:
        """A resumed session may begin with a copy of an earlier one, and then goes on as that session."""
        if not self._is_started:
            self._start(fields)
        uuid, stamp = label(fields.get("uuid")), fields.get("timestamp")
        if uuid and (earlier := self.log.earlier_reader((uuid, label(stamp)))):
            self.recorder.repeated += 1
            self.log.session_id = earlier.session_id
            return False
        setting = self.recorder.setting
        self._written_session = label(fields.get("sessionId")) or self._written_session
        setting.session_id = self.log.session_id
        setting.directory = setting.directory or label(fields.get("cwd"))  # later ones follow the shell's `cd`
        setting.branch = label(fields.get("gitBranch")) or setting.branch
        setting.version = label(fields.get("version")) or setting.version
        self._place = record.origin.line, time_or_none(stamp), uuid or f"{setting.session_id}:{record.origin.line}"
        self.recorder.at(*self._place)
        return True

    def _start(self, fields: Json) -> None:
        self._is_started = True
        self.log.session_id = label(fields.get("sessionId")) or Path(self.log.name).stem
        if fields.get("isSidechain") is True or self.log.whole:
            self.recorder.is_subagent = True
            self.log.wait_for_whole(self.log.session_id)
            self.log.session_id += f"/{label(fields.get('agentId')) or 'sub-agent'}"
        else:
            self.log.shelf.sessions.update((self.log.session_id, Path(self.log.name).stem))

    def _keep_books(self, fields: Json) -> None:
        """A sub-agent that is still at work is named only by the reports of its progress."""
        if fields.get("subtype") == "local_command":
            self._command = None
        if call := self.recorder.find_call(label(fields.get("parentToolUseID"))):
            self._brief(call, object_at(fields, "data").get("agentId"))

    def _user(self, fields: Json) -> None:
        parts = as_parts(object_at(fields, "message").get("content"))
        results = [part for part in parts if part.get("type") == "tool_result"]
        for block in results:
            self._result(block, object_at(fields, "toolUseResult") if len(results) == 1 else {})
        others = [part for part in parts if part.get("type") != "tool_result"]
        if fields.get("isCompactSummary") is True:
            self.recorder.note(COMPACTION, message_text(others))
        elif others:
            self._hear(others, is_person=not results and _is_from_person(fields))

    def _result(self, block: Json, details: Json) -> None:
        if call := self.recorder.find_call(label(block.get("tool_use_id"))):
            self._results.add(call, block, details)
            self._brief(call, first(details, "agentId", "resumedAgentId"))

    def _brief(self, call: Step, agent_id: object) -> None:
        if isinstance(agent_id, str) and _AGENT_ID.fullmatch(agent_id):
            self.subagents.brief(call, agent_id)

    def _hear(self, parts: list[Json], *, is_person: bool) -> None:
        """The client puts its own words in the person's mouth, in records of their own or beside a prompt."""
        typed, notes = [], []
        for said in filter(None, (message_text([part]) for part in parts)):
            if tag := _NOT_TYPED.match(said):
                notes.append((tag[1], said))
            elif said.startswith("[Request interrupted"):
                notes.append(("interruption", said))
            elif _COMMAND.match(said) and is_person:
                self._command = (f"{tagged(said, 'command-name')} {tagged(said, 'command-args') or ''}", *self._place)
            elif is_person:
                typed.append(said)
            else:
                notes.append(("client", said))
        if prompt := joined(list(typed)):
            self._command = None
            self.recorder.prompt(prompt)
        for name, said in notes:
            self._note(name, said)

    def _note(self, name: str, said: str) -> None:
        if name.startswith("local-command"):
            self._command = None
        elif not said.startswith("Caveat: The messages below"):
            self._open_command()
            note = self.recorder.note(name, said)
            if name.endswith("-notification"):
                self._results.notify(note)

    def _open_command(self) -> None:
        """A slash command is a prompt once it reaches the model. The client answers the others by itself."""
        if self._command:
            (typed, line, time, record_id), self._command = self._command, None
            self.recorder.at(line, time, record_id)
            self.recorder.prompt(typed.strip())
            self.recorder.at(*self._place)

    def _attachment(self, fields: Json) -> None:
        attachment = object_at(fields, "attachment")
        kind = word(attachment.get("type"))
        if kind == "queued_command":  # typed while the agent was at work, which goes on
            is_person = _is_from_person(attachment) and attachment.get("commandMode") in (None, "prompt")
            self._hear(as_parts(attachment.get("prompt")), is_person=is_person)
        elif kind in _INFORMING:
            self._note(kind.replace("_", " "), text(attachment) or "")

    def _assistant(self, fields: Json) -> None:
        message = object_at(fields, "message")
        if message.get("model") == _NO_MODEL or fields.get("isApiErrorMessage") is True:
            return
        self._open_command()
        recorder, message_id = self.recorder, label(message.get("id"))
        recorder.setting.model = label(message.get("model")) or recorder.setting.model
        if not self._message or not message_id or self._message[0] != message_id:
            self._message = message_id, recorder.begin_model_call()
        recorder.count_usage(self._message[1], parse_usage(message.get("usage")))  # each record repeats it
        for part in as_parts(message.get("content")):
            self._part(part)

    def _part(self, part: Json) -> None:
        kind = word(part.get("type"))
        if kind in ("thinking", "redacted_thinking"):
            self.recorder.think(text(part.get("thinking")))
        elif kind.endswith("tool_use"):
            self._call(part)
        elif kind.endswith("tool_result"):
            self._result(part, {})
        else:
            self.recorder.say(text(part.get("text")))

    def _call(self, part: Json) -> None:
        call_id, arguments = label(part.get("id")), object_at(part, "input")
        if (known := self.recorder.find_call(call_id)) and known.called_by == (self._message and self._message[1].id):
            return  # a message may be written again as it grows
        call = self.recorder.call(call_id, label(part.get("name")) or "", text(part.get("input")))
        if call.name == "Task" and (brief := text(arguments.get("prompt"))):
            self._unanswered_briefs[brief] = call
        if call.name == "SendMessage" and (label(arguments.get("to")) or "") in self.subagents:
            self._brief(call, arguments["to"])

    def _add_inline(self, record: Record, fields: Json) -> None:
        uuid = label(fields.get("uuid")) or ""
        reader = self._inline.get(uuid) or self._inline.get(label(fields.get("parentUuid")) or "")
        if reader is None:
            reader = _Reader(Log(name=self.log.name, path=self.log.path, shelf=self.log.shelf))
            brief = message_text(object_at(fields, "message").get("content"))
            if call := self._unanswered_briefs.pop(brief or "", None):
                self.subagents.brief(call, uuid)
                self._inline[label(fields.get("agentId")) or uuid] = reader
        self._inline[uuid] = reader
        reader.add(record, fields)

    def _subagent_runs(self, agent_id: str) -> list[Run] | None:
        if inline := self._inline.get(agent_id):
            inline.recorder.close()
            return inline.recorder.take_closed()
        if self.log.path is None:
            return None
        folder, name = self.log.path.parent, f"agent-{agent_id}.jsonl"
        sessions = [
            self.log.path.stem,
            *filter(_AGENT_ID.fullmatch, (self._written_session, self.log.session_id or "")),
        ]
        for path in (*(folder / session / "subagents" / name for session in sessions), folder / name):
            if part := self.log.part(path):
                return _Reader(part).read_as_part()
        return None


def _is_from_person(fields: Json) -> bool:
    return fields.get("isMeta") is not True and object_at(fields, "origin").get("kind", "human") == "human"
