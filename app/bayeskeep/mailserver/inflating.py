"""Compressed messages, opened no further than the limit on a message."""

import zlib
from typing import Literal

import zstandard

from bayeskeep import limits
from bayeskeep.errors import Invalid, TooLarge

_STEP = 256  # compressed bytes at a time, which zstd can make into 8 MiB at most


def too_large() -> TooLarge:
    return TooLarge(f"the message is over {limits.BODY_BYTES // limits.MiB} MiB: deliver it unchecked")


def inflate(data: bytes, method: Literal["zlib", "zstd"]) -> bytes:
    stream = zlib.decompressobj() if method == "zlib" else zstandard.ZstdDecompressor().decompressobj()
    message = bytearray()
    try:
        for start in range(0, len(data), _STEP):
            message += stream.decompress(data[start : start + _STEP])
            if len(message) > limits.BODY_BYTES:
                raise too_large()
            if stream.unused_data:
                break
        else:
            if stream.eof:
                return bytes(message)
    except (zlib.error, zstandard.ZstdError):
        pass
    raise Invalid(f"the body is not one whole {method} stream: send it again, or uncompressed")
