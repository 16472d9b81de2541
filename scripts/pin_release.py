"""Pin a release: have its own code write a store, a backup and model files, and record their answers.

    PYTHONPATH=CHECKOUT_OF_THE_RELEASE/app:. python scripts/pin_release.py 0.2.0 CHECKOUT_OF_THE_RELEASE

It writes `tests/release/VERSION/`, which the tests there find by themselves. A folder is never written again.
Before pinning a release, add what is new in it to `fill` and `read_back`. It needs the package `onnx`.
The examples are model-written, and the encoder is a table of random numbers.
"""

import base64
import csv
import json
import lzma
import pickle
import random
import re
import sys
import tempfile
from pathlib import Path
from urllib.parse import quote

import numpy as np
import onnx
from tests.release import stores
from tests.release.answers import exchange
from tests.servers import Server, run, wait_until

from bayeskeep import NaiveBayes
from bayeskeep.store import schema
from bayeskeep.store.postgres import Postgres

TOPICS = {
    "billing": "invoice refund charged twice card receipt price €40 subscription overdue",
    "access": "password login locked reset token account expired sign-in code mot-de-passe",
    "shipping": "parcel courier late tracking address delivered damaged box customs 配送",
}
FILLER = "please my the is again today help with still about order cannot"
KINDS = {
    "text": (None, "stacked", "weighted", "multinomial", "complement", "bernoulli"),
    "mail": (None, "multinomial", "complement", "bernoulli"),
    "numbers": (None, "gaussian", "multinomial", "complement", "bernoulli", "categorical", "mixed", "aode"),
    "table": (None, "mixed", "multinomial", "complement", "bernoulli", "gaussian", "categorical", "aode"),
}
AWKWARD_TEXTS = [
    "Don't re-enter it: it's 3.50€, not $1,000 or 5%!",
    "İstanbul ISPARTA ıslak Straße STRASSE ΟΔΟΣ οδός ǅungla",
    "cafe\u0301 café ﬁancée ＦＵＬＬ ｗｉｄｔｈ x² ½ Ⅻ",
    "ꜰʀᴇᴇ ᴍᴏɴᴇʏ pаypаl 𝐛𝐨𝐥𝐝 привет",
    "zero\u200bwidth soft\u00adhyphen no\u00a0break \u202eright\u202c tab\there\r\nline",
    "今日は東京で会議 한국어 문장 สวัสดีครับ",
    "नमस्ते दुनिया مرحبًا بالعالم שָׁלוֹם",
    "👍🏽 👨‍👩‍👧 🇫🇷 ❤️ ok :-)",
    "snake_case camelCase a b 1 22 ann@example.org https://example.org/a?b=c#d",
    "again again AGAIN again " + "long" * 40,
    "?! …",
]
_HEAD = "From: Ann <ann@example.org>\nTo: bo@example.net\n"
AWKWARD_MAIL = [
    *(
        f"{_HEAD}Subject: Words\nContent-Type: text/plain; charset=utf-8\n\n{t}".encode()
        for t in AWKWARD_TEXTS
    ),
    f"{_HEAD}Subject: =?utf-8?B?R3LDvMOfZQ==?= =?iso-8859-1?Q?caf=E9?=\n\nplain body".encode(),
    f"{_HEAD}Content-Type: text/plain; charset=shift_jis\n\n今日は会議です".encode("shift_jis"),
    f"{_HEAD}Content-Transfer-Encoding: quoted-printable\n\nsplit wo=\nrd na=EFve".encode(),
    f"{_HEAD}X-Spam-Flag: YES\nReply-To: other@example.com\nSubject: RE: FREE!!!\n\n> quoted\nreply".encode(),
    (
        f"{_HEAD}Content-Type: text/html\n\n<style>p {{}}</style><p>fr<b>ee</b> &amp; caf&eacute;<!-- x -->"
        '<span style="display:none">hidden</span><a href="https://example.com/x">example.org</a>'
        '<div style="font-size:0"><span style="font:14px serif">inner</span></div><img src="cid:1" alt="pic">'
    ).encode(),
    (
        f"{_HEAD}Content-Type: multipart/mixed; boundary=b\n\n--b\nContent-Transfer-Encoding: base64\n\n"
        'c2VlIGF0dGFjaGVk\n--b\nContent-Type: application/zip; name="bill.zip"\n\nPK\n--b\n\nnever closed'
    ).encode(),
    b"no header at all \xff\xfe",
]

