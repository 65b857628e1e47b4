import json
import re

import pytest

from misstep.assistant.code_mode.shelves import Shelf
from misstep.assistant.proposals import propose
from misstep.assistant.toolbox import Toolbox
from misstep.assistant.tools import TOOLS
from misstep.infra.store.columns import metadata
from misstep.operations import fixes, rules, test_runs
from tests.support.memory import AGENT, Memory
from tests.support.model_server import ModelServer, error

pytestmark = pytest.mark.sqlite_only

SECRET = "zanzibar-0123456789"
DRAFT = [{"path": "policy", "key": "refunds", "value": "Say so when a refund fails."}]
OLD, NEW = "Refund any damaged order.", DRAFT[0]["value"]
WORKED_OUT = re.compile("^session_|report_(runs|bodies)$")  # a report is kept once it has been read, as on its page
FAILING = {"verdict": "fail"}


def every_use(run, fix, behavior):
    """A tool, arguments with which it succeeds, and for some writes the changes that its proposal has to show."""
    one, named = {"id": 1}, f"Please refund order A-1001. ({run})"
    return [
        *[(name, {}) for name in ("get_summary", "list_agents", "list_runs", "list_behaviors", "list_incidents")],
        *[(name, {}) for name in ("count_matching_runs", "list_verdicts", "list_sessions", "list_dimensions")],
        *[(name, {}) for name in ("list_alerts", "list_judges", "list_fixes", "list_entries")],
        *[(name, {}) for name in ("get_rules", "survey_rules")],
        ("plan", {"steps": ["Read"]}),
        ("open_tools", {"topics": ["tests"]}),
        ("run_code", {"code": "text((await tools.list_runs({})).items.length)"}),
        *[(name, {"id": run}) for name in ("get_run", "get_session", "list_session_runs", "grade_run")],
        ("read_step", {"run_id": run, "step_id": "tool"}),
        ("save_view", {"name": "Mine", "filter": FAILING}),
        ("save_view", {"name": "Mine", "filter": {"days": 7}}, {"filter": (FAILING, {"days": 7})}),
        ("list_views", {}),
        *[(name, {"id": behavior}) for name in ("get_behavior", "get_occurrences", "segment_behavior")],
        *[(name, one) for name in ("get_incident", "acknowledge_incident")],
        ("mute_incident", {"id": 1, "until": "2999-01-01"}),
        *[(name, one) for name in ("unmute_incident", "resolve_incident")],
        *[(name, one) for name in ("get_judge", "get_judge_report", "list_judge_versions")],
        ("dry_run_judge", {"description": "It ignores errors.", "check": "tool_error_cascade", "runs": 1}),
        ("draft_judge", {"id": 1, "rubric": "Be strict. {{trace}}"}),
        ("edit_judge", {"id": 1, "enabled": False}, {"enabled": (True, False)}),
        ("delete_judge", one),
        ("create_judge", {"description": "It ignores errors.", "check": "tool_error_cascade", "enabled": False}),
        ("start_backfill", {"last": 1}),
        ("edit_fix", {"id": fix, "entries": [DRAFT[0] | {"value": "Be kind."}]}),
        ("edit_fix", {"id": fix, "entries": DRAFT}, {"entries": ([DRAFT[0] | {"value": "Be kind."}], DRAFT)}),
        *[(name, {"id": fix}) for name in ("replay_fix", "get_fix", "get_fix_proof")],
        ("start_canary", {"id": fix}, {"entry policy/refunds": (OLD, NEW)}),
        ("ship_fix", {"id": fix}, {"entry policy/refunds": (OLD, NEW)}),
        ("roll_back_fix", {"id": fix}, {"entry policy/refunds": (NEW, OLD)}),
        ("propose_fix", {"run_id": run}, {"run_id": (None, named)}),
        ("dismiss_fix", {"id": fix + 1}),
        ("label_run", {"id": run, "judge": "retry_storm", "result": "fail"}, {"result": (None, "fail")}),
        ("label_run", {"id": run, "judge": "retry_storm", "result": "pass"}, {"result": ("fail", "pass")}),
        ("create_suite", {"name": "Talks", "cases": [{"turns": ["Hello"]}]}),
        ("add_suite_cases", {"id": 1, "run_ids": [run]}),
        ("generate_suite_cases", {"id": 1, "with_model": False}),
        *[("start_test_run", {"suite_id": 1})] * 2,
        *[(name, {}) for name in ("list_suites", "list_test_runs", "get_rule_coverage")],
        *[(name, one) for name in ("get_suite", "get_test_run")],
        ("get_tested_case", {"id": 1, "number": 1}),
        ("compare_test_runs", {"id": 2, "baseline": 1}),
        ("get_rule_check", {"run_id": run}),
        ("try_binding", {"binding": "never call delete_*"}),
        ("add_rule", {"text": 'Never say "fool".'}),
        ("enforce_rules", {}),
        ("preview_automation", {"filters": [FAILING]}),
        ("create_automation", {"name": "Tell", "filters": [FAILING], "action": {"type": "add_to_suite", "suite": "A"}}),
        ("edit_automation", {"id": 1, "name": "Keep"}, {"name": ("Tell", "Keep")}),
        ("list_automations", {}),
        *[(name, one) for name in ("get_automation", "list_firings", "delete_automation")],
        ("recall_memory", {"text": "refunds"}),
        *[(name, one) for name in ("get_entry", "list_entry_reads")],
        ("write_entry", DRAFT[0], {"value": (OLD, NEW), "author": (None, "local")}),
        ("restore_entry", {"id": 1, "version": 1}, {"value": (NEW, OLD)}),
        ("retire_entry", one, {"value": (OLD, None)}),
        ("create_note", {"name": "Causes", "text": "A timeout."}),
        ("edit_note", {"id": 1, "text": "Two."}, {"text": ("A timeout.", "Two.")}),
        ("list_notes", {}),
        ("get_note", one),
        ("delete_note", one, {"text": ("Two.", None)}),
        ("flag_behavior", {"name": "Curt", "description": "It is curt.", "look_back": 0}),
        ("review_behavior", {"id": behavior + 1, "name": "Short"}, {"name": ("Curt", "Short")}),
        *[(name, {"id": behavior + 1, "run_id": run}) for name in ("add_run_to_behavior", "take_run_out_of_behavior")],
        ("merge_behavior", {"id": behavior, "into": behavior + 1}, {"into": (None, f"Short ({behavior + 1})")}),
        ("dismiss_behavior", {"id": behavior + 1}),
    ]


