"""Draw a place in each band of distance by its pull, which is its size over the square of its distance."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from wayfolk.city.land_use.hours import OpenHours
from wayfolk.city.land_use.places import Places
from wayfolk.core import keyed
from wayfolk.core.arrays import Batch, Floats, Indices, Ints, Keys
from wayfolk.core.clock import DAY_END_S
from wayfolk.core.kernel import kernel, subroutine
from wayfolk.core.keyed import mix, uniform

SAME_DOOR_M = 30.0
_NEXT_DOOR_M = 150.0
"""Nearer than this, a place gains little from being nearer still."""


@dataclass(frozen=True)
class Seekers(Batch):
    """People who look for a place between two others. Distance counts from the nearer of the two."""

    key: Keys
    before: Ints
    after: Ints
    home: Ints
    from_s: Ints
    until_s: Ints
    """The place must be open between these times."""

    @classmethod
    def around(cls, origin: Ints, key: Keys) -> Self:
        """People who look from one place, at no particular time."""
        return cls(key, origin, origin, origin, np.zeros_like(origin), np.zeros_like(origin))


def draw_by_band(
    seekers: Seekers,
    places: Places,
    candidates: Ints,
    size: Floats,
    edges_m: Floats,
    hours: OpenHours | None = None,
) -> tuple[Ints, Floats]:
    """Return for each seeker and band a place, or -1 where none is open, and the pull of all, open or not.

    Candidates race with draws keyed by their identity, so closing one changes nothing for a seeker whose
    winner it was not.
    """
    if hours is None:
        opens_s, closes_s = (
            np.zeros((len(candidates), 1), dtype=np.int64),
            np.full((len(candidates), 1), 2 * DAY_END_S),
        )
    else:
        opens_s, closes_s = hours.opens_s[hours.rule[candidates]], hours.closes_s[hours.rule[candidates]]
    ends = np.hstack([places.xyz[seekers.before], places.xyz[seekers.after]])
    wants = np.column_stack([seekers.home, seekers.from_s, seekers.until_s])
    runners = (
        candidates,
        places.identity[candidates],
        places.xyz[candidates].T.copy(),
        size.astype(np.float64),
    )
    winners = np.full((len(seekers), len(edges_m)), -1, dtype=np.int64)
    totals = np.zeros(winners.shape)
    _race(keyed.key(seekers.key), ends, wants, *runners, opens_s, closes_s, edges_m**2, winners, totals)
    return winners, totals


@kernel
def _race(
    keys: Keys,
    ends: Floats,
    wants: Ints,
    candidates: Ints,
    identity: Keys,
    xyz: Floats,
    size: Floats,
    opens_s: Ints,
    closes_s: Ints,
    edges_m2: Floats,
    winners: Ints,
    totals: Floats,
) -> None:
    """Each candidate finishes after an exponential time whose rate is its pull. The first in a band wins."""
    best, bands = np.empty(len(edges_m2)), np.empty(len(size), np.uint32)
    pulls, draws = np.empty(len(size)), np.empty(len(size))
    for seeker in range(len(keys)):
        _measure(ends[seeker], xyz, size, edges_m2, bands, pulls)
        key, (home, from_s, until_s), total = keys[seeker], wants[seeker], totals[seeker]
        for band in range(len(best)):
            best[band] = np.inf
        for i in range(len(candidates)):
            draws[i], pulls[i] = uniform(mix(key, identity[i])), pulls[i] * (candidates[i] != home)
        for i in range(len(candidates)):
            band, pull = bands[i], pulls[i]
            total[band] += pull
            if (1 - draws[i] >= best[band] * pull) | (pull == 0):  # -log(draw) is no less, and much dearer.
                continue
            is_open = False
            for spell in range(opens_s.shape[1]):
                is_open |= (opens_s[i, spell] <= from_s) & (until_s <= closes_s[i, spell])
            time = -np.log(draws[i]) / pull if is_open else np.inf
            if time < best[band]:
                best[band], winners[seeker, band] = time, candidates[i]


@subroutine
def _measure(
    ends: Floats, xyz: Floats, size: Floats, edges_m2: Floats, bands: Indices, pulls: Floats
) -> None:
    """Set each candidate's band and pull. The loops are kept simple, so that they take several at a time."""
    x, y, z, to_x, to_y, to_z = ends
    for i in range(len(size)):
        before_m2 = (xyz[0, i] - x) ** 2 + (xyz[1, i] - y) ** 2 + (xyz[2, i] - z) ** 2
        after_m2 = (xyz[0, i] - to_x) ** 2 + (xyz[1, i] - to_y) ** 2 + (xyz[2, i] - to_z) ** 2
        pulls[i], bands[i] = min(before_m2, after_m2), 0
    for edge_m2 in edges_m2[1:]:
        for i in range(len(size)):
            bands[i] += pulls[i] >= edge_m2
    for i in range(len(size)):
        pulls[i] = size[i] / (pulls[i] + _NEXT_DOOR_M**2) * (pulls[i] > SAME_DOOR_M**2)