TENANTS = ("ann", "bo@example.org/ü")

chance = random.Random(1)


def texts(count):
    labels = [list(TOPICS)[index % 3] for index in range(count)]
    every = " ".join(TOPICS.values()).split()
    words = [
        chance.sample(TOPICS[label].split(), 2) + chance.sample(FILLER.split(), 3) + chance.sample(every, 2)
        for label in labels
    ]
    return [" ".join(chance.sample(each, len(each))) for each in words], labels


def messages(count):
    bodies, topics = texts(count)
    mail = [
        f"From: {topic}@example.org\nMessage-ID: <{chance.getrandbits(40)}@example.org>\n"
        f"Subject: {body.split()[0]}\n\n{body}\n"
        for body, topic in zip(bodies, topics, strict=True)
    ]
    return mail, ["spam" if topic == "billing" else "ham" for topic in topics]


def numbers(count):
    labels = [index % 3 for index in range(count)]
    return [[chance.randrange(3) + label * (at - 1) % 4 for at in range(4)] for label in labels], labels


def counts(count):
    rows, labels = numbers(count)
    return [dict(zip("abcd", row, strict=True)) for row in rows], [label == 1 for label in labels]


def records(count):
    notes, labels = texts(count)
    rows = [
        {
            "amount": round(chance.gauss(20 + 15 * (index % 3), 9), 2),
            "plan": chance.choice(["Gold", "gold", "Basic", ["Gold", "Basic", "Trial"][index % 3]]),
            "note": note,
        }
        for index, note in enumerate(notes)
    ]
    return rows, labels


def ids(prefix, count):
    return [f"{prefix}-{index}" for index in range(count)]


class Recorder:
    def __init__(self, server):
        self.server, self.exchanges = server, []

    def __call__(self, method, path, status=None, key=None, **body):
        made = exchange(self.server, method, path, body or None, key)
        assert made["status"] == status if status else made["status"] < 300, made
        self.exchanges.append(made)
        return made["answer"]


def write_csv(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


def write_encoder(folder):
    """A network that looks each word up in a table, in which the words of a topic lie together."""
    words = ["[UNK]", *sorted({*" ".join([*TOPICS.values(), FILLER]).split()})]
    table = np.random.default_rng(0).normal(size=(len(words), 8)).astype(np.float32)
    for axis, topic in enumerate(TOPICS.values()):
        table[[words.index(word) for word in topic.split()], axis] += 4
    graph = onnx.helper.make_graph(
        [onnx.helper.make_node("Gather", ["table", "input_ids"], ["states"])],
        "words",
        [onnx.helper.make_tensor_value_info("input_ids", onnx.TensorProto.INT64, ["texts", "tokens"])],
        [onnx.helper.make_tensor_value_info("states", onnx.TensorProto.FLOAT, ["texts", "tokens", 8])],
        [onnx.numpy_helper.from_array(table, "table")],
    )
    network = onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", 13)], ir_version=8)
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "WhitespaceSplit"},
        "model": {"type": "WordLevel", "vocab": {w: n for n, w in enumerate(words)}, "unk_token": "[UNK]"},
    }
    folder.mkdir()
    onnx.save(network, folder / "model.onnx")
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    return folder


def tagged(count):
    inputs, labels = texts(count)
    return inputs, [
        [label, *(["urgent"] if "today" in text else [])] for text, label in zip(inputs, labels, strict=True)
    ]


