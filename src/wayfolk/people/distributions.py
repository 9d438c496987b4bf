"""The two kinds of table in a profile: shares of labels, and quantiles of a number, each given a context.

A context is a path such as "weekday/work/full_time". Where a survey has too few respondents for one, its
last part is dropped until there are enough, so that sparse groups borrow from larger ones. Likewise, labels
that too few respondents gave are pooled, and the pool is shared out as in the larger group (Katz's back-off).
"""

from collections.abc import Iterator, Sequence
from typing import Annotated, Generic, Self, TypeVar

import numpy as np
import polars as pl
from pydantic import Field, RootModel

from wayfolk.core import keyed
from wayfolk.core.arrays import Floats, Ints, Keys
from wayfolk.core.errors import InputError

LEAST_RESPONDENTS = 10
"""No published figure rests on fewer people."""

_LEAST_FOR_A_CONTEXT = 30
_POOLED = "*"
_LEVELS = (np.arange(20) + 0.5) / 20

Cell = TypeVar("Cell")
Respondents = Annotated[int, Field(ge=LEAST_RESPONDENTS)]
Context = Sequence[pl.Series | str]
"""The parts of each row's context. A string is the same for all rows."""


class _Table(RootModel[dict[str, Cell]], Generic[Cell]):
    def at(self, path: str) -> Cell:
        return self.root[self._known_part(path)]

    def _known_part(self, path: str) -> str:
        """Return the longest beginning of a path that has a cell."""
        while path not in self.root:
            if not path:
                raise InputError("The profile lacks a table that it needs. Make it again with `wayfolk fit`.")
            path = path.rpartition("/")[0]
        return path

    def each(self, context: Context, rows: int) -> Iterator[tuple[Cell, Ints]]:
        """Yield each cell that the rows' contexts lead to, with those rows."""
        parts = [pl.lit(part) for part in context] or [pl.lit("")]
        paths = pl.DataFrame({"row": np.arange(rows)}).with_columns(path=pl.concat_str(parts, separator="/"))
        for path, members in paths.group_by("path", maintain_order=True).all().iter_rows():
            yield self.at(path), np.array(members)


class Shares(_Table[dict[str, tuple[Annotated[float, Field(gt=0)], Respondents]]]):
    """For each context and label: its share, and the number of respondents behind that."""

    @classmethod
    def fit(cls, rows: pl.DataFrame, context: Sequence[str], label: str) -> Self:
        """`rows` also has `respondent` and `weight`."""
        table = {}
        for path, group in _contexts(rows.drop_nulls(label), context):
            is_common = pl.col("respondent").n_unique().over(label) >= LEAST_RESPONDENTS
            cells = (
                group.group_by(pl.when(is_common).then(label).otherwise(pl.lit(_POOLED)))
                .agg(pl.col("weight").sort().sum(), pl.col("respondent").n_unique())
                .filter(pl.col("respondent") >= LEAST_RESPONDENTS, (pl.col(label) != _POOLED) | ("/" in path))
                .sort(label)
            )
            if total := float(cells["weight"].sum()):
                table[path] = {
                    name: (float(f"{weight / total:.4g}"), count) for name, weight, count in cells.rows()
                }
        return cls(table)

    def at(self, path: str) -> dict[str, tuple[float, int]]:
        path = self._known_part(path)
        cell = dict(self.root[path])
        if (pooled := cell.pop(_POOLED, None)) and path:
            others = {
                label: its for label, its in self.at(path.rpartition("/")[0]).items() if label not in cell
            }
            total = sum(share for share, _ in others.values())
            cell |= {label: (pooled[0] * share / total, count) for label, (share, count) in others.items()}
        return dict(sorted(cell.items()))

    def draw(self, context: Context, keys: Keys) -> pl.Series:
        labels: list[str] = []
        drawn = np.zeros(len(keys), dtype=np.int64)
        for cell, rows in self.each(context, len(keys)):
            drawn[rows] = len(labels) + keyed.pick(
                keys[rows], np.array([share for share, _ in cell.values()])
            )
            labels.extend(cell)
        return pl.Series(labels, dtype=pl.String).gather(drawn)

    def matrix(self, context: Context, rows: int, labels: Sequence[str]) -> Floats:
        """Return the share of each of `labels` for each row."""
        shares = np.zeros((rows, len(labels)))
        for cell, members in self.each(context, rows):
            shares[members] = [cell[label][0] if label in cell else 0.0 for label in labels]
        return shares


class Quantiles(
    _Table[tuple[Annotated[list[int], Field(min_length=len(_LEVELS), max_length=len(_LEVELS))], Respondents]]
):
    """For each context: the values at 2.5%, 7.5% and so on to 97.5%, and the number of respondents."""

    @classmethod
    def fit(cls, rows: pl.DataFrame, context: Sequence[str], value: str) -> Self:
        table = {}
        for path, group in _contexts(rows.drop_nulls(value), context):
            values = np.quantile(
                group[value].to_numpy(), _LEVELS, weights=group["weight"].to_numpy(), method="inverted_cdf"
            )
            table[path] = (values.astype(np.int64).tolist(), group["respondent"].n_unique())
        return cls(table)

    def draw(self, context: Context, keys: Keys, *, at_least: Ints | int = 0) -> Ints:
        """Draw one of the values that are at least so large, or else return that bound."""
        values = np.full(len(keys), at_least, dtype=np.int64)
        for (quantiles, _), rows in self.each(context, len(keys)):
            low = np.searchsorted(quantiles, values[rows])
            level = low + (keyed.uniform(keys[rows]) * (len(quantiles) - low)).astype(np.int64)
            values[rows] = np.maximum(np.take(quantiles, level, mode="clip"), values[rows])
        return values


def _contexts(rows: pl.DataFrame, context: Sequence[str]) -> Iterator[tuple[str, pl.DataFrame]]:
    """Yield every beginning of a context that has enough respondents, with its rows."""
    if rows["respondent"].n_unique() >= LEAST_RESPONDENTS:
        yield "", rows
    for depth in range(1, len(context) + 1):
        groups = rows.drop_nulls(context[:depth]).partition_by(context[:depth], as_dict=True)
        for parts, group in sorted(groups.items()):
            if group["respondent"].n_unique() >= _LEAST_FOR_A_CONTEXT:
                yield "/".join(parts), group
