"""Having a model check the rules that code did not, and holding it to its quotes."""

import asyncio
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace

from misstep.infra.llm.client import Llm
from misstep.infra.llm.failures import ContextOverflow, ModelFailure
from misstep.infra.llm.prompts import fence, fill, load_prompt
from misstep.infra.llm.usage import Usage
from misstep.judging.evidence.asking import BYTES_PER_TOKEN, Questioner
from misstep.judging.evidence.joining import as_one_run, origin_of
from misstep.judging.evidence.quotes import Quote, verify
from misstep.judging.evidence.reading import Reading
from misstep.judging.evidence.transcript import Transcript, section
from misstep.judging.evidence.windows import SMALLEST_WINDOW, Windows, cut_into_windows
from misstep.judging.rules.model_answers import RuleAnswer, RuleAnswers
from misstep.judging.rules.results import RuleReport, RuleResult, RuleStatus
from misstep.judging.rules.rule import Rule
from misstep.runs.model import Run
from misstep.wire.text import shorten
from misstep.wire.vocabulary import Engine

RULES_PER_CALL = 25  # each call repeats the conversation, but models skip rules in longer lists
WINDOW_CHARACTERS = 120_000  # less than a judge's window, since the rules and their answers need room too
TOKENS_PER_ANSWER = 70  # on average; the limit is three times this
LONGEST_REASON = 500


@dataclass(frozen=True, kw_only=True)
class ModelChecked:
    report: RuleReport
    usage: Usage  # right however it ended
    failure: ModelFailure | None = None  # the first, if a call failed; its rules stay as code left them


async def check_with_model(report: RuleReport, readings: Sequence[Reading], llm: Llm) -> ModelChecked:
    """Fill in what `check_rules` left open for the same readings. Never raises for a model's fault."""
    places = _open_places(report)
    if not places or not any(reading.run.steps for reading in readings):
        return ModelChecked(report=report, usage=Usage())
    examination, results = _Examination(readings, llm), list(report.results)
    batches = _batches(places)
    answers = await asyncio.gather(*(examination.check([results[at].rule for at in batch]) for batch in batches))
    for batch, found in zip(batches, answers, strict=True):
        for place, result in zip(batch, found, strict=True):
            if result.status is not RuleStatus.NOT_CHECKED or not results[place].partial:
                results[place] = result
    return ModelChecked(report=RuleReport.of(results), usage=examination.questioner.spent, failure=examination.failure)


def estimate_tokens(report: RuleReport, readings: Sequence[Reading]) -> Usage:
    """About what `check_with_model` takes when every window is read once."""
    rules = [report.results[place].rule for place in _open_places(report)]
    if not rules or not readings:
        return Usage(input_tokens=0, output_tokens=0)
    windows = cut_into_windows(Transcript(as_one_run([one.run for one in readings])), WINDOW_CHARACTERS).texts
    preamble = _text("instructions") + json.dumps(RuleAnswers.model_json_schema())
    size = sum(len((preamble + window).encode()) for window in windows) * len(_batches(range(len(rules))))
    size += len(_listed(rules).encode()) * len(windows)
    answers = TOKENS_PER_ANSWER * len(rules) * len(windows)
    return Usage(input_tokens=round(size / BYTES_PER_TOKEN), output_tokens=answers)


