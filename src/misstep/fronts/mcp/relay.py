"""Passing a stdio client's calls on to a server's `/mcp`, which then decides everything."""

import secrets
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any, TypeVar

import httpx2
import mcp.types as mcp
from mcp.server.streamable_http import MCP_SESSION_ID_HEADER
from mcp.shared.inbound import MCP_PROTOCOL_VERSION_HEADER

from misstep.accounts.callers import LOCAL
from misstep.fronts.mcp.arrival import Arrival
from misstep.fronts.mcp.server import failure
from misstep.fronts.unanswered import refusal, unreachable
from misstep.sdk.address import Address
from misstep.wire.errors import MisstepError

Result = TypeVar("Result", mcp.ListToolsResult, mcp.CallToolResult)

PROTOCOL = "2025-11-25"  # the last with session ids
TIMEOUT_SECONDS = 300  # an operation may wait for a model
CONNECT_SECONDS = 5  # clients give a server about ten to list its tools


class Relay:
    """It holds no connection state, so the server may start later, or restart."""

    def __init__(self, address: Address) -> None:
        self._url = address.url
        headers = {
            "accept": "application/json, text/event-stream",
            MCP_PROTOCOL_VERSION_HEADER: PROTOCOL,
            MCP_SESSION_ID_HEADER: secrets.token_hex(16),
        }
        self._client = httpx2.AsyncClient(
            headers=headers | ({"authorization": f"Bearer {address.api_key}"} if address.api_key else {}),
            timeout=httpx2.Timeout(TIMEOUT_SECONDS, connect=CONNECT_SECONDS),
            verify=address.ssl_context(),
            trust_env=not address.is_loopback,
        )

    async def list_tools(self, arrival: Arrival) -> mcp.ListToolsResult:
        try:
            return await self._ask(arrival, "tools/list", {}, mcp.ListToolsResult)
        except MisstepError:
            # Clients ask once, and bury an error here in their logs. A call's error reaches the model and its user.
            from misstep.fronts.mcp.listing import list_tools

            return list_tools(LOCAL)

    async def call_tool(self, arrival: Arrival, name: str, arguments: Mapping[str, Any]) -> mcp.CallToolResult:
        try:
            return await self._ask(arrival, "tools/call", {"name": name, "arguments": arguments}, mcp.CallToolResult)
        except MisstepError as error:
            return failure(error)

    async def aclose(self) -> None:
        await self._client.aclose()

    async def _ask(self, arrival: Arrival, method: str, params: dict[str, Any], shape: type[Result]) -> Result:
        message = mcp.JSONRPCRequest(jsonrpc="2.0", id=1, method=method, params=params).model_dump_json()
        query = {name: value for name, value in asdict(arrival).items() if value}
        try:
            response = await self._client.post(
                f"{self._url}/mcp", params=query, content=message, headers={"content-type": "application/json"}
            )
        except httpx2.HTTPError as error:
            raise unreachable(self._url, error) from error
        try:
            return shape.model_validate(response.json()["result"])
        except (ValueError, KeyError, TypeError):
            raise MisstepError(self._refusal(response)) from None

    def _refusal(self, response: httpx2.Response) -> str:
        if response.status_code == httpx2.codes.UNAUTHORIZED:
            return f"{self._url} needs a valid key. Set MISSTEP_API_KEY in this MCP server's configuration."
        return refusal(self._url, response)
