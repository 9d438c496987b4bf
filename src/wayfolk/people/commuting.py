"""Who works where: a gravity model on driving times, balanced so that every part of the map fills its jobs.

It works between cells of places. Settlements beyond the map both offer jobs and send their own people in,
so jobs by a motorway on the map's edge go more often to those from elsewhere.
"""

import hashlib
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl
from scipy.spatial.distance import cdist

from wayfolk.city.city import City
from wayfolk.city.land_use.cells import divide
from wayfolk.city.land_use.places import Places
from wayfolk.city.streets.skims import Skim, driving_skim
from wayfolk.core import keyed
from wayfolk.core.arrays import (
    Bools,
    Floats,
    Ints,
    Keys,
    best_within,
    group_offsets,
    is_first,
    rank_within,
    sum_within,
)
from wayfolk.core.cache import cached
from wayfolk.core.clock import MINUTE_S
from wayfolk.core.geo import crow_m
from wayfolk.core.settings.calibration import factors_at
from wayfolk.core.vocabulary import Activity, Occupation
from wayfolk.people.classes import DISTANCES_M
from wayfolk.people.reach import Reach, folded

_CELLS_ON_THE_MAP, _CELLS_BEYOND = 400, 400
_CELLS_A_DISTRICT = 16
_GETTING_GOING_S, _FALL_WITH_TIME = 2 * MINUTE_S, 1.5
"""A job's pull falls with this power of the drive to it, plus the time that any commute takes."""
_TRUST_IN_THE_SURVEY = 0.5
"""The share of the way that lengths are moved towards the survey's, which was made in another city."""
_LONG_M = 5000
"""Shorter commutes count as one class there, since how short they are depends on the city's own layout."""
_ROUNDS = 20


