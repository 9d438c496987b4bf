"""Where each activity without a fixed place is done.

The options are bands of distance, with the survey's share of each as the prior. One open place, drawn by
size from all those in the band, stands for it.
"""

import datetime as dt
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from wayfolk.city.land_use.hours import OpenHours
from wayfolk.city.land_use.nearby import Seekers, draw_by_band
from wayfolk.core import keyed
from wayfolk.core.arrays import Floats, Ints, Keys, first_of_each, is_last, spread
from wayfolk.core.clock import MINUTE_S
from wayfolk.core.geo import DETOUR, crow_m
from wayfolk.core.vocabulary import DUTIES, Activity, Occupation
from wayfolk.people import classes
from wayfolk.people.classes import DISTANCES_M
from wayfolk.people.population import Population
from wayfolk.people.reach import Reach
from wayfolk.people.timing import NOMINAL_TRIP_S
from wayfolk.planning.agenda import Agenda
from wayfolk.planning.choices import SUBJECTS, ChoiceSet, Decide, Decision, Offers, Topic

_OPEN_FOR_S = 45 * MINUTE_S
_FAR_M = 2000
_NEXT_DOOR_M = 30.0
_HURRIED_METRES_A_SECOND = 12.0
_FAVOURITES = 1 / np.arange(1, 4)  # The nth is visited 1/n times as often as the first.


