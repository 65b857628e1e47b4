"""The disk under the database fills up, and is freed. Exits with 1 unless writes are refused clearly and then go on.

unshare --map-root-user --mount python -m knocks.full_disk [--seed 1]        (Linux; root needs no `unshare`)
python -m knocks.full_disk --cluster [--bin FOLDER]                          (as root)

The data folder is a small tmpfs, mounted under a temporary folder. The second time that it is full, the server is
killed and started again. With --cluster the tmpfs holds a PostgreSQL of its own instead. That may take no new
connection while it is full, so the server is not restarted, and a read may be refused too.
"""

import argparse
import random
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from benchmarks.fleet import fleet_on, free_port
from knocks.load import AGENT, Load, comes_true, conclude, logged_errors
from knocks.postgres_restart import own_cluster
from tests.support.receivers import WebhookReceiver

DISK_MEGABYTES, CLUSTER_MEGABYTES = 48, 160
FULL_SECONDS = 15
PATIENCE_SECONDS = 90
READS = ("/healthz", "/metrics", "/api/v1/status", "/api/v1/runs", f"/runs?agent={AGENT}", f"/overview?agent={AGENT}")


@contextmanager
def small_disk(megabytes):
    with tempfile.TemporaryDirectory(prefix="misstep-disk-") as folder:
        subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={megabytes}m", "tmpfs", folder], check=True)
        try:
            yield Path(folder)
        finally:
            subprocess.run(["umount", folder], check=True)


@contextmanager
def filled(disk):
    ballast = disk / "ballast"
    with ballast.open("wb", buffering=0) as file, suppress(OSError):
        for _ in range(CLUSTER_MEGABYTES * 256):
            file.write(bytes(4096))
    try:
        yield
    finally:
        ballast.unlink()


def faults_while_full(fleet, address, load, allowed=(200,)):
    """SQLite's log has room of its own, so the first refusal may take a while."""
    refused = load.refusals.total()
    if not comes_true(lambda: load.refusals.total() > refused, PATIENCE_SECONDS):
        yield "no write was refused"
    time.sleep(FULL_SECONDS)
    for path in (*READS, f"/runs/{load.runs[0]}", f"/sessions/{load.runs[0]}", f"/api/v1/sessions/{load.runs[0]}"):
        if (status := fleet.client.get(address + path, follow_redirects=True).status_code) not in allowed:
            yield f"{path} answered {status} on a full disk"


def faults_in_recovering(load):
    taken = len(load.runs)
    if not comes_true(lambda: len(load.runs) > taken, PATIENCE_SECONDS):
        yield "no run was taken once there was room"


def knock(fleet, disk, chance, receiver, *, on_postgres):
    port = free_port()
    server, address = fleet.serve(port=port)
    fleet.await_server(server)
    with Load(fleet, address, receiver) as load:
        comes_true(lambda: load.runs and fleet.count("graded_runs"), PATIENCE_SECONDS)
        for restarts in (False, True):
            time.sleep(chance.uniform(2, 6))
            with filled(disk):
                yield from faults_while_full(fleet, address, load, (200, 503) if on_postgres else (200,))
                if restarts and not on_postgres:
                    server.kill()
                    server.wait()
                    server, _ = fleet.serve(port=port)
                    fleet.await_server(server)
                    yield from faults_while_full(fleet, address, load)
            yield from faults_in_recovering(load)
    yield from load.faults()
    vague = [said for said in load.refusals if "disk" not in said.lower()]
    if not on_postgres or len(vague) == len(load.refusals):
        yield from (f'"{said}" does not name the disk' for said in vague)
    if not on_postgres and (found := fleet.column("PRAGMA integrity_check")) != ["ok"]:
        yield f"the database is damaged: {found}"
    yield from logged_errors(fleet)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--cluster", action="store_true", help="Fill the disk under PostgreSQL, and not SQLite.")
    parser.add_argument("--bin", type=Path, help="The folder of initdb and pg_ctl.")
    options = parser.parse_args()
    with ExitStack() as stack:
        disk = stack.enter_context(small_disk(CLUSTER_MEGABYTES if options.cluster else DISK_MEGABYTES))
        url = stack.enter_context(own_cluster(options.bin, under=disk)).url if options.cluster else None
        receiver = stack.enter_context(WebhookReceiver())
        fleet = stack.enter_context(fleet_on(url, home=disk / "data"))
        faults = list(knock(fleet, disk, random.Random(options.seed), receiver, on_postgres=options.cluster))
    conclude(faults)


if __name__ == "__main__":
    main()
