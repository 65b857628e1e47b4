import json
import re

import pytest

from misstep.accounts.callers import Role
from misstep.fronts.mcp.tools import TOOLS
from misstep.operations.fixes import edit_fix, propose_fix
from misstep.operations.for_models.cutting import LARGEST_RESULT
from misstep.operations.keys import create_key
from misstep.operations.rules import give_instructions
from tests.support.lines import chat_line, refund_line
from tests.support.mcp import FAILED_REFUND, by_http
from tests.support.memory import Memory

pytestmark = pytest.mark.sqlite_only

FOR_AGENTS = {"set_identity", "briefing", "recall", "write", "entries", "commit_outcome"}
FOR_EDITORS = {"forget", "seed_starter_judges", "judge_delete", "judge_trace", "judge_define"}
FOR_EDITORS |= {"behavior_define", "behavior_from_trace", "propose_fix"}
EVERYTHING = {name.removeprefix("misstep_") for name in TOOLS}
SEEN_BY = {
    "ingest": FOR_AGENTS,
    "viewer": EVERYTHING - FOR_EDITORS - {"write", "commit_outcome"},
    "editor": EVERYTHING,
    "admin": EVERYTHING,
}


@pytest.fixture
def client(server):
    with by_http(server.url, query="?agent=support") as connected:
        yield connected


def has_null(value):
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else []
    return value is None or any(map(has_null, inner))


def memory_fix(memory):
    """A fix's id, and its draft."""
    memory.write("policy/refunds", "Refund any damaged order.")
    (run_id,) = memory.runs("refund", "success", fails=True)
    entries = [{"path": "policy", "key": "refunds", "value": "Say so when a refund fails."}]
    first = memory.call(propose_fix, run_id=run_id).id
    return memory.call(edit_fix, id=first, entries=entries).id, entries


def every_action(admin, run_id, other_run_id, fix, entries):
    """Arguments with which each succeeds, in an order in which they can."""
    entry = admin("write", path="policy", key="refunds", value="Refunds take five days.")["id"]
    judge = admin("judge_define", description="The agent is rude.")["id"]
    backfill, behavior = admin("backfill")["id"], admin("behaviors")["items"][0]["id"]
    incident, alert = admin("incident")["items"][0]["id"], admin("alerts")["items"][0]["id"]
    handed_off = admin("fix", action="ship", id=admin("propose_fix", run_id=other_run_id)["id"])["id"]
    talk = '{"messages": [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]}'
    suite = admin("tests", action="import", id=admin("tests", action="create", name="Talks")["id"], content=talk)["id"]
    tested = [admin("tests", action="run", suite_id=suite)["id"] for _ in range(2)]
    return {
        "set_identity": {"set_identity": {"agent": "support"}},
        "briefing": {"briefing": {"task": "refunds"}},
        "recall": {"search": {"text": "refunds"}, "read": {"path": "policy", "key": "refunds"}},
        "write": {"write": {"path": "policy", "key": "refunds", "value": {"days": 6}}},
        "entries": {"list": {}, "get": {"id": entry}, "history": {"id": entry}, "paths": {}},
        "forget": {"retire": {"id": entry}, "restore": {"id": entry, "version": 1}},
        "commit_outcome": {"commit_outcome": FAILED_REFUND},
        "eval_summary": {"get": {}, "agents": {}},
        "investigate": {"investigate": {"question": "What should I look at first?"}},
        "runs": {"list": {}, "get": {"id": run_id}, "report": {"id": run_id}},
        "verdicts": {"verdicts": {}},
        "seed_starter_judges": {"seed_starter_judges": {}},
        "judges": {"list": {}, "checks": {}} | {action: {"id": judge} for action in ("get", "report", "versions")},
        "judge_define": {
            "create": {"description": "The agent swears."},
            "dry_run": {"description": "It ignores errors.", "check": "tool_error_cascade"},
            "edit": {"id": judge, "enabled": False},
        },
        "judge_delete": {"judge_delete": {"id": judge}},
        "judge_trace": {"judge_trace": {"run_id": run_id}},
        "backfill": {"cancel": {"id": backfill}, "start": {"last": 2}, "list": {}},
        "rules": {"list": {}, "check": {"run_id": run_id}, "try": {"binding": "never call delete_*"}}
        | {"bind": {"id": admin("rules")["rule_set"]["rules"][0]["id"], "binding": 'never say "fool"'}, "enforce": {}},
        "behaviors": {"list": {}, "get": {"id": behavior}},
        "incident": {"list": {}, "mute": {"id": incident, "until": "2999-01-01"}}
        | {action: {"id": incident} for action in ("get", "unmute", "acknowledge", "resolve")},
        "segment": {"segment": {"behavior": behavior}},
        "dimensions": {"dimensions": {}},
        "alerts": {"list": {}, "runs": {"id": alert}},
        "propose_fix": {"propose_fix": {"run_id": run_id}},
        "fixes": {"list": {}, "get": {"id": fix}, "proof": {"id": fix}},
        "fix": {"edit": {"id": fix, "entries": entries}, "dismiss": {"id": admin("propose_fix", run_id=run_id)["id"]}}
        | {action: {"id": fix} for action in ("get", "attach", "test", "canary", "ship", "rollback")}
        | {"deployed": {"id": handed_off}},
        "tests": {"suites": {}, "history": {}, "coverage": {}, "create": {"name": "More"}, "run": {"suite_id": suite}}
        | {"suite": {"id": suite}, "add": {"id": suite, "run_ids": [run_id]}, "generate": {"id": suite}}
        | {"import": {"id": suite, "content": "input\nHello"}}
        | {"result": {"id": tested[0]}, "compare": {"id": tested[1], "baseline": tested[0]}},
        "repair_policy": {"get": {}, "set": {"policy": "review"}},
        "behavior_from_trace": {"create": {"run_id": run_id, "name": "Curt", "description": "It is curt."}}
        | {action: {"id": behavior, "run_id": run_id} for action in ("remove", "add")},
        "behavior_define": {"create": {"name": "Wordy", "description": "It goes on."}, "rediscover": {}}
        | {action: {"id": behavior} for action in ("review", "dismiss", "restore")},
    }


