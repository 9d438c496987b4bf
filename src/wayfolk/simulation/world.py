"""The seam between Wayfolk and whatever moves people and vehicles."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, Self, runtime_checkable

import numpy as np

from wayfolk.city.weather import Weather
from wayfolk.core.arrays import Arrays, Batch, Bools, Floats, Ints
from wayfolk.core.vocabulary import Term
from wayfolk.routing.itineraries import Itineraries

_ARRAYS = ("person", "depart_s", "due_s", "activity", "ends")


@dataclass(frozen=True)
class Departures:
    """People who set off, each on the itinerary in the same row."""

    person: Ints
    depart_s: Ints
    """It can lie a little in the past, for someone who has only just arrived, or a little ahead."""
    due_s: Ints
    """When they mean to arrive."""
    activity: Ints
    """What they go for."""
    ends: Floats
    """By person: the origin and the destination, each as longitude and latitude."""
    itineraries: Itineraries

    @classmethod
    def none(cls) -> Self:
        nobody = np.zeros(0, dtype=np.int64)
        return cls(nobody, nobody, nobody, nobody, np.zeros((0, 2, 2)), Itineraries.none())

    @classmethod
    def concat(cls, parts: Sequence[Self]) -> Self:
        arrays = (np.concatenate([getattr(part, name) for part in parts]) for name in _ARRAYS)
        person, depart_s, due_s, activity, ends = arrays
        return cls(
            person, depart_s, due_s, activity, ends, Itineraries.concat([it.itineraries for it in parts])
        )

    def __getitem__(self, rows: Bools) -> Self:
        person, depart_s, due_s, activity, ends = (getattr(self, name)[rows] for name in _ARRAYS)
        return type(self)(person, depart_s, due_s, activity, ends, self.itineraries[rows])


class Event(Term):
    MOVED = 0
    """Walked, cycled or drove one leg."""
    WAITED = 1
    RODE = 2
    MISSED = 3
    ARRIVED = 4
    CANCELLED = 5
    REFUSED = 6


MISHAPS = (Event.MISSED, Event.CANCELLED, Event.REFUSED)
"""These end an itinerary. The person is left at `from_stop`, and sets off again from there."""


@dataclass(frozen=True)
class Observations(Batch):
    """What happened to people, each one's in order. The fields from `mode` on describe the leg concerned."""

    person: Ints
    event: Ints
    start_s: Ints
    end_s: Ints
    mode: Ints
    distance_m: Floats
    from_stop: Ints
    to_stop: Ints
    trip: Ints
    scheduled_start_s: Ints
    scheduled_end_s: Ints
    crowding: Floats
    """For a ride, the share of the vehicle's room that was taken on boarding."""


class World(Protocol):
    @property
    def tick_s(self) -> int:
        """How far each call of `advance` moves the clock."""

    def begin(self, date: dt.date, weather: Weather) -> None:
        """Set the clock to 04:00 on a date, with nobody under way."""

    def save(self) -> Arrays:
        """Return whatever one day hands to the next."""

    def restore(self, state: Arrays) -> None:
        """Take up what `save` returned, to carry on a run."""

    def earliest_departure_s(self, mode: Ints) -> Ints:
        """Return when a trip by each mode can begin, for someone who has only just been seen to arrive."""

    def advance(self, departures: Departures) -> tuple[int, Observations]:
        """Send people off and move on one tick, but not past the day's end.

        Return the new time and what was observed, which may have happened in an earlier tick.
        """


@runtime_checkable
class ReadsPlans(Protocol):
    def expect(self, planned: Itineraries) -> None:
        """Take note of the day's planned trips. A world that has this is called just after `begin`."""


@runtime_checkable
class HasTwin(Protocol):
    def twin(self) -> World:
        """Return a throwaway copy of the day just begun, in which `advance` takes each trip to its end."""
