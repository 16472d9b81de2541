"""Seeded, model-written mail: two vocabularies that share their small words."""

import random

WORDS = {
    "ham": "agenda budget minutes review draft lunch meeting patch release schedule notes team report thanks",
    "spam": "winner prize casino pills cheap bonus lottery claim offer discount million urgent free cash",
}
SHARED = "the a to of and you your for is this today now please with we our"


def words(label, seed, count=40):
    return " ".join(random.Random(f"{label}{seed}").choices(f"{WORDS[label]} {SHARED}".split(), k=count))


def message(label, seed, body=None, fields=""):
    return (
        f"From: sender{seed}@example.org\nTo: ann@example.net\nSubject: {words(label, f's{seed}', 4)}\n"
        f"Message-ID: <{label}.{seed}@example.org>\n{fields}\n{body or words(label, seed)}\n"
    ).encode()


def write_folder(folder, label, seeds):
    folder.mkdir(parents=True, exist_ok=True)
    for seed in seeds:
        (folder / f"{label}-{seed}.eml").write_bytes(message(label, seed))
    return folder


def teach(server, model, label, messages):
    inputs = [each.decode() for each in messages]
    return server.post("/partial_fit", model=model, inputs=inputs, labels=[label] * len(inputs))


def teach_both(server, model, count=60):
    labels = ["ham", "spam"] * count
    inputs = [message(label, seed).decode() for seed, label in enumerate(labels)]
    server.post("/partial_fit", model=model, inputs=inputs, labels=labels)


HAM, SPAM = message("ham", "new"), message("spam", "new")
