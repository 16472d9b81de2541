"""The command line. Each command imports what it needs when it runs, so `--help` is instant."""

import atexit
import gc
import os
import sys
from typing import Any

import click

from bayeskeep.cli.backup import backup, check, restore
from bayeskeep.cli.encoders import encoders
from bayeskeep.cli.evaluate import evaluate
from bayeskeep.cli.examples import examples
from bayeskeep.cli.jobs import jobs, rebuild
from bayeskeep.cli.keys import keys
from bayeskeep.cli.learn_mail import learn_mail
from bayeskeep.cli.lessons import correct, relabel, teach, unlearn
from bayeskeep.cli.models import models
from bayeskeep.cli.predict import explain, predict
from bayeskeep.cli.remedies import with_remedy
from bayeskeep.cli.serve import serve
from bayeskeep.cli.terminal import printable
from bayeskeep.cli.train import train
from bayeskeep.errors import BayeskeepError

COMMANDS = [
    *(predict, explain, teach, correct, relabel, unlearn, learn_mail, examples),
    *(train, rebuild, evaluate, jobs, models, keys, encoders, serve, backup, restore, check),
]


class Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BayeskeepError as error:
            said = [with_remedy(error), *getattr(error, "__notes__", ())]
            raise click.ClickException("\n".join(map(printable, said))) from None
        except BrokenPipeError:
            sys.exit(0)
        except OSError as error:
            raise click.ClickException(
                printable(f"{error.filename or 'a file'}: {error.strerror or error}")
            ) from None


@click.group(cls=Commands, commands=COMMANDS, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="bayeskeep")
def main() -> None:
    """Naive Bayes that learns while it serves, can unlearn, and never loses a lesson.

    Models are kept in BAYESKEEP_STORE: a folder (by default ./models) or a postgresql:// URL.
    With --url, a command asks a server instead.
    """
    # Left alone, the collector spends a quarter of a second walking the libraries as they load and unload.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # Our matrices are small, and idle threads of BLAS spin: with two, tuning takes a quarter longer.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
