"""The sections of Settings on destinations and mail, the delivery log, and the digest's preview."""

from typing import Any

from markupsafe import Markup
from starlette.responses import HTMLResponse, Response

from misstep.fronts.web.declaring import form, page, section
from misstep.fronts.web.pages.settings import back_to, settings_page
from misstep.fronts.web.visit import Visit
from misstep.monitor.alerts.delivery.destinations import MOST_DESTINATIONS, DestinationWithSecret
from misstep.monitor.alerts.delivery.tables import DeliveryStatus
from misstep.operations import delivery

# Mail is styled inline. Nothing else is allowed, since the page holds names that strangers' runs gave rise to.
_MAIL_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; frame-ancestors 'none'"


@section("settings", order=50)
def delivery_section(visit: Visit) -> Markup | None:
    if not visit.can(delivery.list_destinations):
        return None
    return visit.fragment(
        "delivery/settings.html",
        destinations=visit.call(delivery.list_destinations, limit=MOST_DESTINATIONS).items,
        saved=visit.call(delivery.get_delivery_settings),
    )


@page("/deliveries")
def log_page(visit: Visit) -> Response:
    return visit.render(
        "delivery/log.html",
        deliveries=visit.call(delivery.list_deliveries, **visit.fields(delivery.list_deliveries)),
        destinations=visit.call(delivery.list_destinations, limit=MOST_DESTINATIONS).items,
    )


@page("/digest")
def digest_page(visit: Visit) -> Response:
    return HTMLResponse(visit.call(delivery.preview_digest).html, headers={"Content-Security-Policy": _MAIL_POLICY})


@form("/settings/destinations/new/{channel}", shown_on=settings_page)
def add_destination(visit: Visit) -> Response:
    added = visit.call(delivery.add_destination, **_destination(visit) | visit.path)
    _default_public_address(visit)
    return _show_secret(visit, added) if added.secret else back_to(visit, "destinations", "Saved. Send it a test.")


@form("/settings/destinations/{id}", shown_on=settings_page)
def edit_destination(visit: Visit) -> Response:
    visit.call(delivery.edit_destination, **_destination(visit) | visit.path)
    return back_to(visit, "destinations", "The destination is saved.")


@form("/settings/destinations/{id}/test")
def test_destination(visit: Visit) -> Response:
    sent = visit.call(delivery.try_destination, **visit.path)
    arrived = sent.status is DeliveryStatus.DELIVERED
    toast = f"The test {'reached' if arrived else 'did not reach'} {sent.destination}. {sent.detail}"
    return visit.redirect("/settings#destinations", toast=toast, tone="good" if arrived else "bad")


@form("/settings/destinations/{id}/enabled")
def switch_destination(visit: Visit) -> Response:
    edited = visit.call(delivery.edit_destination, enabled=visit.form.get("enabled"), **visit.path)
    return back_to(visit, "destinations", f"{edited.name} is {'resumed' if edited.enabled else 'paused'}.")


@form("/settings/destinations/{id}/secret")
def replace_secret(visit: Visit) -> Response:
    return _show_secret(visit, visit.call(delivery.replace_destination_secret, **visit.path))


@form("/settings/destinations/{id}/delete")
def delete_destination(visit: Visit) -> Response:
    visit.call(delivery.delete_destination, **visit.path)
    return back_to(visit, "destinations", "The destination is deleted.")


@form("/settings/messages", shown_on=settings_page)
def save_messages(visit: Visit) -> Response:
    visit.call(delivery.set_messages, **visit.settings(delivery.set_messages))
    return back_to(visit, "messages", "Saved.")


@form("/settings/mail", shown_on=settings_page)
def save_mail_server(visit: Visit) -> Response:
    visit.call(delivery.set_mail_server, **visit.fields(delivery.set_mail_server))
    return back_to(visit, "mail", "The mail server is saved. Test it from an email destination.")


@form("/settings/mail/forget")
def forget_mail_server(visit: Visit) -> Response:
    visit.call(delivery.forget_mail_server)
    return back_to(visit, "mail", "The mail server is forgotten.")


@form("/deliveries/{id}/retry")
def retry(visit: Visit) -> Response:
    visit.call(delivery.retry_delivery, **visit.path)
    return visit.redirect(visit.back, toast="It is being sent again.")


def _destination(visit: Visit) -> dict[str, Any]:
    """A group with no box ticked sends nothing, and means "all"."""
    recipients = visit.form.get("recipients", "").replace(",", " ").replace(";", " ").split()
    return {"agents": [], "kinds": []} | visit.fields(delivery.edit_destination) | {"recipients": recipients}


def _default_public_address(visit: Visit) -> None:
    """Where the admin has Misstep open is the best guess at where others will."""
    messages, origin = visit.call(delivery.get_delivery_settings).messages, visit.request.headers.get("origin", "")
    if not (messages.public_address or visit.installation.settings.public_url) and origin.startswith("http"):
        visit.call(delivery.set_messages, **dict(messages) | {"public_address": origin + visit.root})


def _show_secret(visit: Visit, destination: DestinationWithSecret) -> Response:
    response = visit.render("delivery/secret.html", destination=destination)
    response.headers["Cache-Control"] = "no-store"
    return response
