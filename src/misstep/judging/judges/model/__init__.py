"""Judges that a model grades."""

import json
from dataclasses import replace

from misstep.infra.llm.client import Llm
from misstep.infra.llm.failures import ModelFailure
from misstep.infra.llm.usage import Usage
from misstep.judging.evidence.asking import BYTES_PER_TOKEN
from misstep.judging.evidence.reading import Reading
from misstep.judging.evidence.transcript import Transcript
from misstep.judging.judges.checks import broken_rule
from misstep.judging.judges.judge import Judge
from misstep.judging.judges.model.answers import schema_for
from misstep.judging.judges.model.generation import WINDOW_CHARACTERS, Examination
from misstep.judging.judges.model.prompt import default_rubric, instructions_for, prompts_for
from misstep.judging.judges.model.rules import estimate_rule_tokens, grade_rules
from misstep.judging.judges.verdict import Verdict
from misstep.runs.model import Run
from misstep.wire.vocabulary import Engine, Result

__all__ = ["default_rubric", "estimate_tokens", "grade_with_model"]

ANSWER_TOKENS = 150  # a short reason and two quotes; a reasoning model's thinking comes on top


async def grade_with_model(judge: Judge, reading: Reading, llm: Llm) -> Verdict:
    """A model's fault gives an error verdict, which says what happened and counts the tokens spent."""
    if not reading.run.steps:
        reason = "The run has no steps to read. Record its request, tool calls and response."
        return Verdict(judge=judge.name, result=Result.UNCERTAIN, engine=Engine.MODEL, reason=reason)
    verdict, spent = await (grade_rules if judge.check == broken_rule.NAME else _grade_by_rubric)(judge, reading, llm)
    return replace(
        verdict,
        model=llm.choice.name,
        input_tokens=spent.input_tokens,
        output_tokens=spent.output_tokens,
        cost=spent.cost,
    )


async def _grade_by_rubric(judge: Judge, reading: Reading, llm: Llm) -> tuple[Verdict, Usage]:
    examination = Examination(judge, reading, llm)
    try:
        verdict = await examination.verdict()
    except ModelFailure as failure:
        verdict = Verdict(judge=judge.name, result=Result.ERROR, engine=Engine.MODEL, reason=str(failure))
    return verdict, examination.questioner.spent


def estimate_tokens(judge: Judge, run: Run) -> Usage:
    """About what grading this run takes when every window is read once. `prices.cost` turns it into dollars."""
    if judge.check == broken_rule.NAME:
        return estimate_rule_tokens(judge, Reading(run))
    prompts = prompts_for(judge, Reading(run), Transcript(run), WINDOW_CHARACTERS).texts
    preamble = instructions_for(judge) + json.dumps(schema_for(judge).model_json_schema())
    size = sum(len((preamble + prompt).encode()) for prompt in prompts)
    return Usage(input_tokens=round(size / BYTES_PER_TOKEN), output_tokens=ANSWER_TOKENS * len(prompts))
