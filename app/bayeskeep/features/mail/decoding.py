"""Transfer encodings, charsets and encoded words, read as leniently as mail clients read them."""

import binascii
import re
from contextlib import suppress

import webencodings

# Mail labelled with these often holds characters that only their supersets have.
_SUPERSETS = {"gbk": "gb18030", "iso-2022-jp": "iso2022_jp_ext"}
# Labels that senders put on anything, and so say nothing.
_VAGUE = frozenset({"us-ascii", "ascii", "x-user-defined"})
# Other text is very seldom valid in either, so one that fits is the right reading.
_SELF_EVIDENT = ("utf-8", "gb2312")

_BASE64 = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
_NOT_BASE64 = bytes(byte for byte in range(256) if byte not in _BASE64 + b"=")
_ENCODED_WORD = re.compile(rb"=\?([^?*\s]*)[^?\s]*+\?([bBqQ])\?([^?]*+)\?=")


def decode_text(data: bytes, charset: str) -> str:
    """The best reading of `data`, which its sender labelled `charset`."""
    encoding = None if charset in _VAGUE else webencodings.lookup(charset)
    if encoding and encoding.name != "replacement":
        return data.decode(_SUPERSETS.get(encoding.name, encoding.codec_info.name), "replace")
    for codec in _SELF_EVIDENT:
        with suppress(UnicodeDecodeError):
            return data.decode(codec)
    return data.decode("cp1252", "replace")


def decode_transfer(body: bytes, encoding: bytes) -> bytes:
    if encoding.startswith(b"base64"):
        return _decode_base64(body)
    if encoding.startswith(b"quoted-printable"):
        return binascii.a2b_qp(body)
    return body


def decode_header(value: bytes, charset: str) -> str:
    """A header's text (RFC 2047). Raw 8-bit bytes that are not UTF-8 are read as `charset`."""
    if b"=?" not in value:
        return _decode_raw(value, charset)
    pieces: list[str] = []
    pending, pending_label, position = b"", "", 0
    for word in _ENCODED_WORD.finditer(value):
        gap, label = value[position : word.start()], word[1].decode("latin-1").lower()
        # Neighbouring words are joined before they are read, as senders cut characters in two.
        if gap.strip() or label != pending_label:
            pieces.append(decode_text(pending, pending_label))
            pending, pending_label = b"", label
        if gap.strip():
            pieces.append(_decode_raw(gap, charset))
        pending += _decode_base64(word[3]) if word[2] in b"bB" else binascii.a2b_qp(word[3], header=True)
        position = word.end()
    return "".join([*pieces, decode_text(pending, pending_label), _decode_raw(value[position:], charset)])


def _decode_raw(value: bytes, charset: str) -> str:
    try:
        return value.decode()  # RFC 6532
    except UnicodeDecodeError:
        return decode_text(value, charset)


def _decode_base64(data: bytes) -> bytes:
    # Some senders pad every line, and some pad nothing.
    runs = data.translate(None, _NOT_BASE64).split(b"=")
    return b"".join(binascii.a2b_base64(run[: len(run) - (len(run) % 4 == 1)] + b"==") for run in runs if run)
