"""Calls that could not be right: the tool, the form of its arguments, where they came from, and needless repeats."""

import re
from collections.abc import Iterator
from dataclasses import replace

from rapidfuzz import process

from misstep.infra.lazy import lazy_pattern
from misstep.judging.diagnostics.conversation import Conversation
from misstep.judging.diagnostics.patterns.tool_misuse.mix_ups import mix_ups
from misstep.judging.diagnostics.patterns.tool_misuse.origins import Origins
from misstep.judging.diagnostics.patterns.tool_misuse.repeats import repeats
from misstep.judging.diagnostics.patterns.tool_misuse.schemas import violations
from misstep.judging.diagnostics.phrasing import phrase
from misstep.judging.diagnostics.report import Severity
from misstep.judging.diagnostics.signs import Sign
from misstep.judging.evidence.calls import Call, name_words
from misstep.judging.evidence.quotes import Quote
from misstep.judging.evidence.reading import Turn
from misstep.runs.model import Tool
from misstep.wire.text import shorten
from misstep.wire.vocabulary import Kind

_ALIKE_NAME = 70  # percent, from which an offered tool is named as the one that was probably meant
_TOLD_VIOLATIONS = 3
_ERROR_START = 300  # characters in which a framework says why it turned a call down

_NO_SUCH_TOOL = lazy_pattern(
    r"(?:unknown|no such|unrecogni[sz]ed|invalid) (?:tool|function)\b|is not a valid tool"
    r"|\b(?:tool|function) \S{1,80} (?:was |is )?(?:not found|does not exist|not registered)",
    re.I,
)
_BAD_ARGUMENTS = lazy_pattern(
    r"missing (?:\d+ )?required (?:\w+ )?(?:argument|parameter|field|propert)|unexpected keyword argument"
    r"|validation errors? for|InputValidationError|is a required property"
    r"|(?:unknown|unexpected) (?:parameter|argument)",
    re.I,
)


def signs(conversation: Conversation) -> Iterator[Sign]:
    reading = conversation.reading
    if not reading.calls:
        return
    origins = Origins(reading)
    last_worked = {call.name: call.position for call in reading.calls if call.step.output is not None and call.worked}
    for turn in reading.own_turns:
        for call in turn.calls:
            if call.position >= 0 and call.step.kind is Kind.TOOL and call.step.name:
                offered = conversation.run_at(call.position).tools
                if sign := _first_fault(call, turn, offered, origins, last_worked.get(call.name)):
                    yield sign
        if turn.calls[1:]:
            yield from repeats(turn)


def _first_fault(
    call: Call, turn: Turn, offered: list[Tool] | None, origins: Origins, last_worked: int | None
) -> Sign | None:
    tool = _tool_named(call.name, offered or [])
    # A tool that ever gave a result exists, whatever the list says: providers and sub-agents bring their own.
    if tool is None and last_worked is None and (offered is not None or _says(call, _NO_SUCH_TOOL)):
        return _unknown_tool(call, offered or [])
    if sign := _invalid_arguments(call, tool):
        was_put_right = last_worked is not None and last_worked >= call.position
        return replace(sign, severity=Severity.LOW) if was_put_right else sign
    if not isinstance(call.step.arguments, dict):
        return None
    return origins.invented(call, tool) or next(mix_ups(call, turn), None)


def _tool_named(name: str, offered: list[Tool]) -> Tool | None:
    """Frameworks respell names, and put a namespace before them."""
    for tool in offered:
        if tool.name == name:
            return tool
    spellings = {name_words(name), name_words(name.removeprefix("functions.").rpartition("__")[2])}
    return next((tool for tool in offered if name_words(tool.name) in spellings), None)


def _says(call: Call, pattern: re.Pattern[str]) -> bool:
    """The errors of a command are those of the program that it ran."""
    return bool(call.failure and not call.command and pattern.search(call.failure, 0, _ERROR_START))


def _unknown_tool(call: Call, offered: list[Tool]) -> Sign:
    facts = {"tool": call.name}
    if nearest := process.extractOne(call.name, [tool.name for tool in offered], score_cutoff=_ALIKE_NAME):
        facts["nearest"] = nearest[0]
    name = Quote(text=call.name, step_id=call.step.id, field="name")
    return Sign(kind="unknown_tool", confidence=0.95, quotes=(name, *call.result_quotes()), facts=facts)


def _invalid_arguments(call: Call, tool: Tool | None) -> Sign | None:
    facts = {"tool": call.name}
    accepted = call.step.output is not None and call.worked
    if tool and tool.parameters and call.step.input is not None:
        found = list(violations(call.step.arguments, tool.parameters, accepted=accepted))
    else:
        found = []
    if found:
        told = (phrase("violations", one.kind, **vars(one)) for one in found[:_TOLD_VIOLATIONS])
        facts |= {"problem": "; ".join(told)} | ({"argument": found[0].argument} if found[0].argument else {})
    elif _says(call, _BAD_ARGUMENTS):
        facts["problem"] = phrase("violations", "rejected", error=shorten(call.failure or "", _ERROR_START // 2))
    else:
        return None
    return Sign(kind="invalid_arguments", confidence=0.9, quotes=(call.quote(), *call.result_quotes()), facts=facts)
