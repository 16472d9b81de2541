"""A folder for each class, with a file for each example; or a mailbox for each class."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from bayeskeep.datasets.containers import Container, Folder
from bayeskeep.datasets.files import bounded_read, encoding_of, reading, undecodable
from bayeskeep.datasets.mailbox_names import Box, at_odds, box_of, ham_and_spam, shared_depth
from bayeskeep.datasets.mailboxes import (
    MAILDIR_PARTS,
    is_mail,
    mail_examples,
    messages,
    refuse_unreadable,
    unpacked,
)
from bayeskeep.datasets.names import counted, quoted
from bayeskeep.datasets.source import Example, Origin, Progress, ReadOptions, Share, Source
from bayeskeep.datasets.tables import no_examples
from bayeskeep.errors import Invalid
from bayeskeep.features.cell_values import typed

SPLITS = {"train", "training", "test", "testing", "dev", "val", "valid", "validation"}
SAMPLE_FILES = 50


@dataclass(frozen=True)
class _Tree:
    container: Container

    @property
    def size(self) -> int:
        return self.container.size

    @property
    def seekable(self) -> bool:
        return isinstance(self.container, Folder)

    def _name(self, parts: tuple[str, ...]) -> str:
        return _printable("/".join((self.container.name, *parts)))


@dataclass(frozen=True)
class TextTree(_Tree):
    depth: int | None  # which part of a file's path is its label
    encoding: str | None

    def examples(self, share: Share, progress: Progress) -> Iterator[Example]:
        for entry in self.container.entries(share, progress):
            if self.depth is not None and len(entry.parts) <= self.depth + 1:
                continue
            name = self._name(entry.parts)
            label = None if self.depth is None else _label(entry.parts[self.depth])
            with reading(name), entry.open() as stream:
                yield Example(self._text(bounded_read(stream, name), name), label, None, name, {"file": name})

    def _text(self, content: bytes, name: str) -> str:
        encoding = encoding_of(content, name, self.encoding)
        try:
            return content.decode(encoding).removeprefix("\ufeff")
        except UnicodeError:
            raise undecodable(name, encoding) from None


@dataclass(frozen=True)
class MailTree(_Tree):
    labels: Mapping[Box, str | None]  # of the mailboxes that are read

    def examples(self, share: Share, progress: Progress) -> Iterator[Example]:
        for entry in self.container.entries(share, progress):
            if (box := box_of(entry.parts)) in self.labels:
                name = self._name(entry.parts)
                with reading(name), entry.open() as stream:
                    for where, message in messages(stream, name):
                        yield from mail_examples(message, self.labels[box], where)


def _label(folder: str) -> str:
    return _printable(typed(folder))


def _printable(name: str) -> str:
    """File names are bytes, which Python escapes where the locale cannot decode them."""
    return name.encode(errors="surrogateescape").decode(errors="replace")


def tree_source(container: Container, options: ReadOptions) -> Source:
    if options.input in ("numbers", "table"):
        raise Invalid(f"{container.name} holds files of text or mail: for {options.input}, name a data file")
    input_type = options.input or ("mail" if _holds_mail(container) else "text")
    folders = _boxes(container) if input_type == "mail" else _count(container, lambda parts: parts[:-1])
    if not folders:
        raise no_examples(container.name)
    tree: Origin
    if input_type == "mail":
        labels, notes = (
            _mail_classes(container, folders) if options.labelled else (dict.fromkeys(folders), [])
        )
        tree = MailTree(container, labels)
    else:
        depth, notes = _classes(container, folders) if options.labelled else (None, [])
        tree = TextTree(container, depth, options.encoding)
    notes.insert(0, f"{input_type}: the files of {container.name}")
    return Source(input_type, ["file"], notes, [(tree, Share())])


def mail_of_class(container: Container, label: str) -> tuple[MailTree, list[str]]:
    """The messages of a folder or an archive that the user says is ham, or spam; with notes."""
    boxes = _boxes(container)
    odd = at_odds(boxes, label) if boxes else set()
    names = sorted(_printable("/".join(box)) for box in odd)
    notes = [f"{container.name}: left out of {label}, going by the name: {quoted(names, 5)}"] if odd else []
    return MailTree(container, {box: label for box in boxes if box not in odd}), notes


def _holds_mail(container: Container) -> bool:
    votes: list[bool] = []
    for entry in container.entries(Share(), None):
        name = _printable("/".join((container.name, *entry.parts)))
        with reading(name), entry.open() as stream, unpacked(stream, name) as content:
            start = content.read(8192)
        if len(entry.parts) > 1 and entry.parts[-2] in MAILDIR_PARTS:
            refuse_unreadable(name, start)
        if start:  # an empty file may be an empty mbox
            votes.append(is_mail(entry.parts[-1], start))
        if len(votes) == SAMPLE_FILES:
            break
    return 2 * sum(votes) > len(votes)


def _count(container: Container, folder_of: Callable[[tuple[str, ...]], Box]) -> Counter[Box]:
    return Counter(folder_of(entry.parts) for entry in container.entries(Share(), None))


def _boxes(container: Container) -> Counter[Box]:
    """The files in each mailbox. A Maildir's `tmp` holds half-written mail."""
    boxes, maildirs = Counter[Box](), set()
    for entry in container.entries(Share(), None):
        boxes[box := box_of(entry.parts)] += 1
        if len(entry.parts) > 1 and entry.parts[-2] in MAILDIR_PARTS:
            maildirs.add(box)
    return boxes - Counter({(*box, "tmp"): boxes[*box, "tmp"] for box in maildirs})


