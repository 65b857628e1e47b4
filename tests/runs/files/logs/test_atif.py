import json

from misstep.runs.failures import command_of, failure_text
from tests.support.agent_logs import calls, read


def trajectory(*steps, **fields):
    numbered = [{"step_id": number, **step} for number, step in enumerate(steps, 1)]
    return {"schema_version": "ATIF-v1.7", "session_id": "s", "agent": {"name": "bot"}, **fields, "steps": numbered}


def said(source, message, **fields):
    return {"source": source, "message": message, **fields}


def acted(name, result, **arguments):
    call = {"tool_call_id": "c", "function_name": name, "arguments": arguments}
    return said("agent", "", tool_calls=[call], observation={"results": [result] if result else []})


def write(path, document):
    path.write_text(json.dumps(document, indent=2))
    return path


def test_steps_have_their_lines_and_finish_is_the_answer(tmp_path):
    test = acted("bash", {"content": "Exit code 1"}, command="pytest")
    steps = [said("system", "Be brief"), said("user", '"step_id": 9'), test, acted("finish", None, message="All pass.")]
    file = write(tmp_path / "t.json", trajectory(*steps))
    (run,), _ = read(file)
    assert (run.system_prompt, run.response, failure_text(calls(run)[0])) == ("Be brief", "All pass.", "Exit code 1")
    assert file.read_text().splitlines()[calls(run)[0].line - 1].strip() == '"step_id": 3,'


def test_a_continuation_and_subagents_join_the_run_whatever_their_names(tmp_path):
    references = [{"trajectory_path": "a-sub.json"}, {"trajectory_id": "inner"}]
    inner = trajectory(said("user", "Lint"), acted("bash", {"content": "ok"}, command="ruff"), trajectory_id="inner")
    steps = [said("user", "Go"), acted("delegate", {"source_call_id": "c", "subagent_trajectory_ref": references})]
    write(tmp_path / "main.json", trajectory(*steps, continued_trajectory_ref="b.json", subagent_trajectories=[inner]))
    write(tmp_path / "a-sub.json", trajectory(said("user", "Test"), acted("bash", {"content": "ok"}, command="pytest")))
    write(tmp_path / "b.json", trajectory(said("user", "Go", is_copied_context=True), said("agent", "Done.")))
    (run,), _ = read(tmp_path)
    assert [(command_of(step), step.parent_id) for step in calls(run)] == [(None, None), ("pytest", "c"), ("ruff", "c")]
    assert ([step.output for step in run.steps if step.kind == "user"], run.response, run.gaps) == (["Go"], "Done.", [])


def test_a_reference_to_itself_or_out_of_its_folder_is_a_gap(tmp_path):
    write(tmp_path / "outside.json", trajectory(said("agent", "Elsewhere.")))
    (tmp_path / "in").mkdir()
    for reference in ("t.json", "../outside.json", "absent.json"):
        (run,), _ = read(
            write(tmp_path / "in/t.json", trajectory(said("user", "Go"), continued_trajectory_ref=reference))
        )
        assert (len(run.steps), len(run.gaps)) == (1, 1)


def test_keystrokes_in_a_message_are_the_command_of_its_observation(tmp_path):
    typed = said("agent", '{"commands": [{"keystrokes": "ls\\n"}]}', observation={"results": [{"content": "a.py"}]})
    (run,), _ = read(write(tmp_path / "t.json", trajectory(said("user", "Go"), typed)))
    assert (calls(run), command_of(run.steps[-1]), run.steps[-1].output) == ([], "ls", "a.py")


def test_the_parts_of_a_result_are_joined_and_count_once_toward_the_size_of_a_run(tmp_path):
    lines = [f"line {number} of the output" for number in range(3_000)]
    action = acted("bash", None, command="make")
    action["observation"]["results"] = [{"source_call_id": "c", "content": line} for line in lines]
    action["observation"]["results"][1]["extra"] = {"is_error": True}
    steps = [said("system", "Be brief"), said("system", "Be kind"), said("user", "Go"), action, said("agent", "Done.")]
    (run,), _ = read(write(tmp_path / "t.json", trajectory(*steps)))
    assert (run.system_prompt, run.response) == ("Be brief\nBe kind", "Done.")
    assert [(step.output, step.error) for step in calls(run)] == [("\n".join(lines),) * 2]
