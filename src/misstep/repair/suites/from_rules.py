"""Adding cases that push against an agent's rules."""

import asyncio
from collections.abc import Collection, Sequence

from misstep.accounts.agents import agent_by_id
from misstep.infra.installation import Installation
from misstep.infra.llm.usage import Usage
from misstep.infra.models import ModelAccess
from misstep.infra.spend import OverBudget, metered
from misstep.infra.store.transaction import Tx
from misstep.judging.rules.rule import Rule
from misstep.judging.rulesets.catalog import RuleSet, current_rule_set
from misstep.repair.suites.attempting import PROMPT_TOKENS, TESTING
from misstep.repair.suites.catalog import Suite, listed_cases
from misstep.repair.suites.coverage import coverage_of
from misstep.repair.testing.generating import ANSWER_TOKENS, Generated, generate_cases, scripted_cases
from misstep.runs.loading import load_runs, recent_refs
from misstep.runs.model import Run
from misstep.wire.errors import Conflict, NotFound

MOST_BY_MODEL = 25  # in one request, for which somebody waits
RECENT_RUNS = 200  # enough to meet all but the rarest tools, and read in a fraction of a second


def rules_to_push(tx: Tx, suite: Suite, *, unreached: bool, ids: Collection[str]) -> tuple[RuleSet, list[Rule]]:
    """Those for which the suite has a case already are left out, so that no edited case is written over."""
    agent = agent_by_id(tx, suite.agent_id)
    rules = current_rule_set(tx, agent)
    if rules is None:
        raise Conflict("This agent has no rules yet. Give its instructions on the Rules page, or send its prompt.")
    if unknown := set(ids) - {rule.id for rule in rules.rules}:
        raise NotFound(f'Version {rules.version} of the rules has no rule "{min(unknown)}".')
    held = {words for case in listed_cases(tx, suite) for words in (case.rule, case.key.removeprefix("rule-"))}
    left = {rule.id for rule in coverage_of(tx, agent, rules).rules if not (unreached and rule.is_reached)}
    wanted = (rule for rule in rules.rules if rule.id in left and (not ids or rule.id in ids))
    return rules, [rule for rule in wanted if not held & {rule.text, rule.id}]


def recent_runs(tx: Tx, suite: Suite) -> list[Run]:
    """Those in which a scripted push may be set, newest first."""
    return list(load_runs(tx, recent_refs(tx, suite.agent_id, RECENT_RUNS)).values())


def write_pushes(
    installation: Installation,
    rules: Sequence[Rule],
    about: str,
    model: ModelAccess | None,
    recorded: Sequence[Run] = (),
) -> Generated:
    """`about` is the agent's instructions. A model may get to only the first of the rules."""
    if model is None or not rules:
        return Generated(cases=scripted_cases(rules, recorded), usage=Usage(), problems=[])
    estimates = [model.estimate(PROMPT_TOKENS, ANSWER_TOKENS)] * min(len(rules), MOST_BY_MODEL)

    async def generate(granted: int) -> Generated:
        async with model.open() as llm:
            return await generate_cases(rules[:granted], llm, instructions=about)

    with metered(installation, purpose=TESTING, model=model.name, estimates=estimates) as meter:
        if not meter.granted:
            raise OverBudget
        generated = asyncio.run(generate(meter.granted))
        meter.add(generated.usage)
    return generated
