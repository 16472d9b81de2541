"""Files that are added to a live model, and the other routes that let a page act once and safely."""

import io

import openpyxl
import pytest

from tests.servers import wait_until

CSV = "note,team\n" + "".join(f"refund my invoice {n},billing\nthe app crashes {n},bug\n" for n in range(9))
READING = {"label_column": "team"}


def send(server, path, content, **query):
    response = server.http.post(path, content=content, params=query)
    assert response.is_success, response.text
    return response.json()


def trained(server, name, content, **query):
    url = send(server, f"/models/{name}/train", content, **query)["status_url"]
    job = wait_until(lambda: (job := server.get(url))["state"] in ("done", "failed") and job)
    assert job["state"] == "done", job
    return job["result"]


@pytest.mark.parametrize("keeps", [True, False])
def test_a_file_is_announced_counts_once_and_can_be_taken_back(server, name, keeps):
    server.post("/models", name=name, input="text", keep_examples=keeps)
    file = CSV + "the app crashes 0,bug\n"
    seen = send(server, f"/models/{name}/preview_add", file, **READING)
    assert (seen["new"], seen["known"], seen["new_classes"]) == (19, 0, ["billing", "bug"])
    added = trained(server, name, file, mode="add", only_new=True, **READING)
    server.post("/partial_fit", model=name, inputs="a later lesson", labels="bug", ids="later")

    mended = file.replace("invoice 3,billing", "invoice 3,bug") + "my parcel is late,post\n"
    seen = send(server, f"/models/{name}/preview_add", mended, **READING)
    assert (seen["new"], seen["known"], seen["disputed"], seen["new_classes"]) == (1, 19, 1, ["post"])
    lesson = f"/models/{name}/lessons/{added['revision']}"
    assert server.get(lesson)["examples"] == 19
    assert [server.call("DELETE", lesson)["unlearned"] for _ in range(2)] == [19, 0]
    assert [each["id"] for each in server.get(f"/models/{name}/examples?unkept=1")["examples"]] == ["later"]


def test_a_model_remembers_its_files_headings_and_knows_its_rows(server, name):
    file = "Width,Height,size\n" + "".join(f"{n},{n + 1},small\n{n + 50},{n + 60},big\n" for n in range(9))
    trained(server, name, file, mode="retrain", input="numbers", label_column="size")
    assert server.get(f"/models/{name}")["headings"] == {"label": "size", "inputs": ["Width", "Height"]}
    assert send(server, f"/models/{name}/preview_add", file, label_column="size")["known"] == 18
    assert server.get("/models/iris")["headings"]["inputs"][0] == "sepal length (cm)"


def test_a_files_inputs_wait_once_and_not_if_they_are_learned(server, name):
    server.post("/models", name=name, input="text")
    server.post("/partial_fit", model=name, inputs="known already", labels="a")
    for unchanged in (1, 3):
        answer = send(
            server, f"/models/{name}/examples_file", "text\nknown already\nnew one\nnew one\nand this\n"
        )
        assert (answer["waiting"], answer["unchanged"]) == (2, unchanged)


def test_a_preview_lists_the_sheets_and_each_columns_use(server):
    book = openpyxl.Workbook()
    for sheet in (book.active, book.create_sheet("Two")):
        for row in [("age", "town", "label"), *[(30, "Oslo", "a"), (40, "Rome", "b")] * 3]:
            sheet.append(row)
    book.save(saved := io.BytesIO())
    seen = send(server, "/preview", saved.getvalue())
    assert seen["sheets"] == ["Sheet", "Two"] and seen["problem"]
    seen = send(server, "/preview", saved.getvalue(), sheet="Two", ignore_columns="town")
    assert seen["uses"] == {"age": "number", "label": "label"}


def test_a_message_is_read_in_its_own_encoding_and_an_image_is_refused(server):
    message = "Subject: Hello\nContent-Type: text/plain; charset=shift_jis\n\n会議は明日です".encode(
        "shift_jis"
    )
    assert send(server, "/read_message", message) == {"subject": "Hello", "text": "会議は明日です"}
    assert server.http.post("/read_message", content=b"\x89PNG\r\n\x1a\n").json()["code"] == "not_mail"


def test_a_delete_that_was_meant_for_an_earlier_model_is_refused(server, name):
    seen = server.post("/models", name=name, input="text")["activated_revision"]
    server.call("DELETE", f"/models/{name}?activated_revision={seen}")
    server.post("/models", name=name, input="text")
    assert server.call("DELETE", f"/models/{name}?activated_revision={seen}", 409)["code"] == "model_changed"


def test_a_comparison_names_the_version_that_lacks_a_class(server, name):
    server.post("/models", name=name, input="text")
    server.post("/partial_fit", model=name, inputs=["one", "two"], labels=["a", "b"])
    server.post(f"/models/{name}/versions")
    server.post("/partial_fit", model=name, inputs="three", labels="c")
    compared = server.post(f"/models/{name}/evaluate", inputs="four", labels="c", versions=["live", 1])
    assert compared["warnings"] == ["Version 1 has no class 'c', so those count as wrong."]
