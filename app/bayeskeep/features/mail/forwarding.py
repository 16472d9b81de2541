"""The messages inside one that only carries them: mail forwarded as an attachment, or wrapped by a filter.

Only what is taught is unwrapped. A message that is checked is judged whole, or a spammer could put the
spam in the wrapper and good mail inside it.
"""

from bayeskeep.features.mail import mime

_DEPTH = 5  # wrappers around one message
_CARRIES = (b"message/", b"x-spam-type", b".eml")  # a quick look, which spares most mail the parsing
# What mail programs put beside the attachment: a note, a signature and its logo, or an abuse report's fields.
_COVER = ("text/plain", "text/html", "multipart/alternative", "multipart/related", "message/feedback-report")


def originals(raw: bytes, depth: int = _DEPTH) -> list[bytes]:
    """The messages that `raw` wraps, or else `raw` itself."""
    may_carry = depth and any(map(raw.lower().__contains__, _CARRIES))
    inner = _attached(mime.parse(mime.canonical(raw), 0)) if may_carry else []
    return [message for each in inner for message in originals(each, depth - 1)] or [raw]


def _attached(root: mime.MimePart) -> list[bytes]:
    """None if it has other business too, as a bounce, a digest or mail with a document has."""
    if root.media_type == "multipart/digest" or b"mailer-daemon" in root.first.get(b"from", b"").lower():
        return []
    parts = [root]
    if root.media_type.startswith("multipart/"):
        parts = [mime.parse(entity, 0) for entity in mime.inner_entities(root, mime.MAX_PARTS)]
    if root.media_type == "multipart/signed":
        mixed = parts and parts[0].media_type == "multipart/mixed"
        return _attached(parts[0]) if mixed else []
    if not all(_is_message(p) or p.media_type.startswith((*_COVER, "image/")) for p in parts):
        return []
    messages = [part.content(len(part.body)).rstrip() + b"\n" for part in parts if _is_message(part)]
    return [message for message in messages if mime.head_end(message)]


def _is_message(part: mime.MimePart) -> bool:
    return (
        part.media_type in ("message/rfc822", "message/global")
        or mime.parameter(part.first.get(b"content-type", b""), b"x-spam-type") == b"original"  # SpamAssassin
        or part.filename("").lower().endswith(".eml")
    )
