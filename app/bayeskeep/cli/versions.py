"""`bayeskeep models versions`, `freeze`, `alias` and `activate`."""

from typing import TYPE_CHECKING, Any

import click

from bayeskeep.cli import options, terminal
from bayeskeep.cli.connecting import with_client
from bayeskeep.cli.results import print_activation

if TYPE_CHECKING:
    from bayeskeep.client import Client


@click.command()
@click.argument("name")
@click.argument("version", required=False)
@options.as_json
@with_client
def versions(client: "Client", name: str, version: str | None, as_json: bool) -> None:
    """List a model's versions, or show one with the report of the run that made it."""
    found = client.versions(name) if version is None else client.version(name, version)
    if as_json:
        terminal.print_json(found)
    elif version is None:
        print_versions(client, name, client.model(name)["live_version"])
    else:
        facts: dict[str, Any] = dict(found)
        keys = ("version", "created", "note", "kind", "examples", "revision")
        terminal.print_table([(key, facts[key]) for key in keys], 2)
        if report := facts["report"]:
            for note in report["notes"]:
                terminal.say(note)
            if report.get("held_back"):
                terminal.say(f"It did not go live by itself, since {report['held_back']}.")
            if report["held_out"]:
                click.echo("\nOn the rows held out:")
                terminal.print_report(report["held_out"])
            terminal.warn(report["warnings"])


def print_versions(client: "Client", name: str, live: int | None) -> None:
    found = client.versions(name)
    names = [("live", live), *found["aliases"].items()]
    rows = [
        (
            each["version"],
            ", ".join(alias for alias, number in names if number == each["version"]),
            each["created"],
            each["note"],
            each["revision"],
            each["examples"],
        )
        for each in found["versions"]
    ]
    terminal.print_table([("version", "aliases", "created", "note", "revision", "examples"), *rows], 4)


@click.command()
@click.argument("name")
@click.option("--note", default="")
@with_client
def freeze(client: "Client", name: str, note: str) -> None:
    """Keep the live model as a new version."""
    terminal.say(f"Froze {name} as version {client.freeze(name, terminal.printable(note))['version']}.")


@click.command()
@click.argument("name")
@click.argument("alias")
@click.argument("version", required=False)
@click.option("--delete", is_flag=True, help="Remove the alias.")
@with_client
def alias(client: "Client", name: str, alias: str, version: str | None, delete: bool) -> None:
    """Point ALIAS at VERSION."""
    if delete == (version is not None):
        raise click.UsageError("give a VERSION, or --delete")
    if version is None:
        client.delete_alias(name, alias)
        terminal.say(f"Removed {alias}.")
    else:
        terminal.say(f"{alias} is version {client.alias(name, alias, version)['aliases'][alias]} of {name}.")


@click.command()
@click.argument("name")
@click.argument("version")
@options.keep_lessons
@click.option("--lessons-from", metavar="VERSION", help="Also keep what this version was taught.")
@with_client
def activate(client: "Client", name: str, version: str, **carrying: Any) -> None:
    """Make a version the live model: promote it, or roll back to it."""
    print_activation({"model": name, **client.activate(name, version, **carrying)})
