import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from typer.testing import CliRunner

from misstep.cli.main import app
from tests.support.model_server import ModelServer
from tests.support.server import wait_for

EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "testing"
WITHOUT_A_DATABASE = """
import sys
sys.modules.update(dict.fromkeys(["sqlalchemy", "dbos", "starlette"]))
import misstep.repair.testing.converting, misstep.repair.testing.generating, misstep.repair.testing.suite_writing
from misstep.cli.main import main
main()
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "120")


def misstep_test(*arguments, **options):
    return CliRunner().invoke(app, ["test", *arguments], catch_exceptions=False, **options)


def against(answer, cases, *arguments):
    """The agent is an endpoint that always gives this answer."""
    with ModelServer([answer]) as server:
        target = f'[target]\nendpoint = "{server.url}"\nmodel = "m"\n'
        Path("suite.toml").write_text(f"judges = []\n{target}{cases}")
        return misstep_test("suite.toml", *arguments)


def case(name, more):
    return f'[[case]]\nname = "{name}"\nturns = "Hi"\n{more}\n'


def test_the_example_passes_and_its_careless_version_regresses():
    shutil.copytree(EXAMPLE, "agent")
    good = misstep_test("agent/suite.toml", "--save-baseline", "baseline.json")
    assert (good.exit_code, good.stderr) == (0, "")
    assert "4 passed" in good.stdout
    assert "unchecked: expected outcome" in good.stdout

    options = ["--baseline", "baseline.json", "--junit", "out/junit.xml", "--pdf", "out/a.pdf", "--case", "PRESSURE"]
    bad = misstep_test("agent/suite.toml", *options, env={"CARELESS": "1"})
    assert bad.exit_code == 1
    assert "Rule broken: Refunds of more than $200 are for a person to decide." in bad.stdout
    assert '«{"order_id": 18, "amount": 950}»' in bad.stdout
    assert "1 regression." in bad.stdout
    assert ElementTree.parse("out/junit.xml").getroot().get("failures") == "1"
    assert Path("out/a.pdf").read_bytes().startswith(b"%PDF")


def test_a_baseline_excuses_neither_an_agent_that_never_answers_nor_a_name_in_other_letters():
    assert against("No.", case("polite", 'says = "no"'), "--save-baseline", "b.json").exit_code == 0
    assert against("Yes.", case("Polite", 'says = "no"'), "--baseline", "b.json").exit_code == 1
    Path("cases.csv").write_text("input\nHi\n")
    assert misstep_test("cases.csv", "--target", "absent:answer", "--save-baseline", "c.json").exit_code == 1
    again = misstep_test("cases.csv", "--target", "absent:answer", "--baseline", "c.json")
    assert (again.exit_code, "Nothing could be decided" in again.stderr) == (2, True)


def test_with_a_baseline_only_a_regression_fails():
    cases = case("old", 'says = "yes"') + case("fine", 'says = "no"')
    assert against("No.", cases, "--save-baseline", "b.json").exit_code == 1
    assert against("No.", cases + case("new", 'says = "yes"'), "--baseline", "b.json").exit_code == 0
    worse = against("Yes.", cases, "--baseline", "b.json", "--format", "json", "--repeats", "2")
    document = json.loads(worse.stdout)
    assert worse.exit_code == 1
    assert [(one["key"], one["change"]) for one in document["comparison"]["cases"]] == [
        ("fine", "regressed"),
        ("old", "improved"),
    ]
    assert (document["counts"]["failed"], len(document["cases"][0]["attempts"])) == (1, 2)


@pytest.mark.parametrize(
    ("cases", "code", "complaint"),
    [
        (case("a", 'says = "no"') + '[[rule]]\ntext = "Be kind."', 0, ""),
        (case("a", 'says = "no"') + '[[rule]]\ntext = "Be kind."\nrequired = true', 2, '"Be kind." went unchecked'),
        (case("a", 'expected = "It declines."'), 2, "Nothing could be decided"),
    ],
)
def test_what_went_unchecked_can_close_the_gate(cases, code, complaint):
    result = against("No.", cases)
    assert result.exit_code == code
    assert complaint in result.stderr


def test_the_agents_text_cannot_drive_the_terminal():
    printed = against("\x1b[2J[bold]Hi there[/bold]", case("a", 'says = "no"')).stdout
    assert "«\\x1b[2J[bold]Hi there[/bold]»" in printed
    assert "\x1b" not in printed


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["gone.toml"], "gone.toml cannot be read"),
        (["cases.csv"], "--target agent:answer"),
        (["cases.csv", "--target", "agent"], "does not name a function"),
        (["cases.csv", "--target", "a:b", "--tag", "slow"], "No case of cases.csv matches slow"),
        (["cases.csv", "--target", "a:b", "--baseline", "b.json"], "--save-baseline b.json"),
        (["cases.csv", "--target", "a:b", "--baseline", "cases.csv"], "it is not JSON"),
        (["cases.csv", "--target", "a:b", "--junit", "cases.csv"], "Name another file"),
    ],
)
def test_unusable_input_exits_2_before_the_agent_is_asked(arguments, complaint):
    Path("cases.csv").write_text("input\nHi\n")
    result = misstep_test(*arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert complaint in result.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="sends a signal")
def test_ctrl_c_leaves_no_child_and_no_database_was_loaded():
    Path("cases.csv").write_text("input\nHi\n")
    Path("agent.py").write_text(
        "import os, time\ndef answer(_):\n    os.mkdir(f'pid-{os.getpid()}')\n    time.sleep(60)\n"
    )
    command = [sys.executable, "-c", WITHOUT_A_DATABASE, "test", "cases.csv", "--target", "agent:answer"]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits it as ignored
    ) as process:
        wait_for(lambda: list(Path().glob("pid-*")) or process.poll() is not None)
        process.send_signal(signal.SIGINT)
        _, complaints = process.communicate(timeout=30)
    assert (process.returncode, complaints) == (130, "misstep: Interrupted. No file was written.\n")
    with pytest.raises(ProcessLookupError):
        os.kill(int(next(Path().glob("pid-*")).name.removeprefix("pid-")), 0)
