"""The questions that each kind of page suggests."""

import tomllib
from functools import cache
from importlib.resources import files

from misstep.assistant.places import Place

SHOWN = 4


def suggestions_at(place: Place, *, with_model: bool) -> list[str]:
    known = _suggestions()
    own = known.get("step" if place.step else place.kind, known["page"])
    return [*(own.get("with_model", []) if with_model else []), *own["always"]][:SHOWN]


@cache
def _suggestions() -> dict[str, dict[str, list[str]]]:
    return tomllib.loads(files(__package__).joinpath("suggestions.toml").read_text(encoding="utf-8"))
