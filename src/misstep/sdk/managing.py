"""Looking after memory from a script: search, history, branches and rooms. These raise when the server refuses."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from os import PathLike
from pathlib import Path
from typing import Any

from misstep.sdk.entries import Entry, entry_in
from misstep.sdk.line import Line
from misstep.sdk.replaying import NotReplayable
from misstep.sdk.run import must_change_nothing
from misstep.sdk.snapshots import Json, listed, snapshot
from misstep.wire.errors import NotFound

TIMEOUT_SECONDS = 120.0  # nobody's request waits on these, and a large import takes a while
_PAGE = 500


class Memory:
    """`client.memory`. Nothing that is read here is recorded on a run. Branches and rooms are the API's objects."""

    def __init__(self, agent: str, line: Line) -> None:
        self._agent, self._line = agent, line

    def search(
        self,
        text: str | None = None,
        *,
        path: str | None = None,
        key: str | None = None,
        type: str | None = None,
        author: str | None = None,
        session_id: str | None = None,
        tier: int | Sequence[int] | None = None,
        ref: str | None = None,
        discredited: bool | None = None,
        retired: bool = False,
        at: datetime | str | None = None,
        branch: str | None = None,
        room: str | None = None,
    ) -> list[Entry]:
        """The entries that match every filter, by path and key. With `at`, as they were then."""
        name = {"text": text, "path": path, "key": key, "type": type}
        provenance = {"author": author, "session_id": session_id, "tier": tier, "ref": ref}
        standing = {"discredited": discredited, "retired": retired, "at": at, "branch": branch, "room": room}
        return list(map(entry_in, self._every("/entries", agent=self._agent, **name, **provenance, **standing)))

    def history(self, path: str, key: str, *, room: str | None = None) -> list[Entry]:
        """Every version, on main and on branches, newest first."""
        return [entry_in(item) for item in self._every(f"/entries/{self._entry_id(path, key, room=room)}/history")]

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
        note: str | None = None,
        branch: str | None = None,
        room: str | None = None,
    ) -> Entry:
        """As `client.write`, but it can go to a branch, and is never spooled."""
        where = {"agent": self._agent, "path": path, "key": key, "branch": branch, "room": room}
        provenance = {"pattern_refs": listed(pattern_refs), "author": author, "note": note}
        what = {"value": value, "type": type, "confidence": confidence}
        return entry_in(self._ask("POST", "/entries", **where, **what, **provenance))

    def retire(self, path: str, key: str, *, branch: str | None = None, room: str | None = None) -> Entry:
        entry_id = self._entry_id(path, key, branch=branch, room=room)
        return entry_in(self._ask("POST", f"/entries/{entry_id}/retire", branch=branch))

    def restore(self, path: str, key: str, version: int, *, room: str | None = None) -> Entry:
        return entry_in(self._ask("POST", f"/entries/{self._entry_id(path, key, room=room)}/restore", version=version))

    def import_file(
        self,
        file: str | PathLike[str],
        *,
        path: str | None = None,
        author: str | None = None,
        branch: str | None = None,
        room: str | None = None,
    ) -> Json:
        """Write the entries of a Markdown or JSON file, all or none."""
        where = {"agent": self._agent, "path": path, "branch": branch, "room": room}
        about = _data(where | {"filename": Path(file).name, "author": author})
        content = Path(file).read_text(encoding="utf-8")
        _refuse_in_a_replay()
        return self._line.ask("POST", "/import", about | {"content": content}, timeout=TIMEOUT_SECONDS)

    def branches(self) -> list[Json]:
        return list(self._every("/branches", agent=self._agent))

    def create_branch(self, name: str, *, description: str | None = None) -> Json:
        return self._ask("POST", "/branches", agent=self._agent, name=name, description=description)

    def diff(self, branch: str) -> list[Json]:
        """What merging an open branch, or reverting a merged one, would do to each entry."""
        pending: list[Json] = self._ask("GET", self._branch_path(branch))["pending"]
        return pending

    def merge(self, branch: str, *, resolutions: Iterable[Mapping[str, object]] = ()) -> Json:
        return self._ask("POST", f"{self._branch_path(branch)}/merge", resolutions=list(resolutions))

    def revert(self, branch: str, *, resolutions: Iterable[Mapping[str, object]] = ()) -> Json:
        return self._ask("POST", f"{self._branch_path(branch)}/revert", resolutions=list(resolutions))

    def rooms(self) -> list[Json]:
        return list(self._every("/rooms", agent=self._agent))

    def save_room(self, name: str, members: Collection[str], *, description: str | None = None) -> Json:
        return self._ask("PUT", "/rooms", room=name, members=listed(members), description=description)

    def profile(self) -> Json:
        return self._ask("GET", "/profile", agent=self._agent)

    def _entry_id(self, path: str, key: str, **where: str | None) -> int:
        found = self._ask("GET", "/entries", agent=self._agent, path=path, key=key, history=True, limit=1, **where)
        if not found["items"]:
            raise NotFound(f"There is no entry {path}/{key}.")
        return int(found["items"][0]["id"])

    def _branch_path(self, name: str) -> str:
        if branch := next((branch for branch in self.branches() if branch["name"] == name), None):
            return f"/branches/{branch['id']}"
        raise NotFound(f'{self._agent} has no branch named "{name}".')

    def _every(self, route: str, /, **fields: object) -> Iterator[Json]:
        cursor = None
        while True:
            page = self._ask("GET", route, limit=_PAGE, cursor=cursor, **fields)
            yield from page["items"]
            if not (cursor := page["next_cursor"]):
                return

    def _ask(self, method: str, route: str, /, **fields: object) -> Json:
        if method != "GET":
            _refuse_in_a_replay()
        return self._line.ask(method, route, _data(fields), timeout=TIMEOUT_SECONDS)


def _refuse_in_a_replay() -> None:
    if must_change_nothing("Memory was written"):
        raise NotReplayable("A replay cannot change memory. Check run.replaying first.")


def _data(fields: Mapping[str, object]) -> dict[str, Any]:
    return {name: snapshot(value).data for name, value in fields.items() if value is not None or name == "value"}
