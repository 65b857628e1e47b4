"""Options that several commands share, so that they are spelled and explained alike."""

from enum import StrEnum
from typing import Annotated

import typer


class TextOrJson(StrEnum):
    TEXT = "text"
    JSON = "json"


FormatOption = Annotated[
    TextOrJson, typer.Option("--format", case_sensitive=False, help="Text for people, JSON for programs.")
]
SinceOption = Annotated[
    str | None,
    typer.Option(metavar="WHEN", help="Leave out the runs before this: 12h, 7d, yesterday, 2026-12-01."),
]
