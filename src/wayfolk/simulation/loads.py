"""How full vehicles are, judged from a sample.

Where one person stands for a hundred, a bus has no sampled riders or else is overfull, though the real one is
neither. So each rider's weight is spread over the line's nearest departures, the larger the weight the wider,
with more of it at the times when the whole network is busy. A vehicle's load is then the number of people to
expect in it. With a whole population, that is a plain count.
"""

from functools import cached_property

import numpy as np

from wayfolk.city.transit.service import Service
from wayfolk.city.transit.timetable import Timetable
from wayfolk.core import keyed
from wayfolk.core.arrays import Floats, Ints, Keys, is_first, offsets_of, rank_within, spread
from wayfolk.core.clock import MINUTE_S
from wayfolk.routing.itineraries import Legs

_USUAL_SHARE, _LARGEST_SHARE = 0.25, 0.5
"""Of a vehicle's room, what one sampled rider takes: as a rule, and where the line has too few departures."""
_FEWEST_RIDES = 20
"""A day with fewer says nothing about loads, so none of its riders counts for more than five people."""
_BIN_S, _RIDES_TO_BELIEVE = 10 * MINUTE_S, 5.0


class Loads:
    """`capacity` is in real people, by run."""

    def __init__(self, timetable: Timetable, service: Service, capacity: Floats, *, weight: float) -> None:
        self._timetable, self._service, self._capacity, self._weight = timetable, service, capacity, weight
        self._aboard = np.zeros(len(service.calls), dtype=np.int32)
        """Sampled riders, from each call to the next."""
        self._planned: Ints = self._aboard.copy()
        self._boardings: Ints = self._aboard[:0]

    def expect(self, rides: Legs) -> None:
        """Take note of the day's planned rides, which tell how busy a vehicle's neighbours are."""
        run = self._service.run_of(rides.runs)
        self._boardings, stretches = self._stretches(rides[run >= 0], run[run >= 0])
        self._weight = self._weight if len(rides) >= _FEWEST_RIDES else min(self._weight, 5)
        self._planned = np.bincount(spread(self._boardings, stretches)[1], minlength=len(self._aboard))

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
        place, earlier, later, riders, demand = self._departures
        start = (at := place[call]) - np.minimum(either_side, earlier[at])
        end = at + np.minimum(either_side, later[at]) + 1
        share = (demand[at + 1] - demand[at]) / (demand[end] - demand[start])
        each = np.minimum(self._weight * share, _LARGEST_SHARE * capacity)
        return each, riders[end] - riders[start] - self._planned[call]

    @cached_property
    def _departures(self) -> tuple[Ints, Ints, Ints, Ints, Floats]:
        """Put each line's departures from one stop to the next in order.

        Return each call's place in that order. By place, return the departures before and after it, and the
        planned riders and the peaking, each added up so far.
        """
        timetable, calls = self._timetable, self._service.calls
        line = timetable.route_line[timetable.route_of(self._service.runs.trip)][calls.run]
        stop = timetable.halts.stop[calls.halt]
        way = keyed.key(line, stop, np.where(np.roll(is_first(calls.run), -1), -1, np.roll(stop, -1)))
        order = np.lexsort((calls.depart_s, way))
        earlier, later = rank_within(way[order]), rank_within(way[order][::-1])[::-1]
        demand = np.append(0, self._peaking()[order].cumsum())
        return np.argsort(order), earlier, later, offsets_of(self._planned[order]), demand

    def _peaking(self) -> Floats:
        """Return the network's boardings a departure at each call's time, against those of the whole day."""
        time = self._service.calls.depart_s.clip(0) // _BIN_S
        boardings, departures = (
            np.convolve(np.bincount(its, minlength=time.max() + 1), [0.5, 1, 0.5])[1:-1]
            for its in (time[self._boardings], time)
        )
        usual = departures * len(self._boardings) / len(time)
        return ((boardings + _RIDES_TO_BELIEVE) / (usual + _RIDES_TO_BELIEVE))[time]
