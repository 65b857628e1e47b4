import subprocess
import sys

EACH_KNOWS_EVERY_TABLE = """
import {module}
from misstep.infra.store.columns import metadata
known = set(metadata.tables)
import misstep.app.http
print(sorted(set(metadata.tables) - known))
"""


def test_restoring_and_moving_know_every_table_in_a_process_of_their_own():
    for module in ("misstep.app.backups.into_postgres", "misstep.app.moving"):
        code = EACH_KNOWS_EVERY_TABLE.format(module=module)
        assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
