from datetime import timedelta

import pytest

from misstep.runs.failures import command_of, exit_code_of, failure_text
from misstep.runs.files.logs import recorder
from tests.support.agent_logs import START, ClaudeLog, calls, read

STARTED = "Command running in background with ID: b1. Output is being written to: /tmp/x/tasks/b1.output"
NOTICE = (
    "<task-notification>\n<task-id>b1</task-id>\n<status>failed</status>\n"
    '<summary>Background command "Run tests" failed with exit code 2</summary>\n</task-notification>'
)
POLLED = "<task_id>b1</task_id>\n<status>completed</status>\n<exit_code>2</exit_code>\n<output>\n1 failed\n</output>"


@pytest.fixture
def runs_of(tmp_path):
    return lambda log: read(log.write(tmp_path / "s1.jsonl"))[0]


def test_each_prompt_is_a_run_with_its_setting_and_its_lines(runs_of):
    log = ClaudeLog().user("Fix it").assistant({"type": "thinking", "thinking": "Hm"}, id="m").say("Looking.", id="m")
    first, second = runs_of(log.call("Bash", id="m", command="ls").result("a.py").say("Done.").user("Thanks"))
    assert [(step.kind, step.line, step.result_line) for step in first.steps] == [
        ("user", 1, None),
        ("llm", 3, None),
        ("tool", 4, 5),
        ("llm", 6, None),
    ]
    assert (first.id, first.session_id, first.response, second.request) == ("s1-1", "s1", "Done.", "Thanks")
    assert (first.input_tokens, first.output_tokens, first.steps[1].reasoning) == (200, 10, "Hm")
    assert first.attributes == {
        "client": "claude-code",
        "client_version": "2.1.40",
        "model": "claude-test",
        "project": "shop",
        "directory": "/home/dev/shop",
        "branch": "main",
    }


@pytest.mark.parametrize(
    ("content", "fields"),
    [
        ("Base directory for this skill", {"isMeta": True}),
        ("This session is being continued", {"isCompactSummary": True}),
        ("[Request interrupted by user]", {}),
        (NOTICE, {}),
        ("<bash-input>ls</bash-input>", {}),
        ("Please review", {"origin": {"kind": "peer"}}),
    ],
)
def test_what_the_client_says_as_the_user_is_context_and_no_prompt(runs_of, content, fields):
    (run,) = runs_of(ClaudeLog().user("Go").say("On it.").user(content, **fields).say("Done."))
    assert [(step.kind, step.output) for step in run.steps[2:]] == [("system", content), ("llm", "Done.")]


def test_a_slash_command_is_a_prompt_only_if_it_reaches_the_model(runs_of):
    log = ClaudeLog().user("<command-name>/model</command-name><command-args>opus</command-args>")
    log.user("<local-command-stdout>Set</local-command-stdout>")
    log.user("<command-message>review</command-message><command-name>/review</command-name>")
    (run,) = runs_of(log.user("Review the diff", isMeta=True).say("Fine."))
    assert (run.request, run.origin.line, run.steps[1].output) == ("/review", 3, "Review the diff")


def test_a_prompt_is_found_beside_the_editors_notes_and_in_the_queue(runs_of):
    parts = [{"type": "text", "text": text} for text in ("<ide_selection>x = 1</ide_selection>", "Why?")]
    log = (
        ClaudeLog()
        .user(parts)
        .say("Because.")
        .add("attachment", attachment={"type": "queued_command", "prompt": "Stop"})
    )
    assert [run.request for run in runs_of(log)] == ["Why?", "Stop"]


@pytest.mark.parametrize(
    ("command", "said", "ending", "code", "is_failure"),
    [
        ("pytest", "Exit code 1\n1 failed", "failed", 1, True),
        ("pytest", "\x1b[31mFAIL\x1b[0m", "failed", None, True),
        ("rg 'a|b' src", "Exit code 1", "failed", 1, False),
        ("rm -r x", "The user doesn't want to proceed with this tool use.", "rejected", None, False),
        ("rm -r x", "Permission to use Bash with command rm -r x has been denied.", "rejected", None, False),
        ("pytest", "Exit code 137\n[Request interrupted by user for tool use]", "interrupted", None, False),
        ("pytest", "<tool_use_error>Sibling tool call errored</tool_use_error>", "skipped", None, False),
    ],
)
def test_an_error_result_is_told_apart(runs_of, command, said, ending, code, is_failure):
    (step,) = calls(runs_of(ClaudeLog().user("Go").call("Bash", command=command).result(said, error=True))[0])
    assert (step.ending, exit_code_of(step), step.error) == (ending, code, said)
    assert (failure_text(step) is not None) is is_failure


def test_a_command_that_exits_well_did_not_fail_whatever_it_printed(runs_of):
    (step,) = calls(runs_of(ClaudeLog().user("Go").bash("./show-log", "Error: disk full"))[0])
    assert (failure_text(step), exit_code_of(step)) == (None, 0)


def in_background():
    return ClaudeLog().user("Test").call("Bash", command="pytest").result(STARTED, backgroundTaskId="b1")