@dataclass(frozen=True)
class Commuting:
    cell: Ints
    """By place, as are the next two. Those are shares of all on the map."""
    people: Floats
    jobs: Floats
    middle: Ints
    """By cell, as is the next: the place nearest to its middle."""
    is_outside: Bools
    apart_m: Floats
    """From cell to cell, in a straight line. The next two also have a row for each home's cell."""
    band: Ints
    pull: Floats
    by_occupation: dict[str, list[float]]
    """Factors on each band, since those who work part time stay nearer home."""

    @classmethod
    def of(cls, city: City, reach: Reach) -> Self:
        places = hashlib.sha256(reach.places.table.hash_rows().to_numpy().tobytes()).hexdigest()
        lengths = reach.edges_m.tolist(), reach.profile.distance_m.model_dump_json()
        return cached(
            cls, (city.map_sha256, city.feed_sha256, places, lengths), lambda: cls._fit(city, reach)
        )

    @classmethod
    def _fit(cls, city: City, reach: Reach) -> Self:
        places, table = reach.places, reach.profile.distance_m
        people, jobs = (_shares_of_the_map(places, it) for it in (Activity.HOME, Activity.WORK))
        people = np.where(places.assumed_outside, places.size(Activity.HOME), people)
        cell, middle, spread_m = _cells(places, people + jobs)
        points, is_outside = places.position(middle), places.outside[middle]
        # A settlement is a point, but one with as many people as the map is as wide.
        map_m = np.sqrt(
            np.cov(places.xyz[~places.outside].T, aweights=people[~places.outside], bias=True).trace()
        )
        spread_m = np.maximum(spread_m, map_m * np.sqrt(sum_within(cell, people, len(middle))) * is_outside)
        recipe = city.map_sha256, int(keyed.of_floats(*points.T).sum()), int(is_outside.sum())
        seconds = cached(Skim, recipe, lambda: driving_skim(city.streets, points, is_outside)).seconds
        apart_m = np.hypot(
            cdist(places.xyz[middle], places.xyz[middle]), np.hypot(spread_m, spread_m[:, None])
        )
        seconds = np.maximum(seconds, apart_m / 30) + np.diag(apart_m.diagonal() / 6)
        band = np.searchsorted(reach.edges_m, apart_m, side="right") - 1

        overall = table.matrix(["work"], 1, DISTANCES_M.labels)[0] + 1e-3
        by_occupation = {
            path.partition("/")[2]: (
                (table.matrix([path], 1, DISTANCES_M.labels)[0] + 1e-3) / overall
            ).tolist()
            for path in table.root
            if path.startswith("work/")
        }
        pull = sum_within(cell, jobs, len(middle)) * (seconds + _GETTING_GOING_S) ** -_FALL_WITH_TIME
        return cls(cell, people, jobs, middle, is_outside, apart_m, band, pull, by_occupation)._balanced(
            overall
        )

    @property
    def shares(self) -> Floats:
        """For those who live in each cell, the share that works in each."""
        return self.pull / self.pull.sum(axis=1, keepdims=True)

    def calibrated(
        self, lengths: dict[int, float], on_the_map: dict[int, float], by_band: Floats, by_place: Floats
    ) -> Self:
        """Return it with factors by length, by length within the map, by the survey's band, and by place."""
        before, after = (
            sum_within(self.cell, it, len(self.middle)) for it in (self.jobs, self.jobs * by_place)
        )
        pull = (
            self.pull
            * factors_at(self.apart_m, lengths)
            * np.where(self.is_outside, 1, factors_at(self.apart_m, on_the_map))
            * by_band[self.band]
            * after
            / before.clip(min=1e-300)
        )
        return replace(self, jobs=self.jobs * by_place, pull=pull)

    def draw_workplaces(self, home: Ints, occupation: pl.Series, keys: Keys, *, seed: int) -> Ints:
        """Neighbours take evenly spread draws in turn, so that even a small sample fills jobs closely."""
        kind = Occupation.codes(occupation)
        group, goal = self.cell[home] * len(Occupation) + kind, np.zeros(len(home), dtype=np.int64)
        district = self.cell[home] // _CELLS_A_DISTRICT * len(Occupation) + kind
        order = np.argsort(district, kind="stable")
        draws = keyed.evenly(
            keyed.key(seed, "work", district), rank_within(district[order])[np.argsort(order)]
        )
        order = np.argsort(group, kind="stable")
        for rows in np.split(order, np.flatnonzero(is_first(group[order])))[1:]:
            origin, its = self.cell[home[rows[0]]], self.by_occupation.get(occupation[int(rows[0])])
            total = np.cumsum(self.pull[origin] * (1 if its is None else np.take(its, self.band[origin])))
            goal[rows] = np.searchsorted(total, draws[rows] * total[-1], side="right")
        return self.workplaces_in(goal, keys)

    def inflows(self, homes: Ints) -> Floats:
        """Return the commuters from each of these settlements to each cell of the map.

        They count against all the map's own working residents.
        """
        return self.people[homes, None] * self.shares[self.cell[homes]] * ~self.is_outside

    def workplaces_in(self, cell: Ints, keys: Keys) -> Ints:
        rows = np.flatnonzero(self.jobs)
        rows = rows[np.argsort(self.cell[rows], kind="stable")]
        total = np.append(0, self.jobs[rows].cumsum())
        first, end = group_offsets(self.cell[rows], len(self.middle))[np.array([cell, cell + 1])]
        spot = total[first] + keyed.uniform(keyed.key(keys, "within")) * (total[end] - total[first])
        return rows[(np.searchsorted(total, spot) - 1).clip(first, end - 1)]

    def _balanced(self, lengths: Floats) -> Self:
        """Take turns to fill the map's jobs in proportion (Furness), and to near the survey's lengths."""
        residents, jobs = (sum_within(self.cell, it, len(self.middle)) for it in (self.people, self.jobs))
        is_filled, is_home = ~self.is_outside & (jobs > 0), ~self.is_outside
        kinds = np.arange(len(lengths)) * (np.array(DISTANCES_M.edges) >= _LONG_M)
        kind, lengths = kinds[self.band], sum_within(kinds, lengths, len(lengths))
        by_cell, by_band = np.ones(len(jobs)), np.ones(len(lengths))
        for _ in range(_ROUNDS):
            flows = residents[:, None] * replace(self, pull=self.pull * by_band[kind] * by_cell).shares
            made = sum_within(kind[is_home].ravel(), flows[is_home].ravel(), len(lengths))
            made = made / made.sum() + 1e-12
            by_band = (by_band * folded(lengths, made > 1e-9) / made).clip(1e-3, 1e3) ** _TRUST_IN_THE_SURVEY
            if is_filled.any():
                fill = flows.sum(axis=0)[is_filled] / jobs[is_filled]
                by_cell[is_filled] *= np.average(fill, weights=jobs[is_filled]) / fill
        return replace(self, pull=self.pull * by_band[kind] * by_cell)


def _shares_of_the_map(places: Places, activity: Activity) -> Floats:
    rows, size = places.pull(activity)
    return sum_within(rows, size / (size[~places.assumed_outside[rows]].sum() or 1), len(places))


def _cells(places: Places, weight: Floats) -> tuple[Ints, Ints, Floats]:
    """Return each place's cell, and each cell's middle place and how far its places lie from that."""
    cell, outside = np.zeros(len(places), dtype=np.int64), places.outside
    cell[~outside] = divide(places.xyz[~outside], weight[~outside], _CELLS_ON_THE_MAP)
    # Far from the map, a cell may be wide.
    offset = places.xyz[outside] - places.xyz[~outside].mean(axis=0)
    drawn_in = offset * (1000 / np.linalg.norm(offset, axis=1, keepdims=True).clip(min=1000)) ** 0.5
    cell[outside] = cell.max() + 1 + divide(drawn_in, np.ones(len(offset)), _CELLS_BEYOND)
    weight, count = weight + 1e-12, cell.max() + 1
    total = sum_within(cell, weight, count)
    centre = np.column_stack([sum_within(cell, weight * axis, count) / total for axis in places.xyz.T])
    off_m = crow_m(places.xyz, centre[cell])
    return cell, best_within(cell, -off_m), np.sqrt(sum_within(cell, weight * off_m**2, count) / total)
