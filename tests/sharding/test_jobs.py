import gzip
import os

import pytest

from bayeskeep import Invalid, Unavailable
from bayeskeep.datasets import ReadOptions, open_source
from bayeskeep.spec import resolve
from bayeskeep.training.recipe import Recipe, unmetered
from bayeskeep.training.sharding import count_in_shards
from tests.python.samples import frame
from tests.sharding.runs import Fatal, trained

# Python warns of any fork in a process with threads, such as those that other tests leave here.
pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")


@pytest.mark.parametrize("kind", ["multinomial", "bernoulli", "weighted", None])
@pytest.mark.parametrize("jobs", [2, 3])
def test_jobs_give_the_spec_and_counts_of_one_process(texts, kind, jobs):
    model, notes = trained(texts, kind=kind, jobs=jobs)
    assert model == trained(texts, kind=kind)[0]
    assert f"counted in {jobs} shards" in notes


@pytest.mark.slow
def test_so_do_gzipped_files_tables_and_runs_that_hold_rows_out(texts, tmp_path):
    packed, table = tmp_path / "texts.jsonl.gz", tmp_path / "table.csv"
    packed.write_bytes(gzip.compress(texts.read_bytes()))
    X, y = frame()
    X.assign(label=y).to_csv(table, index=False)
    for path, recipe in [
        (packed, {"kind": "complement"}),
        (table, {"kind": "mixed"}),
        (table, {}),
        (texts, {"kind": "complement", "test_size": 0.3, "seed": 1}),
    ]:
        assert trained(path, jobs=2, **recipe)[0] == trained(path, **recipe)[0]


def test_more_jobs_than_rows_is_harmless(tmp_path):
    path = tmp_path / "one.jsonl"
    path.write_text('{"text": "hello", "label": "a"}\n')
    assert trained(path, kind="multinomial", jobs=4)[0] == trained(path, kind="multinomial")[0]


def test_a_run_that_cannot_shard_says_so(texts):
    _, notes = trained(texts, {"id_column": "id"}, kind="multinomial", jobs=2)
    assert any("do not shard" in note for note in notes)


@pytest.mark.parametrize("line", [1100, 2300])
def test_a_bad_row_in_any_shard_is_named_by_its_line(texts, line):
    lines = texts.read_text().splitlines() * 10
    lines[line - 1] = '{"text": "no label"}'
    texts.write_text("\n".join(lines))
    with pytest.raises(Invalid, match=f"has no label .* in line {line}:"):
        trained(texts, kind="multinomial", jobs=2)


@pytest.mark.slow
def test_a_job_that_is_killed_fails_the_run(texts, tmp_path):
    examples = Fatal(open_source([texts], ReadOptions()), tmp_path / "killed", os.getpid())
    with pytest.raises(Unavailable, match="a job was killed"):
        count_in_shards(resolve("text", "multinomial"), examples, (), Recipe(jobs=2), unmetered)
