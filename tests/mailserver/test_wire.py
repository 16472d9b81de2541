"""The spamd protocol with no network: any bytes in any pieces, who may teach, and the score."""

import asyncio
import re
import socket
from types import SimpleNamespace
from unittest.mock import AsyncMock, Mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayeskeep import networks
from bayeskeep.budget import MemoryPool
from bayeskeep.errors import Invalid
from bayeskeep.mailserver import reports
from bayeskeep.mailserver.listening import Listening
from bayeskeep.mailserver.ruling import Reason, Ruling, points
from bayeskeep.mailserver.spamd import _Spamd
from bayeskeep.mailserver.wire import CHECKS, COMMANDS
from bayeskeep.service.lessons.requests import Result

seeded = settings(derandomize=True, deadline=None, max_examples=200)


def exchange(data, piece=1 << 20, peer="127.0.0.1", tell_from=()):
    """The reply to `data`, and the messages that reached the model."""
    seen, written = [], []

    async def check(message, reply, explained):
        seen.append(message)
        return reply(Ruling("spam", 7.0))

    async def teach(message, label=None):
        seen.append(message)
        return Result(learned=1)

    async def in_thread(work):
        return work()

    async def talk():
        mail_filter = SimpleNamespace(
            check=check,
            learn=teach,
            forget=teach,
            meter=Mock(),
            async_service=Mock(in_thread=in_thread, memory=MemoryPool()),
        )
        reader = asyncio.StreamReader()
        writer = Mock(
            write=written.append, is_closing=bool, wait_closed=AsyncMock(), get_extra_info=lambda _: (peer, 1)
        )
        mail_filter.for_user = lambda *fields: mail_filter
        server = _Spamd(mail_filter, Listening([], networks.parse(tell_from, "--spamd-tell-from"), 30))
        task = asyncio.create_task(server.attend(socket.AF_INET, reader, writer))
        for start in range(0, len(data), piece):
            reader.feed_data(data[start : start + piece])
            await asyncio.sleep(0)
        reader.feed_eof()
        await task

    asyncio.run(talk())
    return b"".join(written), seen


@seeded
@given(
    st.sampled_from(CHECKS), st.binary(), st.sampled_from(["\r\n", "\n"]), st.booleans(), st.integers(1, 50)
)
def test_a_message_arrives_whole_however_it_is_cut(command, message, newline, sized, piece):
    length = [f"content-LENGTH:  {len(message)}"] if sized else []
    head = newline.join([f"{command} SPAMC/1.5", "User: a", *length, "", ""]).encode()
    reply, seen = exchange(head + message, piece)
    assert seen == [message]
    fields, _, body = reply.partition(b"\r\n\r\n")
    assert command == "CHECK" or b"Content-length: %d\r\n" % len(body) in fields


FIRST_LINES = st.sampled_from(
    [f"{each} {client}/1.3".encode() for each in COMMANDS for client in ("SPAMC", "RSPAMC")]
)
FIELDS = st.builds(
    b"%s: %s".__mod__,
    st.tuples(
        st.sampled_from([b"Content-length", b"Compress", b"Set", b"Remove", b"Message-class"]),
        st.sampled_from([b"0", b"3", b"\xb2", b"9" * 5000, b"zlib", b"local", b"spam"]) | st.binary(),
    ),
)


@seeded
@given(FIRST_LINES | st.binary(), st.lists(FIELDS | st.binary(), max_size=4), st.binary())
def test_any_bytes_get_an_answer_or_a_refusal_and_never_a_failure(first, fields, body):
    reply, _ = exchange(b"\r\n".join([first, *fields, b"", body]))
    assert re.match(rb"R?SPAMD/1\.\d (0|65|76) ", reply) or (b"SKIP" in first and not reply)


@pytest.mark.parametrize(
    ("peer", "allowed"),
    [
        ("::1", True),
        ("::ffff:127.0.0.1", True),
        ("192.0.2.7", True),
        ("198.51.100.7", False),
        ("2001:db8::1", False),
    ],
)
def test_only_loopback_and_named_networks_may_teach(peer, allowed):
    request = b"TELL SPAMC/1.5\r\nMessage-class: spam\r\nSet: local\r\n\r\nSubject: hi"
    reply, seen = exchange(request, peer=peer, tell_from=["192.0.2.0/24, 203.0.113.9"])
    assert bool(seen) == allowed
    assert reply.startswith(b"SPAMD/1.1 0 " if allowed else b"SPAMD/1.0 77 ")
    assert exchange(b"CHECK SPAMC/1.5\r\n\r\nhi", peer=peer)[1] == [b"hi"]


def test_a_mistyped_network_is_named():
    with pytest.raises(Invalid, match=r"10\.0\.0/8"):
        networks.parse(["10.0.0/8"], "--spamd-tell-from")


@seeded
@given(st.floats(-1e3, 1e3), st.floats(0.01, 10))
def test_the_rounded_score_agrees_with_the_verdict_keeps_rising_and_stays_under_10(excess, more):
    score = round(points(excess, excess > 0), 1)
    assert 5 < score < 10 if excess > 0 else score < 5
    assert points(abs(excess) + more, True) > points(abs(excess), True)


@seeded
@given(st.lists(st.text() | st.just("=?utf-8?q?=0Aa?="), max_size=10))
def test_no_feature_can_break_out_of_its_header_or_its_line(features):
    ruling = Ruling("spam", 7.0, 0.99, [Reason(feature, 1.0) for feature in features])
    ours = reports.marked_up(b"To: a\n\nb", ruling).removesuffix(b"To: a\n\nb")
    assert re.fullmatch(rb"(X-Spam-\w+:[ -~]{1,980}\n( [ -~]{1,980}\n)*)+", ours)
    assert b"=0Aa?=" not in ours
    assert len(reports.report(ruling).splitlines()) == 1 + len(features)
