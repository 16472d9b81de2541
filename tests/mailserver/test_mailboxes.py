"""Mail as mail programs really keep it. The messages are model-written."""

import bz2
import gzip
import lzma
import shutil
from pathlib import Path

import pytest
import zstandard

from bayeskeep.datasets import ReadOptions, open_mail, open_source
from bayeskeep.errors import BayeskeepError, Invalid
from tests.mailserver.messages import HAM, SPAM, message

ENVELOPE = b"From a@example.org Mon Jan  5 10:00:00 2026\n"
FIFTY = [message("ham", seed) for seed in range(50)]


def mbox(*messages):
    return b"".join(ENVELOPE + each + b"\n" for each in messages)


@pytest.fixture
def plant(tmp_path):
    def plant(files, packing=None):
        root = tmp_path / "export"
        for name, content in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(content)
        return Path(shutil.make_archive(tmp_path / "packed", packing, root)) if packing else root

    return plant


any_packing = pytest.mark.parametrize("packing", [None, "zip", "gztar"])


def as_ham(path):
    return [example.input for example in open_mail([path], []).examples()]


def labelled(source):
    return sorted(example[:2] for example in source.examples())


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
@pytest.mark.parametrize(
    "separators",
    [
        [b"From \n"],
        [ENVELOPE, *[b"From \n"] * 4],
        [b"From - Mon Jan 05 10:00:00 2026\n", b"From -\n"],
        [b"From MAILER-DAEMON\n", b"From a@example.org\n"],
    ],
)
def test_every_kind_of_separator_separates(plant, separators, newline):
    content = b"".join(separators[at % len(separators)] + each + b"\n" for at, each in enumerate(FIFTY))
    path = plant({"Inbox": content.replace(b"\n", newline)}) / "Inbox"
    assert as_ham(path) == [each.replace(b"\n", newline) for each in FIFTY]


def test_thunderbird_needs_no_blank_line_between_messages(plant):
    assert as_ham(plant({"Inbox": b"".join(b"From \n" + each for each in FIFTY)}) / "Inbox") == FIFTY


def test_a_from_in_the_text_separates_nothing(plant):
    body = "Hello\n\nFrom \nthe team\n\nFrom Ann\nPS: soon\n\nFrom a@example.org I heard\nthis"
    wordy = message("ham", 1, body, fields=f"X-Long: {'x' * 3000}\n")
    long_first = b"X-Long: " + b"x" * 3000 + b"\n" + HAM
    assert as_ham(plant({"Inbox": mbox(long_first, wordy)}) / "Inbox") == [long_first, wordy]


@pytest.mark.parametrize(
    ("fields", "kept"),
    [
        (b"X-Mozilla-Status: 0009\n", False),
        (b"X-Mozilla-Status: 100B\n", False),
        (b"X-Mozilla-Status: 0001\nX-Mozilla-Status2: 00200000\n", False),
        (b"Status: RO\nX-Status: AD\n", False),
        (b"X-IMAP: 1767607200 0000000042\n", False),
        (b"X-Mozilla-Status: 0011\nX-Mozilla-Status2: 00080000\n", True),
        (b"X-Mozilla-Status: 0001\nX-Mozilla-Status: 0008\n", True),
        (b"X-Status: Delivered\n", True),
    ],
)
def test_a_message_that_an_mbox_flags_as_deleted_is_passed_over(plant, fields, kept):
    quoting = message("ham", 1, "X-Mozilla-Status: 0008")
    path = plant({"Inbox": mbox(quoting, fields + SPAM, HAM)}) / "Inbox"
    assert as_ham(path) == [quoting, *[fields + SPAM] * kept, HAM]


@any_packing
def test_a_maildirs_trashed_and_half_written_messages_are_passed_over(plant, packing):
    kept = {"cur/1.HOST:2,S": FIFTY[0], "new/2.HOST": FIFTY[1]}
    gone = dict.fromkeys(["cur/3.host:2,ST", "cur/4.host,S=9:2,Tab", "cur/5.host;2,T", "tmp/6.host"], SPAM)
    assert sorted(as_ham(plant(kept | gone, packing))) == FIFTY[:2]


