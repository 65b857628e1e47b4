"""Two servers and two workers take runs while one of each is killed. Exits with 1 if anything is lost or doubled.

python -m benchmarks.failover --postgres postgresql://user@127.0.0.1/postgres
"""

import argparse
import os
import random
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx2

from benchmarks.audit import DOUBLES, audit
from benchmarks.fleet import fleet_on
from tests.support.lines import refund_line
from tests.support.receivers import WebhookReceiver
from tests.support.server import wait_for

BATCH = 50
SENDERS = 4
AGENTS = 5
FAILS_EVERY = 7
LONGEST_SECONDS = 900


def send(fleet, addresses, number):
    """As a client behind a load balancer would: what is not acknowledged goes to the other server."""
    lines = [refund_line(str(n), fails=n % FAILS_EVERY == 0) for n in range(number * BATCH, (number + 1) * BATCH)]
    for attempt in range(10):
        try:
            address = addresses[(number + attempt) % len(addresses)]
            return fleet.ask("POST", address, "/runs", agent=f"agent-{number % AGENTS}", runs=lines)["ids"]
        except (httpx2.TransportError, httpx2.HTTPStatusError):
            time.sleep(0.1 * attempt)
    raise SystemExit(f"No server took batch {number}.")


def kill_when(fleet, process, rows, reached):
    while fleet.count(rows) < reached:
        time.sleep(0.1)
    process.kill()
    print(
        f"Killed a process at {reached} {rows}, with {fleet.count('tasks WHERE claimed_by IS NOT NULL')} tasks in hand"
    )


def load(fleet, options, receiver):
    """Returns the acknowledged ids, once all work is done. All four start at once, on an empty database."""
    servers = [fleet.serve("--no-worker") for _ in range(2)]
    workers = [fleet.start("worker") for _ in range(2)]
    for process, _ in servers:
        fleet.await_server(process)
    wait_for(lambda: fleet.count("workers") == 2)
    addresses, chance = [address for _, address in servers], random.Random(options.seed)
    fleet.ask("POST", addresses[1], "/destinations", channel="webhook", url=receiver.url)
    killers = [
        threading.Thread(
            target=kill_when, args=(fleet, *doomed, int(options.runs * chance.uniform(0.1, 0.8))), daemon=True
        )
        for doomed in ((servers[0][0], "runs"), (workers[0], "graded_runs"))
    ]
    for killer in killers:
        killer.start()
    with ThreadPoolExecutor(SENDERS) as pool:
        answers = list(pool.map(lambda number: send(fleet, addresses, number), range(options.runs // BATCH)))
    wait_for(lambda: time.sleep(0.5) or not fleet.ask("GET", addresses[1], "/status")["pending"], LONGEST_SECONDS)
    assert not any(killer.is_alive() for killer in killers), "a process was never killed"
    return [run_id for ids in answers for run_id in ids]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", required=True, help="A server on which a database may be made and dropped.")
    parser.add_argument("--runs", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with WebhookReceiver() as receiver, fleet_on(options.postgres) as fleet:
        began = time.monotonic()
        acknowledged = load(fleet, options, receiver)
        failing = len(range(0, len(acknowledged), FAILS_EVERY))
        found = audit(fleet, acknowledged=acknowledged, failing=failing, agents=AGENTS, receiver=receiver)
        print(f"{time.monotonic() - began:.0f} s, load average {os.getloadavg()[0]:.1f}")
        print({name: fleet.count(name) for name in DOUBLES}, f"{len(receiver.received)} webhook requests")
        print(found, *fleet.complaints()[:20], sep="\n")
    sys.exit(any(found.values()))


if __name__ == "__main__":
    main()
