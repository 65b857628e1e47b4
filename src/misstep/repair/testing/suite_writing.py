"""A suite as one file that `misstep test` reads back."""

import json
from typing import Any

import tomli_w

from misstep.judging.judges.judge import Judge
from misstep.judging.judges.starters import STARTER_JUDGES
from misstep.judging.rules.files import rules_as_toml
from misstep.repair.testing.suite_files import JSON_KEY, SuiteFile
from misstep.wire.text import clean_value

_HEADING = "# A Misstep test suite. Run it with: misstep test THIS_FILE\n"
_NO_TARGET = '# Name the agent under test here, or with --target:\n# target = "agent:answer"\n'


def write_suite(suite: SuiteFile) -> str:
    """It holds the cases, the rules and the judges as they are now, so it needs no other file."""
    settings = {name: getattr(suite, name) for name in ("name", "model", "repeats", "timeout", "concurrency")}
    settings |= {"judges": [judge.name for judge in suite.judges], "instructions": suite.instructions}
    settings |= {"only_listed_rules": True} if suite.rules is not None else {}
    parts = [_HEADING + ("" if suite.target else _NO_TARGET), _toml(settings)]
    if suite.target:
        parts.append(_table("[target]", suite.target.model_dump(mode="json", exclude_defaults=True)))
    parts += [_table("[[judge]]", _judge(judge)) for judge in suite.judges if judge not in STARTER_JUDGES]
    parts.append(rules_as_toml(suite.own_rules if suite.rules is None else suite.rules))
    parts += [_table("[[case]]", case.model_dump(mode="json", exclude_defaults=True)) for case in suite.cases]
    return "\n".join(filter(None, parts))


def _judge(judge: Judge) -> dict[str, Any]:
    return judge.model_dump(mode="json", exclude_defaults=True) | {"check": judge.check or False}


def _table(heading: str, fields: dict[str, Any]) -> str:
    if unfit := {name: value for name, value in fields.items() if not _fits_toml(value)}:
        fields = {name: value for name, value in fields.items() if name not in unfit}
        fields[JSON_KEY] = json.dumps(unfit, ensure_ascii=False, indent=1)
    body = _toml({heading.strip("[]"): fields})
    # The writer gives the nested tables their full names. The table's own heading is put right.
    return f"{heading}\n" + body.removeprefix(f"[{heading.strip('[]')}]\n")


def _toml(fields: dict[str, Any]) -> str:
    stated = clean_value({name: value for name, value in fields.items() if value is not None})
    return tomli_w.dumps(stated, multiline_strings=True)


def _fits_toml(value: object) -> bool:
    """TOML has no null, and a multi-line string loses its carriage returns."""
    if isinstance(value, dict | list):
        return all(map(_fits_toml, value.values() if isinstance(value, dict) else value))
    return value is not None and not (isinstance(value, str) and "\r" in value)
