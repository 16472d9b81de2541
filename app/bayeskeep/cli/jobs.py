"""`bayeskeep rebuild` and `jobs`."""

from typing import TYPE_CHECKING, Any

import click

from bayeskeep import limits
from bayeskeep.cli import options, terminal
from bayeskeep.cli.connecting import with_client
from bayeskeep.cli.results import print_training

if TYPE_CHECKING:
    from bayeskeep.client import Client


@click.command()
@click.argument("name")
@options.spec
@options.encoder
@options.activate
@click.option("--note", default="", help="Kept with the version.")
@options.as_json
@with_client
def rebuild(client: "Client", name: str, activate: bool, note: str, as_json: bool, **flags: Any) -> None:
    """Tune and count a model again from the examples that it keeps, as a new version.

    Lessons go on meanwhile. Whenever the version goes live, it takes over every change since.
    With --url, the server finishes the job even if this command is interrupted.
    """
    spec = options.named_spec(flags) | options.named_encoder(flags)
    with terminal.watching("rebuilding") as watch:
        result = client.rebuild(name, activate=activate, note=terminal.printable(note), watch=watch, **spec)
    terminal.print_json(result) if as_json else print_training(result)


@click.command()
@click.argument("id", required=False)
@click.option("--model", metavar="NAME", help="Only this model's.")
@click.option("--limit", type=click.IntRange(1, limits.PAGE), default=20)
@options.as_json
@with_client
def jobs(client: "Client", id: str | None, model: str | None, limit: int, as_json: bool) -> None:
    """List the rebuilds and a server's training runs of the last 24 hours, or show the one with this ID."""
    found = [client.job(id)] if id else client.jobs(model, limit=limit)
    if as_json:
        terminal.print_json(found[0] if id else {"jobs": found})
        return
    rows = [
        (job["job"], job["model"], job["mode"], job.get("created", ""), job.get("error", job["state"]))
        for job in found
    ]
    terminal.print_table([("job", "model", "mode", "created", "state"), *rows], 5)
    if id and (result := found[0].get("result")):
        click.echo()
        print_training(result)