def fill(server, folder):
    """Returns each model's probes, its ids, the job's address and the requests that have receipts."""
    call, probes, taught = Recorder(server), {}, {}

    def teach(name, make, count, prefix=None, **more):
        inputs, labels = make(count)
        if prefix:
            more["ids"] = ids(prefix, count)
            taught.setdefault(name, {}).update(dict.fromkeys(more["ids"][:4]))
        return call("POST", "/partial_fit", model=name, inputs=inputs, labels=labels, **more)

    def create(name, make, **spec):
        call("POST", "/models", name=name, **spec)
        probes[name] = make(3)[0]

    for input, kinds in KINDS.items():
        for kind in kinds:
            make = {"text": texts, "mail": messages, "numbers": numbers, "table": counts}[input]
            make = records if input == "table" and kind in (None, "mixed") else make
            name = f"{input}-{kind or 'default'}"
            create(name, make, input=input, kind=kind)
            teach(name, make, 9, "old")
            call("POST", f"/models/{name}/versions", note="first")
            teach(name, make, 3, "new", weights=[1, 0.5, 2])
            teach(name, make, 3)
    probes["table-default"] += [{"Amount": None, "plan": "GOLD ", "unknown": 1}]
    probes["text-default"] += AWKWARD_TEXTS[:3]

    priors = [{"label": label, "prior": prior} for label, prior in zip(TOPICS, (0.5, 0.3, 0.2), strict=True)]
    vectorizer = {"name": "classic", "ngram_range": [1, 2], "binary": True, "stop_words": ["the", "my"]}
    settings = {"alpha": 0.5, "class_prior": priors}
    create("options", texts, input="text", kind="multinomial", vectorizer=vectorizer, settings=settings)
    teach("options", texts, 9, "old")
    columns = {"amount": {"type": "number", "edges": [25, 40]}, "note": {"type": "text", "weight": 0.5}}
    create("declared", records, input="table", kind="mixed", columns=columns)
    teach("declared", records, 9, "old")
    create("empty", texts, input="text", classes=["no", "yes"])

    # Tuned, with ids from a file; then corrected.
    for name, make in (("tuned-text", texts), ("tuned-table", records)):
        rows = [
            {"id": id, **(input if make is records else {"text": input}), "label": label}
            for id, input, label in zip(ids("row", 150), *make(150), strict=True)
        ]
        flags = ["--id-column", "id"] + (["--input", "table"] if make is records else [])
        run(server.store, "train", name, write_csv(folder / f"{name}.csv", rows), *flags, starters="off")
        probes[name], taught[name] = make(3)[0], dict.fromkeys(["row-77"])
        teach(name, make, 2, "row")
        teach(name, make, 30, "new")
        call("POST", "/unlearn", model=name, ids=["row-77"])

    rows = [{"text": text, "label": label} for text, label in zip(*texts(60), strict=True)]
    path = "/models/uploaded/train?mode=retrain&filename=tickets.csv&test_size=0.25&seed=1"
    job = server.http.post(path, content=write_csv(folder / "tickets.csv", rows).read_bytes()).json()
    wait_until(lambda: server.get(job["status_url"])["state"] == "done")
    probes["uploaded"] = texts(3)[0]

    create("history", texts, input="text", kind="multinomial")
    teach("history", texts, 9, "old")
    for note in ("first", "deleted later"):
        call("POST", "/models/history/versions", note=note)
    teach("history", texts, 6, "aside")
    call("POST", "/models/history/activate", version=1)
    call("DELETE", "/models/history/versions/2")
    call("PUT", "/models/history/aliases/stable", version=1)
    call("PUT", "/models/history/aliases/candidate", version=3)
    teach("history", texts, 6, "new", key="lesson")
    call("POST", "/partial_fit", model="history", inputs=["box refund"], labels=["shipping"], ids=["old-0"])
    call("POST", "/partial_fit", model="history", inputs=["late box"], labels=["shipping"], ids=["ü/1 2"])
    call("POST", "/unlearn", key="unlearning", model="history", ids=["old-1", "never-taught"])
    call("POST", "/partial_fit", model="history", inputs=["no id", "gone"], labels=["access", "access"])
    call("POST", "/unlearn", model="history", inputs=["gone"], labels=["access"])
    taught["history"]["ü/1 2"] = None

    create("renamed", texts, input="text")
    teach("renamed", texts, 9, "old")
    call("POST", "/models/renamed/versions", note="before renaming")
    call("POST", "/models/renamed/rename_class", old="billing", new="payments")
    call("POST", "/models/renamed/rename_class", old="access", new="shipping")

    create("erased", texts, input="text", kind="multinomial")
    teach("erased", texts, 6, "old")
    call("POST", "/models/erased/versions", note="clean")
    teach("erased", texts, 3, "private")
    call("POST", "/models/erased/versions", note="holds erased examples")
    call("POST", "/models/erased/erase", ids=["private-0", "never-taught"])
    assert teach("erased", texts, 2, "private", key="passed-over")["erased_ids"]

    create("evicted", texts, input="text", kind="multinomial")
    call("PATCH", "/models/evicted", max_features=100)
    teach("evicted", texts, 30, "old")
    wait_until(lambda: server.get("/models/evicted")["evicted_features"])

    create("policy", messages, input="mail")
    call("PATCH", "/models/policy", verdicts={"ham_below": 0.1, "spam_above": 0.7, "min_examples": 2})
    taught["policy"] = dict.fromkeys(teach("policy", messages, 6, key="mail")["ids"])
    call("PATCH", "/models/policy", closed_classes=True)
    call("PATCH", "/models/options", learning=False)

    create("tags", tagged, input="text", multilabel=True)
    teach("tags", tagged, 30, "old")
    call("POST", "/models/tags/versions", note="first")
    call("POST", "/models/tags/drop_class", label="urgent")
    teach("tags", tagged, 6, "new")

    encoder = write_encoder(folder / "encoder")
    run(server.store, "encoders", "add", encoder, "--name", "tiny", "--max-tokens", 32, starters="off")
    create("meaning", texts, input="text", encoder="tiny")
    teach("meaning", texts, 30, "old")
    call("POST", "/models/meaning/versions", note="first")
    teach("meaning", texts, 3, "new")

    # Corrections, a relabelled and an unlearned row, and inputs that wait, on top of a file.
    rows = [{"text": text, "label": label} for text, label in zip(*texts(90), strict=True)]
    run(server.store, "train", "corrected", write_csv(folder / "corrected.csv", rows), starters="off")
    probes["corrected"] = ["the courier took cash", *texts(2)[0]]
    call(
        "POST",
        "/partial_fit",
        model="corrected",
        inputs=probes["corrected"][:1],
        labels=["billing"],
        ids=["fix"],
        correct=True,
    )
    first = [
        each["id"] for each in call("GET", "/models/corrected/examples?order=oldest&limit=2")["examples"]
    ]
    call("POST", "/models/corrected/relabel", ids=first[:1], label="access")
    call("POST", "/unlearn", model="corrected", ids=first[1:])
    call("POST", "/models/corrected/examples", inputs=texts(4)[0], ids=ids("wait", 4))
    call("POST", "/models/corrected/relabel", ids=["wait-0"], label="billing")
    call("POST", "/models/corrected/erase", ids=["wait-1"])
    run(server.store, "rebuild", "corrected", "--no-activate", starters="off")
    taught["corrected"] = dict.fromkeys(["fix", "wait-0", *first])

    create("unkept", texts, input="text", kind="multinomial", keep_examples=False)
    teach("unkept", texts, 6, "old")
    teach("unkept", texts, 3)

    for name, make in (
        ("text-default", texts),
        ("table-default", records),
        ("mail-default", messages),
        ("renamed", texts),
    ):
        for tenant in TENANTS:
            inputs, labels = make(4)
            call(
                "POST",
                "/partial_fit",
                key=f"{name} {len(tenant)}",
                model=name,
                tenant=tenant,
                inputs=inputs,
                labels=labels,
                ids=ids("own", 4),
            )
    call(
        "POST",
        "/partial_fit",
        model="text-default",
        tenant="ann",
        inputs=["gift card"],
        labels=["gifts"],
        correct=True,
    )
    call("POST", "/models/text-default/examples", tenant="ann", inputs=["who knows"], ids=["wait-0"])
    call("POST", "/models/text-default/erase", tenant="ann", ids=["own-3"])
    call("POST", "/models/renamed/rename_class", old="shipping", new="delivery")

    call("POST", "/models", name="deleted", input="text")
    call("POST", "/partial_fit", model="deleted", inputs=["soon gone"], labels=["a"], ids=["old-0"])
    call("POST", "/models/deleted/versions", note="")
    call("DELETE", "/models/deleted")
    return probes, taught, job["status_url"], [each for each in call.exchanges if each["request"]["key"]]


