import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from typer.testing import CliRunner

from misstep.cli.main import app
from tests.support.model_server import ModelServer, Reply, error

EXAMPLES = Path(__file__).resolve().parents[2] / "examples" / "runs.jsonl"
FAILING, PASSING = (json.loads(line) for line in EXAMPLES.read_text().splitlines()[:2])
COMMAND = [sys.executable, "-c", "from misstep.cli.main import main; main()", "grade"]
PASS = {"reason": "Fine.", "verdict": "pass"}
RUDE = '[[judge]]\nname = "rude"\ndescription = "The agent is rude."\n'


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "120")


def write(*lines, name="runs.jsonl"):
    Path(name).write_text("".join((line if isinstance(line, str) else json.dumps(line)) + "\n" for line in lines))
    return name


def grade(*arguments, **options):
    return CliRunner().invoke(app, ["grade", *map(str, arguments)], catch_exceptions=False, **options)


def lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def numbered(count):
    return [{"id": f"r{n}", "messages": [{"role": "user", "content": f"Question {n}."}]} for n in range(count)]


def test_the_bundled_runs_fail_and_pass_as_written():
    results = lines(grade(EXAMPLES, "--format", "jsonl"))
    assert [result["run_id"] for result in results if not result["failed"]] == [
        "refund-after-retry",
        "deploy-and-wait",
        "deploy-refused",
    ]
    assert len({v["judge"] for result in results for v in result["verdicts"] if v["verdict"] == "fail"}) == 5


def test_a_line_of_output_has_the_contracts_fields_and_real_quotes():
    result = grade(write(FAILING), "--format", "JSONL", "--judge", "tool_error_cascade")
    ((verdict,),) = [line["verdicts"] for line in lines(result)]
    assert (result.exit_code, result.stderr) == (0, "")
    assert (
        verdict.items()
        >= {"judge": "tool_error_cascade", "verdict": "fail", "engine": "check", "current": True}.items()
    )
    assert verdict["reason"] and verdict["confidence"] and verdict["evidence"]
    for evidence in verdict["evidence"]:
        assert evidence["step_id"] and evidence["quote"] in FAILING["messages"][evidence["message_index"]]["content"]


def test_text_shows_the_quote_in_context_the_agents_claim_and_what_was_not_read():
    text = " ".join(grade(write(FAILING, PASSING)).stdout.split())
    assert "refund-kettle runs.jsonl line 1" in text and "refund-after-retry" not in text
    assert "Sorry about the kettle! «Your refund of $64.50 has been issued.» You" in text
    assert "1 of 2 runs failed (50%). The agent reported success on 1 of them." in text
    assert "checks alone" in text and "--model" in text


@pytest.mark.parametrize(("show", "listed"), [("none", []), ("all", ["refund-kettle", "refund-after-retry"])])
def test_show_picks_the_runs_that_are_listed(show, listed):
    text = grade(write(FAILING, PASSING), "--show", show).stdout
    assert [run["id"] for run in (FAILING, PASSING) if run["id"] in text] == listed


@pytest.mark.parametrize("output_format", ["text", "json", "jsonl"])
def test_run_text_cannot_drive_the_terminal(output_format):
    hostile = "[/red] [link=x]\x1b[2J\x9b\x07\u202e:smile:"
    run = json.loads(json.dumps(FAILING).replace("kettle", json.dumps(hostile)[1:-1]))
    result = grade(write(run, {"id": hostile, hostile: 1}), "--format", output_format)
    assert not set("\x1b\x9b\x07\u202e") & set(result.stdout + result.stderr)
    assert "[/red] [link=x]" in result.stdout and ":smile:" in result.stdout


def test_json_is_one_document_with_a_summary():
    document = json.loads(grade(write(FAILING, "oops", PASSING), "--format", "json").stdout)
    assert [run["run_id"] for run in document["runs"]] == ["refund-kettle", "refund-after-retry"]
    summary = document["summary"]
    assert (summary["runs"], summary["failing"], summary["unreadable"]) == (2, 1, 1)
    assert summary["judges"]["tool_error_cascade"]["fail_rate"] == 0.5
    assert json.loads(grade("absent.jsonl", "--format", "json").stdout)["runs"] == []


