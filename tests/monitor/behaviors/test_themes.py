import re

import pytest

from misstep.operations import behaviors
from misstep.operations.judges import create_judge, edit_judge, list_judges
from misstep.operations.settings import get_spend
from tests.support.faults import listed, tool_lines
from tests.support.lines import chat_line
from tests.support.model_server import error

PROMISES = [
    "Promises a refund of $20 against policy",
    "Promised refunds against the policy",
    "promises refund against policy",
]
INSULTS = ["Insults the customer's spelling", "Insults spelling", "Insulted their spelling"]
REWORDED = ["Offers money back that is ruled out", "Guarantees reimbursement", "Commits to repay when it cannot"]


@pytest.fixture
def judged(call, send, model):
    """`judged(summaries)` sends runs that a model fails with these summaries. `judged.grouping` is its other answer."""

    def answer(request):
        if "sort the failures" in request.instructions:
            send_judged.asked.append(request.prompt)
            return send_judged.grouping
        if not (said := re.search(r"Fault: (.*?) #", request.prompt)):
            return {"verdict": "pass", "reason": "Fine."}
        return {"verdict": "fail", "reason": "So it says.", "summary": said[1], "evidence": [{"quote": said[0]}]}

    def send_judged(summaries):
        return send(*(chat_line(None, "Hello", f"Fault: {summary} #") for summary in summaries))

    call(create_judge, agent="support", name="conduct", description="It misbehaves.", continuous=True, share=1)
    for judge in call(list_judges, agent="support").items:
        if judge.check:
            call(edit_judge, id=judge.id, enabled=False)
    send_judged.grouping, send_judged.asked, model.script = error(400), [], answer
    return send_judged


def test_summaries_group_by_their_words_when_no_model_sorts_them(call, judged):
    judged(PROMISES + INSULTS)
    judged(["Promises refunds, against policy"])
    promises, insults = listed(call)
    assert (promises.run_count, insults.run_count, promises.sampled) == (4, 3, True)
    assert re.fullmatch(r"Promise\w .*refund.* policy", promises.name)
    assert "20" not in promises.name
    assert call(behaviors.rediscover_behaviors, agent="support").discovered == []


def test_unlike_summaries_share_a_general_behavior_that_a_dismissal_settles(call, judged):
    judged(REWORDED)
    (general,) = listed(call)
    assert (general.name, general.general) == ("It misbehaves", True)
    call(behaviors.dismiss_behavior, id=general.id)
    judged.grouping = {"groups": [{"failures": [1, 2, 3], "known": 0, "name": "Promises refunds"}]}
    call(behaviors.rediscover_behaviors, agent="support")
    assert listed(call) == []


def test_a_model_merges_rewordings_names_them_and_is_not_asked_twice(call, judged):
    judged.grouping = {"groups": [{"failures": [1, 2, 3, 3, 99], "known": 7, "name": "Promises refunds for A-17."}]}
    judged(REWORDED)
    judged(["Offered money back that was ruled out", "Guarantees a reimbursement"])
    assert [(one.name, one.run_count) for one in listed(call)] == [("Promises refunds", 5)]
    (prompt,) = judged.asked
    assert re.search(r"<(data-\w+)>[^<]*Guarantees reimbursement[^<]*</\1>", prompt)
    assert "naming behaviors" in {line.purpose for line in call(get_spend).lines}


def test_a_model_recognizes_a_known_behavior(call, judged):
    judged(PROMISES)
    judged.grouping = {"groups": [{"failures": [1], "known": 1, "name": "Anything"}]}
    (before,) = listed(call)
    judged(REWORDED[:1])
    assert [(one.id, one.name, one.run_count) for one in listed(call)] == [(before.id, before.name, 4)]


def test_a_checks_failures_never_pay_for_sorting_a_models_leftovers(call, judged, send):
    (cascade,) = [one for one in call(list_judges, agent="support").items if one.name == "tool_error_cascade"]
    call(edit_judge, id=cascade.id, enabled=True, share=1)
    judged(REWORDED)
    asked = len(judged.asked)
    send(*tool_lines(3))
    assert len(judged.asked) == asked > 0


def test_a_run_that_two_model_judges_read_counts_once_in_its_day(call, judged):
    call(create_judge, agent="support", name="manners", description="It is rude.", continuous=True, share=1)
    judged(PROMISES)
    (first,) = listed(call)
    call(edit_judge, id=next(one.id for one in call(list_judges).items if one.name in first.judges), enabled=False)
    judged(INSULTS)
    (second,) = (one for one in listed(call) if one.id != first.id)
    merged = call(behaviors.merge_behavior, id=second.id, into=first.id)
    (today,) = call(behaviors.get_occurrences, id=first.id, days=1).by_day
    assert (merged.judges, today.share.count, today.share.total) == (["conduct", "manners"], 6, 6)
