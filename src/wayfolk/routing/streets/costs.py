"""What each arc takes and costs for one mode: at best, and under the rules in force at a given time."""

import datetime as dt
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from wayfolk.city.osm.access import BY_CAR, DRIVE, DRIVE_THROUGH
from wayfolk.city.osm.conditions import in_force, minute_of
from wayfolk.city.streets.graph import NEEDS, Streets
from wayfolk.core import keyed
from wayfolk.core.arrays import Bools, Floats, Ints, Keys
from wayfolk.core.clock import HOUR_S, MINUTE_S
from wayfolk.core.modes import Mode
from wayfolk.core.settings.sections import Travel
from wayfolk.routing.heap import UNREACHED
from wayfolk.routing.streets import speeds

_COSTS_PER_SECOND = 100
_BUSY_S = np.array([6, 22]) * HOUR_S
_BOUNDS_A_DAY = 3
ENTRY_S = 10 * MINUTE_S
"""What a driver would rather lose than cut through streets that are for reaching a destination only."""


class Costs(NamedTuple):
    pace: Floats
    """Seconds a metre."""
    cost: Ints
    """What a search keeps low."""


class Periods(NamedTuple):
    """The spells of a date in which the same rules hold. Costs are those of the timed arcs only."""

    of_minute: Ints
    costs: list[Costs]
    key: Keys
    """Equal, on any date, for periods with the same costs and the same bound."""
    bound: Keys
    """Names the costs that a period's hierarchy is built for, which no period that shares it goes below."""
    above_bound: Keys
    """The `marks` of the arcs that cost more than that."""


class ArcCosts:
    def __init__(self, streets: Streets, mode: Mode, travel: Travel, is_closed: Bools) -> None:
        """`is_closed` marks edges that the mode may not use after all."""
        self._streets, self._mode, self._travel = streets, mode, travel
        self.arcs = arcs = streets.arcs_for(mode)
        edge = arcs.original // 2
        is_usable = (streets.connected & mode.bit != 0) & ~is_closed
        self._access, self._road = arcs.access * is_usable[edge], streets.edges.road[edge]
        self._limit_kmh = streets.edges.limit_kmh.ravel()[arcs.original]
        self._length_m = streets.lines.length_m.clip(min=0.01)[edge]
        self.weight = streets.edges.cycling_weight[edge] if mode == Mode.BICYCLE else np.ones(len(arcs))
        """What a second on each arc feels like."""
        self._is_entry = np.isin(arcs.tail, arcs.head[self._access & DRIVE_THROUGH != 0])
        self.best = self._costs(np.arange(len(arcs)), self._access, self._limit_kmh)

        timed, bits = streets.timed, BY_CAR if mode == Mode.CAR else NEEDS[mode]
        matters = [
            (rule.ever ^ rule.always) & bits or (mode == Mode.CAR and len(set(rule.limit_kmh)) > 1)
            for rule in timed.rules
        ]
        rows = np.flatnonzero(np.array(matters, dtype=np.bool_)[timed.rule] & (timed.arc < len(arcs)))
        rows = rows[self.best.cost[timed.arc[rows]] < UNREACHED]
        self._timed, self._arc_of_row = np.unique(timed.arc[rows], return_inverse=True)
        numbers, self._rule_of_row = np.unique(timed.rule[rows], return_inverse=True)
        self._rules = [timed.rules[number] for number in numbers]
        self.marks = np.zeros(len(arcs), dtype=np.uint64)
        """A bit for each timed arc, which those with the same rule share, and 0 for the others."""
        self.marks[timed.arc[rows]] = np.uint64(1) << (self._rule_of_row % 64).astype(np.uint64)
        self._bounds = {0: Costs(self.best.pace[self._timed], self.best.cost[self._timed])}
        self.periods_on = lru_cache(4)(self._periods)

    @property
    def vary(self) -> bool:
        return bool(self._rules)

    def bound(self, key: int) -> Costs:
        """Key 0 has every arc at its best."""
        return self.with_timed(self._bounds[key])

    def with_timed(self, timed: Costs) -> Costs:
        pace, cost = self.best.pace.copy(), self.best.cost.copy()
        pace[self._timed], cost[self._timed] = timed
        return Costs(pace, cost)

    def _periods(self, date: dt.date) -> Periods:
        """The longest periods of the day are their own bound. The others take the nearest below them."""
        lines = self._streets.lines
        hours = list(dict.fromkeys(it for rule in self._rules for it in rule.hours))
        holds = np.array([in_force(it, date, lines.lon[0], lines.lat[0]) for it in hours])
        starts = np.append(True, (holds[:, 1:] != holds[:, :-1]).any(axis=0))
        spells = [self._under(dict(zip(hours, state, strict=True))) for state in holds.T[starts]]
        keys = np.array([self._key(it) for it in spells], dtype=np.uint64)
        keys, first, alike = np.unique(keys, return_index=True, return_inverse=True)
        costs, of_minute = [spells[n] for n in first], alike[np.cumsum(starts) - 1]

        minutes = np.bincount(of_minute[slice(*minute_of(_BUSY_S))])
        longest = np.argsort(-minutes, kind="stable")[: min(_BOUNDS_A_DAY, np.count_nonzero(minutes))]
        bounds = {int(keys[n]): costs[n] for n in longest} | {0: self._bounds[0]}
        self._bounds |= bounds
        bound, above_bound = np.zeros_like(keys), np.zeros_like(keys)
        for n, (pace, cost) in enumerate(costs):
            is_above = {
                key: (pace > it.pace) | (cost > it.cost)
                for key, it in bounds.items()
                if (pace >= it.pace).all() and (cost >= it.cost).all()
            }
            bound[n] = nearest = min((its.sum(), key) for key, its in is_above.items())[1]
            above_bound[n] = np.bitwise_or.reduce(self.marks[self._timed[is_above[nearest]]])
        return Periods(of_minute, costs, keyed.key(keys, bound), bound, above_bound)

    def _key(self, costs: Costs) -> int:
        keys = (keyed.key(self._timed, keyed.of_floats(it.pace), it.cost) for it in (costs, self._bounds[0]))
        return int(np.bitwise_xor.reduce(np.concatenate(list(keys))))

    def _under(self, holds: dict[str, bool]) -> Costs:
        """Return the costs of the timed arcs while these hours hold."""
        outcomes = [rule.under(holds) for rule in self._rules]
        masks, limits_kmh = (np.array(it)[self._rule_of_row] for it in zip(*outcomes, strict=True))
        access, limit_kmh = self._access[self._timed], self._limit_kmh[self._timed]
        np.bitwise_and.at(access, self._arc_of_row, masks.astype(access.dtype))
        np.minimum.at(limit_kmh, self._arc_of_row, limits_kmh)
        return self._costs(self._timed, access, limit_kmh)

    def _costs(self, arcs: Ints, access: Ints, limit_kmh: Floats) -> Costs:
        pace = speeds.pace(self._mode, self._travel, self._road[arcs], access, limit_kmh)
        seconds = pace * self._length_m[arcs] * self.weight[arcs]
        if self._mode == Mode.CAR:
            seconds += ENTRY_S * (self._is_entry[arcs] & (access & BY_CAR == DRIVE))
        return Costs(pace, np.rint(seconds * _COSTS_PER_SECOND).clip(1, UNREACHED).astype(np.int64))