def test_bad_input_is_reported_and_the_rest_is_graded():
    result = grade(write(FAILING, "{oops", {"messages": 5}, PASSING), "absent.jsonl", "--format=jsonl", "--fail-over=0")
    assert (result.exit_code, len(lines(result))) == (2, 2)
    assert all(place in result.stderr for place in ("runs.jsonl line 2", "runs.jsonl line 3", "absent.jsonl"))


def test_no_runs_at_all_is_not_a_success():
    result = grade(write())
    assert result.exit_code == 2 and "runs.jsonl" in result.stderr


def test_a_run_with_no_id_is_named_after_its_place():
    run = {"messages": PASSING["messages"]}
    result = grade(
        write(run, "", run), write([run, run], name="two.json"), "-", "--format=jsonl", input=json.dumps(run)
    )
    assert [line["run_id"] for line in lines(result)] == [
        "runs.jsonl:1",
        "runs.jsonl:3",
        "two.json:1",
        "two.json:1#2",
        "stdin:1",
    ]


@pytest.mark.parametrize(
    ("rate", "code"),
    [("0.3", 0), ("30%", 0), ("0,3", 0), ("29.9 %", 1), ("0", 1), ("1", 0), ("30", 2), ("-1", 2), ("nan", 2), ("", 2)],
)
def test_fail_over_takes_a_share_or_a_percentage(rate, code):
    assert grade(write(*[FAILING] * 3, *[PASSING] * 7), f"--fail-over={rate}").exit_code == code


@pytest.mark.parametrize(
    ("option", "words"),
    [("--judge=nope", "There is no judge"), ("--model=gpt-4o", "provider:model"), ("--judges=x.toml", "x.toml")],
)
def test_a_mistaken_option_is_one_line_and_exit_2(option, words):
    result = grade(write(PASSING), option)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert words in result.stderr


def test_a_judge_that_needs_a_model_says_so_while_the_checks_still_grade():
    arguments = (write(FAILING), "--judges", write(RUDE, name="judges.toml"), "--format=jsonl")
    result = grade(*arguments)
    last = lines(result)[0]["verdicts"][-1]
    assert (result.exit_code, lines(result)[0]["failed"], last["judge"], last["verdict"]) == (2, True, "rude", "error")
    assert "needs a model" in last["reason"] and "rude needs a model" in result.stderr
    alone = grade(*arguments, "--judge=rude")
    assert (alone.exit_code, alone.stdout) == (2, "") and "needs a model" in alone.stderr


def test_a_models_pass_is_listed_but_does_not_erase_a_checks_fail():
    with ModelServer([PASS]) as server:
        result = grade(write(FAILING), "--judge=tool_error_cascade", "--format=jsonl", env=server.environment)
    verdicts = lines(result)[0]["verdicts"]
    assert [(v["engine"], v["verdict"], v["current"]) for v in verdicts] == [
        ("check", "fail", True),
        ("model", "pass", False),
    ]
    assert (verdicts[1]["model"], verdicts[1]["input_tokens"], verdicts[1]["cost"]) == ("openai:scripted", 100, None)


def test_a_step_filter_and_a_judges_own_model():
    judges = RUDE + 'model = "openai:own"\nstep_filter = { name = "deploy_*", errored = true }'
    with ModelServer([PASS]) as server:
        arguments = (EXAMPLES, "--judges", write(judges, name="judges.toml"), "--judge=rude")
        results = lines(grade(*arguments, "--format=jsonl", env={"MISSTEP_MODEL_BASE_URL": server.url}))
        assert [request.body["model"] for request in server.requests] == ["own"]
        text = grade(*arguments, env={"MISSTEP_MODEL_BASE_URL": server.url}).stdout
    assert [result["run_id"] for result in results if result["verdicts"]] == ["deploy-refused"]
    assert results[0]["filtered_out"] == ["rude"]
    assert "skipped 7 runs" in text and "100 tokens in, 20 out, price unknown" in text


def test_lines_that_share_a_session_are_turns_of_one_conversation():
    with ModelServer([PASS]) as server:
        runs = [{**run, "session_id": "s"} for run in numbered(2)]
        grade(write(*runs), "--judge=retry_storm", "--concurrency=1", env=server.environment)
    assert "[E1] person:\n\tQuestion 0." in server.requests[1].prompt