def _mail_classes(container: Container, boxes: Counter[Box]) -> tuple[Mapping[Box, str | None], list[str]]:
    depth = shared_depth(boxes)
    if named := ham_and_spam(boxes):
        return named[0], [*map(_printable, named[1]), *_loose(container, boxes, depth)]
    labels = {box: _label(box[depth]) for box in boxes if len(box) > depth}
    if len(set(labels.values())) < 2 and (not labels or _is_maildir(container)):
        raise Invalid(
            f"{container.name} has no folder for each class, so nothing says which of its mail is spam: "
            "name the mailboxes of ham and of spam, unpacked",
            options={"ham": None, "spam": None},
        )
    verdicts = "these classes get no verdicts: a spam filter needs mailboxes of ham and of spam"
    return labels, [*_notes(container, boxes, depth), verdicts]


def _is_maildir(container: Container) -> bool:
    return any(set(entry.parts[-2:-1]) & set(MAILDIR_PARTS) for entry in container.entries(Share(), None))


def _classes(container: Container, folders: Counter[Box]) -> tuple[int, list[str]]:
    """How deep the class folders lie, for archives wrap them in a folder or two."""
    parents = {folder[:length] for folder in folders for length in range(len(folder))}
    leaves = [folder for folder in folders if folder and folder not in parents]
    if not leaves or {folder[0] for folder in leaves} <= set(MAILDIR_PARTS):
        raise Invalid(
            f"{container.name} has no folder for each class: sort its files into such folders, "
            "name the data files in it, or say which mail is ham and which is spam"
        )
    depth = 0
    if not isinstance(container, Folder):
        while len({folder[depth] for folder in leaves}) == 1 and min(map(len, leaves)) > depth + 1:
            depth += 1
    return depth, _notes(container, folders, depth)


def _notes(container: Container, folders: Counter[Box], depth: int) -> list[str]:
    classes = sorted({folder[depth] for folder in folders if len(folder) > depth})
    is_nested = any(len(folder) > depth + 1 for folder in folders)
    if is_nested and SPLITS & {name.lower().rpartition("-")[2] for name in classes}:
        raise Invalid(f"{container.name} holds {quoted(classes)}, which are splits and not classes: give one")
    return [f"label: the names of {counted(len(classes), 'folder')}", *_loose(container, folders, depth)]


def _loose(container: Container, folders: Counter[Box], depth: int) -> list[str]:
    loose = sum(count for folder, count in folders.items() if len(folder) <= depth)
    return [f"{container.name}: left out {counted(loose, 'file')} outside the class folders"] if loose else []
