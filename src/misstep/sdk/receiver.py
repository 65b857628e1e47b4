"""The ASGI app that takes deliveries of the replay webhook."""

import asyncio
import json
import threading
import time
from collections.abc import Awaitable, Callable, MutableMapping
from concurrent.futures import Future
from typing import Any

from standardwebhooks.webhooks import EmptyWebhookSecretError, Webhook, WebhookVerificationError

from misstep.sdk.parcels import encode
from misstep.sdk.playing import Playing
from misstep.sdk.snapshots import Json
from misstep.wire.errors import InvalidInput, MisstepError, Overloaded, TooLarge, Unauthenticated

Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]

LARGEST_BODY = 32_000_000  # bytes; well above the largest case that the server sends
MOST_AT_ONCE = 32  # cases, hung ones included. One replay sends four at a time
REMEMBERED_SECONDS = 3_600  # a signature is good for five minutes, and the server's retries end within ten


class _NotPosted(MisstepError):
    status = 405


class ReplayApp:
    """Made by `Misstep.replay_app`. It answers on any path, so it can be served alone or mounted in another app."""

    def __init__(self, agent: str, answer: Callable[..., Any], report: Callable[[Json], None], secret: str) -> None:
        if not callable(answer):
            raise InvalidInput("replay_app needs the function that answers a request, as in replay_app(answer).")
        try:
            self._webhook = Webhook(secret.strip())
        except (EmptyWebhookSecretError, ValueError, AttributeError):
            raise InvalidInput('secret= must be the "webhook_secret" that setting the replay webhook gave.') from None
        self._agent, self._answer, self._report = agent, answer, report
        self._seen: dict[str, float] = {}  # when each delivery came, oldest first
        self._threads: list[threading.Thread] = []
        self._lock = threading.Lock()

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            while (await receive())["type"] == "lifespan.startup":
                await send({"type": "lifespan.startup.complete"})
            await send({"type": "lifespan.shutdown.complete"})
        elif scope["type"] == "http":
            try:
                reply = self._accept(*self._verified(scope, await _body(scope, receive)))
            except MisstepError as error:
                await _respond(send, error.status, {"detail": str(error)})
            else:
                if reply:
                    await _respond(send, 200, await asyncio.shield(asyncio.wrap_future(reply)))
                else:
                    await _respond(send, 202, {"will_report": True})

    def _verified(self, scope: Message, body: bytes) -> tuple[str, Json]:
        headers = {name.decode("latin-1").lower(): value.decode("latin-1") for name, value in scope["headers"]}
        try:
            self._webhook.verify(body, headers, json_parse=False)
        except WebhookVerificationError as error:
            raise Unauthenticated(f"{error}. Check the secret, and this machine's clock.") from None
        try:
            delivery = {"agent": self._agent, **json.loads(body)}
        except (ValueError, TypeError, RecursionError):
            raise InvalidInput("The body is not a JSON object.") from None
        if delivery["agent"] != self._agent:
            raise InvalidInput(f"This receiver plays {self._agent}, and the case is for {delivery['agent']}.")
        return headers["webhook-id"], delivery

    def _accept(self, delivery_id: str, delivery: Json) -> Future[Json] | None:
        """The reply to wait for, if the delivery asks for its runs."""
        reply: Future[Json] | None = Future() if delivery.get("reply_with_runs") is True else None
        report = reply.set_result if reply else self._report
        with self._lock:
            now = time.monotonic()
            while self._seen and now - self._seen[oldest := next(iter(self._seen))] > REMEMBERED_SECONDS:
                del self._seen[oldest]
            if delivery_id in self._seen:
                return None
            self._threads = [thread for thread in self._threads if thread.is_alive()]
            if len(self._threads) >= MOST_AT_ONCE:
                raise Overloaded(f"The agent is playing {MOST_AT_ONCE} cases already.")
            try:
                playing = Playing(delivery, self._answer, report, asyncio.get_running_loop())
            except (LookupError, TypeError, ValueError, AttributeError) as error:
                raise InvalidInput(f"This is no replay case ({type(error).__name__}: {error}).") from None
            playing.thread.start()
            self._threads.append(playing.thread)
            self._seen[delivery_id] = now
        return reply


async def _body(scope: Message, receive: Receive) -> bytes:
    if scope["method"] != "POST":
        raise _NotPosted("This is a replay webhook of Misstep. It takes only POST.")
    body = bytearray()
    while True:
        message = await receive()
        body += message.get("body", b"")
        if len(body) > LARGEST_BODY:
            raise TooLarge(f"The body is over {LARGEST_BODY:,} bytes.")
        if not message.get("more_body"):
            return bytes(body)


async def _respond(send: Send, status: int, document: Json) -> None:
    body = encode(document)
    headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body)), (b"allow", b"POST")]
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body})
