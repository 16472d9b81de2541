import pytest
from click.testing import CliRunner

from bayeskeep import Conflict, Invalid, NaiveBayes
from bayeskeep.cli import main
from bayeskeep.model import file
from bayeskeep.model.merging import merged


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BAYESKEEP_STORE", str(tmp_path / "store"))

    def invoke(line, status=0):
        result = CliRunner().invoke(main, line, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    return invoke


def test_parts_trained_alike_merge_into_the_model_of_the_whole(command, texts, tmp_path):
    lines = texts.read_text().splitlines(keepends=True)
    for number in range(3):
        (tmp_path / f"{number}.jsonl").write_text("".join(lines[number::3]))
    command("train first 0.jsonl")
    command("train second 1.jsonl --like first")
    command("train third 2.jsonl --like first")
    command("train whole texts.jsonl --like first")
    command("models export third")
    command("models merge sum first second@1 third.safetensors")

    def exported(name):
        command(f"models export {name}")
        model = file.load((tmp_path / f"{name}.safetensors").read_bytes())
        return model.spec, model.counts.tally().as_dict()

    assert exported("sum") == exported("whole")


def test_unlike_specs_are_refused_with_the_remedy(command, texts):
    command("train first texts.jsonl --kind multinomial")
    command("train second texts.jsonl --kind multinomial --alpha 0.5")
    refusal = command("models merge sum first second", 1)
    assert "differ in settings: train the others like the first. Use --like" in refusal
    assert "--like cannot go with --no-binary" in command(
        "train third texts.jsonl --like first --no-binary", 2
    )


@pytest.mark.parametrize(
    ("kind", "first", "second", "said"),
    [
        ("gaussian", ([[1, 2]], ["a"]), ([[1, 2, 3]], ["a"]), "different lengths"),
        ("mixed", ([{"x": 1}], ["a"]), ([{"x": "one"}], ["a"]), "number in one part and category in another"),
        ("multinomial", (["hi"], ["a"]), (["hi"], [1]), "labels are strings"),
        (None, ([b"Subject: a\n\nhi"], ["ham"]), ([b"Subject: b\n\nbuy"], ["spam"]), "do not merge"),
    ],
)
def test_counts_that_cannot_be_added_are_refused(kind, first, second, said):
    with pytest.raises((Conflict, Invalid), match=said):
        merged([NaiveBayes(kind).partial_fit(*data).model_ for data in (first, second)])
