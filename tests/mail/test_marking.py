import pytest

from bayeskeep.features.mail import identity, mark_up, message_id, vectorize

HEAD = b"From: ann@example.org\nSubject: Lunch at noon\nMessage-ID: <1@example.org>\n"
BODY = b"\nHello.\nFrom now on:\nX-Spam-Flag: quoted\n"
MESSAGE = HEAD + BODY
ENVELOPE = b"From ann@example.org Mon Jan  1 00:00:00 2024\n"
VERDICT = [("X-Spam-Flag", "YES")]


@pytest.mark.parametrize(
    "handled",
    [
        (ENVELOPE + b"Received: from a\n\tby b\n" + MESSAGE).replace(b"\n", b"\r\n"),
        MESSAGE.replace(b"\nFrom now", b"\n>From now") + b"\n\n",
        b"Return-Path: <a@b>\nDelivered-To: c\nX-Envelope-To: c\n" + HEAD + b"Status: RO\n" + BODY,
        HEAD + b"X-Spam-Status: No\nX-Bogosity: Ham\n" + BODY,
        MESSAGE.replace(b"Lunch at", b"***SPAM*** Lunch\n at"),
        mark_up(MESSAGE, VERDICT),
    ],
)
def test_delivery_and_filtering_change_neither_identity_nor_features(handled):
    assert identity(handled) == identity(MESSAGE)
    assert vectorize([handled]).features.texts() == vectorize([MESSAGE]).features.texts()


def test_a_copied_message_id_is_another_message():
    assert message_id(MESSAGE) == "1@example.org"
    assert identity(HEAD + b"\nBuy pills.\n") != identity(MESSAGE)


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
def test_our_verdict_replaces_a_forged_one_and_the_rest_is_kept(newline):
    forged = ENVELOPE + b"x-spam-status: No,\n\tscore=-9\n" + HEAD + b"X-Spam-Flag: NO\n" + BODY
    expected = ENVELOPE + b"X-Spam-Flag: YES\n" + MESSAGE
    assert mark_up(forged.replace(b"\n", newline), VERDICT) == expected.replace(b"\n", newline)


def test_a_forged_verdict_after_a_stray_line_is_removed():
    assert b"NO" not in mark_up(HEAD + b"stray line\nX-Spam-Flag: NO\n" + BODY, VERDICT)


def test_a_message_with_no_header_gets_one():
    assert mark_up(b"just words", VERDICT) == b"X-Spam-Flag: YES\n\njust words"


def test_a_value_is_folded_and_cannot_start_another_field():
    lines = mark_up(b"\n", [("X-Spam-Report", "a\r\nBcc: b " + "word " * 40)]).splitlines()[:-1]
    assert all(line.startswith(b" ") for line in lines[1:])
    assert max(map(len, lines)) <= 78
