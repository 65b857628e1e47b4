"""A handoff as text to paste into a coding agent."""

from collections.abc import Sequence
from difflib import unified_diff

from misstep.infra.llm.prompts import fence, fill, load_prompt
from misstep.judging.evidence.quotes import Evidence
from misstep.repair.fixes.draft import Handoff
from misstep.repair.fixes.records import FixRef
from misstep.wire.replay import Expectation
from misstep.wire.shapes import Shape
from misstep.wire.text import shorten
from misstep.wire.wording import counted

RUNS_QUOTED = 3
QUOTE_CHARACTERS = 300


class PredictedRun(Shape):
    id: str
    expectation: Expectation
    request: str | None
    reason: str | None = None
    evidence: list[Evidence] = []  # noqa: RUF012 (Pydantic copies it)


def handoff_text(fix: FixRef, handoff: Handoff, agent: str, failing: Sequence[PredictedRun]) -> str:
    """Whatever a run wrote is fenced, since a model will read this too."""
    rate = fix.prediction.baseline.rate
    seen = f"{rate.count:,} of {rate.total:,} graded runs" if rate.count else counted(fix.draft.support, "session")
    about = [fix.title, f"Seen in {seen} of {agent}.", *fix.reasons]
    diff = _prompt_diff(fix.draft.recorded_prompt or "", fix.draft.new_prompt) if fix.draft.new_prompt else ""
    return fill(
        load_prompt(__package__, "handoff"),
        id=str(fix.id),
        about=fence("\n".join(about)),
        evidence=fence("\n\n".join(map(_quoted, failing[:RUNS_QUOTED])) or "The failing runs have been deleted."),
        change=f"{handoff.change}\n\nApply this to the system prompt:\n\n{diff}" if diff else handoff.change,
        where=handoff.where or "Start from the tools that the evidence names.",
        check=load_prompt(__package__, "check_version" if fix.draft.versioned else "check_sessions").strip(),
        judge=fix.target.judge,
    )


def _quoted(run: PredictedRun) -> str:
    quotes = [f'Quote: "{shorten(one.quote, QUOTE_CHARACTERS)}"' for one in run.evidence]
    return "\n".join([f"Run {run.id}", f"Request: {run.request or 'not recorded'}", f"Why: {run.reason}", *quotes])


def _prompt_diff(before: str, after: str) -> str:
    lines = unified_diff(before.splitlines(), after.splitlines(), "recorded", "proposed", lineterm="", n=2)
    return "\n".join(f"    {line}" for line in lines)
