"""TFRecord's checksum."""

from __future__ import annotations

import functools
from collections.abc import Callable

from trainzoo.errors import Refusal


def masked_crc32c(data: bytes) -> bytes:
    """The four bytes that follow `data` in a TFRecord file."""
    crc = _crc32c()(data)
    return (((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF).to_bytes(4, "little")


@functools.lru_cache(maxsize=None)
def _crc32c() -> Callable[[bytes], int]:
    try:
        import google_crc32c
    except ImportError:
        raise Refusal("Reading TFRecord files needs google-crc32c: pip install google-crc32c") from None
    return google_crc32c.value
