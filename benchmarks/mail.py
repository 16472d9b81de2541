"""Bayeskeep beside bogofilter: mistakes on mail in time order and on random splits, and messages a second.

python -m benchmarks.mail [enron] [spamassassin] [chinese-mail]
"""

import base64
import gzip
import json
import socket
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
from functools import partial
from pathlib import Path

from sklearn.metrics import roc_auc_score
from tests.datasets import DATA
from tests.servers import Server, free_port, run

CORPORA = ("enron", "spamassassin", "chinese-mail")
ROUNDS = 3
TAUGHT_EVERY = 100  # messages: in time order, so many are judged before any of them is taught
LESSONS = {
    "trained once": lambda label, verdict: False,
    "taught every message": lambda label, verdict: True,
    "taught only mistakes": lambda label, verdict: verdict != label,  # an unsure verdict is one
}


def encoded(files):
    return [{"base64": base64.b64encode(file.read_bytes()).decode()} for file in files]


def bayeskeep_answers(server, files, model="mail"):
    """For each message, a score that ranks it, and its verdict."""
    for start in range(0, len(files), 100):
        answer = server.post("/predict_log_proba", model=model, inputs=encoded(files[start : start + 100]))
        for (ham, spam), verdict in zip(answer["log_probabilities"], answer["verdicts"], strict=True):
            yield spam - ham, verdict


def bogofilter_teach(words, files):
    for flag, label in (("-n", "ham"), ("-s", "spam")):
        if names := "".join(f"{file}\n" for file in files if file.parent.name == label):
            subprocess.run(["bogofilter", "-C", "-d", words, flag, "-b"], input=names, text=True, check=True)


def bogofilter_answers(words, files):
    names = "".join(f"{file}\n" for file in files)
    done = subprocess.run(
        ["bogofilter", "-C", "-d", words, "-T", "-b"], input=names, text=True, stdout=subprocess.PIPE
    )
    lines = [line.split() for line in done.stdout.splitlines()]
    assert len(lines) == len(files), done.stdout
    return [(float(score), {"S": "spam", "H": "ham", "U": "unsure"}[letter]) for *_, letter, score in lines]


def bogofilter_answer(words, file):
    with file.open("rb") as message:
        done = subprocess.run(["bogofilter", "-C", "-d", words, "-TT"], stdin=message, stdout=subprocess.PIPE)
    return float(done.stdout), ("spam", "ham", "unsure")[done.returncode]


def spamd_flags(port, file):
    """A connection for each message, as every spamd client makes."""
    message = file.read_bytes()
    with socket.create_connection(("127.0.0.1", port)) as connection:
        connection.sendall(b"CHECK SPAMC/1.5\r\nContent-length: %d\r\n\r\n%s" % (len(message), message))
        reply = b"".join(iter(lambda: connection.recv(4096), b""))
    assert reply.startswith(b"SPAMD/1.1 0 EX_OK\r\nSpam: "), reply
    return b"Spam: True" in reply


def timed(check, files):
    started = time.perf_counter()
    answers = [check(file) for file in files]
    return len(files) / (time.perf_counter() - started), answers


def mistakes(files, answers):
    """The cells of a row: 1 − AUC, the ham flagged and the spam missed."""
    is_spam, (scores, verdicts) = [file.parent.name == "spam" for file in files], zip(*answers, strict=True)
    wrong = [spam for spam, verdict in zip(is_spam, verdicts, strict=True) if spam != (verdict == "spam")]
    shares = (f"{wrong.count(s):,} ({wrong.count(s) / is_spam.count(s):.{2 - s}%})" for s in (False, True))
    return f"{100 * (1 - roc_auc_score(is_spam, scores)):.3f} | {' | '.join(shares)}"


def bayeskeep_teach(server, model, files):
    labels = [file.parent.name for file in files]
    server.post("/partial_fit", model=model, inputs=encoded(files), labels=labels)


def written(folder, split):
    """Enron's messages as files, in order of arrival."""
    with gzip.open(DATA / "enron" / f"{split}.jsonl.gz") as lines:
        for number, message in enumerate(map(json.loads, lines)):
            file = folder / split / message["label"] / f"{number:05}.eml"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(message["text"], "utf-8")
            yield file


def followed(files, judge, teach, wanted):
    """Every message is judged before it is taught."""
    answers = []
    for start in range(0, len(files), TAUGHT_EVERY):
        some = files[start : start + TAUGHT_EVERY]
        answers += judge(some)
        verdicts = (verdict for _, verdict in answers[start:])
        if lesson := [f for f, verdict in zip(some, verdicts, strict=True) if wanted(f.parent.name, verdict)]:
            teach(lesson)
    return mistakes(files, answers)


