"""Mail that users forward as an attachment, or that a filter has wrapped."""

import base64

import pytest

from bayeskeep.datasets import ReadOptions, open_mail, open_source
from bayeskeep.features.inputs import reader_for
from bayeskeep.features.mail import identity, originals, vectorize
from bayeskeep.spec import resolve

SPAM = b"From: promo@example.net\nTo: ann@example.org\nSubject: prize\nMessage-ID: <1@x>\n\nClaim it, \xe9\n"
OTHER = SPAM.replace(b"prize", b"loan")
NOTE = b"Content-Type: text/plain\n\nSee attached."


def attached(message, kind=b"message/rfc822"):
    return b"Content-Type: %s\n\n%s" % (kind, message)


def wrapped(*parts, kind=b"multipart/mixed", sender=b"ann@example.org"):
    mark = b"b%d" % sum(map(len, parts))
    head = b"From: %s\nSubject: Fwd: look\nContent-Type: %s; boundary=%s\n\n" % (sender, kind, mark)
    return head + b"".join(b"--%s\n%s\n" % (mark, part) for part in parts) + b"--%s--\n" % mark


WRAPPED = {
    "forwarded": wrapped(NOTE, attached(SPAM)),
    "with a logo, from Windows": wrapped(NOTE, attached(b"x", b"image/png"), attached(SPAM)).replace(
        b"\n", b"\r\n"
    ),
    "report_safe 1": wrapped(NOTE, attached(SPAM, b"message/rfc822; x-spam-type=original")),
    "report_safe 2": wrapped(NOTE, attached(SPAM, b"text/plain; x-spam-type=original")),
    "report_safe, then forwarded": wrapped(NOTE, attached(wrapped(NOTE, attached(SPAM)))),
    "an .eml file": wrapped(
        b"Content-Transfer-Encoding: base64\n"
        + attached(base64.b64encode(SPAM), b'application/octet-stream; name="Prize.EML"')
    ),
    "an abuse report": wrapped(
        NOTE, attached(b"Version: 1", b"message/feedback-report"), attached(SPAM), kind=b"multipart/report"
    ),
    "signed": wrapped(
        wrapped(NOTE, attached(SPAM)), attached(b"x", b"application/pgp-signature"), kind=b"multipart/signed"
    ),
}


@pytest.mark.parametrize("way", WRAPPED)
def test_a_lesson_is_about_the_message_inside(way):
    (inner,) = reader_for(resolve("mail")).as_taught([WRAPPED[way]])
    assert identity(inner) == identity(SPAM)
    assert vectorize([inner]).features.texts() == vectorize([SPAM]).features.texts()


@pytest.mark.parametrize(
    "message",
    [
        SPAM,
        wrapped(NOTE, attached(b"Status: 5.1.1", b"message/delivery-status"), attached(SPAM)),
        wrapped(NOTE, attached(SPAM), sender=b"MAILER-DAEMON@example.org"),
        wrapped(attached(SPAM), attached(OTHER), kind=b"multipart/digest"),
        wrapped(NOTE, attached(b"%PDF", b"application/pdf"), attached(SPAM)),
        wrapped(NOTE, attached(b"")),
    ],
    ids=["plain", "a bounce", "an old bounce", "a digest", "with a document", "nothing inside"],
)
def test_other_mail_stays_whole(message):
    assert originals(message) == [message]


def test_a_mailbox_teaches_each_attached_message_and_is_checked_whole(tmp_path):
    (path := tmp_path / "report.eml").write_bytes(both := wrapped(NOTE, attached(SPAM), attached(OTHER)))
    assert [example.input for example in open_mail([], [path]).examples()] == [SPAM, OTHER]
    assert [example.input for example in open_source([path], ReadOptions(labelled=False)).examples()] == [
        both
    ]
