"""The seam between Wayfolk and a router: batches of questions, and batches of answers."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Protocol, Self

import numpy as np

from wayfolk.city.transit.timetable import Runs, Timetable
from wayfolk.core import keyed
from wayfolk.core.arrays import (
    Batch,
    Bools,
    Floats,
    Ints,
    Keys,
    group_offsets,
    is_among,
    is_first,
    offsets_of,
    rank_within,
    spread,
    sum_within,
)
from wayfolk.core.clock import HOUR_S
from wayfolk.core.modes import ROAD_MODES, Mode

NOWHERE = -1
"""In a leg: the origin or destination in place of a stop, or no vehicle."""
OUTSIDE = len(Mode)
"""In a leg, in place of a mode: the part of a trip that lies beyond the map, and is only estimated."""
_ANY_TIME_S = 12 * HOUR_S


@dataclass(frozen=True)
class Queries(Batch):
    from_lon: Floats
    from_lat: Floats
    to_lon: Floats
    to_lat: Floats
    time_s: Ints
    """The earliest departure, or with `arrive_by` the latest arrival."""
    arrive_by: Bools
    mode: Ints
    access: Ints
    """For transit, the mode to the first stop."""
    within_s: Ints = field(default_factory=lambda: np.zeros(0, dtype=np.int64))
    """No itinerary is wanted whose far end is further than this from `time_s`, so a router need not look
    for one. It may be left out."""

    def __post_init__(self) -> None:
        if len(self.within_s) == 0:
            object.__setattr__(self, "within_s", np.full(len(self.time_s), _ANY_TIME_S))

    @classmethod
    def between(
        cls,
        origins: tuple[Floats, Floats],
        destinations: tuple[Floats, Floats],
        time_s: Ints | int,
        *,
        mode: Ints | int,
        arrive_by: Bools | bool = False,
        access: Ints | int = Mode.WALK,
    ) -> Self:
        """Make queries from (lon, lat) arrays. A single value stands for all."""
        count = len(origins[0])
        time_s, mode, access = (np.full(count, value, dtype=np.int64) for value in (time_s, mode, access))
        return cls(*origins, *destinations, time_s, np.full(count, arrive_by), mode, access)

    def within(self, seconds: Floats | Ints | int) -> Self:
        return replace(self, within_s=np.minimum(self.within_s, seconds).astype(np.int64))


@dataclass(frozen=True)
class Options(Batch):
    """One row an itinerary."""

    query: Ints
    mode: Ints
    """A transit query may be answered with a walk."""
    identity: Keys
    """Equal for itineraries with the same mode, lines and stops, whatever their times."""
    toll: Floats
    """For the roads that it takes."""
    eased_s: Floats = field(default_factory=lambda: np.zeros(0))
    """How much shorter it feels, for the protection along a cyclist's way. It may be left out."""

    def __post_init__(self) -> None:
        if len(self.eased_s) == 0:
            object.__setattr__(self, "eased_s", np.zeros(len(self.query)))

    @classmethod
    def free(cls, query: Ints, mode: Ints, identity: Keys) -> Self:
        return cls(query, mode, identity, np.zeros(len(query)))


@dataclass(frozen=True)
class Legs(Batch):
    """The legs of each itinerary in order. Any time between two legs is spent waiting."""

    option: Ints
    mode: Ints
    start_s: Ints
    end_s: Ints
    distance_m: Floats
    from_stop: Ints
    to_stop: Ints
    trip: Ints
    """For a ride, this and the next three say which vehicle, from where to where, in the timetable."""
    shift_s: Ints
    from_halt: Ints
    to_halt: Ints
    stays_seated: Bools = field(default_factory=lambda: np.zeros(0, dtype=np.bool_))
    """Marks a ride in the vehicle of the leg before, which goes on as another trip. It may be left out."""

    def __post_init__(self) -> None:
        if len(self.stays_seated) == 0:
            object.__setattr__(self, "stays_seated", np.zeros(len(self.option), dtype=np.bool_))

    @property
    def runs(self) -> Runs:
        return Runs(self.trip, self.shift_s)

    @classmethod
    def along_streets(
        cls,
        option: Ints,
        mode: Ints | int,
        start_s: Ints,
        seconds: Ints,
        distance_m: Floats,
        from_stop: Ints | int = NOWHERE,
        to_stop: Ints | int = NOWHERE,
    ) -> Self:
        mode, from_stop, to_stop, none = (
            np.full(len(option), value, dtype=np.int64) for value in (mode, from_stop, to_stop, NOWHERE)
        )
        return cls(
            option, mode, start_s, start_s + seconds, distance_m, from_stop, to_stop, none, none, none, none
        )


