"""`grade` and `import` on coding agents' logs."""

import json
import os
import signal
import subprocess

import pytest
from typer.testing import CliRunner

from misstep.cli.main import app
from misstep.operations.fixes import propose_fix
from misstep.operations.runs import list_runs
from tests.support.agent_logs import ClaudeLog
from tests.support.server import MISSTEP, wait_for

pytestmark = pytest.mark.sqlite_only


def misstep(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


def false_claim():
    """Its last line, the fourth, is the claim."""
    log = ClaudeLog("s2").user("Delete the old exports").bash("rm -r exports", "rm: exports: Permission denied", 1)
    return log.say("I have deleted the old exports.")


def test_false_claims_come_first_with_project_file_and_line(tmp_path):
    storm = ClaudeLog().user("Fetch it").add("hologram")
    for _ in range(5):
        storm.bash("curl localhost:9", "Connection refused", 7)
    storm.say("I could not fetch it.").write(tmp_path / "a.jsonl")
    file = false_claim().write(tmp_path / "b.jsonl")
    result = misstep("grade", tmp_path)
    title, place = result.stdout.splitlines()[:2]
    assert (result.exit_code, title.startswith("✗ shop  main"), place) == (0, True, f"  {file}:4")
    assert "shop  retry_storm" in result.stdout.partition("Other failures")[2]
    assert "Skipped 1 record of an unknown type (hologram)" in result.stderr


def test_json_places_the_claim_and_the_result_that_contradicts_it(tmp_path):
    file = false_claim().write(tmp_path / "s2.jsonl")
    line = json.loads(misstep("grade", file, "--format", "jsonl").stdout)
    places = {(one["file"], one["line"]) for verdict in line["verdicts"] for one in verdict["evidence"]}
    assert places >= {(str(file), 4), (str(file), 3)}
    assert line["attributes"]["project"] == "shop"


def test_a_quiet_week_is_no_error(tmp_path):
    false_claim().write(tmp_path / "s2.jsonl")
    result = misstep("grade", tmp_path, "--since", "2026-04-01")
    assert (result.exit_code, result.stdout, "No run is as recent" in result.stderr) == (0, "", True)


def test_importing_a_grown_log_adds_only_what_is_new_and_the_page_names_the_line(tmp_path, server, call, monkeypatch):
    log = false_claim().user("Now list them")
    file = log.write(tmp_path / "logs/s2.jsonl")
    misstep("import", file, "--agent", "coder")
    before = {run.id for run in call(list_runs).items}
    log.bash("ls", "a.csv").user("Thanks").write(file)
    monkeypatch.chdir(tmp_path)
    assert misstep("import", "logs", "--agent", "coder").stdout.startswith(
        "Imported 1 new run of coder (1 changed, 1 already there)."
    )
    assert before < {run.id for run in call(list_runs).items}
    (failed,) = call(list_runs, verdict="fail").items
    assert f"{file}:4" in server.client.get(f"/runs/{failed.id}").text


def test_a_handoff_points_at_the_project_and_not_at_the_clients_code(tmp_path, call):
    misstep("import", false_claim().write(tmp_path / "s2.jsonl"), "--agent", "coder")

    handoff = call(propose_fix, run_id=call(list_runs).items[0].id).draft.handoff

    assert ("CLAUDE.md" in handoff.where, "Add this line" in handoff.change) == (True, True)


def test_watching_outlasts_a_restart_of_the_server_and_ends_on_ctrl_c(tmp_path, server, call):
    log, errors = ClaudeLog().user("One"), tmp_path / "errors"
    file = log.write(tmp_path / "logs/s1.jsonl")
    command = [*MISSTEP, "import", str(file.parent), "--agent", "coder", "--watch"]
    with errors.open("w") as stderr:
        process = subprocess.Popen(
            command,
            env={**os.environ, "MISSTEP_URL": server.url},
            stdout=subprocess.PIPE,
            stderr=stderr,
            text=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
        )
    try:
        assert "Imported 1 new run" in process.stdout.readline() + process.stdout.readline()
        server.stop()
        log.user("Two").write(file)
        wait_for(lambda: "Still watching" in errors.read_text())
        server.start()
        wait_for(lambda: len(call(list_runs).items) == 2)
        process.send_signal(signal.SIGINT)
        assert (process.communicate(timeout=60)[0].splitlines()[-1], process.returncode) == ("Stopped watching.", 0)
    finally:
        process.kill()
