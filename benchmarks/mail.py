"""Bayeskeep beside bogofilter: mistakes on two public corpora, and messages a second.

python -m benchmarks.mail [CORPUS...]
"""

import base64
import socket
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

from sklearn.metrics import roc_auc_score
from tests.datasets import DATA
from tests.servers import Server, free_port, run

CORPORA = ("spamassassin", "chinese-mail")
ROUNDS = 3


def encoded(files):
    return [{"base64": base64.b64encode(file.read_bytes()).decode()} for file in files]


def bayeskeep_answers(server, files, model="mail"):
    """For each message, a score that ranks it and whether the default threshold flags it."""
    for start in range(0, len(files), 100):
        answer = server.post("/predict_log_proba", model=model, inputs=encoded(files[start : start + 100]))
        for (ham, spam), verdict in zip(answer["log_probabilities"], answer["verdicts"], strict=True):
            yield spam - ham, verdict == "spam"


def bogofilter_answer(words, file):
    with file.open("rb") as message:
        done = subprocess.run(["bogofilter", "-C", "-d", words, "-TT"], stdin=message, stdout=subprocess.PIPE)
    return float(done.stdout), done.returncode == 0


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


def row(corpus, name, is_spam, answers, rates):
    scores, flags = zip(*answers, strict=True)
    wrong = [spam for spam, flagged in zip(is_spam, flags, strict=True) if spam != flagged]
    error, rate = 100 * (1 - roc_auc_score(is_spam, scores)), statistics.median(rates)
    return f"| {corpus} | {name} | {error:.3f} | {wrong.count(False)} | {wrong.count(True)} | {rate:,.0f} |"


def lopsided(server, corpus, folder):
    """Teach 1,100 spam and 50 ham of the training part, and try the rest of it."""
    ham, spam = (sorted(folder.glob(f"train/{label}/*")) for label in ("ham", "spam"))
    both = [*spam[:1100], *ham[:50]]
    for name, lessons in (("mixed", [both]), ("spam-first", [both[:1100], both[1100:]])):
        server.http.post("/models", json={"name": name, "input": "mail"}).raise_for_status()
        for files in lessons:
            labels = [file.parent.name for file in files]
            server.post("/partial_fit", model=name, inputs=encoded(files), labels=labels)
        flagged, caught = (
            statistics.mean(flag for _, flag in bayeskeep_answers(server, files, name))
            for files in (ham[50:], spam[1100:])
        )
        yield f"| {corpus} | {name} | {100 * flagged:.1f} | {100 * (1 - caught):.0f} |"


def compare(corpus, folder):
    for split in ("train", "test"):
        with tarfile.open(DATA / corpus / f"{split}.tar.gz") as archive:
            archive.extractall(folder, filter="data")
    files = sorted(folder.glob("test/*/*"))
    is_spam = [file.parent.name == "spam" for file in files]

    words, store, port = folder / "bogofilter", folder / "store", free_port()
    words.mkdir()
    for flag, label in (("-n", "ham"), ("-s", "spam")):
        subprocess.run(["bogofilter", "-C", "-d", words, flag, "-B", folder / "train" / label], check=True)
    run(store, "train", "mail", folder / "train", "--input", "mail", starters="off")

    with Server(store, "--spamd-port", port, starters="off") as server:
        ours, our_rates, their_rates = list(bayeskeep_answers(server, files)), [], []
        for _ in range(ROUNDS):  # in turns, so that a busy moment does not fall on one side
            rate, flags = timed(lambda file: spamd_flags(port, file), files)
            assert flags == [flagged for _, flagged in ours], "spamd and HTTP disagree"
            our_rates.append(rate)
            rate, theirs = timed(lambda file: bogofilter_answer(words, file), files)
            their_rates.append(rate)
        lopsided_rows = list(lopsided(server, corpus, folder))
    print(row(corpus, "Bayeskeep", is_spam, ours, our_rates))
    print(row(corpus, "bogofilter", is_spam, theirs, their_rates), flush=True)
    return lopsided_rows


def main():
    print("| Corpus | Filter | 1 − AUC, % | False positives | Misses | Messages a second |")
    print("|---|---|--:|--:|--:|--:|")
    lopsided_rows = []
    for corpus in sys.argv[1:] or CORPORA:
        with tempfile.TemporaryDirectory() as folder:
            lopsided_rows += compare(corpus, Path(folder))
    print("\n| Corpus | Teaching | Ham flagged, % | Spam missed, % |")
    print("|---|---|--:|--:|", *lopsided_rows, sep="\n")


if __name__ == "__main__":
    main()
