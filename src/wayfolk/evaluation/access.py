"""How many jobs, schools and places of health care people can reach from home, before and after."""

import datetime as dt
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.spatial import KDTree

from wayfolk.city.land_use.assumed_places import JOBS_A_PERSON
from wayfolk.city.land_use.cells import divide
from wayfolk.city.land_use.places import DEVELOPMENT
from wayfolk.core.arrays import Floats, Ints, best_within, least_within, sum_within
from wayfolk.core.clock import HOUR_S, MINUTE_S
from wayfolk.core.geo import crow_m, to_xyz
from wayfolk.core.modes import Mode
from wayfolk.core.vocabulary import Activity
from wayfolk.routing.itineraries import Queries
from wayfolk.simulation.travel_model import TravelModel

EVERYONE = "Everyone"

_GOALS, _MINUTES = ("jobs", "schools", "health care"), (30, 45)
_HEALTH = ("hospital", "clinic", "doctors", "dentist", "pharmacy")
_DEPARTURES = {Mode.TRANSIT: (0, 13, 26, 39)} | dict.fromkeys((Mode.WALK, Mode.BICYCLE, Mode.CAR), (20,))
"""In minutes after 07:40."""
_HOMES, _CELLS = 60, 60
_BLUR_MINUTES = 6.0
"""A cell's places lie nearer and farther than its middle, so it counts in part over this span."""


@dataclass(frozen=True)
class Access:
    area: str
    goal: str
    mode: str
    minutes: int
    base: float
    other: float

    @property
    def is_of_an_area(self) -> bool:
        return self.area != EVERYONE

    @property
    def has_changed(self) -> bool:
        return abs(self.other - self.base) > 0.01 * self.base

    def __str__(self) -> str:
        return f"{self.goal.capitalize()} in {self.minutes} minutes, {self.mode}"


def access_of(before: TravelModel, after: TravelModel, date: dt.date, people: pl.DataFrame) -> list[Access]:
    """Only places on the map count. `people` have an `area`, and one home stands for each part of each."""
    names, area = np.unique(people["area"].to_numpy().astype(str), return_inverse=True)
    lon, lat = (people[it].to_numpy() for it in ("home_lon", "home_lat"))
    xyz = to_xyz(lon, lat)
    part = _parts(xyz, area)
    home, residents = _middles(xyz, part), np.bincount(part)

    places = before.town.city.places
    is_counted = ~places.outside & ~places.table["place_id"].str.starts_with(DEVELOPMENT).to_numpy()
    rows = np.flatnonzero(is_counted & (_sizes(before).sum(axis=0) > 0))
    points = places.position(
        rows[_middles(places.xyz[rows], divide(places.xyz[rows], _sizes(before)[0, rows] + 1, _CELLS))]
    )
    origin, goal = (it.ravel() for it in np.indices((len(home), len(points))))
    ends = (lon[home][origin], lat[home][origin]), (points[goal, 0], points[goal, 1])

    def reached(model: TravelModel) -> Floats:
        """By mode, limit, goal and home."""
        its, sizes = model.town.city.places, _sizes(model)
        nearest = KDTree(to_xyz(*points.T)).query(its.xyz)[1]
        amounts = np.array([sum_within(nearest, it * ~its.outside, len(points)) for it in sizes])
        shares = [
            [_within(model, date, ends, mode, it) for it in its_minutes]
            for mode, its_minutes in _DEPARTURES.items()
        ]
        near = np.array([np.mean(it, axis=0) for it in shares]).reshape(
            len(shares), len(_MINUTES), len(home), -1
        )
        return np.einsum("mlhc,gc->mlgh", near, amounts)

    both = np.array([reached(before), reached(after)])
    groups = {EVERYONE: residents} | {
        str(name): residents * (area[home] == n) for n, name in enumerate(names)
    }
    return [
        Access(name, what, mode.label, minutes, *(both[:, m, n, g] @ weight / weight.sum()).round(2).tolist())
        for name, weight in groups.items()
        for g, what in enumerate(_GOALS)
        for m, mode in enumerate(_DEPARTURES)
        for n, minutes in enumerate(_MINUTES)
    ]


def _parts(xyz: Floats, area: Ints) -> Ints:
    part = np.zeros(len(area), dtype=np.int64)
    for one in range(area.max() + 1):
        its = area == one
        part[its] = _HOMES * one + divide(xyz[its], np.ones(its.sum()), max(round(_HOMES * its.mean()), 1))
    return np.unique(part, return_inverse=True)[1]


def _middles(xyz: Floats, part: Ints) -> Ints:
    middle = np.column_stack([np.bincount(part, it) for it in xyz.T]) / np.bincount(part)[:, None]
    return best_within(part, -crow_m(xyz, middle[part]))


def _sizes(model: TravelModel) -> Floats:
    """By goal and place. Where no zones give the jobs, they go with the residents."""
    town, places = model.town, model.town.city.places
    jobs, category = places.size(Activity.WORK) * ~places.outside, places.table["category"]
    if town.zones is None or not town.zones.table["jobs"].sum():
        jobs = jobs * JOBS_A_PERSON * model.roads.residents / max(jobs.sum(), 1e-9)
    ids = places.table["place_id"]
    for number, change in enumerate(model.study.developments, start=1):
        is_its = ids.str.starts_with(f"{DEVELOPMENT}-{number}-work-").to_numpy()
        jobs = jobs + is_its * change.jobs / is_its.sum()
    return np.array(
        [jobs, (category == "school").to_numpy(), category.is_in(_HEALTH).to_numpy()], dtype=float
    )


def _within(
    model: TravelModel,
    date: dt.date,
    ends: tuple[tuple[Floats, Floats], tuple[Floats, Floats]],
    mode: Mode,
    minute: int,
) -> Floats:
    """Return, for each limit and trip, how much of the goal's cell is reached."""
    queries = Queries.between(*ends, 7 * HOUR_S + (40 + minute) * MINUTE_S, mode=mode)
    on_the_map = np.zeros(len(queries), dtype=np.bool_)
    found = model.journeys(date, "real").router.route(date, queries, on_the_map, on_the_map)
    minutes = least_within(found.options.query, found.seconds_from_asked(queries), len(queries)) / MINUTE_S
    return (0.5 + (np.array(_MINUTES)[:, None] - minutes) / _BLUR_MINUTES).clip(0, 1)