def ask(call, name, inputs, **more):
    call("POST", "/predict_proba", model=name, inputs=inputs, top_k=2, **more)
    call("POST", "/explain", model=name, inputs=inputs, top=1000, **more)


def look_up(call, name, id):
    path = f"/models/{name}/examples/{quote(id)}"
    call("GET", path, call.server.http.get(path).status_code)


def read_back(call, probes, taught, job):
    """Requests that change nothing."""
    call("GET", "/models")
    call("GET", job)
    call("GET", "/models/deleted", 404)
    for name, inputs in probes.items():
        ask(call, name, inputs)
        call("POST", "/predict_log_proba", model=name, inputs=inputs, raw=True)
        call("GET", f"/models/{name}/features?top=3")
        listed = call("GET", f"/models/{name}/versions")
        for version in (*(each["version"] for each in listed["versions"]), *listed["aliases"]):
            call("POST", "/predict_proba", model=name, inputs=inputs, version=version)
        for id in taught.get(name, ()):
            look_up(call, name, id)
        call("GET", f"/models/{name}/examples?limit=5&unkept=true")
    call("GET", "/models/corrected/examples?order=unsure")
    call("GET", "/models/text-default/examples?order=unsure&tenant=ann")
    for name in ("text-default", "table-default", "mail-default", "renamed"):
        call("GET", f"/models/{name}/tenants")
        for tenant in TENANTS:
            ask(call, name, probes[name], tenant=tenant)
            call("GET", f"/models/{name}/examples?unkept=true&tenant={quote(tenant)}")


