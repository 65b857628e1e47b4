"""The official MCP client, driven from plain tests."""

import json
from contextlib import asynccontextmanager, contextmanager
from functools import partial

import httpx2
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.types import Implementation

from tests.support.server import DIRECT, MISSTEP

MODES = {"sessions": "legacy", "stateless": "auto"}

FAILED_REFUND = {
    "outcome": "success",
    "task_input": "Please refund order A-1001.",
    "response_text": "Your refund for order A-1001 has been issued.",
    "tool_calls": [{"name": "issue_refund", "arguments": {"order": "A-1001"}, "error": "payment gateway timeout"}],
}


class Connected:
    """`client("recall", text=...)` gives the structured result of a call that must succeed."""

    def __init__(self, portal, client):
        self._portal, self.client = portal, client

    def __call__(self, tool, /, **arguments):
        result = self.raw(tool, **arguments)
        assert not result.is_error, result.content[0].text
        assert json.loads(result.content[0].text) == result.structured_content
        return result.structured_content

    def raw(self, tool, /, **arguments):
        return self._portal.call(self.client.call_tool, f"misstep_{tool}", arguments)

    def error(self, tool, /, **arguments):
        result = self.raw(tool, **arguments)
        assert result.is_error, result.content[0].text
        return result.content[0].text

    def tools(self):
        return {tool.name.removeprefix("misstep_"): tool for tool in self._portal.call(self.client.list_tools).tools}


@contextmanager
def _connected(opening):
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(opening()) as client:
        yield Connected(portal, client)


def _client(server, mode, name):
    return Client(server, mode=mode, client_info=Implementation(name=name, version="1"), read_timeout_seconds=120)


def by_http(url, *, key=None, mode="auto", name="test-client", query="", **options):
    @asynccontextmanager
    async def opening():
        headers = {"authorization": f"Bearer {key}"} if key else {}
        async with (
            httpx2.AsyncClient(headers=headers, timeout=120, **DIRECT, **options) as http,
            _client(streamable_http_client(f"{url}/mcp{query}", http_client=http), mode, name) as client,
        ):
            yield client

    return _connected(opening)


def by_stdio(environment, *arguments, mode="auto", name="test-client"):
    command = StdioServerParameters(command=MISSTEP[0], args=[*MISSTEP[1:], "mcp", *arguments], env=environment)
    return _connected(partial(_client, command, mode, name))
