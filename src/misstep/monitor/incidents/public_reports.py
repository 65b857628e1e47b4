"""An incident's report for people with no account. It is frozen at its preview, and its link is its only key."""

import hashlib
import secrets
from datetime import datetime, timedelta
from typing import Literal

import sqlalchemy as sa
from pydantic import Field

from misstep.infra.clock import day_number
from misstep.infra.stats import Rate
from misstep.infra.store.transaction import Row, Tx
from misstep.monitor.behaviors.catalog import get_behavior
from misstep.monitor.behaviors.examples import Example, typical_examples
from misstep.monitor.behaviors.occurrences import DayShare, occurrences_of
from misstep.monitor.incidents.lifecycle import IncidentRef, IncidentStatus, add_to_timeline
from misstep.monitor.incidents.segmentation.explorer import Segmentation, segment
from misstep.monitor.incidents.tables import Happening, public_report_quotes, public_reports
from misstep.monitor.incidents.views import period_of, view_of
from misstep.wire.errors import Conflict, InvalidInput, NotFound
from misstep.wire.shapes import Request, Shape

TOKEN_BYTES = 32
PREVIEW_LIFE = timedelta(days=1)  # an older one is stale, and is cleared away
MOST_DAYS = 90  # in the chart


class Disclosure(Request):
    """What a report tells besides the name, the counts and the chart."""

    message: str | None = Field(None, max_length=5_000, description="Your own words, shown at the top.")
    agent_name: bool = Field(False, description="Name the agent.")
    concentration: bool = Field(True, description="Say which version, model or attribute value stands out.")
    quotes: bool = Field(False, description="Quote runs. A quote may hold a customer's data.")


class Concentration(Shape):
    sentence: str
    rate: Rate
    rest: Rate
    among_callers_of: str | None


class PublicQuote(Shape):
    said: str
    shown: str | None = Field(description="What contradicts it.")


class PublicReport(Shape):
    """All that an outsider sees. It holds no id, no address and no colleague's name."""

    title: str
    message: str | None
    agent: str | None
    status: IncidentStatus
    run_count: int
    session_count: int
    began_at: datetime
    last_seen: datetime | None
    acknowledged_at: datetime | None
    resolved_at: datetime | None
    by_day: list[DayShare]
    concentration: Concentration | None
    quotes: list[PublicQuote]
    written_at: datetime


class ReportLink(Shape):
    id: int
    incident_id: int
    status: Literal["preview", "live", "expired", "revoked"]
    author: str
    created_at: datetime
    expires_at: datetime | None


def write_preview(tx: Tx, incident: IncidentRef, disclosure: Disclosure, *, author: str) -> int:
    stale = public_reports.c.token_hash.is_(None) & (public_reports.c.created_at < tx.now - PREVIEW_LIFE)
    tx.execute(public_reports.delete().where(stale))
    content = _compose(tx, incident, disclosure).model_dump_json()
    report_id = tx.add(public_reports, incident_id=incident.id, content=content, author=author, created_at=tx.now)
    examples = typical_examples(tx, incident.behavior_id, period_of(incident)) if disclosure.quotes else []
    rows = [{"report_id": report_id, **_quote(example)} for example in examples if example.evidence]
    tx.execute_many(public_report_quotes.insert(), rows)
    return report_id


def publish(tx: Tx, link: ReportLink, expires_at: datetime | None, *, author: str) -> str:
    """Returns the token, which is stored nowhere."""
    if expires_at and expires_at <= tx.now:
        raise InvalidInput('"expires_at" has passed. Choose a later time, or leave it out for a link that stays.')
    token = secrets.token_urlsafe(TOKEN_BYTES)
    unpublished = public_reports.update().where(public_reports.c.id == link.id, public_reports.c.token_hash.is_(None))
    if not tx.execute(unpublished.values(token_hash=_hashed(token), expires_at=expires_at, author=author)).rowcount:
        raise Conflict("This report has a link already, which was shown once. Preview a new report for a new link.")
    text = "Published a public report" + (f", until {expires_at:%Y-%m-%d %H:%M} UTC" if expires_at else "")
    add_to_timeline(tx, link.incident_id, Happening.SHARED, text, author=author)
    return token


