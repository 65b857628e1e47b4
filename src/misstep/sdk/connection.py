"""One request to the server, and what its answer means for the parcels that it carried."""

import gzip
import os
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

import httpx2

from misstep.sdk.offline import answer_offline
from misstep.sdk.parcels import RUNS_PATH, Parcel, encode
from misstep.sdk.settings import OFFLINE_URL, Settings
from misstep.sdk.snapshots import error_text
from misstep.wire.text import shorten, to_text

TIMEOUT = httpx2.Timeout(20, connect=3)  # seconds; only the background thread waits
# Servers close an idle connection after 5 seconds, and a request that is sent at that moment fails.
LIMITS = httpx2.Limits(keepalive_expiry=2)
LONGEST_PAUSE = 60.0  # seconds of Retry-After that are honoured
_SHORTEST_PAUSE = 0.1
_USUAL_PAUSE = 2.0
_LONGEST_REASON = 300

# Building a client imports modules and loads certificates. A fork in the middle would leave their locks held for good.
_BUILDING = threading.Lock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_BUILDING.acquire, after_in_parent=_BUILDING.release, after_in_child=_BUILDING.release)


class Status(Enum):
    TAKEN = auto()  # apart from those in `Answer.refusals`
    REFUSED = auto()  # as a whole; its halves may fare better
    UNKNOWN = auto()  # the run or session that it speaks of
    FORBIDDEN = auto()  # for this agent with this key
    BAD_KEY = auto()
    BUSY = auto()
    FAULT = auto()  # the server broke on this request
    DOWN = auto()


@dataclass(frozen=True, kw_only=True)
class Answer:
    status: Status
    reason: str = ""
    refusals: dict[int, str] = field(default_factory=dict)  # by position
    retry_after: float = 0.0


_STATUSES = {
    **dict.fromkeys((400, 409, 413, 422), Status.REFUSED),
    **dict.fromkeys((429, 503), Status.BUSY),
    401: Status.BAD_KEY,
    403: Status.FORBIDDEN,
    500: Status.FAULT,
}


class Connection:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._http: httpx2.Client | None = None

    def send(self, batch: Sequence[Parcel]) -> Answer:
        """Runs of one agent, or one parcel of another kind."""
        first = batch[0]
        body, headers = first.body, {"Content-Type": "application/json"}
        if first.is_run:
            body = b'{"agent":%b,"runs":[%b]}' % (encode(first.agent), b",".join(parcel.body for parcel in batch))
            body, headers = gzip.compress(body, compresslevel=1), headers | {"Content-Encoding": "gzip"}
        try:
            response = self._client().post(self._settings.url + first.path, content=body, headers=headers)
        except httpx2.InvalidURL as error:  # an id that is too long for an address
            return Answer(status=Status.REFUSED, reason=error_text(error))
        except (httpx2.HTTPError, OSError) as error:
            return Answer(status=Status.DOWN, reason=error_text(error))
        return _answer(response, batch)

    def works(self, agent: str) -> bool:
        """Whether the server takes a request that holds no runs, and so cannot be any run's fault."""
        try:
            return self._client().post(self._settings.url + RUNS_PATH, json={"agent": agent, "runs": []}).is_success
        except (httpx2.HTTPError, OSError):
            return False

    def close(self) -> None:
        http, self._http = self._http, None
        if http is not None:
            http.close()

    def _client(self) -> httpx2.Client:
        if self._http is None:
            self._http = new_http_client(self._settings)
        return self._http


def new_http_client(settings: Settings) -> httpx2.Client:
    if settings.url == OFFLINE_URL:
        return httpx2.Client(transport=httpx2.MockTransport(answer_offline))
    with _BUILDING:
        "host".encode("idna")  # loads the codec, which the first connection would do outside the lock
        verify = settings.ssl_context()
        return httpx2.Client(
            headers={"Authorization": f"Bearer {settings.api_key}"} if settings.api_key else {},
            timeout=TIMEOUT,
            limits=LIMITS,
            verify=verify,
            # A transport of our own turns off the environment's proxies.
            transport=httpx2.HTTPTransport(verify=verify, limits=LIMITS) if settings.is_loopback else None,
        )


def reason_of(response: httpx2.Response, document: dict[str, Any]) -> str:
    return shorten(to_text(document.get("detail") or f"HTTP {response.status_code}"), _LONGEST_REASON)


def _answer(response: httpx2.Response, batch: Sequence[Parcel]) -> Answer:
    document = document_of(response)
    reason = reason_of(response, document)
    if response.is_success and not batch[0].is_run and (document or not response.content):
        return Answer(status=Status.TAKEN)
    ids = document.get("ids")
    if isinstance(ids, list) and len(ids) == len(batch) and (response.is_success or response.status_code == 400):
        return Answer(status=Status.TAKEN, refusals=_refusals(ids, document.get("errors")))
    if response.status_code == 404 and not batch[0].is_run and "detail" in document:
        return Answer(status=Status.UNKNOWN, reason=reason)
    status = _STATUSES.get(response.status_code, Status.DOWN)
    if status is Status.REFUSED and not document and response.status_code != 413:
        status = Status.DOWN  # Misstep gives its cause as JSON, so this is some other server
    if status is Status.DOWN and response.status_code < 500:
        reason += "; check that the address is a Misstep server's"
    return Answer(status=status, reason=reason, retry_after=_retry_after(response))


def document_of(response: httpx2.Response) -> dict[str, Any]:
    try:
        document = response.json()
    except ValueError:
        return {}
    return document if isinstance(document, dict) else {}


def _refusals(ids: list[object], errors: Any) -> dict[int, str]:
    reasons = {error.get("index"): error.get("message") for error in errors or () if isinstance(error, dict)}
    return {
        position: shorten(to_text(reasons.get(position) or "no reason was given"), _LONGEST_REASON)
        for position, run_id in enumerate(ids)
        if run_id is None
    }


def _retry_after(response: httpx2.Response) -> float:
    try:
        return min(LONGEST_PAUSE, max(_SHORTEST_PAUSE, float(response.headers.get("Retry-After", ""))))
    except ValueError:
        return _USUAL_PAUSE
