"""What an address in the web app shows. This is the reverse of `wire/links.py`."""

import re
from dataclasses import dataclass
from urllib.parse import parse_qsl, unquote, urlencode

from misstep.assistant.shapes import Mention, ThingKind

_NUMBER = r"(?P<id>[0-9]{1,9})"
# The first that matches gives the kind of page. After a refusal, a page stands at the address of its form.
_KINDS = [
    (kind, re.compile(pattern))
    for kind, pattern in [
        ("home", "/"),
        ("overview", "/overview"),
        ("runs", "/runs"),
        ("run_comparison", "/runs/(?P<id>[^/]+)/compare"),
        ("run", "/runs/(?P<id>[^/]+)"),
        ("sessions", "/sessions"),
        ("session", "/sessions/(?P<id>.+)"),
        ("judge_editor", f"/judges/(?:new|{_NUMBER}/edit)"),
        ("judge", f"/judges/{_NUMBER}(?:/history)?"),
        ("judges", "/judges|/review"),
        ("behavior", f"/behaviors/{_NUMBER}"),
        ("behaviors", "/behaviors"),
        ("incident", f"/incidents/{_NUMBER}(?:/[^/]+)?"),
        ("incidents", "/incidents"),
        ("alerts", "/alerts"),
        ("alert", f"/alerts/{_NUMBER}"),
        ("fix", f"/fixes/{_NUMBER}(?:/.*)?"),
        ("fixes", "/fixes(?:/policy)?"),
        ("automation", f"/automations/{_NUMBER}(?:/edit)?"),
        ("automations", "/automations(?:/new)?"),
        ("suite", f"/suites/{_NUMBER}(?:/.*)?"),
        ("suites", "/suites|/test-runs"),
        ("test_comparison", f"/test-runs/{_NUMBER}/compare"),
        ("test_run", f"/test-runs/{_NUMBER}(?:/cases/[^/]+)?"),
        ("rules", "/rules(?:/.*)?"),
        ("entry", f"/memory/entries/{_NUMBER}"),
        ("memory", "/memory(?:/.*)?"),
        ("note", f"/notes/{_NUMBER}(?:/edit)?"),
    ]
]
_SHOWN_ON = {"run_comparison": "run", "judge_editor": "judge", "test_comparison": "test_run"}
_WINDOW = ("days", "since", "until")


@dataclass(frozen=True, kw_only=True)
class Place:
    kind: str  # "page" where it is none of the above
    id: str | None
    path: str
    query: tuple[tuple[str, str], ...]

    @classmethod
    def of(cls, address: str) -> "Place":
        path, _, query = address.partition("#")[0].partition("?")
        pairs = tuple(sorted(parse_qsl(query)))
        for kind, pattern in _KINDS:
            if found := pattern.fullmatch(path):
                named = found.groupdict().get("id")
                if (kind, named) == ("session", "-"):  # stands for an id that a path cannot hold
                    return cls(kind=kind, id=dict(pairs).get("id", named), path=path, query=pairs)
                return cls(kind=kind, id=named and unquote(named), path=unquote(path), query=pairs)
        return cls(kind="page", id=None, path=unquote(path), query=pairs)

    def get(self, name: str) -> str | None:
        return dict(self.query).get(name)

    @property
    def agent(self) -> str | None:
        return self.get("agent")

    @property
    def step(self) -> str | None:
        return self.get("step") if self.kind == "run" else None

    @property
    def window(self) -> dict[str, str]:
        return {name: value for name, value in self.query if name in _WINDOW}

    @property
    def filters(self) -> list[tuple[str, str]]:
        return [pair for pair in self.query if pair[0] not in (*_WINDOW, "agent", "step", "draft", "cursor")]

    @property
    def entity(self) -> Mention | None:
        kind = _SHOWN_ON.get(self.kind, self.kind)
        if self.path == "/rules/check":
            checked = ((one, self.get(f"{one}_id")) for one in (ThingKind.RUN, ThingKind.SESSION))
            return next((Mention.model_construct(kind=one, id=id, agent=self.agent) for one, id in checked if id), None)
        if not self.id or kind not in set(ThingKind):
            return None
        return Mention.model_construct(kind=ThingKind(kind), id=self.id, agent=self.agent)

    @property
    def identity(self) -> tuple[str, str]:
        """A citation's kind and id."""
        if self.step:
            return "step", f"{self.id}/{self.step}"
        return self.kind, self.id or urlencode(self.query)
