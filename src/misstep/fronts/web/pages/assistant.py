"""The assistant's panel. These pages only draw its parts: its script asks, stops and decides through the API."""

from collections.abc import Callable

from markupsafe import Markup
from starlette.responses import HTMLResponse, Response

from misstep.assistant.operations import conversations
from misstep.assistant.shapes import Exchange, ExchangeStatus, Mode
from misstep.fronts.web.answers import answer_html, revealed, without_open_link
from misstep.fronts.web.declaring import form, page, section
from misstep.fronts.web.pages.settings import back_to, settings_page
from misstep.fronts.web.visit import Visit, local_path
from misstep.operations.settings import get_model_in_use

OPEN_COOKIE = "misstep_assistant"  # so that a page is drawn with room for the panel, and does not jump
MODES = {Mode.DEEP_RESEARCH: "Deep Research", Mode.FAST: "Fast"}
_LIMITS = ("rounds", "calls", "dollars")


@section("shell.topbar", order=70)
def ask_button(visit: Visit, *, agent: str | None) -> Markup | None:
    return visit.fragment("assistant/button.html", is_open=_is_open(visit)) if visit.can(conversations.ask) else None


@section("shell.sidebar")
def sidebar_box(visit: Visit, *, agent: str) -> Markup | None:
    return visit.fragment("assistant/sidebar_box.html") if visit.can(conversations.ask) else None


@section("home.top", order=10)
def home_box(visit: Visit) -> Markup | None:
    if not visit.can(conversations.ask):
        return None
    return visit.fragment("assistant/home_box.html", suggestions=visit.call(conversations.suggest_questions).items)


@section("shell.panel")
def panel_frame(visit: Visit, *, agent: str | None) -> Markup | None:
    if not visit.can(conversations.ask):
        return None
    return visit.fragment("assistant/frame.html", agent=agent, is_open=_is_open(visit))


@page("/assistant/panel")
def panel(visit: Visit) -> Response:
    chosen = visit.query.get("conversation")
    return _part(
        visit,
        "assistant/panel.html",
        conversation=visit.call(conversations.get_conversation, id=chosen) if chosen else None,
        suggestions=visit.call(conversations.suggest_questions, **visit.fields(conversations.suggest_questions)).items,
        model=visit.call(get_model_in_use).model,
    )


@page("/assistant/exchanges/{id}")
def exchange_part(visit: Visit) -> Response:
    """The panel polls this while an answer grows. A short request needs no care from a proxy, and holds no thread."""
    exchange = visit.call(conversations.get_exchange, id=visit.path["id"])
    if visit.query.get("revision") == str(exchange.revision):
        return Response(status_code=204)
    return _part(visit, "assistant/exchange.html", exchange=exchange)


@page("/assistant/conversations")
def history_part(visit: Visit) -> Response:
    found = visit.call(conversations.list_conversations, **visit.fields(conversations.list_conversations))
    return _part(visit, "assistant/history.html", conversations=found)


@section("settings", order=20)
def limits_section(visit: Visit) -> Markup | None:
    if not visit.can(conversations.set_assistant_limits):
        return None
    return visit.fragment("assistant/settings.html", limits=visit.call(conversations.get_assistant_limits), modes=MODES)


@form("/settings/assistant", shown_on=settings_page)
def save_limits(visit: Visit) -> Response:
    typed = {mode.value: {name: visit.form.get(f"{mode}.{name}") for name in _LIMITS} for mode in Mode}
    visit.call(conversations.set_assistant_limits, **typed)
    return back_to(visit, "assistant-limits", "The assistant's limits are saved.")


def _is_open(visit: Visit) -> bool:
    return OPEN_COOKIE in visit.request.cookies


def _part(visit: Visit, template: str, **values: object) -> Response:
    def address(path: str) -> str:
        return visit.url(local_path(path))

    tools = {"address": address, "answer_of": lambda one: _answer_of(one, address), "revealed": revealed}
    return HTMLResponse(visit.fragment(template, modes=MODES, **tools, **values))


def _answer_of(exchange: Exchange, address: Callable[[str], str]) -> Markup:
    is_whole = exchange.status is ExchangeStatus.ANSWERED
    text = exchange.answer if is_whole else without_open_link(exchange.answer)
    return answer_html(text, exchange.citations, address=address)
