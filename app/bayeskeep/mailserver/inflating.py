"""Compressed messages, opened no further than the limit on a message."""

import zlib
from contextlib import suppress
from typing import Literal

from bayeskeep import limits
from bayeskeep.errors import Invalid, TooLarge
from bayeskeep.zstd import zstd


def too_large() -> TooLarge:
    return TooLarge(f"the message is over {limits.BODY_BYTES // limits.MiB} MiB: deliver it unchecked")


def inflate(data: bytes, method: Literal["zlib", "zstd"]) -> bytes:
    stream = zlib.decompressobj() if method == "zlib" else zstd.ZstdDecompressor()
    with suppress(zlib.error, zstd.ZstdError):
        message = stream.decompress(data, limits.BODY_BYTES + 1)
        if len(message) > limits.BODY_BYTES:
            raise too_large()
        if stream.eof and not stream.unused_data:
            return message
    raise Invalid(f"the body is not one whole {method} stream: send it again, or uncompressed")
