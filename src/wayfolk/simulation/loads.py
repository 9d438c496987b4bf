"""How full vehicles are, judged from a sample.

Where one person stands for a hundred, a bus has no sampled riders or else is overfull, though the real one is
neither. So each rider's weight is spread over the line's nearest departures, the larger the weight the wider,
and a vehicle's load is the number of people to expect in it. With a whole population, that is a plain count.
"""

from functools import cached_property

import numpy as np

from wayfolk.city.transit.service import Service
from wayfolk.city.transit.timetable import Timetable
from wayfolk.core import keyed
from wayfolk.core.arrays import Floats, Ints, Keys, is_first, offsets_of, rank_within, spread
from wayfolk.routing.itineraries import Legs

_USUAL_SHARE, _LARGEST_SHARE = 0.1, 0.25
"""Of a vehicle's room, what one sampled rider takes: as a rule, and where the line has too few departures."""


class Loads:
    """`capacity` is in real people, by run."""

    def __init__(self, timetable: Timetable, service: Service, capacity: Floats, *, weight: float) -> None:
        self._timetable, self._service, self._capacity, self._weight = timetable, service, capacity, weight
        self._aboard = np.zeros(len(service.calls), dtype=np.int32)
        """Sampled riders, from each call to the next."""
        self._planned: Ints = self._aboard.copy()

    def expect(self, rides: Legs) -> None:
        """Take note of the day's planned rides, which tell how busy a vehicle's neighbours are."""
        run = self._service.run_of(rides.runs)
        _, stretch = spread(*self._stretches(rides[run >= 0], run[run >= 0]))
        self._planned = np.bincount(stretch, minlength=len(self._aboard))

    def board(self, rides: Legs, keys: Keys) -> Floats:
        """Let people on in this order. Return how full each finds the vehicle, or NaN if there is no room."""
        run = self._service.run_of(rides.runs)
        (first, stretches), capacity = self._stretches(rides, run), self._capacity[run]
        each, on_others = self._spread(first, capacity)
        # Of an expected load that passes the room, some still get on. Which do is a matter of chance.
        room = np.where(on_others > 0, capacity / keyed.uniform(keys), capacity)
        rider, stretch = spread(first, stretches)
        np.add.at(self._aboard, stretch, 1)

        def load(rows: Ints | slice | int, own: int) -> Floats:
            return each[rows] * (self._aboard[first[rows]] - own + on_others[rows]) + 1

        # Only where a vehicle would overflow does it matter who came first.
        is_tight = np.isin(run, run[load(slice(None), 1) > room])
        np.subtract.at(self._aboard, stretch[is_tight[rider]], 1)
        boards = ~is_tight
        for n in np.flatnonzero(is_tight).tolist():
            boards[n] = rides.stays_seated[n] or load(n, 0) <= room[n]
            self._aboard[first[n] : first[n] + stretches[n]] += boards[n]
        return np.where(boards, np.minimum(load(slice(None), 1) / capacity, 1), np.nan)

    def _stretches(self, rides: Legs, run: Ints) -> tuple[Ints, Ints]:
        return self._service.call_at(run, rides.from_halt), rides.to_halt - rides.from_halt

    def _spread(self, call: Ints, capacity: Floats) -> tuple[Floats, Ints]:
        """Return how many people a sampled rider counts for at each call, and those on the neighbours."""
        either_side = np.ceil((self._weight / (_USUAL_SHARE * capacity) - 1) / 2).clip(0).astype(np.int64)
        if not either_side.any():
            return np.full(len(call), self._weight), 0 * either_side
        place, earlier, later, riders = self._departures
        start = (at := place[call]) - np.minimum(either_side, earlier[at])
        end = at + np.minimum(either_side, later[at]) + 1
        each = np.minimum(self._weight / (end - start), _LARGEST_SHARE * capacity)
        return each, riders[end] - riders[start] - self._planned[call]

    @cached_property
    def _departures(self) -> tuple[Ints, Ints, Ints, Ints]:
        """Put each line's departures from one stop to the next in order.

        Return each call's place in that order. By place, return the departures before and after it, and the
        planned riders so far.
        """
        timetable, calls = self._timetable, self._service.calls
        line = timetable.route_line[timetable.route_of(self._service.runs.trip)][calls.run]
        stop = timetable.halts.stop[calls.halt]
        way = keyed.key(line, stop, np.where(np.roll(is_first(calls.run), -1), -1, np.roll(stop, -1)))
        order = np.lexsort((calls.depart_s, way))
        earlier, later = rank_within(way[order]), rank_within(way[order][::-1])[::-1]
        return np.argsort(order), earlier, later, offsets_of(self._planned[order])
