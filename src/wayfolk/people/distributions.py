"""The two kinds of table in a profile: shares of labels, and quantiles of a number, each given a context.

A context is a path such as "weekday/work/full_time". Where a survey has too few respondents for one, its
last part is dropped until there are enough, so that sparse groups borrow from larger ones. Likewise, labels
that too few respondents gave are pooled, and the pool is shared out as in the larger group (Katz's back-off).
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Generic, Self, TypeVar

import numpy as np
import polars as pl
from pydantic import Field, RootModel

from wayfolk.core import keyed
from wayfolk.core.arrays import Floats, Ints, Keys
from wayfolk.core.errors import InputError
from wayfolk.core.kernel import in_place_kernel
from wayfolk.core.keyed import uniform

LEAST_RESPONDENTS = 10
"""No published figure rests on fewer people."""

_LEAST_FOR_A_CONTEXT = 30
_FEW_ROWS = 2000
"""Python goes through so many in the time that Polars takes to begin."""
_POOLED = "*"
_LEVELS = (np.arange(20) + 0.5) / 20

Cell = TypeVar("Cell")
Respondents = Annotated[int, Field(ge=LEAST_RESPONDENTS)]


@dataclass(frozen=True)
class Coded:
    """A column of labels, as each row's index into a few."""

    labels: Sequence[str]
    code: Ints

    @classmethod
    def of(cls, column: pl.Series) -> Self:
        if len(column) > _FEW_ROWS and not column.has_nulls():
            labels = (column := column.cast(pl.String)).unique()
            code = column.cast(pl.Enum(labels)).to_physical().to_numpy()
            return cls(labels.to_list(), code.astype(np.int64))
        numbers: dict[object, int] = {}
        codes = [numbers.setdefault(it, len(numbers)) for it in column.to_list()]
        return cls([str(it) for it in numbers], np.array(codes, dtype=np.int64))

    def __getitem__(self, rows: Ints) -> Self:
        return type(self)(self.labels, self.code[rows])


Context = Sequence[Coded | pl.Series | str]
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

    def cells(self, context: Context, rows: int) -> tuple[list[Cell], Ints]:
        """Return the cells that the rows' contexts lead to, and each row's index among them."""
        if not rows:
            return [], np.zeros(0, dtype=np.int64)
        parts = [_coded(part, rows) for part in context or [""]]
        shape = [len(part.labels) for part in parts]
        kind = sum(part.code * math.prod(shape[n + 1 :]) for n, part in enumerate(parts))
        kinds = np.flatnonzero(is_met := np.bincount(np.ravel(kind)) > 0)
        codes = zip(parts, np.unravel_index(kinds, shape), strict=True)
        paths = zip(*([part.labels[it] for it in code.tolist()] for part, code in codes), strict=True)
        return [self.at("/".join(path)) for path in paths], (np.cumsum(is_met) - 1)[kind]


def _coded(part: Coded | pl.Series | str, rows: int) -> Coded:
    if isinstance(part, str):
        return Coded([part], np.zeros(rows, dtype=np.int64))
    return part if isinstance(part, Coded) else Coded.of(part)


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
        cells, which = self.cells(context, len(keys))
        members = np.split(np.argsort(which), np.cumsum(np.bincount(which)))
        for cell, rows in zip(cells, members, strict=False):
            drawn[rows] = len(labels) + keyed.pick(
                keys[rows], np.array([share for share, _ in cell.values()])
            )
            labels.extend(cell)
        return pl.Series(labels, dtype=pl.String).gather(drawn)

    def matrix(self, context: Context, rows: int, labels: Sequence[str]) -> Floats:
        """Return the share of each of `labels` for each row."""
        cells, which = self.cells(context, rows)
        shares = [[cell[label][0] if label in cell else 0.0 for label in labels] for cell in cells]
        return np.reshape(shares, (len(cells), len(labels)))[which]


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
        if not len(keys):
            return np.zeros(keys.shape, dtype=np.int64)
        cells, which = self.cells(context, len(keys))
        table = np.array([quantiles for quantiles, _ in cells], dtype=np.int64)
        drawn, cell = np.full(keys.shape, at_least, dtype=np.int64), np.full(keys.shape, which)
        _draw_at_least(table, cell.ravel(), keys.ravel(), drawn.ravel())
        return drawn


@in_place_kernel
def _draw_at_least(table: Ints, cell: Ints, keys: Keys, least: Ints) -> None:
    """Put each draw in the place of its bound."""
    levels = table.shape[1]
    for i in range(len(keys)):
        low = 0
        for level in range(levels):
            low += table[cell[i], level] < least[i]
        level = low + int(uniform(keys[i]) * (levels - low))
        least[i] = max(least[i], table[cell[i], min(level, levels - 1)])


def _contexts(rows: pl.DataFrame, context: Sequence[str]) -> Iterator[tuple[str, pl.DataFrame]]:
    """Yield every beginning of a context that has enough respondents, with its rows."""
    if rows["respondent"].n_unique() >= LEAST_RESPONDENTS:
        yield "", rows
    for depth in range(1, len(context) + 1):
        groups = rows.drop_nulls(context[:depth]).partition_by(context[:depth], as_dict=True)
        for parts, group in sorted(groups.items()):
            if group["respondent"].n_unique() >= _LEAST_FOR_A_CONTEXT:
                yield "/".join(parts), group
