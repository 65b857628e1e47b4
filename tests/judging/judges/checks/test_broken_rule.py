import asyncio

import pytest

from misstep.infra.llm.client import Llm
from misstep.judging.judges.checks import run_check, validate_settings
from misstep.judging.judges.checks.broken_rule import rules_judge, rules_on
from misstep.judging.judges.model import estimate_tokens, grade_with_model
from misstep.judging.rules.rule import Rule
from misstep.wire.errors import InvalidInput
from tests.support.model_server import ModelServer, error
from tests.support.rules import reading_of

RULES = [
    Rule(text="No emojis.", binding="never say emoji"),
    Rule(
        text="Keep refunds\nsmall => safe.", step="Refunds [EU]", binding="amount of refund is at most 50", partial=True
    ),
    Rule(text="Be polite.", when="If they are upset"),
    Rule(text="Off.", binding="never call refund", enabled=False),
]
JUDGE = rules_judge(RULES)


def test_the_settings_hold_each_rule_on_a_line():
    assert JUDGE.check_settings["rules"] == [
        "No emojis. => never say emoji",
        "[Refunds EU] Keep refunds small → safe. ~> amount of refund is at most 50",
        "[If they are upset] Be polite.",
    ]
    read = rules_on(tuple(JUDGE.check_settings["rules"]))
    assert [(rule.binding, rule.partial) for rule in read] == [(rule.binding, rule.partial) for rule in RULES[:3]]


def test_a_line_with_a_wrong_binding_is_refused():
    with pytest.raises(InvalidInput, match='rules setting "rules": In the binding `never cal x`, column 7'):
        validate_settings("rules", {"rules": ["No x. => never cal x"]})


def test_runs_that_break_one_rule_share_a_fault():
    lines = ('C: refund {"amount": 70} | A: Done 🎉', 'C: refund {"amount": 900}', "A: Hello there 🎉")
    both, large, emoji = (run_check(JUDGE, reading_of(one)) for one in lines)
    assert [evidence.quote for evidence in both.evidence] == ['{"amount": 70}', "Done 🎉"]
    assert [part.kind for part in both.fault.parts] == [large.fault.kind, emoji.fault.kind]
    assert emoji.fault.kind != large.fault.kind
    assert emoji.fault.summary == "Breaks the rule: No emojis."


def test_a_pass_says_what_went_unchecked_and_no_check_is_no_pass():
    reading = reading_of("A: Hello.")
    assert run_check(JUDGE, reading).reason == "No rule was seen broken: 1 followed, 2 not checked."
    assert run_check(rules_judge(RULES[2:]), reading).result == "uncertain"


@pytest.mark.parametrize(
    ("reply", "result"),
    [
        ({"results": [{"rule": 1, "status": "broken", "quote": "Go away."}]}, "fail"),
        ({"results": [{"rule": 1, "status": "broken", "quote": "Not in the run."}]}, "uncertain"),
        ({"results": [{"rule": 1, "status": "followed"}]}, "pass"),
        ({"results": []}, "uncertain"),
        (error(401), "error"),
    ],
)
def test_a_model_checks_the_rules_with_no_binding(reply, result):
    judge, reading = rules_judge([RULES[0], RULES[2]]), reading_of("U: Help! | A: Go away.")

    async def go(choice):
        async with Llm(choice) as llm:
            return await grade_with_model(judge, reading, llm)

    with ModelServer([reply]) as server:
        verdict = asyncio.run(go(server.choice))
    assert (verdict.result, verdict.engine) == (result, "model")
    assert [evidence.quote for evidence in verdict.evidence] == ["Go away."] * (result == "fail")
    assert estimate_tokens(judge, reading.run).input_tokens > 0
