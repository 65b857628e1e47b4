import json
from pathlib import Path

import pytest

from misstep.judging.judges.starters import STARTER_JUDGES
from misstep.judging.offline.grader import GROUP_CHARACTERS, GROUP_RUNS, Grader, Reports
from misstep.judging.offline.rules import RuleSource
from misstep.runs.readers import read_run

EXAMPLES = Path(__file__).resolve().parents[3] / "examples" / "runs.jsonl"


def grader():
    return Grader(STARTER_JUDGES, rules=RuleSource(), reports=Reports.BY_CODE)


def test_runs_get_the_same_results_in_groups_as_one_by_one():
    lines = [json.loads(line) for line in EXAMPLES.read_text().splitlines()] * 8
    lines = [line | {"id": str(at), "session_id": "long" if at % 5 == 0 else None} for at, line in enumerate(lines)]
    assert len(lines) > GROUP_RUNS
    grouped, singly = (
        [graded.to_dict() for graded in grader().grade(map(read_run, lines), arriving=arriving)]
        for arriving in (False, True)
    )
    assert grouped == singly and [one["run_id"] for one in grouped] == [line["id"] for line in lines]
    assert any(one["report"]["findings"] for one in grouped)


def test_a_run_that_breaks_a_check_spoils_no_other_of_its_group():
    runs = [read_run(json.loads(line)) for line in EXAMPLES.read_text().splitlines()[:2]]
    runs[0].response_step.output = b"not text"
    judge = next(one for one in STARTER_JUDGES if one.name == "ungrounded_claim")
    assert [graded.verdicts[0].result for graded in Grader([judge]).grade(runs)] == ["error", "pass"]


@pytest.mark.parametrize(
    ("characters", "arriving", "read"), [(10, False, GROUP_RUNS), (GROUP_CHARACTERS // 2, False, 2), (10, True, 1)]
)
def test_only_a_few_runs_are_read_before_the_first_result(characters, arriving, read):
    run = {"messages": [{"role": "user", "content": "word " * (characters // 5)}]}
    left = iter([run] * 100)
    next(grader().grade(map(read_run, left), arriving=arriving))
    assert len(list(left)) == 100 - read
