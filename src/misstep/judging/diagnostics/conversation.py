"""The runs of a session as one timeline, so that a pattern can span turns and each step is read once."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

from misstep.infra.lazy import lazy
from misstep.judging.diagnostics.cues import conduct
from misstep.judging.diagnostics.report import Citation
from misstep.judging.evidence.joining import as_one_run
from misstep.judging.evidence.quotes import Evidence, Quote, verify
from misstep.judging.evidence.reading import Reading
from misstep.judging.evidence.sentences import Message
from misstep.judging.judges.verdict import Verdict
from misstep.runs.model import Run, Step
from misstep.wire.vocabulary import Kind


@dataclass(frozen=True, kw_only=True)
class SessionTurn:
    """One run of a session, with the verdict that stands for each judge."""

    run_id: str
    reading: Reading
    verdicts: Sequence[Verdict] = ()


class Conversation:
    """Only the first turn's context is read: that of the others is the turns before them."""

    def __init__(self, turns: Sequence[SessionTurn]) -> None:
        self.turns = turns
        self.reading = turns[0].reading if len(turns) == 1 else Reading(as_one_run([one.reading.run for one in turns]))
        self._conduct: dict[int, set[str]] = {}

    def conduct(self, request: Message) -> set[str]:
        """A message's cues, found once however many patterns ask."""
        if request.position not in self._conduct:
            self._conduct[request.position] = conduct(request)
        return self._conduct[request.position]

    def run_at(self, position: int) -> Run:
        """The run that holds a step of `reading`. Tools and instructions may change from one to the next."""
        return self.turns[0].reading.run if len(self.turns) == 1 else self._origins[max(position, 0)][0].reading.run

    def cite(self, quote: Quote) -> Citation | None:
        """Verify a quote from `reading`, in the step that it names if it names one."""
        run, position = self.reading.run, self._positions.get(quote.step_id or "")
        evidence = verify(run if position is None else Run(steps=[run.steps[position]]), quote)
        return self._citation(self._positions[evidence.step_id], evidence) if evidence else None

    def cite_evidence(self, run_id: str, evidence: Evidence) -> Citation | None:
        """Place what was verified in one of the runs. None if that run no longer has the step."""
        position = self._positions_by_run.get((run_id, evidence.step_id))
        return None if position is None else self._citation(position, evidence)

    def still_holds(self, citation: Citation) -> bool:
        """A run may have been revised since it was quoted."""
        position = self.position_of(citation)
        text = "" if position is None else self.reading.run.steps[position].text(citation.field)
        return text[citation.start : citation.end] == citation.quote

    def step_of(self, citation: Citation) -> Step:
        return self.reading.run.steps[self._positions_by_run[citation.run_id, citation.step_id]]

    def position_of(self, citation: Citation) -> int | None:
        return self._positions_by_run.get((citation.run_id, citation.step_id))

    def _citation(self, position: int, evidence: Evidence) -> Citation:
        turn, step = self._origins[position]
        return Citation(
            quote=evidence.quote,
            run_id=turn.run_id,
            step_id=step.id,
            field=evidence.field,
            start=evidence.start,
            end=evidence.end,
            message_index=evidence.message_index,
            file=evidence.file,
            line=evidence.line,
            turn=max(1, self._times_spoken[position + 1]),
            at=step.started_at or turn.reading.run.started_at,
        )

    @lazy
    def _origins(self) -> list[tuple[SessionTurn, Step]]:
        return [(turn, step) for turn in self.turns for step in turn.reading.run.steps]

    @lazy
    def _positions(self) -> dict[str, int]:
        return {step.id: position for position, step in enumerate(self.reading.run.steps)}

    @lazy
    def _positions_by_run(self) -> dict[tuple[str, str], int]:
        return {(turn.run_id, step.id): position for position, (turn, step) in enumerate(self._origins)}

    @lazy
    def _times_spoken(self) -> list[int]:
        run = self.reading.run
        earlier = sum(step.kind is Kind.USER for step in run.context)
        return list(accumulate((step.kind is Kind.USER for step in run.steps), initial=earlier))
