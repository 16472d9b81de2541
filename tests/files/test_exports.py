"""Files as other tools export them, and as people leave them after working in a spreadsheet."""

import gzip
import json
import zipfile

import pytest

from bayeskeep import tags
from bayeskeep.datasets import ReadOptions, open_source, wants_mark, write_predictions
from bayeskeep.errors import Invalid
from tests.files.conftest import refused
from tests.files.test_formats import parquet, workbook

TEXTS = [
    ("please refund my order", "billing"),
    ("I cannot log in", "access"),
    ("the bill is wrong", "billing"),
]
CSV = "text,label\n" + "".join(f"{text},{label}\n" for text, label in TEXTS)
SHEET = [["text", "label"], *map(list, TEXTS)]
BIRDS = "label,wing,mass\nAdelie,181,3750\nGentoo,211,4500\nAdelie,186,3800\nGentoo,230,5700\n"


def lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


@pytest.mark.parametrize(
    "footer",
    [
        "Total,808,17750\n",
        "TOTAL:,,17750\n",
        "Grand Total,808,17750\nAverage,202,4437.5\n",
        "Total (n=4),=SUM(B2:B5),-\n",
        "合计,8.08E+02,17750\n",
        "Source: Palmer Station\n",
        "Source: Palmer Station,,\n",
        "\nSource: Gorman, Williams, and Fraser, 2014\n",
        "Total,808,17750\n,,\n* Provisional figures,,\nExported on 3 March,,\n",
        "Measured by the field team,,\n",
    ],
)
@pytest.mark.parametrize("copies", [1, 300])
def test_totals_and_footers_are_skipped_with_a_note(source, read, footer, copies):
    table = BIRDS + BIRDS.partition("\n")[2] * (copies - 1)
    opened = source(table + footer)
    assert any("as totals, notes" in note for note in opened.notes)
    assert sum(1 for shard in opened.shards(3) for _ in shard.examples()) == 4 * copies
    assert read(table + footer) == read(table)


@pytest.mark.parametrize(
    "save",
    [str.encode, lambda text: gzip.compress(text.encode()), lambda text: f"\ufeff{text}".encode("utf-16-be")],
)
def test_a_footer_is_found_at_the_end_of_a_long_file(read, save):
    assert read(save(CSV + CSV.partition("\n")[2] * 2000 + "Source: the help desk")) == TEXTS * 2001


@pytest.mark.parametrize("footer", ["Total,3\n", "Source: the help desk\n", "\nAll rights reserved,\n"])
def test_a_footer_under_texts_is_skipped(read, footer):
    assert read(CSV + footer) == TEXTS
    assert read(workbook(data=[*SHEET, *(line.split(",") for line in footer.splitlines())])) == TEXTS


@pytest.mark.parametrize(
    ("table", "last"),
    [
        (CSV, "Source: I found it on the bill,billing"),
        (CSV, "total,access"),
        (CSV, "Total rubbish,other"),
        ("text,label\ngood film,1\nbad film,0\n", "total waste,0"),
        ("label,size,age\naverage,1,2\npoor,3,4\n", "average,5,6"),
        ("label,text\n" + "a,one two\nb,three four\n" * 600, 'a,"see below\n\nSource: a friend"'),
    ],
    ids=range(6),
)
def test_a_last_example_that_sounds_like_a_footer_is_kept(read, table, last):
    assert len(read(table + last)) == len(read(table)) + 1


def test_only_the_labels_that_an_annotator_accepted_are_learned(source, read):
    rows = [{"text": text, "label": label, "answer": "accept", "_task_hash": 1} for text, label in TEXTS]
    rows[1:1] = [{"text": "no", "label": "access", "answer": "reject"}, {"text": "hm", "answer": "ignore"}]
    assert read(lines(*rows)) == read(parquet(rows)) == TEXTS
    assert source(lines(*rows)).notes[0].endswith("skipped lines 2, 3, as not accepted by an annotator")
    assert len(read(lines(*rows), label_column="answer", text_column="text")) == 5
    assert len(read(lines(*rows), labelled=False, input="text")) == 5
    chosen = [{"text": text, "accept": [label], "options": [], "answer": "accept"} for text, label in TEXTS]
    assert read(lines(*chosen)) == TEXTS


