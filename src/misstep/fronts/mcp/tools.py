"""Every tool. A line here is all that a new one takes: the rest derives from its operations.

Keep the list under about 30, since clients put all of it in the model's context.
"""

from misstep.assistant.operations import conversations
from misstep.fronts.mcp import spellings
from misstep.fronts.mcp.tool import tool
from misstep.operations import (
    alerts,
    behaviors,
    clients,
    entries,
    fixes,
    grading,
    incidents,
    judges,
    overview,
    recall,
    rules,
    runs,
    sessions,
    suites,
    test_runs,
)

_REPLAY_FIELDS = ("run_id", "traffic", "branch")
# The schema of `cases` is a tenth of the whole list, so written cases come as the text of a file.
_TEST_DETAILS = ("cases", "filename", "description", "version", "suite_version", "rule_version", "judges", "rule_ids")

_TOOLS = [
    tool("set_identity", clients.set_identity, quotes_runs=False),
    tool("briefing", recall.get_briefing, hide=_REPLAY_FIELDS, quotes_runs=False),
    tool("recall", {"search": recall.recall_memory, "read": recall.read_entry}, hide=_REPLAY_FIELDS, quotes_runs=False),
    tool("write", entries.write_entry, hide=("author", "run_id", "write_id"), quotes_runs=False),
    tool(
        "entries",
        {
            "list": entries.list_entries,
            "get": entries.get_entry,
            "history": entries.get_entry_history,
            "paths": entries.list_entry_paths,
        },
        quotes_runs=False,
    ),
    tool("forget", {"retire": entries.retire_entry, "restore": entries.restore_entry}, quotes_runs=False),
    tool("commit_outcome", clients.commit_outcome),
    tool("eval_summary", {"get": overview.get_summary, "agents": overview.list_agents}),
    tool("investigate", conversations.investigate),
    tool("runs", {"list": runs.list_runs, "get": runs.get_run, "report": sessions.get_session}),
    tool("verdicts", grading.list_verdicts),
    tool("seed_starter_judges", judges.seed_starter_judges, quotes_runs=False),
    tool(
        "judges",
        {
            "list": judges.list_judges,
            "get": judges.get_judge,
            "report": judges.get_judge_report,
            "versions": judges.list_judge_versions,
            "checks": judges.list_checks,
        },
        quotes_runs=False,
    ),
    tool(
        "judge_define",
        {"create": judges.create_judge, "dry_run": judges.dry_run_judge, "edit": judges.edit_judge},
        respell=spellings.of_a_judge,
    ),
    tool("judge_delete", judges.delete_judge, quotes_runs=False),
    tool("judge_trace", grading.grade_run, rename={"id": "run_id"}),
    tool(
        "backfill",
        {"start": grading.start_backfill, "list": grading.list_backfills, "cancel": grading.cancel_backfill},
        quotes_runs=False,
    ),
    tool(
        "rules",
        {
            "list": rules.get_rules,
            "check": rules.get_rule_check,
            "try": rules.try_binding,
            "bind": rules.edit_rule,
            "enforce": rules.enforce_rules,
        },
        hide=("version", "text", "step", "when", "runs"),
    ),
    tool("behaviors", {"list": behaviors.list_behaviors, "get": behaviors.get_behavior}),
    tool(
        "behavior_define",
        {
            "create": behaviors.flag_behavior,
            "review": behaviors.review_behavior,
            "dismiss": behaviors.dismiss_behavior,
            "restore": behaviors.restore_behavior,
            "rediscover": behaviors.rediscover_behaviors,
        },
        hide=("run_id",),
    ),
    tool(
        "behavior_from_trace",
        {
            "create": behaviors.flag_behavior,
            "add": behaviors.add_run_to_behavior,
            "remove": behaviors.take_run_out_of_behavior,
        },
        require=("run_id",),
    ),
    tool(
        "incident",
        {
            "list": incidents.list_incidents,
            "get": incidents.get_incident,
            "acknowledge": incidents.acknowledge_incident,
            "resolve": incidents.resolve_incident,
            "mute": incidents.mute_incident,
            "unmute": incidents.unmute_incident,
        },
    ),
    tool("segment", incidents.segment_behavior, rename={"id": "behavior"}),
    tool("dimensions", incidents.list_dimensions),
    tool("propose_fix", fixes.propose_fix),
    tool("fixes", {"list": fixes.list_fixes, "get": fixes.get_fix, "proof": fixes.get_fix_proof}),
    tool(
        "fix",
        {
            "get": fixes.get_fix,
            "edit": fixes.edit_fix,
            "test": fixes.replay_fix,
            "canary": fixes.start_canary,
            "ship": fixes.ship_fix,
            "deployed": fixes.mark_fix_deployed,
            "rollback": fixes.roll_back_fix,
            "dismiss": fixes.dismiss_fix,
            "attach": fixes.attach_fix,
        },
        hide=("seed",),
        respell=spellings.of_a_fix,
    ),
    tool(
        "tests",
        {
            "suites": suites.list_suites,
            "suite": suites.get_suite,
            "create": suites.create_suite,
            "add": suites.add_suite_cases,
            "import": suites.import_suite_cases,
            "generate": suites.generate_suite_cases,
            "run": test_runs.start_test_run,
            "history": test_runs.list_test_runs,
            "result": test_runs.get_test_run,
            "compare": test_runs.compare_test_runs,
            "coverage": test_runs.get_rule_coverage,
        },
        hide=_TEST_DETAILS,
    ),
    tool(
        "repair_policy",
        {"get": fixes.get_repair_policy, "set": fixes.set_repair_policy},
        respell=spellings.of_a_policy,
        quotes_runs=False,
    ),
    tool("alerts", {"list": alerts.list_alerts, "runs": alerts.list_alert_runs}),
]

TOOLS = {one.name: one for one in _TOOLS}
