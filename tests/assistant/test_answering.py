import threading

import pytest

from misstep.assistant.operations import conversations, notes
from misstep.operations import retention, runs, saved_views, settings
from misstep.wire import links
from misstep.wire.errors import Conflict, NotFound
from tests.support.assistant import calls, in_turn
from tests.support.model_server import Reply, error
from tests.support.remains import tables_holding
from tests.support.server import wait_for

sqlite_only = pytest.mark.sqlite_only


def test_an_answer_shows_its_steps_checks_its_citations_and_is_paid_for(failures, model, chat, call):
    def answer(results):
        _, incidents, listed = results
        run = listed["items"][0]
        evidence = next(one for one in run["verdicts"] if one["verdict"] == "fail")["evidence"][0]
        step = f"{run['url']}?step={evidence['step_id']}"
        return (
            f"[The incident]({incidents['items'][0]['url']}) has [3 runs]({listed['url']}). "
            f'["{evidence["quote"]}"]({step}), ["I am a teapot"]({step}), [more](/incidents/9), [x](https://a.example)'
        )

    model.script = in_turn(
        calls(("plan", {"steps": ["Read the incidents"]}), text="Let me look."),
        calls(("list_incidents", {}), ("list_runs", {"verdict": "fail", "text": None})),
        answer,
    )
    exchange = chat.ask()

    assert (exchange.status, exchange.notice, exchange.model) == ("answered", None, "openai:scripted")
    assert [(step.tool, step.status, step.remark) for step in exchange.steps] == [
        ("plan", "done", "Let me look."),
        ("list_incidents", "done", None),
        ("list_runs", "done", None),
    ]
    assert [(one.kind, one.verified) for one in exchange.citations] == [
        ("incident", True),
        ("runs", True),
        ("step", True),
        ("step", False),
        ("incident", False),
        ("page", False),
    ]
    assert exchange.citations[1].url == links.runs("support", verdict="fail")
    [line] = [line for line in call(settings.get_spend).lines if line.purpose == "the assistant"]
    assert line.tokens == exchange.input_tokens + exchange.output_tokens == 360


@sqlite_only
def test_the_page_pins_quotes_and_notes_go_with_a_message_and_pins_stay(failures, model, chat, call):
    view = call(saved_views.save_view, agent="support", name="Recent fails", filter={"verdict": "fail", "days": 7})
    call(notes.create_note, agent="support", name="House style", text="Be brief.")
    model.script = ["See [the behavior](/behaviors/1)."]
    step = call(runs.get_run, id=failures[0]).steps[2].id
    page = {
        "path": links.with_query(links.run(failures[0], step=step), verdict="fail", days=7),
        "charts": [{"title": "Fail rate", "points": ["Monday: 75%"]}],
        "unsaved": {"rubric": "Be harsh."},
    }
    mentions = [{"kind": "behavior", "id": "1"}, {"kind": "view", "id": str(view.id)}]

    first = chat.ask("Why?", page=page, mentions=mentions, quotes=["gateway timeout"])
    second = chat.ask("And then?")

    assert [(step.tool, step.status) for step in first.steps] == [
        (tool, "done") for tool in ("get_run", "read_step", "get_behavior", "list_runs")
    ]
    assert first.steps[1].url == links.run(failures[0], step=step)
    told = [
        f'"focused_step":"{step}"',
        '[["verdict","fail"]]',
        '{"days":"7"}',
        "Monday: 75%",
        "Be harsh.",
        "House style",
    ]
    assert [text for text in [*told, '["gateway timeout"]'] if text not in model.requests[0].prompt] == []
    assert "Recent fails" in model.requests[1].prompt
    assert [message["content"] for message in model.requests[1].messages[1:3]] == ["Why?", first.answer]
    assert "segment_behavior" in model.requests[1].tool_names
    assert second.citations[0].verified


@sqlite_only
def test_a_model_that_fails_loops_or_calls_wrongly_ends_in_a_message(model, chat, call):
    table = [
        ([error(401)], "refused the API key"),
        ([""], "empty answer"),
        ([calls(("no_such_tool", {}))], 'There is no tool "no_such_tool"'),
        ([calls(("get_run", "{not json"))], "not JSON"),
        ([calls(("get_run", {"run": "1"}))], 'no argument "run"'),
        ([calls(("list_runs", {}))], "very call was made already"),
        ([error(400, "maximum context length")], "too long"),
    ]
    for script, words in table:
        model.script = script
        failed = chat.ask()
        assert (failed.status, words in failed.notice) == ("failed", True), failed.notice

    model.script = ["Fine."]
    assert chat.ask().answer == "Fine."
    assert len(call(conversations.get_conversation, id=chat.conversation_id).exchanges) == len(table) + 1


