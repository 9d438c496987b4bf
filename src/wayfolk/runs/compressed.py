"""Tables about people, kept compressed while they wait to be written. That takes a tenth of the memory."""

import io
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import polars as pl

from wayfolk.core.arrays import Ints


class Compressed(NamedTuple):
    parquet: bytes
    first_id: int
    last_id: int

    @classmethod
    def of(cls, table: pl.DataFrame) -> Self:
        content, ids = io.BytesIO(), table["person_id"].to_numpy()
        table.sort("person_id", maintain_order=True).write_parquet(
            content, compression_level=1, row_group_size=50_000
        )
        return cls(content.getvalue(), int(ids.min(initial=2**62)), int(ids.max(initial=0)))


def by_person(tables: Sequence[Compressed], cuts: Ints) -> Iterator[pl.DataFrame]:
    """Yield their rows from each cut to the next, by person and then in order."""
    for first_id, end_id in itertools.pairwise(cuts.tolist()):
        its = [it for it in tables if it.first_id < end_id and it.last_id >= first_id] or tables[:1]
        rows = pl.scan_parquet([it.parquet for it in its]).filter(
            pl.col("person_id").is_between(first_id, end_id - 1)
        )
        yield rows.sort("person_id", maintain_order=True).collect()
