"""Choose one mode for each tour from home and back, so that cars and bicycles come home again."""

from dataclasses import dataclass, replace

import numpy as np

from wayfolk.core import keyed
from wayfolk.core.arrays import (
    Bools,
    Floats,
    Ints,
    Keys,
    best_within,
    first_few,
    is_first,
    least_within,
    sum_within,
)
from wayfolk.core.clock import MINUTE_S, day_type
from wayfolk.core.modes import VEHICLE_MODES, Mode
from wayfolk.core.vocabulary import Activity, DecidedBy
from wayfolk.people import classes
from wayfolk.people.classes import TRAVELLERS, TRIP_LENGTHS_M
from wayfolk.people.timing import NOMINAL_TRIP_S
from wayfolk.planning import utility
from wayfolk.planning.agenda import Agenda
from wayfolk.planning.choices import MODE_TOPICS, ChoiceSet, Decide, Decision, LinesTaken, Offers
from wayfolk.planning.fares import paid
from wayfolk.planning.households import drivers_today
from wayfolk.planning.situation import Situation

SEGMENTS = [(length, traveller) for length in TRIP_LENGTHS_M.labels for traveller in TRAVELLERS]
"""Trips that share their mode constants."""

_TRIPS_RECALLED = 6


@dataclass(frozen=True)
class Tours:
    """Arrays of two dimensions have a column for each mode that the tour might take."""

    main_activity: Ints
    utility: Floats
    """Of time and money. Minus infinity where the mode is not possible."""
    minutes: Floats
    price: Floats
    lines: Keys
    """By tour: those that it would take by transit."""
    weighed: LinesTaken
    """By tour: those and the others that it could take."""
    tour: Ints
    """By trip, as are the next two."""
    cell: Ints
    """The trip's constant, by its segment and its own mode. A short trip of any tour may be walked."""
    length_m: Floats
    """The length that the segment goes by, or NaN where the mode cannot make the trip."""

    def __len__(self) -> int:
        return len(self.main_activity)

    def first(self, count: int) -> "Tours":
        trips = self.tour < count
        return Tours(
            self.main_activity[:count], self.utility[:count], self.minutes[:count], self.price[:count],
            self.lines[:count], self.weighed[self.weighed.group < count], self.tour[trips], self.cell[trips],
            self.length_m[trips],
        )  # fmt: skip

    def with_constants(self, constants: Floats) -> Floats:
        return utility.of_tours(self.utility, self.tour, constants.ravel()[self.cell])

    def trips_by_mode(self) -> Floats:
        """Count trips by tour, by the mode that it might take, and by their own mode."""
        counts = np.zeros((len(self), len(Mode), len(Mode)))
        np.add.at(counts, (self.tour[:, None], np.arange(len(Mode)), self.cell % len(Mode)), 1)
        return counts


def choose_modes(situation: Situation, agenda: Agenda, decide: Decide) -> Agenda:
    """Give a mode to each tour that lacks one. A tour that no mode can make is left for repair."""
    tours = route_tours(situation, agenda)
    choices, able, mode = mode_choices(situation, agenda, tours)
    decided = decide(choices)

    # One entry more than there are tours, for the rows before the first of them.
    tour_mode, decided_by = (
        np.full(len(tours) + 1, Mode.WALK.value),
        np.full(len(tours) + 1, DecidedBy.FALLBACK.value),
    )
    tour_mode[able + 1], decided_by[able + 1] = mode[decided.offer], decided.by
    tour = np.cumsum(agenda.starts_tour)
    is_given = np.append(False, ~_lacks_a_mode(agenda, tours))[tour]
    return replace(
        agenda,
        mode=np.where(is_given, agenda.mode, tour_mode[tour]),
        decided_by=np.where(is_given, agenda.decided_by, decided_by[tour]),
    )


def mode_choices(situation: Situation, agenda: Agenda, tours: Tours) -> tuple[ChoiceSet, Ints, Ints]:
    """Also return the tour of each choice, and the mode of each offer."""
    people, journeys, is_open = situation.people, situation.journeys, _lacks_a_mode(agenda, tours)
    able = np.flatnonzero(np.isfinite(tours.utility).any(axis=1) & is_open)
    choice, mode = np.nonzero(np.isfinite(tours.utility[able]))
    offered, main = (able[choice], mode), agenda[tours.main_activity[able]]
    local = situation.town.tastes.on_modes(people.home[main.person], main.activity)
    offers = Offers.of(
        choice,
        keyed.key(mode),
        tours.with_constants(situation.state.constants[day_type(situation.date)])[offered]
        + local[choice, mode],
        MODE_TOPICS[mode],
        subjects=tours.lines[able[choice]] * (mode == Mode.TRANSIT)[:, None],
        minutes=tours.minutes[offered],
        price=tours.price[offered],
    )
    about = Activity.spell(main.activity) + " at " + journeys.places.label.gather(main.place)
    key = keyed.key(people.key[main.person], main.activity)
    ends = (journeys.places.identity[agenda.place[rows]] for rows in (agenda.trips - 1, agenda.trips))
    trips = first_few(
        tours.tour, keyed.key(people.key[agenda.person[agenda.trips]], *ends), len(tours), _TRIPS_RECALLED
    )
    weighed = tours.weighed[np.isin(tours.weighed.group, able)]
    lines = replace(weighed, group=np.searchsorted(able, weighed.group))
    cues = trips[able], main.start_s, journeys.places.position(main.place), lines
    labels = Mode.spell(mode)
    return (
        ChoiceSet(Decision.MODE, situation.date, main.person, key, about, offers, labels, *cues),
        able,
        mode,
    )


