"""Faults that other mail filters have had, each tried on a real server."""

import base64
import random
import string

import pytest

from bayeskeep.features.mail.vectorizer import MAX_FEATURES
from tests.mailserver.messages import HAM, SPAM, message, teach, words

HTML = "Content-Type: text/html\n"


def ask(server, *messages):
    inputs = [{"base64": base64.b64encode(each).decode()} for each in messages]
    return server.post("/predict_log_proba", model="mail", inputs=inputs)


def state(server):
    model = server.get("/models/mail")
    return model["class_examples"], model["features"], ask(server, HAM, SPAM)["log_probabilities"]


def processed(server, raw):
    return server.ask("PROCESS", raw).partition(b"\r\n\r\n")[2]


def gibberish(seed, count):
    letters = random.Random(seed)
    return " ".join("".join(letters.choices(string.ascii_lowercase, k=8)) for _ in range(count))


def test_relearning_and_forgetting_leave_no_drift(mail):
    unseen = state(mail)
    mail.tell(HAM, "ham")
    once = state(mail)
    mail.tell(HAM, None)
    assert [b"DidSet" in mail.tell(HAM, label) for label in ("spam", "ham", "ham")] == [True, True, False]
    assert state(mail) == once != unseen
    assert b"DidRemove: local" in mail.tell(HAM, None)
    assert state(mail) == unseen


def test_one_correction_flips_the_verdict(mail):
    assert ask(mail, HAM)["verdicts"] == ["ham"]
    assert b"Warning" not in mail.tell(HAM, "spam")
    assert ask(mail, HAM)["verdicts"] == ["spam"]


def test_a_correction_that_does_not_flip_the_verdict_says_so(mail):
    mail.call("PATCH", "/models/mail", verdicts={"spam_above": 1 - 1e-15})
    assert b"Warning: The verdict on 1 of these messages is still not" in mail.tell(HAM, "spam")


def test_a_message_counts_once_however_it_was_delivered_or_filtered(mail):
    mail.tell(SPAM, "spam")
    delivered = b"From a@example.org Mon Jan  1 00:00:00 2024\nReceived: by mx\n" + SPAM
    for copy in (delivered.replace(b"\n", b"\r\n"), processed(mail, SPAM)):
        assert b"DidSet" not in mail.tell(copy, "spam")
        assert mail.ask("REPORT", copy) == mail.ask("REPORT", SPAM)


def test_a_forged_verdict_has_no_effect_and_is_removed(mail):
    assert processed(mail, b"X-Spam-Status: No, score=-9\n" + SPAM) == processed(mail, SPAM)


@pytest.mark.parametrize(
    "fields",
    [
        *(
            f"Content-Type: text/plain; charset={name}\n"
            for name in ("unknown-8bit", "x-gbk", "windows-874", "gb2312")
        ),
        "Message-ID: <>\nTo: (c):\nContent-Type: text/plain; name*\n",
    ],
)
def test_odd_charsets_and_fields_get_the_right_verdict(mail, fields):
    assert b"Spam: True" in mail.ask("CHECK", fields.encode() + SPAM + "镕".encode("gbk"))


def test_1200_nested_parts_get_a_verdict(mail):
    nested = "".join(f"Content-Type: multipart/mixed; boundary=b{n}x\n\n--b{n}x\n" for n in range(1200))
    assert b"\r\nSpam: " in mail.ask("PROCESS", nested.encode() + SPAM)


def test_innocent_words_that_no_reader_sees_do_not_save_spam(mail):
    innocent, pitch = words("ham", 1, 500), words("spam", "new")
    hidden = message("spam", "new", f'<div style="display:none">{innocent}</div>{pitch}', HTML)
    parts = f"--b\n\n{innocent}\n--b\n{HTML}\n{pitch}\n--b--"
    decoy = message("spam", "new", parts, "Content-Type: multipart/alternative; boundary=b\n")
    assert ask(mail, hidden, decoy)["verdicts"] == ["spam", "spam"]


@pytest.mark.parametrize("padding", [gibberish(0, 2000), "meeting " * 10_000], ids=["random", "repeated"])
def test_padding_has_a_bounded_effect_on_the_verdict_and_the_store(mail, padding):
    padded, before = message("spam", "new", f"{words('spam', 'new', 100)} {padding}"), state(mail)[1]
    assert ask(mail, padded)["verdicts"] == ["spam"]
    mail.tell(padded, "spam")
    assert state(mail)[1] - before < MAX_FEATURES / 4


def test_a_link_and_an_image_can_be_learned_without_any_word(mail):
    def wordless(seed):
        link = f'<a href="http://shop.example.com/{seed}"><img src="cid:1"></a>'
        image = "Content-Type: image/gif; name=a.gif\n\nGIF89a"
        head = f"From: {seed}@example.com\nContent-Type: multipart/related; boundary=b\n"
        return f"{head}\n--b\n{HTML}\n{link}\n--b\n{image}\n--b--\n".encode()

    assert ask(mail, wordless("c"))["verdicts"] != ["spam"]
    teach(mail, "mail", "spam", [wordless("a"), wordless("b")])
    assert ask(mail, wordless("c"))["verdicts"] == ["spam"]


def test_with_300_spam_and_no_ham_mail_passes_and_says_what_is_missing(untaught):
    teach(untaught, "mail", "spam", [message("spam", seed) for seed in range(300)])
    marked = processed(untaught, SPAM)
    assert marked.startswith(b"X-Spam-Status: No, score=0.0 required=5.0 tests=BAYES_UNTRAINED")
    assert b"20 more ham" in marked


def test_5000_spam_and_50_ham_do_not_make_a_neutral_message_spam(untaught):
    teach(untaught, "mail", "spam", [message("spam", seed) for seed in range(5000)])
    teach(untaught, "mail", "ham", [message("ham", seed) for seed in range(50)])
    neutral = (
        b"From: bob@example.com\nTo: ann@example.net\nSubject: Sunday\n\nIs the garden open to you today?\n"
    )
    verdicts = ask(untaught, neutral, HAM, SPAM)["verdicts"]
    assert [verdict == "spam" for verdict in verdicts] == [False, False, True]


def test_words_seen_once_do_not_take_the_model_past_its_limit(mail):
    mail.call("PATCH", "/models/mail", max_features=5000)
    for start in range(0, 200, 50):
        teach(mail, "mail", "spam", [message("spam", n, gibberish(n, 50)) for n in range(start, start + 50)])
        assert mail.get("/models/mail")["features"] <= 5000
    assert mail.get("/models/mail")["evicted_features"] > 10_000


def test_500_mislabelled_lessons_are_undone_by_one_rollback(mail):
    good, version = state(mail), mail.post("/models/mail/versions")["version"]
    teach(mail, "mail", "spam", [message("ham", f"wrong{seed}") for seed in range(500)])
    assert ask(mail, HAM)["verdicts"] != ["ham"]
    mail.post("/models/mail/activate", version=version)
    assert state(mail) == good
