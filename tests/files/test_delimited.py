import csv
import gzip
import io
import sys
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

from bayeskeep.datasets import ReadOptions, files, label_warnings, open_source
from bayeskeep.errors import BayeskeepError, Invalid, TooLarge
from tests.datasets import dataset
from tests.files.conftest import refused

CLEAN = 'text,label\n"Win £500, at the café",spam\nSee you at noon,ham\nLunch is on me,ham\n'
EXAMPLES = [("Win £500, at the café", "spam"), ("See you at noon", "ham"), ("Lunch is on me", "ham")]
SEEDED = settings(
    derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture]
)
SAVED = {
    "clean": CLEAN,
    "gzipped": gzip.compress(CLEAN.encode()),
    "utf-8 with a mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "title": "Messages of March\n\n" + CLEAN,
    "export details": "Exported,2024-03-01\nRows,3\n\n" + CLEAN,
    "empty rows": CLEAN.replace("ham\n", "ham\n\n , \n"),
    "header case and spaces": CLEAN.replace("text,label", " Text , LABEL"),
    "no header": CLEAN.partition("\n")[2],
    "unfamiliar header": CLEAN.replace("text,label", "v2,v1,,"),
    "repeated header": CLEAN + "text,label\n",
    "semicolons": "sep=;\ntext;label\n" + "".join(f"{text};{label}\n" for text, label in EXAMPLES),
    "tabs": "".join(f"{label}\t{text}\n" for text, label in EXAMPLES),
}


@pytest.mark.parametrize("form", SAVED)
def test_usual_ways_of_saving_give_the_clean_examples(read, form):
    assert read(SAVED[form]) == EXAMPLES


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("恭喜您中奖了，请点击链接领取", "gb18030"),
        ("привет, как дела сегодня", "cp1251"),
        ("Gede 👩‍🎨 ✅", "utf-8"),
    ],
)
def test_other_scripts_keep_their_characters(read, text, encoding):
    assert read(f"text\tlabel\n{text}\ta\n".encode(encoding)) == [(text, "a")]


def test_a_given_encoding_overrides_the_guess(read):
    assert read("text,label\nŁódź,a\n".encode("cp1250"), encoding="cp1250") == [("Łódź", "a")]


def test_bare_quotes_in_tsv_swallow_no_rows(read):
    assert read('a\t"open the door\nb\tin the middle\na\tand close it"\n') == [
        ('"open the door', "a"),
        ("in the middle", "b"),
        ('and close it"', "a"),
    ]


@pytest.mark.parametrize(
    ("content", "options", "said"),
    [
        (CLEAN + "one, two,ham\n", {}, ["line 5 has 3 fields"]),
        (CLEAN + '"never closed,ham\nmore,ham\n', {}, ["line 5 has a quote"]),
        (CLEAN + "no label here,\n", {}, ['no label in "label" in line 5', "skip_unlabelled"]),
        (CLEAN, {"label_column": "kind"}, ['its columns are "text", "label"', "label_column"]),
        (CLEAN, {"encoding": "klingon"}, ["is unknown"]),
        (CLEAN, {"separator": "::"}, ["one character"]),
        (CLEAN.encode("cp1252"), {"encoding": "utf-8"}, ["line 2 is not utf-8", "encoding"]),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], {}, ["cut short"]),
        ("q,a,label\nhow do I pay,with a card please,x\n", {"input": "text"}, ["no single", "text_column"]),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)), {}, ["is a picture"]),
        ("text,label\n", {}, ["no examples"]),
        ("", {}, ["no examples"]),
    ],
    ids=range(12),
)
def test_a_fault_is_named(read, content, options, said):
    with refused(*said, error=Invalid):
        read(content, **options)


def test_a_line_over_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(files, "MAX_EXAMPLE_BYTES", 2 * files.MIB)
    with pytest.raises(TooLarge, match="line 5"):
        read(CLEAN + "x" * 3 * files.MIB + ",ham\n")


def test_a_missing_path_is_named(tmp_path):
    with pytest.raises(Invalid, match=r"cannot read .*absent"):
        open_source([tmp_path / "absent"], ReadOptions())


@pytest.mark.parametrize("header", ["", "text\n"])
def test_plain_lines_are_texts_to_predict(read, header):
    lines = ["Hello, are you there", "Win now, call us", "ok"]
    assert read(header + "\n".join(lines), labelled=False, input="text") == [(line, None) for line in lines]


def test_standard_input_can_be_read_twice(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode())))
    source = open_source([Path("-")], ReadOptions())
    assert [example.where for example in source.examples()][-1] == "standard input line 4"
    assert [example[:2] for example in source.examples()] == EXAMPLES


def test_labels_that_differ_only_in_spelling_draw_a_warning():
    (warning,) = label_warnings(["spam", "Spam ", "ham", "spam", 1])
    assert '"Spam ", "spam"' in warning


@pytest.mark.parametrize(("name", "ham"), [("SMSSpamCollection.gz", 4827), ("spam.csv.gz", 4825)])
def test_the_sms_collection_reads_as_downloaded(name, ham):
    source = open_source([dataset(f"sms-spam/{name}")], ReadOptions())
    assert source.input == "text"
    assert Counter(example.label for example in source.examples()) == {"ham": ham, "spam": 747}


@SEEDED
@given(
    st.lists(st.text('ab ,;|\t"\né中😀', min_size=1).map(str.strip).filter(bool), min_size=1, max_size=8),
    st.sampled_from(",;|\t"),
)
def test_whatever_a_csv_writer_saves_comes_back(read, texts, separator):
    # In TSV, a quoted field with both a tab and a line break can look exactly like rows with bare quotes.
    assume(separator != "\t" or not any("\t" in text and "\n" in text for text in texts))
    saved = io.StringIO()
    rows = [(text, "x") for text in texts]
    csv.writer(saved, delimiter=separator).writerows([("text", "label"), *rows])
    assert read(saved.getvalue()) == rows


PIECES = [
    *(bytes([b]) for b in b',;\t\n\r"{}[]: 1a\0\xff'),
    b"label",
    b'"text"',
    b"1,5",
    b"PK\3\4",
    b"\x1f\x8b",
]


@settings(SEEDED, max_examples=400)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map(b"".join), st.booleans())
def test_any_bytes_give_examples_or_one_of_our_errors(read, content, labelled):
    try:
        examples = read(content, labelled=labelled)
    except BayeskeepError as error:
        assert "upload" in str(error)
    else:
        assert all((label is not None) == labelled for _, label in examples)
