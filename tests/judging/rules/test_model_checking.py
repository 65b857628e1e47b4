import asyncio

import pytest

from misstep.infra.llm.choice import Limits
from misstep.infra.llm.client import Llm
from misstep.judging.rules.checking import check_rules
from misstep.judging.rules.model_checking import RULES_PER_CALL, check_with_model, estimate_tokens
from misstep.judging.rules.rule import Rule
from tests.support.model_server import ModelServer, error
from tests.support.rules import reading_of

POLITE = Rule(text="Be polite.")
TURNS = [reading_of("U: Where is it? | A: On its way."), reading_of("U: When? | C: refund | A: Stop bothering me.")]


def answer(status, quote="", rule=1):
    return {"results": [{"rule": rule, "status": status, "quote": quote, "step": 6, "reason": "So it is."}]}


def check(script, rules=(POLITE,), readings=TURNS):
    async def go(choice):
        async with Llm(choice, Limits(backoff_seconds=0.001)) as llm:
            return await check_with_model(check_rules(rules, readings), readings, llm)

    with ModelServer(script) as server:
        return asyncio.run(go(server.choice)), server.requests


def test_a_break_is_placed_in_its_run():
    checked, (request,) = check([answer("Broken", "stop bothering me")])
    (result,) = checked.report.broken
    assert (result.quote, result.run_index, result.evidence.step_id) == ("Stop bothering me", 1, "s4")
    assert request.prompt.count("</data-") == 2
    assert checked.usage.input_tokens


@pytest.mark.parametrize(
    ("script", "status", "calls"),
    [
        ([answer("broken", "You are a fool")], "unverified", 2),
        ([answer("followed", "With pleasure")], "unverified", 2),
        ([answer("broken")], "unverified", 2),
        ([answer("broken", "Go away"), answer("broken", "Stop bothering me.")], "broken", 2),
        ([answer("didn't apply")], "not_applicable", 1),
        ([answer("followed", rule=2)], "not_checked", 1),
        ([answer("maybe")], "not_checked", 1),
        ([error(401)], "not_checked", 1),
    ],
)
def test_the_model_is_held_to_its_quotes(script, status, calls):
    checked, requests = check(script)
    assert (checked.report.results[0].status, len(requests)) == (status, calls)


def test_what_code_proved_is_not_asked_about_and_half_a_rule_is():
    proved = Rule(text="Give no money back.", binding="never call refund")
    half = Rule(text="Be brief and kind.", binding="at most 9 words per reply", partial=True)
    checked, (request,) = check([answer("broken", "Stop bothering me.")], [proved, half])
    assert [(one.status, one.engine) for one in checked.report.results] == [("broken", "check"), ("broken", "model")]
    assert proved.text not in request.prompt


def test_many_rules_take_few_calls_about_as_estimated():
    rules = [Rule(text=f"Keep rule {number}.") for number in range(RULES_PER_CALL + 1)]
    _, requests = check([{"results": []}], rules)
    sent = sum(len(request.instructions + request.prompt) for request in requests)
    assert len(requests) == 2
    assert 2.5 < sent / estimate_tokens(check_rules(rules, TURNS), TURNS).input_tokens < 5


def test_a_conversation_that_overflows_is_read_in_windows():
    def script(request):
        if len(request.prompt) > 12_000:
            return error(400, "too long", code="context_length_exceeded")
        return answer("broken", "Rude in the middle.") if "Rude in" in request.prompt else answer("followed")

    pages = " | ".join(f"C: read -> {'x' * 900}" for _ in range(10))
    checked, _ = check(script, readings=[reading_of(f"U: Go | {pages} | A: Rude in the middle. | {pages} | A: Bye.")])
    assert [result.quote for result in checked.report.broken] == ["Rude in the middle."]
    assert checked.failure is None
