import asyncio
import gzip
import io
import json
from datetime import datetime

import httpx
import numpy as np
import pytest

import bayeskeep
from bayeskeep import AsyncClient, Client
from bayeskeep.client import batching
from bayeskeep.service.jobs import lease
from tests.python.samples import LABELS, TEXTS
from tests.servers import Server, free_port, run


class Wire(httpx.HTTPTransport):
    """Reaches the real server, and lets a test lose or replace its answers."""

    def __init__(self):
        super().__init__()
        self.requests, self.mishaps = [], []

    def handle_request(self, request):
        self.requests.append(request)
        mishap = self.mishaps.pop(0) if self.mishaps else None
        if isinstance(mishap, httpx.Response):
            return mishap
        response = super().handle_request(request)
        if mishap:
            response.read()
            raise mishap
        return response


@pytest.fixture
def wire():
    return Wire()


@pytest.fixture
def client(server, name, wire):
    with Client(server.url, batch_size=100, transport=wire) as client:
        client.create(name, "text", "multinomial")
        wire.requests.clear()
        yield client


@pytest.fixture
def waits(monkeypatch):
    asked = []
    monkeypatch.setattr("bayeskeep.client.blocking.sleep", asked.append)
    return asked


def test_many_inputs_go_in_batches_and_come_back_as_one_answer(client, server, name, wire):
    learned = client.partial_fit(name, np.array(TEXTS), LABELS, ids=range(240))
    assert (learned["learned"], sorted(learned["new_classes"])) == (240, ["food", "sport", "tech"])
    whole = server.post("/predict_proba", model=name, inputs=TEXTS, top_k=2)
    assert client.predict_proba(name, TEXTS, top_k=2) == whole
    assert len(wire.requests) == 6
    assert client.unlearn(name, ids=range(-1, 240))["unlearned"] == 240


def test_long_inputs_make_short_batches(client, name, wire, monkeypatch):
    monkeypatch.setattr(batching, "BATCH_BYTES", 250)
    assert len(client.predict(name, ["x" * 100] * 3 + ["y" * 999])["predictions"]) == 4
    assert [len(json.loads(request.content)["inputs"]) for request in wire.requests] == [2, 1, 1]


def test_a_class_that_arrives_between_batches_gets_its_own_column():
    first = {"classes": ["b"], "probabilities": [[1.0]], "revision": 1}
    second = {"classes": ["a", "b"], "probabilities": [[0.3, 0.7]], "revision": 2}
    assert batching.joined([first, second]) == second | {"probabilities": [[0.0, 1.0], [0.3, 0.7]]}


def test_one_input_needs_no_list(client, name):
    assert client.partial_fit(name, "hello", "greeting", weights=2, ids=7)["learned"] == 1
    assert client.predict("iris", np.array([5.1, 3.5, 1.4, 0.2]))["predictions"] == ["setosa"]
    assert client.predict(name, [])["predictions"] == []
    client.create(f"{name}-mail", "mail")
    assert client.partial_fit(f"{name}-mail", b"Subject: \xff\n\nhello", "ham")["learned"] == 1


def test_errors_are_our_exceptions_with_their_codes(client, name):
    with pytest.raises(bayeskeep.NotFound) as missing:
        client.predict("absent", "hi")
    assert missing.value.code == "model_not_found"
    with pytest.raises(bayeskeep.Conflict):
        client.create(name, "text")
    with pytest.raises(bayeskeep.Invalid, match=r"inputs\[240\]") as bad:
        client.partial_fit(name, [*TEXTS, None], [*LABELS, "food"])
    assert "first 200 examples" in bad.value.__notes__[0]
    with pytest.raises(bayeskeep.BayeskeepError):
        client.delete(f"{name}?x")
    assert client.model(name)["examples"] == 200
    with pytest.raises(bayeskeep.Invalid, match="http://"):
        Client("localhost:8000")


def test_a_lesson_whose_answer_is_lost_counts_once(client, name, wire, waits):
    wire.mishaps = [httpx.ReadTimeout("lost"), httpx.Response(503, headers={"Retry-After": "7"})]
    assert client.partial_fit(name, "hello", "greeting")["learned"] == 1
    assert len(wire.requests) == 3 and waits[0] < 1 and waits[1] == 7
    assert client.model(name)["examples"] == 1


