"""Settings: the page, and its sections on models and on incoming runs. Others add theirs to the slot "settings"."""

import re
from collections.abc import Callable
from typing import Any

from markupsafe import Markup
from starlette.responses import Response

from misstep.fronts.web.declaring import form, page, section
from misstep.fronts.web.marking import Mark
from misstep.fronts.web.typed import lines_of
from misstep.fronts.web.visit import Visit
from misstep.operations import settings
from misstep.wire import links
from misstep.wire.errors import MisstepError

_PLACEHOLDER = re.compile(r"\[[\w-]{1,40}:[0-9a-f]{6,}\]")


@page("/settings")
def settings_page(visit: Visit) -> Response:
    settings.get_spend.admit(visit.call.caller)
    return visit.render("settings/page.html")


@page("/settings/{rest:path}")
def form_address(visit: Visit) -> Response:
    """A refused form leaves its own address in the browser's bar."""
    return back_to(visit, visit.path["rest"].partition("/")[0])


def back_to(visit: Visit, section_id: str, toast: str | None = None) -> Response:
    return visit.redirect(f"{links.settings()}#{section_id}", toast=toast)


@section("settings", order=10)
def models_section(visit: Visit) -> Markup:
    return visit.fragment(
        "settings/models.html",
        saved=visit.call(settings.get_settings) if visit.can(settings.get_settings) else None,
        in_use=visit.call(settings.get_model_in_use),
        spend=visit.call(settings.get_spend),
    )


@section("settings", order=30)
def intake_section(visit: Visit) -> Markup | None:
    if not visit.can(settings.get_settings):
        return None
    return visit.fragment("settings/intake.html", saved=visit.call(settings.get_settings))


@form("/settings/model", shown_on=settings_page)
def save_model(visit: Visit) -> Response:
    visit.call(settings.set_model, **visit.settings(settings.set_model))
    model = visit.call(settings.get_model_in_use).model
    return back_to(visit, "model", f"Judges now use {model}." if model else "No model is used. Checks go on grading.")


@form("/settings/model/test")
def test_model(visit: Visit) -> Response:
    return _trial(
        visit, "model_test", lambda: {"test": visit.call(settings.try_model, **visit.fields(settings.try_model))}
    )


@form("/settings/spend", shown_on=settings_page)
def save_budget(visit: Visit) -> Response:
    visit.call(settings.set_budget, **visit.settings(settings.set_budget))
    return back_to(visit, "spend", "The spend cap is saved.")


@form("/settings/prices", shown_on=settings_page)
def save_price(visit: Visit) -> Response:
    price = {side: visit.form.get(side) for side in ("input", "output")}
    visit.call(settings.set_prices, models=_prices(visit) | {visit.form.get("model", "").strip(): price})
    return back_to(visit, "prices", "The price is saved. Stored runs are being priced again.")


@form("/settings/prices/remove")
def remove_price(visit: Visit) -> Response:
    kept = {name: price for name, price in _prices(visit).items() if name != visit.form.get("model")}
    visit.call(settings.set_prices, models=kept)
    return back_to(visit, "prices", "The price is removed.")


@form("/settings/redaction", shown_on=settings_page)
def save_redaction(visit: Visit) -> Response:
    visit.call(settings.set_redaction, **_redaction(visit))
    return back_to(visit, "redaction", "Saved. It applies to runs that arrive from now on.")


@form("/settings/redaction/test")
def test_redaction(visit: Visit) -> Response:
    def attempt() -> dict[str, object]:
        text = visit.call(settings.try_redaction, text=visit.form.get("text", ""), **_redaction(visit)).text
        marks = [Mark(start=found.start(), end=found.end(), offending=False) for found in _PLACEHOLDER.finditer(text)]
        return {"text": text, "marks": marks}

    return _trial(visit, "redaction_test", attempt)


@form("/settings/sealing", shown_on=settings_page)
def save_sealing(visit: Visit) -> Response:
    visit.call(settings.set_sealing, **visit.settings(settings.set_sealing))
    return back_to(visit, "sealing", "The waits are saved.")


def _trial(visit: Visit, name: str, attempt: Callable[[], dict[str, Any]]) -> Response:
    """Only the result is drawn, so that the form beside it keeps what is typed and unsaved."""
    try:
        return visit.render(f"settings/{name}.html", problem=None, **attempt())
    except MisstepError as problem:
        return visit.render(f"settings/{name}.html", status=problem.status, problem=problem)


def _prices(visit: Visit) -> dict[str, Any]:
    return dict(visit.call(settings.get_settings).prices.models)


def _redaction(visit: Visit) -> dict[str, Any]:
    return visit.settings(settings.set_redaction) | {"patterns": lines_of(visit.form.get("patterns", ""))}