def go_on(server, probes, taught):
    """Work on an old store, by what it shows. Each part has models of its own, so it can run alone."""
    parts = {}

    def part(name):
        parts[name] = Recorder(server)
        return parts[name]

    def show(name):
        call("POST", "/predict_proba", model=name, inputs=probes[name], raw=True)
        for id in taught.get(name, ()):
            look_up(call, name, id)

    call = part("unlearning")
    for name in (*(f"{i}-{kind or 'default'}" for i, kinds in KINDS.items() for kind in kinds), "evicted"):
        call("POST", "/unlearn", model=name, ids=["old-0", "new-1"])
        show(name)

    call = part("teaching")
    for name, make in (("tuned-text", texts), ("tuned-table", records), ("declared", records)):
        inputs, labels = make(3)
        call("POST", "/partial_fit", model=name, inputs=inputs, labels=labels, ids=["row-5", "row-77", "x"])
        call("POST", "/unlearn", model=name, ids=["row-6", "new-0"])
        show(name)

    call = part("policy")
    call("POST", "/partial_fit", 409, model="options", inputs=["a"], labels=["access"])
    refused = {"model": "policy", "inputs": probes["policy"][:1], "labels": ["other"]}
    call("POST", "/partial_fit", server.http.post("/partial_fit", json=refused).status_code, **refused)
    assert call.exchanges[-1]["status"] >= 400

    call = part("deletion")
    call("POST", "/models", name="deleted", input="text", kind="multinomial", vectorizer="classic/1")
    call("POST", "/partial_fit", model="deleted", inputs=["back"], labels=["a"], ids=["old-0"])
    del call("POST", "/models/deleted/versions", note="")["created"]
    return {name: recorder.exchanges for name, recorder in parts.items()}


