from datetime import timedelta

import pytest
from standardwebhooks.webhooks import Webhook

from misstep.accounts.callers import Caller, Role
from misstep.fronts.registry import declared_in
from misstep.monitor.alerts.delivery.outbox import AT_ONCE, WAITS
from misstep.monitor.alerts.tables import AlertKind
from misstep.operations import delivery
from misstep.operations.operation import Call
from misstep.wire.errors import Conflict, Forbidden, InvalidInput
from tests.support.alerts import ring
from tests.support.receivers import Answer, MailReceiver, WebhookReceiver
from tests.support.server import ProcessServer, wait_for


def hook(call, receiver, **fields):
    return call(
        delivery.add_destination, **{"channel": "webhook", "url": receiver.url, "kinds": ["recurrence"], **fields}
    )


def log(call):
    return [(one.status, one.attempts) for one in call(delivery.list_deliveries).items]


def test_an_alert_reaches_each_channel_with_its_link(call, installation, settle):
    with WebhookReceiver() as webhook, WebhookReceiver() as chat, MailReceiver() as mail:
        call(delivery.set_messages, public_address="https://example.com/misstep/")
        call(delivery.set_mail_server, **mail.settings)
        secret = hook(call, webhook).secret
        hook(call, chat, channel="slack")
        call(delivery.add_destination, channel="email", recipients=["a@example.com", "b@example.com"])
        alert = ring(installation)
        settle()
    link = "https://example.com/misstep/behaviors/1"
    signed = Webhook(secret).verify(webhook.received[0].body, webhook.received[0].headers)
    assert (signed["type"], signed["url"], signed["data"]) == ("alert.recurrence", link, alert.model_dump(mode="json"))
    assert chat.received[0].json["text"] == f"*It is back*\nsupport: In 3 runs.\n<{link}|Open in Misstep>"
    (letter,) = mail.received
    assert (letter["subject"], letter.recipients) == ("[support] It is back", ["a@example.com", "b@example.com"])
    assert all(link in letter.get_body(form).get_content() for form in ("plain", "html"))
    assert log(call) == [("delivered", 1)] * 3


@pytest.mark.parametrize(
    ("limits", "titles"),
    [
        ({"kinds": []}, ["support", "billing", "spend"]),
        ({"kinds": [], "agents": ["billing"]}, ["billing"]),
        ({"kinds": ["spend", "digest"]}, ["spend"]),
        ({"enabled": False}, []),
    ],
)
def test_a_destination_gets_only_its_agents_and_kinds(call, installation, settle, limits, titles):
    with WebhookReceiver() as receiver:
        hook(call, receiver, **limits)
        ring(installation, "1", title="support")
        ring(installation, "2", title="billing", agent="billing")
        ring(installation, "3", title="spend", agent=None, kind=AlertKind.SPEND)
        settle()
    assert [request.json["data"]["title"] for request in receiver.received] == titles


def test_tries_back_off_under_one_id_then_end_and_can_be_made_again(call, installation, settle, clock):
    with WebhookReceiver(Answer(503)) as receiver:
        hook(call, receiver)
        ring(installation)
        for tries, wait in enumerate(WAITS, 1):
            settle()
            clock.advance(wait - timedelta(seconds=1))
            settle()
            assert log(call) == [("pending", tries)]
            clock.advance(timedelta(seconds=1))
        settle()
        assert log(call) == [("failed", len(WAITS) + 1)]
        receiver.answers = [Answer()]
        retried = call(delivery.retry_delivery, id=call(delivery.list_deliveries).items[0].id)
        settle()
    assert log(call) == [("delivered", len(WAITS) + 2)]
    assert {(one.headers["webhook-id"], one.body) for one in receiver.received} == {
        (retried.message_id, receiver.received[0].body)
    }
    with pytest.raises(Conflict):
        call(delivery.retry_delivery, id=retried.id)


def test_mail_is_retried_under_one_id(call, installation, settle, clock):
    with MailReceiver("451 Greylisted") as mail:
        call(delivery.set_mail_server, **mail.settings)
        call(delivery.add_destination, channel="email", recipients=["a@example.com"], kinds=["recurrence"])
        ring(installation)
        settle()
        clock.advance(WAITS[0])
        settle()
    assert log(call) == [("delivered", 2)]
    assert mail.received[0]["message-id"] == mail.received[1]["message-id"]


def test_retry_after_holds_back_everything_for_that_destination(call, installation, settle, clock):
    with WebhookReceiver(Answer(429, {"retry-after": 600}), Answer()) as receiver:
        hook(call, receiver)
        ring(installation, "1")
        settle()
        clock.advance(timedelta(seconds=599))
        ring(installation, "2")
        settle()
        assert len(receiver.received) == 1
        clock.advance(timedelta(seconds=1))
        settle()
    assert log(call) == [("delivered", 1), ("delivered", 2)]


