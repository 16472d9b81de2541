"""`bayeskeep models`."""

import sys
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import click

from bayeskeep import limits
from bayeskeep.cli import inputs, options, terminal
from bayeskeep.cli.connecting import with_client
from bayeskeep.cli.exchange import export, import_, merge
from bayeskeep.cli.policy import policy
from bayeskeep.cli.versions import activate, alias, freeze, print_versions, versions
from bayeskeep.errors import Unavailable
from bayeskeep.traits import DEFAULT_KINDS

if TYPE_CHECKING:
    from bayeskeep.client import Client

_yes = click.option("--yes", "-y", is_flag=True, help="Do not ask first.")


@click.group(commands=[policy, versions, freeze, alias, activate, export, import_, merge])
def models() -> None:
    """Create, describe, adjust, roll back, export and delete models."""


@models.command("list")
@click.option("--prefix", default="", help="Only those whose names start with this.")
@options.as_json
@with_client
def list_(client: "Client", prefix: str, as_json: bool) -> None:
    """List the models."""
    found = client.catalog(prefix=prefix)
    while found["next"] is not None:
        page = client.catalog(prefix=prefix, cursor=found["next"])
        found["models"], found["next"] = found["models"] + page["models"], page["next"]
        if "damaged" in page:
            found["damaged"] = found.get("damaged", []) + page["damaged"]
    if as_json:
        terminal.print_json(found)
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
        for m in found["models"]
    ]
    terminal.print_table([("name", "kind", "input", "classes", "examples", "versions", "revision"), *rows], 3)
    terminal.warn([each["error"] for each in found.get("damaged", ())])


@models.command()
@click.argument("new", metavar="NAME")
@click.option("--input", type=click.Choice([*DEFAULT_KINDS]), default="text", help="By default text.")
@options.spec
@options.encoder
@options.keep_examples
@click.option("--multilabel", is_flag=True, default=None, help="Each example has any number of tags.")
@with_client
def create(
    client: "Client", new: str, input: Any, keep_examples: bool | None, multilabel: bool | None, **flags: Any
) -> None:
    """Create an empty model, to be taught with `teach`."""
    spec = options.named_spec(flags) | options.named_encoder(flags)
    model = client.create(new, input, keep_examples=keep_examples, multilabel=multilabel, **spec)
    terminal.say(f"Created {new} ({model['kind']}, {input}).")


@models.command()
@click.argument("name")
@options.tenant
@options.as_json
@with_client
def show(client: "Client", name: str, tenant: str | None, as_json: bool) -> None:
    """Describe a model and its versions."""
    model: dict[str, Any] = dict(client.model(name, tenant=tenant))
    if as_json:
        terminal.print_json(model)
        return
    keys = "name kind input examples kept_examples waiting_examples features revision learning"
    facts = [(key.removesuffix("_examples"), model[key]) for key in keys.split()]
    if (sure := model["quality"]["sure"]) and sure["accuracy"]:
        facts.append(("sure", f"of {sure['share']:.0%} of inputs, and then right in {sure['accuracy']:.1%}"))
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
    if "tenant" not in model:
        print_versions(client, name, model["live_version"])
    terminal.warn(model["warnings"])


@models.command()
@click.argument("name")
@click.option("--top", type=click.IntRange(1, 200), default=10, help="How many for each class.")
@click.option("--version", help="A number or an alias.")
@options.as_json
@with_client
def features(client: "Client", name: str, top: int, version: str | None, as_json: bool) -> None:
    """Show the features that most set each class apart."""
    found = client.features(name, top=top, version=version)
    if as_json:
        terminal.print_json(found)
        return
    rows = [(each["label"], ", ".join(map(terminal.feature, each["features"]))) for each in found["classes"]]
    terminal.print_table(rows, 2)


@models.command("rename-class")
@click.argument("name")
@click.argument("old")
@click.argument("new")
@options.tenant
@with_client
def rename_class(client: "Client", name: str, old: str, new: str, tenant: str | None) -> None:
    """Rename a class. If NEW is a class already, the two are merged."""
    client.rename_class(name, *(inputs.label_for(client, name, label) for label in (old, new)), tenant=tenant)
    terminal.say(f"Renamed {old} to {new}.")


@models.command("drop-class")
@click.argument("name")
@click.argument("label")
@_yes
@options.tenant
@with_client
def drop_class(client: "Client", name: str, label: str, tenant: str | None, yes: bool) -> None:
    """Remove a class from the live model, with all its examples."""
    dropped = inputs.label_for(client, name, label)
    _confirm(f"Drop the class {label} with all its examples?", yes)
    model = client.drop_class(name, dropped, tenant=tenant)
    terminal.say(f"Dropped {label}. {name} has {terminal.counted(model['examples'], 'example')} left.")


@models.command()
@click.argument("model", metavar="NAME")
@click.option("--version", help="Delete only this version.")
@_yes
@with_client
def delete(client: "Client", model: str, version: str | None, yes: bool) -> None:
    """Delete a model with its versions, or one version."""
    what = model if version is None else f"version {version} of {model}"
    with suppress(Unavailable):  # a damaged model can be deleted too
        client.model(model)
    _confirm(f"Delete {what} for good?", yes)
    client.delete(model) if version is None else client.delete_version(model, version)
    terminal.say(f"Deleted {what}.")


@models.command()
@click.argument("model", metavar="NAME")
@click.argument("ids", nargs=-1, required=True)
@click.option(
    "--delete-versions",
    is_flag=True,
    help="Delete the versions that hold them, in place of subtracting them.",
)
@options.tenant
@with_client
def erase(client: "Client", model: str, ids: tuple[str, ...], **how: Any) -> None:
    """Remove every trace of the examples with these ids, for good."""
    done = client.erase(model, [terminal.printable(id) for id in ids], **how)
    terminal.print_json(done)
    if left := done["versions_holding"]:
        terminal.warn(
            [f"the versions {left} may still count erased examples: --delete-versions deletes them"]
        )
    if unknown := done["unknown_ids"]:
        terminal.warn([f"{model} has no example with the id {', '.join(unknown[:10])}"])
    terminal.warn(done["remaining"])


@models.command()
@click.argument("name")
@options.as_json
@with_client
def tenants(client: "Client", name: str, as_json: bool) -> None:
    """List the tenants that hold examples."""
    page = client.tenants(name, limit=limits.PAGE)
    found = page["tenants"]
    while page["next"] is not None:
        page = client.tenants(name, limit=limits.PAGE, cursor=page["next"])
        found += page["tenants"]
    if as_json:
        terminal.print_json({**page, "tenants": found})
    else:
        terminal.print_table(
            [("tenant", "examples"), *((each["tenant"], each["examples"]) for each in found)]
        )


@models.command("erase-tenant")
@click.argument("model", metavar="NAME")
@click.argument("tenant")
@_yes
@with_client
def erase_tenant(client: "Client", model: str, tenant: str, yes: bool) -> None:
    """Remove a tenant and every trace of its examples, for good."""
    _confirm(f"Erase {tenant} for good?", yes)
    remaining = client.erase_tenant(model, tenant)["remaining"]
    terminal.say(f"Erased {tenant}.")
    terminal.warn(remaining)


def _confirm(question: str, yes: bool) -> None:
    if not yes and sys.stdin.isatty():
        click.confirm(terminal.printable(question), abort=True)
