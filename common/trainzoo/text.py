"""Text files as people save them: with a BOM, CRLF line ends, or in UTF-16 or GBK."""

from __future__ import annotations

import codecs
import contextlib
import io
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from trainzoo.errors import Refusal

LINE_LIMIT_CHARACTERS = 65_536
_BLOCK_BYTES = 1 << 20
_BYTE_ORDER_MARKS = [
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
]


def read_text(path: str | Path, limit_bytes: int) -> str:
    """The whole file, with \\n line ends. Raises Refusal if it is missing, too large or not text."""
    with _refusing_errors(path), open(path, "rb") as file:
        content = bytearray()  # not by its size on disk: it may be a pipe
        while len(content) <= limit_bytes and (block := file.read(_BLOCK_BYTES)):
            content += block
    if len(content) > limit_bytes:
        raise Refusal(f"{path} is larger than the limit of {limit_bytes:,} bytes. Is it the right file?")
    text = content.decode(_encoding(io.BytesIO(content), path))
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_lines(
    path: str | Path, encoding: str | None = None, limit: int = LINE_LIMIT_CHARACTERS
) -> Iterator[tuple[int, str]]:
    """Each line's number and text without its end, in bounded memory."""
    with _refusing_errors(path), open(path, encoding=encoding or encoding_of(path)) as file:
        for number, line in enumerate(iter(lambda: file.readline(limit + 1), ""), start=1):
            if len(line) > limit:
                raise Refusal(f"{path}, line {number}: longer than the limit of {limit:,} characters.")
            # Files joined with cat keep each part's BOM.
            yield number, line.rstrip("\n").lstrip("\ufeff")


def encoding_of(path: str | Path) -> str:
    with _refusing_errors(path), open(path, "rb") as file:
        return _encoding(file, path)


@contextlib.contextmanager
def _refusing_errors(path: str | Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Refusal(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise Refusal(f"{path} mixes text encodings. Save it as UTF-8.") from None


def _encoding(file: BinaryIO, path: str | Path) -> str:
    bad_lines = []
    for encoding in _likely_encodings(file.read(4096)):
        file.seek(0)
        line = _first_bad_line(file, encoding)
        if line is None:
            return encoding
        bad_lines.append(line)
    raise Refusal(f"{path}, line {max(bad_lines)}: this is not UTF-8, UTF-16 or GBK text. Save it as UTF-8.")


def _likely_encodings(head: bytes) -> list[str]:
    for mark, encoding in _BYTE_ORDER_MARKS:
        if head.startswith(mark):
            return [encoding]
    if (
        head.count(0) > len(head) // 8
    ):  # UTF-16 without a mark: the high byte of every ASCII character is zero
        return ["utf-16-le" if head[1::2].count(0) > head[::2].count(0) else "utf-16-be"]
    return ["utf-8", "gb18030", "cp1252"]


def _first_bad_line(file: BinaryIO, encoding: str) -> int | None:
    decoder = codecs.getincrementaldecoder(encoding)()
    line = 1
    while True:
        block = file.read(_BLOCK_BYTES)
        try:
            text = decoder.decode(block, final=not block)
        except UnicodeDecodeError as error:
            return line + error.object[: error.start].count(b"\n")
        if "\0" in text:
            return line + text[: text.index("\0")].count("\n")
        if not block:
            return None
        line += text.count("\n")
