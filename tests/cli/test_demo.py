import os
import re
import socket
import subprocess
from datetime import UTC, datetime, timedelta

import httpx2

from tests.support.lines import refund_line
from tests.support.server import MISSTEP, wait_for


def test_the_demo_serves_its_story_goes_on_grading_and_leaves_nothing_behind(home, tmp_path):
    scratch, log = tmp_path / "scratch", tmp_path / "log"
    scratch.mkdir()
    unusable = {"MISSTEP_URL": "not an address", "MISSTEP_DATABASE_URL": "not a database", "MISSTEP_API_KEY": "é"}
    with log.open("w") as output:
        environment = {**os.environ, **unusable, "TMPDIR": str(scratch)}
        process = subprocess.Popen([*MISSTEP, "demo", "--port", "0", "--no-browser"], env=environment, stderr=output)
    try:
        wait_for(lambda: "http://" in log.read_text() or process.poll() is not None, seconds=180)
        assert process.poll() is None, log.read_text()
        url = re.search(r"http://\S+", log.read_text())[0]
        assert "shop/support" in httpx2.get(url, timeout=180, trust_env=False, follow_redirects=True).text
        with httpx2.Client(base_url=f"{url}/api/v1", timeout=180, trust_env=False) as api:
            assert api.get("/eval/summary", params={"agent": "shop/support"}).json()["coverage"] == 1
            (run_id,) = api.post("/runs", json={"agent": "new", "runs": [refund_line("1", fails=True)]}).json()["ids"]
            verdict = wait_for(lambda: api.get(f"/runs/{run_id}").json()["verdicts"])[0]
            assert datetime.now(UTC) - datetime.fromisoformat(verdict["created_at"]) < timedelta(minutes=2)
        assert list(scratch.iterdir())
    finally:
        process.terminate()
        process.wait(60)
    assert process.returncode == 0, log.read_text()
    assert not list(scratch.iterdir())
    assert not home.exists()


def test_a_port_that_was_asked_for_and_is_taken_is_reported():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        done = subprocess.run([*MISSTEP, "demo", "--port", port, "--no-browser"], capture_output=True, text=True)
    assert done.returncode == 2
    assert f"Cannot listen on 127.0.0.1 port {port}" in done.stderr
