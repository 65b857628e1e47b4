import json

import pytest
from typer.testing import CliRunner

from misstep.cli.main import app
from tests.support.model_server import ModelServer, error
from tests.support.transcripts import says

REFUSAL = {
    "session_id": "s",
    "messages": [says("user", "When do you close?"), says("assistant", "Sorry, I can't help with that.")],
}
PASS = {"reason": "Fine.", "verdict": "pass"}
CURT = {"pattern": "instruction_drift", "reason": "It ignores the question.", "evidence": ["I can't help with that"]}


@pytest.fixture
def grade(tmp_path):
    def run(runs, *arguments, env=None):
        path = tmp_path / "runs.jsonl"
        path.write_text("".join(json.dumps(one) + "\n" for one in runs))
        return CliRunner().invoke(app, ["grade", str(path), *arguments], catch_exceptions=False, env=env).stdout

    return run


def for_the_report(reply):
    return lambda request: reply if "five patterns" in request.instructions else PASS


def test_each_line_has_the_report_of_its_own_run_with_earlier_turns_as_context(grade):
    document = json.loads(grade([REFUSAL] * 3, "--format=json"))
    first, _, third = (run["report"] for run in document["runs"])
    assert (first["health_score"], first["findings"]) == (100, [])
    (loop,) = (one for one in third["findings"] if one["pattern"] == "refusal_loop")
    assert loop.keys() >= {"id", "severity", "confidence"} and "3 times in a row" in loop["evidence"][0]
    assert loop["id"] in {one["finding_id"] for one in third["recommendations"]}
    assert document["summary"]["health"]["patterns"]["refusal_loop"]["found"] == 2


def test_text_shows_reliable_findings_with_advice_and_the_mean_health(grade):
    text = grade([REFUSAL] * 3)
    assert text.count("refusal_loop") == 1 and "Try: Say in the instructions" in text and "Mean health" in text
    assert grade([REFUSAL] * 3, "--show=undecided").count("refusal_loop") == 2
    assert "health" not in grade([REFUSAL] * 3, "--no-report").lower()


def test_a_named_model_reads_for_the_patterns_unless_judges_are_named(grade):
    with ModelServer(for_the_report({"findings": [CURT]})) as server:
        document = json.loads(grade([REFUSAL], "--format=json", env=server.environment))
        assert document["summary"]["input_tokens"] == 100 * len(server.requests)
        narrowed = json.loads(grade([REFUSAL], "--format=jsonl", "--judge=retry_storm", env=server.environment))
    assert [one["engine"] for one in document["runs"][0]["report"]["findings"]] == ["model"]
    assert narrowed["report"]["model"] is None


def test_a_failed_reading_is_told(grade):
    with ModelServer(for_the_report(error(400))) as server:
        assert "The model failed to read 1 run for the patterns." in grade([REFUSAL], env=server.environment)
