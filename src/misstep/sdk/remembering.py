"""Reading and writing memory for a working agent. Nothing here raises: the agent goes on without."""

import asyncio
import secrets
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, TypeVar

from misstep.sdk.entries import Briefing, Entry, briefing_in, entries_in, entry_in
from misstep.sdk.line import Line
from misstep.sdk.notices import Notices, logger
from misstep.sdk.outbox import Outbox
from misstep.sdk.parcels import ENTRIES_PATH, encode
from misstep.sdk.recording import Recording
from misstep.sdk.replaying import current_replay, is_held_back
from misstep.sdk.snapshots import Json, error_text, listed, snapshot, snapshot_text
from misstep.wire.errors import InvalidInput, MisstepError
from misstep.wire.memory import (
    BRANCH_ATTRIBUTE,
    ENTRY_ATTRIBUTE,
    ENVIRONMENT,
    LONGEST_QUERY,
    MAIN,
    VERSION_ATTRIBUTE,
    entry_name,
)
from misstep.wire.vocabulary import Kind, Traffic

Found = TypeVar("Found")

LONGEST_NAME = 200  # the server's limit
UNREAD_GAP = "Memory could not be read, so the agent worked without it."


class MemoryLink:
    """One agent's memory. `recording` is that of the run in which it is used, if there is one."""

    def __init__(self, agent: str, line: Line, outbox: Outbox, notices: Notices, defaults: Json) -> None:
        self.agent, self.outbox = agent, outbox
        self._line, self._notices = line, notices
        self._defaults = defaults  # stands in for a run's fields

    def ask(self, path: str, fields: Json, read: Callable[[Json], Found], recording: Recording | None) -> Found | None:
        run = recording.fields if recording else self._defaults
        about = {"environment": _environment(run), "traffic": run.get("traffic"), "branch": run.get("branch")}
        if recording is None:
            about["session_id"] = None  # no run will report on it, so it must not be counted into a canary
            if replay := current_replay():
                about |= {"traffic": Traffic.REPLAY, "branch": replay.branch_of(self.agent)}
        try:
            self._send_waiting_writes()
            answer = self._line.ask("POST", path, _stated(self._whence(run) | about | fields))
            found, branch, reads = read(answer), answer["branch"], answer["reads"]
        except (MisstepError, LookupError, TypeError) as error:
            cause = str(error).rstrip(".") if isinstance(error, MisstepError) else error_text(error)
            self._notices.warn("recall", f"memory could not be read ({cause}). The agent goes on without it.")
            if recording:
                recording.add_gap(UNREAD_GAP)
            return None
        self._notices.forget("recall")
        if recording:
            _record_reads(recording, branch, reads)
        return found

    def write(self, fields: Json, recording: Recording | None) -> Entry | None:
        run = recording.fields if recording else self._defaults
        name = entry_name(fields["path"], fields["key"])
        step = recording.add(Kind.MEMORY_WRITE, name, input=fields["value"], output="stored") if recording else None
        entry = None
        # A replay or a test must not change what live traffic reads.
        if run.get("traffic", Traffic.LIVE) is Traffic.LIVE and (recording or not is_held_back("Memory was written")):
            session = {"session_id": run.get("session_id") or run.get("id"), "write_id": secrets.token_hex(16)}
            body = _stated(self._whence(run) | session | fields) | {"value": fields["value"]}
            try:
                entry = self._store(body)
            except InvalidInput as error:
                logger.warning("Misstep: the entry %s was refused (%s).", name, error)
                self.outbox.note_loss()
                if step:
                    step.output, step.error = "refused", str(error)
        if step and entry:
            step.set_attributes({ENTRY_ATTRIBUTE: entry.id, VERSION_ATTRIBUTE: entry.version, BRANCH_ATTRIBUTE: MAIN})
        if recording:
            recording.changed()
        return entry

    def _store(self, body: Json) -> Entry | None:
        """None: it waits in the outbox. It never overtakes a write that waits there, or the older value would win."""
        try:
            if self._send_waiting_writes():
                return entry_in(self._line.ask("POST", "/entries", body))
        except InvalidInput:
            raise
        except (MisstepError, LookupError):
            pass  # the outbox says what is wrong when it tries
        self.outbox.put(ENTRIES_PATH, encode(body))
        self.outbox.spill()
        return None

    def _send_waiting_writes(self) -> bool:
        """So that the next request comes after them. False if some still wait."""
        if not self.outbox.holds_entries():
            return True
        if not self._line.is_resting and not self.outbox.hurry(self._line.timeout):
            self._line.rest()
        return not self.outbox.holds_entries()

    def _whence(self, run: Json) -> Json:
        return {"agent": self.agent, "session_id": run.get("session_id"), "run_id": run.get("id")}