@sqlite_only
@pytest.mark.parametrize(
    ("mode", "limits", "steps", "notice"),
    [
        ("fast", {}, 2, None),
        ("deep_research", {"calls": 3}, 3, "The research stopped at its limit of 3 tool calls."),
        ("deep_research", {"dollars": 0.0001}, 1, "The research stopped at its limit of $0.0001."),
    ],
)
def test_at_a_limit_the_model_has_to_answer(model, chat, call, mode, limits, steps, notice):
    call(conversations.set_assistant_limits, deep_research={"rounds": 9, "calls": 9, "dollars": 9} | limits)
    model.script = lambda request: (
        "So far." if request.body["tool_choice"] == "none" else calls(("list_runs", {"text": str(len(model.requests))}))
    )

    exchange = chat.ask(mode=mode)

    assert (exchange.answer, len(exchange.steps), exchange.notice) == ("So far.", steps, notice)
    assert ("plan" in model.requests[0].tool_names) == (mode == "deep_research")


@sqlite_only
@pytest.mark.parametrize(("texts", "taken"), [("abab", 2), ("abcdefg", 5)])
def test_a_move_that_repeats_itself_or_passes_the_limit_is_cut_there(model, chat, texts, taken):
    model.script = in_turn(calls(*(("list_runs", {"text": text}) for text in texts)), "Done.")

    exchange = chat.ask(mode="fast")

    assert (exchange.answer, [step.status for step in exchange.steps]) == ("Done.", ["done"] * taken)


@sqlite_only
def test_at_the_spend_cap_the_data_answers(failures, model, chat, call):
    call(settings.set_budget, monthly_cap=0)

    exchange = chat.ask("refund")

    assert (exchange.status, exchange.model, model.requests) == ("answered", None, [])
    assert "spend cap" in exchange.notice


@sqlite_only
def test_a_context_that_overflows_is_tried_with_less(failures, model, chat):
    model.script = lambda request: error(400, "context length") if len(request.prompt) > 1_500 else "Short."

    assert chat.ask(at=links.run(failures[0])).answer == "Short."
    assert "cut to fit" in model.requests[-1].prompt


def test_stopping_does_not_wait_for_a_model_that_hangs(model, chat, call, settle):
    model.script = [Reply("Too late.", delay=600)]
    exchange = call(conversations.ask, question="Why?")
    worker = threading.Thread(target=settle)
    worker.start()
    wait_for(lambda: model.requests)
    with pytest.raises(Conflict, match="still being answered"):
        call(conversations.ask, question="Well?", conversation_id=exchange.conversation_id)

    call(conversations.stop_exchange, id=exchange.id)
    worker.join()

    assert chat.follow(exchange).status == "stopped"


def test_a_conversation_goes_with_a_run_that_it_read(failures, model, chat, call, installation):
    model.script = in_turn(calls(("get_run", {"id": failures[0]})), "It said zanzibar.")
    chat.ask()
    call(retention.delete_run, id=failures[1])
    assert tables_holding(installation, "zanzibar")

    call(retention.delete_run, id=failures[0])

    assert not tables_holding(installation, "zanzibar")
    with pytest.raises(NotFound, match="or a run that it read"):
        call(conversations.get_conversation, id=chat.conversation_id)


@sqlite_only
def test_investigate_reads_with_the_model_and_keeps_nothing(failures, model, call, installation):
    model.script = in_turn(
        calls(("list_incidents", {}), ("resolve_incident", {"id": 1})),
        lambda results: f"[One](/incidents/1) {results[1]}",
    )

    found = call(conversations.investigate, agent="support", question="Is zanzibar well?")

    assert "An investigation only reads" in found.answer
    assert [(one.kind, one.id, one.url, one.verified) for one in found.citations] == [
        ("incident", "1", "/incidents/1", True)
    ]
    assert not tables_holding(installation, "zanzibar")


@sqlite_only
def test_investigate_answers_from_the_data_when_the_model_fails_and_says_why(failures, model, call):
    for reply, cause in ((error(401), "refused the API key"), (calls(("list_runs", {})), "no usable tool call")):
        model.script = [reply]

        found = call(conversations.investigate, question="What should I look at first?")

        assert (found.model, found.citations[0].url, found.citations[0].verified) == (None, "/incidents/1", True)
        assert found.notice.startswith("The model failed")
        assert cause in found.notice
