"""Write large XML files from tables. Any text but Wayfolk's own words must be `escaped`."""

import gzip
from collections.abc import Iterable
from pathlib import Path

import polars as pl

from wayfolk.core.clock import HOUR_S, MINUTE_S
from wayfolk.core.files import writing

SCHEMAS = "http://www.matsim.org/files/dtd"


def write_xml(path: Path, head: str, rows: Iterable[pl.Series], tail: str) -> None:
    """A path that ends in .gz is compressed."""
    with (
        writing(path) as scratch,
        gzip.open(scratch, "wb", 3) if path.suffix == ".gz" else scratch.open("wb") as file,
    ):
        file.write(f'<?xml version="1.0" encoding="UTF-8"?>\n{head}\n'.encode())
        for part in rows:
            file.write("".join(part + "\n").encode())
        file.write(f"{tail}\n".encode())


def escaped(texts: pl.Series) -> pl.Series:
    """Make them fit for an attribute. XML has no way to write a control character."""
    plain = texts.fill_null("").str.replace_all(r"[\x00-\x1f\ufffe\uffff]", " ")
    return plain.str.replace_many(["&", "<", ">", '"'], ["&amp;", "&lt;", "&gt;", "&quot;"])


def clock(seconds: pl.Expr) -> pl.Expr:
    """Write HH:MM:SS, with hours that run past 24."""
    parts = (seconds // HOUR_S, seconds % HOUR_S // MINUTE_S, seconds % MINUTE_S)
    return pl.concat_str((part.cast(pl.String).str.zfill(2) for part in parts), separator=":")
