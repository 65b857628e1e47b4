import json

import pytest
from typer.testing import CliRunner

from misstep.cli.main import app
from misstep.operations.test_runs import get_test_run
from tests.support.lines import refund_line


@pytest.mark.sqlite_only
def test_a_result_is_kept_on_the_server_and_a_refusal_leaves_the_exit_code_alone(server, call, tmp_path, monkeypatch):
    monkeypatch.setenv("MISSTEP_URL", server.url)
    (tmp_path / "talks.jsonl").write_text(json.dumps({"messages": refund_line("1", fails=True)["messages"]}))

    kept, refused = (
        CliRunner().invoke(app, ["test", str(tmp_path / "talks.jsonl"), "--agent", "support", "--label", label])
        for label in ("main", "x" * 300)
    )

    assert (kept.exit_code, refused.exit_code) == (1, 1)
    assert f"{server.url}/test-runs/1" in kept.stderr and "was not kept" in refused.stderr
    found = call(get_test_run, id=1)
    assert (found.suite, found.label, found.status) == ("talks", "main", "failed")
    assert found.cases[0].failures[0].run_id


def test_a_label_with_no_agent_is_refused_since_nothing_would_be_kept():
    result = CliRunner().invoke(app, ["test", "suite.toml", "--label", "main"])
    assert (result.exit_code, "Add --agent NAME" in result.stderr) == (2, True)
