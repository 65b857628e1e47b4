"""POSTing JSON, signed by the Standard Webhooks scheme. Redirects are never followed."""

import asyncio
import base64
import logging
import secrets
import ssl
from datetime import timedelta
from email.utils import mktime_tz, parsedate_tz
from functools import cache
from typing import TYPE_CHECKING, Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, StringConstraints
from standardwebhooks.webhooks import Webhook

from misstep.infra.clock import system_clock
from misstep.infra.loopback import is_loopback
from misstep.infra.outbound.attempt import Attempt, quoted

if TYPE_CHECKING:
    import httpx2

TIMEOUT_SECONDS = 10.0  # for the whole exchange, so a server that drips its answer cannot hold a worker
ANSWER_BYTES = 64 * 1024  # what is read of an answer
LONGEST_RETRY_AFTER = timedelta(hours=6)  # a wrong header must not shelve a message for good
SECRET_BYTES = 32
SHORTEST_SECRET_PATH = 8  # a shorter path holds no token, and hiding it would garble an answer

_PASSING = (408, 425, 429)  # besides every 5xx

# The client logs each address at INFO, and a chat webhook's address is its password.
logging.getLogger("httpx2").setLevel(logging.WARNING)


def _http_address(url: str) -> str:
    import httpx2

    try:
        parsed = httpx2.URL(url)
        usable = parsed.scheme in ("http", "https") and parsed.host and urlsplit(url).port != 0
    except (httpx2.InvalidURL, ValueError):
        usable = False
    if not usable or any(character.isspace() for character in url):
        raise ValueError("write a whole address, such as https://example.com/hooks/misstep")
    return url


HttpAddress = Annotated[str, StringConstraints(strip_whitespace=True, max_length=2_000), AfterValidator(_http_address)]


def new_secret() -> str:
    return "whsec_" + base64.b64encode(secrets.token_bytes(SECRET_BYTES)).decode()


def masked(url: str) -> str:
    """The address without its login, path and query, any of which may be a credential."""
    parts = urlsplit(url)
    hidden = "/…" if parts.path.strip("/") or parts.query else ""
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{hidden}"


def post_json(url: str, body: str, *, message_id: str, secret: str | None, seconds: float = TIMEOUT_SECONDS) -> Attempt:
    """One try, unsigned if there is no secret. Keep `message_id` across retries: receivers drop repeats by it."""
    import httpx2

    headers = {"content-type": "application/json", "user-agent": "Misstep", "accept-encoding": "identity"}
    headers |= signed_headers(body, message_id, secret) if secret else {}
    try:
        return asyncio.run(asyncio.wait_for(_exchange(url, body.encode(), headers), seconds))
    except TimeoutError:
        return Attempt(accepted=False, retryable=True, detail=f"There was no answer within {seconds:g} s.")
    except (httpx2.HTTPError, OSError, UnicodeError) as error:
        cause = quoted(str(error), *_credentials(url)) or type(error).__name__
        return Attempt(accepted=False, retryable=True, detail=f"{masked(url)} could not be reached: {cause}")


def signed_headers(body: str, message_id: str, secret: str) -> dict[str, str]:
    now = system_clock()  # never a simulated time: the receiver compares it with its own clock
    return {
        "webhook-id": message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(secret).sign(message_id, now, body),
    }


@cache
def _trusted() -> ssl.SSLContext:
    """Loading the certificates takes longer than a delivery, so it is done once."""
    import httpx2

    return httpx2.create_ssl_context()


async def _exchange(url: str, body: bytes, headers: dict[str, str]) -> Attempt:
    import httpx2

    # A client that is given a transport ignores HTTP_PROXY, and a proxy cannot reach this machine's loopback.
    transport = httpx2.AsyncHTTPTransport(verify=_trusted()) if is_loopback(urlsplit(url).hostname or "") else None
    async with (
        httpx2.AsyncClient(transport=transport, verify=_trusted(), timeout=None, follow_redirects=False) as client,
        client.stream("POST", url, content=body, headers=headers) as response,
    ):
        answer = bytearray()
        async for chunk in response.aiter_raw():
            answer += chunk
            if len(answer) >= ANSWER_BYTES:
                break
        return _attempt(url, response, bytes(answer[:ANSWER_BYTES]))


def _attempt(url: str, response: "httpx2.Response", body: bytes) -> Attempt:
    status = response.status_code
    retryable = response.is_server_error or status in _PASSING
    detail = f"HTTP {status}"
    if response.is_redirect:
        detail += ": a redirect, which is not followed. Use the address that it leads to."
    elif not response.is_success and (said := quoted(body.decode(errors="replace"), *_credentials(url))):
        detail += f": {said}"
    wait = _retry_after(response.headers.get("retry-after", "")) if retryable else None
    return Attempt(
        accepted=response.is_success, retryable=retryable, retry_after=wait, status=status, detail=detail, body=body
    )


def _retry_after(header: str) -> timedelta | None:
    """The header holds seconds or a date."""
    try:
        date = parsedate_tz(header)
        seconds = mktime_tz(date) - system_clock().timestamp() if date else int(header)
    except (ValueError, OverflowError):
        return None
    return timedelta(seconds=min(seconds, LONGEST_RETRY_AFTER.total_seconds())) if seconds > 0 else None


def _credentials(url: str) -> list[str | None]:
    parts = urlsplit(url)
    return [parts.path if len(parts.path) >= SHORTEST_SECRET_PATH else None, parts.query, parts.password]
