"""A suite as the file that `misstep test` reads, held to what a test run on the server would hold it to."""

from misstep.accounts.agents import agent_by_id
from misstep.infra.store.transaction import Tx
from misstep.judging.grading.catalog import get_judge
from misstep.judging.judges.judge import Judge
from misstep.judging.rulesets.catalog import book_of, current_rule_set
from misstep.repair.suites.catalog import Suite, case_rows
from misstep.repair.suites.starting import pinned_judges
from misstep.wire.errors import Conflict


def as_suite_file(tx: Tx, suite: Suite) -> str:
    """Unless instructions were given, the file takes its rules from the agent's prompt, and holds only their edits."""
    from misstep.repair.testing.suite_files import SuiteFile  # these load the HTTP client
    from misstep.repair.testing.suite_writing import write_suite

    agent, rows = agent_by_id(tx, suite.agent_id), case_rows(tx, suite)
    if not rows:
        raise Conflict(f'Version {suite.version} of the suite "{suite.name}" has no cases to export.')
    judges = [get_judge(tx, pin.id) for pin in pinned_judges(tx, agent, None, rows)]
    file = SuiteFile(
        name=suite.name,
        cases=[row.content for row in rows],
        judges=[Judge(**{name: getattr(judge, name) for name in Judge.model_fields}) for judge in judges],
    )
    if rules := current_rule_set(tx, agent):
        file.instructions = rules.instructions if book_of(tx, agent).given else None
        file.own_rules = [rule for rule in rules.rules if rule.id in rules.edits.changed or rules.edits.adds(rule.id)]
    return write_suite(file)
