"""Codex's rollouts: `~/.codex/sessions/YEAR/MONTH/DAY/rollout-TIME-ID.jsonl`. A sub-agent has one of its own.

The conversation is taken from the items that the model saw. Most events only say the same again.
"""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from misstep.runs.files.items import Record, Skipped
from misstep.runs.files.logs.codex_results import Results
from misstep.runs.files.logs.recorder import COMPACTION, Recorder, Result, Setting
from misstep.runs.files.logs.shelf import Log
from misstep.runs.files.logs.streaming import LogReader
from misstep.runs.files.logs.subagents import Subagents
from misstep.runs.gaps import WEB_RESULTS
from misstep.runs.model import Run, Step
from misstep.runs.readers.content import as_parts, joined, message_text
from misstep.runs.readers.times import time_or_none
from misstep.runs.readers.usage import Usage, parse_usage, total
from misstep.runs.readers.values import Json, count, first, label, object_at, text, word
from misstep.wire.vocabulary import Ending

_WRAPPERS = frozenset({"session_meta", "response_item", "event_msg", "turn_context", "compacted"})
_BOOKKEEPING = frozenset({"ghost_snapshot", "compaction", "compaction_summary", "token_usage_record", "world_state"})
_CALLS = frozenset({"function_call", "custom_tool_call", "local_shell_call", "web_search_call", "tool_search_call"})
_OUTPUTS = frozenset({"function_call_output", "custom_tool_call_output", "tool_search_output"})
_ITEMS = _CALLS | _OUTPUTS | {"message", "reasoning"}
_NOT_TYPED = re.compile(
    r"\s*<(environment_context|skill|turn_aborted|user_shell_command|user_action|subagents|\w+_notification"
    r"|\w+_context|\w+_instructions|recommended_plugins|hook_prompt|external_\w+)[\s>]"
)
_INSTRUCTIONS = ("# AGENTS.md instructions", "<user_instructions>")
_IMAGE_FRAME = re.compile(r"</?image(?: [^>]*)?>")
_THREAD_ID = re.compile(r"[\w-]{1,100}")


def matches(first: object) -> bool:
    if not isinstance(first, dict):
        return False
    return (word(first.get("type")) in _WRAPPERS and isinstance(first.get("payload"), dict)) or _is_old_header(first)


def read(records: Iterator[Record], log: Log) -> Iterator[Run | Skipped]:
    return _Reader(log).read(records)


def _is_old_header(fields: Json) -> bool:
    return {"id", "timestamp", "instructions"} <= fields.keys() <= {"id", "timestamp", "instructions", "git", "cwd"}


