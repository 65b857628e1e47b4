"""Messages that are owed to destinations, and the log of how each went."""

import uuid
from collections.abc import Sequence
from datetime import datetime, timedelta

import sqlalchemy as sa
from pydantic import Field

from misstep.infra.installation import Installation
from misstep.infra.jobs.backlog import Job, Task
from misstep.infra.outbound.attempt import Attempt
from misstep.infra.outbound.mail import Mail, send_mail
from misstep.infra.outbound.webhooks import post_json
from misstep.infra.store.paging import page_of
from misstep.infra.store.transaction import Row, Tx
from misstep.monitor.alerts.delivery.destinations import rest, stored_destination, subscribers
from misstep.monitor.alerts.delivery.messages import Message, as_letter, as_slack, as_webhook
from misstep.monitor.alerts.delivery.settings import address_for_links, mail_server
from misstep.monitor.alerts.delivery.tables import Channel, DeliveryStatus, deliveries, destinations
from misstep.monitor.alerts.inbox import Notice
from misstep.monitor.alerts.raising import AlertRaised
from misstep.wire import links
from misstep.wire.errors import Conflict, NotFound
from misstep.wire.shapes import Number, Page, PageRequest, Shape

# Between tries. Together nearly a day, so a receiver that is down overnight still gets everything.
WAITS = [timedelta(minutes=minutes) for minutes in (0.25, 1, 5, 30, 120, 360, 720)]
LOG_KEPT = timedelta(days=90)
AT_ONCE = 8  # destinations that a worker sends to at a time; each has one message on its way at most

_LOG = sa.select(deliveries, destinations.c.name.label("destination")).join_from(deliveries, destinations)
_TEST = Notice(
    title="A test from Misstep", text="This destination works. Alerts will look like this.", link=links.alerts()
)


class Delivery(Shape):
    id: int
    destination_id: int
    destination: str
    alert_id: int | None
    message_id: str = Field(description="The same in every try.")
    kind: str = Field(description="`alert.KIND`, `digest` or `test`.")
    title: str
    status: DeliveryStatus
    attempts: int
    detail: str | None = Field(description="How the last try went.")
    attempted_at: datetime | None
    due_at: datetime | None = Field(description="Of the next try.")
    created_at: datetime


class DeliveryFilter(PageRequest):
    destination: Number | None = Field(None, description="A destination's id.")
    alert: Number | None = Field(None, description="An alert's id.")
    status: DeliveryStatus | None = None


def queue_alert(tx: Tx, event: AlertRaised) -> None:
    alert = event.alert
    message = Message(type=f"alert.{alert.kind}", timestamp=alert.created_at, data=alert)
    for destination in subscribers(tx, alert.kind):
        if not destination.agents or alert.agent in destination.agents:
            queue(tx, destination.id, message, key=f"alert:{alert.id}", alert_id=alert.id)


def queue(tx: Tx, destination_id: int, message: Message, *, key: str, alert_id: int | None = None) -> None:
    """A destination gets one message for a key, however often it is queued."""
    lock_outbox(tx)
    if _exists(tx, destination_id):
        row = _new_row(tx, destination_id, message) | {"key": key, "alert_id": alert_id, "due_at": tx.now}
        tx.execute(tx.insert(deliveries).values(row).on_conflict_do_nothing())
        _schedule(tx, destination_id)


def was_queued(tx: Tx, destination_id: int, key: str) -> bool:
    return bool(tx.count(deliveries, deliveries.c.destination_id == destination_id, deliveries.c.key == key))


def lock_outbox(tx: Tx) -> None:
    """Held by whoever changes what is owed, or to whom, so that no message is left without a task."""
    tx.lock("outbox")


def hurry(tx: Tx, destination_id: int) -> None:
    """Try what waits for this destination now, since it has just been mended."""
    _update(tx, _waiting_for(destination_id), due_at=tx.now)
    _schedule(tx, destination_id)


def retry(tx: Tx, delivery_id: int) -> Delivery:
    lock_outbox(tx)
    delivery = _get(tx, delivery_id)
    if delivery.status is DeliveryStatus.DELIVERED:
        raise Conflict("This message has been delivered.")
    _update(tx, deliveries.c.id == delivery_id, status=DeliveryStatus.PENDING, due_at=tx.now)
    _schedule(tx, delivery.destination_id)
    return _get(tx, delivery_id)


def send_test(installation: Installation, destination_id: int) -> Delivery:
    """One try, at once, whose result is logged like any other."""
    with installation.write() as tx:
        destination = stored_destination(tx, destination_id)
        row = _new_row(tx, destination_id, Message(type="test", timestamp=tx.now, data=_TEST))
        added = deliveries.insert().values(row | {"key": row["message_id"], "status": DeliveryStatus.FAILED})
        delivery = tx.execute(added.returning(deliveries)).one()
    attempt = _send(installation, destination, delivery)
    with installation.write() as tx:
        _note(tx, delivery, attempt, wait=None)
        return _get(tx, delivery.id)


