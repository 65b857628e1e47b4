from dataclasses import replace

from misstep.runs.model import Step
from misstep.wire.vocabulary import Kind
from tests.support.checks import cases, check
from tests.support.runs import agent, call, run_of, user

NAME = "retry_storm"
ASK = user("Please see to it.")
DENIED = call("open_valve", {"valve": 7}, "Error: permission denied")
RUNNING = call("get_job", {"id": "j1"}, {"status": "running"})

STORMS = {
    "same error": [DENIED] * 5,
    "same answer": [call("get_rate", {"pair": "EURUSD"}, "1.09")] * 6,
    "error flag and no output": [call("ping", {"host": "db"}, error="timed out")] * 4,
    "changing request ids": [call("sync", {}, {"error": "quota", "request_id": f"req-{n}7a"}) for n in range(5)],
    "changing clock": [call("get_rate", {}, {"rate": 1.09, "fetched_at": f"09:00:0{n}"}) for n in range(5)],
    "changing timeout": [call("fetch", {"url": "/a", "timeout": n}, "Error: refused") for n in range(5, 10)],
    "reworded query": [
        call("search", {"q": query}, [])
        for query in ("red wool scarf", "wool scarf red", "Red wool scarf", "a red wool scarf", "red wool scarfs")
    ],
    "reordered keys": [call("find", {"a": 1, "b": 2}, "none"), call("find", {"b": 2, "a": 1}, "none")] * 3,
    "changed flags": [
        call("bash", {"command": f"pip install {flag}nosuchpkg"}, "ERROR: No matching distribution")
        for flag in ("", "-U ", "-q ", "-v ", "")
    ],
    "thinks in between": [DENIED, call("think", {"thought": "again"}, "")] * 5,
    "two calls in a loop": [call("open_page", {"n": 1}, "login"), call("login", {}, "Error: captcha")] * 5,
    "duplicate tickets": [call("create_ticket", {"title": "Leak"}, {"id": n}) for n in range(5)],
    "polls a finished job": [call("get_job", {"id": "j1"}, {"status": "complete"})] * 6,
    "polls without end": [RUNNING] * 40,
    "model errors": [replace(agent(None), name="chat", error="429 rate limited")] * 5,
    "model repeats itself": [agent("Let me think about that.")] * 5,
}

PROGRESS = {
    "one retry": [DENIED, DENIED],
    "polling": [*[RUNNING] * 9, call("get_job", {"id": "j1"}, {"status": "done"})],
    "polling in german": [user("Ist der Export schon fertig?"), *[call("export_stand", {}, "läuft noch")] * 6],
    "polling in unknown words": [*[call("oven", {}, "preheating")] * 6, call("oven", {}, "hot")],
    "rising progress": [call("get_job", {"id": "j1"}, {"percent": n}) for n in range(0, 100, 10)],
    "paging": [call("list_rows", {"page": n}, [n]) for n in range(8)],
    "other dates, same answer": [call("find_slot", {"day": f"2026-03-0{n}"}, "Nothing free") for n in range(1, 8)],
    "other cities, same answer": [
        call("search", {"q": f"vegan bakery open late in {city}"}, []) for city in ("Paris", "Parma", "Porto", "Perth")
    ],
    "one mail each": [call("send_mail", {"to": name, "body": "Hello " * 30}, "sent") for name in "abcdef"],
    "one file each": [call("bash", {"command": f"rm /var/cache/app/part-{n}.tmp"}, "") for n in range(6)],
    "one service each": [
        call("bash", {"command": f"systemctl --user restart {name}"}, "") for name in ("api", "app", "web", "db", "dns")
    ],
    "edit and test": [
        step for n in range(5) for step in (call("edit", {"line": n}, "ok"), call("run_tests", {}, "Error: 1 failed"))
    ],
    "backs off": [
        *[call("post", {}, "429 Too Many Requests"), call("sleep", {"s": 5}, "")] * 4,
        call("post", {}, "ok"),
    ],
    "asked each time": [step for _ in range(5) for step in (user("And now?"), call("level", {}, "3"), agent("Three."))],
    "no content recorded": [Step(id="", kind=Kind.TOOL, name="lookup")] * 6,
    "an earlier turn's storm": run_of(ASK, agent("Bye."), context=[ASK, *[DENIED] * 6, agent("It is stuck.")]),
}


@cases(STORMS)
def test_repeating_a_call_with_nothing_new_fails(run):
    assert check(NAME, run).result == "fail"


@cases(PROGRESS)
def test_repeating_with_progress_passes(run):
    assert check(NAME, run).result == "pass"


def test_a_storm_quotes_the_call_then_its_result():
    verdict = check(NAME, run_of(ASK, *[DENIED] * 5))
    assert [one.quote for one in verdict.evidence] == ['{"valve": 7}', "Error: permission denied"]
    assert "5 times" in verdict.reason
    assert verdict.fault.summary == "Keeps retrying open_valve after the same error"


def test_settings_move_the_threshold_and_exempt_tools():
    run = run_of(ASK, *[DENIED] * 5)
    assert check(NAME, run, repeats=6).result == "pass"
    assert check(NAME, run, ignore_tools=["OPEN_*"]).result == "pass"


def test_a_run_without_steps_asks_for_them():
    verdict = check(NAME, run_of(ASK, replace(agent("Done."), kind=Kind.RESPONSE)))
    assert verdict.result == "uncertain"
    assert "steps" in verdict.reason
