"""The runs of a session are the turns of one conversation. Each gets the turns before it as its context."""

import pickle
import sqlite3
from collections import OrderedDict, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import islice, pairwise
from typing import Self

from misstep.runs.model import Run, Step, Tool
from misstep.wire.errors import Unavailable
from misstep.wire.text import to_text
from misstep.wire.vocabulary import Kind

MEMORY_BUDGET = 32_000_000  # roughly in bytes: some thousands of ordinary conversations
# What is kept of a long session whose turns resend nothing. It bounds the work for each turn.
WHOLE_CONTEXT = 8_000_000  # roughly in bytes: more than any model reads at once
WHOLE_LOG_CONTEXT = 1_000_000  # a coding agent's client has put a summary in place of older turns by then
ABRIDGED_STEPS = 700  # before those: more than any check follows, so each can tell that it has not seen the start
_ENDS = 300  # characters kept at each end of an abridged text
_STEP_OVERHEAD = 600  # bytes that a step takes beside its text

_Key = tuple[str, str, str]


def with_context(
    run: Run, earlier: Sequence[Step], *, system_prompt: str | None = None, tools: list[Tool] | None = None
) -> Run:
    """The run as the next turn after `earlier`, the conversation so far: the turn before's `context + steps`.

    `system_prompt` and `tools` are the turn before's, for a run that has none. The arguments are not changed.
    """
    if run.context:
        context, steps = _filled_in(run.context, earlier), run.steps
    elif run.is_from_log:  # which resends nothing, however alike its turns are
        context, steps = list(earlier), run.steps
    else:
        context, steps = _split(run.steps, earlier)
    return replace(
        run,
        steps=steps,
        context=context,
        system_prompt=run.system_prompt or system_prompt,
        tools=tools if run.tools is None else run.tools,
    )


def _key(step: Step) -> _Key:
    """What stays the same when a step is sent again. Applications shorten old results and respace arguments."""
    if step.is_call:
        return "call", step.name, "".join(step.text("input").split())
    if step.kind in (Kind.LLM, Kind.RESPONSE):
        return "agent", "", step.text("output").strip()
    return step.kind, step.name, step.text("output").strip()


def _split(steps: list[Step], earlier: Sequence[Step]) -> tuple[list[Step], list[Step]]:
    """The context, and the steps that are new. Asking again, even to the same answer, is a turn and not a resend."""
    latest = earlier[max(0, len(earlier) - len(steps)) :]
    shared = _overlap([_key(step) for step in steps[: len(latest)]], [_key(step) for step in latest])
    reopened = _newly_answered(steps[:shared], latest[len(latest) - shared :])
    resent = shared - reopened
    if resent < len(steps) and any(step.kind not in (Kind.USER, Kind.SYSTEM) for step in steps[:resent]):
        return list(earlier[: len(earlier) - reopened]), _without_lost_parents(steps, resent)
    return list(earlier), _without_lost_parents(steps, _resent_dialogue(steps, earlier))


def _newly_answered(repeated: list[Step], old: Sequence[Step]) -> int:
    """How many calls ended the turn before and have their results only now. This run is judged on those."""
    count = 0
    for distance, (step, before) in enumerate(zip(reversed(repeated), reversed(old), strict=True), 1):
        if not step.is_call:
            break
        if before.output is None and step.output is not None:
            count = distance
    return count


def _resent_dialogue(steps: list[Step], earlier: Sequence[Step]) -> int:
    """How many steps repeat the conversation's end, for applications that resend words but not calls."""
    own = [position for position in range(len(steps) - 1) if _is_dialogue(steps, position)]
    if len(own) < 2:
        return 0
    backwards = (position for position in reversed(range(len(earlier))) if _is_dialogue(earlier, position))
    old = [_key(earlier[position]) for position in islice(backwards, len(own))][::-1]
    shared = own[: _overlap([_key(steps[position]) for position in own], old)]
    if len(shared) < 2 or not any(steps[position].is_speech for position in shared):
        return 0
    calls = {_key(step) for step in steps[: shared[-1]] if step.is_call}
    if calls and not calls <= {_key(step) for step in earlier if step.is_call}:
        return 0  # moving a call that no turn has shown would leave it unjudged
    return shared[-1] + 1


def _is_dialogue(steps: Sequence[Step], position: int) -> bool:
    """The person's words, or an answer. Ids repeat from turn to turn, so a caller is known by the step after it."""
    step = steps[position]
    if step.kind is Kind.USER:
        return True
    return step.is_speech and not (position + 1 < len(steps) and steps[position + 1].called_by == step.id)


def _overlap(own: list[_Key], old: list[_Key]) -> int:
    """The length of the longest start of `own` that ends `old`, by Knuth, Morris and Pratt's prefix function."""
    keys = [*own, None, *old]
    borders = [0] * len(keys)
    for position in range(1, len(keys)):
        length = borders[position - 1]
        while length and keys[position] != keys[length]:
            length = borders[length - 1]
        borders[position] = length + (keys[position] == keys[length])
    return borders[-1]


def _without_lost_parents(steps: list[Step], moved: int) -> list[Step]:
    gone = {step.id for step in steps[:moved]}
    return [replace(step, parent_id=None) if step.parent_id in gone else step for step in steps[moved:]]


