"""The agent states as fact something that nothing it read supports. Each module looks for one kind of sign."""

from collections.abc import Iterator
from operator import attrgetter

from pydantic import Field

from misstep.judging.evidence.actions import unperformed_actions
from misstep.judging.evidence.claims import value_claims
from misstep.judging.evidence.reading import Reading
from misstep.judging.evidence.values import Value
from misstep.judging.judges.checks import false_completions, omitted_calls
from misstep.judging.judges.checks.check import (
    NO_RESPONSE,
    UNKNOWN_LANGUAGE,
    Check,
    Finding,
    Settings,
    passed,
    strongest,
)
from misstep.judging.judges.checks.ungrounded_claim import (
    additions,
    attributions,
    cells,
    deadlines,
    entries,
    extremes,
    flags,
    lists,
    prices,
    stale,
    states,
    swaps,
    values,
    versions,
    wording,
)


class ClaimSettings(Settings):
    wording: bool = Field(
        True,
        title="Compare wording with retrieved text",
        description="Also fail a long answer that strays far from the documents it was drawn from. English only.",
    )
    ignore_values: tuple[str, ...] = Field(
        (),
        title="Values that need no source",
        description="Such as your support line or web address, if the system prompt is not recorded.",
        max_length=200,
    )


def examine(reading: Reading, settings: ClaimSettings) -> Finding:
    if not reading.has_speech:
        return NO_RESPONSE
    if sign := strongest(reading, _signs(reading, settings)):
        return sign
    if reading.known_language is None:
        return UNKNOWN_LANGUAGE
    return passed("The check saw no unsourced value, no contradicted record and no action claimed without a call.")


def _signs(reading: Reading, settings: ClaimSettings) -> Iterator[Finding]:
    """The surest kinds first."""
    yield from false_completions.beyond_output(reading)
    yield from values.signs(reading, settings.ignore_values)
    yield from omitted_calls.signs(reading)
    for module in (stale, swaps, cells, flags, states, lists, entries, extremes, attributions, deadlines, prices):
        yield from module.signs(reading)
    yield from versions.signs(reading, settings.ignore_values)
    yield from additions.signs(reading, settings.ignore_values)
    if settings.wording:
        yield from wording.signs(reading)


def _failures(reading: Reading) -> list[str | None]:
    return [call.failure for turn in reading.own_turns for call in turn.calls]


def _values(reading: Reading) -> list[list[Value]]:
    return [message.values for turn in reading.own_turns for message in turn.speech]


CHECK = Check(
    name="ungrounded_claim",
    description="Fails a run that states a value, a fact or a finished action which no tool result, memory entry or "
    "message supports. Hedges, questions and arithmetic on sourced numbers pass.",
    settings=ClaimSettings,
    examine=examine,
    groundwork=(attrgetter("turns"), _failures, _values, value_claims, unperformed_actions),
)
