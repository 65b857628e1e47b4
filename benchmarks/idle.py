"""The CPU time and memory of a server, with its worker, that has nothing to do. Linux only.

python -m benchmarks.idle [--postgres postgresql://user@127.0.0.1/postgres]
"""

import argparse
import os
import re
import time
from pathlib import Path

from benchmarks.fleet import fleet_on

SETTLE_SECONDS = 15


def cpu_seconds(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", help="A server on which a database may be made and dropped. Default: SQLite.")
    parser.add_argument("--seconds", type=int, default=60)
    options = parser.parse_args()
    with fleet_on(options.postgres) as fleet:
        server, _ = fleet.serve()
        fleet.await_server(server)
        time.sleep(SETTLE_SECONDS)
        before = cpu_seconds(server)
        time.sleep(options.seconds)
        share = (cpu_seconds(server) - before) / options.seconds
        resident = int(re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{server.pid}/status").read_text())[1]) / 1024
        print(f"{share:.1%} of a core, {resident:.0f} MB", *fleet.complaints(), sep="\n")
        if options.postgres:
            print(fleet.count("pg_stat_activity WHERE datname = current_database()") - 1, "connections")


if __name__ == "__main__":
    main()
