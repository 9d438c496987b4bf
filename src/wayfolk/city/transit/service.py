"""One date's vehicles, call by call, with a scenario's changes made."""

import datetime as dt
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from wayfolk.city.scenario.targets import Scenario, Target
from wayfolk.city.transit.timetable import Runs, Timetable
from wayfolk.core.arrays import Batch, Bools, Ints, group_offsets, is_first, offsets_of, spread, sum_within
from wayfolk.core.clock import DAY_END_S, DAY_START_S, MINUTE_S
from wayfolk.core.geo import to_xyz
from wayfolk.core.hourly import at_time
from wayfolk.core.settings import changes as kinds


@dataclass(frozen=True)
class Calls(Batch):
    """Every halt of every run, in order."""

    run: Ints
    halt: Ints
    arrive_s: Ints
    depart_s: Ints
    can_board: Bools
    can_alight: Bools
    is_cut: Bools
    """The vehicle does not go on from here to its next call."""


@dataclass(frozen=True)
class Service:
    runs: Runs
    calls: Calls

    @classmethod
    def of(cls, timetable: Timetable, runs: Runs) -> Self:
        trips, halts = timetable.trips[runs.trip], timetable.halts
        courses = timetable.courses[trips.course]
        run, halt = (column.astype(np.int32) for column in spread(courses.first_halt, courses.halts))
        time, shift_s = (
            halt + (trips.first_time - courses.first_halt)[run],
            runs.shift_s.astype(np.int32)[run],
        )
        times = timetable.arrive_s[time] + shift_s, timetable.depart_s[time] + shift_s
        return cls(
            runs,
            Calls(
                run, halt, *times, halts.can_board[halt], halts.can_alight[halt], np.zeros(len(run), np.bool_)
            ),
        )

    @cached_property
    def first_call(self) -> Ints:
        return group_offsets(self.calls.run, len(self.runs))

    def call_at(self, run: Ints, halt: Ints) -> Ints:
        return self.first_call[run] + halt - self.calls.halt[self.first_call[run]]

    def run_of(self, runs: Runs) -> Ints:
        """Return the row of each of these runs, or -1 for one that is not made."""
        numbers, rows = self._by_number
        found = np.searchsorted(numbers, wanted := _number(runs))
        return np.where(numbers[found] == wanted, rows[found], -1)

    def carries(
        self, runs: Runs, from_halt: Ints, to_halt: Ints, stays_seated: Bools | bool = False
    ) -> Bools:
        """Mark the rides that can be made. Those who stay seated into one need not alight or board."""
        is_made = (run := self.run_of(runs)) >= 0
        on, off = (self.call_at(run[is_made], halt[is_made]) for halt in (from_halt, to_halt))
        seated = np.full(len(run), stays_seated)
        is_made[is_made] = (
            (self.calls.can_board[on] | seated[is_made])
            & (self.calls.can_alight[off] | np.roll(seated, -1)[is_made])
            & (self._cuts_before[on] == self._cuts_before[off])
        )
        return is_made

    @cached_property
    def _by_number(self) -> tuple[Ints, Ints]:
        order = np.argsort(numbers := _number(self.runs))
        return np.append(numbers[order], np.iinfo(np.int64).max), np.append(order, -1)

    @cached_property
    def _cuts_before(self) -> Ints:
        return offsets_of(self.calls.is_cut)

    def in_sections(self) -> Self:
        """Make a run of each part between two cuts, unless that part is a single call."""
        calls = self.calls
        if not calls.is_cut.any():
            return self
        section = np.cumsum(is_first(calls.run) | np.roll(calls.is_cut, 1))
        is_kept = np.bincount(section)[section] > 1
        calls, starts = calls[is_kept], is_first(section[is_kept])
        return type(self)(self.runs[calls.run[starts]], replace(calls, run=np.cumsum(starts) - 1))

    def any_by_run(self, marked: Bools) -> Bools:
        return sum_within(self.calls.run, marked, len(self.runs)) > 0


