"""Live the planned days, tick by tick: Algorithm 2 of Vu, Gaudou and Oberoi (2025)."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from wayfolk.core.allocator import release_freed_memory
from wayfolk.core.arrays import Bools, Floats, Ints, first_of_each, is_first, is_last, sum_within
from wayfolk.core.clock import DAY_END_S, DAY_START_S
from wayfolk.core.modes import Mode
from wayfolk.core.vocabulary import DecidedBy
from wayfolk.planning.choices import Decide
from wayfolk.planning.days import Days
from wayfolk.planning.replanning import Replanner
from wayfolk.planning.routes import RouteChooser, Routes
from wayfolk.planning.schedules import time_to_leave
from wayfolk.planning.situation import Situation
from wayfolk.routing.itineraries import Itineraries
from wayfolk.simulation.world import MISHAPS, Departures, Event, Observations, ReadsPlans, World

_NOT_DUE = 2 * DAY_END_S
_MOST_MISHAPS = 4
"""After so many on one trip, people get a lift."""


@dataclass(frozen=True)
class LivedDay:
    days: Days
    itineraries: Itineraries
    """The one chosen for each trip, in the order of `days.trips`."""
    observations: Observations
    observed_row: Ints
    """For each observation, the row in `days` of its trip."""
    planned: Days
    """The same activities, as they were planned."""
    dropped: Days
    """The planned activities that were given up on the way."""


def travel(situation: Situation, routes: Routes, world: World, decide: Decide) -> LivedDay:
    """Whoever is due chooses a route and sets off, and the world says what became of them."""
    travellers, now_s = _Travellers(situation, routes, world, decide), DAY_START_S
    while now_s < DAY_END_S or (travellers.leave_s <= DAY_END_S).any():
        now_s = travellers.advance(np.flatnonzero(travellers.leave_s < now_s + world.tick_s))
    return travellers.as_lived()


def preview(situation: Situation, routes: Routes, twin: World, decide: Decide, who: Bools) -> None:
    """Put the choices that these people will meet to `decide`, in a few large rounds and not tick by tick.

    Each keeps their own clock in the world's `twin`. Whoever may have a route to choose waits until nobody
    else can go on.
    """
    travellers, one_way_until_s = _Travellers(situation, routes, twin, decide), _one_way_until_s(routes)
    while len(due := np.flatnonzero(who & (travellers.leave_s <= DAY_END_S))) or travellers.stranded:
        has_no_choice = travellers.leave_s[due] <= one_way_until_s[travellers.at[due] + 1]
        travellers.advance(due[has_no_choice] if has_no_choice.any() or travellers.stranded else due)


def _one_way_until_s(routes: Routes) -> Ints:
    """Return, by row, how late its trip can begin with no route to choose. It is 0 if there are several."""
    options, until_s = routes.options.options, np.zeros(len(routes.days), dtype=np.int64)
    np.maximum.at(until_s, options.query, routes.options.depart_s)
    ways = np.bincount(options.query[first_of_each(options.query, options.identity)], minlength=len(until_s))
    return np.where(routes.days.mode == Mode.TRANSIT, until_s * (ways == 1), DAY_END_S)


class _Travellers:
    def __init__(self, situation: Situation, routes: Routes, world: World, decide: Decide) -> None:
        self._world, self._decide = world, decide
        if isinstance(world, ReadsPlans):
            world.expect(routes.options[is_first(routes.options.options.query)])
        planned, really, self._places = routes.days, situation.really, situation.places
        self._planned, self._routes = planned, RouteChooser(situation, routes)
        self._replanner = Replanner(planned, situation.hours, really.hours if really else None)
        self._stops = situation.town.city.timetable.stops.select("lon", "lat").to_numpy()
        first = is_first(planned.person)
        self._lived = Days(**{name: column.copy() for name, column in planned.columns().items()})
        self._lived.arrive_s[~first] = _NOT_DUE
        self._is_begun, self._is_dropped = first, np.zeros(len(planned), dtype=np.bool_)
        self.at = np.flatnonzero(first)
        """The row where each person is, or is on the way to."""
        self.leave_s = np.full(len(self.at), _NOT_DUE)
        self._settle(np.arange(len(self.at)), planned.start_s[self.at], planned.end_s[self.at])
        self._taken, self._mishaps = [Itineraries.none()], np.zeros(len(planned), dtype=np.int8)
        self._seen, self._seen_row = list[Observations](), list[Ints]()
        self.stranded: Observations | None = None
        """The mishaps of those who have yet to find another way."""

    def advance(self, due: Ints) -> int:
        """Send off those who are due or stranded, and take in what the world saw. Return its time."""
        departures = [self._set_off(due), *([self._go_on(self.stranded)] if self.stranded else [])]
        now_s, seen = self._world.advance(Departures.concat(departures))
        self._seen.append(seen)
        self._seen_row.append(self.at[seen.person].astype(np.int32))
        self._arrive(seen[seen.event == Event.ARRIVED])
        self.stranded = seen[np.isin(seen.event, MISHAPS)]
        return now_s

    def _settle(self, person: Ints, start_s: Ints, end_s: Ints) -> None:
        """Set when each is next ready to leave, which is early where another route might need it."""
        goes_on = self._replanner.goes_on(self.at[person])
        leeway_s = self._routes.leeway_s[self.at[person] + goes_on]
        self.leave_s[person] = np.where(goes_on, np.maximum(end_s - leeway_s, start_s), _NOT_DUE)

    def _set_off(self, person: Ints) -> Departures:
        if not len(person):
            return Departures.none()
        planned, lived, at, ready_s = self._planned, self._lived, self.at[person], self.leave_s[person]
        rows, stays_on = self._replanner.next_row(at, ready_s)
        self._is_dropped[(at + 1)[rows > at + 1]] = True
        self.at[person], self.leave_s[person] = rows, _NOT_DUE
        self._settle(person[stays_on], ready_s[stays_on], planned.end_s[rows[stays_on]])
        person, at, rows, ready_s = (column[~stays_on] for column in (person, at, rows, ready_s))

        # Where the world cannot begin a trip in the past, the person leaves on time and lingers outside.
        able_s = np.maximum(ready_s, self._world.earliest_departure_s(planned.mode[rows]))
        itineraries = self._routes.pick(planned.place[at], rows, able_s, self._decide)
        mode, is_free = itineraries.options.mode, self._routes.leeway_s[at + 1] > 0
        depart_s = np.where(is_free, np.clip(time_to_leave(itineraries), ready_s, DAY_END_S), ready_s)
        start_s = np.maximum(depart_s, able_s)
        expected_s = itineraries.arrive_s + (start_s - itineraries.depart_s) * (itineraries.rides == 0)
        lived.depart_s[rows], lived.mode[rows], self._is_begun[rows] = depart_s, mode, True
        lived.due_s[rows] = np.where(planned.on_clock[rows], planned.due_s[rows], expected_s)
        self._taken.append(itineraries.answering(rows.astype(np.int32)))
        return self._departures(person, start_s, self._places.position(planned.place[at]), itineraries)

    def _go_on(self, stranded: Observations) -> Departures:
        rows, ready_s = self.at[stranded.person], stranded.end_s + 1
        self._mishaps[rows] += 1
        itineraries = self._routes.reroute(
            stranded.from_stop, rows, ready_s, self._mishaps[rows] >= _MOST_MISHAPS
        )
        return self._departures(stranded.person, ready_s, self._stops[stranded.from_stop], itineraries)

    def _departures(
        self, person: Ints, depart_s: Ints, origin: Floats, itineraries: Itineraries
    ) -> Departures:
        goal = self._lived[self.at[person]]
        ends = np.stack([origin, self._places.position(goal.place)], axis=1)
        return Departures(person, depart_s, goal.due_s, goal.activity, ends, itineraries)

    def _arrive(self, arrivals: Observations) -> None:
        rows = self.at[arrivals.person]
        start_s, end_s, self._lived.found_closed[rows] = self._replanner.stay(rows, arrivals.end_s)
        self._lived.arrive_s[rows] = start_s
        self._settle(arrivals.person, start_s, end_s)

    def as_lived(self) -> LivedDay:
        """Each list goes once it is joined, since a large day's memory peaks here."""
        release = partial(release_freed_memory, people=len(self.at))
        del self._routes, self._replanner
        release()
        seen, seen_row = Observations.concat(self._seen), np.concatenate(self._seen_row)
        del self._seen, self._seen_row
        release()
        chosen = Itineraries.concat(self._taken)
        del self._taken
        release()
        chosen = chosen[np.argsort(chosen.options.query)]
        days, row = self._lived[self._is_begun], (np.cumsum(self._is_begun, dtype=np.int32) - 1)[seen_row]
        del self._lived
        release()

        def has(is_so: Bools) -> Bools:
            return sum_within(row, is_so, len(days)).astype(np.bool_)

        got_a_lift = has(seen.mode == Mode.CAR_PASSENGER) & (
            self._planned.mode[self._is_begun] == Mode.TRANSIT
        )
        start_s = np.minimum(days.arrive_s, DAY_END_S)
        days = replace(
            days,
            start_s=start_s,
            end_s=np.where(is_last(days.person), DAY_END_S, np.roll(days.depart_s, -1)),
            mode=np.where(got_a_lift & ~has(seen.event == Event.RODE), Mode.CAR_PASSENGER, days.mode),
            arrive_s=start_s,
            distance_m=sum_within(
                row, seen.distance_m * np.isin(seen.event, (Event.MOVED, Event.RODE)), len(days)
            ),
            decided_by=np.where(got_a_lift, DecidedBy.FALLBACK, days.decided_by),
            cut=days.arrive_s > DAY_END_S,
        )
        return LivedDay(
            days.narrowed(),
            chosen,
            seen,
            row,
            self._planned[self._is_begun],
            self._planned[self._is_dropped],
        )
