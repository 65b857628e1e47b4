"""The manual's JSON, TOML, CSV and JavaScript go through the code that reads them for real.

A sample is known by its keys. Any other JSON has to be a run, and any other TOML a suite.
"""

import json
import tomllib
from urllib.parse import urlsplit

import pytest
from pydantic import TypeAdapter

from misstep.assistant.code_mode.scripts import ScriptLimits, run_script
from misstep.assistant.code_mode.shelves import Shelf
from misstep.assistant.tools import TOOLS
from misstep.cli.main import COMMANDS
from misstep.judging.judges.files import load_judges
from misstep.judging.rules.files import load_rules
from misstep.memory.procedures import Procedure
from misstep.monitor.alerts.inbox import Alert
from misstep.operations.clients import commit_outcome
from misstep.operations.ingest import send_runs
from misstep.repair.testing.case_files import read_cases
from misstep.repair.testing.suite_files import load_suite
from misstep.repair.testing.targets.deliveries import runs_in
from misstep.repair.testing.targets.target import Turn
from misstep.runs.readers import read_run
from tests.support.lines import refund_line
from tests.support.manual import samples_in

MESSAGES = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello."}]
ELIDED = {'"messages": [...]': {"messages": MESSAGES}, '"runs": [...]': {"runs": [{"messages": MESSAGES}]}}


def values_in(text):
    for elision, value in ELIDED.items():
        text = text.replace(elision, json.dumps(value)[1:-1])
    while text := text.strip():
        value, end = json.JSONDecoder().raw_decode(text)
        yield value
        text = text[end:]


def check_mcp_client(servers):
    """The file is another program's. What it says of Misstep has to hold."""
    server = servers["misstep"]
    if "url" in server:
        assert urlsplit(server["url"]).path == "/mcp"
    else:
        assert (server["command"], server["args"][0] in COMMANDS) == ("misstep", True)


def check_json(value, request):
    match value:
        case {"mcpServers": servers}:
            check_mcp_client(servers)
        case {"type": "about:blank"}:
            assert request.getfixturevalue("server").client.get("/api/v1/nothing").json() == value
        case {"type": event, "data": alert}:
            assert event == f"alert.{alert['kind']}"
            for name, given in alert.items():
                TypeAdapter(Alert.model_fields[name].annotation).validate_python(given)
        case {"goal": _}:
            Procedure.model_validate(value)
        case {"tool_calls": _}:
            commit_outcome.parse(value | {"client_id": "a" * 32, "agent": "support"})
        case {"agent": _, "runs": _}:
            assert [read_run(run) for run in send_runs.parse(value).runs]
        case {"runs": _} | {"response_text": _} if value.keys() <= {"runs", "ending", "response_text"}:
            assert runs_in(value, Turn(said="Hi", earlier=[], seconds=1))
        case _:
            assert read_run(value).steps


@pytest.mark.sqlite_only
@pytest.mark.parametrize("sample", samples_in("json"), ids=str)
def test_json_is_read(sample, request, database):
    for value in values_in(sample.text):
        check_json(value, request)


# A recipe's judge names a check that only test_docs_python.py adds.
@pytest.mark.parametrize("sample", [one for one in samples_in("toml") if one.page != "CONTRIBUTING.md"], ids=str)
def test_toml_is_read(sample, tmp_path):
    tables, path = tomllib.loads(sample.text), tmp_path / "sample.toml"
    path.write_text(sample.text, encoding="utf-8")
    if "mcp_servers" in tables:
        check_mcp_client(tables["mcp_servers"])
    elif tables.keys() == {"judge"}:
        assert len(load_judges(path)) == len(tables["judge"])
    elif tables.keys() == {"rule"}:
        assert len(load_rules(path)) == len(tables["rule"])
    else:
        (tmp_path / "tools.json").write_text('[{"name": "get_order"}]')
        path.write_text(sample.text + '\n[[case]]\nturns = ["Hi"]\nsays = ["Hello"]\n', encoding="utf-8")
        suite = load_suite(path)
        assert (len(suite.cases), list(suite.notices)) == (len(tables.get("case", ())) + 1, [])


@pytest.mark.parametrize("sample", samples_in("csv"), ids=str)
def test_csv_is_read_as_cases(sample):
    found = read_cases(sample.text, "sample.csv")
    assert (len(found.cases), found.ignored) == (sample.text.count("\n") - 1, {})


@pytest.mark.sqlite_only
@pytest.mark.parametrize("sample", samples_in("js"), ids=str)
def test_a_script_runs_in_the_assistants_sandbox(sample, call, send):
    def tool(name, fields):
        return call(TOOLS[name].operation, **fields).model_dump(mode="json")

    send(refund_line("1", fails=True))
    result = run_script(sample.text, tool, Shelf(), ScriptLimits())
    assert (result.error, bool(result.output)) == (None, True)
