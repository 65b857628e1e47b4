from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from misstep.assistant.code_mode.scripts import ScriptLimits, run_script
from misstep.assistant.code_mode.shelves import Shelf
from misstep.wire.errors import NotFound
from tests.support.assistant import calls, in_turn, results


def double(name, given):
    if name != "double":
        raise NotFound("There is no such tool.")
    return {"twice": given["number"] * 2}


def run(code, shelf=None, **limits):
    return run_script(code, double, shelf or Shelf(), ScriptLimits(**{"seconds": 30} | limits))


def test_a_script_batches_tools_and_only_text_gives_output():
    ran = run(
        """
        const all = await Promise.all([1, 2].map((number) => tools.double({number})));
        text(all); text("Grüße 😀"); console.log(1, "a");
        try { await tools.other() } catch (error) { text(error.message) }
        return "unseen";
        """
    )

    assert (ran.output, ran.error) == (['[{"twice":2},{"twice":4}]', "Grüße 😀", "1 a", "There is no such tool."], None)


def test_variables_are_fresh_and_stored_values_stay_with_their_shelf():
    shelf, reading = Shelf(), "text(typeof kept); text(await load('ids'))"
    run("globalThis.kept = 1; await store('ids', [1, 2])", shelf)

    assert run(reading, shelf).output == ["undefined", "[1,2]"]
    assert run(reading).output == ["undefined", "null"]


def test_a_script_has_no_files_or_network():
    names = ["require", "fetch", "process", "std", "os", "XMLHttpRequest", "WebSocket", "Deno"]
    ran = run(f"text({names}.filter((name) => name in globalThis)); await import('os')")

    assert ran.output == ["[]"]
    assert "could not load module" in ran.error


@pytest.mark.parametrize(
    ("code", "limits", "words"),
    [
        ("for (;;) {}", {"seconds": 0.3}, "stopped after 0.3 seconds"),
        ("for (;;) await null", {"seconds": 0.3}, "stopped after"),
        ("/(a+)+$/.test('a'.repeat(99) + '!')", {"seconds": 0.3}, "stopped after"),
        ("const a = []; for (;;) a.push('x'.repeat(1e6).split(''))", {}, "memory"),
        ("const a = []; for (;;) a.push({})", {}, "memory"),
        ("(function f() { f() })()", {}, "stack"),
        ("text('x'.repeat(30000))", {}, "20,000 characters of output"),
        ("for (;;) await tools.double({number: 1})", {}, "too many calls"),
        ("await store('a', 'x'.repeat(2e6))", {}, "Store less"),
        ("await new Promise(() => {})", {}, "nothing will settle"),
        ("text(", {}, "SyntaxError"),
        ("null.field", {}, "TypeError"),
    ],
)
def test_a_script_that_goes_wrong_is_stopped_with_the_cause(code, limits, words):
    assert words in run(code, **limits).error


@pytest.mark.sqlite_only
def test_the_server_answers_while_a_script_runs_away(failures, model, chat, server):
    count = "const {items} = await tools.list_runs({verdict: 'fail'}); text(items.length)"
    bomb = "const a = []; for (;;) a.push(new Array(1e5).fill(0))"
    model.script = in_turn(
        calls(*(("run_code", {"code": code}) for code in (bomb, count))), f"[One](/runs/{failures[0]})"
    )
    answered_meanwhile = 0
    with ThreadPoolExecutor() as threads:  # of the server's own process
        looping, asking = threads.submit(run, "for (;;) {}", seconds=1), threads.submit(chat.ask)
        while wait([looping, asking], timeout=0.1).not_done:
            assert server.get("/status")["runs"] == 4
            answered_meanwhile += not looping.done()

    burst, counted = results(model.requests[-1])
    assert answered_meanwhile > 0
    assert ("stopped after" in looping.result().error, "memory" in burst, counted) == (True, True, "3")
    assert asking.result().citations[0].verified
