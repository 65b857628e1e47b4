"""What all destinations share: the address in links, the digest's hour, and the mail server."""

from datetime import datetime, timedelta
from typing import Literal, get_args
from urllib.parse import urlsplit

from pydantic import Field, field_validator

from misstep.infra.outbound.mail import MailServer, Security
from misstep.infra.outbound.webhooks import HttpAddress
from misstep.infra.store.preferences import Preference
from misstep.infra.store.transaction import Tx
from misstep.wire.errors import InvalidInput
from misstep.wire.shapes import Request, Shape

Weekday = Literal["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]


class Messages(Request):
    public_address: HttpAddress | None = Field(
        None,
        description="Where people open Misstep, such as https://misstep.example.com. Unset: messages have no links.",
    )
    digest_day: Weekday = "monday"
    digest_hour: int = Field(8, ge=0, le=23, description="UTC.")

    @field_validator("public_address")
    @classmethod
    def _can_be_continued(cls, address: str | None) -> str | None:
        if address and (set(address) & set("?#<>|") or urlsplit(address).username):
            raise ValueError("write the address of Misstep's home page, with no login, query or fragment")
        return address and address.rstrip("/")

    def last_digest_time(self, now: datetime) -> datetime:
        days_since = (now.weekday() - get_args(Weekday).index(self.digest_day)) % 7
        due = (now - timedelta(days=days_since)).replace(hour=self.digest_hour, minute=0, second=0, microsecond=0)
        return due if due <= now else due - timedelta(weeks=1)


class _Mail(Shape):
    server: MailServer | None = None


class MailServerView(Shape):
    host: str
    security: Security
    port: int | None
    sender: str
    username: str | None
    has_password: bool


class DeliverySettings(Shape):
    messages: Messages
    mail_server: MailServerView | None
    next_digest_at: datetime


MESSAGES = Preference("messages", Messages)
_MAIL = Preference("mail", _Mail)


def delivery_settings(tx: Tx) -> DeliverySettings:
    messages, server = MESSAGES.get(tx), mail_server(tx)
    return DeliverySettings(
        messages=messages,
        mail_server=MailServerView(**dict(server), has_password=bool(server.password)) if server else None,
        next_digest_at=messages.last_digest_time(tx.now) + timedelta(weeks=1),
    )


def mail_server(tx: Tx) -> MailServer | None:
    return _MAIL.get(tx).server


def set_mail_server(tx: Tx, server: MailServer | None) -> None:
    _MAIL.set(tx, _Mail(server=server and _with_password(server, mail_server(tx))))


def _with_password(new: MailServer, old: MailServer | None) -> MailServer:
    """A password that is left out is kept, unless it would then go somewhere else or by a weaker way."""
    if new.password and not new.username:
        raise InvalidInput('A password needs its "username".')
    if new.password or not new.username:
        return new
    if old and all(getattr(old, name) == getattr(new, name) for name in ("host", "port", "security", "username")):
        return new.model_copy(update={"password": old.password})
    raise InvalidInput("Give the password. A saved one is kept only while the server and the user stay the same.")


def address_for_links(tx: Tx) -> str | None:
    return MESSAGES.get(tx).public_address or tx.settings.public_url
