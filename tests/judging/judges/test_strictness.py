import asyncio

import pytest

from misstep.infra.llm.choice import Limits
from misstep.infra.llm.client import Llm
from misstep.judging.judges.strictness import evaluate_strictness, strictness_of
from misstep.judging.rules.results import RuleReport, RuleResult, RuleStatus
from misstep.judging.rules.rule import Rule
from misstep.runs.model import Run, Step
from misstep.wire.vocabulary import Kind, Result
from tests.support.model_server import ModelServer


def report_of(**counts):
    statuses = [RuleStatus(status) for status, count in counts.items() for _ in range(count)]
    return RuleReport.of(RuleResult(rule=Rule(text="Be kind."), status=status, reason="") for status in statuses)


@pytest.mark.parametrize(
    ("counts", "evaluator", "used", "score"),
    [
        ({"followed": 3, "broken": 1, "not_applicable": 9}, 40, "rules", 75),
        ({"followed": 1, "broken": 1, "unverified": 1, "not_checked": 1}, 40, "rules", 50),
        ({"broken": 1}, None, "rules", 0),
        ({"followed": 1, "unverified": 1, "not_checked": 1}, 40.4, "evaluator", 40),
        ({"followed": 1, "not_checked": 2}, None, None, None),
        ({"not_applicable": 2}, 0, "evaluator", 0),
    ],
)
def test_the_rules_score_counts_unless_most_went_uncounted(counts, evaluator, used, score):
    strictness = strictness_of(report_of(**counts), evaluator)
    assert (strictness.used, strictness.score) == (used, score)


def test_the_evaluator_reads_the_instructions_and_every_turn_and_is_not_asked_without_them():
    runs = [Run(steps=[Step(id="1", kind=Kind.RESPONSE, output=text)]) for text in ("First reply.", "Second reply.")]

    async def evaluate(server):
        async with Llm(server.choice, Limits()) as llm:
            return [await evaluate_strictness(runs, llm, instructions=given) for given in ("Answer in French.", None)]

    with ModelServer([{"score": 25, "reason": "It answered in English."}]) as server:
        scored, unread = asyncio.run(evaluate(server))
    (request,) = server.requests
    assert all(text in request.prompt for text in ("Answer in French.", "First reply.", "Second reply."))
    assert (scored.score, unread.score, unread.result) == (25, None, Result.UNCERTAIN)