class _Examination:
    def __init__(self, readings: Sequence[Reading], llm: Llm) -> None:
        self.questioner = Questioner(llm)
        self.failure: ModelFailure | None = None
        self._llm = llm
        self._run = as_one_run([one.run for one in readings])
        self._transcript = Transcript(self._run)

    async def check(self, rules: list[Rule], size: int = WINDOW_CHARACTERS) -> list[RuleResult]:
        """A prompt that overflows is tried again with half the window and half the rules."""
        if self._llm.overflowed_at is not None:
            size = max(min(size, self._llm.overflowed_at // 2), SMALLEST_WINDOW)
        try:
            return await self._read(rules, cut_into_windows(self._transcript, size))
        except ModelFailure as failure:
            if not isinstance(failure, ContextOverflow) or (size <= SMALLEST_WINDOW and len(rules) == 1):
                self.failure = self.failure or failure
                return [_unchecked(rule, f"The model did not check it. {failure}") for rule in rules]
        is_crowded = len(rules) > 1 and (len(_listed(rules)) > size // 8 or size <= SMALLEST_WINDOW)
        parts = [rules[: len(rules) // 2], rules[len(rules) // 2 :]] if is_crowded else [rules]
        return [result for part in parts for result in await self.check(part, max(size // 2, SMALLEST_WINDOW))]

    async def _read(self, rules: list[Rule], windows: Windows) -> list[RuleResult]:
        by_window = []
        for number, window in enumerate(windows.texts, 1):
            part = fill(_text("part"), number=str(number), count=str(len(windows.texts)))
            by_window.append(await self._read_window(rules, window, [part] if windows.texts[1:] else []))
        return [_across_windows(results, windows.left_out) for results in zip(*by_window, strict=True)]

    async def _read_window(self, rules: list[Rule], window: str, notes: list[str]) -> list[RuleResult]:
        """Quotes that are not found get one attempt at repair."""
        results = await self._ask(rules, window, notes)
        places = [place for place, result in enumerate(results) if result.status is RuleStatus.UNVERIFIED]
        try:
            repairs = await self._ask([rules[at] for at in places], window, [*notes, _text("repair")]) if places else []
        except ModelFailure:
            return results
        for place, repaired in zip(places, repairs, strict=True):
            if repaired.evidence:
                results[place] = repaired
        return results

    async def _ask(self, rules: list[Rule], window: str, notes: list[str]) -> list[RuleResult]:
        texts = {"conversation": fence(window), "rules": fence(_listed(rules)), "count": str(len(rules))}
        answer = await self.questioner.ask(
            instructions=_text("instructions"),
            prompt=fill(_text("question"), **texts, notes="".join(f"{note}\n\n" for note in notes)),
            schema=RuleAnswers,
            max_tokens=3 * TOKENS_PER_ANSWER * (len(rules) + 2),
        )
        by_number = {one.number: one for one in reversed(answer.results)}
        return [self._result(rule, by_number.get(number)) for number, rule in enumerate(rules, 1)]

    def _result(self, rule: Rule, answer: RuleAnswer | None) -> RuleResult:
        if answer is None or answer.known_status is None:
            return _unchecked(rule, "The model gave no result for it.")
        status, reason = answer.known_status, shorten(answer.reason, LONGEST_REASON) or "The model gave no reason."
        result = RuleResult(rule=rule, status=status, reason=reason, engine=Engine.MODEL)
        if status is RuleStatus.NOT_APPLICABLE or (status is RuleStatus.FOLLOWED and not answer.quote.strip()):
            return result
        quote = Quote(text=answer.quote, step_id=self._transcript.step_id(answer.step))
        if evidence := verify(self._run, quote):
            run_index, step_id = origin_of(evidence.step_id)
            return replace(result, evidence=replace(evidence, step_id=step_id), run_index=run_index)
        if status is RuleStatus.FOLLOWED and verify(Run(steps=self._run.context), quote):
            return result
        reason = f"The model called it {status.value}, but its quote is not in the conversation. It said: {reason}"
        return replace(result, status=RuleStatus.UNVERIFIED, reason=reason)


def _open_places(report: RuleReport) -> list[int]:
    """What code decided in full is never asked about, so no model can erase a break that code proved."""
    return [at for at, one in enumerate(report.results) if one.status is RuleStatus.NOT_CHECKED or one.partial]


def _batches(places: Sequence[int]) -> list[Sequence[int]]:
    """As few as may be, and of about one size."""
    size = -(-len(places) // -(-len(places) // RULES_PER_CALL))
    return [places[start : start + size] for start in range(0, len(places), size)]


def _across_windows(results: Sequence[RuleResult], left_out: str | None) -> RuleResult:
    """A break anywhere stands. That there was none is known only if everything was read."""
    result = RuleReport.of(results).results[0]
    if left_out and result.status in (RuleStatus.FOLLOWED, RuleStatus.NOT_APPLICABLE):
        return _unchecked(result.rule, f"The model saw no break, but did not read {left_out}.")
    return result


def _listed(rules: list[Rule]) -> str:
    return "\n".join(section(f"Rule {number}", _in_its_place(rule)) for number, rule in enumerate(rules, 1))


def _in_its_place(rule: Rule) -> str:
    lines = [rule.step and f"Under: {rule.step}", rule.when and rule.when not in rule.text and f"When: {rule.when}"]
    return "\n".join([*(line for line in lines if line), rule.text])


def _unchecked(rule: Rule, reason: str) -> RuleResult:
    return RuleResult(rule=rule, status=RuleStatus.NOT_CHECKED, reason=reason, engine=Engine.MODEL)


def _text(name: str) -> str:
    return load_prompt(__package__, name)
