"""Batches of equally long arrays, and the few operations on grouped rows that NumPy lacks."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.signedinteger[Any]]
Floats = NDArray[np.floating[Any]]
Bools = NDArray[np.bool_]
Keys = NDArray[np.uint64]
Indices = NDArray[np.uint32]
"""For a kernel's inner loops. A signed index is tested at every use, in case it counts from the end."""
Texts = NDArray[np.object_]
Shapes = NDArray[np.object_]
"""Shapely's geometries."""
Arrays = dict[str, NDArray[Any]]
"""What something carries from one day to the next, for a checkpoint."""

NORMAL = 1.96
"""The standard errors in a 95% margin."""


@dataclass(frozen=True)
class Batch:
    """A table as a frozen dataclass: each field is an array with one entry a row."""

    def columns(self) -> dict[str, NDArray[Any]]:
        return dict(vars(self))

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def __getitem__(self, rows: Ints | Bools | slice) -> Self:
        if not isinstance(rows, np.ndarray):
            return type(self)(*[column[rows] for column in vars(self).values()])
        rows = rows.nonzero()[0] if rows.dtype == np.bool_ else rows.astype(np.intp, copy=False)
        return type(self)(*[column.take(rows, axis=0) for column in vars(self).values()])

    def narrowed(self) -> Self:
        """Return it with whole numbers in 32 bits, which is for what is kept all day about everyone."""
        return type(self)(
            *[it.astype(np.int32) if it.dtype == np.int64 else it for it in vars(self).values()]
        )

    @classmethod
    def of_rows(cls, rows: Sequence[Sequence[int]]) -> Self:
        """Make a batch of whole numbers from its rows, of which there may be none."""
        return cls(*np.array(rows, dtype=np.int64).reshape(-1, len(fields(cls))).T)

    @classmethod
    def concat(cls, batches: Sequence[Self]) -> Self:
        return cls(*[np.concatenate([vars(it)[name] for it in batches]) for name in cls.__dataclass_fields__])


def offsets_of(counts: Ints | Bools) -> Ints:
    """Return where each group starts when groups of these sizes lie end to end, and where the last ends."""
    offsets = np.zeros(len(counts) + 1, dtype=np.int64)
    np.add.accumulate(counts, dtype=np.int64, out=offsets[1:])
    return offsets


def group_offsets(group: Ints, groups: int) -> Ints:
    """Return `offsets_of` for rows that are sorted by their group's number."""
    return offsets_of(np.bincount(group, minlength=groups))


def owners(offsets: Ints) -> Ints:
    """Return the group of each row, given `offsets_of` the groups."""
    return np.arange(len(offsets) - 1).repeat(np.diff(offsets))


def spread(starts: Ints, counts: Ints) -> tuple[Ints, Ints]:
    """Return the numbers in each range `start .. start + count`, each beside the index of its range."""
    owner = np.arange(len(counts)).repeat(counts)
    return owner, np.arange(len(owner)) + (starts - offsets_of(counts)[:-1])[owner]


def matches(wanted: Ints, ordered: Ints) -> tuple[Ints, Ints]:
    """Return every pair of a row of `wanted` and a row of `ordered` that hold the same number."""
    first = np.searchsorted(ordered, wanted)
    return spread(first, np.searchsorted(ordered, wanted, side="right") - first)


def is_among(values: Ints, few: Iterable[int]) -> Bools:
    """Do as `np.isin`, which for a few numbers is many times slower."""
    found = np.zeros(values.shape, dtype=np.bool_)
    for it in few:
        found |= values == int(it)
    return found


def count_below(few: Iterable[int], values: Ints) -> Ints:
    """Do as `np.searchsorted`, which for a few numbers is many times slower."""
    count = np.zeros_like(values, dtype=np.int16)
    for it in few:
        count += it < values
    return count


def is_first(group: NDArray[Any]) -> Bools:
    """Mark the first row of each run of equal values."""
    first = np.empty(len(group), dtype=np.bool_)
    first[:1], first[1:] = True, group[1:] != group[:-1]
    return first


def is_last(group: NDArray[Any]) -> Bools:
    """Mark the last row of each run of equal values."""
    return is_first(group[::-1])[::-1].copy()


def rank_within(group: NDArray[Any]) -> Ints:
    """Number the rows of each run of equal values from 0."""
    rows = np.arange(len(group))
    return rows - np.maximum.accumulate(np.where(is_first(group), rows, 0))


def best_within(group: Ints, score: Floats | Ints) -> Ints:
    """Return the row with the highest score in each group, in order of group. The earlier row wins a tie."""
    order = np.argsort(group, kind="stable")
    begins, score = is_first(group[order]), score[order]
    if begins.all():
        return order
    number, starts = np.cumsum(begins) - 1, np.flatnonzero(begins)
    best = np.fmax.reduceat(score, starts)[number]
    rows = np.flatnonzero((score == best) | np.isnan(best))
    return order[rows[is_first(number[rows])]]


def first_of_each(group: Ints, identity: Keys) -> Ints:
    """Return, in their order, the rows that do not repeat an earlier row's group and identity."""
    order = np.lexsort((identity, group))
    return np.sort(order[is_first(group[order]) | is_first(identity[order])])


def first_few(group: Ints, keys: Keys, groups: int, few: int) -> Keys:
    """Return a row for each group with its first few keys, padded with 0. The rows are sorted by group."""
    nth, table = rank_within(group), np.zeros((groups, few), dtype=np.uint64)
    table[group[nth < few], nth[nth < few]] = keys[nth < few]
    return table


def sum_within(group: Ints, values: NDArray[Any], groups: int) -> Floats:
    """Add up the values of each group."""
    return np.bincount(group, weights=values, minlength=groups).astype(np.float64, copy=False)


def least_within(group: Ints, values: NDArray[Any], groups: int) -> Floats:
    """Return the least value of each group, and infinity for a group with no rows."""
    least = np.full(groups, np.inf)
    np.minimum.at(least, group, values.astype(np.float64))
    return least
