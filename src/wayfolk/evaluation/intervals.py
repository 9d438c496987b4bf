"""95% intervals, which take households or seeds as the units of the sample."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import stdtrit

from wayfolk.core.arrays import NORMAL, Floats

_ROUNDING = 1e-9


@dataclass(frozen=True)
class Difference:
    base: float
    other: float
    change: float
    margin: float
    """The change lies within this much either way."""

    @property
    def is_clear(self) -> bool:
        return is_beyond(self.change, self.margin, size=self.base)


def is_beyond(change: float, margin: float, *, size: float = 1.0) -> bool:
    """Sums of the same numbers in another order differ by a trace of their `size`, which is no change."""
    return abs(change) > margin + _ROUNDING * max(abs(size), 1)


def difference_of(
    households: pl.DataFrame, top: str, bottom: str, *, is_paired: bool, scale: float = 1.0
) -> Difference:
    """Compare a ratio of totals. `households` has `seed`, and each named column for the base and as `_other`.

    Over several seeds, the margin is the wider of that between households and that between seeds.
    """
    (base, base_part), (other, other_part) = (
        _ratio(households, top + side, bottom + side) for side in ("", "_other")
    )
    square = ((other_part - base_part) ** 2).sum() if is_paired else (base_part**2 + other_part**2).sum()
    margin = NORMAL * np.sqrt(square * households.height / max(households.height - 1, 1))
    if len(seeds := households.partition_by("seed")) > 1:
        changes = [
            _ratio(its, f"{top}_other", f"{bottom}_other")[0] - _ratio(its, top, bottom)[0] for its in seeds
        ]
        margin = max(margin, stdtrit(len(seeds) - 1, 0.975) * np.std(changes, ddof=1) / np.sqrt(len(seeds)))
    return Difference(*(float(scale * value) for value in (base, other, other - base, margin)))


def jackknife_margin(less_one: Sequence[float | None]) -> float | None:
    """Take a figure as it is without each seed in turn. For a mean, this gives Student's interval."""
    if (count := len(less_one)) < 2 or None in less_one:
        return None
    return float(stdtrit(count - 1, 0.975) * np.sqrt((count - 1) * np.var(np.array(less_one))))


def _ratio(households: pl.DataFrame, top: str, bottom: str) -> tuple[float, Floats]:
    """Return the ratio, and each household's part in its error, to first order."""
    tops, bottoms = (households[name].cast(pl.Float64).to_numpy() for name in (top, bottom))
    total = max(bottoms.sum(), 1e-12)
    return tops.sum() / total, (tops - tops.sum() / total * bottoms) / total