@pytest.mark.parametrize(
    ("go_on", "expected"),
    [
        (lambda log: log, ("running", None, STARTED)),
        (lambda log: log.call("TaskOutput", task_id="b1").result(POLLED), ("failed", 2, "1 failed")),
        (lambda log: log.call("TaskStop", task_id="b1").result("Stopped"), ("interrupted", None, STARTED)),
        (
            lambda log: log.user(NOTICE).call("Read", file_path="/tmp/x/tasks/b1.output").result("1 failed"),
            ("failed", 2, "1 failed"),
        ),
    ],
)
def test_a_background_command_ends_on_the_step_that_started_it(runs_of, go_on, expected):
    started, *later = calls(runs_of(go_on(in_background()))[0])
    assert (started.ending, started.exit_code, started.output) == expected
    assert not any(map(failure_text, later))


def test_a_command_that_ends_in_a_later_run_leaves_its_own_run_as_it_was(runs_of):
    (before,) = runs_of(in_background())
    first, second = runs_of(in_background().user("Well?").call("TaskOutput", task_id="b1").result(POLLED))
    assert first == before
    assert [(command_of(step), step.exit_code, failure_text(step)) for step in calls(second)] == [
        ("pytest", 2, "1 failed")
    ]


@pytest.mark.parametrize("place", ["s1/subagents/agent-a1.jsonl", "agent-a1.jsonl"])
def test_a_subagents_work_is_nested_once_under_each_call_that_briefed_it(tmp_path, place):
    log = ClaudeLog().user("Go").call("Task", prompt="Test").result("Green", agentId="a1")
    log.now += timedelta(hours=1)
    log.user("More").call("Task", prompt="Lint", resume="a1").result("Clean", agentId="a1").write(tmp_path / "s1.jsonl")
    sub = (
        ClaudeLog(agent="a1", start=START + timedelta(seconds=2))
        .user("Test")
        .bash("pytest", "1 failed", 1)
        .say("Green")
    )
    sub.now = log.now
    file = sub.user("Lint").bash("ruff check", "ok").write(tmp_path / place)
    (first, second), skipped = read(tmp_path)
    task, test = calls(first)
    assert (test.parent_id, test.file, test.line, test.exit_code, skipped) == (task.id, str(file), 2, 1, {})
    assert not any(step.is_speech for step in first.steps)
    assert [step.output for step in first.steps if step.kind == "user"] == ["Go"]
    assert command_of(calls(second)[1]) == "ruff check"


def test_a_subagent_that_is_written_into_its_parents_file_is_nested(runs_of):
    log = ClaudeLog().user("Go").call("Task", prompt="Test")
    log.records += ClaudeLog(agent="a1").user("Test").bash("pytest", "ok").say("Green").records
    (run,) = runs_of(log.result("Green").say("Done."))
    assert [(step.name, step.parent_id) for step in calls(run)] == [("Task", None), ("Bash", calls(run)[0].id)]
    assert [step.output for step in run.steps if step.is_speech] == ["Done."]


def test_a_subagent_with_no_log_is_a_gap_and_one_with_no_call_yet_is_counted(tmp_path):
    ClaudeLog().user("Go").call("Task").result("Green", agentId="gone").call("Task").write(tmp_path / "s1.jsonl")
    ClaudeLog(agent="a2").user("Test").bash("pytest", "ok").write(tmp_path / "s1/subagents/agent-a2.jsonl")
    (run,), skipped = read(tmp_path)
    assert ("sub-agent was not found" in run.gaps[0], skipped) == (True, {"unclaimed_part": 1})


def test_a_resumed_session_that_copies_its_original_goes_on_as_that_session(tmp_path):
    old, new = (f"{digit * 8}-0000-0000-0000-000000000000" for digit in "f0")
    original = ClaudeLog(old).user("One").say("Done.")
    resumed = ClaudeLog(new, start=START + timedelta(days=1))
    resumed.records = [{**record, "sessionId": new} for record in original.records]
    original.write(tmp_path / f"{old}.jsonl")
    resumed.say("No response requested.", model="<synthetic>").user("Two").write(tmp_path / f"{new}.jsonl")
    runs, skipped = read(tmp_path)
    assert [(run.request, run.session_id, run.steps[0].file[-42:-6]) for run in runs] == [
        ("One", old, old),
        ("Two", old, new),
    ]
    assert skipped == {"repeated_record": 2}


def test_unknown_records_and_other_files_are_counted_even_when_they_come_first(tmp_path):
    log = ClaudeLog().user("Go").add("hologram").say("Done.")
    log.records.insert(0, {"type": "from-the-future"})
    folder = log.write(tmp_path / "s1.jsonl").parent
    (folder / "sessions-index.json").write_text('{"version": 1, "entries": []}')
    (folder / "titles.jsonl").write_text('{"type": "summary", "summary": "Fix", "leafUuid": "x"}\n')
    runs, skipped = read(folder)
    assert (len(runs), skipped) == (1, {"unknown_record": 2, "no_runs": 2})


def test_endless_work_on_one_prompt_goes_on_as_another_run(runs_of):
    log = ClaudeLog().user("Go").bash("cat big", "x" * recorder.LONGEST_RUN).bash("ls", "a.py")
    assert [(run.request, len(calls(run))) for run in runs_of(log)] == [("Go", 1), (None, 1)]


def test_thousands_of_parts_of_one_message_are_joined_in_order(tmp_path):
    words = [f"part {number}" for number in range(3_000)]
    log = ClaudeLog().user("Go").assistant(*({"type": "thinking", "thinking": word} for word in words), id="m")
    log.assistant({"type": "redacted_thinking"}, *({"type": "text", "text": word} for word in words), id="m")
    (run,), _ = read(log.write(tmp_path / "s1.jsonl"))
    assert [(step.reasoning, step.output) for step in run.steps[1:]] == [("\n".join(words),) * 2]
