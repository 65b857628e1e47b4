"""An installation that holds one of everything, and for each operation an input that names those things."""

import re

from misstep.assistant.operations import conversations, notes
from misstep.operations import (
    alerts,
    automations,
    behaviors,
    branches,
    delivery,
    entries,
    fixes,
    grading,
    incidents,
    ingest,
    judges,
    keys,
    public_reports,
    rooms,
    rules,
    saved_views,
    suites,
    test_runs,
    users,
)
from tests.support.lines import refund_line

MARK = "zq7"  # in the agent's name and in all that was said, so that a leak shows
AGENT = f"shop/{MARK}"
PASSWORD = "a long enough password"
MODEL = "openai:scripted"

_CASE = {"name": f"Promise {MARK}", "turns": [f"Will {MARK} come by Friday?"], "says": ["Friday"]}
_TESTED = {"key": "k", "name": "Case", "fingerprint": "f", "attempts": [{"status": "passed", "reason": "It did."}]}
_ENTRY = {"path": "policy", "key": f"refunds-{MARK}", "value": f"Refunds of {MARK} take five days."}


def populate(call, settle, *, model_url, webhook_url):
    """Gives the things' ids by the part of a path that comes before them. The addresses are on loopback."""
    lines = [
        refund_line(str(n), fails=n < 5, order=f"{MARK}-{n}00", session_id=f"chat-{n}", outcome="success")
        for n in range(6)
    ]
    call(rules.give_instructions, agent=AGENT, instructions=f'Never say "{MARK} is guaranteed".')
    call(rules.enforce_rules, agent=AGENT)
    destination = call(delivery.add_destination, channel="webhook", url=webhook_url, name=MARK)
    run_ids = call(ingest.send_runs, agent=AGENT, runs=lines).ids
    settle()
    ids = {"runs": run_ids[0], "sessions": "chat-0", "destinations": destination.id, "url": webhook_url}
    ids |= _monitoring(call) | _memory(call) | _repairs(call, run_ids, model_url, webhook_url) | _people(call)
    settle()
    exchange = call(conversations.get_exchange, id=ids["exchanges"])
    return ids | {"steps": exchange.steps[0].id, "deliveries": call(delivery.list_deliveries).items[0].id}


def _monitoring(call):
    incident = call(incidents.list_incidents).items[0]
    report = call(public_reports.preview_public_report, id=incident.id, agent_name=True)
    watch = {"name": MARK, "filters": [{"verdict": "fail"}], "action": {"type": "notify"}}
    return {
        "judges": call(judges.create_judge, agent=AGENT, description=f"The agent is rude about {MARK}.").id,
        "backfills": call(grading.start_backfill, agent=AGENT, last=1).id,
        "rules": call(rules.add_rule, agent=AGENT, text=f'Never say "{MARK}, calm down".').rule.id,
        "behaviors": incident.behavior_id,
        "into": call(behaviors.flag_behavior, agent=AGENT, name=MARK, description="It is curt.").id,
        "incidents": incident.id,
        "public-reports": report.id,
        "token": call(public_reports.publish_public_report, id=report.id).path.rpartition("/")[2],
        "alerts": call(alerts.list_alerts).items[0].id,
        "automations": call(automations.create_automation, agent=AGENT, **watch).id,
        "views": call(saved_views.save_view, agent=AGENT, name=MARK, filter={}).id,
    }


def _repairs(call, run_ids, model_url, webhook_url):
    suite = call(suites.create_suite, agent=AGENT, name=MARK, cases=[_CASE], run_ids=run_ids[:1])
    target = call(test_runs.save_test_target, agent=AGENT, name=MARK, url=model_url, model=MODEL)
    tested = [call(test_runs.start_test_run, suite_id=suite.id).id for _ in range(2)]
    call(fixes.set_repair_policy, agent=AGENT, replay_webhook=webhook_url, turn_seconds=1)
    return {
        "suites": suite.id,
        "cases": suite.cases[0].id,
        "test-targets": target.id,
        "test-runs": tested[1],
        "replays": call(suites.try_change, id=suite.id, system_prompt=f"Be honest about {MARK}.").id,
        "fixes": call(fixes.propose_fix, run_id=run_ids[0]).id,
    }


