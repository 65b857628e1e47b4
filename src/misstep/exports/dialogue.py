"""A conversation, cut to a length that someone will turn the pages of."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

from misstep.exports.document import Block, Dialogue, Heading, Line
from misstep.exports.wording import moment
from misstep.runs.failures import failure_text
from misstep.runs.model import Run, Step
from misstep.wire.text import shorten
from misstep.wire.vocabulary import Kind
from misstep.wire.wording import counted

MOST_LINES = 150  # about eight pages; of a longer conversation, its two ends and what surrounds the findings
MESSAGE_CHARACTERS = 700
CALL_CHARACTERS = 200


@dataclass(frozen=True, kw_only=True)
class _Said:
    turn: int  # counted as a finding's quotes count it
    run: Run
    step: Step
    flagged: bool


def dialogue_blocks(runs: Mapping[str, Run], *, flagged: Collection[tuple[str, str]]) -> Iterator[Block]:
    """`flagged` names steps, each by its run's id and its own."""
    said = list(_said(runs, flagged))
    if not said:
        return
    kept = _worth_showing(said)
    note = "Long texts are cut." + (" The steps that findings quote are shaded." if flagged else "")
    if len(kept) < len(said):
        note += f" Of {len(said):,} steps, {len(kept):,} are shown: both ends, and those near a finding."
    yield Heading("Conversation", note)
    skipped = {place: following - place - 1 for place, following in pairwise(kept)}
    for turn, group in groupby(kept, key=lambda place: said[place].turn):
        places = list(group)
        began = said[places[0]].step.started_at or said[places[0]].run.started_at
        lines = [line for place in places for line in _lines(said[place], skipped.get(place, 0))]
        yield Dialogue(title=f"Turn {turn}" + (f" · {moment(began)}" if began else ""), lines=lines)


def _said(runs: Mapping[str, Run], flagged: Collection[tuple[str, str]]) -> Iterator[_Said]:
    turn = sum(step.kind is Kind.USER for run in list(runs.values())[:1] for step in run.context)
    for run_id, run in runs.items():
        for step in run.steps:
            turn += step.kind is Kind.USER
            if step.is_call or step.is_speech or (step.kind is Kind.USER and step.output):
                yield _Said(turn=max(1, turn), run=run, step=step, flagged=(run_id, step.id) in flagged)


def _worth_showing(said: Sequence[_Said]) -> list[int]:
    anchors = [0, len(said) - 1, *(place for place, one in enumerate(said) if one.flagged)]
    nearest = sorted(range(len(said)), key=lambda place: min(abs(place - anchor) for anchor in anchors))
    return sorted(nearest[:MOST_LINES])


def _lines(said: _Said, skipped_after: int) -> Iterator[Line]:
    step = said.step
    if step.is_call:
        call = f"{shorten(step.name, CALL_CHARACTERS)}({shorten(step.text('input'), CALL_CHARACTERS)})"
        result = shorten(step.output or failure_text(step) or "", CALL_CHARACTERS)
        yield Line(speaker="Tool", text=call, is_call=True, result=result, flagged=said.flagged)
    else:
        text = step.text("output")
        text = text if len(text) <= MESSAGE_CHARACTERS else text[:MESSAGE_CHARACTERS].rstrip() + " …"
        yield Line(speaker="User" if step.kind is Kind.USER else "Agent", text=text, flagged=said.flagged)
    if skipped_after:
        yield Line(speaker="", text=f"… {counted(skipped_after, 'step')} left out …", is_call=True)
