"""A message, in the form that each channel takes. Titles and texts hold strangers' words, which must stay words."""

import json
import re
from datetime import datetime
from functools import cache
from typing import TYPE_CHECKING

from misstep.monitor.alerts.digest import Digest
from misstep.monitor.alerts.inbox import Alert, Notice
from misstep.wire import links
from misstep.wire.shapes import Shape
from misstep.wire.wording import counted, share

if TYPE_CHECKING:
    from jinja2 import Environment

# Where chat programs would see a mention, a channel, a link or a bare domain, a zero-width space breaks it up.
_LIVE_IN_CHAT = re.compile(r"[@#\]]|:(?=\S)(?!\d)|\.(?=[^\W\d])|(?<![^\W_])_")
_CHAT_MARKUP = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "*": "∗", "`": "ʼ", "~": "∼"})


class Message(Shape):
    type: str  # "alert.KIND", "digest" or "test"
    timestamp: datetime
    data: Alert | Digest | Notice

    @property
    def title(self) -> str:
        if not isinstance(self.data, Digest):
            return self.data.title
        rates = [week.failed for week in self.data.agents]
        failed, graded = sum(rate.count for rate in rates), sum(rate.total for rate in rates)
        result = f"{failed:,} of {counted(graded, 'graded run')} failed" if graded else "no graded runs"
        return f"Your agents' week: {result}"


class Letter(Shape):
    subject: str
    text: str
    html: str


def as_webhook(message: Message, address: str | None) -> str:
    link = links.home() if isinstance(message.data, Digest) else message.data.link
    return json.dumps({**message.model_dump(mode="json"), "url": address and address + link}, ensure_ascii=False)


def as_slack(message: Message, address: str | None) -> str:
    """Only `text`, which is the part of Slack's format that the compatible programs share."""
    body = {"text": _render(message, "slack.txt", address), "unfurl_links": False, "unfurl_media": False}
    return json.dumps(body, ensure_ascii=False)


def as_letter(message: Message, address: str | None) -> Letter:
    agent = None if isinstance(message.data, Digest) else message.data.agent
    return Letter(
        subject=f"[{agent or 'Misstep'}] {message.title}",
        text=_render(message, "mail.txt", address),
        html=_render(message, "mail.html", address),
    )


def inert(text: str) -> str:
    """Text for a chat message, in which it can mention nobody and link nowhere."""
    return _LIVE_IN_CHAT.sub("\\g<0>\u200b", " ".join(text.split())).translate(_CHAT_MARKUP)


def _render(message: Message, form: str, address: str | None) -> str:
    name = "digest" if isinstance(message.data, Digest) else "notice"
    template = _environment().get_template(f"{name}.{form}")
    return template.render({name: message.data}, title=message.title, address=address).strip()


@cache
def _environment() -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=select_autoescape(["html"]),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(inert=inert, counted=counted, percent=lambda rate: share(rate.count, rate.total))
    return environment