@pytest.mark.parametrize(
    "content",
    [
        lines(
            *({"id": i, "text": t, "label": [label], "Comments": []} for i, (t, label) in enumerate(TEXTS))
        ),
        parquet([{"text": text, "labels": [label]} for text, label in TEXTS]),
        "".join(f"__label__{label} {text}\r\n\r\n" for text, label in TEXTS),
        "".join(f"{text} __label__{label}\n" for text, label in TEXTS).encode("utf-16"),
    ],
    ids=["doccano", "parquet", "fastText", "fastText with the label last"],
)
def test_a_list_of_one_label_is_that_label(read, content):
    assert read(content) == TEXTS


@pytest.mark.parametrize(
    "content", ["__label__a __label__b one, two\n", lines({"text": "x", "label": ["a", "b"]})]
)
def test_several_labels_are_tags(read, content):
    assert [tags.shown(label) for _, label in read(content)] == [["a", "b"]]


@pytest.mark.parametrize(
    "content",
    [
        "0.10  0.20  low\n0.90  0.80  high\n0.15  0.25  low\n1 2 high\n",
        "  0.10 0.20\tlow \r\n  0.90 0.80\t\thigh\r\n  0.15 0.25 low\r\n1 2 high",
        'a b label\n0,10 0,20 "low"\n0,90 0,80 "high"\n0,15 0,25 "low"\n1 2 high',
    ],
)
def test_columns_parted_by_spaces_are_read(read, content):
    found = [(list(row.values()), label) for row, label in read(content)]
    assert found == [([0.1, 0.2], "low"), ([0.9, 0.8], "high"), ([0.15, 0.25], "low"), ([1, 2], "high")]


@pytest.mark.parametrize(
    ("content", "options", "text"),
    [
        (
            "a;we won the match today\nb;'she said yes; then left'\na;we lost it again\n",
            {},
            "she said yes; then left",
        ),
        ("'text','label'\n'we won','a'\n'it''s over','b'\n", {}, "it's over"),
        ("text,label\n'we won',a\n'it\\'s over, sadly',b\n", {}, "it's over, sadly"),
        ("text,label\nit\\'s won,a\nit\\'s over,b\n", {}, "it\\'s over"),
        ("text,label\nwe won,a\n'tis over,b\nwe're goin',a\n", {}, "'tis over"),
        ("text,label\nwe won,a\n'over',b\nwe lost,a\n", {}, "'over'"),
        ("text,label\nwe won,a\n'over',b\nwe lost,a\n", {"quote": "single"}, "over"),
        ('text,label\nwe won,a\n"over,b\n', {"quote": "none"}, '"over'),
    ],
)
def test_single_quotes_enclose_fields_only_where_the_file_shows_it(read, content, options, text):
    assert read(content, **options)[1] == (text, "b")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("% picnics\n@RELATION picnic\n@attribute sky {clear,grey}\n@data\nclear\n", "seems to be ARFF"),
        ("+1 1:0.5 3:1\n-1 2:0.25\n", "seems to be LIBSVM"),
        ("<?xml version='1.0'?><rows/>", "seems to be XML"),
        (b"SQLite format 3\0\x10", "seems to be a SQLite"),
        ("spam win a prize now\nham see you\nham ok\n", "seems to have one column"),
        (CSV * 400 + "'a, b',billing\n", "line 1601 has 3 fields"),
        (
            "1,warm soup\n0,stale bread\n1,kind staff\nscore,review\n0,a long wait\n",
            "line 4 seems to be the header",
        ),
        ("a,warm soup\na,stale bread\n" * 40 + "label,text\n", "line 81 seems to be the header"),
        (CSV + "one,\ntwo,access\nthree, \nfour,\n", "no label .* in lines 5, 7, 8: "),
        (CSV + "more,\n" * 100, "lines 5, 6, .* 24 and 80 more"),
        ("x,y,z\n1.5,2.5,1\n2.5,3.5,2\n", "no obvious label column"),
    ],
    ids=range(11),
)
def test_an_unclear_file_is_told_what_it_seems_to_be(read, content, message):
    with pytest.raises(Invalid, match=message):
        read(content)


