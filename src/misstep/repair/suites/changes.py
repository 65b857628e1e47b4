"""Trying a change that is not live yet on a suite's cases from runs: a replay with it and without, as for a fix."""

from collections.abc import Sequence

from pydantic import Field

from misstep.accounts.agents import agent_by_id
from misstep.infra.store.paging import page_of
from misstep.infra.store.transaction import Row, Tx
from misstep.repair.replay.cases import JudgePin
from misstep.repair.replay.plays import Change
from misstep.repair.replay.starting import start_replay
from misstep.repair.replay.views import ReplaySummary, summaries
from misstep.repair.suites.catalog import Suite, case_rows
from misstep.repair.suites.tables import suite_replays
from misstep.repair.testing.converting import to_replay_case
from misstep.wire.errors import Conflict, InvalidInput
from misstep.wire.memory import MAIN
from misstep.wire.shapes import Page, PageRequest


class SuiteReplay(ReplaySummary):
    suite_id: int
    version: int = Field(description="Of the suite.")


def try_change(tx: Tx, suite: Suite, change: Change, *, by: str) -> SuiteReplay:
    if change.system_prompt is None and change.branch in (None, MAIN):
        raise InvalidInput("Name a memory branch or give a system prompt. To test the agent as it is, run the suite.")
    recorded = [row for row in case_rows(tx, suite) if row.expectation and row.content.turns]
    if not recorded:
        raise Conflict(f'Version {suite.version} of the suite "{suite.name}" has no cases from runs to replay.')
    cases = [to_replay_case(row.content, judge=_pin(row)) for row in recorded]
    replay_id = start_replay(tx, agent_by_id(tx, suite.agent_id), cases, change, judge=None, by=by)
    tx.add(suite_replays, replay_id=replay_id, suite_id=suite.id, version=suite.version)
    return _replays(tx, tx.all(suite_replays.select().where(suite_replays.c.replay_id == replay_id)))[0]


def page_of_replays(tx: Tx, suite: Suite, request: PageRequest) -> Page[SuiteReplay]:
    query = suite_replays.select().where(suite_replays.c.suite_id == suite.id)
    rows, cursor = page_of(tx, query, [suite_replays.c.replay_id], request)
    return Page(items=_replays(tx, rows), next_cursor=cursor)


def _pin(row: Row) -> JudgePin | None:
    return JudgePin(id=row.judge_id, version=row.judge_version) if row.judge_id else None


def _replays(tx: Tx, rows: Sequence[Row]) -> list[SuiteReplay]:
    found = summaries(tx, [row.replay_id for row in rows])
    return [SuiteReplay(**dict(found[row.replay_id]), suite_id=row.suite_id, version=row.version) for row in rows]
