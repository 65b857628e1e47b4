"""`kill -9` of a server and a worker at seeded moments. Exits with 1 if anything acknowledged is lost or doubled.

python -m knocks.kill [--kills 8] [--seed 1] [--postgres postgresql://user@127.0.0.1/postgres]

The first kills fall on an empty database: while Misstep makes its tables, and while the queues make theirs. The rest
fall under load, on a process that is at work or on its successor as it starts.
"""

import argparse
import random
import time

from benchmarks.fleet import fleet_on, free_port
from knocks.any_answer import any_answer
from knocks.load import Load, conclude, logged_errors
from misstep.infra.jobs.queue_file import WORKFLOWS_FILE
from misstep.infra.store.engines import DATABASE_FILE
from tests.support.model_server import ModelServer
from tests.support.receivers import WebhookReceiver
from tests.support.server import wait_for

MIGRATING_SECONDS = 0.6  # about what each kind of migration takes
QUEUES_MIGRATING_SECONDS = 0.15
STARTING_SECONDS = 3
WORKING_SECONDS = 6


def kill(process, *, after):
    time.sleep(after)
    assert process.poll() is None, "a process ended by itself"
    process.kill()
    process.wait()


def kill_while_migrating(fleet, chance, *, on_postgres):
    def is_migrating():
        here = "database = (SELECT oid FROM pg_database WHERE datname = current_database())"
        if on_postgres:
            return fleet.count(f"pg_locks WHERE locktype = 'advisory' AND {here}")
        return (fleet.home / DATABASE_FILE).exists()

    def are_queues_migrating():
        if on_postgres:
            return fleet.count("pg_namespace WHERE nspname = 'dbos'")
        return (fleet.home / f"{WORKFLOWS_FILE}-wal").exists()

    for has_begun, seconds in ((is_migrating, MIGRATING_SECONDS), (are_queues_migrating, QUEUES_MIGRATING_SECONDS)):
        process, _ = fleet.serve()
        wait_for(has_begun, 120)
        kill(process, after=chance.uniform(0, seconds))


def kill_under_load(fleet, chance, kills, receiver):
    port = free_port()
    starts = {"server": lambda: fleet.serve(port=port)[0], "worker": lambda: fleet.start("worker")}
    running = {name: start() for name, start in starts.items()}
    fleet.await_server(running["server"])
    with Load(fleet, f"http://127.0.0.1:{port}", receiver) as load:
        for number in range(kills):
            name = list(starts)[number % len(starts)]
            kill(running[name], after=chance.uniform(1, WORKING_SECONDS))
            print(f"Killed the {name}, with {fleet.count('tasks WHERE claimed_by IS NOT NULL')} tasks in hand.")
            if chance.random() < 0.5:
                kill(starts[name](), after=chance.uniform(0, STARTING_SECONDS))
            running[name] = starts[name]()
            fleet.await_server(running["server"])
    return load.faults()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", help="A server on which a database may be made and dropped. Default: SQLite.")
    parser.add_argument("--kills", type=int, default=8, help="Of processes at work.")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    chance = random.Random(options.seed)
    with ModelServer(any_answer) as model, WebhookReceiver() as receiver, fleet_on(options.postgres) as fleet:
        fleet.environment = model.environment
        kill_while_migrating(fleet, chance, on_postgres=bool(options.postgres))
        faults = kill_under_load(fleet, chance, options.kills, receiver) + logged_errors(fleet)
    conclude(faults)


if __name__ == "__main__":
    main()
