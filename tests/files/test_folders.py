import mailbox
import shutil
from collections import Counter
from pathlib import Path

import pytest

from bayeskeep.datasets import ReadOptions, open_mail, open_source
from bayeskeep.errors import Invalid
from tests.datasets import dataset

MESSAGES = [b"To: a@example.com\nSubject: %d\n\nHi\n\nFrom here on \xe9\n" % i for i in range(3)]


def plant(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)
    return root


@pytest.mark.parametrize("packing", [None, "gztar", "zip"])
def test_each_folder_is_a_class(tmp_path, packing):
    post = "From: a@example.com\nSubject: tea\n\nA café in the old town sells crème brûlée for £3"
    files = {
        "a/1": post.encode("cp1252"),
        "a/deep/2": b"two",
        "b/3": b"",
        "b/.DS_Store": b"x",
        "README": b"x",
    }
    path = plant(tmp_path / "tree", files)
    if packing:
        path = Path(shutil.make_archive(tmp_path / "packed", packing, tmp_path, "tree"))
    source = open_source([path], ReadOptions())
    assert source.input == "text"
    for shards in ([source], source.shards(2)):
        assert sorted(e[:2] for s in shards for e in s.examples()) == [("", "b"), (post, "a"), ("two", "a")]


@pytest.mark.parametrize(
    ("names", "message"), [(["1", "2"], "no folder for each class"), (["train/a/1", "test/a/2"], "splits")]
)
def test_a_folder_that_is_not_a_tree_of_classes_is_refused(tmp_path, names, message):
    with pytest.raises(Invalid, match=message):
        open_source([plant(tmp_path, dict.fromkeys(names, b"x"))], ReadOptions())


def test_a_message_has_the_same_bytes_in_an_mbox_a_maildir_and_a_folder(tmp_path):
    for box in (mailbox.mbox(tmp_path / "mbox"), mailbox.Maildir(tmp_path / "maildir")):
        for message in MESSAGES:
            box.add(message)
        box.close()
    plant(tmp_path / "maildir", {"tmp/half": b"To: x", "dovecot-uidlist": b"3", ".Junk/cur/1": b"To: x"})
    plant(tmp_path / "folder", {f"{i}.eml": message for i, message in enumerate(MESSAGES)})
    source = open_mail([tmp_path / "mbox"], [tmp_path / "maildir", tmp_path / "folder"])
    expected = sorted((message, label) for message in MESSAGES for label in ("ham", "spam", "spam"))
    for shards in ([source], source.shards(2)):
        assert sorted(example[:2] for shard in shards for example in shard.examples()) == expected


def test_one_message_can_be_predicted_but_has_no_label(read):
    assert read(MESSAGES[0], labelled=False) == [(MESSAGES[0], None)]
    with pytest.raises(Invalid, match="ham or spam"):
        read(MESSAGES[0])


def test_a_table_is_not_a_mailbox(tmp_path):
    with pytest.raises(Invalid, match="is not mail"):
        open_mail([plant(tmp_path, {"a.csv": b"text,label\n"}) / "a.csv"], [])


def test_a_public_mail_archive_is_recognised():
    source = open_source([dataset("spamassassin/train.tar.gz")], ReadOptions())
    assert source.input == "mail"
    assert Counter(example.label for example in source.examples()) == {"ham": 3102, "spam": 1432}