def _memory(call):
    call(rooms.save_room, room=MARK, members=[AGENT])
    call(rooms.post_notice, room=MARK, key=_ENTRY["key"], title=MARK)
    return {
        "entries": call(entries.write_entry, agent=AGENT, **_ENTRY).id,
        "branches": call(branches.create_branch, agent=AGENT, name=MARK).id,
        "notes": call(notes.create_note, agent=AGENT, name=MARK, text=MARK).id,
    }


def _people(call):
    asked = call(conversations.ask, agent=AGENT, question="What should I look at first?")
    return {
        "exchanges": asked.id,
        "conversations": asked.conversation_id,
        "keys": call(keys.create_key, role="viewer", name=MARK).id,
        "users": call(users.add_user, name=MARK, role="viewer", password=PASSWORD).id,
    }


def known_values(ids):
    """A value that works, for each name that an input or a form requires."""
    return {
        **dict.fromkeys(("title", "text", "room", "digest", "client_id"), MARK),
        **dict.fromkeys(("password", "current_password"), PASSWORD),
        **dict.fromkeys(("run_id", "other"), ids["runs"]),
        **dict.fromkeys(("version", "before", "after", "number"), 1),
        **_ENTRY,
        "agent": AGENT,
        "name": "Another",
        "question": "What should I look at first?",
        "members": [AGENT],
        "runs": [refund_line("new", fails=False)],
        "outcome": "success",
        "direction": "next",
        "filter": {},
        "description": "The agent swears.",
        "judge": "tool_error_cascade",
        "result": "pass",
        "binding": "never call delete_*",
        "instructions": 'Never say "fool".',
        "into": ids["into"],
        "behavior": ids["behaviors"],
        "until": "2999-01-01T00:00:00Z",
        "token": ids["token"],
        "channel": "webhook",
        "host": "127.0.0.1",
        "sender": "misstep@example.com",
        "filters": [{"verdict": "fail"}],
        "action": {"type": "notify"},
        "case_id": ids["cases"],
        "case": _CASE,
        "ending": "finished",
        "content": "input\nHello",
        "suite_id": ids["suites"],
        "step_id": ids["steps"],
        "run_days": 3_000,
        "role": "viewer",
    }


def example_of(operation, ids):
    """Its required fields, and those without which it would not be about the agent."""
    fields, known = operation.input.model_fields, known_values(ids)
    if kind := re.search(r"([\w-]+)/{id}", operation.path):
        known["id"] = ids[kind[1]]
    own = _departures(ids).get(operation.name, {})
    wanted = [name for name in fields if (fields[name].is_required() or name == "agent") and name not in own]
    return {name: known[name] for name in wanted} | own


def _departures(ids):
    run = {"run_id": ids["runs"]}
    return {
        **dict.fromkeys(("get_rule_check", "check_conversation", "propose_fix"), run),
        **{name: {"id": ids["judges"]} for name in ("dry_run_judge", "project_judge_cost", "preview_judge")},
        "add_rule": {"text": 'Never say "never".'},
        "try_binding": {"binding": "never call delete_*"},
        "add_destination": {"url": ids["url"]},
        "report_replay_case": {"case_id": "unknown"},
        "add_suite_cases": {"run_ids": [ids["runs"]]},
        "try_change": {"system_prompt": "Be brief."},
        "record_test_run": {"result": {"suite": "Recorded", "cases": [_TESTED]}},
        "edit_fix": {"handoff": {"change": "Report the tool's error.", "where": "The refund step."}},
        "save_test_target": {"name": MARK},
        "import_entries": {"content": "# Returns\nThirty days.", "format": "markdown"},
    }
