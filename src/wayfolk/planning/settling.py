"""Settle a day's traffic: people choose on the times that they expect, and expect what they have met."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from wayfolk.core.arrays import Floats
from wayfolk.core.hourly import HOURS
from wayfolk.core.settings.sections import Prior
from wayfolk.planning.sample_day import SampleDay
from wayfolk.planning.tours import Tours
from wayfolk.traffic import others
from wayfolk.traffic.assignment import Assignment, RoadSystem, Traffic

_MOST_ROUNDS, _SETTLED = 15, 0.005
_STEPS_A_ROUND, _STEPS_IN_A_DAY = 2, 4
"""How far routes are improved while the demand is still moving, and between one day and the next."""


@dataclass(frozen=True)
class Settled:
    constants: Floats
    stated: Floats
    """The others' drives between zones, before any calibration or delay."""
    assignment: Assignment
    others: Floats
    """Their part of its flows."""
    drives: Floats
    """The people's own, by hour."""
    expected_s: Floats
    """The delays that they planned on, by hour and zones."""
    demand_gap: float
    """The share of the drives that would differ, had people known the delays that came of them."""


@dataclass(frozen=True)
class Demand:
    roads: RoadSystem
    sample: SampleDay
    weight: float
    """Of each person in the sample."""
    prior: Prior
    day_type: str
    factors: dict[str, float]
    """A calibration's, on the others."""
    ordinary_s: Floats | None = None
    """An ordinary day's delays, if this is another."""

    def ours(self, constants: Floats, delay_s: Floats, detour_s: Floats | float = 0.0) -> Floats:
        change_s = 0 * delay_s if self.ordinary_s is None else delay_s + detour_s - self.ordinary_s
        return self.sample.drives(constants, delay_s, change_s, self.prior) * self.weight

    def others(self, stated: Floats, lost_s: Floats) -> Floats:
        return others.by_hour(others.calibrated(stated, self.roads, self.factors), self.day_type, lost_s)


def settle_ordinary(demand: Demand, constants_for: Callable[[Tours], Floats]) -> Settled:
    """The constants are fitted again once there are delays, which the survey's people had too."""
    roads, sample = demand.roads, demand.sample
    none_s, penalty_s = np.zeros((HOURS, *roads.free_s.shape), np.float32), roads.penalties((), 1)
    residents = int(sample.is_a_residents.sum())
    ours = demand.ours(constants := constants_for(sample.tours.first(residents)), none_s)
    comes_in = sample.origin >= roads.network.inner_zones
    outsiders = (comes_in & ~sample.is_a_residents[sample.tours.tour]).sum() / max(comes_in.sum(), 1)
    stated = others.stated_traffic(roads, ours.sum(axis=0), outsiders)
    assignment = roads.assign(ours + demand.others(stated, none_s), penalty_s, None, _STEPS_A_ROUND)
    first = Settled(constants, stated, assignment, 0 * assignment.flows, ours.sum(axis=(1, 2)), none_s, 1.0)
    if not roads.congests:
        return settle(demand, first, penalty_s)
    first = _day(demand, first, penalty_s, none_s, _STEPS_A_ROUND)
    first = _having_met(
        roads, _day(demand, _having_met(roads, first, 0.6), penalty_s, none_s, _STEPS_A_ROUND), 0.5
    )
    tours = sample.in_traffic(first.expected_s, none_s, demand.prior)
    return settle(demand, replace(first, constants=constants_for(tours.first(residents))), penalty_s)


def settle(demand: Demand, earlier: Settled, penalty_s: Floats) -> Settled:
    """Expectations move by shorter steps when they overshoot (Liu, He and He, 2009)."""
    roads, caution, latest = demand.roads, 1.5, earlier
    detour_s = traffic_of(roads, earlier).detour_s
    if any((it.penalty_s != penalty_s[it.hours]).any() for it in earlier.assignment.periods):
        empty = roads.assign(0 * earlier.expected_s, penalty_s, earlier.assignment)
        detour_s, latest = Traffic(roads, empty, empty.flows).detour_s, replace(earlier, assignment=empty)
    for turn in range(_MOST_ROUNDS):
        before, latest = latest, _day(demand, latest, penalty_s, detour_s, _STEPS_A_ROUND)
        if latest.demand_gap <= _SETTLED or turn == _MOST_ROUNDS - 1:
            break
        caution += 0 if not turn else 0.1 if latest.demand_gap < before.demand_gap else 1.5
        latest = _having_met(roads, latest, 1 / caution)
    if latest.assignment.gap > roads.settings.gap:
        latest = _day(demand, latest, penalty_s, detour_s, None)
    return replace(latest, expected_s=traffic_of(roads, latest).delay_s)


def next_day(demand: Demand, yesterday: Settled, penalty_s: Floats, *, days: int) -> Settled:
    """So many `days` after a surprise, people expect the mean of what they knew and have met."""
    known = _having_met(demand.roads, yesterday, 1 / (days + 1))
    return _day(demand, known, penalty_s, traffic_of(demand.roads, yesterday).detour_s, _STEPS_IN_A_DAY)


def traffic_of(roads: RoadSystem, settled: Settled) -> Traffic:
    return Traffic(roads, settled.assignment, settled.assignment.flows)


def _having_met(roads: RoadSystem, day: Settled, step: float) -> Settled:
    return replace(day, expected_s=day.expected_s + step * (traffic_of(roads, day).delay_s - day.expected_s))


def _day(demand: Demand, known: Settled, penalty_s: Floats, detour_s: Floats, steps: int | None) -> Settled:
    def drives(delay_s: Floats, detour_s: Floats) -> tuple[Floats, Floats]:
        return demand.ours(known.constants, delay_s, detour_s), demand.others(
            known.stated, delay_s + detour_s
        )

    roads, (ours, theirs) = demand.roads, drives(known.expected_s, detour_s)
    assignment = roads.assign(ours + theirs, penalty_s, known.assignment, steps)
    met = Traffic(roads, assignment, assignment.flows)
    moved = np.abs(np.add(*drives(met.delay_s, met.detour_s)) - ours - theirs).sum()
    return replace(
        known,
        assignment=assignment,
        others=roads.load(assignment, theirs),
        drives=ours.sum(axis=(1, 2)),
        demand_gap=float(moved / max(ours.sum() + theirs.sum(), 1)),
    )