def list_deliveries(tx: Tx, wanted: DeliveryFilter) -> Page[Delivery]:
    given = {"destination_id": wanted.destination, "alert_id": wanted.alert, "status": wanted.status}
    query = _LOG.where(*(deliveries.c[name] == value for name, value in given.items() if value is not None))
    rows, cursor = page_of(tx, query, [deliveries.c.id], wanted)
    return Page(items=[Delivery.model_validate(row) for row in rows], next_cursor=cursor)


def forget_old(tx: Tx) -> None:
    tx.execute(deliveries.delete().where(deliveries.c.created_at < tx.now - LOG_KEPT))


def _get(tx: Tx, delivery_id: int) -> Delivery:
    if row := tx.first(_LOG.where(deliveries.c.id == delivery_id)):
        return Delivery.model_validate(row)
    raise NotFound(f"There is no delivery {delivery_id}. The log keeps {LOG_KEPT.days} days.")


def _new_row(tx: Tx, destination_id: int, message: Message) -> dict[str, object]:
    return {
        "destination_id": destination_id,
        "message_id": f"msg_{uuid.uuid4().hex}",
        "kind": message.type,
        "title": message.title,
        "content": message.model_dump_json(),
        "status": DeliveryStatus.PENDING,
        "attempts": 0,
        "created_at": tx.now,
    }


def _exists(tx: Tx, destination_id: int) -> bool:
    return bool(tx.count(destinations, destinations.c.id == destination_id))


def _waiting_for(destination_id: int) -> sa.ColumnElement[bool]:
    return (deliveries.c.destination_id == destination_id) & deliveries.c.due_at.is_not(None)


def _update(tx: Tx, chosen: sa.ColumnElement[bool], **values: object) -> None:
    tx.execute(deliveries.update().where(chosen).values(values))


def _next(tx: Tx, destination_id: int) -> tuple[Row, datetime] | None:
    """The message whose turn it is, and when."""
    query = _LOG.add_columns(destinations.c.resting_until).where(_waiting_for(destination_id), destinations.c.enabled)
    row = tx.first(query.order_by(deliveries.c.due_at, deliveries.c.id).limit(1))
    return None if row is None else (row, max(row.due_at, row.resting_until or row.due_at))


def _schedule(tx: Tx, destination_id: int) -> None:
    if waiting := _next(tx, destination_id):
        DELIVER.add(tx, [destination_id], at=waiting[1])


def _deliver(installation: Installation, batch: Sequence[Task]) -> None:
    """A task is a destination's turn, so one that is slow can hold one thread and no more."""
    (task,) = batch
    destination_id = int(task.key)
    with installation.read() as tx:
        waiting = _next(tx, destination_id)
        due = (stored_destination(tx, destination_id), waiting[0]) if waiting and waiting[1] <= tx.now else None
    attempt = _send(installation, *due) if due else None
    with installation.write() as tx:
        lock_outbox(tx)
        if due and attempt:
            _note(tx, due[1], attempt, wait=_wait_after(attempt, due[1].attempts))
        _schedule(tx, destination_id)


def _wait_after(attempt: Attempt, earlier_tries: int) -> timedelta | None:
    if not attempt.retryable or earlier_tries >= len(WAITS):
        return None
    return max(WAITS[earlier_tries], attempt.retry_after or timedelta())


def _note(tx: Tx, delivery: Row, attempt: Attempt, *, wait: timedelta | None) -> None:
    unsent = DeliveryStatus.PENDING if wait else DeliveryStatus.FAILED
    _update(
        tx,
        deliveries.c.id == delivery.id,
        status=DeliveryStatus.DELIVERED if attempt.accepted else unsent,
        attempts=delivery.attempts + 1,
        attempted_at=tx.now,
        due_at=tx.now + wait if wait else None,
        detail=attempt.detail,
    )
    if attempt.retry_after:
        rest(tx, delivery.destination_id, tx.now + attempt.retry_after)


def _send(installation: Installation, destination: Row, delivery: Row) -> Attempt:
    with installation.read() as tx:
        address, server = address_for_links(tx), mail_server(tx)
    message = Message.model_validate_json(delivery.content)
    if destination.channel is not Channel.EMAIL:
        body = (as_slack if destination.channel is Channel.SLACK else as_webhook)(message, address)
        return post_json(destination.url, body, message_id=delivery.message_id, secret=destination.secret)
    if server is None:
        return Attempt(accepted=False, retryable=True, detail="No mail server is set.")
    letter = as_letter(message, address)
    return send_mail(server, Mail(message_id=delivery.message_id, to=destination.recipients, **dict(letter)))


DELIVER = Job(name="deliver", run=_deliver, concurrency=AT_ONCE)
