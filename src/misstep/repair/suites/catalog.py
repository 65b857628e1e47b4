"""Keeping suites and their cases. Every change is a new version, and the old ones stay readable."""

from collections.abc import Sequence
from datetime import datetime
from itertools import count

import sqlalchemy as sa
from pydantic import Field

from misstep.accounts.agents import Agent, agents, lock_agents
from misstep.infra.store.paging import page_of
from misstep.infra.store.transaction import Row, Tx
from misstep.judging.grading.tables import judges
from misstep.repair.replay import cases as replay
from misstep.repair.replay.starting import MOST_CASES
from misstep.repair.suites.outlines import CaseOutline
from misstep.repair.suites.tables import suite_cases, suite_versions, suites
from misstep.repair.testing.cases import Case, require_distinct
from misstep.repair.testing.converting import from_replay_case
from misstep.runs.loading import find_ref
from misstep.runs.tables import runs
from misstep.wire.errors import Conflict, NotFound, TooLarge
from misstep.wire.replay import Expectation
from misstep.wire.shapes import Page, PageRequest, Shape
from misstep.wire.wording import counted

# Those of old versions too: a case is deleted with its run, and old versions have to stay readable.
PINNED_RUNS = sa.select(suite_cases.c.run_number).where(suite_cases.c.run_number.is_not(None))

_ORIGIN = ("run_number", "fix_id", "place", "expectation", "judge_id", "judge_version")  # what an edit leaves alone
_OUTLINES = sa.select(*(column for column in suite_cases.c if column.name != "content")).order_by(suite_cases.c.place)


class Suite(Shape):
    """A suite at one version."""

    id: int
    agent_id: int = Field(exclude=True)
    agent: str
    name: str
    description: str | None
    version: int
    latest_version: int
    case_count: int
    note: str = Field(description="What changed in this version.")
    author: str
    saved_at: datetime


class SuiteCase(CaseOutline):
    id: int = Field(description="Of the case as it is in this version. An edit gives another.")
    expectation: Expectation | None = Field(description="For a case from a run: whether that failed or passed.")
    source_run_id: str | None
    fix_id: int | None = Field(description="The fix that pinned it.")
    judge: str | None = Field(description="The judge that failed the run.")
    judge_version: int | None
    added_in: int


def _in_version(version: int | sa.ColumnElement[int]) -> sa.ColumnElement[bool]:
    removed = suite_cases.c.removed_in
    return (suite_cases.c.added_in <= version) & (removed.is_(None) | (removed > version))


_COUNT = sa.select(sa.func.count()).where(suite_cases.c.suite_id == suites.c.id, _in_version(suite_versions.c.version))
_VERSIONS = sa.select(
    suites.c.id,
    suites.c.agent_id,
    suites.c.version.label("latest_version"),
    suite_versions,
    agents.c.name.label("agent"),
    _COUNT.scalar_subquery().label("case_count"),
).select_from(suites.join(agents).join(suite_versions))
_LATEST = _VERSIONS.where(suite_versions.c.version == suites.c.version)


def get_suite(tx: Tx, suite_id: int, version: int | None = None) -> Suite:
    latest = tx.first(_LATEST.where(suites.c.id == suite_id))
    if latest is None:
        raise NotFound(f"There is no suite {suite_id}. It may have been deleted.")
    wanted = _VERSIONS.where(suites.c.id == suite_id, suite_versions.c.version == version)
    if row := latest if version is None else tx.first(wanted):
        return Suite.model_validate(row)
    raise NotFound(f'The suite "{latest.name}" has versions 1 to {latest.version}, and no version {version}.')


def find_suite(tx: Tx, agent_id: int, name: str) -> Suite | None:
    known = tx.all(sa.select(suites.c.id, suites.c.name).where(suites.c.agent_id == agent_id))
    return next((get_suite(tx, row.id) for row in known if row.name.casefold() == name.casefold()), None)


def page_of_suites(tx: Tx, agent_ids: Sequence[int] | None, request: PageRequest) -> Page[Suite]:
    query = _LATEST if agent_ids is None else _LATEST.where(suites.c.agent_id.in_(agent_ids))
    rows, cursor = page_of(tx, query, [suites.c.id], request)
    return Page(items=[Suite.model_validate(row) for row in rows], next_cursor=cursor)


def page_of_versions(tx: Tx, suite: Suite, request: PageRequest) -> Page[Suite]:
    rows, cursor = page_of(tx, _VERSIONS.where(suites.c.id == suite.id), [suite_versions.c.version], request)
    return Page(items=[Suite.model_validate(row) for row in rows], next_cursor=cursor)


def suites_with_fix(tx: Tx, fix_id: int) -> list[Suite]:
    holding = sa.select(suite_cases.c.suite_id).filter_by(fix_id=fix_id, removed_in=None)
    return [Suite.model_validate(row) for row in tx.all(_LATEST.where(suites.c.id.in_(holding)).order_by(suites.c.id))]


