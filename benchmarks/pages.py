"""How long pages take at 10,000 and at 100,000 stored runs, with every feature on. Linux only.

    python -m benchmarks.pages [--runs 10000 100000] [--keep-in DIR]

Each size is filled once, which is slow, and kept for a day. `history.py` says with what.
"""

import argparse
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import httpx2

from benchmarks.history import AGENT, seconds_to_fill
from benchmarks.idle import cpu_seconds
from misstep.app.serving import tune_interpreter
from misstep.infra.store.engines import DATABASE_FILE
from misstep.wire import links
from tests.support.server import MISSTEP, wait_for

TARGET_MS = 300
REQUESTS = 40


@contextmanager
def serving(folder):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("MISSTEP_")}
    log = folder / "server.log"
    with (
        log.open("w") as errors,
        subprocess.Popen(
            [*MISSTEP, "serve", "--port", "0"], env=environment | {"MISSTEP_HOME": str(folder)}, stderr=errors
        ) as server,
    ):
        try:
            wait_for(lambda: "http://" in log.read_text() or server.poll() is not None, 120)
            assert server.poll() is None, log.read_text()
            url = re.search(r"http://[\d.:]+", log.read_text())[0]
            with httpx2.Client(base_url=url, trust_env=False, timeout=60) as client:
                wait_for(lambda: not client.get("/api/v1/status").json()["pending"], 600)
                yield server, client
        finally:
            server.terminate()


def pages(client):
    """The addresses of each page, which are asked for in turn. Of each kind of thing, the largest is taken."""

    def listed(path, /, **query):
        return client.get(f"/api/v1{path}", params={"agent": AGENT, **query}).raise_for_status().json()["items"]

    failed = listed("/runs", verdict="fail", limit=REQUESTS)
    behavior = max(listed("/eval/behaviors"), key=lambda one: one["run_count"])["id"]
    incident = max(listed("/eval/incidents"), key=lambda one: one["session_count"])["id"]
    fix = next(one for one in listed("/eval/fixes") if one["status"] in ("handed_off", "verified", "regressed"))["id"]
    judge = next(one for one in listed("/eval/judges") if one["name"] == "tool_error_cascade")
    entry = listed("/memory/entries", path="policy", key="product-0")[0]["id"]
    test_run = listed("/eval/test-runs")[0]["id"]
    one_each = {
        "Home": links.home(),
        "Overview": links.overview(AGENT),
        "Runs": links.runs(AGENT),
        "Runs that failed": links.runs(AGENT, verdict="fail", days=14),
        "Runs by judge and verdict": links.runs(AGENT, judge=judge["name"], verdict="fail", days=14),
        "Runs by behavior": links.runs(AGENT, behavior=behavior),
        "Runs by attribute": links.runs(AGENT, attribute="region=eu"),
        "Runs by a rare attribute": links.runs(AGENT, attribute="customer=C-17"),
        "Runs by words": links.runs(AGENT, text="gateway timeout"),
        "Runs by a word in all": links.runs(AGENT, text="order"),
        "Runs, slowest first": links.runs(AGENT, sort="duration", min_duration_ms=10_000),
        "Sessions": links.sessions(AGENT),
        "Sessions that failed": links.sessions(AGENT, failed=True),
        "Sessions, worst first": links.sessions(AGENT, sort="worst"),
        "Behaviors": links.behaviors(AGENT),
        "A behavior": links.behavior(behavior),
        "Incidents": links.incidents(AGENT),
        "An incident": links.incident(incident),
        "Fixes": links.fixes(AGENT),
        "A fix": links.fix(fix),
        "Judges": links.judges(AGENT),
        "A judge": links.judge(judge["id"]),
        "Review": links.review(AGENT),
        "Rules": links.rules(AGENT),
        "Alerts": links.alerts(),
        "Automations": links.automations(AGENT),
        "Memory": links.memory(AGENT),
        "An entry that all runs read": links.entry(entry),
        "A test run of 150 cases": links.test_run(test_run),
        "Two test runs compared": links.test_comparison(test_run),
        "The week, as JSON": links.export("week", "json", agent=AGENT),
        "Settings": links.settings(),
        "/api/v1/status": "/api/v1/status",
        "/metrics": "/metrics",
    }
    return {name: [address] for name, address in one_each.items()} | {
        "A run": [links.run(run["id"]) for run in failed],
        "A session's report": [links.session(AGENT, run["session_id"]) for run in failed],
    }


def milliseconds(client, address):
    began = time.perf_counter()
    client.get(address).raise_for_status()
    return (time.perf_counter() - began) * 1000


def measure(folder, requests):
    """For each page, the 95th percentile of its time, and the mean of the server's processor time."""
    measured = {}
    with serving(folder) as (server, client):
        for name, addresses in pages(client).items():
            milliseconds(client, addresses[0])  # the first request compiles the page's templates
            before = cpu_seconds(server)
            times = [milliseconds(client, addresses[index % len(addresses)]) for index in range(requests)]
            high = statistics.quantiles(times, n=20, method="inclusive")[-1]
            measured[name] = high, (cpu_seconds(server) - before) * 1000 / requests
    return measured


def print_row(name, cells):
    print(f"{name:32}", *(f"{cell:>22}" for cell in cells))


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--runs", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--requests", type=int, default=REQUESTS, help="For each page.")
    parser.add_argument("--keep-in", type=Path, default=Path(tempfile.gettempdir()))
    options = parser.parse_args()
    tune_interpreter()
    folders = {runs: options.keep_in / f"misstep-pages-{runs}" for runs in options.runs}
    rates = [runs / seconds_to_fill(folder, runs) for runs, folder in folders.items()]
    measured = [measure(folder, options.requests) for folder in folders.values()]
    print_row("", (f"{runs:,} runs" for runs in folders))
    print_row("Filled, a processor second", (f"{rate:,.0f} runs" for rate in rates))
    print_row("Database", (f"{(folder / DATABASE_FILE).stat().st_size / 1e6:,.0f} MB" for folder in folders.values()))
    print_row("95th percentile (processor)", [])
    for name in measured[0]:
        print_row(name, ("{:.0f} ms ({:3.0f} ms)".format(*times[name]) for times in measured))
    slow = sorted({name for times in measured for name, (high, _) in times.items() if high > TARGET_MS})
    print(f"Over the target of {TARGET_MS} ms: {'; '.join(slow) or 'none'}")
    return int(bool(slow))


if __name__ == "__main__":
    sys.exit(main())