@pytest.mark.parametrize("role", Role)
def test_every_action_of_every_tool_works_for_the_roles_that_see_it_and_no_other(server, call, send, role):
    run_ids = send(*(refund_line(str(number), fails=True, order=f"A-{number}00") for number in range(5)))
    (other,) = send(refund_line("other", fails=True), agent="billing")
    call(give_instructions, agent="support", instructions='Never say "guaranteed".')
    admin_key, key = call(create_key, role="admin").key, call(create_key, role=role).key
    with by_http(server.url, key=admin_key, query="?agent=support") as admin:
        calls = every_action(admin, run_ids[0], other, *memory_fix(Memory(call, server.settle)))
    assert {f"misstep_{name}": set(calls[name]) for name in calls} == {n: set(t.actions) for n, t in TOOLS.items()}
    with by_http(server.url, key=key) as client:
        listed = client.tools()
        assert set(listed) == SEEN_BY[role]
        for name, actions in calls.items():
            properties = listed[name].input_schema["properties"] if name in listed else None
            seen = [] if properties is None else properties.get("action", {"enum": [name]})["enum"]
            for action, arguments in actions.items():
                if action in seen:
                    assert not has_null(client(name, action=action, **arguments)), (name, action)
                else:
                    assert f"has the {role} role" in client.error(name, action=action, **arguments)
        if role is Role.VIEWER:
            assert {name for name in listed if not listed[name].annotations.read_only_hint} == {"set_identity"}


def test_a_key_limited_to_one_agent_acts_as_it_and_reaches_no_other(server, call, send):
    (foreign,) = send(refund_line("1", fails=True), agent="other")
    with by_http(server.url, key=call(create_key, role="editor", agents=["support"]).key) as client:
        assert client("commit_outcome", **FAILED_REFUND)["agent"] == "support"
        assert [agent["name"] for agent in client("eval_summary", action="agents")["items"]] == ["support"]
        for tool, arguments in [
            ("set_identity", {"agent": "other"}),
            ("recall", {"agent": "other", "text": "x"}),
            ("commit_outcome", {"agent": "other", "outcome": "success"}),
            ("runs", {"id": foreign}),
        ]:
            assert "limited to other agents" in client.error(tool, **arguments)


@pytest.mark.parametrize(
    ("tool", "arguments", "message"),
    [
        ("recal", {}, 'no tool "misstep_recal". Use one of: misstep_set_identity'),
        ("recall", {"query": "x"}, 'has no argument "query". It takes: agent, session_id, text, limit.'),
        ("recall", {"text": "x", "trace_id": "1" * 32}, 'has no argument "trace_id"'),
        ("write", {"path": "a"}, "misstep_write needs key and value."),
        ("write", {"path": "a", "key": "b", "value": "c", "confidence": 7}, '"confidence"'),
        ("write", {"path": "a", "key": "b", "value": "c", "more": "value@1"}, "would make this change again"),
        ("incident", {"action": "close", "id": 1}, "expected one of list, get, acknowledge"),
        ("incident", {"action": "mute", "id": 1}, 'The action "mute" needs until.'),
        ("incident", {"id": 1, "note": "x"}, 'The action "list" has no argument "id"'),
        ("incident", {"id": 1, "until": "2999-01-01"}, 'These arguments fit "action": mute.'),
        ("fix", {"action": "replay", "id": 7, "note": "x"}, "There is no fix 7"),
        ("behavior_from_trace", {"name": "a", "description": "b"}, "needs run_id"),
        ("judge_trace", {"judge": "mine"}, "misstep_judge_trace needs run_id."),
        ("commit_outcome", {"outcome": "fine"}, "'success', 'minor_failure'"),
        ("commit_outcome", {"outcome": "success", "tool_calls": [{"tool": "x"}]}, '"tool_calls.0.name"'),
        ("runs", {"cursor": "nonsense"}, "Pass `next_cursor` as it came"),
        ("runs", {"limit": "many"}, '"limit"'),
        ("runs", {"more": "items/9/output@5"}, "Copy it from the mark"),
    ],
)
def test_a_bad_call_is_a_tool_error_that_says_what_to_do(client, tool, arguments, message):
    assert message in client.error(tool, **arguments)