def test_a_refused_message_is_not_retried_and_holds_up_no_other(call, installation, settle):
    with WebhookReceiver(Answer(400), Answer(500), Answer()) as receiver:
        hook(call, receiver)
        for key in "123":
            ring(installation, key)
        settle()
    assert log(call) == [("delivered", 1), ("pending", 1), ("failed", 1)]


def test_what_waits_goes_to_a_mended_address_at_once_but_not_while_it_is_paused(call, installation, settle):
    with WebhookReceiver(Answer(502)) as broken, WebhookReceiver() as mended:
        destination = hook(call, broken)
        ring(installation)
        settle()
        call(delivery.edit_destination, id=destination.id, url=mended.url, enabled=False)
        settle()
        assert mended.received == []
        call(delivery.edit_destination, id=destination.id, enabled=True)
        settle()
    assert log(call) == [("delivered", 2)]


def test_deleting_a_destination_drops_what_waits_for_it(call, installation, settle):
    with WebhookReceiver() as receiver:
        destination = hook(call, receiver)
        ring(installation)
        call(delivery.delete_destination, id=destination.id)
        settle()
    assert (receiver.received, log(call)) == ([], [])


def test_a_later_worker_sends_what_is_owed_and_a_stalled_destination_holds_up_no_other(call, installation, settings):
    count = AT_ONCE + 2
    with WebhookReceiver(Answer(stalls=True)) as stalled, WebhookReceiver() as prompt:
        slow = hook(call, stalled)
        hook(call, prompt)
        for key in range(count):
            ring(installation, str(key))
        with ProcessServer(settings):
            wait_for(lambda: len(prompt.received) == count and stalled.received)
            assert sum(one.attempts for one in call(delivery.list_deliveries, destination=slow.id).items) < AT_ONCE
            stalled.release.set()
            wait_for(lambda: {status for status, _ in log(call)} == {"delivered"})
    assert len(prompt.received) == count


def test_a_test_is_sent_at_once_logged_and_never_retried(call, settle, clock):
    with WebhookReceiver(Answer(500, body=b"Broken"), Answer()) as receiver:
        destination = hook(call, receiver)
        tests = [call(delivery.try_destination, id=destination.id) for _ in range(2)]
        clock.advance(timedelta(hours=1))
        settle()
    assert [(test.status, test.detail) for test in tests] == [("failed", "HTTP 500: Broken"), ("delivered", "HTTP 200")]
    assert [request.json["type"] for request in receiver.received] == ["test", "test"]
    assert call(delivery.list_destinations).items[0].last_status == "delivered"


def test_secrets_are_shown_once_or_never(call, server):
    with WebhookReceiver() as receiver, MailReceiver(login=("me", "hunter2")) as mail:
        first = hook(call, receiver)
        second = call(delivery.replace_destination_secret, id=first.id)
        call(delivery.set_mail_server, **mail.settings, username="me", password="hunter2")
        call(delivery.try_destination, id=first.id)
    Webhook(second.secret).verify(receiver.received[0].body, receiver.received[0].headers)
    paths = ["/api/v1/destinations", "/api/v1/deliveries", "/api/v1/settings/delivery", "/settings", "/deliveries"]
    shown = "".join(server.client.get(path).raise_for_status().text for path in paths)
    assert first.secret != second.secret
    assert not [secret for secret in (first.secret, second.secret, "T0KEN", "hunter2") if secret in shown]


def test_a_saved_mail_password_is_kept_only_for_the_same_server(call):
    with MailReceiver(login=("me", "hunter2")) as mail:
        call(delivery.set_mail_server, **mail.settings, username="me", password="hunter2")
        call(delivery.set_mail_server, **mail.settings | {"sender": "alerts@example.com"}, username="me")
        destination = call(delivery.add_destination, channel="email", recipients=["a@example.com"])
        assert call(delivery.try_destination, id=destination.id).status == "delivered"
    with pytest.raises(InvalidInput, match="Give the password"):
        call(delivery.set_mail_server, **mail.settings | {"host": "localhost"}, username="me")
    call(delivery.forget_mail_server)
    assert call(delivery.try_destination, id=destination.id).detail == "No mail server is set."


@pytest.mark.sqlite_only
def test_only_an_admin_sees_or_sets_destinations(installation):
    editor = Call(installation, Caller(name="key", role=Role.EDITOR))
    for operation in set(declared_in(delivery)) - {delivery.preview_digest}:
        with pytest.raises(Forbidden):
            editor(operation)


@pytest.mark.sqlite_only
@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"channel": "webhook"}, 'takes a "url"'),
        ({"channel": "slack", "url": "hooks.example.com/x"}, "whole address"),
        ({"channel": "email"}, 'takes "recipients"'),
        ({"channel": "email", "recipients": ["team"]}, "not a mail address"),
        ({"channel": "email", "recipients": ["team@example.com"]}, "mail server first"),
    ],
)
def test_a_destination_that_cannot_work_is_refused(call, fields, cause):
    with pytest.raises((InvalidInput, Conflict), match=cause):
        call(delivery.add_destination, **fields)
