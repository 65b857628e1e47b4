"""Judges that a person wrote, in a TOML file or as plain tables."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from misstep.infra.llm.choice import ModelChoice
from misstep.infra.llm.prompts import slots_in
from misstep.infra.text_files import parse_toml, read_text, suggestion
from misstep.judging.judges.checks import validate_settings
from misstep.judging.judges.judge import Judge, StepFilter
from misstep.judging.judges.starters import STARTER_JUDGES
from misstep.wire.errors import InvalidInput

_RUBRIC_SLOTS = {"trace", "evidence"}
_EXAMPLE = 'Start each with a line [[judge]], followed by name = "..." and description = "...".'


def load_judges(path: Path) -> list[Judge]:
    """Raises `InvalidInput` that names the file, the judge and the key."""
    judges: dict[str, Judge] = {}
    document = parse_toml(read_text(path, holding="a file of judges"), path)
    for number, table in enumerate(_tables(document, path), 1):
        name = table.get("name")
        place = f'{path}, judge "{name}"' if isinstance(name, str) and name.strip() else f"{path}, judge {number}"
        judge = define_judge(table, place)
        if judges.setdefault(_plain(judge.name), judge) is not judge:
            raise InvalidInput(f"{place}: another judge in the file has this name. Rename one of them.")
    if not judges:
        raise InvalidInput(f"{path} holds no judges. {_EXAMPLE}")
    return list(judges.values())


def define_judge(table: Mapping[str, Any], place: str) -> Judge:
    """A table that bears a starter judge's name changes only the keys that it sets."""
    try:
        judge = Judge.model_validate(_over_starter(table))
        if judge.check is not None:
            validate_settings(judge.check, judge.check_settings)
        elif judge.check_settings:
            raise InvalidInput('"check_settings" needs a "check"')
        if judge.model is not None:
            ModelChoice(judge.model)
        if unknown := slots_in(judge.rubric or "") - _RUBRIC_SLOTS:
            raise InvalidInput(f'"rubric" has the slot {{{{{min(unknown)}}}}}; use {{{{trace}}}} or {{{{evidence}}}}')
    except ValidationError as error:
        raise InvalidInput(f"{place}: {_explain(error)}.") from None
    except InvalidInput as error:
        raise InvalidInput(f"{place}: {str(error).rstrip('.')}.") from None
    return judge


def pick_judges(judges: Sequence[Judge], names: Sequence[str]) -> list[Judge]:
    """The named judges, or all if none is named. Of two judges with one name, the later replaces the earlier."""
    by_name = {_plain(judge.name): judge for judge in judges}
    for name in names:
        if _plain(name) not in by_name:
            known = [judge.name for judge in by_name.values()]
            raise InvalidInput(f'There is no judge "{name}"; {suggestion(name, known)}.')
    return [by_name[name] for name in dict.fromkeys(map(_plain, names)) or by_name]


def _tables(document: dict[str, Any], path: Path) -> Iterator[Mapping[str, Any]]:
    """People write `[[judge]]`, `[[judges]]`, `[judge]` and `[judges.NAME]`, and none of them is ambiguous."""
    for key, value in document.items():
        if key.lower() not in ("judge", "judges") or not isinstance(value, list | dict):
            raise InvalidInput(f'{path}: "{key}" is not in a judge. {_EXAMPLE}')
        if isinstance(value, dict):
            by_name = all(isinstance(table, dict) for table in value.values())
            value = [{"name": name, **table} for name, table in value.items()] if by_name else [value]
        if not all(isinstance(table, dict) for table in value):
            raise InvalidInput(f'{path}: "{key}" must hold tables. {_EXAMPLE}')
        yield from value


def _over_starter(table: Mapping[str, Any]) -> dict[str, Any]:
    fields = dict(table)
    if fields.get("check") is False:  # TOML has no null
        fields["check"] = None
    starter = next((judge for judge in STARTER_JUDGES if judge.name == _plain(str(table.get("name")))), None)
    if starter is None:
        return fields
    reworded = {"rubric"} if "description" in table else set()
    return starter.model_dump(exclude=reworded) | fields | {"name": starter.name}


def _explain(error: ValidationError) -> str:
    # A misspelled key is also a missing one, and the spelling is the cause.
    problem = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
    key = ".".join(map(str, problem["loc"][:2]))
    if problem["type"] == "missing":
        return f'"{key}" is missing'
    if problem["type"] == "extra_forbidden":
        known = StepFilter.model_fields if problem["loc"][:-1] == ("step_filter",) else Judge.model_fields
        return f'there is no key "{key}"; {suggestion(str(problem["loc"][-1]), list(known))}'
    message = problem["msg"].removeprefix("Value error, ").replace("tuple", "list").replace("dictionary", "table")
    return f'"{key}": {message}' if key else message


def _plain(name: str) -> str:
    return name.strip().lower().replace("-", "_").replace(" ", "_")
