"""Asking a model about one run, window by window, and holding it to its quotes."""

from dataclasses import replace

from misstep.infra.llm.client import Llm
from misstep.infra.llm.failures import ContextOverflow
from misstep.judging.evidence.asking import Questioner
from misstep.judging.evidence.quotes import Evidence, Quote, verify
from misstep.judging.evidence.reading import Reading
from misstep.judging.evidence.transcript import Transcript
from misstep.judging.evidence.windows import SMALLEST_WINDOW
from misstep.judging.judges.judge import Judge
from misstep.judging.judges.model.answers import MOST_QUOTES, Opinion, result_of, schema_for
from misstep.judging.judges.model.prompt import Prompts, instructions_for, prompts_for, repair_prompt, rubric_of
from misstep.judging.judges.model.reduction import reduce_windows
from misstep.judging.judges.verdict import Fault, Verdict
from misstep.wire.text import shorten
from misstep.wire.vocabulary import Engine, Result

WINDOW_CHARACTERS = 160_000  # about 45,000 tokens: hosted models hold more, but miss more as they fill up
SHRINK = 0.6  # of a prompt that overflowed: few tries reach any size, and most of the context is still used
LONGEST_REASON = 1_000
LONGEST_SUMMARY = 160


class Examination:
    """One judge reading one run."""

    def __init__(self, judge: Judge, reading: Reading, llm: Llm) -> None:
        self.questioner = Questioner(llm)
        self._judge, self._reading, self._llm = judge, reading, llm
        self._transcript = Transcript(reading.run)

    async def verdict(self) -> Verdict:
        size = self._window_size(WINDOW_CHARACTERS)
        while True:
            try:
                return await self._read(prompts_for(self._judge, self._reading, self._transcript, size))
            except ContextOverflow:
                if size <= SMALLEST_WINDOW:
                    raise
                size = self._window_size(int(size * SHRINK))

    def _window_size(self, at_most: int) -> int:
        """The client remembers an overflow, so only the first long runs pay for finding the model's limit."""
        if self._llm.overflowed_at is not None:
            at_most = min(at_most, int((self._llm.overflowed_at - len(rubric_of(self._judge))) * SHRINK))
        return max(at_most, SMALLEST_WINDOW)

    async def _read(self, prompts: Prompts) -> Verdict:
        verdicts = []
        for prompt in prompts.texts:
            verdicts.append(await self._read_window(prompt))
            if verdicts[-1].result is Result.FAIL:
                break
        return reduce_windows(verdicts, left_out=prompts.left_out)

    async def _read_window(self, prompt: str) -> Verdict:
        opinion = await self._ask(prompt)
        verdict = self._verdict_of(opinion)
        if verdict.result is not Result.FAIL or verdict.evidence:
            return verdict
        earlier = opinion.model_dump_json(include={"reason", "evidence"})
        repaired = self._verdict_of(await self._ask(repair_prompt(prompt, earlier)))
        if repaired.result is Result.FAIL and repaired.evidence:
            return repaired
        reason = (
            f"The model would fail this run, but its quote is not in it (evidence not found). It said: {verdict.reason}"
        )
        return replace(verdict, result=Result.UNCERTAIN, reason=reason, confidence=None, fault=None)

    async def _ask(self, prompt: str) -> Opinion:
        judge = self._judge
        return await self.questioner.ask(instructions=instructions_for(judge), prompt=prompt, schema=schema_for(judge))

    def _verdict_of(self, opinion: Opinion) -> Verdict:
        judge, result = self._judge, result_of(self._judge, opinion)
        reason = shorten(opinion.reason, LONGEST_REASON) or "The model gave no reason."
        found = self._verified(opinion) if result is Result.FAIL else []
        proven = bool(found and found[0])
        if proven and not all(found):
            reason += " (A further quote that it gave is not in the run.)"
        summary = shorten(opinion.summary, LONGEST_SUMMARY) or shorten(judge.description, LONGEST_SUMMARY)
        return Verdict(
            judge=judge.name,
            result=result,
            engine=Engine.MODEL,
            reason=reason,
            confidence=opinion.confidence,
            evidence=tuple(dict.fromkeys(filter(None, found))) if proven else (),
            fault=Fault(summary=summary) if result is Result.FAIL else None,
            category=opinion.answer if judge.result == "category" else None,
            score=opinion.answer if judge.result == "number" else None,
        )

    def _verified(self, opinion: Opinion) -> list[Evidence | None]:
        return [
            verify(self._reading.run, Quote(text=cited.quote, step_id=self._transcript.step_id(cited.step)))
            for cited in opinion.evidence[:MOST_QUOTES]
        ]