@any_packing
@pytest.mark.parametrize("compress", [zstandard.compress, gzip.compress, bz2.compress, lzma.compress])
def test_compressed_messages_are_read(plant, packing, compress):
    path = plant({"ham/cur/1:2,S": compress(HAM), "spam/cur/2:2,S": compress(SPAM)}, packing)
    assert labelled(open_source([path], ReadOptions())) == sorted([(HAM, "ham"), (SPAM, "spam")])


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (zstandard.compress(HAM)[:-5], "cut short"),
        (bz2.compress(HAM)[:-20], "cut short"),
        (lzma.compress(HAM)[:20] + bytes(99), "damaged"),
        (zstandard.compress(b"To: a\n\n" + bytes(65 << 20)), "over the 64 MiB limit"),
        (b"Dovecot-LZ4\x0d\x2a\x9b\xc5\0\1", "LZ4"),
        (b"CRYPTED\x03\x07\x02\0", "encrypted"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "binary data"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_read_as_mail_is_named(plant, content, said):
    with pytest.raises(BayeskeepError, match=f"cur/2 .*{said}"):
        as_ham(plant({"cur/1": HAM, "cur/2": content}))


@any_packing
@pytest.mark.parametrize(
    "files",
    [
        {"mail/ham.mbox": mbox(HAM), "mail/spam.mbox": mbox(SPAM)},
        {"ham.mbox": mbox(HAM), "spam.mbox.gz": gzip.compress(mbox(SPAM))},
        {"Ham/1.eml": HAM, "Spam/1.eml": SPAM},
        {"a/Inbox/cur/1": HAM, "a/Junk E-mail/new/1": SPAM, "a/Trash/cur/1": FIFTY[0]},
        {"ham/2025.mbox": mbox(HAM), "spam/2026.mbox": mbox(SPAM)},
        {"spam/ham/1": HAM, "spam/spam/1": SPAM},
        {"Inbox": mbox(HAM), "Inbox.msf": b"//", "Inbox.sbd/Junk": mbox(SPAM), "Trash": b"", "Drafts": b""},
        {"INBOX/1": HAM, "INBOX/Junk/1": SPAM},
        {"INBOX.mbox/mbox": mbox(HAM), "Junk.mbox/mbox": mbox(SPAM), "Junk.mbox/table_of_contents": b"\0"},
    ],
    ids=lambda files: next(iter(files)),
)
def test_mailboxes_whose_names_say_so_are_ham_and_spam(plant, files, packing):
    path = plant(files, packing)
    assert labelled(open_source([path], ReadOptions())) == sorted([(HAM, "ham"), (SPAM, "spam")])
    assert labelled(open_mail([path], [path])) == sorted([(HAM, "ham"), (SPAM, "spam")])


@any_packing
@pytest.mark.parametrize("root", ["", "Maildir/", "home/ann/Maildir/"])
def test_one_maildir_is_refused_with_what_to_do(plant, root, packing):
    files = {f"{root}cur/1": HAM, f"{root}new/2": FIFTY[0], f"{root}.Junk/cur/3": SPAM}
    with pytest.raises(Invalid, match=r"name the mailboxes of ham and of spam"):
        open_source([plant(files, packing)], ReadOptions())


@any_packing
def test_other_names_are_classes_of_their_own_with_a_note(plant, packing):
    source = open_source([plant({"Work.mbox": mbox(HAM), "Junk/1": SPAM}, packing)], ReadOptions())
    assert labelled(source) == sorted([(HAM, "Work"), (SPAM, "Junk")])
    assert "no verdicts" in source.notes[-1]


def test_an_account_given_as_ham_is_read_without_its_junk_and_says_so(plant):
    path = plant({"Inbox": mbox(HAM), "Sent": mbox(FIFTY[0]), "Junk": mbox(SPAM), "Trash": mbox(SPAM)})
    assert as_ham(path) == [HAM, FIFTY[0]]
    assert open_mail([path], []).notes[0].endswith('"Junk", "Trash"')


def test_what_the_user_says_of_one_mailbox_wins_over_its_name(plant):
    path = plant({"Inbox/1": SPAM, "Inbox/2": SPAM})
    assert labelled(open_mail([], [path])) == [(SPAM, "spam")] * 2