class _Reader(LogReader):
    def __init__(self, log: Log) -> None:
        self.log = log
        self.recorder = Recorder(log.name, Setting(client="codex", session_id=Path(log.name).stem))
        self.subagents = Subagents(self._subagent_runs)
        self._results = Results(self.recorder)
        self._started_at: object = None
        self._own_from = 0  # the ordinal at which a sub-agent's copy of its parent's history ends
        # Names the conversation up to its latest prompt. Items have no ids, and a fork stamps its copies anew.
        self._turn = Path(log.name).stem
        self._has_items = False
        self._in_turn: Counter[str] = Counter()
        self._written: set[int] = set()
        self._tokens_so_far = 0
        self._model_call: Step | None = None
        self._is_copying = False

    def add(self, record: Record, fields: Json) -> None:
        kind = word(fields.get("type"))
        payload = object_at(fields, "payload") if kind in _WRAPPERS else fields
        stamp = fields.get("timestamp")
        self.recorder.at(record.origin.line, time_or_none(stamp or self._started_at), self._id_at(record))
        if kind == "session_meta" or _is_old_header(fields):
            self._start(payload)
        elif kind == "turn_context":
            self.recorder.setting.model = label(payload.get("model")) or self.recorder.setting.model
        elif (count(fields.get("ordinal")) or 0) < self._own_from or "record_type" in fields:
            return
        elif kind == "event_msg":
            self._event(payload)
        elif kind == "compacted":
            if self._is_new("compacted", said := text(payload.get("message")) or "", stamp) and said:
                self.recorder.note(COMPACTION, said)
        elif (item := word(payload.get("type"))) in _ITEMS:
            self._item(item, payload, record, stamp)
        elif item not in _BOOKKEEPING:
            self.recorder.count_unknown(payload.get("type"))

    def _id_at(self, record: Record) -> str:
        return f"{self.recorder.setting.session_id}:{record.origin.line}"

    def _start(self, header: Json) -> None:
        """A fork has its own header, and then perhaps those of the rollouts that it copies."""
        if not self._has_items:
            origin = None if header.get("history_base") else header.get("forked_from_id")
            self._turn = label(origin or header.get("id")) or self._turn
        if self.log.session_id is not None:
            return
        setting = self.recorder.setting
        self.log.session_id = setting.session_id = label(header.get("id")) or setting.session_id
        setting.directory, setting.version = label(header.get("cwd")), label(header.get("cli_version"))
        setting.branch = label(object_at(header, "git").get("branch"))
        self._started_at = header.get("timestamp")
        self._own_from = count(header.get("subagent_history_start_ordinal")) or 0
        if "subagent" in object_at(header, "source") or self.log.whole:
            self.recorder.is_subagent = True
            spawn = object_at(object_at(object_at(header, "source"), "subagent"), "thread_spawn")
            self.log.wait_for_whole(label(spawn.get("parent_thread_id")))
        self.log.shelf.sessions.add(setting.session_id or "")

    def _is_new(self, kind: str, content: str, stamp: object, *, is_prompt: bool = False) -> bool:
        self._has_items = True
        written = hash((kind, content, label(stamp)))
        if stamp and written in self._written:
            self.recorder.repeated += 1
            return False
        self._written.add(written)
        if is_prompt:
            self._turn = hashlib.sha256(f"{self._turn}\n{content}".encode()).hexdigest()[:32]
            self._in_turn.clear()
        self._in_turn[kind] += 1
        earlier = self.log.earlier_reader((self._turn, kind, self._in_turn[kind], content))
        self._is_copying = earlier is not None
        if earlier is not None:
            self.recorder.repeated += 1
            if not self.recorder.is_subagent:
                self.log.session_id = self.recorder.setting.session_id = earlier.session_id
        return earlier is None

    def _item(self, kind: str, item: Json, record: Record, stamp: object) -> None:
        recorder, call_id = self.recorder, label(first(item, "call_id", "id"))
        if kind == "message":
            self._message(item, record, stamp)
        elif kind == "reasoning":
            thought = message_text(item.get("content") or item.get("summary") or None)
            if self._is_new(kind, thought or "", stamp):
                recorder.think(thought)
        elif not self._is_new(kind, call_id or text(item.get("action")) or "", stamp):
            return
        elif kind in _CALLS:
            self._call(kind, call_id, item)
        elif call := recorder.find_call(call_id):
            self._results.add(call, first(item, "output", "tools"))
            self._find_subagent(call)
            recorder.model_call = None
        self._model_call = recorder.model_call or self._model_call

    def _call(self, kind: str, call_id: str | None, item: Json) -> None:
        name = label(item.get("name")) or kind.removesuffix("_call")
        call = self.recorder.call(call_id, name, text(first(item, "arguments", "input", "action")))
        if kind == "web_search_call":  # the provider ran it, and the rollout does not have what it found
            call.ending = Ending.FAILED if item.get("status") == "failed" else Ending.WORKED
            self.recorder.note_gap(WEB_RESULTS)
            if call.ending is Ending.FAILED:
                self.recorder.answer(call, Result(text=None, ending=Ending.FAILED))

    def _message(self, item: Json, record: Record, stamp: object) -> None:
        role, recorder = word(item.get("role")), self.recorder
        texts = [said for part in as_parts(item.get("content")) if (said := message_text([part]))]
        if role == "assistant" and self._is_new(role, "\n".join(texts), stamp):
            recorder.say("\n".join(texts))
        if role != "user":  # the rest is the client's standing advice to its model
            return
        typed: list[str | None] = []
        for said in texts:
            if said.startswith(_INSTRUCTIONS):
                recorder.setting.instructions = said
            elif tag := _NOT_TYPED.match(said):
                self._note(tag[1], said, stamp)
            elif not _IMAGE_FRAME.fullmatch(said):
                typed.append(said)
        if (prompt := joined(typed)) and self._is_new(role, prompt, stamp, is_prompt=True):
            recorder.at(record.origin.line, recorder.time, self._turn)
            recorder.prompt(prompt)
            self._model_call = None

    def _note(self, name: str, said: str, stamp: object) -> None:
        """The environment is restated before a prompt. As a step, it would change the run before."""
        if name == "environment_context":
            directory = said.partition("<cwd>")[2].partition("</cwd>")[0]
            self.recorder.setting.directory = self.recorder.setting.directory or directory or None
        elif self._is_new(name, said, stamp):
            self.recorder.note(name.replace("_", " "), said)

    def _event(self, event: Json) -> None:
        kind = event.get("type")
        if kind == "exec_command_end":
            self._results.end(event)
        elif kind == "collab_agent_spawn_end" and (call := self.recorder.find_call(label(event.get("call_id")))):
            self._brief(call, event.get("new_thread_id"))
        elif kind == "token_count" and (info := object_at(event, "info")):
            so_far = count(object_at(info, "total_token_usage").get("total_tokens"))
            if so_far is None or so_far > self._tokens_so_far:  # the same count is sent several times
                self._tokens_so_far = so_far or 0
                self._count(parse_usage(info.get("last_token_usage")))

    def _count(self, usage: Usage | None) -> None:
        if usage and not self._is_copying:
            step = self._model_call = self._model_call or self.recorder.begin_model_call()
            step.input_tokens = total([step.input_tokens, usage.input_tokens])
            step.output_tokens = total([step.output_tokens, usage.output_tokens])
            step.cached_tokens = total([step.cached_tokens, usage.cached_tokens])

    def _find_subagent(self, call: Step) -> None:
        if call.name == "spawn_agent" and isinstance(call.result, dict):
            self._brief(call, call.result.get("agent_id"))
        elif call.name == "send_input" and isinstance(call.arguments, dict):
            self._brief(call, first(call.arguments, "id", "target"))

    def _brief(self, call: Step, thread_id: object) -> None:
        if isinstance(thread_id, str) and _THREAD_ID.fullmatch(thread_id):
            self.subagents.brief(call, thread_id)

    def _subagent_runs(self, thread_id: str) -> list[Run] | None:
        if self.log.path is None:
            return None
        day, name = self.log.path.parent, f"*{thread_id}.jsonl"
        other_days = day.parent.parent.parent.glob(f"[0-9]*/[0-9]*/[0-9]*/{name}") if day.name.isdecimal() else ()
        for path in chain(day.glob(name), other_days):
            if part := self.log.part(path):
                return _Reader(part).read_as_part()
        return None
