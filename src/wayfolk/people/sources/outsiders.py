"""People who live beyond the map and come in for the day: commuters, visitors and tourists."""

from dataclasses import replace

import numpy as np
import polars as pl

from wayfolk.city.land_use.nearby import Seekers
from wayfolk.city.land_use.outside import in_zones
from wayfolk.core import keyed
from wayfolk.core.arrays import Ints, Keys
from wayfolk.core.settings.sections import Outside
from wayfolk.core.vocabulary import Activity, Occupation
from wayfolk.people.classes import ADULT_AGE
from wayfolk.people.commuting import Commuting
from wayfolk.people.profile import Households
from wayfolk.people.reach import Reach
from wayfolk.people.sources.roster import SCHEDULE, Members, Role, Roster, draw_members

_VISITS = (Activity.SHOPPING, Activity.LEISURE, Activity.SERVICES, Activity.VISIT)
_SIGHTSEEING = (Activity.TOURISM, Activity.DINING, Activity.TOURISM)
_CANDIDATES_EACH = 4


def draw_outsiders(
    residents: int,
    outside: Outside,
    tables: Households,
    reach: Reach,
    commuting: Commuting,
    *,
    seed: int,
    bicycle_share: float,
) -> list[Roster]:
    """Each travels alone, and keeps to one goal on the map from day to day."""

    def members_for(role: Role, count: int) -> Members:
        keys = keyed.key(seed, role.label, np.arange(_CANDIDATES_EACH * count))
        pool = draw_members(keys, tables, bicycle_share=bicycle_share)
        suits = pool.occupation == Occupation.FULL_TIME if role == Role.COMMUTER else pool.age >= ADULT_AGE
        members = pool[np.resize(np.flatnonzero(suits) if suits.any() else np.arange(len(pool)), count)]
        return replace(members, household=np.arange(count), cars=members.cars.clip(max=1))

    rosters, places = [], reach.places
    settlements, given = np.flatnonzero(places.assumed_outside), in_zones(places)
    homes = settlements if outside.commuters else given
    inflows = commuting.inflows(homes)
    if count := round(residents * (outside.commuters or _share_in_work(tables) * inflows.sum())):
        keys = keyed.key(seed, Role.COMMUTER.label, "goal", np.arange(count))
        home, cell = np.divmod(keyed.pick(keys, inflows.ravel()), inflows.shape[1])
        details = pl.DataFrame({"role": Role.COMMUTER.value, "work": commuting.workplaces_in(cell, keys)})
        rosters.append(Roster(members_for(Role.COMMUTER, count), homes[home], details))

    for role, share, purposes in (
        (Role.VISITOR, outside.visitors, _VISITS),
        (Role.TOURIST, outside.tourists, _SIGHTSEEING[:1]),
    ):
        if count := round(residents * share):
            members, keys = members_for(role, count), keyed.key(seed, role.label, "goal", np.arange(count))
            activity = np.array(purposes)[keyed.pick(keys, np.ones(len(purposes)))]
            goal, home = _goals_and_homes(activity, keyed.key(keys), reach)
            details = pl.DataFrame({"role": np.full(count, role.value)})
            rosters.append(Roster(members, home, details, _day_out(activity, goal)))
    return rosters


def _share_in_work(tables: Households) -> float:
    """Commuters all work full time, so two who work part time count as one."""
    occupation = draw_members(keyed.key("in work", np.arange(2000)), tables, bicycle_share=0).occupation
    return float(np.mean((occupation == Occupation.FULL_TIME) + (occupation == Occupation.PART_TIME) / 2))


def _goals_and_homes(activity: Ints, keys: Keys, reach: Reach) -> tuple[Ints, Ints]:
    places, goal, home = reach.places, np.zeros_like(activity), np.zeros_like(activity)
    homes = np.flatnonzero(places.assumed_outside)
    people = places.size(Activity.HOME)[homes] + 1e-9
    for kind in map(Activity, np.unique(activity)):
        rows, goals = np.flatnonzero(activity == kind), places.serving(kind)
        goal[rows] = goals[keyed.pick(keys[rows], places.size(kind)[goals] * ~places.outside[goals])]
        home[rows] = reach.draw_for_good(kind.label, homes, people, Seekers.around(goal[rows], keys[rows]))
    return goal, home


def _day_out(activity: Ints, goal: Ints) -> pl.DataFrame:
    further = _SIGHTSEEING[1:] if activity[0] == Activity.TOURISM else ()
    stops: list[tuple[int | pl.Series, pl.Series | None]] = [
        (Activity.HOME.value, None),
        (pl.Series(activity), pl.Series(goal)),
        *((a.value, None) for a in (*further, Activity.HOME)),
    ]
    persons = pl.DataFrame({"person": np.arange(len(goal))})
    rows = (
        persons.with_columns(activity=kind, place=place, start_s=None, end_s=None, weekends=True).cast(
            SCHEDULE
        )
        for kind, place in stops
    )
    return pl.concat(rows).sort("person", maintain_order=True)