def test_a_call_that_is_unsafe_to_repeat_is_sent_once(client, name, wire):
    wire.mishaps = [httpx.ReadTimeout("lost")]
    with pytest.raises(bayeskeep.Unavailable):
        client.freeze(name)
    assert client.model(name)["versions"] == [1]


def test_retries_end(waits):
    client = Client(f"http://127.0.0.1:{free_port()}", retries=2)
    with client, pytest.raises(bayeskeep.Unavailable, match="no answer from"):
        client.models()
    assert len(waits) == 2


@pytest.mark.slow
def test_another_replica_answers_with_what_the_client_taught(postgres, tmp_path):
    store = postgres.new_database()
    with Server(store) as first, Server(store) as second:

        def balance(request):
            replica = first if request.url.path == "/partial_fit" else second
            return replica.http.post(request.url.path, content=request.content)

        with Client(first.url, transport=httpx.MockTransport(balance)) as client:
            for number in range(5):
                revision = client.partial_fit("spam", "hello", f"class {number}")["revision"]
                assert client.predict("spam", "hello")["revision"] == revision


def test_the_async_client_does_the_same(server, name, tmp_path):
    path = tmp_path / "data.jsonl"
    path.write_text(
        "".join(json.dumps({"text": t, "label": y}) + "\n" for t, y in zip(TEXTS, LABELS, strict=True))
    )

    async def use():
        async with AsyncClient(server.url, batch_size=100) as client:
            assert (await client.train(name, path, kind="multinomial"))["examples"] == 240
            await client.alias(name, "stable", 1)
            await asyncio.gather(*(client.partial_fit(name, "zebra", "zoo") for _ in range(5)))
            assert (await client.explain(name, "zebra zebra zebra"))["predictions"] == ["zoo"]
            assert "zoo" not in (await client.predict_log_proba(name, TEXTS, version="stable"))["classes"]
            assert (await client.activate(name, "stable"))["lessons_kept"] == 5
            await client.delete(name)
            with pytest.raises(bayeskeep.NotFound):
                await client.model(name)

    asyncio.run(use())


