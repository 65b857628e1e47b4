import json

from misstep.runs.files.items import Skipped, Why
from misstep.runs.files.passed_over import PassedOver
from misstep.runs.files.watching import Watcher
from misstep.runs.model import Run
from tests.support.agent_logs import ClaudeLog, calls


def look(watcher):
    runs = [item for item in watcher.look() if isinstance(item, Run)]
    watcher.settle()
    return [(run.request, len(calls(run))) for run in runs]


def test_each_look_gives_only_what_is_new_and_an_unsettled_one_is_repeated(tmp_path):
    watcher, file = Watcher([str(tmp_path)]), tmp_path / "shop/s1.jsonl"
    assert look(watcher) == []
    log = ClaudeLog().user("One").say("Done.").user("Two")
    log.write(file)
    assert (look(watcher), look(watcher)) == ([("One", 0), ("Two", 0)], [])
    log.bash("ls", "a.py").user("Three").write(file)
    assert len(list(watcher.look())) == 2
    assert look(watcher) == [("Two", 1), ("Three", 0)]
    file.unlink()
    assert look(watcher) == []


def test_a_subagents_log_only_ever_changes_its_parents_run(tmp_path):
    watcher, file = Watcher([str(tmp_path)]), tmp_path / "s1/subagents/agent-a1.jsonl"
    log, sub = ClaudeLog().user("Go").call("Task"), ClaudeLog(agent="a1").user("Test").bash("ls", "a.py")
    log.write(tmp_path / "s1.jsonl")
    sub.write(file)
    assert look(watcher) == [("Go", 1)]
    log.result("Started", agentId="a1").write(tmp_path / "s1.jsonl")
    assert look(watcher) == [("Go", 2)]
    sub.bash("pytest", "ok").write(file)
    assert look(watcher) == [("Go", 3)]


def test_each_unknown_type_of_record_is_told_when_it_first_appears(tmp_path):
    watcher, log = Watcher([str(tmp_path)]), ClaudeLog().user("One")

    def told_after(record_type):
        log.records.append({"type": record_type})
        (tmp_path / "s1.jsonl").write_text("".join(f"{json.dumps(record)}\n" for record in log.records))
        passed_over = PassedOver()
        for item in watcher.look():
            if isinstance(item, Skipped):
                passed_over.add(item)
        watcher.settle()
        return "".join(passed_over.sentences(only=Why.UNKNOWN_RECORD))

    assert "(hologram)" in told_after("hologram")
    assert told_after("hologram") == ""
    assert "(half \ufffd)" in told_after("half \ud800")
