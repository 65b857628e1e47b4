"""Taking rules from the system prompts of live runs: on a schedule and when asked, never as each run lands."""

from collections.abc import Sequence
from datetime import timedelta
from hashlib import sha256

from misstep.accounts.agents import Agent, all_agents, find_agent, lock_agents
from misstep.infra.installation import Installation
from misstep.infra.jobs.backlog import Job, Task
from misstep.infra.store.transaction import Row, Tx
from misstep.judging.rulesets import catalog
from misstep.judging.rulesets.prompts import Sighting, sightings
from misstep.judging.rulesets.tables import rule_prompts
from misstep.runs.loading import RunRef, load_runs, recent_refs

RUNS_READ = 100  # the latest live ones: enough to see a prompt that a tenth of the traffic has
SAME_AGENT = 0.5  # of the current rules, which a new prompt keeps if it is their next wording and not a sub-agent's


def notice_prompts(installation: Installation, agent: Agent) -> None:
    """Bring the agent's rule sets up to date with its latest runs. With no new run it only reads one index."""
    with installation.read() as tx:
        book, refs = catalog.book_of(tx, agent), recent_refs(tx, agent.id, RUNS_READ)
        if book.given or not refs or book.noticed == runs_digest(refs):
            return
        runs = list(load_runs(tx, refs, with_session=False).values())
    seen = sightings(runs)
    with installation.write() as tx:
        lock_agents(tx, [agent.id])
        if find_agent(tx, agent.name) == agent and not catalog.book_of(tx, agent).given:
            _take(tx, agent, seen)
            catalog.update_book(tx, agent, noticed=runs_digest(refs))


def runs_digest(refs: Sequence[RunRef]) -> str:
    return sha256(repr([(ref.number, ref.revision) for ref in refs]).encode()).hexdigest()[:32]


def _take(tx: Tx, agent: Agent, seen: Sequence[Sighting]) -> None:
    live: dict[str, int] = {}
    for sighting in seen:
        taken = catalog.take_prompt(tx, agent, sighting.instructions, recurs=sighting.sessions > 1)
        if taken:
            live[taken.fingerprint] = live.get(taken.fingerprint, 0) + sighting.sessions
            if catalog.book_of(tx, agent).version is None and sighting.sessions == max(one.sessions for one in seen):
                catalog.make_current(tx, agent, taken)
    if live:
        main = _main_prompt(catalog.prompts_of(tx, agent), live, catalog.current_rule_set(tx, agent))
        catalog.make_current(tx, agent, catalog.rule_set(tx, agent, main.version))
        _note_sessions(tx, agent, live)


def _main_prompt(known: Sequence[Row], live: dict[str, int], current: catalog.RuleSet | None) -> Row:
    """The current prompt stays so while it is live, unless its next wording has come. So two cannot take turns."""
    rows = {row.fingerprint: row for row in known}
    main = rows[current.fingerprint if current and current.fingerprint in live else max(live, key=live.__getitem__)]
    newcomers = [rows[key] for key in live if rows[key].sessions is None]
    kin = [row for row in newcomers if len(row.rule_ids & main.rule_ids) >= SAME_AGENT * _fewer(row, main)]
    return kin[-1] if kin else main


def _fewer(one: Row, other: Row) -> int:
    return min(len(one.rule_ids), len(other.rule_ids))


def _note_sessions(tx: Tx, agent: Agent, live: dict[str, int]) -> None:
    own = rule_prompts.update().where(rule_prompts.c.agent_id == agent.id)
    tx.execute(own.where(rule_prompts.c.sessions > 0).values(sessions=0))
    for fingerprint, sessions in live.items():
        tx.execute(own.where(rule_prompts.c.fingerprint == fingerprint).values(sessions=sessions))


def _notice_all(installation: Installation, _batch: Sequence[Task]) -> None:
    with installation.read() as tx:
        agents = all_agents(tx)
    for agent in agents:
        notice_prompts(installation, agent)


NOTICE = Job(name="notice_prompts", run=_notice_all, every=timedelta(minutes=10))
