"""POSTing JSON to an agent under test and waiting for its answer. The turn's own timeout bounds the wait."""

import asyncio
import ssl
from functools import cache
from typing import Any
from urllib.parse import urlsplit

import httpx2

from misstep.infra.outbound.attempt import quoted
from misstep.infra.outbound.webhooks import masked
from misstep.repair.testing.targets.deliveries import LARGEST_REPLY
from misstep.repair.testing.targets.target import AgentFailure
from misstep.wire.text import parse_json

RETRY_SECONDS = (1, 3, 8)  # for a server that says it is busy, and so has not begun the work
BUSY = (429, 503)
_NEVER_BY_PROXY = dict.fromkeys(("all://localhost", "all://127.0.0.1", "all://[::1]"))


def new_client() -> httpx2.AsyncClient:
    return httpx2.AsyncClient(verify=_trusted(), mounts=_NEVER_BY_PROXY, timeout=None, follow_redirects=False)


async def post(client: httpx2.AsyncClient, url: str, body: str, headers: dict[str, str]) -> tuple[int, Any]:
    """The status and the JSON of a 2xx answer. Raises `AgentFailure`, whose message holds no credential."""
    parts = urlsplit(url)
    hidden = [parts.password, parts.query, headers.get("authorization", "").removeprefix("Bearer ")]
    try:
        status, text = await _patiently(client, url, body, headers)
    except (httpx2.HTTPError, OSError, UnicodeError) as error:
        cause = quoted(str(error), *hidden) or type(error).__name__
        raise AgentFailure(f"{masked(url)} could not be reached: {cause}") from None
    if not httpx2.codes.is_success(status):
        raise AgentFailure(f"{masked(url)} answered HTTP {status}: {quoted(text, *hidden) or 'no reason was given'}")
    try:
        return status, parse_json(text) if text.strip() else None
    except (ValueError, RecursionError):
        raise AgentFailure(f"{masked(url)} did not answer with JSON: {quoted(text, *hidden)}") from None


async def _patiently(client: httpx2.AsyncClient, url: str, body: str, headers: dict[str, str]) -> tuple[int, str]:
    for seconds in RETRY_SECONDS:
        status, text = await _exchange(client, url, body, headers)
        if status not in BUSY:
            return status, text
        await asyncio.sleep(seconds)
    return await _exchange(client, url, body, headers)


async def _exchange(client: httpx2.AsyncClient, url: str, body: str, headers: dict[str, str]) -> tuple[int, str]:
    headers = {"content-type": "application/json", "user-agent": "Misstep", "accept-encoding": "identity", **headers}
    answer = bytearray()
    async with client.stream("POST", url, content=body.encode(), headers=headers) as response:
        async for chunk in response.aiter_bytes():
            answer += chunk
            if len(answer) > LARGEST_REPLY:
                raise AgentFailure(f"The answer of {masked(url)} is over {LARGEST_REPLY:,} bytes.")
    return response.status_code, answer.decode("utf-8-sig", errors="replace")


@cache
def _trusted() -> ssl.SSLContext:
    return httpx2.create_ssl_context()
