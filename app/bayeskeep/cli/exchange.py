"""`bayeskeep models export`, `import` and `merge`."""

from pathlib import Path

import click

from bayeskeep.cli import terminal
from bayeskeep.cli.options import open_service
from bayeskeep.cli.results import print_activation
from bayeskeep.errors import Invalid

# How joblib's files start: a pickle; or one packed by zlib, gzip, bzip2, xz, lzma or lz4.
_PICKLED = (b"\x80", b"\x78", b"\x1f\x8b", b"BZ", b"\xfd7zXZ", b"\x5d\x00", b"\x04\x22\x4d\x18")
_activate = click.option("--activate/--no-activate", default=True, help="Whether the new version goes live.")


@click.command()
@click.argument("name")
@click.argument("file", required=False, type=click.Path(path_type=Path))
@click.option("--version", help="A number or an alias. By default, the live model.")
def export(name: str, file: Path | None, version: str | None) -> None:
    """Write a model file. FILE may be a folder, and is the current one by default."""
    from bayeskeep.model.file import name_for, write

    with open_service(name) as service:
        number = None if version is None or version == "live" else service.live(name).number(version)
        data = service.versions.export(name, number)
    if file is None or file.is_dir():
        file = (file or Path()) / name_for(name, number)
    write(file, data)
    terminal.say(f"Wrote {file}.")


@click.command("import")
@click.argument("name")
@click.argument("file", type=click.Path(path_type=Path, exists=True, dir_okay=False))
@click.option("--allow-pickle", is_flag=True, help="Load a joblib file, which runs any code that it holds.")
@_activate
def import_(name: str, file: Path, allow_pickle: bool, activate: bool) -> None:
    """Add a model file, or a fitted scikit-learn estimator in a joblib file, as a new version."""
    from bayeskeep.model.file import load, read

    data = read(file)
    if not data.startswith(_PICKLED) or data[8:10] == b'{"':  # a model file starts with a length, then JSON
        model = load(data)
    elif allow_pickle:
        from bayeskeep.training.scikit import convert, load_joblib

        model = convert(load_joblib(file))
    else:
        raise Invalid(
            f"{file} is not a Bayeskeep model file. If it is a scikit-learn estimator that joblib saved, "
            "and you trust it, give --allow-pickle: loading such a file runs any code that it holds"
        )
    with open_service() as service:
        done = service.versions.upload(
            name, model, terminal.printable(f"Imported from {file.name}"), activate
        )
    print_activation({"model": name, **done._asdict()})


@click.command()
@click.argument("name")
@click.argument("sources", nargs=-1, required=True)
@_activate
def merge(name: str, sources: tuple[str, ...], activate: bool) -> None:
    """Add up models with equal specs as a version of NAME. A source is MODEL, MODEL@VERSION or a file."""
    from bayeskeep.model import file
    from bayeskeep.model.merging import merged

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
        done = service.versions.upload(name, merged(parts), note, activate)
    print_activation({"model": name, **done._asdict()})
