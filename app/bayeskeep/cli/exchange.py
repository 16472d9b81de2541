"""`bayeskeep models export`, `import` and `merge`."""

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bayeskeep.cli import options, terminal
from bayeskeep.cli.connecting import with_client
from bayeskeep.cli.options import open_service
from bayeskeep.cli.results import print_activation
from bayeskeep.errors import Invalid

if TYPE_CHECKING:
    from bayeskeep.client import Client

# How joblib's files start: a pickle; or one packed by zlib, gzip, bzip2, xz, lzma or lz4.
_PICKLED = (b"\x80", b"\x78", b"\x1f\x8b", b"BZ", b"\xfd7zXZ", b"\x5d\x00", b"\x04\x22\x4d\x18")


@click.command()
@click.argument("name")
@click.argument("file", required=False, type=click.Path(path_type=Path))
@click.option("--version", help="A number or an alias. By default, the live model.")
@click.option(
    "--examples", "--with-examples", is_flag=True, help="Include them, so that another store can rebuild it."
)
@with_client
def export(client: "Client", name: str, file: Path | None, version: str | None, examples: bool) -> None:
    """Write a model file. FILE may be a folder, and is the current one by default."""
    from bayeskeep.model.file import is_model_file, name_for, write

    number = None if version is None or version == "live" else client.version(name, version)["version"]
    data = client.download(name, number, examples=examples)
    if file is None or file.is_dir():
        file = (file or Path()) / name_for(name, number)
    if file.is_file() and file.stat().st_size and not is_model_file(file):
        raise Invalid(f"{file} exists and is not a model file, so it is left alone: choose another name")
    write(file, data)
    terminal.say(f"Wrote {file}.")


@click.command("import")
@click.argument("model", metavar="NAME")
@click.argument("file", type=click.Path(path_type=Path, exists=True, dir_okay=False))
@click.option("--allow-pickle", is_flag=True, help="Load a joblib file, which runs any code that it holds.")
@options.activate
@options.keep_lessons
@with_client
def import_(client: "Client", model: str, file: Path, allow_pickle: bool, **how: Any) -> None:
    """Add a model file, or a fitted scikit-learn estimator in a joblib file, as a new version."""
    from bayeskeep.model.file import dump, read

    data = read(file)
    pickled = data.startswith(_PICKLED) and data[8:10] != b'{"'  # a model file has a length, then JSON
    if pickled and not allow_pickle:
        raise Invalid(
            f"{file} is not a Bayeskeep model file. If it is a scikit-learn estimator that joblib saved, "
            "and you trust it, give --allow-pickle: loading such a file runs any code that it holds"
        )
    if pickled:
        from bayeskeep.training.scikit import convert, load_joblib

        data = dump(convert(load_joblib(file)))
    with tempfile.TemporaryDirectory(prefix="bayeskeep-") as folder:
        (sent := Path(folder, "model")).write_bytes(data)
        done = client.upload(model, sent, note=terminal.printable(f"Imported from {file.name}"), **how)
    print_activation({"model": model, **done})


@click.command()
@click.argument("name")
@click.argument("sources", nargs=-1, required=True)
@options.activate
@options.keep_lessons
def merge(name: str, sources: tuple[str, ...], activate: bool, keep_lessons: bool | None) -> None:
    """Add up models with equal specs as a version of NAME. A source is MODEL, MODEL@VERSION or a file."""
    from bayeskeep.model import file
    from bayeskeep.model.merging import merged
    from bayeskeep.service.versions import exchange

    with open_service() as service:
        parts = []
        for source in sources:
            model, _, version = source.partition("@")
            is_file = Path(source).is_file()
            parts.append(
                file.load(file.read(Path(source)))
                if is_file
                else service.target(model, version or None).model
            )
        note = terminal.printable(f"Merged from {', '.join(sources)}"[:200])
        if keep_lessons is None and name in (source.partition("@")[0] for source in sources):
            keep_lessons = False  # the sum has them already
        done = exchange.upload(service, name, file.dump(merged(parts)), note, activate, keep_lessons)
    print_activation({"model": name, **done._asdict()})
