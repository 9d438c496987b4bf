"""How much service a timetable has on each date, and which dates make sense to simulate."""

import datetime as dt
from collections.abc import Container, Iterable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from wayfolk.city.transit.timetable import Timetable
from wayfolk.core.arrays import Floats, Ints, sum_within
from wayfolk.core.clock import WEEKDAYS, is_weekend
from wayfolk.core.errors import InputError
from wayfolk.core.problems import Problems
from wayfolk.core.vocabulary import Vehicle

_SURVEYED_DAYS = 731  # From each feed's first date. Some feeds claim to run until the year 9999.
_NORMAL = 0.9
_THIN = 0.5
_THIN_WEEKEND = 0.2
_IN_BUSES = {Vehicle.TRAM: 2, Vehicle.METRO: 4, Vehicle.RAIL: 8}


class ServiceDates:
    def __init__(self, timetable: Timetable) -> None:
        self._timetable = timetable
        feed_of_trip = timetable.trip_ids["feed"]
        self.feeds: list[str] = feed_of_trip.unique().sort().to_list()
        self._runs = np.zeros((len(self.feeds), timetable.calendar.services), dtype=np.int64)
        feed = feed_of_trip.rank("dense").to_numpy().astype(np.int64) - 1
        np.add.at(self._runs, (feed[timetable.runs.trip], timetable.trips.service[timetable.runs.trip]), 1)
        self.spans = [timetable.calendar.span(np.flatnonzero(runs)) for runs in self._runs]

    def runs_on(self, date: dt.date) -> Ints:
        """Count the vehicle runs of each feed on a date."""
        return self._runs @ self._timetable.calendar.running_on(date)

    @cached_property
    def usual_runs(self) -> Floats:
        """For each feed and day of the week, the runs on a well-served such day: the upper quartile."""
        dates, counts = self._survey
        weekday = np.array([date.weekday() for date in dates])
        usual = np.zeros((len(self.feeds), len(WEEKDAYS)))
        for feed, day in np.ndindex(usual.shape):
            if len(served := counts[(weekday == day) & (counts[:, feed] > 0), feed]):
                usual[feed, day] = np.percentile(served, 75)
        return usual

    def normal_start(self, holidays: Container[dt.date] = ()) -> dt.date:
        """Return the first weekday, a Monday if possible, that begins a week of normal service."""
        dates, counts = self._survey
        if not counts.any():
            raise InputError(
                f"No trip of {', '.join(self.feeds)} runs on any date. Check the feed's calendar."
            )
        usual = self.usual_runs[:, [date.weekday() for date in dates]].T
        normal = ((counts >= _NORMAL * usual) & (counts > 0)).sum(axis=1)
        normal_on = dict(zip(dates, normal.tolist(), strict=True))
        served = {date for date, runs in zip(dates, counts, strict=True) if runs.any()}

        def merit(date: dt.date) -> tuple[int, ...]:
            week = sum(normal_on.get(date + dt.timedelta(days), 0) for days in range(7))
            is_off = is_weekend(date) or date in holidays
            return date in served, not is_off, normal_on[date], week, date.weekday() == 0

        return max(dates, key=merit)

    def calls_at_stops(self) -> Floats:
        """Count the vehicles that call at each stop on a normal day. A train counts as several buses."""
        timetable, halts = self._timetable, self._timetable.halts
        if not self._survey[1].any():
            return np.zeros(timetable.stops.height)
        trips = timetable.trips[timetable.runs.trip]
        course = trips.course[timetable.calendar.running_on(self.normal_start())[trips.service]]
        vehicle = timetable.routes["vehicle"].to_numpy()[timetable.courses.route]
        runs = np.bincount(course, minlength=len(vehicle)) * np.array(
            [_IN_BUSES.get(it, 1) for it in vehicle]
        )
        calls = runs[halts.course] * (halts.can_board | halts.can_alight)
        return sum_within(halts.stop, calls, timetable.stops.height)

    def with_repeating_week(self) -> Timetable:
        """Return the timetable with its first normal week on every week there is."""
        return replace(self._timetable, calendar=self._timetable.calendar.repeating(self.normal_start()))

    def with_sunday_service(self, holidays: Iterable[dt.date]) -> Timetable:
        """Run a neighbouring Sunday's service on these dates, in each feed that has an ordinary weekday's.

        A feed that lacks its Sundays is left as it is.
        """
        calendar = self._timetable.calendar
        for date in (it for it in sorted(holidays) if not is_weekend(it)):
            sundays = [date + dt.timedelta(days - date.weekday()) for days in (-1, 6)]
            for feed in np.flatnonzero(self.runs_on(date) >= _NORMAL * self.usual_runs[:, date.weekday()]):
                sunday = sundays[int(np.argmax([self.runs_on(it)[feed] for it in sundays]))]
                if self.runs_on(sunday)[feed] >= _THIN_WEEKEND * self.usual_runs[feed].max():
                    calendar = calendar.running_as(date, sunday, np.flatnonzero(self._runs[feed]))
        return replace(self._timetable, calendar=calendar)

    def require(self, date: dt.date, *, remedy: str) -> None:
        """Refuse a date without service. `remedy` has a `{}` for a date that works."""
        if not self.runs_on(date).any():
            works = self.normal_start()
            spans = "; ".join(
                f"{'It' if len(self.feeds) == 1 else feed} runs from {span[0]} to {span[1]}"
                for feed, span in zip(self.feeds, self.spans, strict=True)
                if span
            )
            subject = f"{self.feeds[0]} has no" if len(self.feeds) == 1 else "No feed has"
            raise InputError(f"{subject} service on {date:%A} {date}. {spans}; {remedy.format(works)}.")

    def warn(self, dates: Sequence[dt.date], problems: Problems) -> None:
        """Report the dates on which a feed has no service, or far less than it should."""
        counts = np.array([self.runs_on(date) for date in dates]).reshape(-1, len(self.feeds)).T
        for feed, runs, usual in zip(self.feeds, counts, self.usual_runs, strict=True):
            floor = [max(_THIN * usual[date.weekday()], _THIN_WEEKEND * usual.max()) for date in dates]
            none = [date for date, count in zip(dates, runs, strict=True) if count == 0]
            thin = [date for date, count, least in zip(dates, runs, floor, strict=True) if 0 < count < least]
            advice = "--weekdays-only skips weekends, and --repeat-week reuses a normal week"
            problems.add(
                feed,
                f"no service on some dates, the first being {min(none, default='')}; {advice}",
                len(none),
                none,
            )
            problems.add(
                feed,
                f"far less service than usual on some dates, the first being {min(thin, default='')}",
                len(thin),
                thin,
            )

    @cached_property
    def _survey(self) -> tuple[list[dt.date], Ints]:
        spans = [span for span in self.spans if span]
        dates = sorted(
            {
                first + dt.timedelta(n)
                for first, last in spans
                for n in range(min((last - first).days + 1, _SURVEYED_DAYS))
            }
        )
        return dates, np.array([self.runs_on(date) for date in dates]).reshape(len(dates), len(self.feeds))