def revoke(tx: Tx, link: ReportLink, *, author: str) -> None:
    if link.status == "preview":
        raise Conflict("This report is only a preview. It has no link to revoke.")
    if link.status != "revoked":
        tx.execute(public_reports.update().where(public_reports.c.id == link.id).values(revoked_at=tx.now))
        add_to_timeline(tx, link.incident_id, Happening.UNSHARED, "Revoked a public report", author=author)


def get_link(tx: Tx, report_id: int) -> ReportLink:
    if row := tx.first(public_reports.select().where(public_reports.c.id == report_id)):
        return _link(row, tx.now)
    raise NotFound(f"There is no report {report_id}. A preview is kept for a day.")


def links_of(tx: Tx, incident_id: int) -> list[ReportLink]:
    published = public_reports.select().where(
        public_reports.c.incident_id == incident_id, public_reports.c.token_hash.is_not(None)
    )
    return [_link(row, tx.now) for row in tx.all(published.order_by(public_reports.c.id.desc()))]


def content_of(tx: Tx, report_id: int) -> PublicReport:
    content = tx.scalar(sa.select(public_reports.c.content).where(public_reports.c.id == report_id))
    quoted = public_report_quotes.select().where(public_report_quotes.c.report_id == report_id)
    quotes = [PublicQuote.model_validate(row) for row in tx.all(quoted.order_by(public_report_quotes.c.run_number))]
    return PublicReport.model_validate_json(content).model_copy(update={"quotes": quotes})


def open_link(tx: Tx, token: str) -> PublicReport:
    """A wrong, an expired and a revoked link get the same answer."""
    row = tx.first(public_reports.select().where(public_reports.c.token_hash == _hashed(token)))
    if row is None or _link(row, tx.now).status != "live":
        raise NotFound("This report is not available. Its link may have expired or been revoked.")
    return content_of(tx, row.id)


def _compose(tx: Tx, incident: IncidentRef, disclosure: Disclosure) -> PublicReport:
    view, behavior = view_of(tx, incident), get_behavior(tx, incident.behavior_id)
    period, last = period_of(incident, with_baseline=True), day_number(incident.resolved_at or tx.now)
    days = range(min(last, max(day_number(period.since), last - MOST_DAYS + 1)), last + 1)
    return PublicReport(
        title=view.name,
        message=disclosure.message,
        agent=view.agent if disclosure.agent_name else None,
        status=view.status,
        run_count=view.run_count,
        session_count=view.session_count,
        began_at=view.began_at,
        last_seen=view.last_seen,
        acknowledged_at=view.acknowledged_at,
        resolved_at=view.resolved_at,
        by_day=occurrences_of(tx, behavior, period, days, None).by_day,
        concentration=_concentration(segment(tx, behavior, period)) if disclosure.concentration else None,
        quotes=[],
        written_at=tx.now,
    )


def _concentration(found: Segmentation) -> Concentration | None:
    if (culprit := found.culprit) is None:
        return None
    return Concentration(
        sentence=culprit.sentence, rate=culprit.rate, rest=culprit.rest, among_callers_of=found.among_callers_of
    )


def _quote(example: Example) -> dict[str, object]:
    said, *others = example.evidence
    return {"run_number": example.run_number, "said": said.quote, "shown": others[0].quote if others else None}


def _link(row: Row, now: datetime) -> ReportLink:
    expired = row.expires_at is not None and row.expires_at <= now
    status = "preview" if not row.token_hash else "revoked" if row.revoked_at else "expired" if expired else "live"
    return ReportLink.model_validate({**row._mapping, "status": status})


def _hashed(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
