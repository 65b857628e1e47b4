"""How much faster four workers clear a backlog than one, with a model that takes a second to answer.

python -m benchmarks.scaling --postgres postgresql://user@127.0.0.1/postgres
"""

import argparse
import os
import sys
import time

from benchmarks.fleet import fleet_on
from tests.support.lines import refund_line
from tests.support.model_server import ModelServer, Reply
from tests.support.server import wait_for

TARGET = 3.2
WARM_UP_RUNS = 32  # for each worker, so that each has loaded the model's library before the clock starts
JUDGE = {"name": "polite", "description": "The agent is rude.", "share": 1, "continuous": True}
ANSWER = Reply({"verdict": "pass", "reason": "Nothing wrong."}, delay=1)


def clear(fleet, address, names):
    """Seconds from sending these runs until a model has graded them all."""
    graded = "verdicts WHERE engine = 'model' AND result = 'pass'"
    wanted, began = fleet.count(graded) + len(names), time.monotonic()
    fleet.ask("POST", address, "/runs", agent="support", runs=[refund_line(name, fails=False) for name in names])
    wait_for(lambda: time.sleep(0.25) or fleet.count(graded) >= wanted, 120 + len(names))
    return time.monotonic() - began


def measure(postgres, workers, runs):
    with ModelServer([ANSWER]) as model, fleet_on(postgres) as fleet:
        server, address = fleet.serve("--no-worker")
        for _ in range(workers):
            fleet.start("worker")
        fleet.await_server(server)
        wait_for(lambda: fleet.count("workers") == workers)
        fleet.ask("POST", address, "/runs", agent="support", runs=[refund_line("first", fails=False)])
        for judge in fleet.ask("GET", address, "/eval/judges?agent=support")["items"]:
            fleet.ask("PATCH", address, f"/eval/judges/{judge['id']}", enabled=False)
        wait_for(lambda: not fleet.ask("GET", address, "/status")["pending"])
        fleet.ask("PUT", address, "/settings/model", model=model.choice.name, base_url=model.url)
        fleet.ask("POST", address, "/eval/judges", agent="support", **JUDGE)
        clear(fleet, address, [f"warm-{n}" for n in range(WARM_UP_RUNS * workers)])
        asked = len(model.requests)
        seconds = clear(fleet, address, [str(n) for n in range(runs)])
        connections = fleet.count("pg_stat_activity WHERE datname = current_database()")
        print(
            f"{workers} workers: {seconds:.1f} s, {len(model.requests) - asked} calls, {model.most_at_once} at once, "
            f"{connections} connections, load average {os.getloadavg()[0]:.1f}",
            *fleet.complaints()[:20],
            sep="\n",
        )
        return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", required=True, help="A server on which a database may be made and dropped.")
    parser.add_argument("--runs", type=int, default=512)
    options = parser.parse_args()
    four, one = (measure(options.postgres, workers, options.runs) for workers in (4, 1))
    print(f"{one / four:.2f} times as fast; the target is {TARGET}")
    sys.exit(one / four < TARGET)


if __name__ == "__main__":
    main()