def service_on(date: dt.date, timetable: Timetable, scenario: Scenario) -> Service:
    """Vehicles are added and respaced first, then slowed and delayed, and last kept from what is closed."""
    runs = Runs.concat(
        [timetable.runs_on(date), *(_new_runs(timetable, it) for it in scenario.on(date, kinds.AddLine))]
    )
    for headway in scenario.on(date, kinds.SetHeadway):
        runs = runs if headway.change.factor == 1 else _respaced(timetable, runs, headway)
    service = Service.of(timetable, runs)
    calls, route = service.calls, timetable.route_of(runs.trip)

    def on_its_lines(target: Target[kinds.Change]) -> Bools:
        return np.isin(route, target.rows)[calls.run]

    for speed in scenario.on(date, kinds.Speed):
        hop_s = calls.arrive_s - np.roll(calls.depart_s, 1)
        hop_s[service.first_call[:-1]] = 0
        extra_s = np.ceil(hop_s / speed.change.factor) - hop_s
        so_far_s = np.cumsum(
            extra_s * (on_its_lines(speed) & speed.is_during(calls.arrive_s)), dtype=np.int64
        )
        _postpone(calls, so_far_s - so_far_s[service.first_call[calls.run]])
    if traffic := scenario.road_delays:
        hop, extra_s = np.flatnonzero(np.isin(calls.halt, traffic.halt)), np.zeros(len(calls))
        extra_s[hop + 1] = at_time(
            traffic.seconds, calls.depart_s[hop], np.searchsorted(traffic.halt, calls.halt[hop])
        )
        extra_s[hop + 1] = extra_s[hop + 1].clip(min=(calls.depart_s[hop] - calls.arrive_s[hop + 1]) / 2)
        so_far_s = np.cumsum(extra_s.round(), dtype=np.int64)
        _postpone(calls, so_far_s - so_far_s[service.first_call[calls.run]])
    for delay in scenario.on(date, kinds.Delay):
        is_held = service.any_by_run(on_its_lines(delay) & delay.is_during(calls.depart_s))[calls.run]
        _postpone(
            calls,
            round(delay.change.minutes * MINUTE_S) * (is_held & (calls.depart_s >= delay.change.span_s[0])),
        )
    for stop in scenario.on(date, kinds.CloseStop):
        is_passed = (
            on_its_lines(stop)
            & np.isin(timetable.halts.stop[calls.halt], stop.stops[0])
            & stop.is_during(calls.depart_s)
        )
        calls.can_board[is_passed] = calls.can_alight[is_passed] = False
    for line in scenario.on(date, kinds.CloseLine):
        is_closed = stretches_between(timetable, line)[calls.halt]
        is_caught = is_closed & (line.is_during(calls.depart_s) | line.is_during(np.roll(calls.arrive_s, -1)))
        calls.is_cut[is_closed & service.any_by_run(is_caught)[calls.run]] = True
    return service


def stretches_between(timetable: Timetable, closure: Target[kinds.Change]) -> Bools:
    """Mark each halt from which the way to the next is closed."""
    halts, courses = timetable.halts, timetable.courses
    is_closed = np.zeros(len(halts), dtype=np.bool_)
    for course in np.flatnonzero(np.isin(courses.route, closure.rows)):
        its = courses.first_halt[course] + np.arange(courses.halts[course])
        ends = [its[np.isin(halts.stop[its], stops)] for stops in closure.stops] or [its[:1], its[-1:]]
        # A loop may pass either stop twice. The shortest way between them is meant.
        if pairs := [sorted((one, other)) for one in ends[0] for other in ends[1] if one != other]:
            is_closed[slice(*min(pairs, key=np.ptp))] = True
    if closure.stops:
        # A course that ends inside the closed part has only one of the two stops, or neither.
        hop = halts.stop.astype(np.int64) << 32 | np.roll(halts.stop, -1)
        is_closed |= np.isin(hop, hop[is_closed]) & np.isin(courses.route[halts.course], closure.rows)
        is_closed[courses.first_halt + courses.halts - 1] = False
    return is_closed


