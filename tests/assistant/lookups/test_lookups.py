import re
from datetime import timedelta

import pytest

from misstep.assistant.operations import conversations, notes
from misstep.assistant.places import Place
from misstep.operations.entries import write_entry
from misstep.operations.runs import count_matching_runs
from misstep.operations.saved_views import save_view
from misstep.wire import links
from tests.support.assistant import Chat, regressed_suite
from tests.support.lines import chat_line, refund_line

pytestmark = pytest.mark.sqlite_only


def answered(exchange):
    assert (exchange.status, exchange.model) == ("answered", None), exchange.notice
    assert exchange.notice.startswith("No model was used")
    assert [one for one in exchange.citations if not one.verified] == []
    return exchange.answer


def test_each_common_question_is_answered_from_the_data(failures, send, chat, call, settle):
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
        assert words in answered(Chat(call, settle).ask(question, at=at)), question


def test_questions_are_understood_as_people_type_them(failures, call, settle):
    first, counts = "Start with the open incident", "has [4 runs]"
    table = [
        *[("/", one, first) for one in ("whats wrong", "anything urgent?", "which incidents are open")],
        ("/", "what shoud i look at frist", first),
        *[("/", one, "Incident opened") for one in ("whats new", "compare to last week", "what chaged")],
        ("/", "what changed in the past three days", "in the last 3 days"),
        ("/", "was anyone charged", "holds “charged”"),
        ("/", "why did the last run fail", "[This run]"),
        ("/", "show me the latest failure", "latest failed runs"),
        ("/", "slowest runs", "[slowest runs]"),
        ("/", "how many runs failed this week", counts),
        ("/", "did the tests pass", "No test run has ended"),
        ("/", "is the refund fix working?", "(</fixes/1>)"),
        ("/", "which judge is noisiest", r"error\_cascade](</judges/4>): 75% (3 of 4)"),
        ("/", "resolve incident 1", "Nothing was changed"),
        ("/judges/4/edit", "Help me improve my judge prompt.", "takes a model. Here is what the data shows.\n\n[tool"),
        ("/behaviors/1", "how do we make it more reliable", "takes a model. Here is what the data shows.\n\n[Says"),
        ("/", "improve the rubric", "each judge"),
        ("/", "is it improving?", "Incident opened"),
        ("/", "incident 99", "no incident 99"),
        *[("/", one, "You can also ask") for one in ("hi", "???", "what can you do")],
        ("/", "¿por qué ha prometido reembolsos?", "No behavior and no run holds"),
        ("/", "退款为什么失败", "holds these words"),
        (links.runs("support", tool="issue_refund", days=7), "summarize these", counts),
        (links.runs("support", tool="other"), "summarize these", "has [0 runs]"),
        (links.run(failures[0]), "has this happened before?", "shows in 75% (3 of 4)"),
        (links.run(failures[0]), "which judge failed it", "[This run]"),
        (links.run(failures[0]), "which judge fails most", "each judge"),
        ("/incidents/1", "is there a fix", "Its lever is"),
        ("/fixes/1", "did it work?", "stands at"),
    ]
    for at, question, words in table:
        assert words in answered(Chat(call, settle).ask(question, at=at)), question


def test_a_follow_up_is_about_the_answer_before_it(failures, chat):
    chat.ask("What should I look at first?")

    assert answered(chat.ask("why?")).startswith("The incident [Says")
    assert answered(chat.ask("is there a fix?")).startswith("The fix [Says")
    assert "in the last 7 days" in answered(chat.ask("What changed?"))
    assert "graded runs in the last 30 days" in answered(chat.ask("and last month?"))


def test_a_mention_or_a_quote_is_the_subject_and_a_label_is_not_the_question(failures, call, settle):
    note = call(notes.create_note, name="What regressed first", text="Nothing yet.")
    view = call(save_view, agent="support", name="Top problems", filter={"verdict": "fail", "days": 7})
    for kind, thing, words in (("note", note, "says: Nothing yet."), ("view", view, "has [3 runs]")):
        mentions = [{"kind": kind, "id": str(thing.id)}]
        assert words in answered(Chat(call, settle).ask(f"explain @{thing.name}", mentions=mentions))
    assert "“gateway”: [3 runs]" in answered(Chat(call, settle).ask("explain this", at="/judges/1", quotes=["gateway"]))


def test_a_focused_step_adds_to_the_questions_of_its_run(call):
    of_run, of_step = (call(conversations.suggest_questions, path=path).items for path in ("/runs/1", "/runs/1?step=1"))

    assert of_step == [*of_run, "Explain the focused step."]


def test_a_change_is_called_one_only_when_chance_cannot_explain_it(send, chat, clock, call):
    def live(name, failing, passing, version):
        lines = (refund_line(f"{name}{n}", fails=n < failing, agent_version=version) for n in range(failing + passing))
        send(*lines)

    live("old", 1, 29, "1")
    clock.advance(timedelta(days=8))
    live("new", 2, 8, "1")
    assert "Chance alone could explain that" in answered(chat.ask("What changed this week?"))

    live("newer", 20, 0, "2")
    changed, where = chat.ask("What changed this week?"), chat.ask("Where does it fail most?")

    assert "[73.3% (22 of 30)]" in answered(changed)
    assert ", up from [3.3% (1 of 30)]" in changed.answer
    assert "It concentrates in [agent version 2]" in answered(where)
    slices = [one for one in changed.citations + where.citations if one.kind == "runs"]
    counts = [call(count_matching_runs, **dict(Place.of(one.url).query)).count for one in slices]
    assert counts == [22, 1, 20]
    assert re.findall(r"- (\d): \[(.+?)\]", answered(chat.ask("Which version is failing?"))) == [
        ("2", "100% (20 of 20)"),
        ("1", "7.5% (3 of 40)"),
    ]
    assert "shows in [73.3% (22 of 30)]" in answered(chat.ask("is it getting worse?", at="/behaviors/1"))


def test_regressed_cases_are_named_with_their_quotes(call, settle, chat):
    before, after = regressed_suite(call, settle)

    for at in ("/", links.test_run(after), links.test_comparison(after, before), links.suite(1)):
        answer = answered(chat.ask("Which cases regressed?", at=at))
        assert answer.startswith("1 case regressed in Manners")
        assert "[Angry]" in answer
        assert "calm down" in answer
    assert "is the first of Manners" in answered(chat.ask("Any regressions?", at=links.test_run(before)))


def test_with_no_runs_every_suggested_question_still_gets_an_answer(call):
    assert "No run has arrived yet" in call(conversations.investigate, question="What is wrong?").answer
    call(write_entry, agent="support", path="a", key="b", value="An agent with no runs.")
    pages = ("/", "/overview", "/runs/1?step=1", "/sessions/1", "/judges/1", "/behaviors/1", "/fixes", "/fixes/1")
    for question in {question for path in pages for question in call(conversations.suggest_questions, path=path).items}:
        assert call(conversations.investigate, question=question).answer
