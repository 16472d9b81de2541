"""`bayeskeep encoders`."""

from typing import Any

import click

from bayeskeep.cli import options, terminal


@click.group()
def encoders() -> None:
    """Add, list and delete the sentence encoders that models can use."""


@encoders.command()
@click.argument("source")
@click.option("--name", help="What models call it. By default, SOURCE as it is written.")
@click.option(
    "--network", metavar="PATH", help="The ONNX file within it. By default, a quantised one if any."
)
@click.option("--pooling", type=click.Choice(["mean", "cls", "max", "lasttoken"]), help="By default its own.")
@click.option("--max-tokens", type=int, help="How much of a text it reads. By default its own length.")
@click.option("--prefix", help='Goes before every text, such as "query: " for the E5 models.')
@options.as_json
def add(source: str, name: str | None, network: str | None, as_json: bool, **usage: Any) -> None:
    """Copy an encoder into the store, from a folder or the Hugging Face hub."""
    given = {key: value for key, value in usage.items() if value is not None}
    with options.open_service() as service:
        encoder = service.encoders.add(source, name, network, given)
    if as_json:
        terminal.print_json(encoder.model_dump())
    else:
        click.echo(f"Added {encoder.name}: {encoder.dimensions} dimensions, checksum {encoder.checksum:.12}.")


@encoders.command("list")
@options.as_json
def list_(as_json: bool) -> None:
    """List the encoders, the newest first, with the models that use them."""
    with options.open_service() as service:
        found, users = service.encoders.all(), service.encoders.users()
    if as_json:
        terminal.print_json(
            {"encoders": [e.model_dump() | {"models": users.get(e.checksum, [])} for e in found]}
        )
        return
    rows = [(e.name, e.checksum[:12], ", ".join(users.get(e.checksum, ())), e.dimensions) for e in found]
    terminal.print_table([("name", "checksum", "models", "dimensions"), *rows], 3)


@encoders.command()
@click.argument("name")
def delete(name: str) -> None:
    """Delete an encoder that no model or version uses."""
    with options.open_service() as service:
        service.encoders.delete(name)
    click.echo(terminal.printable(f"Deleted {name}."))
