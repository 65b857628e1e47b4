"""Printing a list of things, as a table or as JSON."""

import json
from collections.abc import Callable, Sequence
from typing import TypeVar

import typer
from pydantic import BaseModel
from rich.table import Table

from misstep.cli.console import ResultConsole
from misstep.cli.options import TextOrJson
from misstep.cli.terminal import printable

Item = TypeVar("Item", bound=BaseModel)


def print_list(
    items: Sequence[Item], output_format: TextOrJson, *, row: Callable[[Item], dict[str, str]], if_empty: str
) -> None:
    """`row` gives an item's cells under their headings."""
    if output_format is TextOrJson.JSON:
        typer.echo(json.dumps({"items": [item.model_dump(mode="json") for item in items]}, indent=2))
    elif items:
        table = Table(*row(items[0]), box=None)
        for item in items:
            table.add_row(*map(printable, row(item).values()))
        ResultConsole(markup=False, emoji=False).print(table)
    else:
        typer.echo(if_empty)
