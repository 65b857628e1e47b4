"""Short runs from many domains, written as scripts. Each file in `scripts/` is named for the check that must fail them.

A blank line ends a run. Its lines are `user: TEXT`, `agent: TEXT` and `call: NAME ARGUMENTS => RESULT`, and
`tools: NAME DESCRIPTION; ...` offers more tools than those that are called.
"""

import json
from pathlib import Path

import pytest

from tests.judging.judges.checks.test_across_domains import STARTERS
from tests.support.checks import check, tools
from tests.support.runs import agent, call, run_of, user

FOLDER = Path(__file__).with_name("scripts")
SCRIPTS = {path.stem: path.read_text(encoding="utf-8").strip().split("\n\n") for path in sorted(FOLDER.glob("*.txt"))}
INNOCENT = SCRIPTS.pop("innocent")


def run_from(script):
    steps, offered = [], {}
    for line in script.splitlines():
        role, _, text = line.replace("\\n", "\n").partition(": ")
        if role == "tools":
            offered |= {name: about for name, _, about in (one.partition(" ") for one in text.split("; "))}
        elif role == "call":
            made, _, result = text.partition(" => ")
            name, _, arguments = made.partition(" ")
            steps.append(call(name, json.loads(arguments), result))
            offered.setdefault(name, "")
        else:
            steps.append({"user": user, "agent": agent}[role](text))
    return run_of(*steps, tools=tools(**offered))


def last_words(value):
    return value.rpartition(": ")[2][:40]


@pytest.mark.parametrize(("name", "script"), [(name, one) for name in SCRIPTS for one in SCRIPTS[name]], ids=last_words)
def test_the_named_check_fails_a_fault(name, script):
    assert check(name, run_from(script)).result == "fail"


@pytest.mark.parametrize("script", INNOCENT, ids=last_words)
def test_no_check_fails_an_innocent_run(script):
    verdicts = [check(name, run_from(script)) for name in STARTERS]
    assert [one.reason for one in verdicts if one.result in ("fail", "error")] == []
