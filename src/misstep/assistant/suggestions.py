"""The questions that each kind of page suggests."""

import tomllib
from functools import cache
from importlib.resources import files

from misstep.assistant.places import Place

SHOWN = 5


def suggestions_at(place: Place, *, with_model: bool) -> list[str]:
    """A focused step adds to its run's, since a failed run always has one."""
    known = _suggestions()
    own = [known.get(place.kind, known["page"]), *([known["step"]] if place.step else [])]
    groups = ("with_model", "always") if with_model else ("always",)
    return [question for group in groups for one in own for question in one.get(group, [])][:SHOWN]


@cache
def _suggestions() -> dict[str, dict[str, list[str]]]:
    return tomllib.loads(files(__package__).joinpath("suggestions.toml").read_text(encoding="utf-8"))
