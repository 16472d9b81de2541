"""`bayeskeep rebuild` and `jobs`."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from bayeskeep import limits
from bayeskeep.cli import options, terminal
from bayeskeep.cli.connecting import with_client
from bayeskeep.cli.results import print_training

if TYPE_CHECKING:
    from bayeskeep.client import Client


@contextmanager
def following(client: "Client", cancel: bool) -> Iterator[Callable[[Mapping[str, Any]], None]]:
    """A progress bar that follows a job.

    With `cancel`, Ctrl-C cancels it; a job in this process ends anyway.
    """
    from tqdm import tqdm

    ids = set()
    with tqdm(total=1.0, disable=None, leave=False, bar_format="{l_bar}{bar}| {elapsed}") as bar:

        def watch(job: Mapping[str, Any]) -> None:
            ids.add(job["job"])
            bar.n = job["progress"]
            bar.set_description(job["stage"] or job["state"])

        try:
            yield watch
        except KeyboardInterrupt:
            for id in ids if cancel else ():
                client.cancel_job(id)
                click.echo("The job was cancelled, and changed nothing.", err=True)
            raise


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

    Lessons go on meanwhile, and are kept. Ctrl-C cancels it.
    """
    spec = options.named_spec(flags) | options.named_encoder(flags)
    with following(client, cancel=click.get_current_context().params["url"] is not None) as watch:
        result = client.rebuild(name, activate=activate, note=terminal.printable(note), watch=watch, **spec)
    terminal.print_json(result) if as_json else print_training(result)


@click.command()
@click.argument("id", required=False)
@click.option("--model", metavar="NAME", help="Only this model's.")
@click.option("--cancel", is_flag=True, help="Cancel the job with this ID.")
@click.option("--limit", type=click.IntRange(1, limits.PAGE), default=20)
@options.as_json
@with_client
def jobs(
    client: "Client", id: str | None, model: str | None, cancel: bool, limit: int, as_json: bool
) -> None:
    """List the jobs of the last 24 hours; or show or cancel the one with this ID."""
    if cancel and not id:
        raise click.UsageError("--cancel needs the job's ID")
    found = [(client.cancel_job if cancel else client.job)(id)] if id else client.jobs(model, limit=limit)
    if as_json:
        terminal.print_json(found[0] if id else {"jobs": found})
        return
    rows = [
        (job["job"], job["model"], job["mode"], job["created"], job.get("error", job["state"]))
        for job in found
    ]
    terminal.print_table([("job", "model", "mode", "created", "state"), *rows], 5)
    if id and (result := found[0].get("result")):
        click.echo()
        print_training(result)
