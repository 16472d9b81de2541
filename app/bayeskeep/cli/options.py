"""What several commands share."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from bayeskeep.cli.reading import reading as reading
from bayeskeep.cli.reading import split_at_commas as split_at_commas
from bayeskeep.traits import TRAITS

if TYPE_CHECKING:
    from bayeskeep.service.service import Service

Command = TypeVar("Command", bound=Callable[..., Any])

NOT_GOOD_ENOUGH = 3  # an exit status: 1 is a failure, and 2 a mistake in the command
PATH = click.Path(path_type=Path, allow_dash=True)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


_MAILBOXES = (
    click.option(
        "--ham", type=PATH, multiple=True, help="Good mail: an mbox, a Maildir or a folder of messages."
    ),
    click.option("--spam", type=PATH, multiple=True, help="The same for spam."),
)


def stacked(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


tenant = click.option("--tenant", help="The mailbox or customer whose own examples are meant.")
inputs = stacked(  # as `inputs.read` takes them
    click.argument("name"),
    click.argument("texts", nargs=-1),
    click.option("--file", "-f", "paths", multiple=True, type=PATH, help="Take the rows of a file instead."),
    reading,
    tenant,
)
ids = click.option("--id", "ids", multiple=True, help="An id of your own. Repeat it, once for each input.")
activate = click.option(
    "--activate/--no-activate",
    default=True,
    help="Whether the new version goes live. A first version always does.",
)
keep_examples = click.option(
    "--keep-examples/--no-keep-examples",
    default=None,
    help="Whether the store keeps each input. A new model does, unless it reads mail.",
)
mailboxes = stacked(*_MAILBOXES)
spec = stacked(
    click.option(
        "--kind", type=click.Choice([*TRAITS]), help="The textbook estimator. Without it, Bayeskeep tunes."
    ),
    click.option("--vectorizer", type=click.Choice(["classic", "standard"])),
    click.option("--ngram-range", type=(int, int), metavar="MIN MAX"),
    click.option("--binary/--no-binary", default=None, help="Count a word once in each text."),
    click.option("--stop-words", metavar="english|A,B"),
    click.option("--alpha", type=float),
    click.option("--fit-prior/--no-fit-prior", default=None),
    click.option("--binarize", type=float),
    click.option("--var-smoothing", type=float),
)
encoder = click.option(
    "--encoder",
    metavar="NAME|FOLDER|none",
    help="Also read meaning, with a sentence encoder from the store, a folder or the Hugging Face hub.",
)
keep_lessons = click.option(
    "--keep-lessons/--no-keep-lessons",
    default=None,
    help="Whether what was taught is kept. By default it is, unless you froze the version.",
)


def named_spec(flags: Mapping[str, Any]) -> dict[str, Any]:
    """The parts of a spec that the flags of `spec` name."""
    from bayeskeep.training.recipe import Recipe

    return {part: value for part, value in (Recipe.from_flags(flags).named or {}).items() if value}


def named_encoder(flags: Mapping[str, Any]) -> dict[str, Any]:
    """A store here gains the encoder if it lacks it. A server uses only what its store has."""
    if flags["encoder"] is None:
        return {}
    if click.get_current_context().params["url"] is None:
        with open_service() as service:
            service.encoders.obtain(flags["encoder"])
    return {"encoder": flags["encoder"]}


def open_service(*needed: str) -> "Service":
    """A model that is needed and missing may be a starter, or a file waiting in the import folder."""
    from bayeskeep.config import Config
    from bayeskeep.service.service import Service

    service = Service(Config.from_environment())
    if not all(map(service.exists, needed)):
        service.import_files()
    return service
