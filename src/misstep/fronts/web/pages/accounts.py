"""The sections of Settings on keys, users and one's own account."""

from markupsafe import Markup
from starlette.responses import Response

from misstep.accounts.callers import LOCAL, Role
from misstep.accounts.passwords import SHORTEST
from misstep.fronts.web.declaring import form, section
from misstep.fronts.web.pages.settings import back_to, settings_page
from misstep.fronts.web.pages.sign_in import signed_in_with_key, signed_in_with_password
from misstep.fronts.web.typed import lines_of
from misstep.fronts.web.visit import ALL, Visit
from misstep.operations import keys, users


@section("settings", order=70)
def access_section(visit: Visit) -> Markup | None:
    if not visit.can(keys.list_keys):
        return None
    return visit.fragment(
        "settings/access.html",
        keys=visit.call(keys.list_keys, limit=ALL).items,
        users=visit.call(users.list_users, limit=ALL).items,
        is_open=visit.caller is LOCAL,
        shortest=SHORTEST,
    )


@section("settings", order=80)
def account_section(visit: Visit) -> Markup | None:
    return None if visit.caller is LOCAL else visit.fragment("settings/account.html", shortest=SHORTEST)


@form("/settings/keys", shown_on=settings_page)
def create_key(visit: Visit) -> Response:
    """The first key closes the installation, so whoever makes it must leave with one that opens Settings again."""
    agents = lines_of(visit.form.get("agents", "")) or None
    made = [visit.call(keys.create_key, **visit.fields(keys.create_key) | {"agents": agents})]
    is_first = visit.caller is LOCAL
    if is_first and made[0].role is not Role.ADMIN:
        made.append(visit.call(keys.create_key, role=Role.ADMIN))
    response = visit.render("settings/key_made.html", made=made, is_first=is_first)
    response.headers["Cache-Control"] = "no-store"
    return signed_in_with_key(visit, response, made[-1].key) if is_first else response


@form("/settings/keys/{id}/revoke")
def revoke_key(visit: Visit) -> Response:
    key = visit.call(keys.revoke_key, id=visit.path["id"])
    return back_to(visit, "keys", f"The key “{key.name}” is revoked.")


@form("/settings/users", shown_on=settings_page)
def add_user(visit: Visit) -> Response:
    user = visit.call(users.add_user, **visit.fields(users.add_user))
    if visit.caller is not LOCAL:
        return back_to(visit, "users", f"{user.name} can now sign in.")
    response = back_to(visit, "users", f"You are signed in as {user.name}. Agents now need a key to send runs.")
    return signed_in_with_password(visit, response, name=user.name, password=visit.form["password"])


@form("/settings/users/{id}/role")
def set_role(visit: Visit) -> Response:
    user = visit.call(users.set_user_role, id=visit.path["id"], role=visit.form.get("role"))
    return back_to(visit, "users", f"{user.name} now has the {user.role} role.")


@form("/settings/users/{id}/password", shown_on=settings_page)
def reset_password(visit: Visit) -> Response:
    user = visit.call(users.reset_password, id=visit.path["id"], password=visit.form.get("password"))
    return back_to(visit, "users", f"{user.name} has a new password, and is signed out everywhere.")


@form("/settings/users/{id}/remove")
def remove_user(visit: Visit) -> Response:
    visit.call(users.remove_user, id=visit.path["id"])
    return back_to(visit, "users", "The user is removed.")


@form("/settings/account", shown_on=settings_page)
def change_password(visit: Visit) -> Response:
    visit.call(users.change_password, **visit.fields(users.change_password))
    response = back_to(visit, "account", "Your password is changed. Every other browser is signed out.")
    return signed_in_with_password(visit, response, name=visit.call.caller.name, password=visit.form["password"])
