import json

import pytest

from bayeskeep.config import Config
from bayeskeep.datasets import open_mail
from bayeskeep.errors import NotFound
from bayeskeep.mailserver import folders
from bayeskeep.service.service import Service
from bayeskeep.spec import resolve
from tests.mailserver.messages import HAM, SPAM, message, write_folder
from tests.servers import run


@pytest.fixture
def service(tmp_path):
    with Service(Config(store=str(tmp_path / "store"))) as opened:
        opened.models.create("mail", resolve("mail"))
        yield opened


@pytest.fixture
def boxes(tmp_path):
    return [write_folder(tmp_path / label, label, range(25)) for label in ("ham", "spam")]


def night(service, boxes):
    result = folders.learn_folders(service, "mail", open_mail(boxes[:1], boxes[1:]))
    return [result[key] for key in ("new", "moved", "unchanged", "in_both")]


def test_only_what_is_new_or_has_moved_is_taught(service, boxes):
    ham, spam = boxes
    assert night(service, boxes) == [50, 0, 0, 0]
    revision = service.describe("mail")["revision"]
    assert night(service, boxes) == [0, 0, 50, 0]
    assert service.describe("mail")["revision"] == revision
    (ham / "ham-0.eml").rename(spam / "moved.eml")
    write_folder(ham, "ham", [99])
    assert night(service, boxes) == [1, 1, 49, 0]
    assert service.describe("mail")["class_examples"] == [25, 26]


def test_a_message_that_is_renamed_meanwhile_waits_for_the_next_run(boxes):
    reading = open_mail(boxes[:1], []).examples()
    next(reading)
    (boxes[0] / "ham-9.eml").rename(boxes[0] / "ham-9.eml:2,S")
    assert sum(1 for _ in reading) == 23


def test_a_message_in_both_stays_as_it_was_taught(service, boxes):
    night(service, boxes)
    write_folder(boxes[1], "ham", [0, 99])
    write_folder(boxes[0], "ham", [99])
    assert night(service, boxes) == night(service, boxes) == [0, 0, 49, 2]
    assert service.describe("mail")["class_examples"] == [25, 25]


def test_lessons_are_bounded_and_mix_the_classes(service, boxes, monkeypatch):
    lessons, teach = [], service.teach
    monkeypatch.setattr(folders, "LESSON_MESSAGES", 10)
    monkeypatch.setattr(service, "teach", lambda lesson: lessons.append(lesson) or teach(lesson))
    night(service, boxes)
    assert [(len(lesson.labels), len(set(lesson.labels))) for lesson in lessons] == [(10, 2)] * 5


def test_a_missing_model_is_not_created(service, boxes):
    with pytest.raises(NotFound, match="no model 'other'"):
        folders.learn_folders(service, "other", open_mail(boxes, []))


def test_the_command_teaches_a_running_server_from_a_maildir_and_an_mbox(untaught, tmp_path):
    write_folder(tmp_path / "Maildir" / "cur", "ham", range(25))
    write_folder(tmp_path / "Maildir" / ".Trash" / "cur", "spam", [99])
    envelope = b"From a@example.org Mon Jan  1 00:00:00 2024\n"
    (tmp_path / "junk").write_bytes(b"".join(envelope + message("spam", seed) + b"\n" for seed in range(25)))
    done = run(
        untaught.store, "learn-mail", "--ham", tmp_path / "Maildir", "--spam", tmp_path / "junk", "--json"
    )
    assert json.loads(done.stdout)["new"] == 50
    assert b"Spam: True" in untaught.ask("CHECK", SPAM)
    assert b"Spam: False" in untaught.ask("CHECK", HAM)
