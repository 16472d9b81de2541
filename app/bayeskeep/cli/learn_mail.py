"""`bayeskeep learn-mail`."""

from pathlib import Path

import click

from bayeskeep.cli import options, terminal
from bayeskeep.mailserver.users import tenant_of


@click.command("learn-mail")
@options.mailboxes
@click.option("--model", metavar="NAME", help="By default BAYESKEEP_MAIL_MODEL, or mail.")
@click.option("--user", "--tenant", metavar="NAME", help="Teach this user's own filter, not the shared one.")
@options.as_json
def learn_mail(
    ham: tuple[Path, ...], spam: tuple[Path, ...], model: str | None, user: str | None, as_json: bool
) -> None:
    """Teach the mail model the messages that are new, or have moved between ham and spam."""
    if not (ham or spam):
        raise click.UsageError("name the folders with --ham and --spam")
    tenant = None if user is None else tenant_of(user)
    if user is not None and tenant is None:
        raise click.UsageError(
            f"--user {user!r} is empty or a service account, which has no filter of its own: "
            "leave it out to teach the shared filter"
        )
    from bayeskeep.config import Config
    from bayeskeep.datasets import open_mail
    from bayeskeep.mailserver.folders import learn_folders

    name, source = model or Config.from_environment().mail_model, open_mail(ham, spam)
    with options.open_service(name) as service:
        result = learn_folders(service, name, source, terminal.progress_bar, tenant)
    if as_json:
        terminal.print_json(result)
        return
    whom = f"{name}, for {tenant}," if tenant else name
    terminal.say(
        f"Taught {whom} {result['new']:,} new messages and {result['moved']:,} that had moved; "
        f"{result['unchanged']:,} were known. It is at revision {result['revision']}."
    )
    if result["in_both"]:
        terminal.say(f"Passed over {result['in_both']:,} found in both --ham and --spam.")
    terminal.warn(result["warnings"])