def features(server):
    """What each vectorizer makes of awkward inputs, as the ledger shows it."""
    mail = [{"base64": base64.b64encode(message).decode()} for message in AWKWARD_MAIL]
    scaled = {"binary": True, "unit_length": True, "pair_weight": 0.75, "fragments": True}
    found = {}
    for name, vectorizer, inputs in (
        ("classic", "classic/1", AWKWARD_TEXTS),
        ("classic-runs", {"name": "classic/1", "ngram_range": [1, 3], "stop_words": ["it"]}, AWKWARD_TEXTS),
        ("standard", "standard/1", AWKWARD_TEXTS),
        ("standard-scaled", {"name": "standard/1", **scaled}, AWKWARD_TEXTS),
        ("mail", "mail/1", mail),
        ("standard-2", {"name": "standard/2", **scaled}, AWKWARD_TEXTS),
        ("mail-2", "mail/2", mail),
    ):
        call, model, names = Recorder(server), f"reads-{name}", ids("input", len(inputs))
        input = "mail" if inputs is mail else "text"
        call("POST", "/models", name=model, input=input, kind="multinomial", vectorizer=vectorizer)
        call("POST", "/partial_fit", model=model, inputs=inputs, labels=["ham"] * len(inputs), ids=names)
        for id in names:
            call("GET", f"/models/{model}/examples/{id}")
        found[name] = call.exchanges
    return found


def programs(checkout):
    """The blocks of code in the release's README and manual, by page."""
    pages = [checkout / "README.md", *sorted(checkout.glob("docs/*.md"))]
    return {page.stem: re.findall(r"```(\w+)\n(.*?)```", page.read_text(), re.S) for page in pages}


def postgres_schema():
    class Statements(list):
        run = list.append

        def each(self, *_):
            pass

    schema.create_tables(Postgres.__new__(Postgres), statements := Statements(), schema.TABLES, schema.SCHEMA)
    return "".join(f"{each};\n" for each in statements)


def main(release, checkout, folder):
    target = stores.FOLDER / release
    target.mkdir()

    def keep(name, content):
        data = content if isinstance(content, bytes) else json.dumps(content, indent=1).encode()
        for path in (folder, Path.cwd(), Path(sys.prefix)):
            assert str(path).encode() not in data, f"{name} holds the path {path}"
        (target / f"{name}.xz").write_bytes(lzma.compress(data))

    with Server(folder / "store", starters="off") as server:
        probes, taught, job, receipts = fill(server, folder)
        run(server.store, "backup", folder / "backup.db")
        server.process.terminate()
        server.process.wait()
    assert not Path(server.store, "bayeskeep.db-wal").exists()
    keep("store.db", Path(server.store, "bayeskeep.db").read_bytes())
    keep("backup.db", (folder / "backup.db").read_bytes())
    (target / "postgres.sql").write_text(postgres_schema())
    keep("programs.json", programs(checkout))

    with Server(stores.sqlite_copy(folder / "copy", release), starters="off") as server:
        read_back(call := Recorder(server), probes, taught, job)
        files = {}
        for name, inputs in probes.items():
            if name == "meaning":  # its file needs a store that has the encoder
                continue
            data = server.http.get(f"/models/{name}/file").content
            server.http.put(f"/models/file-{name}/file", content=data).raise_for_status()
            ask(asked := Recorder(server), f"file-{name}", inputs)
            files[name] = {"base64": base64.b64encode(data).decode(), "exchanges": asked.exchanges}
        keep("files.json", files)
        later = go_on(server, probes, taught)
        keep("answers.json", {"reading": call.exchanges, "receipts": receipts, "later": later})
        keep("features.json", features(server))

    estimators = {}
    for name, make in (("text", texts), ("numbers", numbers), ("table", records)):
        fitted, (inputs, labels) = NaiveBayes().fit(*make(60)), make(3)
        fitted.save(folder / "saved.safetensors")
        estimators[name] = {
            "pickle": base64.b64encode(pickle.dumps(fitted)).decode(),
            "file": base64.b64encode((folder / "saved.safetensors").read_bytes()).decode(),
            "inputs": inputs,
            "labels": labels,
            "classes": fitted.classes_.tolist(),
            "probabilities": fitted.predict_proba(inputs).tolist(),
            "after_learning": fitted.partial_fit(inputs, labels).predict_proba(inputs).tolist(),
        }
    keep("estimators.json", estimators)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], Path(sys.argv[2]), Path(scratch))
