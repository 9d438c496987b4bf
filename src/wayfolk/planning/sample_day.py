"""A day that people of their own plan by the prior alone, to fit the modes' constants and to settle traffic.

They are the same whatever the study's size and seed, so neither moves the constants or the roads' times.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from wayfolk.core.arrays import Bools, Floats, Ints, is_among, sum_within
from wayfolk.core.clock import MINUTE_S
from wayfolk.core.hourly import HOURS, at_time, hour_of
from wayfolk.core.modes import ROAD_MODES, TRAFFIC_MODES, Mode
from wayfolk.core.settings.sections import Prior
from wayfolk.people.sources.roster import Role
from wayfolk.people.timing import NOMINAL_TRIP_S
from wayfolk.planning import utility
from wayfolk.planning.agenda import Agenda
from wayfolk.planning.journeys import Journeys
from wayfolk.planning.rehearsal import rehearse
from wayfolk.planning.situation import Situation
from wayfolk.planning.tours import Tours, route_tours
from wayfolk.traffic.buses import ON_THE_ROAD
from wayfolk.traffic.zones import Zones

_ZONES_A_DISTRICT = 10


@dataclass(frozen=True)
class SampleDay:
    agenda: Agenda
    tours: Tours
    is_a_residents: Bools
    """By tour, as are the next four. Residents come first."""
    is_fixed: Bools
    """Its main place is not chosen from day to day."""
    rides_a_bus: Bools
    home_zone: Ints
    tastes: Floats
    origin: Ints
    """By trip, as are the rest. This and the next are zones."""
    goal: Ints
    depart_s: Ints
    dearer_s: Floats

    @classmethod
    def plan(
        cls, situation: Situation, journeys: Journeys, zones: Zones, *, size: int, like: Self | None
    ) -> Self:
        """Its places are those of the `situation`, and its travel that of `journeys`.

        `like` is the same situation's with its own journeys, from which all but the travel is taken.
        """
        sample = replace(situation, town=replace(situation.town, population=situation.town.draw_sample(size)))
        people, timetable = sample.people, journeys.timetable
        agenda, usual_m = (like.agenda, like.tours.length_m) if like else (_by_the_prior(sample), None)
        tours, trips = route_tours(replace(sample, journeys=journeys), agenda, usual_m), agenda.trips
        main, is_resident = agenda[tours.main_activity], people.role == Role.RESIDENT
        origin, goal = zones.of(journeys.ends(agenda.place[trips - 1], agenda.place[trips]))
        bus_lines = timetable.route_identity[np.isin(timetable.routes["vehicle"].to_numpy(), ON_THE_ROAD)]
        return cls(
            agenda,
            tours,
            is_resident[main.person],
            agenda.chains.is_duty[tours.main_activity] | ~is_resident[main.person],
            np.isin(tours.lines, bus_lines).sum(axis=1) > 0,
            origin[agenda.starts_tour[trips]],
            sample.town.tastes.on_modes(people.home[main.person], main.activity),
            origin,
            goal,
            agenda.start_s[trips] - NOMINAL_TRIP_S // 2,
            journeys.dearer_s(agenda.place[trips - 1], agenda.place[trips]),
        )

    def in_traffic(self, delay_s: Floats, change_s: Floats, prior: Prior) -> Tours:
        """Both are by hour and zones. Cars suffer the delay, and buses the change from an ordinary day's."""
        tours, its_mode = self.tours, self.tours.cell % len(Mode)
        by_car, by_bus = (
            at_time(it, self.depart_s, self.origin, self.goal)[:, None] for it in (delay_s, change_s)
        )
        seconds = by_car * is_among(its_mode, ROAD_MODES)
        seconds += by_bus.clip(min=0) * (its_mode == Mode.TRANSIT) * self.rides_a_bus[tours.tour, None]
        felt = seconds * Mode.column("time_weight", prior)[its_mode] * prior.utility_per_minute / MINUTE_S
        lost = np.column_stack([sum_within(tours.tour, it, len(tours)) for it in felt.T])
        return replace(tours, utility=tours.utility + lost)

    def drives(self, constants: Floats, delay_s: Floats, change_s: Floats, prior: Prior) -> Floats:
        """Return the drives to expect of it, by hour and zones.

        Tours that are free to go elsewhere leave places that have got farther, for their neighbours' places.
        """
        tours, zones = self.in_traffic(delay_s, change_s, prior), delay_s.shape[-1]
        worth = tours.with_constants(constants) + self.tastes
        odds = np.exp(worth - worth.max(axis=1, keepdims=True).clip(min=-1e6))
        shares = odds / odds.sum(axis=1, keepdims=True).clip(min=1e-12)
        drives = (shares[tours.tour] * np.isin(tours.cell % len(Mode), TRAFFIC_MODES)).sum(axis=1)

        longer_s = sum_within(
            tours.tour, self.dearer_s + at_time(change_s, self.depart_s, self.origin, self.goal), len(tours)
        )
        pull = np.exp(utility.of_longer_drives(longer_s, prior).clip(-20, 20))
        district = np.where(self.is_fixed, np.arange(len(tours)) + zones, self.home_zone // _ZONES_A_DISTRICT)
        kept = pull * np.bincount(district)[district] / np.bincount(district, pull)[district]
        cell = (hour_of(self.depart_s) * zones + self.origin) * zones + self.goal
        return sum_within(cell, drives * kept[tours.tour], HOURS * zones**2).reshape(HOURS, zones, zones)


def _by_the_prior(situation: Situation) -> Agenda:
    everyone = np.arange(len(situation.people))
    return rehearse(situation, everyone, lambda choices: utility.choose(choices, 0.0, situation.study.noise))
