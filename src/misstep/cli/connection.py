"""Reaching the installation that the environment names."""

from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from misstep.operations.operation import Invoke, Operation
    from misstep.wire.shapes import Page

Item = TypeVar("Item")


def connected() -> AbstractContextManager["Invoke"]:
    """The server in MISSTEP_URL, or else the data folder. The database's libraries are loaded only now."""
    from misstep.app.connecting import connect
    from misstep.infra.settings import Settings

    return connect(Settings.from_environment())


def every_item(invoke: "Invoke", operation: "Operation[Any, Page[Item]]") -> list[Item]:
    page = invoke(operation)
    items = list(page.items)
    while page.next_cursor:
        page = invoke(operation, cursor=page.next_cursor)
        items += page.items
    return items
