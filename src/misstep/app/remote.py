"""Running operations on a server, by the routes that they declare."""

import time
from typing import Any, TypeVar, cast
from urllib.parse import quote

import httpx2
from pydantic import TypeAdapter

from misstep.fronts.rest.openapi import API_ROOT, QUERY_METHODS
from misstep.fronts.unanswered import refusal, unreachable
from misstep.operations.operation import Download, Operation
from misstep.sdk.address import Address
from misstep.wire import errors

Output = TypeVar("Output")

TIMEOUT_SECONDS = 300  # an operation may wait for a model
BUSY_ATTEMPTS = 6

_BY_STATUS = {
    error.status: error
    for error in (
        *(errors.InvalidInput, errors.Forbidden, errors.NotFound, errors.Conflict),
        *(errors.TooLarge, errors.Overloaded, errors.Unavailable),
    )
}


class Remote:
    def __init__(self, address: Address) -> None:
        self.url = address.url
        self._client = httpx2.Client(
            base_url=self.url + API_ROOT,
            headers={"Authorization": f"Bearer {address.api_key}"} if address.api_key else {},
            timeout=httpx2.Timeout(TIMEOUT_SECONDS, connect=10),
            verify=address.ssl_context(),
            trust_env=not address.is_loopback,
        )

    def __call__(self, operation: Operation[Any, Output], /, **fields: Any) -> Output:
        values = operation.parse(fields).model_dump(mode="json", exclude_unset=True)
        in_path = {
            name: quote(str(values.pop(name)), safe="") for name in list(values) if f"{{{name}}}" in operation.path
        }
        query = {name: value for name, value in values.items() if value is not None}
        place: dict[str, Any] = {"params": query} if operation.method in QUERY_METHODS else {"json": values}
        response = self._send(self._client.build_request(operation.method, operation.path.format(**in_path), **place))
        if operation.output is Download:
            file = Download(filename="", media_type=response.headers["content-type"], chunks=response.iter_bytes())
            return cast(Output, file)
        try:
            return TypeAdapter(operation.output).validate_json(response.content, extra="ignore")
        except ValueError as error:
            raise errors.MisstepError(f"{self.url} did not answer as this version of Misstep would.") from error

    def close(self) -> None:
        self._client.close()

    def _send(self, request: httpx2.Request) -> httpx2.Response:
        for attempt in range(1, BUSY_ATTEMPTS + 1):
            try:
                response = self._client.send(request)
            except httpx2.HTTPError as error:
                raise unreachable(self.url, error) from error
            if response.status_code not in (429, 503) or attempt == BUSY_ATTEMPTS:
                break
            time.sleep(errors.Unavailable.retry_after_seconds)
        if response.is_success:
            return response
        if response.status_code == errors.Unauthenticated.status:
            raise errors.Unauthenticated(self._about_the_key())
        raise _BY_STATUS.get(response.status_code, errors.MisstepError)(refusal(self.url, response))

    def _about_the_key(self) -> str:
        if "authorization" in self._client.headers:
            return f"The key in MISSTEP_API_KEY is unknown or revoked at {self.url}."
        return f"{self.url} needs a key in MISSTEP_API_KEY. `misstep keys create` on the server makes one."
