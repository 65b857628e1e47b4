"""`kill -9` of `misstep restore` and `misstep move` at seeded moments. Exits with 1 unless the data is whole each time.

python -m knocks.kill_upkeep [--kills 8] [--seed 1] [--postgres postgresql://user@127.0.0.1/postgres]

A restore is killed with nothing else running, and beside a server. Each kill must leave all of the old data or all
of the new, and the command must then work. With --postgres it is restored there too, and SQLite is moved there.
"""

import argparse
import random
import subprocess
import time

import sqlalchemy as sa

from benchmarks.fleet import fleet_on
from knocks.load import AGENT, DRAIN_SECONDS, conclude, logged_errors
from misstep.infra.store.engines import DATABASE_FILE, postgres_url
from tests.support.databases import postgres_database
from tests.support.lines import refund_line
from tests.support.server import wait_for

RUNS = 100  # that are added at a time
COMMAND_SECONDS = 120
TABLES = ("runs", "run_bodies", "verdicts", "run_words")


def contents(fleet):
    try:
        return [fleet.count(table) for table in TABLES]
    except sa.exc.DBAPIError as error:
        return str(error.orig)


def add_runs(fleet, address, name, count):
    runs = [refund_line(f"{name}-{number}", fails=number % 5 == 0) for number in range(count)]
    fleet.ask("POST", address, "/runs", agent=AGENT, runs=runs)
    wait_for(lambda: time.sleep(0.2) or not fleet.ask("GET", address, "/status")["pending"], DRAIN_SECONDS)


def stop(server):
    server.terminate()
    server.wait(COMMAND_SECONDS)


def run(fleet, *arguments, has_begun=lambda _process: True, kill_after=None):
    """Loading takes most of a command's time, so seconds count from `has_begun`. Returns how many it ran."""
    process = fleet.start(*arguments)
    wait_for(lambda: has_begun(process) or process.poll() is not None, COMMAND_SECONDS)
    began = time.monotonic()
    try:
        assert process.wait(kill_after or COMMAND_SECONDS) == 0, f"{arguments[0]} failed: {fleet.log_of(process)}"
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
        assert kill_after, f"{arguments[0]} never ended"
    return time.monotonic() - began


def restore(fleet, file, kill_after=None):
    def is_checked(process):
        return "The backup is sound" in fleet.log_of(process)

    return run(fleet, "restore", file, "--yes", has_begun=is_checked, kill_after=kill_after)


def move(fleet, url, kill_after=None):
    others = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND pid != pg_backend_pid()"
    with connected(url) as target:
        return run(fleet, "move", url, has_begun=lambda _: target.scalar(sa.text(others)), kill_after=kill_after)


def connected(url):
    return sa.create_engine(postgres_url(url), poolclass=sa.NullPool, isolation_level="AUTOCOMMIT").connect()


def moments(chance, kills, seconds):
    """One in each part of that time. They crowd at its start, since its end is the interpreter's leaving."""
    return [seconds * ((part + chance.random()) / kills) ** 2 for part in range(kills)]


def kill_restores(fleet, chance, kills, *, beside_server):
    server, address = fleet.serve()
    fleet.await_server(server)
    backups = []
    for name in ("early", "late"):
        add_runs(fleet, address, f"{name}-{beside_server}", RUNS)
        run(fleet, "backup", file := str(fleet.home.with_name(f"{name}-{beside_server}.db")))
        backups.append((file, contents(fleet)))
    if not beside_server:
        stop(server)
    unchanged = 0
    for moment in moments(chance, kills, restore(fleet, backups[1][0])):
        (file, new), (_, old) = backups
        restore(fleet, file, moment)
        if (found := contents(fleet)) not in (old, new):
            yield f"a restore that was killed after {moment:.2f} s left {found}, and not {old} or {new}"
        unchanged += found == old
        restore(fleet, file)
        if (found := contents(fleet)) != new:
            yield f"a repeated restore gave {found}, and not {new}"
        backups.reverse()
    print(
        f"Restore, {'beside a server' if beside_server else 'alone'}: {unchanged} of {kills} kills left the old data."
    )
    if beside_server:
        add_runs(fleet, address, "afterwards", 5)
        stop(server)
    yield from (f"{path.name} was left behind" for path in fleet.home.rglob(".misstep-partial-*"))


def kill_moves(fleet, chance, kills, postgres):
    held, file = contents(fleet), (fleet.home / DATABASE_FILE).read_bytes()
    with postgres_database(postgres) as url:
        whole = move(fleet, url)
    empty = 0
    for moment in moments(chance, kills, whole):
        with postgres_database(postgres) as url:
            move(fleet, url, moment)
            with connected(url) as target:
                if not sa.inspect(target).get_table_names():
                    empty += 1
                    move(fleet, url)
                found = [target.scalar(sa.text(f"SELECT count(*) FROM {table}")) for table in TABLES]
        if found != held:
            yield f"a move that was killed after {moment:.2f} s came to {found}, and not {held}"
        if (fleet.home / DATABASE_FILE).read_bytes() != file:
            yield f"a move that was killed after {moment:.2f} s changed its source"
    print(f"Move: {empty} of {kills} kills left the target empty.")


def knock(postgres, chance, kills):
    for place in dict.fromkeys((None, postgres)):
        with fleet_on(place) as fleet:
            fleet.environment = {"MISSTEP_HOME": str(fleet.home)}
            for beside_server in (False, True):
                yield from kill_restores(fleet, chance, kills, beside_server=beside_server)
            if postgres and not place:
                yield from kill_moves(fleet, chance, kills, postgres)
            yield from logged_errors(fleet)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", help="A server on which databases may be made and dropped.")
    parser.add_argument("--kills", type=int, default=8, help="Of each command, in each setting.")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    conclude(list(knock(options.postgres, random.Random(options.seed), options.kills)))


if __name__ == "__main__":
    main()
