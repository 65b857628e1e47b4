"""What a release stored opens whole in this version. `scripts/keep_format.py` made the files here."""

import json
import lzma
from contextlib import ExitStack, closing
from dataclasses import replace
from datetime import datetime

import pytest

from misstep.accounts.callers import LOCAL
from misstep.accounts.keys import caller_with_key
from misstep.accounts.sign_ins import sign_in_with_password
from misstep.app.opening import catch_up, open_installation
from misstep.infra.clock import ManualClock
from misstep.infra.settings import Settings
from misstep.infra.store.engines import DATABASE_FILE
from misstep.infra.store.migrate import known_revisions
from misstep.operations import runs
from misstep.operations.operation import Call
from tests.support import databases
from tests.support.commands import run
from tests.support.fixtures import POSTGRES_URL
from tests.support.formats import KEPT, add_migration, answers_to, row_counts

FORMATS = sorted(path.name.partition(".")[0] for path in KEPT.glob("*.db.xz"))


def as_far_as(recorded, answer):
    """The answer without the fields that were added since."""
    if isinstance(recorded, dict) and isinstance(answer, dict):
        return {name: as_far_as(recorded[name], value) for name, value in answer.items() if name in recorded}
    if isinstance(recorded, list) and isinstance(answer, list) and len(recorded) == len(answer):
        return list(map(as_far_as, recorded, answer))
    return answer


def test_the_newest_format_is_kept():
    assert FORMATS[-1] == known_revisions()[-1], "run `python -m scripts.keep_format`"


@pytest.mark.parametrize("way", ["as it is", "through one more migration", "moved to PostgreSQL"])
@pytest.mark.parametrize("revision", FORMATS)
def test_a_released_format_opens_whole(revision, way, tmp_path, monkeypatch):
    record = json.loads(lzma.decompress((KEPT / f"{revision}.json.xz").read_bytes()))
    settings, clock = Settings(home=tmp_path), ManualClock(datetime.fromisoformat(record["now"]))
    (tmp_path / DATABASE_FILE).write_bytes(lzma.decompress((KEPT / f"{revision}.db.xz").read_bytes()))
    with ExitStack() as stack:
        if way == "through one more migration":
            add_migration(monkeypatch, tmp_path)
        elif way == "moved to PostgreSQL":
            url = stack.enter_context(databases.postgres_database(POSTGRES_URL or pytest.skip("needs PostgreSQL")))
            open_installation(settings, clock=clock).close()
            assert run(settings, "move", url).exit_code == 0
            settings = replace(settings, database_url=url)
        installation = stack.enter_context(closing(open_installation(settings, clock=clock)))
        call, rows = Call(installation, LOCAL), row_counts(installation)

        assert {name: count for name, count in record["rows"].items() if rows[name] < count} == {}
        assert as_far_as(record["answers"], answers_to(call, record["inputs"])) == record["answers"]
        assert sign_in_with_password(installation, name=record["user"], password=record["password"], address="::1")
        with installation.read() as tx:
            assert caller_with_key(tx, record["key"]).role == "viewer"

        stored = [call(runs.get_run, id=one.id) for one in call(runs.list_runs, limit=100).items]
        assert all(one.steps for one in stored)
        (waiting,) = (one for one in stored if not one.verdicts)
        catch_up(installation)
        assert "fail" in {one.verdict for one in call(runs.get_run, id=waiting.id).verdicts}
