"""Which services run on which dates."""

import datetime as dt
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from wayfolk.core.arrays import Batch, Bools, Ints

_EPOCH, _LATEST = dt.date(1970, 1, 1), dt.date(2200, 1, 1)


@dataclass(frozen=True)
class Weekly(Batch):
    """Dates are days since 1970. Bit 0 of `weekdays` is Monday."""

    service: Ints
    first: Ints
    last: Ints
    weekdays: Ints


@dataclass(frozen=True)
class Exceptions(Batch):
    """Sorted by day."""

    day: Ints
    service: Ints
    added: Bools


@dataclass(frozen=True)
class Calendar:
    services: int
    weekly: Weekly
    exceptions: Exceptions

    def running_on(self, date: dt.date) -> Bools:
        day, weekly = (date - _EPOCH).days, self.weekly
        running = np.zeros(self.services, dtype=np.bool_)
        running[weekly.service] = (
            (weekly.first <= day) & (day <= weekly.last) & (weekly.weekdays >> date.weekday() & 1 == 1)
        )
        exceptions = self.exceptions[slice(*np.searchsorted(self.exceptions.day, [day, day + 1]))]
        running[exceptions.service] = exceptions.added
        return running

    def span(self, services: Ints) -> tuple[dt.date, dt.date] | None:
        """Return the first and last date that the calendar gives for these services, if it gives any."""
        weekly = self.weekly[np.isin(self.weekly.service, services) & (self.weekly.weekdays != 0)]
        added = self.exceptions[np.isin(self.exceptions.service, services) & self.exceptions.added]
        days = np.concatenate([weekly.first, weekly.last, added.day])
        days = days.clip(0, (_LATEST - _EPOCH).days)  # Some feeds write "always" as the years 1 to 9999.
        if not len(days):
            return None
        return _EPOCH + dt.timedelta(int(days.min())), _EPOCH + dt.timedelta(int(days.max()))

    def day_types(self, services: Ints) -> list[Bools]:
        """Return what runs on one date for each set of these services that ever runs together."""
        changes = np.concatenate([self.weekly.first, self.weekly.last + 1, self.exceptions.day])
        days = np.unique(np.unique(changes.clip(0, (_LATEST - _EPOCH).days))[:, None] + np.arange(8))
        each = (self.running_on(_EPOCH + dt.timedelta(day)) for day in days.tolist())
        services = np.unique(services)
        return list({running[services].tobytes(): running for running in each}.values())

    def running_as(self, date: dt.date, other: dt.date, services: Ints) -> Self:
        """Return a calendar in which these services run on a date only if they do on the other."""
        day = np.full(len(services), (date - _EPOCH).days)
        replaced = (self.exceptions.day == (date - _EPOCH).days) & np.isin(self.exceptions.service, services)
        every = Exceptions.concat(
            [self.exceptions[~replaced], Exceptions(day, services, self.running_on(other)[services])]
        )
        return replace(self, exceptions=every[np.argsort(every.day, kind="stable")])

    def repeating(self, first_day: dt.date) -> Self:
        """Return a calendar in which every week is like the seven days from `first_day`."""
        week = [first_day + dt.timedelta(days) for days in range(7)]
        weekdays = np.sum([self.running_on(date).astype(np.int64) << date.weekday() for date in week], axis=0)
        first, last = (np.full(self.services, (date - _EPOCH).days) for date in (_EPOCH, dt.date.max))
        weekly = Weekly(np.arange(self.services), first, last, weekdays)
        return replace(self, weekly=weekly, exceptions=self.exceptions[:0])
