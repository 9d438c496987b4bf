"""Add a scenario's new homes, jobs and places to a town, with the people who come to live and work there.

Those who were there keep their numbers, homes, jobs and friends, so the newcomers' trips are all added.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl
import shapely
from scipy.spatial import KDTree

from wayfolk.city.land_use.places import DEVELOPMENT, Places, as_places, is_off_map, usual_place
from wayfolk.city.scenario import lookup
from wayfolk.core import keyed
from wayfolk.core.arrays import Floats, Ints
from wayfolk.core.errors import InputError
from wayfolk.core.geo import METRES_PER_DEGREE, to_xyz
from wayfolk.core.settings.changes import Development
from wayfolk.core.settings.study import Study
from wayfolk.core.vocabulary import Activity, Occupation
from wayfolk.people.commuting import Commuting
from wayfolk.people.population import Population
from wayfolk.people.profile import Households
from wayfolk.people.reach import Reach, everyday_of
from wayfolk.people.sources.roster import Role, Roster, draw_members
from wayfolk.people.town import Town

_SITES = 20
_CANDIDATES_EACH = 8


def developed(town: Town, study: Study, tables: Households) -> Town:
    if not (changes := study.developments):
        return town
    old, sites = town.city.places, [_places_of(it, n, town) for n, it in enumerate(changes, start=1)]
    new = pl.concat(sites, how="diagonal_relaxed")
    on_map = np.flatnonzero(~old.outside)
    beside = on_map[KDTree(old.xyz[on_map]).query(to_xyz(new["lon"].to_numpy(), new["lat"].to_numpy()))[1]]
    places, like = old.adding(new.with_columns(zone=old.zone[beside])), np.append(np.arange(len(old)), beside)
    reach = {kind: it.with_places(places) for kind, it in town.reach.items()}
    everyday = everyday_of(reach)
    commuting, nothing = town.tastes.on_commutes(town.commuting, town.everyday), np.zeros(len(new))
    commuting = replace(
        commuting,
        cell=commuting.cell[like],
        people=np.append(commuting.people, nothing),
        jobs=np.append(commuting.jobs, nothing),
    )
    newcomers = partial(_newcomers, changes, tables, everyday, commuting, study.bicycle_share)
    return replace(
        town,
        city=replace(town.city, places=places),
        reach=reach,
        population=town.population.joined_by(newcomers(town.weight, study.seed)),
        draw_sample=partial(_sample, town, newcomers),
        tastes=replace(town.tastes, zone=town.tastes.zone[like]),
    )


def _sample(town: Town, newcomers: "partial[Population | None]", times: int) -> Population:
    return town.draw_sample(times).joined_by(newcomers(town.residents / town.sample_size(times), -1))


def _places_of(change: Development, number: int, town: Town) -> pl.DataFrame:
    city, sizes = town.city, {Activity[name.upper()]: size for name, size in change.places.items()}
    try:
        lon, lat = _sites(change, town).T
    except InputError as error:
        raise InputError(f"{change.name} (development): {error}") from None
    if (is_out := is_off_map(lon, lat, city.streets)).all():
        raise InputError(f"{change.name} (development) is far from every street. Move it on to the map.")
    parts, lon, lat = [], lon[~is_out], lat[~is_out]
    for activity in (Activity.HOME, Activity.WORK, *sizes):
        count, category = 1 if activity in sizes else len(lon), usual_place(activity)
        ids = [f"{DEVELOPMENT}-{number}-{activity.label}-{it}" for it in range(count)]
        points = pl.DataFrame({"place_id": ids, "name": change.name, "lon": lon[:count], "lat": lat[:count]})
        # Its homes and jobs are the newcomers' alone, so those draw nobody else.
        parts.append(as_places(points, category._replace(draw=sizes.get(activity, 0), jobs=0)))
    return pl.concat(parts)


def _sites(change: Development, town: Town) -> Floats:
    """Spread them evenly over its ground, the first near the middle."""
    city = town.city
    if change.near:
        middle = lookup.position_of(change.near, city.places, city.timetable, city.streets)
        reach = change.radius_m / METRES_PER_DEGREE / np.array([np.cos(np.radians(middle[1])), 1])
        ground = shapely.Polygon(middle + reach * shapely.get_coordinates(shapely.Point(0, 0).buffer(1)))
    else:
        ground = shapely.make_valid(
            shapely.Polygon([lookup.on_the_map(*it, city.streets) for it in change.polygon or ()])
        )
    west, south, east, north = ground.bounds
    shares = (0.5 + np.outer(np.arange(50 * _SITES), [0.7548777, 0.5698403])) % 1  # Roberts's even sequence.
    points = np.array([west, south]) + shares * [east - west, north - south]
    if not len(inside := points[shapely.contains_xy(ground, points)][:_SITES]):
        raise InputError("Its polygon has no area. Give three or more corners that are not in a line.")
    return inside


def _newcomers(
    changes: Sequence[Development], tables: Households, reach: Reach, commuting: Commuting,
    bicycle_share: float, weight: float, seed: int,
) -> Population | None:  # fmt: skip
    """Households are like the profile's. Each job brings one worker, from wherever its neighbours' come."""
    rosters, seed = [], int(keyed.key("development", str(seed))[0] >> np.uint64(1))
    for number, change in enumerate(changes, start=1):
        if change.homes:
            keys = keyed.key(seed, number, "home", np.arange(max(round(change.homes / weight), 1)))
            members, homes = (
                draw_members(keys, tables, bicycle_share=bicycle_share),
                _rows(reach.places, number, Activity.HOME),
            )
            rosters.append(Roster(members, homes[members.household % len(homes)]))
        if change.jobs:
            keys = keyed.key(
                seed,
                number,
                "job",
                np.arange(_CANDIDATES_EACH * (count := max(round(change.jobs / weight), 1))),
            )
            pool, sites = (
                draw_members(keys, tables, bicycle_share=bicycle_share),
                _rows(reach.places, number, Activity.WORK),
            )
            in_work = np.flatnonzero(np.isin(pool.occupation, (Occupation.FULL_TIME, Occupation.PART_TIME)))
            members = pool[np.resize(in_work if len(in_work) else np.arange(len(pool)), count)]
            pull = (
                commuting.people
                * (commuting.shares[:, commuting.cell[sites]].sum(axis=1) + 1e-12)[commuting.cell]
            )
            details = pl.DataFrame(
                {"role": Role.COMMUTER.value, "work": sites[np.arange(count) % len(sites)]}
            )
            alone = replace(members, household=np.arange(count), cars=members.cars.clip(max=1))
            rosters.append(Roster(alone, keyed.pick(keyed.key(keys[:count], "home"), pull), details))
    return Population.gather(rosters, reach, commuting, seed=seed) if rosters else None


def _rows(places: Places, number: int, activity: Activity) -> Ints:
    return np.flatnonzero(
        places.table["place_id"].str.starts_with(f"{DEVELOPMENT}-{number}-{activity.label}-")
    )
