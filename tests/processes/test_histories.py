"""A seeded random history on two replicas, beside a plain account of what a user would expect.

The account has the rows of the live version's file, and the latest word that was taught about each id.
"""

import itertools
import json
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import httpx
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB

from tests.servers import Server, wait_until

IDS = [f"i{number}" for number in range(14)]
STEPS = {
    "teach": 6,
    "relabel": 3,
    "unlearn": 2,
    "undo": 2,
    "erase": 1,
    "rename": 1,
    "drop": 0.5,
    "train": 1,
    "rebuild": 0.5,
    "roll_back": 2,
    "freeze": 1,
    "return_to_frozen": 1,
    "kill": 0.4,
}


def text_of(id):
    return f"word{id} common{len(id)} shared"


class History:
    def __init__(self, replicas, seed):
        self.replicas, self.random, self.name = replicas, random.Random(seed), f"history{seed}"
        self.rows, self.taught = {}, {}  # labels by id. A label of None was unlearned
        self.changes = {}  # the names of classes that were renamed or dropped, and what became of them
        self.classes, self.unused = ["a", "b", "c"], (f"class{number}" for number in range(1000))
        self.erased, self.trained, self.frozen, self.last = set(), {}, {}, None
        self.server.post("/models", name=self.name, input="text", kind="multinomial", vectorizer="classic")

    @property
    def server(self):
        return self.random.choice(self.replicas)

    def now(self, rows):
        """A file's rows, under today's names."""
        return {id: self.changes.get(label, label) for id, label in rows.items()}

    def expected(self):
        labels = self.now(self.rows) | self.taught
        return {id: label for id, label in labels.items() if label and id not in self.erased}

    def post(self, path, **body):
        return self.server.post(f"/models/{self.name}/{path}", **body)

    def step(self):
        (action,) = self.random.choices(list(STEPS), list(STEPS.values()))
        undoable, self.last = self.last, None
        getattr(self, action)(*([undoable] if action == "undo" else []))
        return action

    def teach(self):
        lesson = {id: self.random.choice(self.classes) for id in self.random.sample(IDS, 3)}
        body = {"ids": [*lesson], "inputs": [*map(text_of, lesson)], "labels": [*lesson.values()]}
        before, known = dict(self.taught), self.expected()
        answer = self.server.post("/partial_fit", model=self.name, **body)
        self.taught |= {id: label for id, label in lesson.items() if known.get(id) != label}
        self.last = answer["learned"] and (answer["revision"], before)

    def relabel(self):
        id, label = self.random.choice(IDS), self.random.choice(self.classes)
        self.post("relabel", ids=[id], label=label)
        if self.expected().get(id, label) != label:
            self.taught[id] = label

    def unlearn(self):
        id = self.random.choice(IDS)
        answer = self.server.post("/unlearn", model=self.name, ids=[id])
        assert answer["unlearned"] == (id in self.expected())
        if answer["unlearned"]:
            self.taught[id] = None

    def undo(self, lesson):
        if lesson:
            self.server.call("DELETE", f"/models/{self.name}/lessons/{lesson[0]}")
            self.taught = lesson[1]

    def erase(self):
        id = self.random.choice(IDS[:5])
        self.post("erase", ids=[id])
        self.erased.add(id)

    def rename(self):
        if labels := sorted({*self.expected().values()}):
            old = self.random.choice(labels)
            new = self.random.choice([next(self.unused), *(each for each in labels if each != old)])
            self.post("rename_class", old=old, new=new)
            self.change_class(old, new)

    def drop(self):
        if labels := sorted({*self.expected().values()}):
            self.post("drop_class", label=(old := self.random.choice(labels)))
            self.change_class(old, None)

    def change_class(self, old, new):
        self.taught = {id: new if label == old else label for id, label in self.taught.items()}
        self.changes = {was: new if now == old else now for was, now in self.changes.items()} | {old: new}
        self.classes[self.classes.index(old)] = next(self.unused) if new in (None, *self.classes) else new

    def start_training(self, server):
        """The file may still have the old names of classes."""
        names = [*self.classes, *self.changes]
        rows = {id: self.random.choice(names) for id in self.random.sample(IDS, 9)} | {
            "always": self.classes[0]
        }
        lines = [json.dumps({"id": id, "text": text_of(id), "label": label}) for id, label in rows.items()]
        query = {"mode": "retrain", "id_column": "id", "kind": "multinomial", "vectorizer": "classic"}
        query |= {"filename": "a.jsonl", "force": True}
        job = server.http.post(f"/models/{self.name}/train", content="\n".join(lines), params=query).json()
        return rows, job["status_url"]

    def ended(self, url):
        return wait_until(lambda: (now := self.replicas[0].get(url))["state"] in ("done", "failed") and now)

    def train(self):
        rows, url = self.start_training(self.server)
        self.rows = self.trained[self.ended(url)["result"]["version"]] = rows

    def rebuild(self):
        if self.expected():
            assert self.ended(self.post("rebuild")["status_url"])["state"] == "done"

    def roll_back(self):
        if self.trained:
            version = self.random.choice(sorted(self.trained))
            self.post("activate", version=version)
            self.rows = self.trained[version]

    def freeze(self):
        state = self.rows, dict(self.taught), dict(self.changes), [*self.classes]
        self.frozen[self.post("versions")["version"]] = state

    def return_to_frozen(self):
        """That gives exactly that moment. The versions made since then hold what was set aside."""
        if self.frozen:
            version = self.random.choice(sorted(self.frozen))
            self.post("activate", version=version)
            self.rows, *later = self.frozen[version]
            self.taught, self.changes, self.classes = (each.copy() for each in later)
            self.trained = {number: rows for number, rows in self.trained.items() if number < version}
            self.frozen = {number: state for number, state in self.frozen.items() if number <= version}

    def kill(self):
        """In the middle of a lesson, which its caller then sends again."""
        victim, id, label = self.server, self.random.choice(IDS), self.random.choice(self.classes)
        lesson = {"model": self.name, "ids": [id], "inputs": [text_of(id)], "labels": [label]}
        killing = threading.Timer(self.random.random() / 200, victim.kill)
        killing.start()
        with suppress(httpx.TransportError):
            victim.http.post("/partial_fit", json=lesson)
        killing.join()
        victim.start()
        self.server.post("/partial_fit", **lesson)
        if self.expected().get(id) != label:
            self.taught[id] = label

    def check(self, story):
        expected = self.expected()
        for replica in self.replicas:
            listed = replica.get(f"/models/{self.name}/examples?limit=100")["examples"]
            assert {each["id"]: each["label"] for each in listed} == expected, story
            if not expected:
                continue
            words, asked = CountVectorizer(), [*map(text_of, IDS)]
            oracle = MultinomialNB().fit(words.fit_transform(map(text_of, expected)), [*expected.values()])
            answer = replica.post("/predict_proba", model=self.name, inputs=asked)
            assert answer["classes"] == [*oracle.classes_], story
            assert answer["probabilities"] == pytest.approx(oracle.predict_proba(words.transform(asked))), (
                story
            )


