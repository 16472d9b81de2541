import csv

from tests.servers import run

MARKUP = "<script>alert(1)</script>"


def test_the_report_is_one_page_in_which_markup_is_text(tmp_path):
    rows = [("text", "label"), (f"win {MARKUP}", MARKUP), ("claim your free prize", "ham"), ("lunch?", "ham")]
    with (tmp_path / "rows.csv").open("w") as file:
        csv.writer(file).writerows(rows)
    page = tmp_path / "report.html"
    versions = "--version", "live", "--version", 1
    run(tmp_path / "store", "evaluate", "spam", tmp_path / "rows.csv", *versions, "--report", page)
    text = page.read_text()
    assert "<script" not in text and "&lt;script&gt;" in text and "://" not in text
    assert text.count("Reliability plot") == 2 and "claim your free prize" in text and "1 of 3" in text
