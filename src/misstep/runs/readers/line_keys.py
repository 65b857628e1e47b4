"""The keys that any run may carry beside its messages or steps: id, session, outcome, attributes, times and tokens."""

import math
import re
from functools import lru_cache

from misstep.runs.model import Attributes, Run
from misstep.runs.readers.times import read_time, time_or_none
from misstep.runs.readers.usage import parse_usage, total
from misstep.runs.readers.values import Json, as_object, count, first, label, mismatch, text
from misstep.wire.vocabulary import Outcome

_SEPARATORS = re.compile(r"(?!^_)[\s_.-]")  # a leading underscore marks a database's own key, such as _id
_LONGEST_KEY = 40  # no key that is read is longer, and the cache should not hold a stranger's megabytes
_LARGEST_EXACT = 2**53  # past this, JSON readers and databases round a whole number


def folded(fields: Json) -> Json:
    """Keys in lower case with no separators, so that `session_id`, `sessionId` and `Session ID` are one key."""
    return {_fold(key): value for key, value in fields.items() if value is not None and _is_short(key)}


def _is_short(key: object) -> bool:
    return isinstance(key, str) and len(key) <= _LONGEST_KEY


@lru_cache(maxsize=1024)
def _fold(key: str) -> str:
    return _SEPARATORS.sub("", key.lower())


def session_of(line: Json) -> str | None:
    return _identifier(first(line, "sessionid", "conversationid", "threadid"), "session_id")


def add_line_keys(run: Run, line: Json) -> None:
    """Fill the run from a line's `folded` keys. What the line leaves out is taken from its attributes or steps."""
    run.id = _identifier(first(line, "id", "runid", "customid", "traceid"), "id")
    run.session_id = session_of(line)
    run.agent = label(first(line, "agent", "agentname"))
    attributes = read_attributes(as_object(line.get("metadata"))) | read_attributes(line.get("attributes"))
    run.attributes = dict(sorted(attributes.items()))  # so that the order of keys does not make a run another run
    add_outcome(run, line.get("outcome"))
    facts = folded(run.attributes) | line
    models = (step.model for step in reversed(run.steps) if step.model)
    run.model = label(first(facts, "model", "modelname", "modelid")) or run.model or next(models, None)
    run.agent_version = label(facts.get("agentversion"))
    _add_times(run, line)
    _add_tokens(run, line)


def read_attributes(value: object) -> Attributes:
    """Flat values stay as they are, nested ones become JSON, and null is left out."""
    if value is None or value == []:  # PHP and Lua write an empty object as []
        return {}
    if (fields := as_object(value)) is None:
        raise mismatch("attributes", value, 'an object such as {"plan": "pro"}')
    pairs = ((label(key), _attribute(item)) for key, item in fields.items())
    return {key: item for key, item in pairs if key is not None and item is not None}


def _attribute(value: object) -> str | bool | int | float | None:
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if isinstance(value, int) and abs(value) <= _LARGEST_EXACT else text(value)


def _identifier(value: object, name: str) -> str | None:
    if isinstance(value, bool | dict | list | tuple):
        raise mismatch(name, value, "a string or a number")
    return label(value)


def add_outcome(run: Run, value: object) -> None:
    """Teams have outcomes of their own, such as "escalated". Those say nothing of success, and stay as attributes."""
    if value is None or value == "":
        return
    said = text(value) or ""
    run.outcome = Outcome.named(said)
    if run.outcome is None:
        run.attributes.setdefault("outcome", said)


def _add_times(run: Run, line: Json) -> None:
    started = read_time(first(line, "startedat", "starttime"), "started_at")
    ended = read_time(first(line, "endedat", "endtime", "finishedat", "completedat"), "ended_at")
    moments = [moment for step in run.steps for moment in (step.started_at, step.ended_at) if moment]
    stamped = time_or_none(first(line, "timestamp", "createdat", "created", "time", "date"))
    run.started_at = started or min(moments, default=None) or stamped or run.started_at
    run.ended_at = ended or (max(moments) if len(moments) > 1 else None)


def _add_tokens(run: Run, line: Json) -> None:
    usage = parse_usage(first(line, "usage", "usagemetadata", "tokenusage", "tokens"))
    if usage:
        run.input_tokens, run.output_tokens = usage.input_tokens, usage.output_tokens
    else:
        run.input_tokens = count(first(line, "inputtokens", "prompttokens"))
        run.output_tokens = count(first(line, "outputtokens", "completiontokens"))
    if run.input_tokens is None:
        run.input_tokens = total([step.input_tokens for step in run.steps])
    if run.output_tokens is None:
        run.output_tokens = total([step.output_tokens for step in run.steps])
