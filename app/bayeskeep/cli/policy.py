"""`bayeskeep models policy`."""

from typing import TYPE_CHECKING, Any

import click

from bayeskeep.cli import options, terminal
from bayeskeep.cli.connecting import with_client

if TYPE_CHECKING:
    from bayeskeep.client import Client

_THRESHOLDS = ("max_ham_flagged", "spam_above", "ham_below", "min_examples")


@click.command()
@click.argument("name")
@click.option("--learning/--no-learning", default=None, help="Whether lessons are accepted.")
@click.option("--closed-classes/--no-closed-classes", default=None, help="Whether new classes are refused.")
@click.option("--max-features", type=int, help="Past this many, the rarest are dropped.")
@click.option("--keep-examples/--no-keep-examples", default=None, help="Switching it off deletes the inputs.")
@click.option(
    "--forget-after-days", type=click.FloatRange(0), help="Unlearn older examples. 0 switches that off."
)
@click.option("--target-accuracy", type=float, help="The share of the sure answers that must be right.")
@click.option("--retune/--no-retune", default=None, help="Whether it tunes itself again as it grows.")
@click.option(
    "--max-ham-flagged", type=float, help="The share of ham that may be flagged, unless --spam-above is set."
)
@click.option("--spam-above", type=float, help="The spam score above which the verdict is spam.")
@click.option("--ham-below", type=float, help="The spam score below which it is ham.")
@click.option("--min-examples", type=int, help="Of each class, before any verdict.")
@options.as_json
@with_client
def policy(client: "Client", name: str, as_json: bool, **flags: Any) -> None:
    """Show a model's policy, after changing what the flags name."""
    from bayeskeep.client.calls import Policy

    changes = {flag: value for flag, value in flags.items() if value is not None}
    if thresholds := {flag: changes.pop(flag) for flag in _THRESHOLDS if flag in changes}:
        changes["verdicts"] = thresholds
    if changes.get("forget_after_days") == 0:
        changes["forget_after_days"] = None
    model: dict[str, Any] = dict(client.set_policy(name, **changes) if changes else client.model(name))
    found = {key: model[key] for key in Policy.__annotations__}
    if as_json:
        terminal.print_json(found)
        return
    found |= found.pop("verdicts")
    terminal.print_table(
        [(key.replace("_", "-"), "off" if value is None else value) for key, value in found.items()], 2
    )