def test_rows_without_a_label_can_be_skipped(source, read):
    content = CSV.replace("I cannot", "one,\ntwo, \nI cannot")
    assert read(content, skip_unlabelled=True) == TEXTS
    assert (
        source(content, skip_unlabelled=True)
        .notes[0]
        .endswith("lines 3, 4, for an empty label or a placeholder")
    )
    listed = lines({"text": "a", "label": []}, {"text": "b"}, {"text": "c", "label": [1]})
    assert read(listed, skip_unlabelled=True) == [("c", 1)]
    with pytest.raises(Invalid, match="no row has a label"):
        read("text,label\none,\n", skip_unlabelled=True)


@pytest.mark.parametrize(
    "other",
    [
        {"Read me": [["Column", "Meaning"], ["text", "What was asked"], ["label", "The team"]]},
        {"Sheet1": [["Tickets of March"], ["Ask the help desk about them."]]},
    ],
)
def test_a_sheet_that_only_tells_of_the_data_is_passed_over(source, other):
    opened = source(workbook(**other, Tickets=SHEET))
    assert [example[:2] for example in opened.examples()] == TEXTS
    assert 'read the sheet "Tickets"' in opened.notes[0]


def test_a_sheet_of_examples_is_never_passed_over_for_its_name(read):
    with refused("has the sheets", "sheet"):
        read(workbook(Notes=SHEET, Tickets=SHEET))


@pytest.mark.parametrize(
    ("classes", "encoding", "given"),
    [
        (["好评", "差评"], "gbk", None),
        (["体育", "财经"], "utf-8", None),
        (["スポーツ", "経済"], "cp932", None),
        (["спорт", "политика"], "cp866", None),
        (["Büro", "Küche"], "cp437", None),
        (["體育", "財經"], "big5", "big5"),
    ],
)
def test_a_zip_files_folders_are_read_in_their_code_page(tmp_path, classes, encoding, given):
    path, names = tmp_path / "data.zip", [name.encode(encoding) for name in classes]
    with zipfile.ZipFile(path, "w") as archive:  # it writes only ASCII and UTF-8, so stand-ins are replaced
        for stand_in, name in zip("QZ", names, strict=True):
            archive.writestr(f"{stand_in * len(name)}/1.txt", "some words")
    for stand_in, name in zip((b"Q", b"Z"), names, strict=True):
        path.write_bytes(path.read_bytes().replace(stand_in * len(name), name))
    assert [e.label for e in open_source([path], ReadOptions(encoding=given)).examples()] == classes


@pytest.mark.parametrize(
    ("content", "labels"),
    [
        ("age,job,y\n30,clerk,no\n41,nurse,yes\n35,clerk,no\n", ["no", "yes", "no"]),
        ("Y,x1,x2\n0,1.5,2\n1,2.5,3\n0,3.5,4\n", ["0", "1", "0"]),
        ("job,age,y\nclerk,30,0\nclerk,41,1\nclerk,35,0\n", ["0", "1", "0"]),
        ("x,y,side\n0,0,left\n1,1,right\n0,1,left\n0,1,left\n", ["left", "right", "left", "left"]),
    ],
)
def test_a_column_called_y_is_the_label_unless_it_is_a_coordinate(read, content, labels):
    assert [label for _, label in read(content)] == labels


@pytest.mark.parametrize(("encoding", "marked"), [("utf-8", False), ("utf-8-sig", True), ("utf-16", True)])
def test_predictions_have_a_byte_order_mark_if_the_input_had(source, tmp_path, encoding, marked):
    opened = source(CSV.encode(encoding), labelled=False)
    write_predictions(
        tmp_path / "out.csv", opened.columns, ((e, {}) for e in opened.examples()), wants_mark(opened)
    )
    assert (tmp_path / "out.csv").read_text("utf-8") == "\ufeff" * marked + CSV