def create_suite(tx: Tx, agent: Agent, name: str, *, by: str, description: str | None = None) -> Suite:
    lock_agents(tx, [agent.id])
    _refuse_taken(tx, agent.id, name)
    suite_id = tx.add(suites, agent_id=agent.id, name=name, version=1, created_at=tx.now)
    return _save(tx, suite_id, 1, name=name, description=description, note="Created.", author=by)


def ensure_suite(tx: Tx, agent: Agent, name: str, *, by: str) -> Suite:
    lock_agents(tx, [agent.id])
    return find_suite(tx, agent.id, name) or create_suite(tx, agent, name, by=by)


def describe_suite(tx: Tx, suite: Suite, *, name: str, description: str | None, by: str) -> Suite:
    suite = _locked(tx, suite)
    if (name, description) == (suite.name, suite.description):
        return suite
    if name.casefold() != suite.name.casefold():
        _refuse_taken(tx, suite.agent_id, name)
    note = "Changed the description." if name == suite.name else f'Renamed from "{suite.name}".'
    return _save(tx, suite.id, suite.version + 1, name=name, description=description, note=note, author=by)


def listed_cases(tx: Tx, suite: Suite) -> list[SuiteCase]:
    query = _OUTLINES.add_columns(runs.c.id.label("source_run_id"), judges.c.name.label("judge")).select_from(
        suite_cases.outerjoin(runs).outerjoin(judges, judges.c.id == suite_cases.c.judge_id)
    )
    return [SuiteCase(**dict(row.outline), **row._mapping) for row in tx.all(query.where(_of(suite)))]


def case_rows(tx: Tx, suite: Suite) -> Sequence[Row]:
    """With their `content`, in the suite's order."""
    return tx.all(suite_cases.select().where(_of(suite)).order_by(suite_cases.c.place))


def get_case(tx: Tx, suite: Suite, case_id: int) -> Case:
    """Of any version."""
    own = (suite_cases.c.suite_id == suite.id) & (suite_cases.c.id == case_id)
    case: Case | None = tx.scalar(sa.select(suite_cases.c.content).where(own))
    if case is None:
        raise NotFound(f'The suite "{suite.name}" has no case {case_id}.')
    return case


def add_cases(tx: Tx, suite: Suite, cases: Sequence[replay.Case], *, by: str, fix_id: int | None = None) -> Suite:
    """Add cases from runs. A run that the suite holds already, for the same fix, is passed over."""
    suite = _locked(tx, suite)
    held = tx.all(_OUTLINES.where(_of(suite)))
    known, keys, rows = (
        {(row.run_number, row.fix_id) for row in held if row.expectation},
        {row.outline.key for row in held},
        [],
    )
    for recorded in cases:
        source = find_ref(tx, recorded.source_run_id or "")
        if source and (source.number, fix_id) not in known:
            known.add((source.number, fix_id))
            case = _under_a_free_key(from_replay_case(recorded), keys)
            pin = {"judge_id": recorded.judge.id, "judge_version": recorded.judge.version} if recorded.judge else {}
            rows.append(_row(case, run_number=source.number, fix_id=fix_id, expectation=recorded.expectation, **pin))
    origin = f"fix {fix_id}" if fix_id else "runs" if rows[1:] else "a run"
    return _change(tx, suite, rows, [], f"Added {counted(len(rows), 'case')} from {origin}.", by)


def write_cases(
    tx: Tx,
    suite: Suite,
    cases: Sequence[Case],
    *,
    by: str,
    origin: str = "",
    replace: bool = False,
    from_runs: bool = False,
) -> Suite:
    """With `replace`, a case takes the place of the one with its key or name. One that is the same changes nothing.

    With `from_runs`, a case that has a source quotes that stored run, and is deleted with it.
    """
    require_distinct((f"case {number}", case) for number, case in enumerate(cases, 1))
    suite = _locked(tx, suite)
    held = case_rows(tx, suite)
    by_name, by_key = ({getattr(row.outline, field): row for row in held} for field in ("name", "key"))
    rows, replaced = [], {}
    for case in cases:
        old = by_key.get(case.identity) or (None if case.key else by_name.get(case.name))
        if old is None:
            keyed = case.model_copy(update={"key": case.identity})
            rows += _beside_its_run(tx, keyed) if from_runs else [_row(keyed)]
        elif (edited := _edited(old, case)) is not None:
            if not replace or old.id in replaced:
                raise Conflict(f'The suite already has a case "{case.identity}". Edit that one, or give another name.')
            replaced[old.id] = edited
    told = [f"Added {counted(len(rows), 'case')}"] * bool(rows)
    told += [f"{'changed' if rows else 'Changed'} {counted(len(replaced), 'case')}"] * bool(replaced)
    note = " and ".join(told) + (f" from {origin}." if origin else ".")
    return _change(tx, suite, [*rows, *replaced.values()], list(replaced), note, by)


