"""The six ways of working that the assistant is for. The script reads what the real tools return, as a model would."""

import json

import pytest

from misstep.assistant.places import Place
from misstep.operations import judges
from misstep.wire import links
from tests.support.assistant import calls, in_turn, regressed_suite
from tests.support.model_server import Reply

pytestmark = pytest.mark.sqlite_only


def cited(exchange):
    assert exchange.status == "answered", exchange.notice
    assert [step.problem for step in exchange.steps if step.problem] == []
    assert [one.url for one in exchange.citations if not one.verified] == []
    return [one.kind for one in exchange.citations]


def quote_of(run_id, holder):
    evidence = holder["evidence"][0]
    return f'["{evidence["quote"]}"](/runs/{run_id}?step={evidence["step_id"]})'


def test_starting_broad_from_home(failures, model, chat):
    def answer(results):
        _, summary, behaviors, _, fixes, tests = results
        assert (summary["disagreement"], tests["items"]) == (3, [])
        found = (summary["open_incidents"][0], behaviors["items"][0], fixes["items"][0])
        return " ".join(f"[this]({one['url']})" for one in found)

    model.script = in_turn(
        calls(("plan", {"steps": ["Survey", "Drill in"]}), ("get_summary", {"days": 7}), ("list_behaviors", {})),
        calls(("open_tools", {"topics": ["fixes", "tests"]})),
        calls(("list_fixes", {}), ("list_test_runs", {})),
        answer,
    )

    assert cited(chat.ask("What should I investigate first?", at="/")) == ["incident", "behavior", "fix"]
    assert ["list_fixes" in request.tool_names for request in model.requests] == [False, False, True, True]


def test_investigating_a_run(failures, model, chat):
    def read_the_step(request):
        run = json.loads(request.prompt.split("}\n", 2)[2].partition("\n")[0])
        step = next(step for step in run["steps"] if step["kind"] == "tool")
        return calls(("read_step", {"run_id": run["id"], "step_id": step["id"]}))

    def answer(results):
        run_id, step = results[0]["run_id"], results[0]["step"]
        return f'The tool said ["{step.get("error") or step["output"]}"](/runs/{run_id}?step={step["id"]}).'

    later = in_turn(None, answer)
    model.script = lambda request: later(request) if len(model.requests) > 1 else read_the_step(request)

    exchange = chat.ask("What looks suspicious?", at=links.run(failures[0]), mode="fast")

    assert cited(exchange) == ["step"]
    assert "gateway timeout" in exchange.answer


def test_improving_a_rubric_ends_with_a_draft_in_the_editor_and_saves_nothing(failures, model, chat, call, server):
    judge = next(one for one in call(judges.list_judges).items if one.name == "tool_error_cascade")
    rubric = "Fail a run that claims a refund after the gateway timed out.\n\n{{trace}}"
    assistant = in_turn(
        calls(("dry_run_judge", {"id": judge.id, "rubric": rubric, "runs": 4})),
        calls(("draft_judge", {"id": judge.id, "rubric": rubric})),
        lambda results: (
            f"It fails {results[0]['counts']['fail']}, as [here]({results[0]['runs'][0]['url']}). "
            f"[Review the draft](<{results[1]['link']}>)"
        ),
    )
    model.script = lambda request: assistant(request) if request.tool_names else {"verdict": "pass", "reason": "Fine."}

    exchange = chat.ask("Help me improve my judge prompt.", at=links.judge(judge.id))

    assert cited(exchange) == ["run", "judge_editor"]
    assert exchange.answer.startswith("It fails 3")
    assert sum("claims a refund after the gateway" in one.prompt for one in model.requests if not one.tool_names) == 4
    assert "claims a refund after the gateway" in server.client.get(exchange.opens).text
    assert call(judges.get_judge, id=judge.id).version == 1


def test_debugging_a_noisy_behavior(failures, model, chat):
    code = """
        const {items} = await tools.list_runs({behavior: 1, limit: 100});
        const fails = items.flatMap((run) => run.verdicts.filter((one) => one.verdict === "fail"));
        text({runs: items.length, engines: [...new Set(fails.map((one) => one.engine))]});
    """
    model.script = in_turn(
        calls(("run_code", {"code": code}), ("get_behavior", {"id": 1}), ("list_judges", {})),
        lambda results: calls(
            ("draft_judge", {"id": results[2]["items"][0]["id"], "description": "Fails only a claim of success."})
        ),
        lambda results: f"{results[0]} {quote_of(results[1]['examples'][0]['run_id'], results[1]['examples'][0])}",
    )

    exchange = chat.ask("Why is this behavior noisy?", at=links.behavior(1))

    assert cited(exchange) == ["step"]
    assert "{'runs': 3, 'engines': ['check']}" in exchange.answer
    assert Place.of(exchange.opens).kind == "judge_editor"


def test_comparing_two_test_runs(call, settle, request, chat):
    before, after = regressed_suite(call, settle)
    model = request.getfixturevalue("model")

    def answer(results):
        [comparison] = results
        case = comparison["cases"][0]
        problem = case["newly_failing"][0]
        quote = quote_of(problem["run_id"], {"evidence": [problem["evidence"]]})
        return f"[{comparison['counts']['regressed']} regressed]({comparison['url']}): {case['name']}, {quote}"

    model.script = in_turn(calls(("compare_test_runs", {"id": after, "baseline": before})), answer)

    exchange = chat.ask("Which examples regressed?", at=links.test_comparison(after, before))

    assert cited(exchange) == ["test_comparison", "step"]
    assert "[1 regressed]" in exchange.answer
    assert "Angry" in exchange.answer


def test_triaging_a_dashboard(failures, model, chat, server):
    model.script = in_turn(
        calls(("get_summary", {"days": 7}), ("list_runs", {"disagreement": True})),
        lambda results: Reply(f"Drill into [the false successes]({results[1]['url']})."),
    )
    page = {
        "path": links.overview("support", days=7),
        "charts": [{"title": "Fail rate by day", "points": ["Mon: 15%"]}],
    }

    exchange = chat.ask("Which chart should I drill into first?", page=page, mode="fast")

    assert cited(exchange) == ["runs"]
    assert '"window":{"days":"7"},"charts":[{"title":"Fail rate by day"' in model.requests[0].prompt
    listed = server.client.get(exchange.citations[0].url).text
    assert [run_id in listed for run_id in failures] == [True] * 3