class Remembering(ABC):
    """What a client and a run can both do with memory. These wait for the server, briefly, and never raise."""

    @abstractmethod
    def _memory_in_use(self) -> tuple[MemoryLink, Recording | None]: ...

    def recall(self, text: object, *, limit: int = 5) -> list[Entry]:
        """The entries that bear on a question, best first. In a run, each is recorded as a read."""
        link, recording = self._memory_in_use()
        fields = {"text": _query(text) or "", "limit": snapshot(limit).data}
        return link.ask("/recall", fields, entries_in, recording) or []

    def read(self, path: str, key: str) -> Entry | None:
        """One entry by its name, recorded like a recall."""
        link, recording = self._memory_in_use()
        found = link.ask("/read", {"path": snapshot_text(path), "key": snapshot_text(key)}, entries_in, recording)
        return found[0] if found else None

    def briefing(self, task: object = None, *, max_tokens: int = 1_500) -> Briefing:
        """What the agent should know before a task. In a run, the task defaults to the run's input."""
        link, recording = self._memory_in_use()
        asked = recording.fields.get("task_input") if recording and task is None else task
        fields = {"task": _query(asked), "max_tokens": snapshot(max_tokens).data}
        return link.ask("/briefing", fields, briefing_in, recording) or Briefing()

    def write(
        self,
        path: str,
        key: str,
        value: object,
        *,
        type: str = "fact",
        confidence: float | None = None,
        pattern_refs: Sequence[str] = (),
        author: str | None = None,
        room: str | None = None,
    ) -> Entry | None:
        """Remember something, as the entry's next version. None if it waits in the spool, or was refused."""
        link, recording = self._memory_in_use()
        texts = {"path": path, "key": key, "type": type, "author": author, "room": room}
        data = {"value": value, "confidence": confidence, "pattern_refs": listed(pattern_refs)}
        fields = {name: snapshot_text(given) for name, given in texts.items()}
        return link.write(fields | {name: snapshot(given).data for name, given in data.items()}, recording)

    async def arecall(self, text: object, *, limit: int = 5) -> list[Entry]:
        """`recall` without holding up the event loop."""
        return await asyncio.to_thread(self.recall, text, limit=limit)

    async def aread(self, path: str, key: str) -> Entry | None:
        return await asyncio.to_thread(self.read, path, key)

    async def abriefing(self, task: object = None, *, max_tokens: int = 1_500) -> Briefing:
        return await asyncio.to_thread(self.briefing, task, max_tokens=max_tokens)

    async def awrite(
        self,
        path: str,
        key: str,
        value: object,
        *,
        type: str = "fact",
        confidence: float | None = None,
        pattern_refs: Sequence[str] = (),
        author: str | None = None,
        room: str | None = None,
    ) -> Entry | None:
        write = partial(self.write, type=type, confidence=confidence, pattern_refs=pattern_refs, author=author)
        return await asyncio.to_thread(write, path, key, value, room=room)


def set_environment(fields: Json, stated: Mapping[str, Any]) -> None:
    """On a run's fields. The model and the version have fields of their own, and the rest are attributes."""
    for name, value in _stated(stated).items():
        if name in ("model", "agent_version"):
            fields[name] = snapshot_text(value)
        else:
            fields["attributes"][name] = value


def _record_reads(recording: Recording, branch: str, reads: list[Json]) -> None:
    if recording.fields.get("branch", MAIN) == MAIN:  # a run that read a branch at all has been exposed to it
        recording.fields["branch"] = branch
    for read in reads:
        recording.add(Kind.MEMORY_READ, read["name"], output=read["output"]).set_attributes(read["attributes"])
    recording.changed()


def _environment(run: Json) -> Json:
    stated = run["attributes"] | run
    texts = {name: (snapshot_text(stated.get(name)) or "").strip()[:LONGEST_NAME] for name in ENVIRONMENT}
    return {name: text for name, text in texts.items() if text}


def _query(text: object) -> str | None:
    said = snapshot_text(text)
    return said and said[:LONGEST_QUERY]


def _stated(fields: Mapping[str, Any]) -> Json:
    return {name: value for name, value in fields.items() if value is not None}
