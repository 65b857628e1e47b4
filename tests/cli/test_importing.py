import json

import pytest
from typer.testing import CliRunner

from misstep.cli.main import app
from misstep.operations.keys import create_key
from misstep.operations.runs import list_runs
from tests.support import otlp
from tests.support.lines import refund_line
from tests.support.model_server import dead_url
from tests.support.server import environment_of


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "runs.jsonl"
    path.write_text("\n".join(json.dumps(refund_line(str(number), fails=number == 0)) for number in range(3)))
    return path


def misstep(*arguments, **environment):
    return CliRunner().invoke(app, list(map(str, arguments)), env=environment)


def test_with_no_server_an_import_is_stored_and_graded_and_can_be_repeated(file, settings, call):
    first, second = (misstep("import", file, "--agent", "prod/a", **environment_of(settings)) for _ in range(2))
    assert (first.exit_code, first.stdout.splitlines()[0]) == (0, "Imported 3 new runs of prod/a.")
    assert second.stdout == "Imported 0 new runs of prod/a (3 already there).\n"
    assert [run.source_id for run in call(list_runs, verdict="fail").items] == ["0"]


@pytest.mark.sqlite_only
def test_a_bad_line_is_named_and_the_rest_goes_to_the_server(file, server, call, tmp_path):
    file.write_text(file.read_text() + '\n{"messages": 5}\n')
    remote = {"MISSTEP_URL": server.url, "MISSTEP_HOME": str(tmp_path / "elsewhere")}
    assert "needs a key in MISSTEP_API_KEY" in (
        call(create_key, role="viewer") and misstep("import", file, "--agent", "a", **remote).stderr
    )
    result = misstep("import", file, "--agent", "a", **remote, MISSTEP_API_KEY=call(create_key, role="ingest").key)
    assert (result.exit_code, len(call(list_runs).items)) == (2, 3)
    assert 'runs.jsonl line 4: "messages" is a number' in result.stderr


@pytest.mark.sqlite_only
def test_a_collectors_file_export_keeps_its_trace_ids(tmp_path, call):
    path = tmp_path / "traces.json"
    path.write_bytes(b"\n".join(otlp.as_json(otlp.traces_request([span])) for span in otlp.false_refund()))
    assert misstep("import", path, "--agent", "a").exit_code == 0
    assert [(run.id, run.agent) for run in call(list_runs, verdict="fail").items] == [(otlp.TRACE, "a")]


@pytest.mark.sqlite_only
def test_an_address_is_read_as_the_sdk_reads_it(file, server, call, tmp_path):
    remote = {"MISSTEP_URL": f" 127.0.0.1:{server.port}/api/v1/", "MISSTEP_HOME": str(tmp_path / "elsewhere")}
    assert misstep("import", file, "--agent", "a", **remote).exit_code == 0
    assert len(call(list_runs).items) == 3
    assert f" {server.url} answers" in misstep("doctor", **remote).stdout


def test_a_server_that_is_not_there_is_named(file):
    result = misstep("import", file, "--agent", "a", MISSTEP_URL=dead_url())
    assert (result.exit_code, "Cannot reach" in result.stderr) == (2, True)


@pytest.mark.sqlite_only
def test_keys_are_created_listed_and_revoked(server):
    key = misstep("keys", "create", "--role", "Admin", "--name", "[bold]ci").stdout.strip()
    listed = misstep("keys", "list", MISSTEP_URL=server.url, MISSTEP_API_KEY=key).stdout
    assert "[bold]ci" in listed and key not in listed
    assert misstep("keys", "revoke", 1).exit_code == 0
    assert "unknown or revoked" in misstep("keys", "list", MISSTEP_URL=server.url, MISSTEP_API_KEY=key).stderr
