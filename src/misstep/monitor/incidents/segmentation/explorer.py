"""A behavior's segmentation, and the dimensions that an agent's runs offer."""

from datetime import datetime

from pydantic import Field

from misstep.infra.stats import Rate
from misstep.infra.store.transaction import Tx
from misstep.monitor.behaviors.catalog import BehaviorRef
from misstep.monitor.behaviors.rates import Period
from misstep.monitor.incidents.segmentation.counting import Counts, count_sessions, count_values
from misstep.monitor.incidents.segmentation.ranking import MOST_VALUES, UNSAMPLED, Segment, rank
from misstep.wire.errors import InvalidInput
from misstep.wire.shapes import Shape
from misstep.wire.text import shorten

EXAMPLE_VALUES = 5


class Segmentation(Shape):
    behavior_id: int
    summary: str = Field(description="What stands out, in a sentence, or that nothing does.")
    culprit: Segment | None = Field(description="The slice that stands out most.")
    ranking: list[Segment] = Field(description="The strongest slice of each dimension, the strongest first.")
    dimension: str | None = Field(description="The one asked for, else the strongest.")
    segments: list[Segment] = Field(description=f"That dimension's values: at most {MOST_VALUES}.")
    overall: Rate = Field(description="Sessions with the behavior, of the graded ones.")
    estimated: bool = Field(description="There were so many sessions that the counts are scaled up from a sample.")
    among_callers_of: str | None = Field(description="The fault is about this tool, so only its callers are compared.")
    since: datetime
    until: datetime | None


class Dimension(Shape):
    name: str
    values: int = Field(description="How many different ones the latest runs have.")
    commonest: list[str]


def segment(tx: Tx, behavior: BehaviorRef, period: Period, dimension: str | None = None) -> Segmentation:
    counts = count_sessions(tx, behavior, period)
    if dimension and counts.tallies and dimension not in counts.tallies:
        known = shorten(", ".join(counts.tallies), 500)
        raise InvalidInput(f'No graded run in this window has "{dimension}". Choose from: {known}.')
    ranked = rank(counts.everyone, counts.tallies, counts.weights)
    strongest = {one.dimension: one for one in reversed(ranked)}
    ranking = [one for one in ranked if strongest[one.dimension] is one]
    culprit = ranked[0] if ranked and ranked[0].stands_out else None
    dimension = dimension or (ranked[0].dimension if ranked else None)
    shown = [one for one in ranked if one.dimension == dimension][:MOST_VALUES]
    return Segmentation(
        behavior_id=behavior.id,
        summary=culprit.sentence if culprit else _why_nothing(counts, sum(one.p_value is not None for one in ranking)),
        culprit=culprit,
        ranking=ranking,
        dimension=dimension,
        segments=sorted(shown, key=lambda one: (one.p_value is None, -(one.rate.value or 0), one.value)),
        overall=counts.weights.rate(counts.everyone),
        estimated=counts.weights != UNSAMPLED,
        among_callers_of=counts.tool,
        since=period.since,
        until=period.until,
    )


def dimensions_of(tx: Tx, agent_id: int) -> list[Dimension]:
    return [
        Dimension(name=name, values=len(runs), commonest=[value for value, _ in runs.most_common(EXAMPLE_VALUES)])
        for name, runs in count_values(tx, agent_id).items()
    ]


def _why_nothing(counts: Counts, compared: int) -> str:
    if not counts.everyone.affected:
        return "No graded session in this window shows the behavior"
    if not compared:
        return "Nothing stands out: these sessions are too few, or too alike, to compare"
    return f"Nothing stands out across the {compared} dimension{'s' if compared > 1 else ''} that could be compared"
