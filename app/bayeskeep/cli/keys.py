"""`bayeskeep keys`."""

from typing import TYPE_CHECKING, Any

import click

from bayeskeep.cli import options, terminal
from bayeskeep.cli.connecting import with_client
from bayeskeep.config import ROLES

if TYPE_CHECKING:
    from bayeskeep.client import Client


@click.group()
def keys() -> None:
    """Create, list and revoke keys. Once a store has had one, every request to its servers needs a key."""


@keys.command()
@click.option("--role", type=click.Choice(ROLES), required=True)
@click.option(
    "--model",
    "--models",
    "models",
    metavar="NAME",
    multiple=True,
    required=True,
    callback=options.split_at_commas,
    help="A model that it reaches, a prefix such as 'acme-*', or '*' for all. It can be repeated.",
)
@click.option("--tenant", help="The key then always acts as this tenant.")
@click.option("--expires", metavar="TIME", help="In ISO 8601, such as 2027-06-30.")
@click.option("--note", default="")
@options.as_json
@with_client
def create(client: "Client", as_json: bool, **asked: Any) -> None:
    """Create a key, and print it. It is never shown again."""
    made = client.create_key(**asked)
    if as_json:
        terminal.print_json(made)
        return
    click.echo(made["key"])
    click.echo(f"Its id is {made['id']}. Keep the key now: it is never shown again.", err=True)
    terminal.warn(made.get("warnings", ()))


@keys.command("list")
@options.as_json
@with_client
def list_(client: "Client", as_json: bool) -> None:
    """List the store's keys, without their secrets."""
    found = client.keys()
    if as_json:
        terminal.print_json({"keys": found})
        return
    rows = [
        (
            key["id"],
            key["role"],
            ",".join(key["models"]),
            key["tenant"] or "",
            key["expires"] or "",
            key["note"],
        )
        for key in found
    ]
    terminal.print_table([("id", "role", "models", "tenant", "expires", "note"), *rows], 6)


@keys.command()
@click.argument("id")
@with_client
def revoke(client: "Client", id: str) -> None:
    """Revoke the key with this ID. It stops working on every replica within two seconds."""
    client.revoke_key(id)
    terminal.say(f"Revoked {id}.")
