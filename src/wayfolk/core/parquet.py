"""Parquet files that carry their own checksum, since damage often decodes to other values in silence."""

import io
import itertools
import os
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl
from polars.io.plugins import register_io_source

from wayfolk.core.errors import InputError

_KEY, _MARK, _BLANK = "wayfolk_checksum", b"wayfolk-crc32:", b"00000000"
_END = b"PAR1"
_ONE_AT_A_TIME = threading.Lock()


def to_parquet(table: pl.DataFrame | pl.LazyFrame) -> bytes:
    """Return a file whose metadata holds the CRC-32 of all its other bytes."""
    content = io.BytesIO()  # Polars would hide a full disk behind an error of its own.
    table.lazy().sink_parquet(content, compression_level=1, metadata={_KEY: (_MARK + _BLANK).decode()})
    at = content.getvalue().rindex(_MARK) + len(_MARK)
    checksum = _checksum(content.getvalue(), at)  # A value that was kept would be copied by the write.
    content.seek(at)
    content.write(checksum)
    return content.getvalue()


def streamed(parts: Iterator[pl.DataFrame]) -> pl.LazyFrame:
    """Join tables, to be written once and with no filter. Each is made only when the writer is ready."""
    first = next(parts)
    if (second := next(parts, None)) is None:
        return first.lazy()
    every = itertools.chain([first, second], parts)

    def source(columns: list[str] | None, *_: object) -> Iterator[pl.DataFrame]:
        return (part.select(columns or pl.all()) for part in every)

    return register_io_source(source, schema=first.schema)


def require_whole(path: Path, *, remedy: str) -> None:
    """Refuse a file that is missing or damaged. One that has no checksum must at least decode."""
    try:
        data = path.read_bytes()
    except OSError:
        data = b""
    if not data.endswith(_END):
        raise InputError(f"{path} is missing or cut short. {remedy}")
    footer = len(data) - 8 - int.from_bytes(data[-8:-4], "little")
    at = data.rfind(_MARK, max(footer, 0)) + len(_MARK)
    if not (data[at : at + len(_BLANK)] == _checksum(data, at) if at >= len(_MARK) else _decodes(data)):
        raise InputError(f"{path} is damaged. {remedy}")


def _checksum(data: bytes, at: int) -> bytes:
    view = memoryview(data)
    return b"%08x" % zlib.crc32(view[at + len(_BLANK) :], zlib.crc32(view[:at]))


def _decodes(data: bytes) -> bool:
    try:
        with _without_standard_error():
            # In the streaming engine, this decodes every value and holds only a few at a time.
            pl.scan_parquet(data).select(pl.struct(pl.all()).hash().max()).collect(engine="streaming")
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError, ValueError):
        return False
    return True


@contextmanager
def _without_standard_error() -> Iterator[None]:
    """Some damage makes Polars panic, and Rust prints its own report before Python sees the error."""
    with _ONE_AT_A_TIME, Path(os.devnull).open("wb") as nowhere:
        kept = os.dup(2)
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(kept, 2)
            os.close(kept)
