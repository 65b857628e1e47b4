"""`misstep mcp`."""

import logging
import secrets
import signal
from collections.abc import Callable
from contextlib import aclosing, closing
from typing import TYPE_CHECKING, Annotated

import typer

from misstep.cli.serve import DEFAULT_PORT

if TYPE_CHECKING:
    from misstep.infra.settings import Settings


def mcp(
    agent: Annotated[str | None, typer.Option(metavar="NAME", help="Act as this agent. Default: detected.")] = None,
) -> None:
    """Serve MCP over stdin and stdout, for a coding agent to start.

    It uses the server in MISSTEP_URL. Otherwise it opens the data folder, and grades by itself if no server does.
    """
    import anyio

    from misstep.infra.settings import Settings
    from misstep.sdk.address import names_a_server

    logging.basicConfig(level=logging.WARNING, format="%(levelname)s %(name)s: %(message)s")
    _end_on_signals(lambda: None)
    if names_a_server():
        anyio.run(_relay, agent)
    else:
        _serve_data_folder(Settings.from_environment(), agent)


async def _relay(agent: str | None) -> None:
    from misstep.fronts.mcp.relay import Relay
    from misstep.fronts.mcp.stdio import serve_stdio
    from misstep.sdk.address import Address

    async with aclosing(Relay(Address.of())) as relay:
        await serve_stdio(relay, agent)


def _serve_data_folder(settings: "Settings", agent: str | None) -> None:
    import anyio

    from misstep.accounts.callers import LOCAL
    from misstep.app.opening import open_installation
    from misstep.app.unattended import StandIn
    from misstep.fronts.mcp.calling import Desk
    from misstep.fronts.mcp.stdio import serve_stdio
    from misstep.operations.operation import Call

    with closing(open_installation(settings)) as installation, closing(StandIn(installation)) as stand_in:
        _end_on_signals(stand_in.close)
        desk = Desk(
            call=Call(installation, LOCAL),
            site=settings.public_url or f"http://127.0.0.1:{DEFAULT_PORT}",
            client_id=secrets.token_hex(16),
            before_call=stand_in.wait,
            on_write=stand_in.wake,
        )
        anyio.run(serve_stdio, desk, agent)


def _end_on_signals(tidy: Callable[[], None]) -> None:
    """An exception would not end the process: the thread that reads stdin cannot be interrupted."""

    def end(number: int, _frame: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        try:
            tidy()
        finally:
            signal.raise_signal(number)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, end)
