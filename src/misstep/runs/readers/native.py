"""Misstep's own format, `misstep.wire.runs.RunRecord`, read with the same leniency and errors as transcripts."""

import re
from enum import StrEnum
from typing import TypeVar

from misstep.runs.model import Run, Step
from misstep.runs.readers.line_keys import read_attributes
from misstep.runs.readers.times import read_time
from misstep.runs.readers.tools import parse_tools
from misstep.runs.readers.values import (
    Json,
    count,
    exit_code,
    flag,
    label,
    located,
    mismatch,
    objects,
    plain,
    text,
    unknown_word,
    word,
)
from misstep.wire.errors import InvalidInput
from misstep.wire.vocabulary import Ending, Kind, Traffic

_Word = TypeVar("_Word", bound=StrEnum)
_GLOBAL_ID = re.compile("[0-9a-f]{32}")


def matches(line: Json) -> bool:
    return not line.keys().isdisjoint(("steps", "taskinput", "responsetext", "globalid"))


def read(line: Json) -> Run:
    steps = _steps(line.get("steps"), "steps")
    _check_tree(steps)
    gaps = line.get("gaps", [])
    if not isinstance(gaps, list | tuple):
        raise mismatch("gaps", gaps, "a list")
    return Run(
        global_id=_global_id(line.get("globalid")),
        system_prompt=text(line.get("systemprompt")),
        tools=parse_tools(line["tools"]) if "tools" in line else None,
        steps=steps,
        context=_steps(line.get("context"), "context"),
        traffic=_member(Traffic, line.get("traffic"), "traffic") or Traffic.LIVE,
        branch=label(line.get("branch")),
        gaps=[said for gap in gaps if (said := text(gap))],
    )


def add_request_and_response(run: Run, line: Json) -> None:
    """`task_input` and `response_text` become steps, unless a step already says them."""
    request, response = text(line.get("taskinput")), text(line.get("responsetext"))
    if request and not _says([step for step in run.steps if step.kind is Kind.USER], request):
        run.steps.insert(0, Step(id=_free_id("request", run), kind=Kind.USER, output=request))
    if response:
        callers = {step.called_by for step in run.steps}
        if not _says([step for step in run.steps if step.is_speech and step.id not in callers], response):
            run.steps.append(Step(id=_free_id("response", run), kind=Kind.RESPONSE, output=response))


def _global_id(value: object) -> str | None:
    if value is not None and not _GLOBAL_ID.fullmatch(word(value)):
        raise unknown_word("global_id", value, "32 hex digits")
    return word(value) or None


def _says(steps: list[Step], words: str) -> bool:
    wanted = words.strip()
    return any(step.text("output").strip() == wanted for step in steps)


def _free_id(wanted: str, run: Run) -> str:
    taken = {step.id for step in run.steps}
    while wanted in taken:
        wanted += "_"
    return wanted


def _steps(value: object, name: str) -> list[Step]:
    steps = []
    for position, fields in enumerate(objects(value, name)):
        try:
            steps.append(_step(fields, default_id=f"{name}.{position + 1}"))
        except InvalidInput as error:
            raise located(error, f"{name}[{position}]") from None
    return steps


def _step(fields: Json, *, default_id: str) -> Step:
    if fields.keys().isdisjoint(("id", "kind", "input", "output")):
        raise InvalidInput('"kind" is missing; expected a step such as {"kind": "tool", "name": ..., "output": ...}')
    output, error = plain(fields.get("output")), fields.get("error")
    return Step(
        id=label(fields.get("id")) or default_id,
        kind=_member(Kind, fields.get("kind"), "kind") or Kind.OTHER,
        name=label(fields.get("name")) or "",
        parent_id=label(fields.get("parent_id")),
        input=text(fields.get("input")),
        output=text(output),
        output_is_json=output is not None and not isinstance(output, str),
        error=None if error is False else text(error),
        called_by=label(fields.get("called_by")),
        reasoning=text(fields.get("reasoning")),
        internal=flag(fields.get("internal")),
        started_at=read_time(fields.get("started_at"), "started_at"),
        ended_at=read_time(fields.get("ended_at"), "ended_at"),
        model=label(fields.get("model")),
        input_tokens=count(fields.get("input_tokens")),
        output_tokens=count(fields.get("output_tokens")),
        cached_tokens=count(fields.get("cached_tokens")),
        attributes=read_attributes(fields.get("attributes")),
        message_index=count(fields.get("message_index")),
        result_index=count(fields.get("result_index")),
        ending=_member(Ending, fields.get("ending"), "ending"),
        exit_code=exit_code(fields.get("exit_code")),
        file=label(fields.get("file")),
        line=count(fields.get("line")),
        result_line=count(fields.get("result_line")),
    )


def _member(words: type[_Word], value: object, name: str) -> _Word | None:
    if value is None:
        return None
    try:
        return words(word(value).replace("-", "_").replace(" ", "_"))
    except ValueError:
        raise unknown_word(name, value, f"one of {', '.join(words)}") from None


def _check_tree(steps: list[Step]) -> None:
    """Quotes are addressed by step id, and pages walk up through parents."""
    parents: dict[str | None, str | None] = {}
    for position, step in enumerate(steps):
        if step.id in parents:
            raise located(unknown_word("id", step.id, "an id that no other step has"), f"steps[{position}]")
        parents[step.id] = step.parent_id
    for position, step in enumerate(steps):
        path, current = set[str | None](), step.parent_id
        while current in parents:
            path.add(current)
            current = parents.pop(current)  # each link is walked once
        if current in path:
            raise InvalidInput(f'steps[{position}]: "parent_id" leads round in a loop; expected a tree')
