"""What lateness does to the rest of a day: stays are shortened, moved or dropped."""

import numpy as np

from wayfolk.city.land_use.hours import OpenHours
from wayfolk.core.arrays import Bools, Ints, is_among, is_last
from wayfolk.core.clock import DAY_END_S, HOUR_S, MINUTE_S
from wayfolk.core.modes import VEHICLE_MODES
from wayfolk.core.vocabulary import DUTIES, Activity
from wayfolk.planning.days import Days

_MOST_MOVED_S = HOUR_S
_BEARABLE_LATENESS_S = 10 * MINUTE_S


class Replanner:
    def __init__(self, planned: Days, hours: OpenHours, really: OpenHours | None = None) -> None:
        """`really` are the hours as they are, on a day when that is not as people believe."""
        self._planned = planned
        self._opens_s, self._closes_s = hours.next_spell(planned.place, planned.activity, planned.end_s)
        self._thought_to_close_s = self._closes_s
        if really:
            opens_s, closes_s = really.next_spell(planned.place, planned.activity, planned.start_s + MINUTE_S)
            is_same = np.all(
                np.equal(
                    really.next_spell(planned.place, planned.activity, planned.end_s),
                    (self._opens_s, self._closes_s),
                ),
                axis=0,
            )
            is_worth_it = opens_s <= planned.start_s + _BEARABLE_LATENESS_S
            self._opens_s = np.where(is_same, self._opens_s, opens_s * is_worth_it)
            self._closes_s = np.where(is_same, self._closes_s, closes_s * is_worth_it)
        self._goes_on = ~is_last(planned.person)
        is_fixed = planned.on_clock | is_among(planned.activity, (Activity.HOME, *DUTIES)) | ~self._goes_on
        self._can_move = ~is_fixed & ~np.roll(planned.on_clock, -1)
        keeps_vehicle = is_among(planned.mode, VEHICLE_MODES) | is_among(
            np.roll(planned.mode, -1), VEHICLE_MODES
        )
        self._can_go = (
            ~is_fixed
            & (planned.activity != Activity.ESCORT)
            & (~keeps_vehicle | (planned.mode == np.roll(planned.mode, -1)))
        )

    def stay(self, rows: Ints, arrive_s: Ints) -> tuple[Ints, Ints, Bools]:
        """Return when each stay starts and ends, and whether the place was found closed.

        A stay keeps its length unless the clock or closing time forbids. Whoever is early waits at the door.
        """
        planned, start_s = self._planned, np.maximum(arrive_s, self._opens_s[rows])
        moved_s = np.clip(start_s - planned.start_s[rows], 0, _MOST_MOVED_S) * self._can_move[rows]
        end_s = np.minimum(planned.end_s[rows] + moved_s, np.minimum(self._closes_s[rows], DAY_END_S - 1))
        is_closed = (start_s > self._closes_s[rows]) & (start_s <= DAY_END_S)
        return start_s, np.maximum(end_s, start_s), is_closed

    def next_row(self, at: Ints, leave_s: Ints) -> tuple[Ints, Bools]:
        """Return the activity that each goes to next, and whether it is where they are, so that they stay on.

        One is dropped if it will be closed, or if there is no time for it before one that cannot wait.
        """
        planned, row = self._planned, at + 1
        after = np.minimum(row + 1, len(planned) - 1)
        arrive_s = leave_s + planned.arrive_s[row] - planned.depart_s[row]
        crowds_out = planned.on_clock[after] & (arrive_s > planned.end_s[row] + _BEARABLE_LATENESS_S)
        is_late = leave_s > planned.depart_s[row]
        is_dropped = is_late & self._can_go[row] & ((arrive_s > self._thought_to_close_s[row]) | crowds_out)
        stays_on = (planned.place[after] == planned.place[at]) & (
            planned.activity[after] == planned.activity[at]
        )
        return row + is_dropped, is_dropped & stays_on

    def goes_on(self, rows: Ints) -> Bools:
        return self._goes_on[rows]
