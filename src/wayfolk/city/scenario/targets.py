"""A scenario's changes, each tied to the parts of the city that it names."""

import datetime as dt
from dataclasses import dataclass, field, replace
from typing import Generic, Self, TypeVar

import numpy as np

from wayfolk.core.arrays import Bools, Floats, Ints
from wayfolk.core.geo import crow_m, to_xyz
from wayfolk.core.modes import Mode
from wayfolk.core.settings.changes import STREET_WORKS, Change, CloseRoad, Local

Kind = TypeVar("Kind", bound=Change, covariant=True)


@dataclass(frozen=True, eq=False)
class Target(Generic[Kind]):
    change: Kind
    rows: Ints = field(default_factory=lambda: np.zeros(0, dtype=np.int64))
    """Its routes, edges or places."""
    stops: tuple[Ints, ...] = ()
    """For each stop that it names, those of that name."""
    position: tuple[float, float] | None = None
    points: Floats = field(default_factory=lambda: np.zeros((0, 2)))
    """Those that a new road runs through."""

    def is_during(self, time_s: Ints) -> Bools:
        from_s, until_s = self.change.span_s
        return (from_s <= time_s) & (time_s < until_s)

    def covers(self, xyz: Floats) -> Bools:
        """Mark the points in its area. Without one, that is all of them."""
        if self.position is None or not isinstance(self.change, Local):
            return np.ones(len(xyz), dtype=np.bool_)
        return crow_m(xyz, to_xyz(*np.array([self.position]).T)) <= self.change.radius_m


@dataclass(frozen=True, eq=False)
class RoadDelays:
    """What traffic and diversions add to the way from some halts to the next."""

    halt: Ints
    seconds: Floats
    """By hour of the day, and by each of those halts."""


@dataclass(frozen=True)
class Scenario:
    targets: tuple[Target[Change], ...] = ()
    holidays: frozenset[dt.date] = frozenset()
    """The dates on which places keep Sunday's hours."""
    hides_surprises: bool = False
    road_delays: RoadDelays | None = None

    @property
    def is_empty(self) -> bool:
        return not (self.targets or self.holidays or self.road_delays)

    def as_known(self) -> Self:
        """Return the scenario as people believe it to be each morning."""
        return replace(self, hides_surprises=True)

    def on(self, date: dt.date, kind: type[Kind]) -> list[Target[Kind]]:
        """Return the changes of a kind that hold on a date, in the order written."""
        return [
            target  # type: ignore[misc]
            for target in self.targets
            if isinstance(target.change, kind)
            and target.change.holds_on(date)
            and (target.change.is_known_on(date) or not self.hides_surprises)
        ]

    def closed_to(self, mode: Mode, date: dt.date, time_s: Ints) -> tuple[Target[Change], ...]:
        """Return the roads that a mode cannot use at one time."""
        closures = self.on(date, CloseRoad)
        return tuple(it for it in closures if mode.row.network in it.change.modes and it.is_during(time_s))

    def street_works(self, *dates: dt.date) -> tuple[Target[Change], ...]:
        """Return those that hold on any of these dates."""
        return tuple(
            it
            for it in self.targets
            if isinstance(it.change, STREET_WORKS) and any(map(it.change.holds_on, dates))
        )

    def surprises(self, date: dt.date, kind: type[Change] = Change) -> bool:
        return any(not target.change.is_known_on(date) for target in self.on(date, kind))
