"""Telling what a path holds, by its content first, because an upload or a pipe has no ending."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from bayeskeep.datasets import records
from bayeskeep.datasets.annotations import annotated
from bayeskeep.datasets.archives import Zip
from bayeskeep.datasets.assembling import table_source
from bayeskeep.datasets.containers import Archive, Container, Folder, names_encoding
from bayeskeep.datasets.delimited import open_delimited
from bayeskeep.datasets.files import MIB, File, reading
from bayeskeep.datasets.mailboxes import Mailbox, is_mail, refuse_unreadable
from bayeskeep.datasets.source import Origin, ReadOptions, Share, Source
from bayeskeep.datasets.tables import Table
from bayeskeep.datasets.trees import mail_of_class, tree_source
from bayeskeep.datasets.workbooks import open_workbook
from bayeskeep.errors import Invalid, TooLarge

MAX_UNPACKED_BYTES = 2048 * MIB  # of a workbook, or of the one data file in a zip
ZIP_MAGIC, OLD_EXCEL_MAGIC, PARQUET_MAGIC = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1\x15"
OTHER_PACKING = {b"BZh91AY": "bzip2", b"\xfd7zXZ": "xz", b"\x28\xb5\x2f\xfd": "zstd", b"7z\xbc\xaf": "7-Zip"}
_AS_CSV = "save it as CSV"
UNREAD_FORMATS = (  # how each starts, its name, and the way forward
    (rb"(?i)(?:\s*+%[^\r\n]*+)*+\s*+@relation\s", "ARFF", "save it as CSV, which Weka can do"),
    (
        rb"(?:\s*+#[^\r\n]*+)*+\s*+[-+\d.,]++"
        rb"(?:[ \t]++(?:qid|\d++):[-+\d.eE]++)++[ \t]*+(?:[#\r\n]|[\d:]*+\Z)",
        "LIBSVM data",
        "load it with scikit-learn's load_svmlight_file, and fit bayeskeep.NaiveBayes on that",
    ),
    (rb"(?i)\s*+<(?:\?xml|!doctype html|(?:html|table)[ >])", "XML or HTML", _AS_CSV),
    (rb"\s*+(?:OFXHEADER:|!Type:)", "an OFX or QIF statement", "download it as CSV"),
    (rb"%PDF-", "a PDF document", "give the data that it was made from"),
    (rb"SQLite format 3\0", "a SQLite database", "export the table as CSV"),
    (rb"ARROW1", "Arrow or Feather", "save it as Parquet"),
    (rb"\x93NUMPY", "a NumPy array", _AS_CSV),
    (rb"\x89HDF", "HDF5", _AS_CSV),
    (rb"\x80[\x04\x05]\x95", "a Python pickle", _AS_CSV),
    (rb"\$FL[23]@|<stata_dta>", "SPSS or Stata data", _AS_CSV),
)
_JSON_START = re.compile(rb'\s*(\{\s*["}]|\[\s*([\[\]{"]|-?[\d.]+\s*,))')


def open_source(paths: Sequence[Path | File], options: ReadOptions) -> Source:
    """Decide how to read the paths. A fault further on in a file is raised when `examples` reaches it."""
    if not paths:
        raise Invalid("there is nothing to read: give a file, a folder, or - for standard input")
    return source_of([open_path(path, options) for path in paths], options)


def source_of(opened: Sequence[Table | Source], options: ReadOptions) -> Source:
    tables = [each for each in opened if isinstance(each, Table)]
    sources = [each for each in opened if isinstance(each, Source)]
    for table in tables:
        if options.labelled and len(table.columns) == 1 and not table.typed:
            fault = "seems to have one column, and an example needs a label and an input"
            remedy = "put a comma or a tab between them"
            raise Invalid(f"{table.file.name} {fault}: {remedy}", options={"separator": None})
    if tables:  # the others hold nothing but a text or a message
        alike = replace(options, input=sources[0].input) if sources else options
        sources.insert(0, table_source(tables, alike))
    if len(inputs := sorted({source.input for source in sources})) > 1:
        raise Invalid(f"the paths hold both {' and '.join(inputs)}: choose one", options={"input": None})
    return replace(
        sources[0],
        columns=list(dict.fromkeys(column for source in sources for column in source.columns)),
        notes=[note for source in sources for note in source.notes],
        pieces=[piece for source in sources for piece in source.pieces],
    )


def open_mail(ham: Sequence[Path], spam: Sequence[Path]) -> Source:
    parts = [_mail(Path(path), label) for label, paths in (("ham", ham), ("spam", spam)) for path in paths]
    notes = [note for _, said in parts for note in said]
    return Source("mail", ["file"], notes, [(part, Share()) for part, _ in parts])


def _mail(path: Path, label: str) -> tuple[Origin, list[str]]:
    found = _locate(path)
    if not isinstance(found, File):
        return mail_of_class(found, label)
    start = found.head(8192)
    refuse_unreadable(found.name, start)
    if start and not is_mail(found.name, start) and not re.match(rb"[\w-]+:", start):
        raise Invalid(f"{found.name} is not mail: give an mbox, a Maildir or a folder of messages")
    return Mailbox(found, label), []


def open_path(path: Path | File, options: ReadOptions) -> Table | Source:
    found = _locate(path, options.encoding)
    if isinstance(found, File):
        opened = _open_file(found, options)
        if isinstance(opened, Source):
            return opened
        return annotated(records.with_columns(opened.started(), options), options)
    source = tree_source(found, replace(options, input="text") if options.main_column else options)
    if isinstance(found, Archive) and found.names not in ("utf-8", options.encoding):
        source.notes.append(f"{found.name}: read its folders' names as {found.names}")
    return source


def _open_file(file: File, options: ReadOptions) -> Table | Source:
    start = file.head(8192)
    if start.startswith((ZIP_MAGIC, OLD_EXCEL_MAGIC)):
        return open_workbook(file, options)
    if start.startswith(PARQUET_MAGIC):
        return records.open_parquet(file)
    # Without its marks and zeros, the start of UTF-16 reads as ASCII.
    plain = start.translate(None, b"\0\xef\xbb\xbf\xfe\xff")
    if not options.separator:
        for opening, name, advice in UNREAD_FORMATS:
            if re.match(opening, start) or re.match(opening, plain):
                raise Invalid(f"{file.name} seems to be {name}, which Bayeskeep does not read: {advice}")
        if records.FASTTEXT_START.match(plain):
            return records.open_fasttext(file, file.encoding(options.encoding))
    if file.ending not in (".csv", ".tsv"):
        if file.ending in (".json", *records.LINES_ENDINGS) or _JSON_START.match(plain):
            return records.open_json(file, file.encoding(options.encoding))
        if options.input in (None, "mail") and is_mail(file.name, start):
            if options.labelled:
                fault = f"{file.name} is mail, which carries no label: say whether it is ham or spam"
                raise Invalid(fault, options={"ham": None, "spam": None})
            return Source("mail", ["file"], [], [(Mailbox(file, None), Share())])
    return open_delimited(file, options)


def _locate(path: Path | File, encoding: str | None = None) -> File | Container:
    if not isinstance(path, File) and str(path) != "-" and Path(path).is_dir():
        return Folder.at(Path(path))
    file = path if isinstance(path, File) else File.at(Path(path))
    start = file.head(512)
    for magic, packing in OTHER_PACKING.items():
        if start.startswith(magic):
            raise Invalid(f"{file.name} is packed with {packing}: unpack it, or use gzip")
    if start[257:262] == b"ustar":
        return Archive(file, zipped=False)
    return _unzip(file, encoding) if start.startswith(ZIP_MAGIC) else file


def _unzip(file: File, encoding: str | None) -> File | Container:
    """A zip file is a workbook, one data file, or a tree."""
    with file.open() as stream, Zip(stream, file.name) as archive:
        names, size = set(archive.namelist()), sum(member.file_size for member in archive.infolist())
        encoding = names_encoding(archive, encoding)
    if size > MAX_UNPACKED_BYTES:
        raise TooLarge(f"{file.name} unpacks to over {MAX_UNPACKED_BYTES // MIB} MiB: unpack it, or use CSV")
    if names & {"[Content_Types].xml", "META-INF/manifest.xml"}:
        return file
    tree = Archive(file, zipped=True, names=encoding)
    if len(list(islice(tree.entries(Share(), None), 2))) == 1:
        for entry in tree.entries(Share(), None):
            with reading(file.name), entry.open() as stream:
                return File.copy_of(stream, "/".join((file.name, *entry.parts)))
    return tree
