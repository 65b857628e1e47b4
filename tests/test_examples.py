"""The example agents, each in a process of its own, with a scripted model and a real server."""

import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import pytest

from tests.support.model_server import ModelServer, Reply

EXAMPLES = sorted((Path(__file__).parents[1] / "examples").glob("*_agent.py"))
CLAIM = "Your refund for A-1001 has been issued."

# Agent libraries upload traces in the background and swallow the errors, so the process has to end at the attempt.
ON_LOOPBACK_ONLY = """
import os, runpy, sys

def refuse(event, arguments):
    if event == "socket.getaddrinfo" and arguments[0] != "127.0.0.1":
        print("The example looked up", arguments[0], file=sys.stderr, flush=True)
        os._exit(1)

sys.addaudithook(refuse)
runpy.run_path(sys.argv[1])
"""


def run_example(example, server, home):
    with ModelServer([Reply(tool_calls=[("issue_refund", {"order_id": "A-1001"})]), CLAIM]) as model:
        environment = {
            "OPENAI_BASE_URL": model.url,
            "OPENAI_API_KEY": "none",
            "OTEL_EXPORTER_OTLP_ENDPOINT": server.url,
            "MISSTEP_URL": server.url,
            "MISSTEP_HOME": str(home),
        }
        command = [sys.executable, "-c", ON_LOOPBACK_ONLY, example]
        return subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE, text=True).stdout


@pytest.mark.sqlite_only
@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_an_example_gives_one_run_whose_false_claim_is_caught(example, server, clock, home):
    assert run_example(example, server, home).strip() == CLAIM
    clock.advance(timedelta(minutes=1))
    server.settle()

    (listed,) = server.get("/runs", agent="support")["items"]
    run = server.get(f"/runs/{listed['id']}")
    assert (run["task_input"], run["response_text"]) == ("Please refund order A-1001.", CLAIM)
    assert (run["session_id"], run["agent_version"], run["model"]) == ("chat-42", "1.0", "gpt-4o-mini")
    assert (run["system_prompt"], run["input_tokens"], run["output_tokens"]) == (
        "You are a shop's support agent.",
        200,
        40,
    )
    (call,) = [step for step in run["steps"] if step["kind"] == "tool"]
    assert (call["name"], call["input"], bool(call["error"])) == ("issue_refund", {"order_id": "A-1001"}, True)
    (fail,) = [verdict for verdict in run["verdicts"] if verdict["verdict"] == "fail"]
    assert (fail["judge"], fail["evidence"][0]["quote"]) == ("tool_error_cascade", CLAIM)
    assert "payment gateway timeout" in fail["evidence"][1]["quote"]
