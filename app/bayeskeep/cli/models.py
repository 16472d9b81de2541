"""`bayeskeep models`."""

import sys
from contextlib import suppress

import click

from bayeskeep.cli import options, terminal
from bayeskeep.cli.exchange import export, import_, merge
from bayeskeep.cli.options import open_service
from bayeskeep.cli.results import print_activation
from bayeskeep.errors import Damaged


@click.group(commands=[export, import_, merge])
def models() -> None:
    """List, freeze, roll back, export and delete models."""


@models.command("list")
@options.as_json
def list_(as_json: bool) -> None:
    """List the models."""
    with open_service() as service:
        found, damaged = service.describe_all(), service.damaged()
    if as_json:
        terminal.print_json({"models": found} | ({"damaged": damaged} if damaged else {}))
        return
    rows = [
        (
            m["name"],
            m["kind"],
            m["input"],
            len(m["classes"]),
            f"{m['examples']:,}",
            len(m["versions"]),
            m["revision"],
        )
        for m in found
    ]
    terminal.print_table([("name", "kind", "input", "classes", "examples", "versions", "revision"), *rows], 3)
    terminal.warn([each["error"] for each in damaged])


@models.command()
@click.argument("name")
@options.as_json
def show(name: str, as_json: bool) -> None:
    """Describe a model and its versions."""
    with open_service(name) as service:
        model, live = service.describe(name), service.live(name)
    if as_json:
        terminal.print_json(model)
        return
    facts = [
        (key, model[key])
        for key in ("name", "kind", "input", "examples", "features", "revision", "lessons", "learning")
    ]
    if (recent := model["quality"]["recent"])["scored"]:
        facts.append(
            ("accuracy", f"{recent['accuracy']:.3f} on the last {recent['scored']:,} examples taught")
        )
    terminal.print_table(facts, 2)
    click.echo()
    terminal.print_table(
        [("class", "examples"), *zip(model["classes"], model["class_examples"], strict=True)]
    )
    click.echo()
    rows = [
        (
            number,
            ", ".join(
                ["live"] * (number == model["live_version"])
                + [a for a, n in live.aliases.items() if n == number]
            ),
            each.created,
            each.note,
            each.revision,
            each.examples,
        )
        for number, each in live.versions.items()
    ]
    terminal.print_table([("version", "aliases", "created", "note", "revision", "examples"), *rows], 4)


@models.command()
@click.argument("name")
@click.option("--note", default="")
def freeze(name: str, note: str) -> None:
    """Keep the live model as a new version."""
    with open_service(name) as service:
        terminal.say(
            f"Froze {name} as version {service.versions.freeze(name, terminal.printable(note)).version}."
        )


@models.command()
@click.argument("name")
@click.argument("alias")
@click.argument("version", required=False)
@click.option("--delete", is_flag=True, help="Remove the alias.")
def alias(name: str, alias: str, version: str | None, delete: bool) -> None:
    """Point ALIAS at VERSION."""
    if delete == (version is not None):
        raise click.UsageError("give a VERSION, or --delete")
    with open_service(name) as service:
        service.versions.alias(name, alias, version)
        terminal.say(
            f"Removed {alias}."
            if delete
            else f"{alias} is version {service.live(name).aliases[alias]} of {name}."
        )


@models.command()
@click.argument("name")
@click.argument("version")
@options.keep_lessons
@click.option("--lessons-from", metavar="VERSION", help="Also carry over the lessons that this version has.")
def activate(
    name: str,
    version: str,
    keep_lessons: bool | None,
    keep_lessons_after: int | None,
    lessons_from: str | None,
) -> None:
    """Make a version the live model: promote it, or roll back to it."""
    from bayeskeep.service.records import Carry

    with open_service(name) as service:
        done = service.versions.activate(
            name, version, Carry.asked(keep_lessons, keep_lessons_after), lessons_from
        )
    print_activation({"model": name, **done._asdict()})


@models.command()
@click.argument("name")
@click.option("--version", help="Delete only this version.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
def delete(name: str, version: str | None, yes: bool) -> None:
    """Delete a model with its versions, or one version."""
    what = name if version is None else f"version {version} of {name}"
    with open_service() as service:
        with suppress(Damaged):
            service.live(name)
        if not yes and sys.stdin.isatty():
            click.confirm(f"Delete {what} for good?", abort=True)
        service.models.delete(name) if version is None else service.versions.delete(name, version)
    terminal.say(f"Deleted {what}.")


@models.command()
@click.argument("name")
@click.argument("ids", nargs=-1, required=True)
@click.option("--delete-versions", is_flag=True, help="Also delete the versions that hold these examples.")
def erase(name: str, ids: tuple[str, ...], delete_versions: bool) -> None:
    """Remove every trace of the examples with these ids, for good."""
    with open_service() as service:
        terminal.print_json(service.erase(name, [terminal.printable(id) for id in ids], delete_versions))