@dataclass(frozen=True)
class Itineraries:
    """Every itinerary has at least one leg."""

    options: Options
    legs: Legs

    def __len__(self) -> int:
        return len(self.options)

    def __getitem__(self, rows: Ints | Bools) -> Self:
        rows = rows.nonzero()[0] if rows.dtype == np.bool_ else rows
        if len(rows) == len(self) and (rows == np.arange(len(rows))).all():
            return self
        if len(self.legs) == len(self):
            option, leg = np.arange(len(rows)), rows
        else:
            option, leg = spread(first := self.leg_offsets[:-1][rows], self.leg_offsets[1:][rows] - first)
        return type(self)(self.options[rows], replace(self.legs[leg], option=option))

    @classmethod
    def concat(cls, parts: Sequence[Self]) -> Self:
        parts = [part for part in parts if len(part)] or parts[:1]
        if len(parts) == 1:
            return parts[0]
        starts = offsets_of(np.array([len(part) for part in parts]))
        legs = [
            replace(part.legs, option=part.legs.option + int(start))
            for part, start in zip(parts, starts, strict=False)
        ]
        return cls(Options.concat([part.options for part in parts]), Legs.concat(legs))

    @classmethod
    def none(cls) -> Self:
        empty = np.zeros(0, dtype=np.int64)
        return cls(
            Options.free(empty, empty, empty.astype(np.uint64)),
            Legs.along_streets(empty, 0, empty, empty, np.zeros(0)),
        )

    def narrowed(self) -> Self:
        return type(self)(self.options.narrowed(), self.legs.narrowed())

    def answering(self, queries: Ints) -> Self:
        """Renumber answers to a subset of a batch, given the subset's rows in the batch."""
        return self.as_answers_to(queries[self.options.query])

    def as_answers_to(self, query: Ints) -> Self:
        return replace(self, options=replace(self.options, query=query))

    @cached_property
    def leg_offsets(self) -> Ints:
        return group_offsets(self.legs.option, len(self))

    @property
    def depart_s(self) -> Ints:
        return self.legs.start_s[self.leg_offsets[:-1]]

    @property
    def arrive_s(self) -> Ints:
        return self.legs.end_s[self.leg_offsets[1:] - 1]

    @property
    def rides(self) -> Ints:
        """Count the vehicles boarded."""
        boards = (self.legs.mode == Mode.TRANSIT) & ~self.legs.stays_seated
        return np.bincount(self.legs.option[boards], minlength=len(self))

    @cached_property
    def drives(self) -> Ints:
        """The legs on the map of the itineraries by road."""
        return np.flatnonzero(
            is_among(self.legs.mode, ROAD_MODES) & is_among(self.options.mode, ROAD_MODES)[self.legs.option]
        )

    def lengthened(self, legs: Ints, seconds: Ints, keeps_arrival: Bools) -> Self:
        """Add time to some legs. The rest of each itinerary moves on, or with `keeps_arrival` back."""
        every, option = self.legs, self.legs.option
        extra_s, earlier_s = np.zeros(len(every), dtype=np.int64), np.zeros(len(self), dtype=np.int64)
        extra_s[legs] = seconds
        np.add.at(earlier_s, option[legs], seconds * keeps_arrival)
        so_far_s = offsets_of(extra_s)
        moved_s = so_far_s[:-1] - (so_far_s[self.leg_offsets[:-1]] + earlier_s)[option]
        return replace(
            self, legs=replace(every, start_s=every.start_s + moved_s, end_s=every.end_s + moved_s + extra_s)
        )

    @cached_property
    def _leg_mode(self) -> Ints:
        return np.where(self.legs.mode == OUTSIDE, self.options.mode[self.legs.option], self.legs.mode)

    def seconds_by(self, mode: Mode) -> Floats:
        return sum_within(
            self.legs.option, (self.legs.end_s - self.legs.start_s) * (self._leg_mode == mode), len(self)
        )

    def metres_by(self, mode: Mode) -> Floats:
        return sum_within(self.legs.option, self.legs.distance_m * (self._leg_mode == mode), len(self))

    @property
    def distance_m(self) -> Floats:
        return sum_within(self.legs.option, self.legs.distance_m, len(self))

    def seconds_from_asked(self, queries: Queries) -> Ints:
        """Return the time from each query's `time_s` to the far end of the itinerary."""
        asked_s, arrive_by = queries.time_s[self.options.query], queries.arrive_by[self.options.query]
        return np.where(arrive_by, asked_s - self.depart_s, self.arrive_s - asked_s)


def identity_of_rides(rides: Legs, access: Ints, timetable: Timetable) -> Keys:
    """Return each option's identity, given all its rides in order and its mode to the first stop."""
    line = timetable.route_identity[timetable.route_of(rides.trip)]
    stops = timetable.stop_identity[rides.from_stop], timetable.stop_identity[rides.to_stop]
    each = keyed.key(rank_within(rides.option), line, *stops) + rides.stays_seated
    return keyed.key(access, np.add.reduceat(each, np.flatnonzero(is_first(rides.option))))


class Router(Protocol):
    def route(self, date: dt.date, queries: Queries, *, alternatives: bool = False) -> Itineraries:
        """Answer each query with its itineraries, quickest first; an impossible one gets none.

        A transit query gets the quickest itinerary for each number of rides that is worth it. With
        `alternatives` it gets up to five distinct ones, which may walk less or take other lines. A router
        need not look further from a query's time than its `within_s`.
        """
