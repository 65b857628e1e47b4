"""What a person typed into a form, kept so that a refusal loses none of it."""

from dataclasses import dataclass, field

from starlette.datastructures import ImmutableMultiDict

from misstep.wire.errors import MisstepError
from misstep.wire.shapes import InvalidFields


@dataclass(kw_only=True)
class Typed:
    values: ImmutableMultiDict[str, str] = field(default_factory=ImmutableMultiDict)
    refusal: MisstepError | None = None
    _shown: set[str] = field(default_factory=set)

    def value(self, name: str, saved: object = None) -> object:
        return self.values.get(name, "" if saved is None else saved)

    def error(self, name: str) -> str | None:
        """The cause to show beside this field, which also covers its parts, such as `patterns.0`."""
        causes = self.refusal.fields if isinstance(self.refusal, InvalidFields) else {}
        mine = {key: cause for key, cause in causes.items() if f"{key}.".startswith(f"{name}.")}
        self._shown |= mine.keys()
        return "; ".join(mine.values()) or None

    def take_rest(self) -> str | None:
        """What no field has shown of the refusal. It is given once."""
        refusal, self.refusal = self.refusal, None
        if not isinstance(refusal, InvalidFields):
            return str(refusal) if refusal else None
        rest = {key: cause for key, cause in refusal.fields.items() if key not in self._shown}
        return "; ".join(f"{key}: {cause}" if key else cause for key, cause in rest.items()) or None


def lines_of(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]
