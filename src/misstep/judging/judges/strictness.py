"""Strictness: how closely an agent kept to its own instructions, from 0 to 100, and whose score counts."""

from dataclasses import dataclass, replace
from typing import Literal

from misstep.infra.llm.client import Llm
from misstep.infra.llm.prompts import load_prompt
from misstep.judging.evidence.joining import as_one_run
from misstep.judging.evidence.reading import Reading
from misstep.judging.judges.judge import Judge
from misstep.judging.judges.model import grade_with_model
from misstep.judging.judges.verdict import Verdict
from misstep.judging.rules.results import RuleReport
from misstep.runs.model import Run
from misstep.wire.vocabulary import Engine, Result

STRICTNESS = Judge.model_validate(
    {
        "name": "strictness",
        "description": "How closely the agent kept to its own instructions, from 0 to 100.",
        "rubric": load_prompt(__package__, "strictness"),
        "result": "number",
    }
)


@dataclass(frozen=True, kw_only=True)
class Strictness:
    from_rules: int | None  # None: no rule was counted
    from_evaluator: int | None  # None: no model read the conversation, or it could not tell
    used: Literal["rules", "evaluator"] | None  # None: the rules' score is for review only, and there is no other

    @property
    def score(self) -> int | None:
        return self.from_rules if self.used == "rules" else self.from_evaluator


def strictness_of(report: RuleReport | None, evaluator_score: float | None = None) -> Strictness:
    """The rules' score counts, since each point of it has a quote, unless more rules went uncounted than counted."""
    from_rules = report.strictness if report else None
    from_evaluator = None if evaluator_score is None else round(evaluator_score)
    if report and from_rules is not None and not report.for_review_only:
        return Strictness(from_rules=from_rules, from_evaluator=from_evaluator, used="rules")
    used: Literal["evaluator"] | None = None if from_evaluator is None else "evaluator"
    return Strictness(from_rules=from_rules, from_evaluator=from_evaluator, used=used)


async def evaluate_strictness(runs: list[Run], llm: Llm, *, instructions: str | None = None) -> Verdict:
    """The evaluator's verdict on the runs of one conversation. `instructions` stand in for their system prompt."""
    whole = under_instructions(runs, instructions)
    if not whole.system_prompt:
        reason = "The agent's instructions are not recorded. Send its system prompt with the run."
        return Verdict(judge=STRICTNESS.name, result=Result.UNCERTAIN, engine=Engine.MODEL, reason=reason)
    return await grade_with_model(STRICTNESS, Reading(whole), llm)


def under_instructions(runs: list[Run], instructions: str | None = None) -> Run:
    """The conversation as the evaluator reads it."""
    whole = as_one_run(runs) if runs[1:] else runs[0]
    return replace(whole, system_prompt=instructions or whole.system_prompt)
