"""`misstep users`."""

import sys
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from misstep.cli.connection import connected, every_item
from misstep.cli.listing import print_list
from misstep.cli.options import FormatOption, TextOrJson
from misstep.cli.terminal import printable
from misstep.wire.errors import NotFound

if TYPE_CHECKING:
    from misstep.accounts.users import User
    from misstep.operations.operation import Invoke

app = typer.Typer(no_args_is_help=True, help="Add, list and remove users, and reset their passwords.")

UserName = Annotated[str, typer.Argument(metavar="NAME", help="What they sign in with.")]


class _Role(StrEnum):
    VIEWER = "viewer"
    EDITOR = "editor"
    ADMIN = "admin"


@app.command()
def add(
    name: UserName,
    role: Annotated[_Role, typer.Option(case_sensitive=False, help="The first account must be an admin.")],
) -> None:
    """Add a user. The password is asked for, or read from a pipe."""
    from misstep.operations.users import add_user

    with connected() as invoke:
        user = invoke(add_user, name=name, role=role.value, password=_new_password())
    typer.echo(f'"{printable(user.name)}" can now sign in, with the {user.role} role.')


@app.command("list")
def list_all(output_format: FormatOption = TextOrJson.TEXT) -> None:
    """List the users."""
    with connected() as invoke:
        users = _all_users(invoke)
    print_list(users, output_format, row=_row, if_empty="There are no users. `misstep users add` makes one.")


@app.command()
def reset_password(name: UserName) -> None:
    """Give a user a new password. It is asked for, or read from a pipe. The user is signed out everywhere."""
    from misstep.operations import users

    with connected() as invoke:
        user = invoke(users.reset_password, id=_named(invoke, name).id, password=_new_password())
    typer.echo(f'"{printable(user.name)}" has a new password.')


@app.command()
def remove(name: UserName) -> None:
    """Remove a user. Their labels and edits stay."""
    from misstep.operations.users import remove_user

    with connected() as invoke:
        user = _named(invoke, name)
        invoke(remove_user, id=user.id)
    typer.echo(f'"{printable(user.name)}" is removed.')


def _new_password() -> str:
    """Never an argument, which other users of the machine could read and the shell would remember."""
    if sys.stdin.isatty():
        return str(typer.prompt("Password", hide_input=True, confirmation_prompt=True, err=True))
    return sys.stdin.readline().removeprefix("\ufeff").rstrip("\r\n")


def _all_users(invoke: "Invoke") -> list["User"]:
    from misstep.operations.users import list_users

    return every_item(invoke, list_users)


def _named(invoke: "Invoke", name: str) -> "User":
    from misstep.accounts.users import folded

    for user in _all_users(invoke):
        if folded(user.name) == folded(name):
            return user
    raise NotFound(f'There is no user named "{name}". `misstep users list` shows them.')


def _row(user: "User") -> dict[str, str]:
    return {
        "Id": str(user.id),
        "Name": user.name,
        "Role": user.role,
        "Added": f"{user.created_at:%Y-%m-%d}",
        "Last sign-in": f"{user.signed_in_at:%Y-%m-%d}" if user.signed_in_at else "never",
    }
