import base64
import email
import email.policy
import re
import tarfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayeskeep.features.mail import identity, mark_up, read, vectorize
from bayeskeep.features.mail.vectorizer import MAX_FEATURES
from tests.datasets import dataset

HTML = b"Content-Type: text/html\n\n"


def features(raw, version=2):
    return set(vectorize([raw], version).features.texts())


def multipart(kind, *parts):
    body = b"".join(b"--b\n" + part + b"\n" for part in parts)
    return b"Content-Type: multipart/" + kind + b"; boundary=b\n\n" + body + b"--b--\n"


@pytest.mark.parametrize(
    ("label", "codec", "text"),
    [
        ("unknown-8bit", "cp1252", "café crème"),
        ("unknown-8bit", "gbk", "免费领取"),
        ("us-ascii", "utf-8", "привет"),
        ("x-gbk", "gbk", "免费领取"),
        ("windows-874", "cp874", "สวัสดี"),
        ("gb2312", "gbk", "镕"),
    ],
)
def test_a_wrong_or_rare_charset_gets_the_best_reading(label, codec, text):
    data = text.encode(codec)
    head = (
        f"Subject: =?{label}?B?{base64.b64encode(data).decode()}?=\nContent-Type: text/plain; charset={label}"
    )
    message = read(head.encode() + b"\n\n" + data)
    assert (message.subject, message.text) == (text, text)


def test_a_character_cut_between_encoded_words_is_whole():
    assert read(b"Subject: a =?utf-8?Q?caf=C3?=\n =?utf-8?Q?=A9?= b\n\n").subject == "a café b"


@pytest.mark.parametrize("field", [b"Message-ID: <>", b"To: (c):", b"Content-Type: text/plain; name*"])
def test_a_malformed_field_leaves_the_words_readable(field):
    assert "cheap pills" in features(field + b"\n\ncheap pills")


def test_1200_nested_parts_still_give_features():
    opening = b"Content-Type: multipart/mixed; boundary=b%d\n\n--b%d\n"
    assert "cheap pills" in features(b"".join(opening % (n, n) for n in range(1200)) + b"\ncheap pills")


@pytest.mark.parametrize(
    "hidden",
    [
        b'<div style="DISPLAY: none"><div>a</div>meeting</div>',
        b"<span style='font-size:0px'>meeting</span>",
        b"<font color=#FFFFFF>meeting</font>",
        b"<p hidden>meeting</p>",
        b"<style>.x { display: none }</style><b class=x>meeting</b>",
        b"<!-- meeting -->",
    ],
)
def test_hidden_text_is_not_read(hidden):
    assert read(HTML + hidden + b"ch<i></i>eap &amp; good").text == "cheap & good"


def test_text_that_overrides_a_hiding_parent_is_read():
    page = b'<td bgcolor=navy style="font-size:0"><b style="font-size:14px;color:white">sale</b></td>'
    assert read(HTML + page).text == "sale"


def test_a_decoy_plain_part_is_not_read():
    assert read(multipart(b"alternative", HTML + b"pills", b"\nmeeting agenda")).text == "pills"


def test_a_link_and_an_image_are_evidence_without_any_word():
    link = HTML + b'<a href="http://bank.example@Shop.example.com/x"><img src="cid:1"></a>'
    image = b"Content-Type: image/gif; name*=utf-8''%C3%A9.GIF\nContent-Transfer-Encoding: base64\n\nR0lG"
    found = features(b"From: ann@example.org\n" + multipart(b"related", link, image))
    assert {"from: ann", "link: shop.example.com", "part: image/gif", "attachment type: gif"} <= found


def test_repeating_a_word_adds_nothing():
    bags = vectorize([b"\n" + b" win" * 2, b"\n" + b" win" * 10_000])
    assert bags.lengths[0] == bags.lengths[1]
    assert set(bags.values) == {1.0}


def test_padding_adds_a_bounded_number_of_features():
    found = features(f"\nfirst {','.join(map(chr, range(0x4E00, 0x9000)))} last".encode())
    assert len(found) == MAX_FEATURES
    assert "first" in found


def test_words_after_long_padding_are_read():
    assert "cheap pills" in features(b"\n" + b"meeting " * 2000 + b"cheap pills")


def test_the_features_of_mail_1_never_change():
    assert features(b"Subject: Hi\nReceived: by mx\n\nWin, now", 1) == {
        *("header: Subject", "subject: hi", "win", "now", "win now", "Win, ", ", now"),
        *("indent: 0", "subject shape: a"),
        *("part: text/plain", "part: text/plain in no charset", "part: text/plain as it is"),
    }


def test_an_empty_batch_has_no_bags():
    assert vectorize([]).size == 0


def test_every_sample_yields_the_words_that_the_standard_library_reads():
    with tarfile.open(dataset("mime-samples/messages.tar.gz")) as archive:
        samples = {
            file.name: archive.extractfile(file).read() for file in archive if file.name.endswith(".eml")
        }
    assert len(samples) == 74
    for name, raw in samples.items():
        ours, theirs = read(raw), email.message_from_bytes(raw, policy=email.policy.default)
        assert ours.text or ours.filenames or ours.subject, name
        if body := theirs.get_body(("html", "plain")):
            charset = body.get_content_charset("utf-8").replace("x-unknown", "utf-8")
            text = body.get_payload(decode=True).decode(charset, "replace")
            if body.get_content_subtype() == "html":
                text = re.sub(r"(?is)<style.*?</style>|<[^>]*>|&#?\w+;", " ", text)
            if not theirs.defects:
                assert [word for word in re.findall(r"\w+", text) if word not in ours.text] == [], name


FRAGMENTS = [
    *(b"\n", b"\r\n", b"\n\n", b" ", b'"', b";", b"=", b"Subject: ", b"Date: ", b"From ", b"X-Spam-Flag: "),
    *(b"Content-Type: ", HTML, b"multipart/mixed; boundary=b\n\n", b"\n--b\n", b"message/rfc822\n\n"),
    *(b"; charset=", b"utf-16", b"iso-2022-jp", b"; name*=", b"''", b"=?utf-8?B?", b"?=", b"http://"),
    *(b"Content-Transfer-Encoding: base64\n", b"<a href=", b"<p style=font-size:", b">", b"</p>", b"<style>"),
    *(b"&#", b"xD800;", b"9" * 5000, "ﷺ½,é免\u200b".encode()),
]
MESSAGES = st.lists(st.sampled_from(FRAGMENTS) | st.binary(max_size=6), max_size=40).map(b"".join)


@settings(derandomize=True, deadline=None, max_examples=500)
@given(MESSAGES, MESSAGES)
def test_any_bytes_give_valid_features_whatever_else_is_in_the_batch(raw, other):
    data, starts, ends = vectorize([other, raw]).take(np.array([1])).features
    assert {bytes(data[start:end]).decode() for start, end in zip(starts, ends, strict=True)} == features(raw)
    assert len(identity(raw)) == 64
    assert b"X-Spam-Flag: NO" in mark_up(raw, [("X-Spam-Flag", "NO")])
