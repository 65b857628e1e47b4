import re
from datetime import timedelta

import pytest

from misstep.accounts.callers import Caller, Role
from misstep.monitor.incidents import tables
from misstep.operations import public_reports as reports
from misstep.operations.incidents import get_incident, list_incidents
from misstep.operations.operation import Call
from misstep.runs.tables import runs
from misstep.wire.errors import Conflict, Forbidden, InvalidInput, NotFound
from tests.support.faults import tool_lines


@pytest.fixture
def incident(call, send):
    send(*tool_lines(3))
    return call(list_incidents).items[0]


def publish(call, preview, **fields):
    return call(reports.publish_public_report, id=preview.id, **fields).path.rpartition("/")[2]


def test_the_link_shows_what_the_preview_showed_whatever_happens_later(call, send, incident, installation):
    preview = call(reports.preview_public_report, id=incident.id, message="We are on it.", quotes=True)
    send(*tool_lines(2))
    token = publish(call, preview)
    assert call(reports.open_public_report, token=token) == preview.content
    assert (preview.content.run_count, len(preview.content.quotes), len(token) >= 43) == (3, 3, True)
    with installation.read() as tx:
        assert token not in str(tx.all(tables.public_reports.select()))
    with pytest.raises(Conflict, match="has a link already"):
        publish(call, preview)


def test_by_default_it_holds_no_run_text_and_no_names(call, incident):
    content = call(reports.preview_public_report, id=incident.id).content.model_dump_json()
    assert not re.search(r"A-\d|support|local|[0-9a-f]{32}", content)


def test_a_quote_goes_with_its_run(call, incident, installation):
    token = publish(call, call(reports.preview_public_report, id=incident.id, quotes=True))
    with installation.write() as tx:
        tx.execute(runs.delete())
    assert call(reports.open_public_report, token=token).quotes == []


def test_expired_revoked_and_wrong_links_look_alike(call, incident, clock):
    expiring, revoked = (call(reports.preview_public_report, id=incident.id) for _ in range(2))
    with pytest.raises(InvalidInput, match="has passed"):
        publish(call, expiring, expires_at=clock.now)
    tokens = [publish(call, expiring, expires_at=clock.now + timedelta(days=1)), publish(call, revoked)]
    assert all(call(reports.open_public_report, token=token) for token in tokens)
    call(reports.revoke_public_report, id=revoked.id)
    clock.advance(timedelta(days=1))
    for token in [*tokens, "wrong", ""]:
        with pytest.raises(NotFound, match="not available"):
            call(reports.open_public_report, token=token)
    assert [link.status for link in call(reports.list_public_reports, id=incident.id).items] == ["revoked", "expired"]
    assert [entry.what for entry in call(get_incident, id=incident.id).timeline][1:] == ["shared", "shared", "unshared"]


def test_a_limited_key_cannot_reach_another_agents_reports(call, incident, installation):
    preview = call(reports.preview_public_report, id=incident.id)
    limited = Call(installation, Caller(name="key", role=Role.ADMIN, agents=frozenset({"sales"})))
    for operation in (reports.get_public_report, reports.publish_public_report, reports.revoke_public_report):
        with pytest.raises(Forbidden):
            limited(operation, id=preview.id)
    with pytest.raises(Forbidden):
        limited(reports.preview_public_report, id=incident.id)
