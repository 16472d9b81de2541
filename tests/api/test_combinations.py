"""Every operation on every sort of model. The manual's table says which cells work and which are refused."""

import json
import time
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.meaning.conftest import ENCODER, downloaded  # noqa: F401 (a fixture)
from tests.servers import Server, run, wait_until

_LINES = (Path(__file__).parents[2] / "docs" / "combinations.md").read_text().splitlines()
(_, *SORTS), _, *_ROWS = ([cell.strip() for cell in x.strip("|").split("|")] for x in _LINES if x[:1] == "|")
WORKS = {(row[0], sort): cell == "yes" for row in _ROWS for sort, cell in zip(SORTS, row[1:], strict=True)}
# Model-written and model-labelled. Mail needs its two classes to have these names.
WORDS = {"ham": "apple pear plum", "spam": "lorry bus tram", "other": "rose tulip lily"}
EACH = 12


class Refused(Exception):
    pass


class Subject(NamedTuple):
    """A model of one sort, which has learned a dozen examples of `ham` and of `spam`."""

    server: Server
    name: str
    sort: str

    @property
    def whose(self):
        return {"tenant": "ann"} if self.sort == "Tenant" else {}

    def input(self, topic, number):
        text, place = f"{WORDS[topic]} n{number}", list(WORDS).index(topic)
        return {
            "Table": {"note": f"{text} and some more words", "size": 100 * place + number / 100},
            "Numbers": [100 * place + number / 100, 50 - 20 * place + number % 3],
            "Mail": f"Subject: {text}\n\n{text}\n",
        }.get(self.sort, text)

    def label(self, topic):
        return [topic] if self.sort == "Tags" else topic

    def examples(self, *topics, numbers):
        pairs = [(topic, number) for number in numbers for topic in topics]
        return {
            "inputs": [self.input(*pair) for pair in pairs],
            "labels": [self.label(topic) for topic, _ in pairs],
            "ids": [f"{topic}{number}" for topic, number in pairs],
        }

    def file(self, *topics, numbers):
        rows = []
        for input, label, id in zip(*self.examples(*topics, numbers=numbers).values(), strict=True):
            if isinstance(input, list):
                input = {f"x{place}": value for place, value in enumerate(input)}
            rows.append({"id": id, **(input if isinstance(input, dict) else {"text": input}), "label": label})
        return "".join(json.dumps(row) + "\n" for row in rows)

    def send(self, method, path, content=None, query=(), **body):
        path = path if path.startswith("/") else f"/models/{self.name}/{path}".rstrip("/")
        response = self.server.http.request(method, path, content=content, params=query, json=body or None)
        assert response.status_code < 500, response.text
        if not response.is_success:
            raise Refused(response.json()["error"])
        return response

    def ask(self, path, **body):
        return self.send("POST", path, model=self.name, **self.whose, **body).json()

    def post(self, path, **body):
        return self.send("POST", path, **self.whose, **body).json()

    def get(self, path="", **query):
        return self.send("GET", path, query=self.whose | query).json()

    def job(self, path, content=None, query=(), **body):
        url = self.send("POST", path, content, query, **body).json()["status_url"]
        status = wait_until(lambda: (now := self.server.get(url))["state"] in ("done", "failed") and now)
        assert status["state"] == "done", status
        return status["result"]

    def teach(self, topic, number, label=None, **more):
        lesson = self.examples(topic, numbers=[number]) | {"labels": [self.label(label or topic)]}
        return self.ask("/partial_fit", **lesson, **more)

    def answers(self, topic, number=99):
        (answer,) = self.ask("/predict", inputs=[self.input(topic, number)])["predictions"]
        return answer[0] if self.sort == "Tags" else answer

    def sizes(self):
        described = self.get()
        return {k: n for k, n in zip(described["classes"], described["class_examples"], strict=True) if n}


def make(server, name, sort):
    m = Subject(server, name, sort)
    spec = {
        "Table": {"input": "table"},
        "Numbers": {"input": "numbers"},
        "Mail": {"input": "mail", "keep_examples": True},
        "Tags": {"multilabel": True},
        "Encoder": {"encoder": ENCODER},
        "Named kind": {"kind": "multinomial"},
        "No kept inputs": {"keep_examples": False},
    }.get(sort, {})
    server.post("/models", name=name, **{"input": "text"} | spec)
    if sort == "Tenant":
        server.post("/partial_fit", model=name, **m.examples("ham", numbers=range(EACH)))
        m.ask("/partial_fit", **m.examples("spam", numbers=range(EACH)))
    else:
        m.ask("/partial_fit", **m.examples("ham", "spam", numbers=range(EACH)))
    if sort == "From a model file":
        data = m.send("GET", "file").content
        m.send("DELETE", "")
        m.send("PUT", "file", data)
    return m


def sizes(**changes):
    return {k: n for k, n in ({"ham": EACH, "spam": EACH} | changes).items() if n}


def predict(m):
    assert (m.answers("ham"), m.answers("spam")) == ("ham", "spam")


def explain(m):
    assert m.ask("/explain", inputs=[m.input("spam", 99)])["explanations"][0]


def say_whether_it_is_sure(m):
    answer = m.ask("/predict", inputs=[m.input("other", 99)])
    if "sure" not in answer:
        raise Refused
    assert answer["sure"] == [False]


def teach(m):
    assert m.teach("spam", 50)["learned"] == 1
    assert m.sizes() == sizes(spam=EACH + 1)