def _lacks_a_mode(agenda: Agenda, tours: Tours) -> Bools:
    return sum_within(tours.tour, agenda.mode[agenda.trips] < 0, len(tours)) > 0


def route_tours(situation: Situation, agenda: Agenda, usual_m: Floats | None = None) -> Tours:
    """Route every trip by every mode that the person has, at the times of their outline.

    A trip's length is that in the city without the scenario, so that a detour changes no constant.
    `usual_m` has those lengths, if they are known already.
    """
    people, journeys, usual = situation.people, situation.journeys, situation.usual
    trips, starts_tour = agenda.trips, agenda.starts_tour
    tour, count = np.cumsum(starts_tour)[trips] - 1, int(starts_tour.sum())
    time_s = agenda.start_s[trips] - NOMINAL_TRIP_S * ~starts_tour[trips]
    has_the_car = drivers_today(agenda, people, journeys.places.xyz)
    who = agenda.person[trips]
    traveller = classes.traveller(people.age[who], people.licence[who], people.cars[who])
    longest_m = -least_within(tour, -journeys.apart_m(agenda, trips), count)
    cell = np.zeros((len(trips), len(Mode)), dtype=np.int64)
    length_m = np.full(cell.shape, np.nan)
    worth, minutes, price = (np.zeros((count, len(Mode))) for _ in range(3))
    for mode in Mode:
        may_use = has_the_car if mode.row.vehicle == "car" else people.may_use(mode)
        asked = np.flatnonzero(may_use[who] & (longest_m <= journeys.farthest_m[mode])[tour])
        by_this_mode = replace(agenda, mode=np.full(len(agenda), mode.value))
        question = by_this_mode, trips[asked], time_s[asked]
        every, rows = journeys.options(*question, arrive_by=starts_tour[trips[asked]])
        best = every[rows]
        answered, itineraries = tour[asked[best.query]], best.itineraries
        is_whole = np.bincount(answered, minlength=count) == np.bincount(tour, minlength=count)
        is_used = sum_within(answered, itineraries.options.mode == mode, count) > 0
        worth[:, mode] = np.where(is_whole & is_used, sum_within(answered, best.utility, count), -np.inf)
        minutes[:, mode] = sum_within(answered, itineraries.arrive_s - itineraries.depart_s, count) / MINUTE_S
        price[:, mode] = sum_within(answered, best.price, count)
        if mode == Mode.TRANSIT:  # A day's cap is felt within each tour.
            ridden = sum_within(answered, itineraries.options.mode == mode, count)
            owed = paid(
                price[:, mode],
                ridden,
                agenda.person[starts_tour],
                people,
                journeys.date,
                journeys.city,
                journeys.prior,
            )
            worth[:, mode] += utility.of_money(owed - price[:, mode], journeys.prior)
            price[:, mode] = owed
            lines = journeys.lines_of(itineraries, answered).as_subjects(count)
            weighed = journeys.lines_of(every.itineraries, tour[asked[every.query]])
        made = asked[best.query]
        length_m[made, mode] = itineraries.distance_m
        if usual_m is not None:
            length_m[:, mode] = np.where(np.isnan(usual_m[:, mode]), length_m[:, mode], usual_m[:, mode])
        elif usual.city is not journeys.city:
            before = usual.best(*question, arrive_by=starts_tour[trips[asked]])
            length_m[asked[before.query], mode] = before.itineraries.distance_m
        segment = TRIP_LENGTHS_M.index(length_m[made, mode]) * len(TRAVELLERS) + traveller[made]
        cell[made, mode] = segment * len(Mode) + itineraries.options.mode

    # After a night away, a vehicle that came along must come home, and any other is not there.
    origin = np.flatnonzero(starts_tour) - 1
    came_by = np.where(
        is_first(agenda.person)[origin] & (agenda.activity[origin] != Activity.HOME), agenda.mode[origin], -1
    )
    has_vehicle = np.isin(np.arange(len(Mode)), VEHICLE_MODES) | np.isin(came_by, VEHICLE_MODES)[:, None]
    worth[has_vehicle & (came_by[:, None] >= 0) & (came_by[:, None] != np.arange(len(Mode)))] = -np.inf

    importance = np.where(
        agenda.activity == Activity.HOME, -1, agenda.duration_s + 10**6 * agenda.chains.is_duty
    )
    return Tours(
        trips[best_within(tour, importance[trips])],
        worth,
        minutes,
        price,
        lines,
        weighed,
        tour,
        cell,
        length_m,
    )
