import getpass

import pytest

from misstep.sdk.identity import detect_identity

USER = getpass.getuser()
OPENAI_TOOL = {"type": "function", "function": {"name": "mail"}}


@pytest.mark.parametrize(
    ("variables", "agent", "session"),
    [
        ({}, f"agent/{USER}", None),
        ({"MISSTEP_AGENT_ID": "prod/a", "VSCODE_PID": "1", "CLAUDECODE": " "}, "prod/a", None),
        ({"MISSTEP_AGENT_ID": "prod/a", "CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ID": "s"}, f"claude-code/{USER}", "s"),
        ({"CURSOR_AGENT": "1", "CLAUDE_CODE_SESSION_ID": "s"}, f"cursor/{USER}", None),
        ({"MISSTEP_AGENT_ID": "prod/a", "CODEX_THREAD_ID": "t"}, f"codex/{USER}", "t"),
    ],
)
def test_a_coding_agent_comes_before_the_variable_and_a_given_name_before_both(monkeypatch, variables, agent, session):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert (detect_identity().agent, detect_identity().session_id) == (agent, session)
    assert detect_identity("given").agent == "given"


@pytest.mark.sqlite_only
def test_set_identity_renames_what_follows_and_records_the_profile(server, connect, stored):
    client = connect(server.url)
    with client.run("before"):
        client.set_identity("prod/sales", model="m1", client="cron", tools=[sorted, "search", OPENAI_TOOL])
    with client.run("after") as after:
        after.commit_outcome("success")
    assert client.flush()
    assert (stored(), stored("prod/sales")) == (["before"], ["after"])
    profile = client.memory.profile()
    assert (profile["model"], profile["client"], profile["tools"]) == ("m1", "cron", ["sorted", "search", "mail"])
    assert profile["observed"]["model"] == [{"value": "m1", "runs": 1}]
    run = server.get(f"/runs/{after.id}")
    assert (run["attributes"], [tool["name"] for tool in run["tools"]]) == ({"runtime": "cron"}, profile["tools"])
