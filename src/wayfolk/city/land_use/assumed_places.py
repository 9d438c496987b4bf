"""Assume homes, jobs and other places along the streets, where a map shows too few.

Homes follow the density of streets. Jobs follow transit service and main roads. The two powers for jobs were
fitted to the jobs of four cities, and everything else here is Wayfolk's own rough assumption.
"""

import numpy as np
import polars as pl
from scipy.spatial import KDTree

from wayfolk.city.land_use.places import ASSUMED, Places, as_places, usual_place
from wayfolk.city.osm.place_tags import HOME
from wayfolk.city.osm.street_tags import Level, Road
from wayfolk.city.streets.graph import Streets
from wayfolk.core import keyed
from wayfolk.core.arrays import Bools, Floats, offsets_of
from wayfolk.core.clock import count_of
from wayfolk.core.geo import density, to_xyz
from wayfolk.core.modes import Mode
from wayfolk.core.problems import Problems
from wayfolk.core.vocabulary import Activity

JOBS_A_PERSON = 0.45

_PER_100_KM = {
    Activity.HOME: 1500,
    Activity.WORK: 100,
    Activity.EDUCATION: 8,
    Activity.SHOPPING: 40,
    Activity.DINING: 20,
    Activity.LEISURE: 20,
    Activity.SERVICES: 20,
    Activity.TOURISM: 2,
}
_TOO_FEW = 0.1  # A map with less than this share of those numbers is taken not to cover the activity.
_MOSTLY_MAPPED, _BESIDE_M = 0.7, 200.0
"""A map shows all homes, if this share of those that its streets suggest have a building within so far."""

_STRETCH_M, _NEIGHBOURHOOD_M = 100.0, 300.0
_SERVICE_POWER, _MAIN_ROAD_POWER = 0.9, 0.65
_FLOOR_M2_A_PERSON = 45.0
_PEOPLE_A_KM = 35.0
"""Along a kilometre of street, for each kilometre of street that a square kilometre there holds."""
_CALLS_A_KM_IN_A_CITY, _SPRAWL_POWER, _MOST_SPRAWL = 30.0, 0.4, 4.0
"""Where a kilometre of street has fewer calls of transit in a day, it also has fewer people."""


def estimate_residents(places: Places) -> int:
    floor_m2 = places.size(Activity.HOME)[places.serving(Activity.HOME)].sum() * HOME.floor_m2
    return int(float(f"{floor_m2 / _FLOOR_M2_A_PERSON:.2g}"))


def with_assumed_places(
    places: Places, streets: Streets, calls: Floats, *, file: str, problems: Problems
) -> Places:
    """`calls` has a row for each stop: longitude, latitude and the vehicles that call in a day."""
    stretches = _Stretches(streets, calls)
    is_unmapped = stretches.far_from(places)
    if np.average(is_unmapped, weights=stretches.people) <= 1 - _MOSTLY_MAPPED and len(
        places.serving(Activity.HOME)
    ) >= _TOO_FEW * stretches.usual_count(Activity.HOME):
        is_unmapped[:] = False
    elif not is_unmapped.any():
        is_unmapped[:] = True
    unhoused = stretches.people * is_unmapped
    jobs = JOBS_A_PERSON * (estimate_residents(places) + unhoused.sum())

    for activity in _PER_100_KM:
        found, count, total = len(places.serving(activity)), stretches.usual_count(activity), {}
        is_lacking = found < max(1, _TOO_FEW * count)
        weight = stretches.people if activity == Activity.EDUCATION else stretches.busy
        if activity == Activity.HOME:
            is_lacking, weight, count = bool(is_unmapped.any()), unhoused, count * is_unmapped.mean()
            total = {"draw": unhoused.sum() * _FLOOR_M2_A_PERSON / HOME.floor_m2}
        elif activity == Activity.WORK:
            lacking = jobs - places.size(activity).sum()
            is_lacking, weight = is_lacking or bool(is_unmapped.any() and lacking > 0), stretches.jobs
            total = {"jobs": max(lacking, _TOO_FEW * jobs, 1)}
        if is_lacking:
            added = stretches.places_for(activity, count := max(3, round(count)), weight)
            places = places.adding(added.with_columns(**{name: it / count for name, it in total.items()}))
            problems.add(
                file,
                f"has {count_of(found, 'place')} for {activity.label}, "
                "so more were assumed along the streets",
            )
    return places


class _Stretches:
    """Short stretches of the streets that can have doors, and what each is likely to hold."""

    def __init__(self, streets: Streets, calls: Floats) -> None:
        lines, road = streets.lines, streets.edges.road
        walkable = np.flatnonzero(np.logical_or(*streets.open_to(Mode.WALK)))
        pieces = np.ceil(lines.length_m[walkable] / _STRETCH_M).astype(np.int64).clip(min=1)
        self._lines, self._edge = lines, np.repeat(walkable, pieces)
        self._length_m = np.repeat(lines.length_m[walkable] / pieces, pieces)
        self._from_m = (np.arange(pieces.sum()) - np.repeat(offsets_of(pieces)[:-1], pieces)) * self._length_m
        self._at = np.column_stack(lines.point_at(self._edge, self._from_m + self._length_m / 2))

        has_doors = (road <= Road.RESIDENTIAL) & (streets.edges.level == Level.GROUND)
        self._km = km = (self._length_m / 1000).clip(min=1e-6) * np.where(has_doors[self._edge], 1, 1e-4)

        def against_the_mean(points: Floats, weight: Floats) -> Floats:
            near = density(self._at, points, weight, _NEIGHBOURHOOD_M)
            return 1 + near / max(float(np.average(near, weights=km)), 1e-9)

        on_map = calls[streets.extent.holds(calls[:, 0], calls[:, 1]), 2].sum()
        sprawl = min((_CALLS_A_KM_IN_A_CITY * km.sum() / max(on_map, 1e-9)) ** _SPRAWL_POWER, _MOST_SPRAWL)
        self.people = _PEOPLE_A_KM * km * density(self._at, self._at, km, _NEIGHBOURHOOD_M)
        self.people /= max(sprawl, 1) if len(calls) else 1
        self.jobs = km * against_the_mean(calls[:, :2], calls[:, 2]) ** _SERVICE_POWER
        self.jobs *= against_the_mean(self._at, km * (road[self._edge] <= Road.SECONDARY)) ** _MAIN_ROAD_POWER
        self.busy = np.sqrt(self.people * self.jobs)

    def usual_count(self, activity: Activity) -> float:
        return _PER_100_KM[activity] * self._km.sum() / 100

    def far_from(self, places: Places) -> Bools:
        """Mark the stretches that have no mapped building beside them."""
        is_building = places.table["category"].is_in(["home", "workplace"]).to_numpy()
        return KDTree(places.xyz[is_building]).query(to_xyz(*self._at.T))[0] > _BESIDE_M

    def places_for(self, activity: Activity, count: int, weight: Floats) -> pl.DataFrame:
        """Spread them evenly by weight, since chance would leave some districts with none."""
        category, total = usual_place(activity), weight.cumsum()
        stretch = np.searchsorted(total, (np.arange(count) + 0.5) / count * total[-1])
        along = keyed.uniform(keyed.key("assumed", category.name, np.arange(count)))
        lon, lat = self._lines.point_at(
            self._edge[stretch], self._from_m[stretch] + along * self._length_m[stretch]
        )
        points = pl.DataFrame({"lon": lon, "lat": lat}).with_columns(
            place_id=pl.format(f"{ASSUMED}-{category.name}-{{}}", pl.int_range(pl.len()))
        )
        return as_places(points, category)
