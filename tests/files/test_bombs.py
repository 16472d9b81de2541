"""Small files that stand for something huge are refused outside a server too."""

import io
import sys
import zipfile

import pytest

from bayeskeep.datasets import files
from bayeskeep.errors import Invalid, TooLarge
from tests import bombs


@pytest.mark.skipif(sys.platform != "linux", reason="the cap needs Linux")
@pytest.mark.parametrize(
    "name", ["a far cell in ods", "one long string all over xlsx", "one long string all over Parquet"]
)
def test_a_reader_stops_at_its_cap(read, monkeypatch, name):
    monkeypatch.setattr(files.File, "memory_limit", 256 * files.MIB)
    with pytest.raises(TooLarge, match="256 MiB of memory"):
        read(bombs.FILES[name]())


@pytest.mark.parametrize(
    ("name", "error", "said"),
    [
        ("a JSON line of empty lists", TooLarge, "line 2 has over 6,000,000 values"),
        ("a long name in tar", Invalid, "header is too long"),
        ("deep folders in zip", TooLarge, "over 100 deep"),
    ],
)
def test_the_limit_is_named(read, name, error, said):
    with pytest.raises(error, match=said):
        read(bombs.FILES[name]())


@pytest.mark.parametrize("packing", [zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_a_zip_that_is_unpacked_in_sips_is_read_whole(read, packing):
    saved, rows = io.BytesIO(), [(f"text number {n}", "ab"[n % 2]) for n in range(500)]
    with zipfile.ZipFile(saved, "w", packing) as archive:
        archive.writestr("a.csv", "text,label\n" + "".join(f"{text},{label}\n" for text, label in rows))
    assert read(saved.getvalue()) == rows
