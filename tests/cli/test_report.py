import json

import pytest
from typer.testing import CliRunner

from misstep.cli.main import app
from tests.support.reports import record_refunds, text_of, turn
from tests.support.server import environment_of

pytestmark = pytest.mark.sqlite_only

SESSION = "chat/7 #*x*"


def report(*arguments, **environment):
    return CliRunner().invoke(app, ["report", *map(str, arguments)], env=environment)


def test_each_report_is_the_same_from_a_server_and_from_the_data_folder(server, settings, call, send):
    send(turn(1, SESSION, fails=True, started_at="2026-05-01T10:00:00Z"))
    test_run = record_refunds(call, "main", failing=[])
    for arguments, words in [
        (["session", SESSION], "out of 100"),
        (["week", "--agent", "support", "--last-day", "2026-05-03"], "1 failed"),
        (["test-run", test_run], "3 passed"),
    ]:
        remote = json.loads(report(*arguments, MISSTEP_URL=server.url).stdout)
        local = json.loads(report(*arguments, **environment_of(settings)).stdout)
        assert words in remote["summary"] and remote | {"made_at": 0} == local | {"made_at": 0}


def test_a_file_named_pdf_gets_a_pdf_and_an_unknown_session_leaves_no_file(server, send, tmp_path):
    send(turn(1, SESSION, fails=True))
    path = tmp_path / "Report.PDF"
    missing = report("session", "nobody", "-o", path, MISSTEP_URL=server.url)
    assert (missing.exit_code, path.exists()) == (2, False) and 'no session "nobody"' in missing.stderr
    assert report("session", SESSION, "-o", path, MISSTEP_URL=server.url).exit_code == 0
    text = text_of(path.read_bytes())
    wanted = (SESSION, "In progress", "Worth a look", "Reliable", "lowest effort", "In part", "Please refund order")
    assert [words for words in wanted if words not in text] == []
