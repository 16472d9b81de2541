"""Small files that stand for something huge."""

import bz2
import gzip
import io
import struct
import tarfile
import zipfile

import pyarrow
import pyarrow.parquet
import zstandard

MIB = 1 << 20
_ODS = "urn:oasis:names:tc:opendocument:xmlns"
_OOXML = "http://schemas.openxmlformats.org"


def gzipped(start, piece, times, end=b""):
    return gzip.compress(start) + gzip.compress(piece) * times + gzip.compress(end)


def zstd():
    stream = zstandard.ZstdCompressor().compressobj()
    return b"".join(stream.compress(bytes(MIB)) for _ in range(256)) + stream.flush()


def zipped(members):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)  # with no time in it
    return out.getvalue()


def ods(rows):
    spaces = " ".join(f'xmlns:{name}="{_ODS}:{name}:1.0"' for name in ("office", "table", "text"))
    table = f'<office:spreadsheet><table:table table:name="a">{rows}</table:table></office:spreadsheet>'
    body = f"<office:body>{table}</office:body>"
    return zipped({
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": f'<manifest:manifest xmlns:manifest="{_ODS}:manifest:1.0"/>',
        "content.xml": f"<office:document-content {spaces}>{body}</office:document-content>",
    })  # fmt: skip


def ods_row(*texts, rows=1, columns=1):
    cell = f'<table:table-cell office:value-type="string" table:number-columns-repeated="{columns}">'
    cells = "".join(f"{cell}<text:p>{text}</text:p></table:table-cell>" for text in texts)
    return f'<table:table-row table:number-rows-repeated="{rows}">{cells}</table:table-row>'


def xlsx(rows, shared="a", place="worksheets/sheet1.xml"):
    sheets = '<sheets><sheet name="a" sheetId="1" r:id="r1"/></sheets>'
    kinds = f"{_OOXML}/officeDocument/2006/relationships"
    link = '<Relationships><Relationship Id="r1" Type="{}" Target="{}"/></Relationships>'
    return zipped({
        "[Content_Types].xml": "<Types/>",
        "_rels/.rels": link.format(f"{kinds}/officeDocument", "xl/workbook.xml"),
        "xl/workbook.xml": f'<workbook xmlns:r="{kinds}">{sheets}</workbook>',
        "xl/_rels/workbook.xml.rels": link.format(f"{kinds}/worksheet", place),
        "xl/sharedStrings.xml": f"<sst><si><t>{shared}</t></si></sst>",
        f"xl/{place}": f"<worksheet><sheetData>{rows}</sheetData></worksheet>",
    })  # fmt: skip


def parquet_of_one_long_text():
    texts = pyarrow.DictionaryArray.from_arrays([0] * 2000, ["a" * 4 * MIB])
    out, table = io.BytesIO(), pyarrow.table({"text": texts, "label": ["a"] * 2000})
    pyarrow.parquet.write_table(table, out, compression="zstd", dictionary_pagesize_limit=8 * MIB)
    return out.getvalue()


def zip_with_bzip2():
    """It says that it unpacks to a kilobyte, and holds a gigabyte."""
    packer = bz2.BZ2Compressor()
    packed = b"".join(packer.compress(bytes(16 * MIB)) for _ in range(64)) + packer.flush()
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        archive.writestr("a.csv", packed)
    data = bytearray(out.getvalue())
    for at in (8, data.rindex(b"PK\x01\x02") + 10):
        struct.pack_into("<H", data, at, zipfile.ZIP_BZIP2)
    return bytes(data)


def tar_with_a_long_name():
    header = tarfile.TarInfo("a")
    header.type, header.size = tarfile.GNUTYPE_LONGNAME, 4096 * MIB
    return gzipped(header.tobuf(tarfile.GNU_FORMAT), b"a" * MIB, 4096)


_FAR = (
    '<table:table-row><table:table-cell table:number-columns-repeated="16000"/>'
    + ods_row("x").partition(">")[2]
)
_CORNERS = '<row><c r="A1"><v>1</v></c></row><row><c r="XFD1048576"><v>1</v></c></row>'
_HEADER = b"text,label\n"
FILES = {
    "a far cell in ods": lambda: ods(
        ods_row("text", "label")
        + '<table:table-row table:number-rows-repeated="6000"><table:table-cell/></table:table-row>'
        + _FAR
    ),
    "repeated cells in ods": lambda: ods(ods_row("a" * 1000, rows=50_000, columns=1000)),
    "a far cell in xlsx": lambda: xlsx(_CORNERS),
    "a far cell in an unusual part of xlsx": lambda: xlsx(_CORNERS, place="other/sheet.xml"),
    "one long string all over xlsx": lambda: xlsx('<row><c t="s"><v>0</v></c></row>' * 10_000, "a" * MIB),
    "one long string all over Parquet": parquet_of_one_long_text,
    "a JSON document of empty lists": lambda: gzipped(b"[\n", b"[]," * MIB, 80, b"[]]"),
    "a JSON line of empty lists": lambda: gzipped(
        b'{"text":"a","label":"a"}\n{"a":[', b"[]," * MIB, 20, b"[]]}"
    ),
    "an endless line": lambda: gzipped(_HEADER, b"a" * MIB, 4096),
    "a line of tiny fields": lambda: gzipped(_HEADER, b"ab," * MIB, 20),
    "an endless record": lambda: gzipped(_HEADER + b'"', (b'","ab' * 1000 + b"\n") * 200, 4096),
    "a long name in tar": tar_with_a_long_name,
    "deep folders in zip": lambda: zipped({"a/" * 30_000 + "b": "x", "c/d": "x"}),
    "bzip2 in zip": zip_with_bzip2,
}
