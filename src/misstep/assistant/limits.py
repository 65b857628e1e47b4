"""How far one answer may go."""

from pydantic import Field

from misstep.assistant.shapes import Mode
from misstep.infra.store.preferences import Preference
from misstep.wire.shapes import Request

# A dry run has a model read runs with no approval, and its cost is known only afterwards, so each is kept small.
DRY_RUNS = 3  # in one answer
DRY_RUN_RUNS = 20
FRUITLESS_MOVES = 3  # in a row, in which every call failed or was a repeat


class AnswerLimits(Request):
    rounds: int = Field(ge=1, le=100, description="Times that the model may call tools before it has to answer.")
    calls: int = Field(ge=1, le=500, description="Tool calls in all.")
    dollars: float = Field(gt=0, le=1_000, description="Once this is spent, the model has to answer.")


class AssistantLimits(Request):
    deep_research: AnswerLimits = AnswerLimits(rounds=16, calls=48, dollars=1)
    # A second round lets it mend a wrong call, or read what the first one found.
    fast: AnswerLimits = AnswerLimits(rounds=2, calls=5, dollars=0.1)

    def of(self, mode: Mode) -> AnswerLimits:
        return self.fast if mode is Mode.FAST else self.deep_research


LIMITS = Preference("assistant", AssistantLimits)
