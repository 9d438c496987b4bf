"""The arcs that paths follow, and what they add up to."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from wayfolk.core.arrays import Batch, Floats, Indices, Ints, Keys
from wayfolk.core.kernel import in_place_kernel


class ArcFigures(NamedTuple):
    from_m: Floats
    """Where along its edge each arc starts. The next is where it ends."""
    to_m: Floats
    peak_delay: Floats
    weight: Floats
    marks: Keys


@dataclass(frozen=True)
class Stretches(Batch):
    """The part of each arc that paths cover, as distances along its edge."""

    path: Ints
    arc: Ints
    from_m: Floats
    to_m: Floats


class Courses(NamedTuple):
    """The first three have a row for each path that was found."""

    path: Ints
    arcs: Ints
    """How many it has."""
    ends_m: Floats
    """How far along its first edge it starts, and along its last it ends."""
    arc: Indices

    @classmethod
    def concat(cls, parts: Sequence["Courses"]) -> "Courses":
        return cls(*map(np.concatenate, zip(*parts, strict=True))) if parts[1:] else parts[0]

    def stretches(self, figures: ArcFigures) -> Stretches:
        arc, past = self.arc.astype(np.int64), np.cumsum(self.arcs)
        from_m, to_m = figures.from_m[arc], figures.to_m[arc]
        from_m[past - self.arcs], to_m[past - 1] = self.ends_m.T
        return Stretches(self.path.repeat(self.arcs), arc, from_m, to_m)

    def totals(self, figures: ArcFigures, pace: Floats, paths: int) -> tuple[Floats, Keys]:
        """Return rows of metres, seconds, delay at the peak and seconds eased. Also return the marks met."""
        totals, marks = np.zeros((4, paths)), np.zeros(paths, dtype=np.uint64)
        _add_up(self, figures, pace, totals, marks)
        return totals, marks


@in_place_kernel
def _add_up(courses: Courses, figures: ArcFigures, pace: Floats, totals: Floats, marks: Keys) -> None:
    first = 0
    for row, path in enumerate(courses.path):
        last, met = first + courses.arcs[row] - 1, np.uint64(0)
        all_m = all_s = delay_s = eased_s = 0.0
        for step in range(first, last + 1):
            arc = courses.arc[step]
            from_m = courses.ends_m[row, 0] if step == first else figures.from_m[arc]
            to_m = courses.ends_m[row, 1] if step == last else figures.to_m[arc]
            seconds = abs(to_m - from_m) * pace[arc]
            all_m, all_s, met = all_m + abs(to_m - from_m), all_s + seconds, met | figures.marks[arc]
            delay_s += seconds * figures.peak_delay[arc]
            eased_s += seconds * (1 - figures.weight[arc])
        totals[0, path], totals[1, path], totals[2, path], totals[3, path] = all_m, all_s, delay_s, eased_s
        marks[path], first = met, last + 1