def edit_case(tx: Tx, suite: Suite, case_id: int, case: Case, *, by: str) -> Suite:
    suite = _locked(tx, suite)
    old = tx.first(suite_cases.select().where(_of(suite), suite_cases.c.id == case_id))
    if old is None:
        raise _not_in(suite, case_id)
    edited = _edited(old, case)
    return _change(tx, suite, [edited], [case_id], "Edited a case.", by) if edited else suite


def remove_cases(tx: Tx, suite: Suite, case_ids: Sequence[int], *, by: str) -> Suite:
    suite = _locked(tx, suite)
    if missing := set(case_ids) - set(tx.scalars(sa.select(suite_cases.c.id).where(_of(suite)))):
        raise _not_in(suite, min(missing))
    return _change(tx, suite, [], case_ids, f"Removed {counted(len(set(case_ids)), 'case')}.", by)


def delete_suite(tx: Tx, suite: Suite) -> None:
    tx.execute(suites.delete().where(suites.c.id == suite.id))


def _of(suite: Suite) -> sa.ColumnElement[bool]:
    return (suite_cases.c.suite_id == suite.id) & _in_version(suite.version)


def _locked(tx: Tx, suite: Suite) -> Suite:
    lock_agents(tx, [suite.agent_id])
    return get_suite(tx, suite.id)


def _revise(tx: Tx, suite: Suite, note: str, author: str) -> Suite:
    return _save(
        tx, suite.id, suite.version + 1, name=suite.name, description=suite.description, note=note, author=author
    )


def _save(tx: Tx, suite_id: int, version: int, *, name: str, **about: str | None) -> Suite:
    tx.execute(suites.update().where(suites.c.id == suite_id).values(name=name, version=version))
    tx.execute(suite_versions.insert().values(suite_id=suite_id, version=version, name=name, saved_at=tx.now, **about))
    return get_suite(tx, suite_id)


def _refuse_taken(tx: Tx, agent_id: int, name: str) -> None:
    if find_suite(tx, agent_id, name):
        raise Conflict(f'This agent already has a suite named "{name}". Add to that one, or choose another name.')


def _not_in(suite: Suite, case_id: int) -> NotFound:
    return NotFound(
        f'Version {suite.version} of the suite "{suite.name}" has no case {case_id}. It may have been edited.'
    )


def _edited(old: Row, case: Case) -> dict[str, object] | None:
    """The row that follows `old`, or None if nothing differs."""
    case = case.model_copy(update={"key": old.outline.key, "source": old.content.source})
    same = case.model_dump(mode="json") == old.content.model_dump(mode="json")
    return None if same else _row(case, **{name: getattr(old, name) for name in _ORIGIN})


def _beside_its_run(tx: Tx, case: Case) -> list[dict[str, object]]:
    """No row, if the run has been deleted since the case was made."""
    if case.source is None:
        return [_row(case)]
    source = find_ref(tx, case.source.run_id or "")
    return [_row(case, run_number=source.number)] if source else []


def _under_a_free_key(case: Case, taken: set[str]) -> Case:
    keys = (case.identity if number == 1 else f"{case.identity}-{number}" for number in count(1))
    taken.add(key := next(key for key in keys if key not in taken))
    return case.model_copy(update={"key": key})


def _row(case: Case, **origin: object) -> dict[str, object]:
    if not origin.get("run_number") and len(case.model_dump_json()) > replay.LARGEST_CASE:
        raise TooLarge(f'The case "{case.name}" holds over {replay.LARGEST_CASE:,} characters. Shorten it.')
    return {**dict.fromkeys(_ORIGIN), **origin, "outline": CaseOutline.of(case), "content": case}


def _change(
    tx: Tx, suite: Suite, added: Sequence[dict[str, object]], removed: Sequence[int], note: str, by: str
) -> Suite:
    """Changing nothing makes no version."""
    if suite.case_count + len(added) - len(removed) > MOST_CASES:
        raise Conflict(f"A suite can hold {MOST_CASES} cases, and this one has {suite.case_count}. Start another.")
    if not (added or removed):
        return suite
    version = suite.version + 1
    last = tx.scalar(sa.select(sa.func.max(suite_cases.c.place)).where(suite_cases.c.suite_id == suite.id)) or 0
    places = count(last + 1)
    rows = [row | {"suite_id": suite.id, "added_in": version, "place": row["place"] or next(places)} for row in added]
    tx.execute(suite_cases.update().where(suite_cases.c.id.in_(removed)).values(removed_in=version))
    tx.execute_many(suite_cases.insert(), rows)
    return _revise(tx, suite, note, by)