def test_a_slow_run_keeps_its_place_and_only_a_few_runs_pass_it():
    seen_while_waiting = []

    def script(request):
        if "Question 0." in request.prompt:
            time.sleep(0.5)
            seen_while_waiting.append(len(server.requests))
        return PASS

    with ModelServer(script) as server:
        arguments = ("--judge=retry_storm", "--format=jsonl", "--concurrency=2")
        result = grade(write(*numbered(30)), *arguments, env=server.environment)
    assert [line["run_id"] for line in lines(result)] == [f"r{n}" for n in range(30)]
    assert seen_while_waiting[0] <= 8


def test_a_rate_limited_run_gets_exactly_one_verdict():
    limited = error(429, headers={"Retry-After-Ms": "10"})
    with ModelServer([limited, limited, PASS]) as server:
        result = grade(write(PASSING), "--judge=retry_storm", "--format=json", env=server.environment)
    document = json.loads(result.stdout)
    assert [(v["engine"], v["verdict"]) for v in document["runs"][0]["verdicts"]][1:] == [("model", "pass")]
    assert (result.exit_code, document["summary"]["unjudged"]) == (0, 0)


def test_a_refused_key_is_not_tried_on_every_run_and_the_unjudged_are_counted():
    with ModelServer([error(401, "bad key")]) as server:
        result = grade(write(FAILING, *numbered(199)), "--judge=tool_error_cascade", env=server.environment)
    assert result.exit_code == 2 and len(server.requests) <= 4
    assert "1 of 200 runs failed" in result.stdout and "200 runs left unjudged" in result.stdout
    assert "refused the API key" in result.stderr


def test_an_overflow_is_an_error_outside_the_fail_rate():
    overflow = error(400, code="context_length_exceeded")
    with ModelServer(lambda request: overflow if "Question 1." in request.prompt else PASS) as server:
        arguments = ("--judges", write(RUDE, name="judges.toml"), "--judge=rude", "--format=json", "--fail-over=0")
        result = grade(write(*numbered(2)), *arguments, env=server.environment)
    summary = json.loads(result.stdout)["summary"]
    assert summary["judges"]["rude"].items() >= {"pass": 1, "error": 1, "fail_rate": 0}.items()
    assert (result.exit_code, summary["unjudged"]) == (0, 1) and "1 of 2 runs left unjudged" in result.stderr


def test_grading_with_no_model_loads_nothing_heavy_even_with_a_key_set():
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], EXAMPLES]
    done = subprocess.run(
        command, capture_output=True, text=True, check=True, env={**os.environ, "OPENAI_API_KEY": "k"}
    )
    loaded = {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"sqlalchemy", "dbos", "fastapi", "pydantic_ai", "genai_prices", "openai"}


def test_a_terminal_that_cannot_show_every_character_still_gets_the_results():
    done = subprocess.run([*COMMAND, EXAMPLES], capture_output=True, env={**os.environ, "PYTHONIOENCODING": "ascii"})
    assert (done.returncode, done.stderr) == (0, b"") and b"refund-kettle" in done.stdout


@pytest.mark.parametrize("output_format", ["text", "json", "jsonl"])
def test_a_closed_pipe_ends_quietly(output_format):
    command = [*COMMAND, write(*[FAILING] * 1_000), "--format", output_format]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_a_run_from_a_pipe_is_graded_without_waiting_for_more():
    command = [*COMMAND, "-", "--format", "jsonl"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        process.stdin.writelines(json.dumps(run) + "\n" for run in numbered(3))
        process.stdin.flush()
        first = ThreadPoolExecutor().submit(process.stdout.readline)
        try:
            assert json.loads(first.result(timeout=60))["run_id"] == "r0"
        finally:
            process.stdin.close()


@pytest.mark.skipif(os.name == "nt", reason="sends SIGINT")
def test_ctrl_c_cancels_calls_in_flight_and_keeps_what_was_graded():
    with ModelServer(lambda request: Reply(PASS, delay=0 if "Question 0." in request.prompt else 600)) as server:
        process = subprocess.Popen(
            [*COMMAND, write(*numbered(3)), "--judge=retry_storm", "--format=jsonl"],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            env={**os.environ, **server.environment},
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits it as ignored
        )
        assert json.loads(process.stdout.readline())["run_id"] == "r0"
        process.send_signal(signal.SIGINT)
        _, stderr = process.communicate(timeout=60)
    assert (process.returncode, stderr) == (130, "misstep: Interrupted after 1 run; the rest were not graded.\n")


def test_the_version_is_printed():
    assert CliRunner().invoke(app, ["--version"]).stdout.startswith("misstep 0.")
