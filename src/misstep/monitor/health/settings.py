"""When a session counts as complete, and what is done about it unasked."""

from pydantic import Field

from misstep.infra.store.preferences import Preference
from misstep.judging.grading.managed import DEFAULT_SHARE
from misstep.wire.shapes import Request

LONGEST_IDLE_MINUTES = 30 * 24 * 60


class ReportSettings(Request):
    idle_minutes: int = Field(
        30, ge=1, le=LONGEST_IDLE_MINUTES, description="With no new turn for this long, a session is complete."
    )
    model_share: float = Field(
        DEFAULT_SHARE, ge=0, le=1, description="Of complete sessions, those that a model reads, if one is set."
    )
    automatic: bool = Field(True, description="Report on every session. Otherwise only on those that someone opens.")


REPORTS = Preference("reports", ReportSettings)
