"""Where alerts and the weekly digest are sent, and how that went."""

from pydantic import Field

from misstep.accounts.callers import Role
from misstep.infra.outbound.mail import MailServer
from misstep.infra.store.paging import page_of_list
from misstep.monitor.alerts.delivery import destinations, outbox, settings
from misstep.monitor.alerts.delivery.messages import Letter, as_letter
from misstep.monitor.alerts.delivery.weekly import digest_message
from misstep.operations.operation import Call, Effect, operation
from misstep.wire.shapes import Done, Number, Page, PageRequest, Request


class OneDestination(Request):
    id: Number = Field(description="The destination's id.")


class EditDestination(OneDestination, destinations.DestinationChanges):
    pass


class OneDelivery(Request):
    id: Number = Field(description="The delivery's id.")


@operation("GET /destinations", Effect.READ, Role.ADMIN)
def list_destinations(call: Call, request: PageRequest) -> Page[destinations.Destination]:
    """List where alerts are sent, without secrets."""
    with call.read() as tx:
        return page_of_list(destinations.list_destinations(tx), request)


@operation("POST /destinations", Effect.WRITE, Role.ADMIN)
def add_destination(call: Call, request: destinations.NewDestination) -> destinations.DestinationWithSecret:
    """Send alerts and the weekly digest to a signed webhook, a Slack-compatible webhook, or mail addresses."""
    with call.write() as tx:
        return destinations.add_destination(tx, request)


@operation("PATCH /destinations/{id}", Effect.WRITE, Role.ADMIN)
def edit_destination(call: Call, request: EditDestination) -> destinations.Destination:
    """Change or pause a destination. Messages that wait for it are tried again at once."""
    with call.write() as tx:
        outbox.lock_outbox(tx)
        edited = destinations.edit_destination(tx, request.id, request)
        outbox.hurry(tx, edited.id)
        return edited


@operation("DELETE /destinations/{id}", Effect.DESTRUCTIVE, Role.ADMIN)
def delete_destination(call: Call, request: OneDestination) -> Done:
    """Delete a destination, with its log and the messages that wait for it."""
    with call.write() as tx:
        outbox.lock_outbox(tx)
        destinations.delete_destination(tx, request.id)
        return Done()


@operation("POST /destinations/{id}/secret", Effect.DESTRUCTIVE, Role.ADMIN)
def replace_destination_secret(call: Call, request: OneDestination) -> destinations.DestinationWithSecret:
    """Give a signed webhook a new secret. The old one stops at once."""
    with call.write() as tx:
        return destinations.replace_secret(tx, request.id)


@operation("POST /destinations/{id}/test", Effect.WRITE, Role.ADMIN)
def try_destination(call: Call, request: OneDestination) -> outbox.Delivery:
    """Send a test message now, and say how it went."""
    return outbox.send_test(call.installation, request.id)


@operation("GET /deliveries", Effect.READ, Role.ADMIN)
def list_deliveries(call: Call, request: outbox.DeliveryFilter) -> Page[outbox.Delivery]:
    """List the messages that were sent, failed or still wait, newest first."""
    with call.read() as tx:
        return outbox.list_deliveries(tx, request)


@operation("POST /deliveries/{id}/retry", Effect.WRITE, Role.ADMIN)
def retry_delivery(call: Call, request: OneDelivery) -> outbox.Delivery:
    """Try a message again, under the same message id."""
    with call.write() as tx:
        return outbox.retry(tx, request.id)


@operation("GET /settings/delivery", Effect.READ, Role.ADMIN)
def get_delivery_settings(call: Call, request: Request) -> settings.DeliverySettings:
    """Read the public address, the digest's time and the mail server, without its password."""
    with call.read() as tx:
        return settings.delivery_settings(tx)


@operation("PUT /settings/messages", Effect.WRITE, Role.ADMIN)
def set_messages(call: Call, request: settings.Messages) -> settings.DeliverySettings:
    """Set the address that links in messages start with, and when the digest is sent."""
    with call.write() as tx:
        settings.MESSAGES.change(tx, request)
        return settings.delivery_settings(tx)


@operation("PUT /settings/mail-server", Effect.WRITE, Role.ADMIN)
def set_mail_server(call: Call, request: MailServer) -> settings.DeliverySettings:
    """Choose the SMTP server. Leave the password out to keep the saved one."""
    with call.write() as tx:
        settings.set_mail_server(tx, request)
        return settings.delivery_settings(tx)


@operation("DELETE /settings/mail-server", Effect.DESTRUCTIVE, Role.ADMIN)
def forget_mail_server(call: Call, request: Request) -> settings.DeliverySettings:
    """Forget the SMTP server and its password."""
    with call.write() as tx:
        settings.set_mail_server(tx, None)
        return settings.delivery_settings(tx)


@operation("GET /eval/digest", Effect.READ, Role.VIEWER)
def preview_digest(call: Call, request: Request) -> Letter:
    """The weekly digest mail, for the seven days up to and including today. Nothing is sent."""
    with call.read() as tx:
        return as_letter(digest_message(tx, tx.now.date(), call.caller.agents), settings.address_for_links(tx))
