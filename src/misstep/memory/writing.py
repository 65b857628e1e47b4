"""Adding versions. A write supersedes, and nothing is ever overwritten or deleted."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from misstep.infra.store.transaction import Row, Tx
from misstep.memory import index
from misstep.memory.branches import Branch, require_open
from misstep.memory.drafts import Draft, value_text
from misstep.memory.entries import Entry, as_entry, on_branch, version_row, version_rows
from misstep.memory.spaces import Space, lock_spaces
from misstep.memory.tables import entries, refs, versions
from misstep.memory.terms import entry_terms
from misstep.runs.privacy import current_redactor
from misstep.wire.errors import Conflict, InvalidInput
from misstep.wire.memory import entry_name

MOST_CHANGES = 1_000  # entries that one branch may change; a recall on the branch weighs every one
_BATCH = 500


@dataclass(frozen=True, kw_only=True)
class Change:
    """A version to add. Its draft is redacted and names its author."""

    draft: Draft
    retired: bool = False
    merged_from: int | None = None
    original: Row | None = None  # the version that it copies

    @property
    def address(self) -> tuple[str, str]:
        return self.draft.path, self.draft.key


@dataclass(frozen=True, kw_only=True)
class Written:
    version_ids: list[int]  # in the order given
    added: int  # the others were there already


@dataclass(frozen=True, kw_only=True)
class _Slot:
    """An entry that is about to get a version."""

    entry: Row
    seen: Row | None  # what readers of the branch get now
    superseded: Row | None  # the same, if it is on that very branch


def write(tx: Tx, space: Space, draft: Draft, *, branch: Branch | None = None) -> Entry:
    return _entry(tx, write_all(tx, space, [draft], branch=branch))


def write_all(tx: Tx, space: Space, drafts: Sequence[Draft], *, branch: Branch | None = None) -> Written:
    """Redact and store. Saying again what an entry already says adds no version, so it keeps its confidence."""
    redactor = current_redactor(tx)
    signed = (draft.model_copy(update={"author": draft.author or space.agent or space.room}) for draft in drafts)
    return append(tx, space, [Change(draft=draft.redacted(redactor)) for draft in signed], branch=branch)


def retire(tx: Tx, space: Space, entry_id: int, *, by: str, branch: Branch | None = None) -> Entry:
    """Take an entry out of recall. Its history stays, and a later write brings it back."""
    lock_spaces(tx, space.id)
    change = copy_of(version_row(tx, entry_id), note=f"Retired by {by}.", retired=True)
    return _entry(tx, append(tx, space, [change], branch=branch))


def restore(tx: Tx, space: Space, entry_id: int, version: int, *, by: str) -> Entry:
    """Make an earlier version's content the latest on main."""
    lock_spaces(tx, space.id)
    row = version_row(tx, entry_id, version)
    if row.branch_id is None and row.superseded_at is None:
        return as_entry(row)
    return _entry(tx, append(tx, space, [copy_of(row, note=f"Restored from version {version} by {by}.")]))


def copy_of(row: Row, *, note: str, retired: bool = False, merged_from: int | None = None) -> Change:
    """A version once more, with its author. The copy starts with the confidence and record of the original."""
    kept = ("path", "key", "type", "value", "confidence", "pattern_refs", "author", "session_id", "run_id")
    draft = Draft.model_construct(**{name: getattr(row, name) for name in kept}, note=note)
    return Change(draft=draft, retired=retired or row.retired, merged_from=merged_from, original=row)


def append(tx: Tx, space: Space, changes: Sequence[Change], *, branch: Branch | None = None) -> Written:
    lock_spaces(tx, space.id)
    if branch:
        if branch.agent != space.agent:
            raise InvalidInput("\"branch\": a branch changes its own agent's entries, and not a room's.")
        require_open(tx, branch)
    parts = [_append_batch(tx, space.id, batch, branch.id if branch else None) for batch in _batches(changes)]
    if branch and tx.count(versions, on_branch(branch.id)) > MOST_CHANGES:
        raise Conflict(f"A branch can change at most {MOST_CHANGES:,} entries. Merge it, and go on in another.")
    return Written(
        version_ids=[number for part in parts for number in part.version_ids], added=sum(part.added for part in parts)
    )


def says_the_same(one: Row, other: Row) -> bool:
    if one.retired or other.retired:
        return bool(one.retired and other.retired)
    return bool(one.type is other.type and _canonical(one.value) == _canonical(other.value))


def _entry(tx: Tx, written: Written) -> Entry:
    (row,) = version_rows(tx, written.version_ids).values()
    return as_entry(row)


def _batches(changes: Sequence[Change]) -> Iterator[list[Change]]:
    """In order, with no entry twice in one batch."""
    batch: dict[tuple[str, str], Change] = {}
    for change in changes:
        if change.address in batch or len(batch) == _BATCH:
            yield list(batch.values())
            batch = {}
        batch[change.address] = change
    if batch:
        yield list(batch.values())


def _append_batch(tx: Tx, space_id: int, changes: Sequence[Change], branch_id: int | None) -> Written:
    slots = _slots(tx, space_id, changes, branch_id)
    known = [_already_there(tx, change, slot) for change, slot in zip(changes, slots, strict=True)]
    new = [(change, slot) for change, slot, number in zip(changes, slots, known, strict=True) if number is None]
    rows = [_version_row(tx, change, slot, branch_id) for change, slot in new]
    added = _insert(tx, rows)
    _supersede(tx, [slot.superseded for _, slot in new if slot.superseded])
    _advance(tx, rows, added, on_main=branch_id is None)
    if branch_id is None:
        _reindex(tx, space_id, [slot for _, slot in new], rows, added)
    ids = [number or added[slot.entry.id] for number, slot in zip(known, slots, strict=True)]
    return Written(version_ids=ids, added=len(new))


