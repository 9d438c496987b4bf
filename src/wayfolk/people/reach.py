"""How far people go for each purpose: the survey's bands of distance, fitted to what the city offers."""

from functools import lru_cache

import numpy as np
import polars as pl

from wayfolk.city.land_use.nearby import Seekers, draw_by_band
from wayfolk.city.land_use.places import Places
from wayfolk.core import keyed
from wayfolk.core.arrays import Bools, Floats, Ints, Keys, sum_within
from wayfolk.core.geo import crow_m
from wayfolk.core.vocabulary import Activity
from wayfolk.people.classes import DISTANCES_M
from wayfolk.people.profile import DayProfile

_MOST_CANDIDATES = 5000
_SAMPLED_HOMES = 600
_RAKING_ROUNDS = 20
_MOST_CORRECTION = 4.0
_PATCH_M = 1000.0


class Reach:
    """`outside_attraction` is how strongly all that is assumed beyond the map draws, against all on it."""

    def __init__(
        self, places: Places, profile: DayProfile, edges_m: Floats, *, outside_attraction: float
    ) -> None:
        self.places, self.profile, self._outside_attraction = places, profile, outside_attraction
        self.edges_m = edges_m
        """Where the bands begin, as the crow flies."""
        homes = places.serving(Activity.HOME)
        self._homes = homes[
            keyed.pick(keyed.key("reach", np.arange(_SAMPLED_HOMES)), places.size(Activity.HOME)[homes])
        ]
        alike = hash(places.table.hash_rows().to_numpy().tobytes()), *edges_m, outside_attraction
        self._factors = _factors_for(*alike, profile.distance_m.model_dump_json())
        self._pools: dict[Activity, tuple[Ints, Floats]] = {}

    def candidates(self, activity: Activity) -> tuple[Ints, Floats]:
        if activity not in self._pools:
            self._pools[activity] = self._candidates(activity)
        return self._pools[activity]

    def _corrections(self, activity: Activity) -> Floats:
        if activity not in self._factors:
            self._factors[activity] = self._rake(activity)
        return self._factors[activity]

    def shares(
        self, activity: Activity, purpose: pl.Series, occupation: pl.Series, is_offered: Bools
    ) -> Floats:
        """Return each seeker's share for each band, given the bands in which they have a place."""
        shares = self.profile.distance_m.matrix([purpose, occupation], len(purpose), DISTANCES_M.labels)
        return _folded(shares * self._corrections(activity), is_offered)

    def draw_for_good(
        self, activity: Activity, pool: Ints, size: Floats, origin: Ints, occupation: pl.Series, keys: Keys
    ) -> Ints:
        """Return a place from the pool for each person, at a distance like the survey's, or -1."""
        winners = draw_by_band(Seekers.around(origin, keys), self.places, pool, size, self.edges_m)
        purpose = pl.repeat(activity.label, len(origin), eager=True)
        total = self.shares(activity, purpose, occupation, winners >= 0).cumsum(axis=1)
        band = (total > keyed.uniform(keyed.key(keys, "band"))[:, None] * total[:, -1:]).argmax(axis=1)
        return winners[np.arange(len(origin)), band]

    def _candidates(self, activity: Activity) -> tuple[Ints, Floats]:
        """Return places and their sizes. Where there are very many, a sample by size stands for them."""
        places = self.places
        rows = places.serving(activity)
        is_assumed, size = places.assumed_outside[rows], places.size(activity)[rows].astype(np.float64)
        size[is_assumed] = self._outside_attraction * size[~is_assumed].sum() / max(is_assumed.sum(), 1)
        chance = np.where(is_assumed, 1, (size * _MOST_CANDIDATES / size[~is_assumed].sum()).clip(max=1))
        chance = chance if len(rows) > _MOST_CANDIDATES and activity != Activity.WORK else np.ones(len(rows))
        kept = (keyed.uniform(keyed.key(places.identity[rows])) < chance) & (size > 0)
        rows, size = rows[kept], size[kept] / chance[kept]
        return rows, self._filling_each_zone(rows, size) if activity == Activity.WORK else size

    def _rake(self, activity: Activity) -> Floats:
        """Return a factor for each band, so that those who have such a place make up for those who do not."""
        seekers = Seekers.around(self._homes, keyed.key("reach", np.arange(_SAMPLED_HOMES)))
        rows = self.places.serving(activity) if activity == Activity.WORK else self.candidates(activity)[0]
        rows = rows[~self.places.assumed_outside[rows] | (self._outside_attraction > 0)]
        is_offered = draw_by_band(seekers, self.places, rows, np.ones(len(rows)), self.edges_m) >= 0
        wanted = self.profile.distance_m.matrix([activity.label], 1, DISTANCES_M.labels)[0]
        factor = np.ones(len(wanted))
        for _ in range(_RAKING_ROUNDS):
            made = _folded(np.tile(wanted * factor, (_SAMPLED_HOMES, 1)), is_offered).mean(axis=0)
            factor = (factor * np.divide(wanted, made, out=np.ones(len(made)), where=made > 0)).clip(
                1 / _MOST_CORRECTION, _MOST_CORRECTION
            )
        return factor

    def _filling_each_zone(self, rows: Ints, jobs: Floats) -> Floats:
        """Reweigh workplaces so that each zone gets workers by its jobs, however near people live to it."""
        places = self.places
        in_zone = places.zone[rows] >= 0
        if not in_zone.any():
            return jobs
        patch = keyed.key(places.zone[rows], *(places.xyz[rows] // _PATCH_M).astype(np.int64).T)
        _, sample, group = np.unique(patch, return_index=True, return_inverse=True)
        wanted, counts = sum_within(group, jobs, len(sample)), in_zone[sample]
        apart_m = crow_m(places.xyz[self._homes, None], places.xyz[rows[sample]])
        cell = (
            np.searchsorted(self.edges_m, apart_m, side="right")
            - 1
            + len(self.edges_m) * np.arange(_SAMPLED_HOMES)[:, None]
        )
        shares = np.tile(self.profile.distance_m.matrix(["work"], 1, DISTANCES_M.labels), (_SAMPLED_HOMES, 1))
        size, shares = wanted, shares * self._corrections(Activity.WORK)
        for _ in range(_RAKING_ROUNDS):
            mass = sum_within(cell.ravel(), np.tile(size, _SAMPLED_HOMES), shares.size).reshape(shares.shape)
            workers = size * (_folded(shares, mass > 0) / mass.clip(min=1e-9)).ravel()[cell].sum(axis=0)
            fill = workers / wanted / (workers[counts].sum() / wanted[counts].sum())
            size = np.where(counts, size / fill.clip(min=1e-3), size).clip(wanted / 20, wanted * 20)
        return jobs * (size / wanted)[group]


@lru_cache(8)
def _factors_for(*alike: object) -> dict[Activity, Floats]:
    """Runs with other seeds or sizes rake the same places, so they fill in one table."""
    return {}


def _folded(shares: Floats, is_offered: Bools) -> Floats:
    """Give the share of each band that has no place to the nearest band that has one, and sum to 1."""
    bands = np.arange(shares.shape[1])
    folded = np.zeros_like(shares)
    for band in bands:
        apart = np.where(is_offered, np.abs(bands - band + 0.1), np.inf)
        folded[np.arange(len(shares)), apart.argmin(axis=1)] += shares[:, band]
    return folded * is_offered / shares.sum(axis=1, keepdims=True)
