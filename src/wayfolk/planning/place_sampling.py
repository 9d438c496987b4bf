"""Sample the places that an activity could be done at: one that is open in each band of distance."""

import numpy as np

from wayfolk.city.land_use.nearby import SAME_DOOR_M, Seekers, draw_by_band
from wayfolk.city.land_use.places import Places
from wayfolk.core import keyed
from wayfolk.core.arrays import Floats, Ints, Keys, first_of_each, is_among, is_last, matches
from wayfolk.core.geo import DETOUR, crow_m
from wayfolk.core.vocabulary import DUTIES, Activity, Occupation
from wayfolk.people import classes
from wayfolk.people.timing import NOMINAL_TRIP_S
from wayfolk.planning.agenda import Agenda
from wayfolk.planning.situation import Situation

_HURRIED_METRES_A_SECOND = 12.0
_FAVOURITES = 1 / np.arange(1, 4)  # The nth is visited 1/n times as often as the first.


def sample_places(
    situation: Situation, agenda: Agenda, seekers: Seekers, spare_s: Floats
) -> tuple[Ints, Floats]:
    """Return a place, drawn by size, and the band's share, for each activity and band. -1 has no share."""
    reach, occupation = situation.reach, Occupation.spell(situation.people.occupation[agenda.person])
    sampled, shares = (np.full((len(agenda), len(reach.edges_m)), blank) for blank in (-1, 0.0))
    purpose = classes.purpose(agenda.activity, is_repeat=is_among(agenda.activity, DUTIES))
    for activity in map(Activity, np.unique(agenda.activity)):
        rows = np.flatnonzero(agenda.activity == activity)
        hours = situation.hours if situation.hours.bind(np.array(activity)) else None
        found, size = draw_by_band(
            seekers[rows], reach.places, *reach.candidates(activity), reach.edges_m, hours
        )
        if activity == Activity.VISIT:
            _prefer_friends(situation, found, agenda.person[rows], seekers[rows])
        sampled[rows] = found = _within_time(reach.places, found, seekers[rows], spare_s[rows])
        shares[rows] = reach.shares(activity, purpose[rows], occupation[rows], size * (found >= 0))
    return sampled, shares


def sampling_keys(situation: Situation, key: Keys) -> Keys:
    """Return the keys that places are drawn with. A favourite's key always finds the same ones."""
    today = keyed.key(key, situation.date.toordinal())
    favourite = keyed.key(key, "favourite", keyed.pick(keyed.key(today, "which"), _FAVOURITES))
    returns = keyed.uniform(keyed.key(today, "returns")) < situation.study.familiar_share
    return np.where(returns, favourite, today)


def metres_from_ends(places: Places, place: Ints, seekers: Seekers) -> tuple[Floats, Floats]:
    there, before, after = (places.xyz.take(it, axis=0) for it in (place, seekers.before, seekers.after))
    return crow_m(there, before), crow_m(there, after)


def _prefer_friends(situation: Situation, sampled: Ints, person: Ints, seekers: Seekers) -> None:
    """In each band where a friend lives, the closest friend's home is the one to visit."""
    ties = situation.town.population.ties
    seeker, tie = matches(person, ties.person)
    home = situation.people.home[ties.friend[tie]]
    metres = np.minimum(*metres_from_ends(situation.places, home, seekers[seeker]))
    is_elsewhere = (metres > SAME_DOOR_M) & (home != seekers.home[seeker])
    seeker, home, metres = (column[is_elsewhere] for column in (seeker, home, metres))
    band = np.searchsorted(situation.reach.edges_m, metres, side="right") - 1
    closest = first_of_each(seeker, band.astype(np.uint64))
    sampled[seeker[closest], band[closest]] = home[closest]


def _within_time(places: Places, sampled: Ints, seekers: Seekers, spare_s: Floats) -> Ints:
    """Strike out places that would leave too little time before the next fixed one, bar the nearest."""
    seeker, band = np.nonzero(sampled >= 0)
    to_m, onward_m = metres_from_ends(places, sampled[seeker, band], seekers[seeker])
    extra_m = to_m + onward_m - metres_from_ends(places, seekers.before, seekers)[1][seeker]
    is_nearest = band == (sampled >= 0).argmax(axis=1)[seeker]
    too_far = (DETOUR * extra_m / _HURRIED_METRES_A_SECOND > spare_s[seeker]) & ~is_nearest
    sampled[seeker[too_far], band[too_far]] = -1
    return sampled


def spare_time_s(agenda: Agenda) -> Floats:
    """Return the time for travel between each activity and the next that cannot wait, or infinity."""
    chains, row = agenda.chains, np.arange(len(agenda))
    cannot_wait = (agenda.activity != Activity.HOME) & (
        agenda.on_schedule | (chains.is_duty & (agenda.place >= 0) & (row > chains.anchors[chains.day]))
    )
    marks = np.flatnonzero(cannot_wait | is_last(agenda.person))
    following = marks[np.searchsorted(marks, row + 1).clip(max=len(marks) - 1)]
    busy_s = np.cumsum(agenda.duration_s * (agenda.activity != Activity.HOME))
    spare_s = (
        agenda.start_s[following]
        - agenda.start_s
        - agenda.duration_s
        - (busy_s[following - 1] - busy_s)
        + NOMINAL_TRIP_S
    )
    return np.where(
        cannot_wait[following] & (agenda.on_schedule | (row > chains.anchors[chains.day])), spare_s, np.inf
    )