def test_train_with_a_url_prints_what_a_local_run_does(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = "".join(f"{label};{text}\n" for text, label in zip(TEXTS, LABELS, strict=True))
    (tmp_path / "data.csv").write_text(f"topic;text\n{rows}", "utf-8")
    for label in ("food", "zoo"):
        (tmp_path / "tree" / label).mkdir(parents=True)
        (tmp_path / "tree" / label / "1.txt").write_text(f"about {label}")
    command = (
        "train",
        "topics",
        "data.csv",
        "--kind",
        "complement",
        "--ngram-range",
        1,
        2,
        "--test-size",
        0.25,
        "--seed",
        1,
    )
    with Server(tmp_path / "there", admin_key="secret") as server:

        def there(*arguments, **options):
            return run(
                tmp_path / "unused", *arguments, "--url", server.url, **{"admin_key": "secret"} | options
            )

        assert "BAYESKEEP_ADMIN_KEY" in there(*command, admin_key="", check=False).stderr
        assert "does not know the key" in there(*command, admin_key="a-stale-key", check=False).stderr
        assert there(*command).stdout == run(tmp_path / "here", *command).stdout
        assert "Taught topics 2 examples" in there("train", "topics", "tree", "--add").stdout
        failed = there("train", "topics", "-", input='{"text": "a", "label": "b"}\n{broken\n', check=False)
        assert failed.returncode == 1 and "standard input line 2" in failed.stderr
        assert server.get("/models/topics")["examples"] == 182
    assert not (tmp_path / "unused").exists()


def test_examples_are_paged_relabelled_and_exported(client, name, tmp_path):
    texts = [f"note {number}" for number in range(250)]
    ids = client.partial_fit(name, texts, ["a"] * 250, times=[datetime(2024, 3, 1)] * 250)["ids"]
    found = list(client.each_example(name, order="oldest", limit=90))
    assert [(each["id"], each["time"]) for each in found] == [(id, "2024-03-01T00:00:00+00:00") for id in ids]
    assert client.relabel(name, [*ids[:150], "none"], "b")["unknown_ids"] == ["none"]
    assert len(client.similar(name, texts[:120], top=1)["similar"]) == 120
    client.export(name, tmp_path / "b.jsonl.gz", label="b")
    assert gzip.decompress((tmp_path / "b.jsonl.gz").read_bytes()).count(b"\n") == 150
    report = client.evaluate(name, ["a new note"], ["c"], ids=[7])["results"][0]
    assert [each["id"] for each in report["mistakes"]] == ["7"]


def test_the_asynchronous_client_pages_and_exports(server, client, name):
    client.partial_fit(name, ["one", "two", "three"], ["a", "b", "a"])

    async def main():
        async with AsyncClient(server.url) as other:
            await other.export(name, file := io.BytesIO(), format="csv", label="b")
            with pytest.raises(bayeskeep.NotFound):
                await other.export("absent", file)
            return [each["input"] async for each in other.each_example(name, limit=2)], file.getvalue()

    inputs, exported = asyncio.run(main())
    assert inputs == ["three", "two", "one"] and exported.endswith(b",two,b\r\n")


def test_files_are_previewed_and_kept_for_labelling_and_a_lesson_is_taken_back_whole(client, name, tmp_path):
    (rows := tmp_path / "rows.csv").write_text("text,label\nred apple pie,fruit\nblue car door,thing\n")
    revision = client.partial_fit(name, ["red apple pie", "green pear"], ["fruit"] * 2)["revision"]
    preview = client.preview_add(name, rows)
    assert (preview["new"], preview["known"], preview["new_classes"]) == (1, 1, ["thing"])
    assert client.add_unlabelled_file(name, rows, text_column="text")["waiting"] == 1
    assert (
        client.lesson(name, revision)["examples"] == client.unlearn_lesson(name, revision)["unlearned"] == 2
    )
    assert client.model(name)["examples"] == 0


def test_a_message_is_read_as_a_mail_program_shows_it(client):
    shown = client.read_message(b"Subject: =?utf-8?q?Caf=C3=A9?=\nContent-Type: text/html\n\n<p>Hello</p>")
    assert (shown["subject"], shown["text"].strip()) == ("Café", "Hello")


def test_numerals_that_were_taken_for_categories_become_numbers_as_the_warning_says(client, name):
    client.create(name := f"{name}-table", input="table")
    rows = [{"amount": str(n)} for n in (5, 6, 7, 9, 900, 950, 990)]
    client.partial_fit(name, rows, ["small"] * 4 + ["big"] * 3)
    assert "rebuild with its type in `columns`" in client.predict(name, {"amount": "960"})["warnings"][-1]
    client.rebuild(name, columns={"amount": "number"})
    assert client.predict(name, {"amount": "960"})["predictions"] == ["big"]


def test_a_lesson_that_was_never_answered_says_that_it_may_have_counted():
    faults = iter([httpx.ReadError("reset"), httpx.ConnectError("refused"), httpx.ConnectError("refused")])

    def fail(request):
        raise next(faults)

    with (
        Client(retries=1, transport=httpx.MockTransport(fail)) as client,
        pytest.raises(bayeskeep.Unavailable) as raised,
    ):
        client.partial_fit("m", "a", "b")
    assert "may count" in str(raised.value)
    with (
        Client(retries=0, transport=httpx.MockTransport(fail)) as client,
        pytest.raises(bayeskeep.Unavailable) as raised,
    ):
        client.partial_fit("m", "a", "b")
    assert "may count" not in str(raised.value)


@pytest.mark.parametrize("odd", ["..", ".", "../..", "a/../../b", "?x#y", "%2e%2e"])
def test_no_tenant_id_or_alias_can_name_another_route(client, name, odd):
    client.partial_fit(name, ["apple", "car"], ["fruit", odd], ids=[odd, "other"])
    client.partial_fit(name, "rose", "plant", tenant=odd)
    assert client.example(name, odd)["input"] == "apple"
    assert client.erase_tenant(name, odd)["tenant"] == odd
    for call in (client.delete_alias, client.delete_version):
        with pytest.raises((bayeskeep.NotFound, bayeskeep.Invalid)):
            call(name, odd)
    assert client.drop_class(name, odd)["classes"] == ["fruit"]


def test_a_job_that_lost_its_store_raises_unavailable(client, wire, name, tmp_path):
    (path := tmp_path / "rows.csv").write_text("text,label\napple,a\ncar,b\n")
    status = {"job": "0" * 32, "model": name, "stage": None, "progress": 0.0, "status_url": "/jobs/0"}
    failed = status | lease.failure(bayeskeep.Unavailable("the store is down", "store_unavailable"))
    wire.mishaps += [httpx.Response(202, json=status | {"state": "queued"}), httpx.Response(200, json=failed)]
    with pytest.raises(bayeskeep.Unavailable, match="the store is down"):
        client.train(name, path)
