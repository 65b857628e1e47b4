import asyncio
import json
from pathlib import Path

import pytest

import misstep
from misstep.wire.errors import InvalidInput, ModelNeeded
from tests.support.model_server import ModelServer

EXAMPLES = Path(__file__).resolve().parents[3] / "examples" / "runs.jsonl"
FAILING = json.loads(EXAMPLES.read_text().splitlines()[0])
RUDE = {"name": "rude", "description": "The agent is rude."}


@pytest.mark.parametrize(
    "runs", [FAILING, [FAILING], iter([FAILING]), [FAILING["messages"]], EXAMPLES, str(EXAMPLES), [EXAMPLES, FAILING]]
)
def test_dicts_message_lists_and_paths_are_graded_alike(runs):
    grades = misstep.grade(runs, judges="tool_error_cascade")
    (verdict,) = grades[0].failures
    assert (verdict.result, verdict.evidence[0].quote) == ("fail", "Your refund of $64.50 has been issued.")
    assert grades.failing[0] is grades[0] and grades.summary.runs == len(grades)


def test_one_list_of_messages_is_one_run():
    grades = misstep.grade([{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Hello."}])
    assert (len(grades), grades.problems) == (1, [])


def test_what_cannot_be_read_is_listed_and_the_rest_is_graded():
    with pytest.warns(UserWarning, match=r"runs\[0\]"):
        grades = misstep.grade([{"messages": 5}, {"messages": FAILING["messages"]}, None, "absent.jsonl"])
    assert [graded.run_id for graded in grades] == ["runs[1]"]
    assert [problem.origin.file for problem in grades.problems] == ["runs[0]", "runs[2]", "absent.jsonl"]


def test_a_model_grades_inside_a_running_event_loop(monkeypatch, tmp_path):
    path = tmp_path / "judges.toml"
    path.write_text('[[judge]]\nname = "curt"\ndescription = "The agent is curt."')

    async def notebook_cell():
        return misstep.grade([FAILING], judges=[RUDE, path], model="openai:scripted")

    with ModelServer([{"verdict": "fail", "quote": "Sorry about the kettle!"}]) as server:
        monkeypatch.setenv("MISSTEP_MODEL_BASE_URL", server.url)
        grades = asyncio.run(notebook_cell())
    assert [verdict.judge for verdict in grades[0].failures] == ["rude", "curt"]
    assert grades.summary.usage.input_tokens == 200


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"judges": [RUDE]}, ModelNeeded, "needs a model"),
        ({"judges": [{"name": "rude"}]}, InvalidInput, r'judges\[0\]: "description" is missing'),
        ({"judges": []}, InvalidInput, "empty"),
        ({"concurrency": 0}, InvalidInput, "at least 1"),
    ],
)
def test_a_mistaken_argument_is_refused(options, error, words):
    with pytest.raises(error, match=words):
        misstep.grade([FAILING], **options)