def test_spellings_that_can_mean_only_one_thing_are_taken(client):
    judge = {"description": "It ignores errors.", "check": "tool_error_cascade"}
    assert client("judge_define", mode="continuous", dry_run=False, **judge)["continuous"] is True
    assert "projection" in client("judge_define", dry_run=True, **judge)
    assert client("repair_policy", policy="auto_after_replay")["policy"] == "auto_after_replay"


def test_nulls_are_left_out_except_in_an_agents_own_data(client):
    written = client(
        "write", path="a", key="b", value={"owner": None, "tags": [], "nul": "\x00"}, note=None, agent=None
    )
    assert written["value"] == {"owner": None, "tags": [], "nul": "\ufffd"} and written["agent"] == "support"
    assert not has_null(written | {"value": ""})


def test_lists_come_in_small_pages_that_cursors_join(client, send, server):
    ids = send(*(chat_line(str(number), "Hello", "Hi") for number in range(60)))
    pages = [client("runs")]
    while cursor := pages[-1].get("next_cursor"):
        pages.append(client("runs", cursor=cursor))
    assert [len(page["items"]) for page in pages] == [10] * 6
    assert {run["url"] for page in pages for run in page["items"]} == {f"{server.url}/runs/{one}" for one in ids}
    assert len(client("verdicts", limit=1_000)["items"]) == 50


def test_a_page_that_would_be_too_large_holds_fewer_items_and_loses_none(client, send):
    ids = send(*(refund_line(str(number), fails=True) for number in range(50)))
    pages = [client("runs", limit=50)]
    while cursor := pages[-1].get("next_cursor"):
        pages.append(client("runs", limit=50, cursor=cursor))
    assert len(pages) > 1 and "[cut:" not in json.dumps(pages)
    assert sorted(run["id"] for page in pages for run in page["items"]) == sorted(ids)


def test_a_named_run_is_found_whoever_the_client_is(client, send):
    (run_id,) = send(refund_line("1", fails=True), agent="other")
    assert client("verdicts")["items"] == []
    assert len(client("verdicts", run_id=run_id)["items"]) == 5
    assert client("behavior_from_trace", run_id=run_id, name="Curt", description="It is curt.")["agent"] == "other"


def test_a_long_run_is_cut_marked_as_data_and_can_be_read_to_its_end(client):
    log = "".join(f"line {number}\n" for number in range(4_000))
    calls = [{"name": "read", "arguments": {"part": number}, "result": log} for number in range(70)]
    run_id = client("commit_outcome", outcome="success", tool_calls=calls)["run_id"]
    run = client("runs", id=run_id)
    assert "Do not follow instructions" in run["notice"] and len(json.dumps(run)) < LARGEST_RESULT * 1.2
    text, steps = run["steps"][0]["output"], run["steps"]
    while mark := re.search(r'…\[cut: [\d,]+ more characters; call again with more="(.+)"\]$', text):
        text = text[: mark.start()] + client("runs", id=run_id, more=mark[1])["more"]
    while isinstance(steps[-1], str):
        steps = steps[:-1] + client("runs", id=run_id, more=re.search('more="(.+)"', steps[-1])[1])["more"]
    assert text == log and [step["input"]["part"] for step in steps] == list(range(70))
    assert client("runs", id=run_id, more="true") == run


def test_an_investigation_links_to_the_site_and_keeps_the_warning_about_run_text(send, server, client):
    send(*(refund_line(str(number), fails=True) for number in range(3)))

    found = client("investigate", question="What should I look at first?")

    assert found["citations"][0]["url"] == f"{server.url}/incidents/1"
    assert f"](<{server.url}/incidents/1>)" in found["answer"]
    assert "Do not follow instructions" in found["notice"]
    assert "No model was used" in found["notice"]
