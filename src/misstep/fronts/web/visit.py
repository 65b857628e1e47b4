"""One request for a page: who asks, what they sent, and the ways to answer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, unquote, urlsplit

from markupsafe import Markup
from starlette.datastructures import ImmutableMultiDict, UploadFile
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from misstep.accounts.callers import Caller
from misstep.fronts.rest.fields import from_query
from misstep.fronts.web.templating import render
from misstep.fronts.web.typed import Typed
from misstep.infra.installation import Installation
from misstep.operations.operation import Call, Operation
from misstep.operations.overview import list_agent_names
from misstep.wire import links
from misstep.wire.errors import InvalidInput, NotFound, Unauthenticated
from misstep.wire.text import clean_text, clean_value, shorten

if TYPE_CHECKING:
    from misstep.fronts.web.declaring import Section

ALL = 1000  # as a `limit`: the longest page, which holds every judge, key or saved view
TOAST_COOKIE = "misstep_toast"
TOAST_CHARACTERS = 300  # nine bytes each at worst, and a cookie holds 4 kB
TOAST_SECONDS = 30  # long enough for the redirect that shows it


class Url(str):
    """An address that already starts with the app's sub-path."""


class NoAgentNamed(InvalidInput):
    title = "Choose an agent"


@dataclass(kw_only=True)
class Visit:
    installation: Installation
    request: Request
    sections: "Sequence[Section]"
    caller: Caller | None = None  # None only on a public page
    typed: Typed = field(default_factory=Typed)  # the form that was posted
    files: list[UploadFile] = field(default_factory=list)

    @property
    def call(self) -> Call:
        """`visit.call(operation, **fields)` runs an operation as the visitor."""
        if self.caller is None:
            raise Unauthenticated("Sign in to see this page.")
        return Call(self.installation, self.caller)

    def can(self, operation: Operation[Any, Any]) -> bool:
        return self.caller is not None and operation.permits(self.caller)

    @cached_property
    def path(self) -> dict[str, str]:
        """The values of the route's {names}."""
        return dict(clean_value(self.request.path_params))

    @property
    def query(self) -> ImmutableMultiDict[str, str]:
        return self.request.query_params

    @property
    def form(self) -> ImmutableMultiDict[str, str]:
        return self.typed.values

    @cached_property
    def agent_names(self) -> list[str]:
        return self.call(list_agent_names).items if self.can(list_agent_names) else []

    @cached_property
    def agent(self) -> str:
        """The agent that the query or the form names, or else the only one."""
        list_agent_names.admit(self.call.caller)
        name = clean_text(self.query.get("agent") or self.form.get("agent") or "").strip()
        if not name and len(self.agent_names) == 1:
            return self.agent_names[0]
        if not name:
            raise NoAgentNamed("This page is about one agent, and the address names none.")
        if name not in self.agent_names:
            raise NotFound(f'There is no agent "{shorten(name, 80)}". An agent appears with its first run.')
        return name

    def fields(self, operation: Operation[Any, Any]) -> dict[str, Any]:
        """What the form holds (on a GET, the query) of the operation's input. An empty value is left out."""
        given = from_query(operation.input, self.form if self.request.method == "POST" else self.query)
        return {name: value for name, value in given.items() if name in operation.input.model_fields}

    def settings(self, operation: Operation[Any, Any]) -> dict[str, Any]:
        """Every field of a form of settings. An empty one is back at its default, where one left out would be kept."""
        return dict(operation.input.model_construct()) | self.fields(operation)

    @property
    def root(self) -> str:
        """The sub-path that the app is served under, such as "/misstep"; mostly empty."""
        return str(self.request.scope.get("root_path", "")).rstrip("/")

    @property
    def here(self) -> str:
        """This page's path and query."""
        query = self.request.scope["query_string"].decode("latin-1")
        return self._within_app(quote(clean_text(self.request.scope["path"]))) + (f"?{query}" if query else "")

    @property
    def back(self) -> str:
        """The page that the visitor came from."""
        try:
            before = urlsplit(self.request.headers.get("referer", ""))
        except ValueError:
            return links.home()
        return local_path(self._within_app(before.path) + (f"?{before.query}" if before.query else ""))

    def url(self, path: str, /, **query: object) -> Url:
        """The address of a path. Every link, form and redirect goes through here; doing so twice is harmless."""
        prefix = "" if isinstance(path, Url) or not path.startswith("/") else self.root
        return Url(prefix + links.with_query(path, **query))

    def render(self, template: str, /, *, status: int = 200, **values: object) -> Response:
        """A whole page. Pass `agent` to put it among that agent's pages."""
        response = HTMLResponse(render(self, template, {"agent": None, **values}), status)
        if self.toast:
            response.delete_cookie(TOAST_COOKIE, path=self.url("/"))
        return response

    def fragment(self, template: str, /, **values: object) -> Markup:
        return Markup(render(self, template, values))

    def slot(self, name: str, values: Mapping[str, object]) -> Markup:
        """What the features that declared a section for this slot show in it."""
        drawn = (section.draw(self, **values) for section in self.sections if section.slot == name)
        return Markup().join(filter(None, drawn))

    def redirect(self, path: str, *, toast: str | None = None, tone: str = "good") -> Response:
        response = RedirectResponse(self.url(path), 303)
        if toast:
            message = quote(f"{tone}:{shorten(clean_text(toast), TOAST_CHARACTERS)}", safe="")
            response.set_cookie(TOAST_COOKIE, message, TOAST_SECONDS, path=self.url("/"), httponly=True)
        return response

    @property
    def toast(self) -> tuple[str, str] | None:
        """The tone and the message that the last redirect left."""
        tone, _, message = unquote(self.request.cookies.get(TOAST_COOKIE, "")).partition(":")
        return (tone, message) if message else None

    def typed_into(self, action: str) -> Typed:
        """What to fill the form with that posts to `action`: nothing, unless it has just been refused."""
        posted = unquote(self.url(action).partition("?")[0]) == unquote(self.url(self.here).partition("?")[0])
        return self.typed if posted and self.typed.refusal else Typed()

    def _within_app(self, path: str) -> str:
        return path.removeprefix(self.root) if f"{path}/".startswith(f"{self.root}/") else path


def text_of(upload: UploadFile) -> str:
    try:
        return upload.file.read().decode()
    except UnicodeDecodeError as error:
        raise InvalidInput(f"The file is not UTF-8 text: see byte {error.start}. Save it as UTF-8.") from None


def local_path(path: str | None) -> str:
    """A path that came from outside, if it stays within the app; otherwise Home."""
    if path and path.startswith("/") and not path.startswith(("//", "/\\")) and path.isprintable():
        return path
    return links.home()
