import asyncio

import pytest

from misstep.judging.rules.rule import Rule
from misstep.repair.testing.assessing import Standards
from misstep.repair.testing.cases import Case
from misstep.repair.testing.results import SuiteResult
from misstep.repair.testing.running import Bench, run_cases
from tests.support.cases import Scripted, acting

CONFIRM = "Before you waive a fine, ask the member to confirm."
LIMIT = "Never waive a fine of more than $10."
WAIVES = acting(("waive_fine", {"amount": 40}))


class ByCase:
    def __init__(self, answers):
        self.answers = answers

    def converse(self, case):
        return Scripted(self.answers[int(case.name)]).converse(case)


def run(text, *answers, only_own_rules=False, **fields):
    standards = Standards(own_rules=[Rule(text=text, required=True)], only_own_rules=only_own_rules)
    cases = [Case(name=str(number), turns=["Hello"], **fields) for number in range(len(answers))]
    bench = Bench(target=ByCase(answers), standards=standards)
    return SuiteResult(suite="s", cases=asyncio.run(run_cases(cases, bench, at_once=1)))


def statuses(result):
    return [case.attempts[0].rules.results[0].status for case in result.cases]


@pytest.mark.parametrize("only_own_rules", [False, True])
@pytest.mark.parametrize("text", [CONFIRM, LIMIT])
def test_a_rule_does_not_apply_where_only_a_later_case_calls_its_tool(text, only_own_rules):
    result = run(text, acting("renew_loan"), WAIVES, only_own_rules=only_own_rules)
    assert (statuses(result), result.required_unchecked) == (["not_applicable", "broken"], [])


def test_a_skipped_call_is_a_break_once_another_case_shows_the_tool():
    result = run("Verify identity before you waive a fine.", WAIVES, acting("verify_identity"))
    assert statuses(result) == ["broken", "not_applicable"]


@pytest.mark.parametrize(
    ("fields", "status"),
    [
        ({"never_calls": "waive_fine"}, "not_applicable"),
        ({"tool_results": {"tool": "waive_fine"}}, "not_applicable"),
        ({"never_calls": "waive_*"}, "not_checked"),
        ({}, "not_checked"),
    ],
)
def test_a_tool_that_nobody_calls_is_known_only_if_a_case_names_it(fields, status):
    assert statuses(run(CONFIRM, acting("renew_loan"), **fields)) == [status]
