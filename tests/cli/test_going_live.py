"""Going live keeps what was taught, from the command line and with no flags."""

import json

import pytest

from tests.servers import run

# Model-written and model-labelled.
WORDS = {"fruit": "apple pear", "vehicle": "lorry bus", "plant": "rose tulip", "tool": "saw hammer"}


@pytest.fixture
def command(tmp_path):
    return lambda *arguments, store="store", **options: run(tmp_path / store, *arguments, **options)


@pytest.fixture
def write(tmp_path):
    def rows(numbers, classes=WORDS, header="id,text,label"):
        lines = [f"{label}{n},{WORDS[label]} n{n},{label}" for n in numbers for label in classes]
        (path := tmp_path / "rows.csv").write_text("\n".join([header, *lines]))
        return path

    return rows


@pytest.fixture
def trained(command, write):
    command("train", "m", write(range(10)), "--id-column", "id")


def answer(done):
    return json.loads(done.stdout)


def test_corrections_outlast_trainings_and_rollbacks_unless_they_are_set_aside(command, write, trained):
    command("correct", "m", "apple lorry juice", "--label", "tool")
    steps = [("train", "m", write(range(10, 20)))] * 2 + [("models", "activate", "m", 1)]
    for step in steps:
        command(*step)
        assert command("predict", "m", "apple lorry juice").stdout.startswith("tool")
    command("models", "activate", "m", 1, "--no-keep-lessons")
    assert not command("predict", "m", "apple lorry juice").stdout.startswith("tool")


def test_a_files_old_class_names_follow_the_models(command, write, trained):
    command("models", "rename-class", "m", "fruit", "food")
    command("models", "drop-class", "m", "tool", "--yes")
    result = answer(command("train", "m", write(range(10, 20)), "--json"))
    assert (result["classes"], result["examples"]) == (["food", "plant", "vehicle"], 30)
    assert any("'tool' was dropped" in note for note in result["notes"])


def test_an_undone_file_puts_back_what_it_replaced_and_is_not_counted_as_kept(
    command, write, trained, tmp_path
):
    (more := tmp_path / "more.csv").write_text("id,text,label\nfruit0,apple pear n0,tool\nnew,saw,tool\n")
    command("unlearn", "m", "--lesson", answer(command("train", "m", more, "--add", "--json"))["revision"])
    assert answer(command("examples", "show", "m", "fruit0"))["label"] == "fruit"
    command("correct", "m", "apple juice", "pear juice", "--label", "tool")
    result = answer(command("train", "m", write(range(10)), "--json"))
    assert (result["lessons_kept"], result["lessons_set_aside"], result["examples"]) == (2, 0, 42)


def test_a_correction_whose_columns_the_new_file_lacks_stops_the_run(command, tmp_path):
    rows = "".join(f"\nshop{n % 2},kind{n % 2},{'ab'[n % 2]}" for n in range(40))
    (path := tmp_path / "rows.csv").write_text("payee,kind,label" + rows)
    command("train", "m", path)
    command("correct", "m", '{"payee": "shop9", "kind": "kind0"}', "--label", "b")
    path.write_text("merchant,sort,label" + rows)
    stopped = command("train", "m", path, check=False)
    assert (stopped.returncode, "payee" in stopped.stderr, "--no-keep-lessons" in stopped.stderr) == (
        1,
        True,
        True,
    )
    assert answer(command("models", "show", "m", "--json"))["versions"] == [1]


@pytest.mark.parametrize(
    ("numbers", "classes"), [(range(4), WORDS), (range(40), ["fruit"])], ids=["rows", "classes"]
)
def test_a_cut_off_file_does_not_go_live_unless_it_is_forced(command, write, numbers, classes):
    command("train", "m", write(range(10)), "--id-column", "id", "--kind", "multinomial")
    flags = "train", "m", write(numbers, classes), "--kind", "multinomial"
    held_back = command(*flags, check=False)
    assert (held_back.returncode, "the one before it had" in held_back.stdout) == (3, True)
    assert answer(command("models", "show", "m", "--json"))["live_version"] == 1
    assert answer(command(*flags, "--force", "--json"))["activated"]


def test_evaluating_leaves_out_learned_rows_and_stops_a_clearly_worse_version(
    command, write, trained, tmp_path
):
    result = answer(command("evaluate", "m", write(range(5, 30)), "--json"))
    assert (result["left_out"], result["results"][0]["examples"]) == (20, 80)
    mixed_up = write(range(50, 60)).read_text().replace(",fruit\n", ",x\n").replace(",vehicle\n", ",fruit\n")
    (path := tmp_path / "mixed.csv").write_text(mixed_up)
    command("train", "m", path, "--no-activate")
    check = "evaluate", "m", write(range(10, 30)), "--no-worse-than", "live", "--version"
    assert [command(*check, version, check=False).returncode for version in (1, 2)] == [0, 3]


def test_a_model_that_is_moved_with_its_examples_is_corrected_and_rebuilt_there(command, trained, tmp_path):
    command("models", "export", "m", tmp_path / "m.safetensors", "--examples")
    command("models", "import", "m", tmp_path / "m.safetensors", store="there")
    command("correct", "m", "apple juice", "--label", "tool", store="there")
    assert answer(command("rebuild", "m", "--json", store="there"))["examples"] == 41
    assert command("predict", "m", "apple juice", store="there").stdout.startswith("tool")


@pytest.mark.parametrize("writing", [["backup"], ["models", "export", "m"]])
def test_only_an_earlier_output_of_the_same_sort_is_overwritten(command, trained, tmp_path, writing):
    (notes := tmp_path / "notes.csv").write_text("my notes")
    assert command(*writing, notes, check=False).returncode == 1
    assert notes.read_text() == "my notes"
    for _ in range(2):
        command(*writing, tmp_path / "out")


def test_a_model_with_tags_gets_a_report(command, tmp_path):
    lines = [
        json.dumps({"text": f"apple lorry n{n}", "label": ["fruit", "vehicle"][: 1 + n % 2]})
        for n in range(30)
    ]
    (path := tmp_path / "rows.jsonl").write_text("\n".join(lines))
    command("train", "m", path)
    command("evaluate", "m", path, "--include-learned", "--report", tmp_path / "report.html")
    assert "vehicle" in (tmp_path / "report.html").read_text()


def test_a_lesson_under_a_classs_old_name_does_not_undo_its_renaming(trained, command, write):
    command("models", "rename-class", "m", "fruit", "food")
    command("correct", "m", "quince", "--label", "fruit")
    command("train", "m", write(range(10)))
    assert command("predict", "m", "apple pear", "quince").stdout == "food\nfruit\n"
