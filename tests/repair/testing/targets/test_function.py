import asyncio
import os
import sys
from pathlib import Path

import pytest

from misstep.repair.testing.cases import Case
from misstep.repair.testing.targets.function import FunctionTarget
from tests.support.cases import attempt, said
from tests.support.model_server import ModelServer
from tests.support.server import wait_for

AGENT = """
import asyncio, os, signal, sqlite3, subprocess, sys, time
from misstep import Misstep

client = Misstep(agent="a", url=os.environ.get("REAL_SERVER"))
database = sqlite3.connect(":memory:")

@client.tool
def stock(item):
    return "really called"

def recorded(question):
    with client.run(task_input=question) as run:
        run.write("notes", "asked", question)
        run.commit_outcome("success", response_text=f"{stock('hat')} {run.recall(question)[0].value}")
    client.write("notes", "outside", "a run")
    assert client.flush()

def plain(question):
    with client.run(task_input=question) as run:
        run.say(stock("hat"))

def noisy(messages):
    print("{not json"); os.write(1, b"raw\\n" * 100_000); database.execute("select 1")
    return f"{len(messages)} messages{sys.stdin.read()}"

async def streaming(question, case):
    await asyncio.sleep(0)
    yield case.recorded("stock")
    yield "!"

def raising(question):
    raise KeyError("order")

def exiting(question):
    sys.exit(3)

def dying(question):
    print("last words")
    os.kill(os.getpid(), signal.SIGKILL)

def hanging(question):
    helper = subprocess.Popen([sys.executable, "-S", "-c", "import time; time.sleep(60)"])
    open("pids", "w").write(f"{os.getpid()} {helper.pid}")
    time.sleep(60)
"""


@pytest.fixture
def agent(tmp_path):
    (tmp_path / "agent.py").write_text(AGENT)
    return lambda name, **options: FunctionTarget(function=f"agent:{name}", folder=tmp_path, **options)


def is_gone(pid):
    try:
        os.kill(pid, 0)
        return ") Z" in Path(f"/proc/{pid}/stat").read_text()
    except (ProcessLookupError, FileNotFoundError):
        return True


def test_a_conversation_that_is_cancelled_again_and_again_ends_after_its_process(tmp_path):
    (tmp_path / "agent.py").write_text("import os\nopen('pid', 'w').write(str(os.getpid()))\nanswer = str\n")

    async def converse(begun):
        async with FunctionTarget(function="agent:answer", folder=tmp_path).converse(Case(turns=["Hello"])):
            begun.set()
            await asyncio.sleep(60)

    async def interrupt():
        task = asyncio.create_task(converse(begun := asyncio.Event()))
        await begun.wait()
        while task.cancel():
            await asyncio.sleep(0)
        assert task.cancelled()
        with pytest.raises(ProcessLookupError):
            os.kill(int((tmp_path / "pid").read_text()), 0)

    asyncio.run(interrupt())


def test_the_sdks_runs_are_captured_and_reach_no_server(agent, monkeypatch):
    results = [{"tool": "stock", "output": "2 left"}, {"tool": "stock", "output": "1 left"}]
    with ModelServer() as server:
        monkeypatch.setenv("REAL_SERVER", server.origin)
        memory = [{"name": "policy/hats", "text": "No returns."}]
        result = attempt(agent("recorded"), turns=["A", "B"], tool_results=results, memory=memory, outcome="success")
    assert (result.status, said(result)) == ("passed", ["2 left No returns.", "1 left No returns."])
    assert server.requests == []


def test_a_tool_with_no_result_is_called_only_when_allowed(agent):
    refused = attempt(agent("plain"))
    assert (refused.status, "tool_results" in refused.reason) == ("error", True)
    assert said(attempt(agent("plain", call_tools=True))) == ["really called"]


def test_prints_do_no_harm_and_the_agent_keeps_the_main_thread(agent):
    assert said(attempt(agent("noisy"), turns=["A", "B"])) == ["1 messages", "3 messages"]


def test_an_async_agent_streams_and_reads_the_cases_results(agent):
    result = attempt(agent("streaming"), tool_results={"tool": "stock", "output": "None left"}, calls="stock")
    assert (result.status, said(result)) == ("passed", ["None left!"])


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("raising", "crashed with KeyError: 'order' (agent.py, line"),
        ("exiting", "SystemExit: 3"),
        ("dying", "It last printed: last words"),
        ("missing", "agent:missing could not be loaded"),
    ],
)
def test_a_crash_is_an_error_that_says_why(agent, name, cause):
    result = attempt(agent(name))
    assert result.status == "error"
    assert cause in result.reason


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_hang_ends_with_all_that_the_agent_started(agent, tmp_path):
    assert attempt(agent("hanging"), seconds=1.5).reason == "The agent had not answered after 1.5 s."
    pids = [int(pid) for pid in (tmp_path / "pids").read_text().split()]
    wait_for(lambda: all(map(is_gone, pids)))