@dataclass(frozen=True)
class Destinations:
    date: dt.date
    population: Population
    reach: Reach
    hours: OpenHours
    familiar_share: float

    def choose(self, stops: Agenda, decide: Decide) -> Agenda:
        """Return the stops with their places. One for which nothing is open keeps -1."""
        people, place, is_fixed = self.population.people, stops.place.copy(), stops.place >= 0
        fixed = np.flatnonzero(is_fixed)
        goal = place[fixed[np.searchsorted(fixed, np.arange(len(stops)))]]
        turn, occurrence, spare_s = (
            stops.chains.count_so_far(~is_fixed),
            stops.chains.occurrence,
            _spare_s(stops),
        )
        reached = place.copy()  # Where each person is after a stop, even if it found no place.
        for nth in range(1, turn.max(initial=0) + 1):
            rows = np.flatnonzero(~is_fixed & (turn == nth))
            person, start_s = stops.person[rows], stops.start_s[rows]
            key = keyed.key(people.key[person], stops.activity[rows], occurrence[rows])
            until_s = start_s + np.minimum(stops.duration_s[rows], _OPEN_FOR_S)
            seekers = Seekers(
                self._fancy(key), reached[rows - 1], goal[rows], people.home[person], start_s, until_s
            )
            place[rows] = self._choose(stops[rows], seekers, key, spare_s[rows], decide)
            reached[rows] = np.where(place[rows] >= 0, place[rows], reached[rows - 1])
        return replace(stops, place=place)

    def _fancy(self, key: Keys) -> Keys:
        """Return the keys that places are drawn with. A favourite's key always finds the same ones."""
        today = keyed.key(key, self.date.toordinal())
        favourite = keyed.key(key, "favourite", keyed.pick(keyed.key(today, "which"), _FAVOURITES))
        return np.where(keyed.uniform(keyed.key(today, "returns")) < self.familiar_share, favourite, today)

    def _choose(self, stops: Agenda, seekers: Seekers, key: Keys, spare_s: Floats, decide: Decide) -> Ints:
        places, occupation = (
            self.reach.places,
            Occupation.spell(self.population.people.occupation[stops.person]),
        )
        winners, shares = (
            np.full((len(stops), len(self.reach.edges_m)), -1),
            np.zeros((len(stops), len(self.reach.edges_m))),
        )
        purpose = classes.purpose(stops.activity, is_repeat=np.isin(stops.activity, DUTIES))
        for activity in map(Activity, np.unique(stops.activity)):
            rows = np.flatnonzero(stops.activity == activity)
            hours = self.hours if self.hours.bind(np.array(activity)) else None
            found = draw_by_band(
                seekers[rows], places, *self.reach.candidates(activity), self.reach.edges_m, hours
            )
            if activity == Activity.VISIT:
                self._prefer_friends(found, stops.person[rows], seekers[rows])
            winners[rows] = found = self._within_time(found, seekers[rows], spare_s[rows])
            shares[rows] = self.reach.shares(
                activity, purpose.gather(rows), occupation.gather(rows), found >= 0
            )

        able = np.flatnonzero(shares.any(axis=1))
        choice, band = np.nonzero(shares[able])
        place = winners[able[choice], band]
        offers = Offers.of(
            choice,
            keyed.key(band),
            np.log(shares[able[choice], band]),
            Topic.FAR.bit * (np.array(DISTANCES_M.edges)[band] >= _FAR_M),
            subjects=np.pad(places.identity[place, None], ((0, 0), (0, SUBJECTS - 1))),
            distance_m=np.minimum(*self._metres_from_ends(place, seekers[able[choice]])),
        )
        about: pl.Series = Activity.spell(stops.activity[able])
        choices = ChoiceSet(
            Decision.PLACE,
            self.date,
            stops.person[able],
            key[able],
            about,
            offers,
            places.label.gather(place),
            time_s=stops.start_s[able],
            position=places.position(seekers.before[able]),
        )
        chosen = np.full(len(stops), -1)
        chosen[able] = place[decide(choices).offer]
        return chosen

    def _metres_from_ends(self, place: Ints, seekers: Seekers) -> tuple[Floats, Floats]:
        xyz = self.reach.places.xyz
        return crow_m(xyz[place], xyz[seekers.before]), crow_m(xyz[place], xyz[seekers.after])

    def _prefer_friends(self, winners: Ints, person: Ints, seekers: Seekers) -> None:
        """In each band where a friend lives, the closest friend's home is the one to visit."""
        ties = self.population.ties
        first = np.searchsorted(ties.person, person)
        seeker, tie = spread(first, np.searchsorted(ties.person, person, side="right") - first)
        home = self.population.people.home[ties.friend[tie]]
        metres = np.minimum(*self._metres_from_ends(home, seekers[seeker]))
        seeker, home, metres = (
            column[(metres > _NEXT_DOOR_M) & (home != seekers.home[seeker])]
            for column in (seeker, home, metres)
        )
        band = np.searchsorted(self.reach.edges_m, metres, side="right") - 1
        closest = first_of_each(seeker, band.astype(np.uint64))
        winners[seeker[closest], band[closest]] = home[closest]

    def _within_time(self, winners: Ints, seekers: Seekers, spare_s: Floats) -> Ints:
        """Strike out places that would leave too little time before the next fixed one, bar the nearest."""
        seeker, band = np.nonzero(winners >= 0)
        to_m, onward_m = self._metres_from_ends(winners[seeker, band], seekers[seeker])
        extra_m = to_m + onward_m - self._metres_from_ends(seekers.before[seeker], seekers[seeker])[1]
        too_far = (DETOUR * extra_m / _HURRIED_METRES_A_SECOND > spare_s[seeker]) & (
            band > (winners >= 0).argmax(axis=1)[seeker]
        )
        winners[seeker[too_far], band[too_far]] = -1
        return winners


def _spare_s(stops: Agenda) -> Floats:
    """Return the time there is for travel between each stop and the next that cannot wait, or infinity."""
    chains, row = stops.chains, np.arange(len(stops))
    cannot_wait = (stops.activity != Activity.HOME) & (
        stops.on_schedule | (chains.is_duty & (stops.place >= 0) & (row > chains.anchors[chains.day]))
    )
    marks = np.flatnonzero(cannot_wait | is_last(stops.person))
    following = marks[np.searchsorted(marks, row + 1).clip(max=len(marks) - 1)]
    busy_s = np.cumsum(stops.duration_s * (stops.activity != Activity.HOME))
    spare_s = (
        stops.start_s[following]
        - stops.start_s
        - stops.duration_s
        - (busy_s[following - 1] - busy_s)
        + NOMINAL_TRIP_S
    )
    return np.where(
        cannot_wait[following] & (stops.on_schedule | (row > chains.anchors[chains.day])), spare_s, np.inf
    )
