"""`misstep keys`."""

from typing import TYPE_CHECKING, Annotated

import typer

from misstep.accounts.callers import Role
from misstep.cli.connection import connected, every_item
from misstep.cli.listing import print_list
from misstep.cli.options import FormatOption, TextOrJson
from misstep.cli.terminal import printable

if TYPE_CHECKING:
    from misstep.accounts.keys import Key

app = typer.Typer(no_args_is_help=True, help="Create, list and revoke API keys.")


@app.command()
def create(
    role: Annotated[Role, typer.Option(case_sensitive=False, help="`ingest` is enough for a running agent.")],
    name: Annotated[str | None, typer.Option(metavar="TEXT", help="What the key is for.")] = None,
    agent: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Limit the key to this agent. May be repeated.")
    ] = None,
) -> None:
    """Create a key and print it, this once. From the first key on, every request needs one."""
    from misstep.operations.keys import create_key

    with connected() as invoke:
        key = invoke(create_key, role=role, name=name, agents=agent or None)
    typer.echo(key.key)
    typer.echo(f"That is key {key.id}, with the {key.role} role. Keep it now: it cannot be shown again.", err=True)


@app.command("list")
def list_all(output_format: FormatOption = TextOrJson.TEXT) -> None:
    """List the keys, without their secrets."""
    from misstep.operations.keys import list_keys

    with connected() as invoke:
        keys = every_item(invoke, list_keys)
    print_list(keys, output_format, row=_row, if_empty="There are no keys. `misstep keys create` makes one.")


@app.command()
def revoke(key_id: Annotated[int, typer.Argument(metavar="ID", help="From `misstep keys list`.")]) -> None:
    """Revoke a key, with effect from its next request."""
    from misstep.operations.keys import revoke_key

    with connected() as invoke:
        key = invoke(revoke_key, id=key_id)
    typer.echo(f'Key {key.id} ("{printable(key.name)}") is revoked.')


def _row(key: "Key") -> dict[str, str]:
    return {
        "Id": str(key.id),
        "Name": key.name,
        "Key": f"{key.start}…",
        "Role": key.role,
        "Agents": ", ".join(key.agents or ["all"]),
        "Created": f"{key.created_at:%Y-%m-%d}",
        "Revoked": f"{key.revoked_at:%Y-%m-%d}" if key.revoked_at else "",
    }
