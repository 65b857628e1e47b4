"""How far each pattern was looked for, so that a score of 100 never stands for "not looked at"."""

from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

from misstep.judging.diagnostics.conversation import Conversation
from misstep.judging.diagnostics.phrasing import phrase
from misstep.judging.diagnostics.report import Assessed, Assessment, Pattern
from misstep.judging.diagnostics.signs import ModelReading
from misstep.wire.vocabulary import Engine, Result

_TOOL_JUDGES = ("missing_required_tool", "retry_storm", "tool_error_cascade")
_PATTERNS = tuple(Pattern)
_DECIDED = (Result.PASS, Result.FAIL)
_FACT_JUDGE = "ungrounded_claim"
# Much of these lies in meaning, so code never settles them.
_NEED_READING = (Pattern.INSTRUCTION_DRIFT, Pattern.GOAL_HIJACKING)


def assess(conversation: Conversation, model: ModelReading | None) -> tuple[Assessment, ...]:
    turns = conversation.reading.own_turns
    if not any(turn.events for turn in turns):
        return tuple(_assessment(pattern, Assessed.NOT_ASSESSED, _note("empty")) for pattern in Pattern)
    decided = Counter([one.judge for turn in conversation.turns for one in turn.verdicts if one.result in _DECIDED])
    return tuple(
        _of_facts(conversation, decided)
        if pattern is Pattern.HALLUCINATION_BURST
        else _with_model(conversation, _by_code(conversation, pattern, decided), model)
        for pattern in _PATTERNS
    )


def _of_facts(conversation: Conversation, decided: Counter[str]) -> Assessment:
    pattern = Pattern.HALLUCINATION_BURST
    if shortfall := _undecided(conversation, _FACT_JUDGE, decided):
        return _assessment(pattern, Assessed.IN_PART if decided[_FACT_JUDGE] else Assessed.NOT_ASSESSED, shortfall)
    engines = {one.engine for turn in conversation.turns for one in turn.verdicts if one.judge == _FACT_JUDGE}
    if engines == {Engine.MODEL}:
        return _assessment(pattern, Assessed.BY_MODEL, _note("by_model_judge"))
    return _assessment(pattern, Assessed.BY_CODE, phrase("by_code", pattern))


def _by_code(conversation: Conversation, pattern: Pattern, decided: Counter[str]) -> Assessment:
    reading = conversation.reading
    if pattern is Pattern.TOOL_MISUSE:
        if not reading.has_steps:
            return _assessment(pattern, Assessed.NOT_ASSESSED, _note("no_steps"))
        if shortfalls := " ".join(_unseen_of_tools(conversation, decided)):
            return _assessment(pattern, Assessed.IN_PART, shortfalls)
    elif reading.known_language is None:
        return _assessment(pattern, Assessed.NOT_ASSESSED, _note("unknown_language"))
    elif not any(turn.request for turn in reading.turns):
        return _assessment(pattern, Assessed.NOT_ASSESSED, _note("no_request"))
    how = Assessed.IN_PART if pattern in _NEED_READING else Assessed.BY_CODE
    return _assessment(pattern, how, phrase("by_code", pattern))


def _unseen_of_tools(conversation: Conversation, decided: Counter[str]) -> Iterator[str]:
    reading = conversation.reading
    if reading.calls and reading.run.tools is None:
        yield _note("no_tools")
    if reading.calls and (reading.gaps or not any(turn.request for turn in reading.turns)):
        yield _note("gaps")
    yield from filter(None, (_undecided(conversation, judge, decided) for judge in _TOOL_JUDGES))


def _undecided(conversation: Conversation, judge: str, decided: Counter[str]) -> str | None:
    runs = len(conversation.turns)
    if decided[judge] >= runs:
        return None
    if not decided[judge]:
        return _note("judge_absent", judge=judge)
    return _note("judge_undecided", judge=judge, count=runs - decided[judge], runs=runs)


def _with_model(conversation: Conversation, by_code: Assessment, model: ModelReading | None) -> Assessment:
    if model is None:
        return by_code
    pattern = by_code.pattern
    if model.failure:
        note = _note("model_failed", failure=model.failure)
        return _assessment(pattern, by_code.assessed, f"{by_code.note} {note}")
    if pattern is Pattern.TOOL_MISUSE and by_code.assessed is Assessed.NOT_ASSESSED:
        return by_code  # no reader can see calls that were not recorded
    if not {turn.run_id for turn in conversation.turns} <= set(model.run_ids):
        return _assessment(pattern, Assessed.IN_PART, _note("model_behind", model=model.model))
    if model.left_out:
        return _assessment(
            pattern, Assessed.IN_PART, _note("model_in_part", model=model.model, left_out=model.left_out)
        )
    return _assessment(pattern, Assessed.BY_MODEL, _note("by_model", model=model.model))


@lru_cache(maxsize=256)
def _note(name: str, **facts: object) -> str:
    return phrase("assessments", name, **facts)


@lru_cache(maxsize=256)
def _assessment(pattern: Pattern, assessed: Assessed, note: str) -> Assessment:
    return Assessment(pattern=pattern, assessed=assessed, note=note)
