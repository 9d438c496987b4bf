"""People who live beyond the map and come in for the day: commuters, visitors and tourists."""

from dataclasses import replace

import numpy as np
import polars as pl

from wayfolk.core import keyed
from wayfolk.core.arrays import Ints, Keys
from wayfolk.core.settings.sections import Outside
from wayfolk.core.vocabulary import Activity, Occupation
from wayfolk.people.classes import ADULT_AGE
from wayfolk.people.profile import Households
from wayfolk.people.reach import Reach
from wayfolk.people.sources.roster import SCHEDULE, Role, Roster, draw_members

_VISITS = (Activity.SHOPPING, Activity.LEISURE, Activity.SERVICES, Activity.VISIT)
_SIGHTSEEING = (Activity.TOURISM, Activity.DINING, Activity.TOURISM)
_CANDIDATES_EACH = 4


def draw_outsiders(
    residents: int, outside: Outside, tables: Households, reach: Reach, *, seed: int, bicycle_share: float
) -> list[Roster]:
    """Each travels alone, and keeps to one goal on the map from day to day."""
    rosters = []
    for role, share in (
        (Role.COMMUTER, outside.commuters),
        (Role.VISITOR, outside.visitors),
        (Role.TOURIST, outside.tourists),
    ):
        if count := round(residents * share):
            pool = draw_members(
                keyed.key(seed, role.label, np.arange(_CANDIDATES_EACH * count)),
                tables,
                bicycle_share=bicycle_share,
            )
            suits = (
                pool.occupation == Occupation.FULL_TIME if role == Role.COMMUTER else pool.age >= ADULT_AGE
            )
            members = pool[np.resize(np.flatnonzero(suits) if suits.any() else np.arange(len(pool)), count)]
            members = replace(members, household=np.arange(count), cars=members.cars.clip(max=1))

            keys = keyed.key(seed, role.label, "goal", np.arange(count))
            purpose = {Role.COMMUTER: Activity.WORK, Role.TOURIST: Activity.TOURISM}.get(role)
            activity = (
                np.full(count, purpose.value)
                if purpose
                else np.array(_VISITS)[keyed.pick(keys, np.ones(len(_VISITS)))]
            )
            goal, home = _goals_and_homes(
                activity, Occupation.spell(members.occupation), keyed.key(keys), reach
            )
            details = pl.DataFrame({"role": np.full(count, role.value)})
            rosters.append(
                Roster(members, home, details.with_columns(work=goal))
                if role == Role.COMMUTER
                else Roster(members, home, details, _day_out(activity, goal))
            )
    return rosters


def _goals_and_homes(activity: Ints, occupation: pl.Series, keys: Keys, reach: Reach) -> tuple[Ints, Ints]:
    places, goal, home = reach.places, np.zeros_like(activity), np.zeros_like(activity)
    homes = np.flatnonzero(places.assumed_outside)
    for kind in map(Activity, np.unique(activity)):
        rows, goals = np.flatnonzero(activity == kind), places.serving(kind)
        goal[rows] = goals[keyed.pick(keys[rows], places.size(kind)[goals] * ~places.outside[goals])]
        home[rows] = reach.draw_for_good(
            kind, homes, np.ones(len(homes)), goal[rows], occupation.gather(rows), keys[rows]
        )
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