def live_through(replicas, seed, steps):
    history, story = History(replicas, seed), []
    for _ in range(steps):
        story.append(history.step())
        history.check(f"seed {seed}: {story}")


@pytest.mark.slow
def test_both_replicas_hold_what_a_user_would_expect(store):
    with Server(store, starters="off") as first, Server(store, starters="off") as second:
        live_through([first, second], 1 + store.startswith("postgresql"), 120)


@pytest.mark.slow
def test_no_lesson_is_lost_when_models_leave_memory_during_writes_and_kills(store):
    """A megabyte holds a few of the forty models and tenants."""
    places = [{"model": f"m{n % 20}", "tenant": "ann" if n >= 20 else None} for n in range(40)]
    acknowledged, done = [], threading.Event()
    with ExitStack() as stack:
        replicas = [stack.enter_context(Server(store, starters="off", model_memory=1)) for _ in range(2)]
        for place in places[:20]:
            replicas[0].post("/models", name=place["model"], input="text")

        def teach(seed):
            chance = random.Random(seed)
            for number in itertools.takewhile(lambda _: not done.is_set(), itertools.count()):
                place, id = chance.randrange(len(places)), f"{seed}-{number}"
                lesson = {
                    "ids": id,
                    "inputs": f"word{number} {id}",
                    "labels": "ab"[number % 2],
                    **places[place],
                }
                with suppress(httpx.TransportError):
                    if chance.choice(replicas).http.post("/partial_fit", json=lesson).is_success:
                        acknowledged.append((place, id))

        with ThreadPoolExecutor(4) as teachers:
            teaching = teachers.map(teach, range(4))
            try:
                for replica in replicas:
                    goal = len(acknowledged) + 200
                    wait_until(lambda goal=goal: len(acknowledged) > goal)
                    replica.kill()
                    replica.start()
            finally:
                done.set()
            list(teaching)
        for number, place in enumerate(places):
            model, whose = f"/models/{place['model']}", "&tenant=ann" if place["tenant"] else ""
            for replica in replicas:
                held = {each["id"] for each in replica.get(f"{model}/examples?limit=1000{whose}")["examples"]}
                assert held >= {id for at, id in acknowledged if at == number}
                described = replica.get(f"{model}?{whose}")
                assert described.get("own", described)["examples"] == len(held)