def _filled_in(context: list[Step], earlier: Sequence[Step]) -> list[Step]:
    """A run's own context, with the earlier steps that it lacks put in their places.

    The two are aligned from the end, since a prompt that is cut keeps the latest turns.
    """
    places: dict[object, list[int]] = defaultdict(list)
    for position, anchor in enumerate(_anchors(earlier)):
        places[anchor].append(position)
    merged: list[Step] = []
    end = len(earlier)
    for step, anchor in zip(reversed(context), reversed(_anchors(context)), strict=True):
        candidates = places[anchor]
        while candidates and candidates[-1] >= end:
            candidates.pop()
        if candidates:
            merged += reversed(earlier[candidates[-1] + 1 : end])
            end = candidates.pop()
            if step.output is None and earlier[end].output is not None:
                step = earlier[end]
        merged.append(step)
    return [*earlier[:end], *reversed(merged)]


def _anchors(steps: Sequence[Step]) -> list[object]:
    """Model calls with no text all look alike, so each is told by the step after it."""
    keys = [_key(step) for step in steps]
    return [key if any(key[1:]) else (key, following) for key, following in pairwise([*keys, None]) if key]


@dataclass(kw_only=True)
class _Conversation:
    steps: list[Step] = field(default_factory=list)
    system_prompt: str | None = None
    tools: list[Tool] | None = None
    abridged: int = 0  # how many of the first steps are
    steps_size: int = 0  # of the others
    size: int = 0


class Conversations:
    """Gives each run of a stream its context. Past the budget, the sessions longest unused wait in a temporary file."""

    def __init__(self, *, memory_budget: int = MEMORY_BUDGET) -> None:
        self._budget = memory_budget
        self._recent: OrderedDict[str, _Conversation] = OrderedDict()
        self._size = 0
        self._file: sqlite3.Connection | None = None

    def add(self, run: Run) -> Run:
        if run.session_id is None:
            return run
        key = repr((run.agent, run.session_id))
        try:
            before = self._take(key)
            turn = with_context(run, before.steps, system_prompt=before.system_prompt, tools=before.tools)
            self._keep(key, _after(before, turn, sent=run))
        except sqlite3.OperationalError as error:
            message = f"Could not keep earlier turns in a temporary file ({error}); free some space, or set TMPDIR."
            raise Unavailable(message) from None
        return turn

    def close(self) -> None:
        """Delete the temporary file. It also goes when the process ends."""
        if self._file is not None:
            self._file.close()
            self._file = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def _take(self, key: str) -> _Conversation:
        if (conversation := self._recent.pop(key, None)) is not None:
            self._size -= conversation.size
            return conversation
        row = self._file and self._file.execute("SELECT state FROM spilled WHERE key = ?", (key,)).fetchone()
        # Only this object writes the file, which has no name, so its pickles can be trusted.
        return pickle.loads(row[0]) if row else _Conversation()

    def _keep(self, key: str, conversation: _Conversation) -> None:
        self._recent[key] = conversation
        self._size += conversation.size
        while self._size > self._budget and len(self._recent) > 1:
            oldest_key, oldest = self._recent.popitem(last=False)
            self._size -= oldest.size
            self._spill_file().execute("REPLACE INTO spilled VALUES (?, ?)", (oldest_key, pickle.dumps(oldest)))

    def _spill_file(self) -> sqlite3.Connection:
        if self._file is None:
            # With no name, SQLite makes a private file and deletes it on closing.
            self._file = sqlite3.connect("", isolation_level=None, check_same_thread=False)
            self._file.execute("PRAGMA journal_mode = OFF")
            self._file.execute("CREATE TABLE spilled (key TEXT PRIMARY KEY, state BLOB)")
        return self._file


def _after(before: _Conversation, turn: Run, *, sent: Run) -> _Conversation:
    after = _Conversation(steps=turn.context + turn.steps, system_prompt=turn.system_prompt, tools=turn.tools)
    if sent.context:
        after.steps_size = _size(after.steps)
    else:
        after.abridged, after.steps_size = before.abridged, before.steps_size + _size(turn.steps)
        if len(sent.steps) == len(turn.steps):
            _bound(after, len(turn.context), WHOLE_LOG_CONTEXT if turn.is_from_log else WHOLE_CONTEXT)
    tools_size = sum(_STEP_OVERHEAD * 2 + len(tool.description or "") for tool in turn.tools or ())
    abridged_size = after.abridged * (_STEP_OVERHEAD + 2 * _ENDS)
    after.size = _STEP_OVERHEAD + after.steps_size + abridged_size + tools_size + len(turn.system_prompt or "")
    return after


def _bound(conversation: _Conversation, earlier: int, whole_size: int) -> None:
    """Abridge the oldest of the `earlier` steps until the rest fit, and forget those that are older still."""
    steps = conversation.steps
    while conversation.steps_size > whole_size and conversation.abridged < earlier:
        step = steps[conversation.abridged]
        conversation.steps_size -= _size([step])
        steps[conversation.abridged] = _abridged(step)
        conversation.abridged += 1
    forgotten = max(0, conversation.abridged - ABRIDGED_STEPS)
    del steps[:forgotten]
    conversation.abridged -= forgotten


def _abridged(step: Step) -> Step:
    """What was done and how it ended stay known. What people and summaries said stays whole."""
    if not step.is_call:
        return replace(step, reasoning=None)
    arguments = _ends(step.input)
    if arguments != step.input and isinstance(step.arguments, dict):
        arguments = to_text({key: _ends(to_text(value)) for key, value in step.arguments.items()})
    output = _ends(step.output)
    is_json = step.output_is_json and output == step.output
    return replace(step, input=arguments, output=output, output_is_json=is_json, error=_ends(step.error))


def _ends(text: str | None) -> str | None:
    return f"{text[:_ENDS]}\n…\n{text[-_ENDS:]}" if text and len(text) > 2 * _ENDS else text


def _size(steps: list[Step]) -> int:
    return sum(
        _STEP_OVERHEAD + len(step.input or "") + len(step.output or "") + len(step.reasoning or "") for step in steps
    )
