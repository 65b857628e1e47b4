"""PostgreSQL stops and starts under load. Exits with 1 unless clients are told to retry and every process goes on.

python -m knocks.postgres_restart [--seed 1]

It makes a cluster of its own with `initdb`, found by `pg_config` or in --bin. Root runs that as the user `postgres`.
"""

import argparse
import os
import random
import shutil
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from benchmarks.fleet import fleet_on, free_port
from knocks.any_answer import any_answer
from knocks.load import AGENT, Load, comes_true, conclude, drain, logged_errors
from misstep.infra.jobs.worker import DEAD_AFTER, HEARTBEAT_SECONDS
from tests.support.lines import refund_line
from tests.support.model_server import ModelServer
from tests.support.receivers import WebhookReceiver
from tests.support.server import wait_for

# How it is stopped, and for how many seconds. After the long one, the workers look dead to one another.
OUTAGES = (("fast", 2), ("immediate", 2), ("immediate", DEAD_AFTER.total_seconds() + 3), ("fast", 1))
RECOVERY_SECONDS = 60
STOP_SECONDS = 8


class Cluster:
    def __init__(self, programs, folder):
        self._programs, self._folder, self._port = programs, folder, free_port()
        self._user = "postgres" if os.geteuid() == 0 else None
        self.url = f"postgresql://postgres@127.0.0.1:{self._port}/postgres"
        if self._user:
            shutil.chown(folder, self._user)
        self._run("initdb", "--username=postgres", "--auth=trust", "--no-sync")

    def start(self):
        options = f"-p {self._port} -c listen_addresses=127.0.0.1 -c unix_socket_directories=''"
        self._run("pg_ctl", "start", "--options", options, "--log", "postgres.log")

    def stop(self, mode):
        self._run("pg_ctl", "stop", "--mode", mode)

    def is_running(self):
        return (self._folder / "data/postmaster.pid").exists()

    def _run(self, program, *arguments):
        command = [self._programs / program, "--pgdata", "data", *arguments]
        subprocess.run(command, cwd=self._folder, user=self._user, stdout=subprocess.DEVNULL, check=True)


@contextmanager
def own_cluster(programs=None, *, under=None):
    programs = programs or Path(subprocess.check_output(["pg_config", "--bindir"], text=True).strip())
    with tempfile.TemporaryDirectory(prefix="misstep-cluster-", dir=under) as folder:
        cluster = Cluster(programs, Path(folder))
        try:
            cluster.start()
            yield cluster
        finally:
            if cluster.is_running():
                cluster.stop("immediate")


def knock(fleet, cluster, chance, receiver):
    server, address = fleet.serve()
    fleet.start("worker")
    fleet.await_server(server)
    wait_for(lambda: fleet.count("workers") == 2, 120)
    with Load(fleet, address, receiver) as load:
        for mode, seconds in OUTAGES:
            time.sleep(chance.uniform(2, 6))
            cluster.stop(mode)
            time.sleep(seconds)
            if (status := fleet.client.get(f"{address}/runs").status_code) != 503:
                yield f"a page answered {status} with no database"
            cluster.start()
            taken, began = len(load.runs), time.monotonic()
            if not comes_true(lambda before=taken: len(load.runs) > before, RECOVERY_SECONDS):
                yield f"no run was taken after a stop of mode {mode}"
            print(
                f"Stopped ({mode}) for {seconds:.0f} s. Runs were taken again {time.monotonic() - began:.1f} s later."
            )
    yield from load.faults()
    if not load.refusals:
        yield "no client was refused, so nothing was tried"
    if not comes_true(lambda: fleet.ask("GET", address, "/status")["workers"] == 2, RECOVERY_SECONDS):
        yield "a worker did not come back"
    yield from (f"a process ended with {process.returncode}" for process in fleet.started if process.poll() is not None)
    if held := fleet.count("spend_reservations"):
        yield f"{held} spend reservations are still held"
    yield from faults_in_stopping(fleet, cluster, address, chance)
    yield from logged_errors(fleet)


def faults_in_stopping(fleet, cluster, address, chance):
    """With work in hand, so that the queues are in the middle of something as the database goes."""
    fleet.ask("POST", address, "/runs", agent=AGENT, runs=[refund_line(f"last-{n}", fails=True) for n in range(200)])
    time.sleep(chance.uniform(0.2, 0.6))
    cluster.stop("immediate")
    time.sleep(HEARTBEAT_SECONDS)
    began = time.monotonic()
    for process in fleet.started:
        process.terminate()
    codes = [process.wait(RECOVERY_SECONDS) for process in fleet.started]
    seconds = time.monotonic() - began
    cluster.start()
    print(f"With no database, the server and the worker stopped in {seconds:.1f} s.")
    if seconds > STOP_SECONDS or any(codes):
        yield f"a stop with no database took {seconds:.1f} s, and gave the exit codes {codes}"
    server, address = fleet.serve()
    fleet.await_server(server)
    if left := drain(fleet, address):
        yield f"{left} tasks were never done after that stop"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, help="The folder of initdb and pg_ctl.")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with (
        own_cluster(options.bin) as cluster,
        ModelServer(any_answer) as model,
        WebhookReceiver() as receiver,
        fleet_on(cluster.url) as fleet,
    ):
        fleet.environment = model.environment
        faults = list(knock(fleet, cluster, random.Random(options.seed), receiver))
    conclude(faults)


if __name__ == "__main__":
    main()