def _number(runs: Runs) -> Ints:
    return (runs.trip.astype(np.int64) << 32) + runs.shift_s


def _postpone(calls: Calls, seconds: Ints) -> None:
    calls.arrive_s[:] += seconds.astype(np.int32)
    calls.depart_s[:] += seconds.astype(np.int32)


def _new_runs(timetable: Timetable, line: Target[kinds.AddLine]) -> Runs:
    trips = np.flatnonzero(timetable.courses.route[timetable.trips.course] == line.rows[0])
    start_s = np.arange(*line.change.span_s, round(line.change.minutes * MINUTE_S))
    return Runs(trips.repeat(len(start_s)), np.tile(start_s, len(trips)))


def _respaced(timetable: Timetable, runs: Runs, headway: Target[kinds.SetHeadway]) -> Runs:
    """In each direction, new runs fill the change's hours within the line's own. Each copies the nearest."""
    start_s, route = (
        timetable.depart_s[timetable.trips.first_time[runs.trip]] + runs.shift_s,
        timetable.route_of(runs.trip),
    )
    is_its = np.isin(route, headway.rows) & (start_s >= DAY_START_S) & (start_s < DAY_END_S)
    direction = 2 * timetable.route_line[route] + _goes_back(timetable, runs)
    parts = [runs[~(is_its & headway.is_during(start_s))]]
    for one in np.unique(direction[is_its]):
        rows = np.flatnonzero(is_its & (direction == one))
        rows = rows[np.argsort(start_s[rows], kind="stable")]
        old_s, change = start_s[rows], headway.change
        if change.minutes:
            new_s = np.arange(old_s[0], old_s[-1] + 1, round(change.minutes * MINUTE_S))
        else:  # Counting in runs keeps the peaks.
            new_s = np.interp(
                np.arange(0, len(rows) - 0.999, change.factor), np.arange(len(rows)), old_s
            ).round()
        new_s = np.unique(new_s.astype(np.int64))
        new_s = new_s[headway.is_during(new_s)]
        model = rows[np.abs(new_s[:, None] - old_s).argmin(axis=1)]
        parts.append(Runs(runs.trip[model], runs.shift_s[model] + new_s - start_s[model]))
    return Runs.concat(parts)


def _goes_back(timetable: Timetable, runs: Runs) -> Bools:
    """Mark the runs that head against their line's first. The two ways round a loop count as opposed."""
    courses, stops = timetable.courses[timetable.trips.course[runs.trip]], timetable.stops
    xyz = to_xyz(stops["lon"].to_numpy(), stops["lat"].to_numpy())[timetable.halts.stop]
    third, end = (
        courses.first_halt + np.maximum(courses.halts // 3, 1),
        courses.first_halt + courses.halts - 1,
    )
    heading = (
        xyz[end]
        - xyz[courses.first_halt]
        + (xyz[third] - xyz[np.maximum(end - courses.halts // 3, third)]) / 10
    )
    _, first, line = np.unique(timetable.route_line[courses.route], return_index=True, return_inverse=True)
    return np.vecdot(heading, heading[first[line]]) < 0


def shape_names(timetable: Timetable, service: Service) -> pl.Series:
    """Return a name for each run, which is the feed's shape_id wherever that is enough."""
    courses, trip = timetable.courses, service.runs.trip
    _, sample = np.unique(timetable.trips.course, return_index=True)
    given = timetable.trip_ids["shape_id"].gather(sample)
    numbered = given.fill_null("course") + "~" + pl.Series(np.arange(len(courses))).cast(pl.String)
    whole = given.zip_with(given.is_unique() & given.is_not_null(), numbered).gather(
        timetable.trips.course[trip]
    )

    its = courses[timetable.trips.course[trip]]
    skipped, calls = service.calls.halt[service.first_call[:-1]] - its.first_halt, np.diff(service.first_call)
    part = pl.select(pl.format("{}~{}+{}", whole, pl.Series(skipped), pl.Series(calls))).to_series()
    return whole.zip_with(pl.Series(calls == its.halts), part)
