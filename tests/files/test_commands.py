"""Files through the command line, HTTP and the client, with a real server."""

import json

import pandas as pd
import polars as pl
import pytest

from bayeskeep.client import Client
from bayeskeep.model import file
from bayeskeep.model.model import Model
from bayeskeep.spec import resolve
from tests.files.test_exports import CSV
from tests.files.test_remembering import CHOSEN, TICKETS
from tests.servers import run


def test_like_keeps_a_vectorizers_version_and_retraining_gives_the_newest(server, name, tmp_path):
    (data := tmp_path / "data.csv").write_text(CSV)
    old = Model(resolve("text", None, "standard/1"))
    assert server.http.put(f"/models/{name}/file", content=file.dump(old)).is_success
    run(server.store, "train", f"{name}-like", data, "--like", name)
    run(server.store, "train", name, data)
    found = [server.get(f"/models/{name}{ending}")["vectorizer"]["name"] for ending in ("-like", "")]
    assert found == ["standard/1", "standard/2"]


@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_blank_labels_are_skipped_on_a_server_and_predictions_follow_the_mark(server, name, tmp_path, mark):
    (data := tmp_path / "data.csv").write_text(f"{mark}{CSV}'one, two',\n", "utf-8")
    run(server.store, "train", name, data, "--url", server.url, "--skip-unlabelled", "--quote", "single")
    assert server.get(f"/models/{name}")["examples"] == 3
    run(server.store, "predict", name, "-f", data, "-o", tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text("utf-8").startswith(f"{mark}text,label,")


# A later file shows neither convention, and has a column that would be taken for the label.
HEADER = "key;day;amount;zip;kind;category\n"
FIRST = HEADER + "".join(
    f"P{n};{13 + n % 9}/0{1 + n % 4}/2026;{f'2.{n:03}' if n % 2 else n % 7},25;{10115 + n % 3};"
    f"{['food', 'rent'][n % 2]};x{n % 5}\n"
    for n in range(40)
)
LATER = f"{HEADER}L1;03/04/2026;2.020;10115;Rent;x1\n"
ROW = {"day": "2026-04-03", "amount": 2020, "zip": "10115", "category": "x1"}


def test_every_command_reads_a_file_as_the_first_was_read(server, name, tmp_path):
    def command(*arguments):
        return run(server.store, *arguments, "--url", server.url).stdout

    (first := tmp_path / "first.csv").write_text(FIRST)
    (later := tmp_path / "later.csv").write_text(LATER)
    command("train", name, first, "--label-column=kind", "--id-column=key", "--column-type=zip=category")
    report = json.loads(command("evaluate", name, later, "--json"))
    assert [(each["examples"], each["accuracy"]) for each in report["results"]] == [(1, 1)]
    assert ",x1,rent" in command("predict", name, "-f", later)
    command("train", name, later, "--add")
    assert server.get(f"/models/{name}/example?id=L1")["input"] == ROW
    command("rebuild", name)
    first.write_text(FIRST + LATER.removeprefix(HEADER).replace("L1", "L2"))
    command("train", name, first)
    assert server.get(f"/models/{name}/example?id=L2")["input"] == ROW
    later.write_text(LATER.replace("L1", "L3"))
    command("train", name, later, "--add", "--decimal=.", "--no-day-first")
    assert server.get(f"/models/{name}/example?id=L3")["input"] == ROW | {"day": "2026-03-04", "amount": 2.02}


def test_requests_previews_and_exports_follow_the_first_file(server, name, tmp_path):
    (first := tmp_path / "first.csv").write_text(FIRST)
    with Client(server.url) as client:
        client.train(name, first, label_column="kind", id_column="key", column_type=["zip=category"])
        typed = ROW | {"day": "03/04/2026", "amount": "2.020"}
        exact, as_typed = client.predict_proba(name, [ROW, typed])["probabilities"]
        assert exact == as_typed
        client.partial_fit(name, [typed], ["rent"], ids=["L1"])
        assert server.get(f"/models/{name}/example?id=L1")["input"] == ROW
        for afresh in ("false", "true"):
            shown = server.http.post(f"/preview?model={name}&afresh={afresh}", content=LATER).json()
            assert (shown["label_column"], shown["uses"]["key"], shown["problem"]) == ("kind", "id", None)
            assert [shown["types"][each]["type"] for each in ROW] == [
                "date",
                "number",
                "category",
                "category",
            ]
        (saved := tmp_path / "saved.csv").write_bytes(
            server.http.get(f"/models/{name}/export?format=csv").content
        )
        client.train(f"{name}-again", saved, id_column="id", column_type=["zip=category"])
        assert server.get(f"/models/{name}-again/example?id=L1")["input"] == ROW
        assert client.train(name, saved)["examples"] == 41
        assert len({*map(tuple, client.predict_proba(name, [ROW, typed])["probabilities"])}) == 1


def test_tags_keep_their_separator_and_text(server, name, tmp_path):
    (data := tmp_path / "data.csv").write_text(TICKETS)
    with Client(server.url) as client:
        client.train(name, data, **CHOSEN)
        data.write_text("key,subject,body,teams,category\nN1,word7,a longer text,billing & access,x1\n")
        assert client.evaluate_file(name, data)["results"][0]["examples"] == 1
        client.train(name, data, mode="add")
    taught = server.get(f"/models/{name}/example?id=N1")
    assert (taught["input"], taught["label"]) == ("word7", ["access", "billing"])


def test_a_preview_gives_its_problem_types_and_hint_as_fields(server):
    rows = "".join(f"{n}.5,2026-01-1{n % 9},word,{['a', 'b', 'a;b'][n % 2 + (n == 39)]}\n" for n in range(40))
    shown = server.http.post("/preview", content=f"size,day,name,team\n{rows}").json()
    assert (shown["code"], shown["fields"]) == ("invalid_input", {"options": {"label_column": None}})
    assert [each[0] for each in shown["possible_types"].values()] == [
        "number",
        "date",
        "category",
        "category",
    ]
    shown = server.http.post("/preview?label_column=team", content=f"size,day,name,team\n{rows}").json()
    assert (shown["label_separator"], shown["likely_label_separator"]) == (None, ";")


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame], ids=["pandas", "polars"])
def test_the_client_takes_a_frame_for_a_file_or_a_list(server, name, make):
    frame = make(
        {"Body": ["refund my last order", "reset my old password", None], "team": ["pay", "login", "pay"]}
    )
    with Client(server.url) as client:
        assert client.train(name, frame, label_column="team")["examples"] == 3
        assert client.predict(name, frame[["Body"]])["predictions"][:2] == ["pay", "login"]
        assert client.evaluate_file(name, frame, include_learned=True)["results"][0]["examples"] == 3
        assert client.partial_fit(name, frame, frame["team"])["learned"] == 3