def _slots(tx: Tx, space_id: int, changes: Sequence[Change], branch_id: int | None) -> list[_Slot]:
    found = _entries(tx, space_id, [change.address for change in changes])
    heads = {
        row.entry_id: row
        for row in tx.all(versions.select().where(versions.c.id.in_([row.head_id for row in found if row.head_id])))
    }
    own = heads
    if branch_id is not None:
        mine = versions.select().where(on_branch(branch_id), versions.c.entry_id.in_([row.id for row in found]))
        own = {row.entry_id: row for row in tx.all(mine)}
    return [_Slot(entry=row, seen=own.get(row.id) or heads.get(row.id), superseded=own.get(row.id)) for row in found]


def _entries(tx: Tx, space_id: int, addresses: Sequence[tuple[str, str]]) -> list[Row]:
    """In the order given. Those that are new are added."""
    here = entries.select().where(entries.c.space_id == space_id)
    if len({key for _, key in addresses}) * len(paths := {path for path, _ in addresses}) <= _BATCH:
        here = here.where(entries.c.path.in_(paths))
    found = {(row.path, row.key): row for row in tx.all(here.where(entries.c.key.in_({key for _, key in addresses})))}
    new = [
        {"space_id": space_id, "path": path, "key": key, "last_version": 0}
        for path, key in addresses
        if (path, key) not in found
    ]
    if new:
        found |= {(row.path, row.key): row for row in tx.connection.execute(entries.insert().returning(entries), new)}
    return [found[address] for address in addresses]


def _already_there(tx: Tx, change: Change, slot: _Slot) -> int | None:
    """The id of the version that makes this change needless."""
    draft, head = change.draft, slot.superseded
    if draft.write_id:
        made = tx.all(sa.select(versions.c.id, versions.c.entry_id).where(versions.c.write_id == draft.write_id))
        if number := next((row.id for row in made if row.entry_id == slot.entry.id), None):
            return int(number)
    if head is None or head.retired != change.retired:
        return None
    said = (draft.type, _canonical(draft.value), draft.confidence, draft.pattern_refs, draft.author)
    same = said == (head.type, _canonical(head.value), head.prior, head.pattern_refs, head.author)
    return int(head.id) if same or head.retired else None


def _canonical(value: Any) -> str:
    """Python takes 1, 1.0 and True for equal."""
    return json.dumps(value, sort_keys=True)


def _version_row(tx: Tx, change: Change, slot: _Slot, branch_id: int | None) -> dict[str, Any]:
    draft = change.draft
    given = ("value", "type", "author", "session_id", "run_id", "pattern_refs", "note", "write_id", "confidence")
    return {
        **{name: getattr(draft, name) for name in given},
        "entry_id": slot.entry.id,
        "space_id": slot.entry.space_id,
        "branch_id": branch_id,
        "version": slot.entry.last_version + 1,
        "retired": change.retired,
        "prior": draft.confidence,
        "words": entry_terms(entry_name(draft.path, draft.key), value_text(draft.value, draft.type)),
        "replaces_id": slot.seen.id if slot.seen else None,
        "merged_from": change.merged_from,
        "written_at": _after(tx, slot.seen),
        **_record_of(change.original),
    }


def _record_of(original: Row | None) -> dict[str, Any]:
    counts = {name: getattr(original, name) if original else 0 for name in ("successes", "failures")}
    inherited = {f"inherited_{name}": count for name, count in counts.items()}
    return {**counts, **inherited, "discredited": bool(original and original.discredited)}


def _after(tx: Tx, earlier: Row | None) -> datetime:
    """A writer that waited for the lock has an earlier time than the one that it waited for."""
    return max(tx.now, earlier.written_at) if earlier else tx.now


def _insert(tx: Tx, rows: Sequence[dict[str, Any]]) -> dict[int, int]:
    """The new versions' ids, by their entries'."""
    if not rows:
        return {}
    inserted = tx.connection.execute(versions.insert().returning(versions.c.entry_id, versions.c.id), rows)
    added = {row.entry_id: row.id for row in inserted}
    links = [{"version_id": added[row["entry_id"]], "ref": ref} for row in rows for ref in row["pattern_refs"]]
    tx.execute_many(refs.insert(), links)
    return added


def _supersede(tx: Tx, old: Sequence[Row]) -> None:
    rows = [{"old_id": row.id, "superseded_at": _after(tx, row)} for row in old]
    tx.execute_many(versions.update().where(versions.c.id == sa.bindparam("old_id")), rows)


def _advance(tx: Tx, rows: Sequence[dict[str, Any]], added: dict[int, int], *, on_main: bool) -> None:
    moved = [
        {"entry": row["entry_id"], "last_version": row["version"]}
        | ({"head_id": added[row["entry_id"]]} if on_main else {})
        for row in rows
    ]
    tx.execute_many(entries.update().where(entries.c.id == sa.bindparam("entry")), moved)


def _reindex(
    tx: Tx, space_id: int, slots: Sequence[_Slot], rows: Sequence[dict[str, Any]], added: dict[int, int]
) -> None:
    new = [
        index.Indexed(version_id=added[slot.entry.id], path=slot.entry.path, words=row["words"])
        for slot, row in zip(slots, rows, strict=True)
        if not row["retired"]
    ]
    old = [
        index.Indexed(version_id=slot.seen.id, path=slot.entry.path, words=slot.seen.words)
        for slot in slots
        if slot.seen and not slot.seen.retired
    ]
    index.update(tx, space_id, added=new, removed=old)
