"""Sessions: the runs of one conversation, and its diagnostic report."""

from pydantic import Field

from misstep.accounts.callers import Role
from misstep.infra.store.paging import page_of_list
from misstep.infra.store.transaction import Tx
from misstep.monitor.health import by_model, upkeep
from misstep.monitor.health.reports import SessionReport, report_of
from misstep.monitor.health.sessions import SessionKey
from misstep.monitor.health.settings import REPORTS, ReportSettings
from misstep.monitor.search.filters import Value
from misstep.monitor.search.sessions import SessionQuery, SessionSummary, find_sessions
from misstep.monitor.search.transcript import Transcript, transcript_of
from misstep.operations.operation import Call, Effect, operation
from misstep.runs.loading import RunRef, find_ref, load_runs, session_refs
from misstep.runs.packing import indexed
from misstep.wire.errors import InvalidInput, NotFound
from misstep.wire.shapes import Name, Page, PageRequest, Request
from misstep.wire.text import shorten
from misstep.wire.vocabulary import Traffic


class OneSession(Request):
    id: Value = Field(description="The session's id, or that of a run with no session.")
    agent: Name | None = Field(None, description="Needed where two agents have a session with this id.")


class SessionRuns(OneSession, PageRequest):
    limit: int = Field(20, ge=1, le=100, description="The most runs to return.")


class SessionTurns(Page[Transcript]):
    id: str
    agent: str
    runs: int = Field(description="In the whole session.")


@operation("GET /sessions", Effect.READ, Role.VIEWER)
def list_sessions(call: Call, request: SessionQuery) -> Page[SessionSummary]:
    """List the sessions of live runs, the most recently active first, or the least healthy."""
    with call.read() as tx:
        return find_sessions(tx, call.agent_ids(tx, request.agent), request)


@operation("GET /sessions/{id}", Effect.READ, Role.VIEWER)
def get_session(call: Call, request: OneSession) -> SessionReport:
    """Read a session's diagnostic report: health score, summary, findings with quotes, and recommendations."""
    return report_of(call.installation, _key_of(call, request))


@operation("POST /sessions/{id}/report", Effect.WRITE, Role.EDITOR)
def renew_report(call: Call, request: OneSession) -> SessionReport:
    """Make a session's report again, with today's checks and rules. This also replaces one that has expired."""
    return report_of(call.installation, _key_of(call, request), anew=True)


@operation("POST /sessions/{id}/assess", Effect.WRITE, Role.EDITOR)
def assess_session(call: Call, request: OneSession) -> SessionReport:
    """Have the model read a session for the patterns that code sees only in part. It counts toward the spend cap."""
    return by_model.read_on_request(call.installation, _key_of(call, request))


@operation("GET /settings/reports", Effect.READ, Role.VIEWER)
def get_report_settings(call: Call, request: Request) -> ReportSettings:
    """Read when a session is complete, and which sessions are reported on unasked."""
    with call.read() as tx:
        return REPORTS.get(tx)


@operation("PUT /settings/reports", Effect.WRITE, Role.ADMIN)
def set_report_settings(call: Call, request: ReportSettings) -> ReportSettings:
    """Set when a session is complete, and which sessions are reported on unasked."""
    with call.write() as tx:
        return upkeep.change_settings(tx, request)


@operation("GET /sessions/{id}/runs", Effect.READ, Role.VIEWER)
def list_session_runs(call: Call, request: SessionRuns) -> SessionTurns:
    """Read a session's runs in order, each with its own steps as they were written."""
    with call.read() as tx:
        refs = reach_session(call, tx, request.id, request.agent)
        page = page_of_list(refs, request)
        loaded = load_runs(tx, page.items)
        items = [transcript_of(tx, ref, loaded[ref.number], with_context=False) for ref in page.items]
    return SessionTurns(
        id=refs[0].session, agent=refs[0].agent, runs=len(refs), items=items, next_cursor=page.next_cursor
    )


def reach_session(call: Call, tx: Tx, session_id: str, agent: str | None) -> list[RunRef]:
    """The session's runs in order. Replays and tests that borrow a live session's id are no part of it."""
    refs = session_refs(tx, indexed(session_id), call.agent(tx, agent).id if agent else None)
    refs = [ref for ref in refs if call.caller.reaches(ref.agent)]
    if not refs:
        raise NotFound(f'There is no session "{shorten(session_id, 80)}". Check its id, and its agent.')
    if len(owners := sorted({ref.agent for ref in refs})) > 1:
        raise InvalidInput(f'Several agents have a session with this id. Give "agent": {", ".join(owners)}.')
    return [ref for ref in refs if ref.traffic is Traffic.LIVE] or refs


def _key_of(call: Call, request: OneSession) -> SessionKey:
    """A run's id also names its session, for the few session ids that an address cannot hold."""
    with call.read() as tx:
        try:
            return SessionKey.of(reach_session(call, tx, request.id, request.agent)[-1])
        except NotFound:
            ref = find_ref(tx, request.id)
            if ref is None or request.agent not in (None, ref.agent) or not call.caller.reaches(ref.agent):
                raise
            return SessionKey.of(ref)
