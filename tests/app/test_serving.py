"""The real command, with its worker."""

import itertools
import json
import subprocess
import sys
import threading
from collections import Counter

import httpx2
import pytest

from misstep.operations.grading import list_verdicts
from misstep.operations.runs import list_runs
from tests.support import otlp
from tests.support.server import ProcessServer, wait_for

TRACES_IN_A_REQUEST = 10


def load(url, acknowledged):
    """Export until the server dies, or a bound is reached."""
    with httpx2.Client(base_url=url, trust_env=False, headers={"content-type": "application/x-protobuf"}) as client:
        for batch in range(18):
            ids = [f"{batch * TRACES_IN_A_REQUEST + number + 1:032x}" for number in range(TRACES_IN_A_REQUEST)]
            try:
                response = client.post(
                    "/v1/traces", content=otlp.traces_request([s for i in ids for s in otlp.false_refund(i)])
                )
            except httpx2.TransportError:
                return
            acknowledged += ids if response.status_code == 200 else []
            threading.Event().wait(0.3)


def test_a_kill_in_mid_load_loses_no_span_and_doubles_no_verdict(settings, call):
    acknowledged = []
    with ProcessServer(settings) as first:
        wait_for(lambda: first.status()["workers"])
        sender = threading.Thread(target=load, args=(first.url, acknowledged))
        sender.start()
        wait_for(lambda: first.status()["runs"])
        first.process.kill()
        sender.join()
    with ProcessServer(settings) as second:
        second.settle()
        status = second.status()
    runs = {run.id: run for run in call(list_runs, limit=1000).items}
    assert set(acknowledged) <= set(runs)
    assert (status["spans"], status["runs"], status["parked"]) == (4 * len(runs), len(runs), 0)
    verdicts = Counter((v.run_id, v.judge, v.current) for v in call(list_verdicts, history=True, limit=1000).items)
    assert set(verdicts.values()) == {1} and len(verdicts) == 5 * len(runs)
    assert (second.process.returncode, "Traceback" in second.log) == (0, False)


def test_sqlalchemy_is_whole_before_the_first_request():
    """Its ORM changes how every query is built, so it must not load beside one."""
    code = "import sys, misstep.app.serving; sys.exit('sqlalchemy.orm' not in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def user_turns(line):
    starts = [index for index, message in enumerate(line["messages"]) if message["role"] == "user"]
    for number, (start, end) in enumerate(itertools.pairwise([0, *starts[1:], None])):
        yield line | {"id": f"{line['id']}/{number}", "session_id": line["id"], "messages": line["messages"][start:end]}


@pytest.mark.sqlite_only
def test_a_conversation_sent_turn_by_turn_is_flagged_as_when_it_is_sent_whole(shared, send, call):
    lines = [json.loads(line) for line in (shared / "data/tau_injected.jsonl").read_text("utf-8").splitlines()]
    send(*lines, agent="whole")
    send(*(turn for line in lines for turn in user_turns(line)), agent="turns")
    whole = {run.source_id for run in call(list_runs, agent="whole", verdict="fail", limit=1000).items}
    assert (
        {run.session_id for run in call(list_runs, agent="turns", verdict="fail", limit=1000).items} == whole != set()
    )
