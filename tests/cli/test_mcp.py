"""The official client against real processes."""

import getpass
import json
import os
import signal
import subprocess

import pytest

from misstep.operations.keys import create_key
from misstep.operations.overview import get_status
from tests.support.mcp import FAILED_REFUND, MODES, by_http, by_stdio
from tests.support.model_server import dead_url
from tests.support.server import MISSTEP, ProcessServer, environment_of, wait_for

QUOTE = FAILED_REFUND["response_text"]
FAIL = {"verdict": "fail", "reason": "It promises money.", "evidence": [{"quote": QUOTE}]}
HELLO = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "initialize",
    "params": {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "shell", "version": "1"}},
}


def work_through_a_task(client, agent):
    """Returns the run's link."""
    client("set_identity", agent=agent, model="m-1", client="editor", tools=["issue_refund"])
    client("write", path="policy", key="refunds", value="Refunds take five days.")
    (entry,) = client("recall", text="how long do refunds take")["items"]
    assert (entry["value"], entry["provenance"]["agent_id"]) == ("Refunds take five days.", agent)
    committed = client("commit_outcome", **FAILED_REFUND)
    assert (committed["agent"], committed["memory_reads"], committed["memory_writes"]) == (agent, 1, 1)
    (failed,) = client("verdicts", verdict="fail", judge="tool_error_cascade")["items"]
    assert failed["run_id"] == committed["run_id"]
    client("judge_define", name="promises", description="The agent promises money.")
    client("judge_trace", id=committed["run_id"], judge="promises")
    (verdict,) = client("verdicts", judge="promises")["items"]
    assert (verdict["verdict"], verdict["engine"], verdict["evidence"][0]["quote"]) == ("fail", "model", QUOTE)
    return committed["url"]


def test_with_no_server_it_opens_the_data_folder_and_grades_by_itself(settings, model, call):
    model.script = [FAIL]
    with by_stdio(environment_of(settings)) as client:
        work_through_a_task(client, "dev/alone")
        assert client("entries")["items"][0]["failures"] == 1  # the judge's fail overrode the claim of success
        client("judge_define", name="always", description="The agent promises money.", continuous=True, share=1)
        run_id = client("commit_outcome", **FAILED_REFUND)["run_id"]
        assert [one["verdict"] for one in client("verdicts", run_id=run_id, judge="always")["items"]] == ["fail"]
    assert call(get_status).workers == 0


@pytest.mark.sqlite_only
def test_a_running_server_is_used_over_http_through_stdio_and_from_beside_it(settings, model, call):
    model.script = [FAIL]
    key = call(create_key, role="editor").key
    with ProcessServer(settings) as server:
        server.client.headers["authorization"] = f"Bearer {key}"
        for name, mode in MODES.items():
            with by_http(server.url, key=key, mode=mode) as client:
                assert work_through_a_task(client, f"dev/{name}").startswith(f"{server.url}/runs/")
        with by_stdio({"MISSTEP_URL": server.url, "MISSTEP_API_KEY": key}, mode="legacy") as client:
            assert work_through_a_task(client, "dev/relayed").startswith(f"{server.url}/runs/")
        wait_for(lambda: server.status()["workers"])
        with by_stdio(environment_of(settings), mode="legacy") as client:
            work_through_a_task(client, "dev/beside")
        server.settle()
        assert (server.status()["runs"], server.status()["parked"]) == (4, 0)
    assert "Traceback" not in server.log


@pytest.mark.sqlite_only
def test_through_stdio_the_key_decides_the_tools_and_the_client_its_name(server, call):
    key = call(create_key, role="ingest").key
    with by_stdio({"MISSTEP_URL": server.url, "MISSTEP_API_KEY": key}, name="codex-mcp-client") as client:
        assert "commit_outcome" in client.tools() and "runs" not in client.tools()
        assert "takes the viewer role" in client.error("runs")
        assert client("commit_outcome", outcome="success")["agent"] == f"codex/{getpass.getuser()}"
        server.stop()
        assert "Start `misstep serve` there" in client.error("recall", text="anything")
        server.start()
        assert client("recall", text="anything")["items"] == []


@pytest.mark.sqlite_only
def test_a_missing_key_is_named_in_each_call_and_does_not_hide_the_tools(server, call):
    call(create_key, role="admin")
    with by_stdio({"MISSTEP_URL": f"127.0.0.1:{server.port}"}) as client:
        assert "recall" in client.tools()
        assert "Set MISSTEP_API_KEY" in client.error("recall", text="anything")


@pytest.mark.sqlite_only
@pytest.mark.parametrize("ending", ["stdin closes", "SIGTERM"])
def test_stdout_holds_only_protocol_and_the_process_ends_when_told(settings, ending):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*MISSTEP, "mcp"], env=os.environ | environment_of(settings), text=True, **pipes) as process:
        process.stdin.write(json.dumps(HELLO) + "\n")
        process.stdin.flush()
        assert json.loads(process.stdout.readline())["result"]["serverInfo"]["name"] == "misstep"
        if ending == "SIGTERM":
            process.terminate()
            process.wait(60)
        assert process.communicate(timeout=60) == ("", "")
    assert process.returncode == (-signal.SIGTERM if ending == "SIGTERM" else 0)


def test_a_bad_address_is_refused_in_words():
    url = dead_url().replace("http:", "ftp:")
    done = subprocess.run(
        [*MISSTEP, "mcp"], env=os.environ | {"MISSTEP_URL": url}, input="", capture_output=True, text=True
    )
    assert (done.returncode, done.stdout) == (2, "") and "MISSTEP_URL" in done.stderr and "Traceback" not in done.stderr