def in_time_order(folder):
    earlier, later, store = list(written(folder, "train")), list(written(folder, "test")), folder / "store"
    print("| Teaching | Filter | 1 − AUC, % | Ham flagged | Spam missed |\n|---|---|--:|--:|--:|")
    run(store, "train", "mail", folder / "train", "--input", "mail", starters="off")
    with Server(store, starters="off") as server:

        def ours(model, wanted):
            judge = partial(bayeskeep_answers, server, model=model)
            return followed(later, judge, partial(bayeskeep_teach, server, model), wanted)

        for teaching, wanted in LESSONS.items():
            run(store, "models", "activate", "mail", 1, "--no-keep-lessons")
            print(f"| {teaching} | Bayeskeep | {ours('mail', wanted)} |", flush=True)
            (words := folder / teaching).mkdir()
            bogofilter_teach(words, earlier)
            theirs = followed(
                later, partial(bogofilter_answers, words), partial(bogofilter_teach, words), wanted
            )
            print(f"| {teaching} | bogofilter | {theirs} |", flush=True)
        for size in (100, 3000):
            server.post("/models", name=f"by-{size}", input="mail")
            for start in range(0, len(earlier), size):
                bayeskeep_teach(server, f"by-{size}", earlier[start : start + size])
            cells = ours(f"by-{size}", LESSONS["trained once"])
            print(f"| trained once, in lessons of {size:,} | Bayeskeep | {cells} |", flush=True)


def lopsided(server, corpus, folder):
    """Teach 1,100 spam and 50 ham of the training part, and try the rest of it."""
    ham, spam = (sorted(folder.glob(f"train/{label}/*")) for label in ("ham", "spam"))
    both = [*spam[:1100], *ham[:50]]
    for name, lessons in (("mixed", [both]), ("spam-first", [both[:1100], both[1100:]])):
        server.http.post("/models", json={"name": name, "input": "mail"}).raise_for_status()
        for files in lessons:
            bayeskeep_teach(server, name, files)
        flagged, caught = (
            statistics.mean(verdict == "spam" for _, verdict in bayeskeep_answers(server, files, name))
            for files in (ham[50:], spam[1100:])
        )
        yield f"| {corpus} | {name} | {100 * flagged:.1f} | {100 * (1 - caught):.0f} |"


def compare(corpus, folder):
    for split in ("train", "test"):
        with tarfile.open(DATA / corpus / f"{split}.tar.gz") as archive:
            archive.extractall(folder, filter="data")
    files = sorted(folder.glob("test/*/*"))

    words, store, port = folder / "bogofilter", folder / "store", free_port()
    words.mkdir()
    bogofilter_teach(words, sorted(folder.glob("train/*/*")))
    run(store, "train", "mail", folder / "train", "--input", "mail", starters="off")

    with Server(store, "--spamd-port", port, starters="off") as server:
        ours, our_rates, their_rates = list(bayeskeep_answers(server, files)), [], []
        for _ in range(ROUNDS):  # in turns, so that a busy moment does not fall on one side
            rate, flags = timed(lambda file: spamd_flags(port, file), files)
            assert flags == [verdict == "spam" for _, verdict in ours], "spamd and HTTP disagree"
            our_rates.append(rate)
            rate, theirs = timed(lambda file: bogofilter_answer(words, file), files)
            their_rates.append(rate)
        lopsided_rows = list(lopsided(server, corpus, folder))
    for name, answers, rates in (("Bayeskeep", ours, our_rates), ("bogofilter", theirs, their_rates)):
        print(
            f"| {corpus} | {name} | {mistakes(files, answers)} | {statistics.median(rates):,.0f} |",
            flush=True,
        )
    return lopsided_rows


def at_random(corpora):
    print("\n| Corpus | Filter | 1 − AUC, % | Ham flagged | Spam missed | Messages a second |")
    print("|---|---|--:|--:|--:|--:|")
    lopsided_rows = []
    for corpus in corpora:
        with tempfile.TemporaryDirectory() as folder:
            lopsided_rows += compare(corpus, Path(folder))
    print("\n| Corpus | Teaching | Ham flagged, % | Spam missed, % |")
    print("|---|---|--:|--:|", *lopsided_rows, sep="\n")


def main():
    corpora = sys.argv[1:] or CORPORA
    if "enron" in corpora:
        with tempfile.TemporaryDirectory() as folder:
            in_time_order(Path(folder))
    if others := [corpus for corpus in corpora if corpus != "enron"]:
        at_random(others)


if __name__ == "__main__":
    main()
