"""Find which of a day's vehicles go from one stop to another, and when."""

from dataclasses import dataclass

import numpy as np

from wayfolk.city.transit.service import Service
from wayfolk.city.transit.timetable import Timetable
from wayfolk.core.arrays import Batch, Ints, group_offsets


@dataclass(frozen=True)
class Rides(Batch):
    """Sorted by departure."""

    run: Ints
    trip: Ints
    shift_s: Ints
    from_halt: Ints
    to_halt: Ints
    depart_s: Ints
    arrive_s: Ints


class RideIndex:
    def __init__(self, timetable: Timetable, service: Service) -> None:
        self.service = service.in_sections()
        stop = timetable.halts.stop[self.service.calls.halt]
        self._calls, self._first = (
            np.argsort(stop, kind="stable"),
            group_offsets(stop, timetable.stops.height),
        )

    def rides(self, from_stop: int, to_stop: int) -> Rides:
        """Each ends at its vehicle's next call at `to_stop`."""
        calls = self.service.calls
        on, off = (self._calls[self._first[stop] : self._first[stop + 1]] for stop in (from_stop, to_stop))
        following = np.searchsorted(off, on, side="right")
        on, off = on[following < len(off)], off[following[following < len(off)]]
        kept = np.flatnonzero(calls.run[on] == calls.run[off])
        kept = kept[np.argsort(calls.depart_s[on[kept]], kind="stable")]
        start, end = calls[on[kept]], calls[off[kept]]
        runs = self.service.runs[start.run]
        return Rides(start.run, runs.trip, runs.shift_s, start.halt, end.halt, start.depart_s, end.arrive_s)
