"""How far people go for each purpose: a gravity model, whose fall with distance is fitted to the survey.

A place pulls by its size and its nearness, times a factor for its band of distance. The factors are raked
until the city as a whole has the survey's distances. So someone in the centre goes less far than someone on
the edge, and a large place draws from farther than a small one.
"""

from copy import copy
from dataclasses import replace
from functools import lru_cache
from typing import Self

import numpy as np
import polars as pl

from wayfolk.city.land_use.nearby import Seekers, draw_by_band
from wayfolk.city.land_use.places import Places
from wayfolk.core import keyed
from wayfolk.core.arrays import Bools, Floats, Ints, Keys
from wayfolk.core.clock import DayType
from wayfolk.core.settings.calibration import factors_at
from wayfolk.core.vocabulary import Activity
from wayfolk.people.classes import DISTANCES_M
from wayfolk.people.profile import DayProfile

_MOST_CANDIDATES = 5000
_SAMPLED_HOMES = 600
_NEAR_WORK = 0.2
"""The share of the sampled stops that may lie near work as well as near home."""
_RAKING_ROUNDS = 30
_MOST_CORRECTION, _NEVER_SEEN = 30.0, 1e-6


class Reach:
    """`lengths` are a calibration's factors by distance."""

    def __init__(
        self, places: Places, profile: DayProfile, edges_m: Floats, lengths: dict[int, float]
    ) -> None:
        self.places, self.profile = places, profile
        self.edges_m = edges_m
        """Where the bands begin, as the crow flies."""
        self.calibrated = factors_at(np.array(DISTANCES_M.edges), lengths)
        alike = hash(places.table.hash_rows().to_numpy().tobytes()), *edges_m
        self._factors = _factors_for(*alike, profile.distance_m.model_dump_json())
        self._pools: dict[Activity, tuple[Ints, Floats]] = {}
        self._before: Reach | None = None

    def candidates(self, activity: Activity) -> tuple[Ints, Floats]:
        """Return places and their sizes. Where there are very many, a sample by size stands for them."""
        if activity not in self._pools:
            self._pools[activity] = self._candidates(activity)
        return self._pools[activity]

    def with_places(self, places: Places) -> Self:
        """Add places after the last. They draw people from the others, whose pull stays as it was."""
        other = copy(self)
        other.places, other._pools, other._before = places, {}, self
        return other

    def shares(self, activity: Activity, purpose: pl.Series, occupation: pl.Series, pull: Floats) -> Floats:
        """Return each seeker's share for each band, given the pull of all that lies in it."""
        given = self.profile.distance_m.matrix([purpose, occupation], len(purpose), DISTANCES_M.labels)
        return self._shares(given, self._raked(activity.label, *self.candidates(activity)), pull)

    def draw_for_good(self, purpose: str, pool: Ints, size: Floats, seekers: Seekers) -> Ints:
        """Return a place from the pool for each person, or -1. The purpose may be as "education/pupil"."""
        winners, pull = draw_by_band(seekers, self.places, pool, size, self.edges_m)
        total = self._shares(self._given(purpose), self._raked(purpose, pool, size), pull).cumsum(axis=1)
        band = (total > keyed.uniform(keyed.key(seekers.key, "band"))[:, None] * total[:, -1:]).argmax(axis=1)
        return winners[np.arange(len(seekers)), band]

    def _given(self, purpose: str) -> Floats:
        return self.profile.distance_m.matrix([purpose], 1, DISTANCES_M.labels)[0]

    def _shares(self, given: Floats, factors: Floats, pull: Floats) -> Floats:
        return _as_shares((given + _NEVER_SEEN) * factors * self.calibrated * pull)

    def _raked(self, purpose: str, pool: Ints, size: Floats) -> Floats:
        if self._before:
            is_old = pool < len(self._before.places)
            return self._before._raked(purpose, pool[is_old], size[is_old])
        if (key := (purpose, hash(pool.tobytes()))) not in self._factors:
            self._factors[key] = self._rake(purpose, pool, size)
        return self._factors[key]

    def _candidates(self, activity: Activity) -> tuple[Ints, Floats]:
        rows, size = self.places.pull(activity)
        if self._before:
            (old, its_size), is_new = self._before.candidates(activity), rows >= len(self._before.places)
            return np.append(old, rows[is_new]), np.append(its_size, size[is_new])
        on_map = size[~(is_outside := self.places.assumed_outside[rows])]
        chance = np.where(
            is_outside | (len(on_map) <= _MOST_CANDIDATES), 1, size * _MOST_CANDIDATES / on_map.sum()
        )
        kept = keyed.uniform(keyed.key(self.places.identity[rows])) < chance
        return rows[kept], size[kept] / chance[kept].clip(max=1)

    def _on_the_map(self, activity: Activity, keys: Keys) -> Ints:
        rows, size = self.places.pull(activity)
        return rows[keyed.pick(keys, size * ~self.places.outside[rows])]

    def _rake(self, purpose: str, pool: Ints, size: Floats) -> Floats:
        keys = keyed.key("reach", np.arange(_SAMPLED_HOMES))
        home, work = (
            self._on_the_map(it, keyed.key(keys, it.label)) for it in (Activity.HOME, Activity.WORK)
        )
        by_work = round(_NEAR_WORK * _SAMPLED_HOMES) * (not purpose.startswith("education"))
        seekers = replace(Seekers.around(home, keys), after=np.append(work[:by_work], home[by_work:]))
        _, pull = draw_by_band(seekers, self.places, pool, size, self.edges_m)
        given, is_offered = self._given(purpose) + _NEVER_SEEN, pull.max(axis=0) > 0
        # A band that nobody in the sample has may still be all that somebody else has.
        usual = np.where(is_offered, pull.mean(axis=0), pull.mean() + 1e-300)
        wanted, correction = folded(given, is_offered), np.ones(len(given))
        for _ in range(_RAKING_ROUNDS):
            made = _as_shares(given * correction * pull / usual).mean(axis=0)
            correction *= np.divide(wanted, made, out=np.ones(len(made)), where=made > 0)
            correction = correction.clip(1 / _MOST_CORRECTION, _MOST_CORRECTION)
        return correction / usual


def everyday_of(reach: dict[DayType, Reach]) -> Reach:
    """Return the one by which work and school are found. A profile may have only one type of day."""
    return reach.get("weekday") or reach["weekend"]


@lru_cache(8)
def _factors_for(*alike: object) -> dict[tuple[str, int], Floats]:
    """Runs with other seeds or sizes rake the same places, so they fill in one table."""
    return {}


def folded(shares: Floats, is_offered: Bools) -> Floats:
    """Give the share of each band that has no place to the nearest band that has one."""
    bands = np.arange(len(shares))
    nearest = np.where(is_offered, np.abs(bands - bands[:, None] + 0.1), np.inf).argmin(axis=1)
    return np.bincount(nearest, shares, len(shares)) / shares.sum()


def _as_shares(weights: Floats) -> Floats:
    return weights / weights.sum(axis=1, keepdims=True).clip(min=1e-300)