def everything_stored(call):
    with call.read() as tx:
        return {name: tx.all(table.select()) for name, table in metadata.tables.items() if not WORKED_OUT.search(name)}


def as_shown(value):
    return value if value is None or isinstance(value, str) else json.dumps(value, indent=1)


def test_every_tool_works_reads_change_nothing_proposals_are_exact_and_no_secret_or_address_shows(call, settle):
    memory = Memory(call, settle)
    memory.write("policy/refunds", OLD)
    run, *_ = memory.runs("refund", *["success"] * 3, fails=True)
    call(rules.give_instructions, agent=AGENT, instructions='Never say "guaranteed".')
    fix = call(fixes.propose_fix, run_id=run)
    uses = every_use(run, fix.id, fix.behavior_id)
    toolbox = Toolbox(call=call, agent=AGENT, may_write=True, shelf=Shelf())
    assert {name for name, *_ in uses} == set(TOOLS)

    with ModelServer([error(401, f"{SECRET} is wrong")]) as target:
        call(
            test_runs.save_test_target,
            agent=AGENT,
            name="Staging",
            url=f"{target.url}/{SECRET}",
            api_key=SECRET,
            model="a",
        )
        stored = everything_stored(call)
        for name, arguments, *expected in uses:
            tool = toolbox.tool(name)
            offered = tool.offer().parameters
            assert set(offered["required"]) <= arguments.keys() <= offered["properties"].keys(), name
            fields = toolbox.checked(tool, json.dumps(arguments))
            if tool.writes:
                changes = {one.field: (one.before, one.after) for one in propose(call, tool, fields).changes}
                assert fields.keys() - {"id"} <= changes.keys(), name
                for field, pair in (expected[0] if expected else {}).items():
                    assert changes[field] == tuple(map(as_shown, pair)), name

            result = toolbox.use(tool, fields)

            assert not result.failed, (name, result.text)
            assert SECRET not in result.text and "://" not in result.text, (name, result.text)
            if tool.writes:
                settle()
                stored = everything_stored(call)
            else:
                assert [table for table, rows in everything_stored(call).items() if rows != stored[table]] == [], name
        assert target.requests


def test_every_argument_is_offered_with_its_shape_and_none_takes_a_secret_or_an_address():
    def within(schema):
        for name, part in schema.get("properties", {}).items():
            yield name, part.get("items", part)
            yield from within(part.get("items", part))

    offered = [pair for tool in TOOLS.values() for pair in within(tool.offer().parameters)]

    assert {name for name, _ in offered}.isdisjoint({"url", "base_url", "secret", "api_key", "drawn"})
    shapeless = {name for name, part in offered if part.get("type") == "object" and "properties" not in part}
    assert shapeless == {
        "arguments",
        "attributes",
        "parameters",
        "check_settings",
    }  # their keys are the agent's, or a check's
