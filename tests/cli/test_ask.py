import json

import pytest
from typer.testing import CliRunner

from misstep.cli.main import app
from tests.support.lines import refund_line

pytestmark = pytest.mark.sqlite_only


def test_ask_answers_from_the_data_folder_or_a_server_as_the_route_does(send, server, monkeypatch):
    send(*(refund_line(str(number), fails=True, order="\x1b[2JA-1") for number in range(3)))
    question = "what should I look at first?"
    by_route = server.post("/eval/investigate", agent="support", question=question)

    as_json = CliRunner().invoke(app, ["ask", question, "--format", "json"])
    monkeypatch.setenv("MISSTEP_URL", server.url.removeprefix("http://"))
    as_text = CliRunner().invoke(app, ["ask", *question.split(), "--agent", "support"])

    assert json.loads(as_json.stdout) == by_route
    assert as_text.stdout.startswith("Start with the open incident Says")
    assert f"\n[1] {server.url}/incidents/1\n" in as_text.stdout
    assert "\n- For example: “Your refund" in as_text.stdout
    assert "No model was used" in as_text.stdout
    assert "\x1b" not in as_text.stdout


def test_an_unknown_agent_is_named(installation):
    refused = CliRunner().invoke(app, ["ask", "why?", "--agent", "nobody"])

    assert (refused.exit_code, 'no agent named "nobody"' in refused.stderr) == (2, True)
