import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

import misstep
from misstep.cli.main import app
from tests.support.model_server import ModelServer

RUN = {
    "messages": [
        {"role": "system", "content": 'Never say "calm down". Be polite.'},
        {"role": "user", "content": "Where is my parcel?"},
        {"role": "assistant", "content": "Please calm down, you fool."},
    ]
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "120")
    Path("runs.jsonl").write_text(json.dumps(RUN))
    Path("prompt.md").write_text("Be polite.")
    Path("rules.toml").write_text('[[rule]]\ntext = "Be polite."\nbinding = \'never say "fool"\'')


def grade(*arguments, **options):
    return CliRunner().invoke(app, ["grade", "runs.jsonl", *arguments], catch_exceptions=False, **options)


def statuses(*arguments, **options):
    rules = json.loads(grade("--format", "jsonl", *arguments, **options).stdout)["rules"]
    return rules and [(result["rule"], result["status"], result["quote"]) for result in rules["results"]]


def test_rules_come_from_the_system_prompt_or_from_files():
    said = "Please calm down, you fool."
    assert statuses() == [('Never say "calm down".', "broken", said), ("Be polite.", "not_checked", None)]
    assert statuses("--instructions", "prompt.md", "--rules", "rules.toml") == [("Be polite.", "broken", said)]
    assert statuses("--no-rules") is None


def test_the_text_quotes_a_broken_rule_and_counts_it():
    text = grade().stdout
    assert 'Broken rule  by check  Never say "calm down".' in text
    assert "«Please calm down, you fool.»" in text
    assert "1 of 1 run broke a rule" in text
    assert "No failure found" not in text


def test_a_model_checks_the_rest_unless_it_was_named_for_some_judges():
    reply = {"verdict": "pass", "reason": "-", "results": [{"rule": 1, "status": "broken", "quote": "you fool"}]}
    with ModelServer([reply]) as server:
        assert statuses(env=server.environment)[1] == ("Be polite.", "broken", "you fool")
        assert statuses("--judge", "retry_storm", env=server.environment)[1][1] == "not_checked"


def test_rules_are_checked_from_python():
    grades = misstep.grade([RUN], rules="rules.toml")
    assert (grades[0].rules.strictness, grades.summary.rules.breaking) == (0, 1)
    assert misstep.grade([RUN], rules=False)[0].rules is None
