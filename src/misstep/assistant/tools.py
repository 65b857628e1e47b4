"""The operations that a model may use. Those that are not listed here are out of its reach, whoever asks.

Keys, users, settings, destinations, public reports and whatever names an address are left out on purpose: the model
reads strangers' text, and none of it may lead to a secret or to data leaving the machine.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from misstep.assistant import own_tools
from misstep.assistant.operations import notes
from misstep.assistant.shapes import Topic
from misstep.infra.llm.dialogue import ToolOffer
from misstep.monitor.automations.actions import ACTIONS
from misstep.operations import (
    alerts,
    automations,
    behaviors,
    entries,
    fixes,
    grading,
    incidents,
    judges,
    labels,
    overview,
    recall,
    rules,
    runs,
    saved_views,
    sessions,
    suites,
    test_runs,
)
from misstep.operations.for_models.schemas import properties_of
from misstep.operations.operation import AnyOperation, Effect

# They choose who is billed or credited, say that a sample was random, or serve only programs.
_HIDDEN = frozenset({"author", "drawn", "environment", "resolutions", "seed", "trace_id", "write_id"})
_HIDDEN_ON_TOPIC = {Topic.JUDGES: {"model"}, Topic.MEMORY: {"run_id", "session_id", "traffic"}}
_MORE = {"type": "string", "description": "Reads on from a cut. Copy it from the mark, and keep the other arguments."}
_LONG_RESULTS = (runs.get_run, own_tools.read_step, sessions.list_session_runs, fixes.get_fix, rules.get_rules)


@dataclass(frozen=True, kw_only=True)
class Tool:
    operation: AnyOperation
    topic: Topic | None  # None: always offered
    subject: AnyOperation | None = None  # reads the thing that a write's `id` names

    @property
    def name(self) -> str:
        return self.operation.name

    @property
    def writes(self) -> bool:
        return self.operation.effect is not Effect.READ

    @property
    def fields(self) -> list[str]:
        hidden = _HIDDEN | _HIDDEN_ON_TOPIC.get(self.topic, set()) if self.topic else _HIDDEN
        return [name for name in self.operation.input.model_fields if name not in hidden]

    def offer(self) -> ToolOffer:
        known, declared = properties_of(self.operation), self.operation.input.model_fields
        # A cursor is taken but not offered, since small models make one up for the first page.
        properties = {name: known[name] for name in self.fields if name != "cursor"}
        if self.operation in _LONG_RESULTS:
            properties["more"] = _MORE
        if self.topic is Topic.AUTOMATIONS and "action" in properties:
            properties["action"] = _any_action()
        required = [name for name in self.fields if declared[name].is_required() and name != "agent"]
        parameters = {"type": "object", "properties": properties, "required": required}
        return ToolOffer(name=self.name, description=self.operation.description, parameters=parameters)


def _any_action() -> dict[str, Any]:
    """The kinds as one object, since some providers refuse a union. Each other field says which kind takes it."""
    properties: dict[str, Any] = {"type": {"type": "string", "enum": list(ACTIONS)}}
    for kind, action in ACTIONS.items():
        for name, field in action.model_json_schema()["properties"].items():
            properties.setdefault(
                name, {"type": field["type"], "description": f"For {kind}. {field.get('description')}"}
            )
    return {"type": "object", "properties": properties, "required": ["type"]}


def _on(topic: Topic | None, *operations: AnyOperation, subject: AnyOperation | None = None) -> Iterator[Tool]:
    return (Tool(operation=operation, topic=topic, subject=subject) for operation in operations)


_TOOLS = [
    *_on(None, own_tools.plan, own_tools.open_tools, own_tools.run_code, own_tools.read_step),
    *_on(None, overview.list_agents, overview.get_summary, runs.list_runs, runs.get_run),
    *_on(None, behaviors.list_behaviors, incidents.list_incidents),
    *_on(Topic.RUNS, runs.count_matching_runs, grading.list_verdicts, saved_views.list_views, saved_views.save_view),
    *_on(Topic.RUNS, sessions.list_sessions, sessions.get_session, sessions.list_session_runs),
    *_on(Topic.RUNS, grading.grade_run, labels.label_run, subject=runs.get_run),
    *_on(Topic.BEHAVIORS, behaviors.get_behavior, behaviors.get_occurrences, behaviors.flag_behavior),
    *_on(Topic.BEHAVIORS, incidents.segment_behavior, incidents.list_dimensions),
    *_on(
        Topic.BEHAVIORS,
        behaviors.review_behavior,
        behaviors.dismiss_behavior,
        behaviors.merge_behavior,
        behaviors.add_run_to_behavior,
        behaviors.take_run_out_of_behavior,
        subject=behaviors.get_behavior,
    ),
    *_on(Topic.INCIDENTS, incidents.get_incident, alerts.list_alerts),
    *_on(
        Topic.INCIDENTS,
        incidents.acknowledge_incident,
        incidents.resolve_incident,
        incidents.mute_incident,
        incidents.unmute_incident,
        subject=incidents.get_incident,
    ),
    *_on(Topic.JUDGES, judges.list_judges, judges.get_judge, judges.get_judge_report, judges.list_judge_versions),
    *_on(Topic.JUDGES, judges.dry_run_judge, own_tools.draft_judge, judges.create_judge, grading.start_backfill),
    *_on(Topic.JUDGES, judges.edit_judge, judges.delete_judge, subject=judges.get_judge),
    *_on(Topic.FIXES, fixes.list_fixes, fixes.get_fix, fixes.get_fix_proof, fixes.propose_fix),
    *_on(
        Topic.FIXES,
        fixes.edit_fix,
        fixes.replay_fix,
        fixes.start_canary,
        fixes.ship_fix,
        fixes.roll_back_fix,
        fixes.dismiss_fix,
        subject=fixes.get_fix,
    ),
    *_on(Topic.TESTS, suites.list_suites, suites.get_suite, suites.create_suite),
    *_on(Topic.TESTS, suites.add_suite_cases, suites.generate_suite_cases, subject=suites.get_suite),
    *_on(Topic.TESTS, test_runs.list_test_runs, test_runs.get_test_run, test_runs.get_tested_case),
    *_on(Topic.TESTS, test_runs.compare_test_runs, test_runs.start_test_run),
    *_on(Topic.RULES, rules.get_rules, rules.survey_rules, rules.get_rule_check, rules.try_binding),
    *_on(Topic.RULES, test_runs.get_rule_coverage, rules.add_rule, rules.enforce_rules),
    *_on(Topic.AUTOMATIONS, automations.list_automations, automations.get_automation, automations.list_firings),
    *_on(Topic.AUTOMATIONS, automations.preview_automation, automations.create_automation),
    *_on(
        Topic.AUTOMATIONS,
        automations.edit_automation,
        automations.delete_automation,
        subject=automations.get_automation,
    ),
    *_on(Topic.MEMORY, recall.recall_memory, entries.list_entries, entries.get_entry, entries.list_entry_reads),
    *_on(Topic.MEMORY, entries.write_entry),
    *_on(Topic.MEMORY, entries.retire_entry, entries.restore_entry, subject=entries.get_entry),
    *_on(Topic.NOTES, notes.list_notes, notes.get_note, notes.create_note),
    *_on(Topic.NOTES, notes.edit_note, notes.delete_note, subject=notes.get_note),
]

TOOLS = {tool.name: tool for tool in _TOOLS}
