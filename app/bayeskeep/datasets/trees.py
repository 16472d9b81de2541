"""A folder for each class, with a file for each example."""

from collections.abc import Iterator
from dataclasses import dataclass

from bayeskeep.datasets import cell_types
from bayeskeep.datasets.containers import Container, Folder
from bayeskeep.datasets.files import bounded_read, encoding_of, reading, undecodable
from bayeskeep.datasets.mailboxes import is_mail, messages
from bayeskeep.datasets.names import quoted
from bayeskeep.datasets.source import Example, Progress, ReadOptions, Share, Source
from bayeskeep.datasets.tables import no_examples
from bayeskeep.errors import Invalid

SPLITS = {"train", "training", "test", "testing", "dev", "val", "valid", "validation"}
SAMPLE_FILES = 50


@dataclass(frozen=True)
class Tree:
    container: Container
    mail: bool
    depth: int | None = None  # which part of a file's path is its label
    label: str | None = None  # or the label of every file
    encoding: str | None = None

    @property
    def size(self) -> int:
        return self.container.size

    @property
    def seekable(self) -> bool:
        return isinstance(self.container, Folder)

    def examples(self, share: Share, progress: Progress) -> Iterator[Example]:
        for entry in self.container.entries(share, progress):
            label = self.label
            if self.depth is not None:
                if len(entry.parts) <= self.depth + 1:
                    continue
                label = _printable(cell_types.text_form(entry.parts[self.depth]))
            name = _printable("/".join((self.container.name, *entry.parts)))
            with reading(name), entry.open() as stream:
                if self.mail:
                    for where, message in messages(stream, name):
                        yield Example(message, label, None, where, {"file": where})
                else:
                    yield Example(
                        self._text(bounded_read(stream, name), name), label, None, name, {"file": name}
                    )

    def _text(self, content: bytes, name: str) -> str:
        encoding = encoding_of(content, name, self.encoding)
        try:
            return content.decode(encoding).removeprefix("\ufeff")
        except UnicodeError:
            raise undecodable(name, encoding) from None


def _printable(name: str) -> str:
    """File names are bytes, which Python escapes where the locale cannot decode them."""
    return name.encode(errors="surrogateescape").decode(errors="replace")


def tree_source(container: Container, options: ReadOptions) -> Source:
    if options.input in ("numbers", "table"):
        raise Invalid(f"{container.name} holds files of text or mail: for {options.input}, name a data file")
    folders: dict[tuple[str, ...], int] = {}
    verdicts: list[bool] = []
    for entry in container.entries(Share(), None):
        folders[entry.parts[:-1]] = folders.get(entry.parts[:-1], 0) + 1
        if len(verdicts) < SAMPLE_FILES:
            with reading(container.name), entry.open() as stream:
                verdicts.append(is_mail(entry.parts[-1], stream.read(8192)))
    if not folders:
        raise no_examples(container.name)
    input_type = options.input or ("mail" if 2 * sum(verdicts) > len(verdicts) else "text")
    depth, notes = _classes(container, folders) if options.labelled else (None, [])
    tree = Tree(container, input_type == "mail", depth, encoding=options.encoding)
    return Source(
        input_type, ["file"], [f"{input_type}: the files of {container.name}", *notes], [(tree, Share())]
    )


def _classes(container: Container, folders: dict[tuple[str, ...], int]) -> tuple[int, list[str]]:
    """How deep the class folders lie, for archives wrap them in a folder or two."""
    parents = {folder[:length] for folder in folders for length in range(len(folder))}
    leaves = [folder for folder in folders if folder and folder not in parents]
    if not leaves or {folder[0] for folder in leaves} <= {"cur", "new"}:
        raise Invalid(
            f"{container.name} has no folder for each class: sort its files into such folders, "
            "name the data files in it, or give mail with --ham and --spam"
        )
    depth = 0
    if not isinstance(container, Folder):
        while len({folder[depth] for folder in leaves}) == 1 and min(map(len, leaves)) > depth + 1:
            depth += 1
    classes = sorted({folder[depth] for folder in folders if len(folder) > depth})
    if SPLITS & {name.lower().rpartition("-")[2] for name in classes} and any(
        len(f) > depth + 1 for f in leaves
    ):
        raise Invalid(f"{container.name} holds {quoted(classes)}, which are splits and not classes: give one")
    notes = [f"label: the folders {quoted(classes)}"]
    if loose := sum(count for folder, count in folders.items() if len(folder) <= depth):
        notes.append(f"{container.name}: left out {loose} file{'s' * (loose != 1)} outside the class folders")
    return depth, notes
