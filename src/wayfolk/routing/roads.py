"""How much longer a drive takes than the router expects: by chance, in rain, and where yesterday was busy.

Traffic is counted by square and hour along the straight line of each drive. It is no assignment to streets,
and its figures are Wayfolk's own assumptions.
"""

import numpy as np

from wayfolk.city.streets.graph import Streets
from wayfolk.city.weather import Weather
from wayfolk.core import keyed
from wayfolk.core.arrays import Arrays, Floats, Ints, Keys
from wayfolk.core.clock import HOUR_S
from wayfolk.core.geo import to_xyz
from wayfolk.core.modes import Mode
from wayfolk.core.settings.sections import Conditions

_SQUARE_M = 2000.0
_SPOTS = (np.arange(5) + 0.5) / 5
_CARS_AN_HOUR_AT_HALF_SPEED = 400.0  # On the average street of a square.
_LEAST_STREET_M, _SLOWEST = 5000.0, 3.0
_MOST_CARS = 1000.0
"""One drive stands for no more. A handful of people say nothing about a city's traffic."""
_SHARE_LOST, _WET_SLOWNESS = 0.08, 0.1


class Roads:
    def __init__(self, streets: Streets, conditions: Conditions, *, weight: float) -> None:
        lines, self._conditions = streets.lines, conditions
        line, along_m = lines.dots(np.flatnonzero(np.logical_or(*streets.open_to(Mode.CAR))), _SQUARE_M / 10)
        self._squares, square = np.unique(
            _square_of(to_xyz(*lines.point_at(line, along_m))), return_inverse=True
        )
        street_m = np.bincount(square, weights=lines.length_m[line] / np.bincount(line)[line]).clip(
            min=_LEAST_STREET_M
        )
        self._half_speed_m = (
            np.append(street_m, np.inf) * _CARS_AN_HOUR_AT_HALF_SPEED / min(weight, _MOST_CARS)
        )
        self._chance = 1 - 1 / weight
        self.driven_m = np.zeros((len(self._squares) + 1, 24), dtype=np.int64)
        """Today's, by square and hour. The last row is for squares without streets."""
        self.squared_m2 = np.zeros_like(self.driven_m)
        """The same with each drive's metres squared."""
        self.begin_day()

    def save(self) -> Arrays:
        return {"driven_m": self.driven_m, "squared_m2": self.squared_m2}

    def restore(self, state: Arrays) -> None:
        self.driven_m, self.squared_m2 = (state.get(name, blank) for name, blank in self.save().items())

    def begin_day(self) -> None:
        # A sample's total, squared, is too large on average by the chance in it, so that is taken off.
        self._yesterday_m2 = (self.driven_m.astype(float) ** 2 - self._chance * self.squared_m2).clip(0)
        self.driven_m, self.squared_m2 = np.zeros_like(self.driven_m), np.zeros_like(self.driven_m)

    def drive(
        self, origin: Floats, goal: Floats, depart_s: Ints, metres: Floats, keys: Keys, weather: Weather
    ) -> Floats:
        """Count these drives, and return the factor on each one's time. Ends are points in space."""
        square, hour = self._cells(origin, goal, depart_s)
        share_m = (metres / len(_SPOTS)).astype(np.int64)[:, None]
        np.add.at(self.driven_m, (square, hour), share_m)
        np.add.at(
            self.squared_m2, (square, hour), share_m**2 * (square[:, None] == square[..., None]).sum(axis=2)
        )
        return self._slowness(square, hour, -np.log(keyed.uniform(keys)), weather.is_wet_at(depart_s))

    def outlook(self, origin: Floats, goal: Floats, depart_s: Ints, weather: Weather) -> Floats:
        """Return the factor to expect, without counting the drives."""
        return self._slowness(*self._cells(origin, goal, depart_s), 1.0, weather.is_wet_at(depart_s))

    def _cells(self, origin: Floats, goal: Floats, depart_s: Ints) -> tuple[Ints, Ints]:
        spots = _square_of((origin[:, None] + _SPOTS[:, None] * (goal - origin)[:, None]).reshape(-1, 3))
        square = np.where(np.isin(spots, self._squares), np.searchsorted(self._squares, spots), -1)
        return square.reshape(-1, len(_SPOTS)), (depart_s // HOUR_S % 24)[:, None]

    def _slowness(self, square: Ints, hour: Ints, bad_luck: Floats | float, is_wet: Floats) -> Floats:
        congestion = (self._yesterday_m2[square, hour] / self._half_speed_m[square] ** 2).mean(axis=1)
        return np.minimum(1 + congestion * self._conditions.congestion, _SLOWEST) * (
            1 + self._conditions.delays * (_SHARE_LOST * bad_luck + _WET_SLOWNESS * is_wet)
        )


def _square_of(xyz: Floats) -> Keys:
    return keyed.key(*(xyz // _SQUARE_M).astype(np.int64).T)
