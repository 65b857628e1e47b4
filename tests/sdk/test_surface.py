"""What is public stays so in every later release, so nothing may become public by accident."""

import inspect
import json
import re
from pathlib import Path

import pytest

import misstep
from misstep.sdk.entries import entry_in
from misstep.sdk.replaying import Replay

MANUAL = (Path(__file__).parents[2] / "docs" / "sdk.md").read_text().partition("## What is public")[2]
LISTED = {name: set(re.findall(r"`(\w+)`", row)) for name, row in re.findall(r"^\| `([\w.]+)` \|(.*)", MANUAL, re.M)}
SUBJECTS = {"agent", "task_input", "task", "text", "arguments", "query", "message", "checked", "timeout"}


@pytest.fixture
def objects(client):
    run = client.run()
    entry = entry_in(dict.fromkeys(inspect.signature(misstep.Entry).parameters))
    case = Replay({"case_id": "1", "task_input": ""}).case
    app = client.replay_app(print, secret="whsec_c2VjcmV0")
    return [client, run, run.say(""), client.memory, entry, misstep.Briefing(), case, app]


def public(thing):
    return {name for name in dir(thing) if not name.startswith("_")}


def test_the_manual_lists_exactly_what_is_public(objects):
    found = {type(one).__name__: public(one) for one in objects}
    assert found | {"misstep": public(misstep), "misstep.errors": public(misstep.errors)} == LISTED
    assert all(getattr(misstep, type(one).__name__) is type(one) for one in objects)
    assert all(hasattr(misstep, name) for name in misstep.__all__)


def test_options_are_keyword_only_so_that_more_can_follow(objects):
    methods = [getattr(one, name) for one in objects for name in public(one)]
    optional = {
        parameter.name
        for method in [misstep.Misstep, *filter(inspect.ismethod, methods)]
        for parameter in inspect.signature(method).parameters.values()
        if parameter.default is not parameter.empty and parameter.kind is parameter.POSITIONAL_OR_KEYWORD
    }
    assert optional == SUBJECTS


def from_a_later_server(fields):
    words = {"type": "hunch", "provenance_tier": 9, "status": "paused"}
    return fields | {name: words[name] for name in words.keys() & fields.keys()} | {"new": {"field": [1]}}


@pytest.mark.sqlite_only
def test_unknown_fields_and_words_in_answers_change_nothing(gateway, connect, logged):
    def later(request):
        answer = gateway.upstream.post(request.path, json=json.loads(request.plain))
        return answer.status_code, {}, json.dumps(json.loads(answer.text, object_hook=from_a_later_server)).encode()

    gateway.interfere = later
    client = connect(gateway.url, memory_timeout=30)
    with client.run("How long do returns take?") as run:
        assert run.write("policy", "returns", "Returns take 30 days.").type == "hunch"
        (entry,) = run.recall("returns")
        assert (entry.value, entry.provenance_tier, run.briefing().entries) == ("Returns take 30 days.", 9, [entry])
    client.confirm_outcome("success", run_id=run.id)
    assert client.memory.create_branch("trial")["status"] == "paused"
    assert (client.flush(), logged()) == (True, [])
