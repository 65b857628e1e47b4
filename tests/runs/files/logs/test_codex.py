import json

import pytest

from misstep import grade
from misstep.runs.failures import exit_code_of, failure_text
from tests.support.agent_logs import CodexLog, calls, read


@pytest.fixture
def runs_of(tmp_path):
    return lambda log: read(log.write(tmp_path / "rollout.jsonl"))[0]


def test_prompts_and_answers_are_read_once_and_the_clients_words_are_no_prompts(runs_of):
    rules = "# AGENTS.md instructions for shop\n\n<INSTRUCTIONS>Never push.</INSTRUCTIONS>"
    log = (
        CodexLog()
        .message("developer", "Be brief")
        .message("user", rules, "<environment_context></environment_context>")
    )
    usage = {"total_token_usage": {"total_tokens": 12}, "last_token_usage": {"input_tokens": 10, "output_tokens": 2}}
    log.user("One").say("Done.").add("event_msg", type="token_count", info=usage)
    log.add("event_msg", type="token_count", info=usage)
    log.add("compacted", message="So far", replacement_history=[log.records[4]["payload"]])
    first, second = runs_of(log.user("One"))
    assert [(step.kind, step.output) for step in first.steps] == [
        ("user", "One"),
        ("llm", "Done."),
        ("system", "So far"),
    ]
    assert (first.system_prompt, first.input_tokens, first.attributes["project"]) == (rules, 10, "shop")
    assert (first.model, first.agent_version, second.request) == ("gpt-test", "0.130.0", "One")
    assert first.id != second.id


@pytest.mark.parametrize(
    ("output", "ending", "code", "text"),
    [
        (json.dumps({"output": "1 failed", "metadata": {"exit_code": 1}}), "failed", 1, "1 failed"),
        ("Exit code: 0\nWall time: 0.2 seconds\nOutput:\nExit code: 3", "worked", 0, "Exit code: 3"),
        ([{"type": "input_text", "text": "Exit code: 2\nOutput:\nno"}], "failed", 2, "no"),
        ("apply_patch verification failed: no such lines", "failed", None, None),
        ("exec command rejected by user", "rejected", None, None),
        ("Wall time: 3.1 seconds\naborted by user", "interrupted", None, None),
    ],
)
def test_every_wording_of_an_end_is_read(runs_of, output, ending, code, text):
    (step,) = calls(runs_of(CodexLog().user("Go").call("shell", command=["bash", "-lc", "pytest"]).result(output))[0])
    assert (step.ending, exit_code_of(step), step.output) == (ending, code, text or output)
    assert (failure_text(step) is not None) is (ending == "failed")


def left_running():
    return CodexLog().user("Test").call("exec_command", cmd="npm test").chunk("RUN\n")


def ended(log):
    return log.add("event_msg", type="exec_command_end", call_id="call-4", exit_code=1, aggregated_output="RUN\nFAIL")


@pytest.mark.parametrize(
    ("go_on", "expected"),
    [
        (lambda log: log.call("write_stdin", session_id=7).chunk(""), ("running", None, "RUN\n")),
        (lambda log: log.call("write_stdin", session_id=7).chunk("FAIL", code=1), ("failed", 1, "RUN\nFAIL")),
        (ended, ("failed", 1, "RUN\nFAIL")),
        (lambda log: ended(log).call("write_stdin", session_id=7).chunk("FAIL", code=1), ("failed", 1, "RUN\nFAIL")),
        (
            lambda log: log.call("write_stdin", session_id=7, chars="\x03").chunk("^C", code=130),
            ("interrupted", None, "RUN\n^C"),
        ),
    ],
)
def test_a_command_ends_once_and_on_the_step_that_started_it(runs_of, go_on, expected):
    started, *polls = calls(runs_of(go_on(left_running()))[0])
    assert (started.ending, started.exit_code, started.output) == expected
    assert not any(map(failure_text, polls))


def test_waiting_for_a_command_is_no_storm_and_no_misuse(tmp_path):
    log = CodexLog().user("Build").call("exec_command", cmd="make").chunk("", process=48230)
    for _ in range(6):
        log.call("write_stdin", session_id=48230, chars="").chunk("", process=48230)
    log.call("write_stdin", session_id=48230, chars="").chunk("built", code=0).say("It builds.")
    (graded,) = grade(log.write(tmp_path / "rollout.jsonl")).runs
    assert (graded.failures, list(graded.report.findings)) == ([], [])


def test_a_fork_gives_only_its_own_runs(tmp_path):
    original = CodexLog("t1").user("One").bash("ls", "a.py").say("Done.")
    fork = CodexLog("t2", forked_from_id="t1")
    fork.records += [{**record, "timestamp": fork.records[0]["timestamp"]} for record in original.records]
    unrelated = CodexLog("t3").user("One").bash("ls", "a.py").say("Done.")
    for log in (original, fork.user("Two"), unrelated):
        log.write(tmp_path / f"rollout-{log.session}.jsonl")
    assert [(run.request, run.session_id) for run in read(tmp_path)[0]] == [("One", "t1"), ("Two", "t1"), ("One", "t3")]


def test_a_subagents_rollout_is_nested_even_from_another_day(tmp_path):
    parent = CodexLog().user("Go").call("spawn_agent", message="Test").result('{"agent_id": "t2"}').say("Started.")
    child = CodexLog("t2", source={"subagent": {"thread_spawn": {"parent_thread_id": "t1"}}})
    parent.write(tmp_path / "2026/03/02/rollout-t1.jsonl")
    child.user("Test").bash("pytest", "1 failed", 1).say("Red.").write(tmp_path / "2026/03/03/rollout-t2.jsonl")
    (run,), _ = read(tmp_path)
    spawn, test = calls(run)
    assert (test.parent_id, test.exit_code, run.response) == (spawn.id, 1, "Started.")


def test_the_oldest_layout_and_unknown_items_are_read(tmp_path):
    records = [{"id": "t0", "timestamp": "2025-06-01T09:00:00Z", "instructions": None}, {"record_type": "state"}]
    records += [record["payload"] for record in CodexLog().message("user", "Go").bash("ls", "a").records[2:]]
    (tmp_path / "old.jsonl").write_text("\n".join(map(json.dumps, [*records, {"type": "hologram"}])))
    (run,), skipped = read(tmp_path)
    assert (run.session_id, run.request, len(calls(run)), skipped) == ("t0", "Go", 1, {"unknown_record": 1})
