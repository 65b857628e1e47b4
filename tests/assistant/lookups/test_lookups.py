from datetime import timedelta

import pytest

from misstep.assistant.operations import conversations
from misstep.assistant.places import Place
from misstep.operations.runs import count_matching_runs
from misstep.wire import links
from tests.support.assistant import regressed_suite
from tests.support.lines import chat_line, refund_line

pytestmark = pytest.mark.sqlite_only


def answered(exchange):
    assert (exchange.status, exchange.model) == ("answered", None), exchange.notice
    assert exchange.notice.startswith("No model was used")
    assert [one for one in exchange.citations if not one.verified] == []
    return exchange.answer


def test_each_common_question_is_answered_from_the_data(failures, send, chat):
    [plain] = send(chat_line("plain", "Do you sell [umbrellas](//a.example)?", "We *do*."))
    run = links.run(failures[0])
    step = next(one.url for one in chat.ask("Why?", at=run).citations if one.kind == "step")
    table = [
        ("/", "What should I look at first?", "Start with the open incident [Says"),
        ("/", "where do we begin", "Start with the open incident"),
        ("/", "What changed this week?", "Incident opened: [Says"),
        (run, "Why did this run fail?", "failed 1 judge, though the agent reported a success"),
        (run, "what happened?", "gateway timeout"),
        ("/", f"why was {failures[1]} flagged", "Tool error cascade"),
        (links.run(plain), "Why did this run fail?", "failed no judge"),
        (step, "Explain the focused step.", "[This step]"),
        (links.session("support", failures[0]), "What went wrong in this session?", "has a health of"),
        ("/behaviors/1", "Where does this behavior concentrate?", "shows in 60% (3 of 5)"),
        ("/", "Where do the refund failures happen most?", "shows in 60% (3 of 5)"),
        ("/", "Tell me about incident 1", "is open, with 3 sessions"),
        ("/judges/4", "How accurate is this judge?", "Nobody has labelled its fails"),
        ("/fixes/1", "Explain this fix.", "Its lever is"),
        ("/", "Which cases regressed?", "No test run has ended yet"),
        ("/", "why did the agent promise refunds?", "“refunds”: [4 runs]"),
        ("/", "Did anyone ask about an umbrella?", r"\[umbrellas\]"),
        ("/", "any penguins this week?", "No behavior and no run in the last 7 days holds “penguins”"),
    ]
    for at, question, words in table:
        assert words in answered(chat.ask(question, at=at)), question


def test_a_change_is_called_one_only_when_chance_cannot_explain_it(send, chat, clock, call):
    def live(name, failing, passing, version):
        lines = (refund_line(f"{name}{n}", fails=n < failing, agent_version=version) for n in range(failing + passing))
        send(*lines)

    live("old", 1, 29, "1")
    clock.advance(timedelta(days=8))
    live("new", 2, 8, "1")
    assert "Chance alone could explain that" in answered(chat.ask("What changed this week?"))

    live("newer", 20, 0, "2")
    changed, where = chat.ask("What changed this week?"), chat.ask("Which version is failing?")

    assert "[73.3% (22 of 30)]" in answered(changed)
    assert ", up from [3.3% (1 of 30)]" in changed.answer
    assert "It concentrates in [agent version 2]" in answered(where)
    slices = [one for one in changed.citations + where.citations if one.kind == "runs"]
    counts = [call(count_matching_runs, **dict(Place.of(one.url).query)).count for one in slices]
    assert counts == [22, 1, 20]


def test_regressed_cases_are_named_with_their_quotes(call, settle, chat):
    before, after = regressed_suite(call, settle)

    for at in ("/", links.test_run(after), links.test_comparison(after, before), links.suite(1)):
        answer = answered(chat.ask("Which cases regressed?", at=at))
        assert answer.startswith("1 case regressed in Manners")
        assert "[Angry]" in answer
        assert "calm down" in answer
    assert "is the first of Manners" in answered(chat.ask("Any regressions?", at=links.test_run(before)))


def test_with_no_runs_every_suggested_question_still_gets_an_answer(call):
    pages = ("/", "/overview", "/runs/1?step=1", "/sessions/1", "/judges/1", "/behaviors/1", "/fixes", "/fixes/1")
    for question in {question for path in pages for question in call(conversations.suggest_questions, path=path).items}:
        assert call(conversations.investigate, question=question).answer
