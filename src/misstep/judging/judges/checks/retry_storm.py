"""The same call, made again and again with nothing to show for it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise
from typing import Any

from pydantic import Field
from rapidfuzz import fuzz

from misstep.infra.lazy import lazy_pattern
from misstep.judging.evidence.calls import Call, Effect, leaves, name_words, name_words_of
from misstep.judging.evidence.language import Cue, language, words_of
from misstep.judging.evidence.quotes import LONGEST_QUOTE, Quote
from misstep.judging.evidence.reading import Reading
from misstep.judging.evidence.shell.outputs import is_unfinished
from misstep.judging.evidence.sources import WRAPPING_KINDS
from misstep.judging.judges.checks.check import NO_STEPS, Check, Finding, ToolSettings, failed, passed
from misstep.judging.judges.verdict import Fault
from misstep.runs.failures import WAITS_FOR
from misstep.runs.model import Step
from misstep.wire.vocabulary import Kind

_SIMILAR_COMMAND = 80  # percent alike: a changed flag or one more stage in a pipeline
_SHARED_WORDS = 0.7  # of a reworded query
_COMPARED = 2_000  # characters; longer texts are the same only if they are equal
_STATUS_LENGTH = 600  # characters: an answer to "is it ready?" is short
_STATUS_FIELDS = 12  # a full record whose status happens to be "pending" is no such answer
_INCIDENTAL_LENGTH = 24  # characters by which results may differ in length and still say the same
_PATIENCE = 10  # times the usual polls: a long build is asked after every few seconds
_CYCLE = 3  # calls that may take turns in one loop

# Arguments and fields that change on every attempt without making it a different one.
_INCIDENTAL = lazy_pattern(
    r"time_?out|attempt|retr(?:y|ies)|nonce|(?:request|trace|correlation)_?id|idempotency|elapsed"
    r"|(?:checked|fetched|generated|retrieved|queried|requested|served)_?at|as_?of|server_?time"
    r"|timestamp|latency|took|^ts$|^description$|^explanation$"
    r"|^limit$|^top_?k$|^max_?results$",
    re.I,
)
_OPERAND = lazy_pattern(r"[\w~*.-]*[/.][\w*][\w/.*?=&-]*|\b\d{2,}\b|\b[A-Za-z_-]+\d+\b")
_LOG_TIME = lazy_pattern(r"^\[?(?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d[\d.,Z+:-]{0,16}\]? ", re.M)
_SQL = lazy_pattern(r"\s*(?:select|with|insert|update|delete)\s", re.I)
_UNDER_WAY = lazy_pattern(r'(?:status|state|phase|stage)"?: ?"?[a-z]{3,20}ing(?![a-z])', re.I)  # "searching_for_driver"
_WATCHING = lazy_pattern(
    r"\b(?:(?:tell me|let me know|ping me|notify me) (?:when|once|as soon as)|wait (?:for|until)|keep checking|poll)\b",
    re.I,
)
_SEVERAL_TIMES = lazy_pattern(r"\b(?:few|several|multiple|(?:couple|handful|bunch|number) of) times\b|\brepeatedly\b")
_ACKNOWLEDGEMENT = lazy_pattern(r"\W*(?:ok|done|success|true|[a-z]+ed)\b", re.I)
_PROGRESS = lazy_pattern(
    r"(?i)(?:progr[eè]s|percent|pct|avance|fortschritt|voortgang)\w{0,12}\W{1,4}[1-9]|\d ?% (?:done|complete)"
)
_DIGITS = lazy_pattern(r"\d+")
_NOISE = lazy_pattern(r"[0-9a-f-]{8,}|\d+")
_WAITING_TOOLS = frozenset({"poll", "wait", "watch", "await", "heartbeat"})
_STEPPING_TOOLS = frozenset(
    {"scroll", "next", "more", "step", "move", "press", "key", "increment", "decrement", "roll", "volume", "skip"}
    | {"zoom", "pop", "dequeue", "consume", "advance"}
)
_OCCASIONS = frozenset({"times", "attempts", "tries", "readings", "samples", "measurements", "pings", "copies"})
_NOT_IDEMPOTENT = frozenset({"create", "send", "pay", "refund", "book"})


class StormSettings(ToolSettings):
    repeats: int = Field(
        4, ge=3, le=1_000, title="Calls that make a storm", description="Alike calls in a row with an unchanged result."
    )
    polls: int = Field(
        20,
        ge=3,
        le=100_000,
        title="Polls that make a storm",
        description="The same, while the result says that the work is still going on.",
    )


@dataclass(kw_only=True)
class _Streak:
    calls: list[Call] = field(default_factory=list)
    waited: bool = False
    came_right: bool = False  # the same call then worked


def examine(reading: Reading, settings: StormSettings) -> Finding:
    if not reading.has_steps:
        return NO_STEPS
    for streak in _streaks(reading, settings):
        calls, limit = streak.calls, settings.repeats
        is_storm = len(calls) >= limit and len(calls) >= (limit := _limit(reading, streak, settings))
        if is_storm and calls[limit - 1].position >= 0 and not _was_asked_for(reading, calls):
            return _call_storm(calls)
    for steps in _model_streaks(reading.run.steps):
        if len(steps) >= settings.repeats:
            return _model_storm(steps)
    return passed(f"No call was made {settings.repeats} times in a row with like arguments and an unchanged result.")


def _was_asked_for(reading: Reading, calls: list[Call]) -> bool:
    """The person wanted it done this many times, as in "take five readings" or "try up to 6 times"."""
    request = next((turn.request for turn in reading.turns if calls[-1] in turn.calls), None)
    if request is None:
        return False
    if calls[-1].worked and _SEVERAL_TIMES.search(request.text, 0, _COMPARED):
        return True
    makes_one_each = calls[-1].worked and calls[-1].effect is not Effect.READ
    counts = (
        word
        for word, after in pairwise(request.words)
        if after in _OCCASIONS or (makes_one_each and after.endswith("s"))
    )
    return any(word == str(len(calls)) or request.language.numbers.get(word) == len(calls) for word in counts)


def _streaks(reading: Reading, settings: StormSettings) -> Iterator[_Streak]:
    """Runs of alike calls. A new call ends them, unless it turns out to be part of the same loop."""
    active: list[_Streak] = []
    for turn in reading.turns:
        for call in turn.calls:
            if call.effect is Effect.IDLE:
                for streak in active:
                    streak.waited |= "think" not in call.name
            elif not settings.ignores(call.name):
                yield from _advance(active, call)
        if turn.answer:  # the person was told, and asked anew
            yield from active
            active = []
    yield from active


def _advance(active: list[_Streak], call: Call) -> Iterator[_Streak]:
    """Add the call to its streak, and give up those that it ends."""
    for streak in active:
        if _is_repeat(streak.calls[-1], call):
            streak.calls.append(call)
            return
    ended = [streak for streak in active if len(streak.calls) > 1] or active[: 1 - _CYCLE]
    for streak in ended:  # the same question at last got another answer, so it was being polled
        last = streak.calls[-1]
        streak.came_right = (last.name, last.step.input) == (call.name, call.step.input) and call.worked
        streak.waited |= (
            (last.name, last.step.input) == (call.name, call.step.input)
            and last.worked
            and last.effect is not Effect.WRITE
        )
    yield from ended
    active[:] = [*(streak for streak in active if all(streak is not other for other in ended)), _Streak(calls=[call])]


def _limit(reading: Reading, streak: _Streak, settings: StormSettings) -> int:
    last = streak.calls[-1]
    if last.worked and (WAITS_FOR in last.step.attributes or is_unfinished(last)):
        return settings.polls * _PATIENCE
    asked = reading.requests_before(last.position)[-1:]
    is_watching = last.effect is not Effect.WRITE and any(_WATCHING.search(one.text, 0, _COMPARED) for one in asked)
    if is_watching and (last.worked or streak.came_right):
        return max(settings.polls, settings.repeats)
    if last.worked and (_is_pending(last) or streak.waited or _takes_a_step(last)):
        return max(settings.polls, settings.repeats)
    # Backing off is the right way to retry, and an unknown tool that only says "ok" may have moved something on.
    return settings.repeats * 2 if streak.waited or _only_acknowledges(last) else settings.repeats


def _only_acknowledges(call: Call) -> bool:
    result = call.step.text("output")
    is_plain = call.effect is Effect.UNKNOWN and not call.command and not call.is_gesture
    return (
        is_plain
        and call.worked
        and _ACKNOWLEDGEMENT.match(result) is not None
        and len(result) <= _INCIDENTAL_LENGTH * 2
    )


def _takes_a_step(call: Call) -> bool:
    """Each call moves something on, though its result reads the same: a scroll, or a click on "Load more"."""
    target = name_words_of(" ".join(call.argument_values)) if call.is_gesture else []
    return not _STEPPING_TOOLS.isdisjoint((*name_words(call.name), *target))


def _is_pending(call: Call) -> bool:
    result = call.step.text("output")
    if not _WAITING_TOOLS.isdisjoint(name_words(call.name)) or "sleep " in (call.command or ""):
        return True
    if call.effect is Effect.WRITE or len(result) > _STATUS_LENGTH or result.count(":") > _STATUS_FIELDS:
        return False
    return bool(_UNDER_WAY.search(result)) or any(
        Cue.PENDING in one.cues(name_words_of(result)) for one in (language("en"), call.language)
    )


def _is_repeat(before: Call, call: Call) -> bool:
    if before.name != call.name:
        return False
    if before.step.input == call.step.input:
        if call.step.input is None and call.step.output is None and call.worked:
            return False  # the source recorded no content, so nothing says that the calls were alike
        return _same_result(before, call) or (before.worked and call.worked and _makes_another(call))
    return _same_result(before, call) and _alike_arguments(before, call)


def _makes_another(call: Call) -> bool:
    """Its name may only hold a verb as a noun, as `export_job` does. Then its result tells how far the work is."""
    return bool(call.actions & _NOT_IDEMPOTENT) and not _PROGRESS.search(call.step.text("output"), 0, _STATUS_LENGTH)


def _same_result(before: Call, call: Call) -> bool:
    old, new = before.step, call.step
    if old.output == new.output and old.error == new.error:
        return True
    if abs(len(old.text("output")) - len(new.text("output"))) > _INCIDENTAL_LENGTH:
        return False
    if before.failure is not None and call.failure is not None:
        old_error, new_error = (
            _NOISE.sub("", one.text("error") + one.text("output")[:_COMPARED]) for one in (old, new)
        )
        is_count = call.command is not None and "failed" in new_error  # fewer failing tests is progress
        return not is_count and fuzz.ratio(old_error, new_error) >= 95
    if isinstance(new.result, str) and len(new.result) <= _COMPARED and _LOG_TIME.match(new.result):
        return _LOG_TIME.sub("", old.text("output")) == _LOG_TIME.sub("", new.result)
    if not isinstance(new.result, dict) or not any(map(_is_incidental, new.result)):
        return False
    return _settled(old.result) == _settled(new.result)


@lru_cache(maxsize=4_096)
def _is_incidental(key: str) -> bool:
    return _INCIDENTAL.search(key) is not None


def _settled(value: Any) -> list[tuple[str, Any]]:
    return sorted(((key, item) for key, item in leaves(value) if not _is_incidental(key)), key=lambda leaf: leaf[0])


def _alike_arguments(before: Call, call: Call) -> bool:
    if before.command and call.command:
        return _alike_commands(before.command, call.command)
    old, new = _settled(before.step.arguments), _settled(call.step.arguments)
    if [key for key, _ in old] != [key for key, _ in new]:
        return False
    may_reword = call.effect is not Effect.WRITE or not call.worked
    return all(
        _alike_values(a, b, may_reword) or (not call.worked and (_alike_code(key, a, b) or _is_respelled(a, b)))
        for (key, a), (_, b) in zip(old, new, strict=True)
    )


def _is_respelled(old: Any, new: Any) -> bool:
    """The same date or number in another format."""
    texts = [str(one)[:_COMPARED] for one in (old, new)]
    first, second = (sorted(words_of(text)) for text in texts)
    is_same_form = len({re.sub(r"\d", "0", text) for text in texts}) == 1
    return first == second and all(map(str.isdigit, first)) and not is_same_form


def _alike_code(key: str, old: Any, new: Any) -> bool:
    """A query or a program that is touched up without mending what the error names."""
    if not all(isinstance(one, str) and len(one) <= _COMPARED for one in (old, new)):
        return False
    is_code = _SQL.match(new) is not None or (key == "code" and "(" in new)
    return is_code and _alike_commands(old.casefold(), new.casefold())


def _alike_commands(old: str, new: str) -> bool:
    """Flags and filters may change. Another file, host or number in place of the last is other work."""
    old_operands, new_operands = ({name.rstrip("/") for name in _OPERAND.findall(text)} for text in (old, new))
    if old_operands - new_operands and new_operands - old_operands:
        return False
    old_words, new_words = old.split(), new.split()
    swapped = [(a, b) for a, b in zip(old_words, new_words, strict=False) if a != b]
    if len(old_words) == len(new_words) and any(a.isalnum() and b.isalnum() for a, b in swapped):
        return False
    return fuzz.ratio(old, new) >= _SIMILAR_COMMAND


def _alike_values(old: Any, new: Any, may_reword: bool) -> bool:
    """A changed page, date or name is progress. Changed case, spacing or word order is not."""
    if old == new or not (isinstance(old, str) and isinstance(new, str)):
        return bool(old == new)
    if _DIGITS.findall(old) != _DIGITS.findall(new) or max(len(old), len(new)) > _COMPARED:
        return False
    if old.casefold().split() == new.casefold().split():
        return True
    common = language("en").common
    fewer, more = sorted(({word.rstrip("s") for word in words_of(text)} - common for text in (old, new)), key=len)
    return may_reword and bool(fewer) and fewer <= more and len(fewer) >= _SHARED_WORDS * len(more)


def _model_streaks(steps: list[Step]) -> Iterator[list[Step]]:
    """Model calls in a row that were asked nothing new, and gave the same answer or error."""
    streak: list[Step] = []
    for step in steps:
        if step.kind in WRAPPING_KINDS:
            continue
        is_model_call = step.kind is Kind.LLM
        if streak and is_model_call and _is_model_repeat(streak[-1], step):
            streak.append(step)
            continue
        if streak[1:]:
            yield streak
        streak = [step] if is_model_call else []
    yield streak


def _is_model_repeat(before: Step, step: Step) -> bool:
    if step.input is not None and before.input is not None and step.input != before.input:
        return False
    if step.error is not None:
        return before.error is not None
    return bool(step.output) and step.output == before.output


def _call_storm(calls: list[Call]) -> Finding:
    last = calls[-1]
    is_exact = all(call.step.input == last.step.input for call in calls)
    arguments = "the same arguments" if is_exact else "nearly the same arguments"
    if last.worked:
        outcome = "and learned nothing new" if _same_result(calls[-2], last) else "and did the same thing each time"
        fault = Fault(summary=f"Calls {last.name} again and again for the same thing", kind="repeat", tool=last.name)
    else:
        outcome = "and got the same error each time"
        summary = f"Keeps retrying {last.name} after the same error"
        fault = Fault(summary=summary, kind="retry", tool=last.name, detail=last.masked_failure)
    reason = f"The agent called {last.name} {len(calls)} times in a row with {arguments}, {outcome}."
    return failed(reason, fault, last.quote(), *last.result_quotes(), confidence=0.95 if is_exact else 0.8)


def _model_storm(steps: list[Step]) -> Finding:
    last = steps[-1]
    outcome = "an error" if last.error is not None else "the same answer"
    text = (last.error or last.output or last.input or last.name)[:LONGEST_QUOTE]
    return failed(
        f"The model was called {len(steps)} times in a row with nothing new, and gave {outcome} each time.",
        Fault(summary=f"Keeps calling the model and getting {outcome}", kind="model_retry"),
        Quote(text=text, step_id=last.id),
        confidence=0.9,
    )


CHECK = Check(
    name="retry_storm",
    description="Fails a run that repeats a tool or model call many times with like arguments and an unchanged result. "
    "One retry, polling and paging pass.",
    settings=StormSettings,
    examine=examine,
)