def correct(m):
    wrong = "ham" if m.answers("other", 50) == "spam" else "spam"
    m.teach("other", 50, wrong, correct=True)
    assert m.answers("other", 50) == wrong


def relabel(m):
    m.teach("spam", 50)
    m.post("relabel", ids=["spam50"], label=m.label("ham"))
    assert m.sizes() == sizes(ham=EACH + 1)


def unlearn(m):
    m.teach("spam", 50)
    assert (m.ask("/unlearn", ids=["spam50"])["unlearned"], m.sizes()) == (1, sizes())


def undo_a_lesson(m):
    m.teach("spam", 50)
    m.send("DELETE", f"lessons/{m.teach('spam', 50, 'ham')['revision']}", query=m.whose)
    assert m.sizes() == sizes(spam=EACH + 1)


def erase(m):
    m.teach("spam", 50)
    assert m.post("erase", ids=["spam50"])["erased"] == 1
    assert (m.teach("spam", 50)["erased_ids"], m.sizes()) == (["spam50"], sizes())


def queue_for_a_label(m):
    ids = m.post("examples", inputs=[m.input("spam", 50)])["ids"]
    assert [each["id"] for each in m.get("examples", order="unsure")["examples"]] == ids
    m.post("relabel", ids=ids, label=m.label("spam"))
    assert m.sizes() == sizes(spam=EACH + 1)


def search(m):
    m.get("examples", q="nothing")
    m.teach("spam", 57)
    found = m.get("examples", q="100.57" if m.sort == "Numbers" else "n57")["examples"]
    assert [each["id"] for each in found] == ["spam57"]


def find_similar_examples(m):
    m.ask("/similar", inputs=[m.input("spam", 57)])
    m.teach("spam", 57)
    assert m.ask("/similar", inputs=[m.input("spam", 57)])["similar"][0][0]["id"] == "spam57"


def export_examples(m):
    m.send("GET", "export", query=m.whose)
    m.teach("spam", 57)
    assert "spam57" in m.send("GET", "export", query=m.whose).text


def rename_a_class(m):
    m.post("rename_class", old="spam", new="junk")
    assert (m.answers("spam"), m.sizes()) == ("junk", sizes(spam=0, junk=EACH))


def drop_a_class(m):
    m.post("drop_class", label="spam")
    assert m.sizes() == sizes(spam=0)


def evaluate(m):
    (report,) = m.post("evaluate", **m.examples("ham", "spam", numbers=[50, 51]))["results"]
    assert report["accuracy"] == 1


def _upload(m, mode, content):
    how = {"input": "mail"} if m.sort == "Mail" else {}
    return m.job("train", content, {"mode": mode, "filename": "a.jsonl", "id_column": "id", **how, **m.whose})


def add_a_file(m):
    for _ in range(2):
        _upload(m, "add", m.file("spam", numbers=range(50, 55)))
        assert m.sizes() == sizes(spam=EACH + 5)


def train_again(m):
    if m.sort == "Tenant":
        _upload(m, "retrain", m.file("ham", "spam", numbers=range(50, 70)))
    m.teach("spam", 40)
    _upload(m, "retrain", m.file("ham", "spam", numbers=range(50, 70)))
    taught = 0 if m.sort == "From a model file" else EACH
    assert m.sizes() == {"ham": 20 + taught, "spam": 21 + taught}
    predict(m)


def rebuild(m):
    if m.sort == "Tenant":
        m.server.post("/partial_fit", model=m.name, **m.examples("other", numbers=range(EACH)))
    before = m.sizes()
    m.job("rebuild", note="again")
    assert m.sizes() == before
    predict(m)


def freeze_and_roll_back(m):
    version = m.post("versions", note="now")["version"]
    m.teach("spam", 50)
    m.post("activate", version=version, keep_lessons=True)
    assert m.sizes() == sizes(spam=EACH + 1)
    m.post("activate", version=version)
    assert m.sizes() == sizes()


def move_with_its_examples(m):
    data = m.send("GET", "file", query={"examples": True, **m.whose}).content
    moved = m._replace(name=f"{m.name}-moved")
    moved.send("PUT", "file", data)
    assert moved.ask("/unlearn", ids=["spam0"])["unlearned"] == 1
    assert (moved.get("examples")["total"], moved.sizes()) == (2 * EACH - 1, sizes(spam=EACH - 1))


def forget_by_age(m):
    m.send("PATCH", "", forget_after_days=30)
    m.teach("spam", 50, times=[time.strftime("%Y-%m-%d", time.gmtime(time.time() - 40 * 86_400))])
    assert m.sizes() == sizes()


@pytest.fixture(scope="module", params=["sqlite", pytest.param("postgres", marks=pytest.mark.slow)])
def running(request, tmp_path_factory, downloaded):  # noqa: F811
    on_sqlite = request.param == "sqlite"
    store = (
        tmp_path_factory.mktemp("store") if on_sqlite else request.getfixturevalue("postgres").new_database()
    )
    run(store, "encoders", "add", ENCODER)
    with Server(store, starters="off") as server:
        yield server


@pytest.mark.parametrize(("operation", "sort"), WORKS)
def test_a_cell_works_or_is_refused_as_the_manual_says(running, name, operation, sort):
    m, do = make(running, name, sort), globals()[operation.lower().replace(" ", "_")]
    if WORKS[operation, sort]:
        do(m)
    else:
        before = m.get()
        with pytest.raises(Refused):
            do(m)
        assert m.get()["revision"] == before["revision"]
