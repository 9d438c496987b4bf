"""Solve for the shifts under which these people, on this day, respond as much as the evidence says.

Some of them plan the day twice, with their own tastes and experience: once as if it were ordinary, and once
with shifts. First the shifts of the day's outline are fitted to the ratios by purpose, and to the total that
the ratios by mode imply. Then those of the modes are fitted on the tours that are left. The second plan is
made in the city as it is today, so a shift only makes up what a strike or a holiday's timetable does not do.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.optimize import least_squares

from wayfolk.core.arrays import Floats, Ints
from wayfolk.core.modes import Mode
from wayfolk.evidence.causes import Effect
from wayfolk.evidence.library import AT_HOME
from wayfolk.planning import utility
from wayfolk.planning.agenda import Agenda
from wayfolk.planning.choices import TOPICS, ChoiceSet, Topic
from wayfolk.planning.expected_days import COUNTED, ExpectedDays, counts_in
from wayfolk.planning.rehearsal import rehearse
from wayfolk.planning.situation import Situation
from wayfolk.planning.tours import mode_choices, route_tours

Leanings = Callable[[ChoiceSet, Situation], Floats]
"""The shifts that the crowd's mind gives each offer for other reasons."""

_MOST_SHIFT = 10.0
_RESTRAINT = 0.003
"""A shift of 1 weighs as much as missing a ratio by this share, so that none is made for nothing."""
_UNOBSERVED, _TOTAL = 0.25, 3.0
"""Weights, beside 1 for a finding. The findings never quite add up, and what nobody counted gives way."""
_SOFTNESS = 0.15
"""Of the choice of mode, in utility. A count of whole choices would have no slope to follow."""


@dataclass(frozen=True)
class Rehearsal:
    """Some people's plans, which leave no record."""

    situation: Situation
    who: Ints
    leanings: Leanings

    @cached_property
    def unshifted(self) -> tuple[Agenda, Floats]:
        """The agenda, and the trips by each mode."""
        agenda = self.agenda(np.zeros(len(Topic)))
        return agenda, self.trips_by_mode(agenda)(np.zeros(len(Mode)))

    def agenda(self, shifts: Floats) -> Agenda:
        """Take a shift for each `Topic`."""
        noise = self.situation.study.noise
        return rehearse(
            self.situation, self.who, lambda it: utility.choose(*self._weighed(it, shifts), noise)
        )

    def trips_by_mode(self, agenda: Agenda) -> Callable[[Floats], Floats]:
        """Return what gives the trips by each mode, for a shift of each."""
        tours = route_tours(self.situation, agenda)
        choices, able, mode = mode_choices(self.situation, agenda, tours)
        worth = utility.with_noise(*self._weighed(choices, np.zeros(0)), self.situation.study.noise)
        choice = choices.offers.choice
        trips = tours.trips_by_mode()[able[choice], mode]
        return lambda shifts: utility.probabilities(choice, (worth + shifts[mode]) / _SOFTNESS) @ trips

    def _weighed(self, choices: ChoiceSet, shifts: Floats) -> tuple[ChoiceSet, Floats]:
        situation, offers, everyone = self.situation, choices.offers, np.ones(len(choices), dtype=np.bool_)
        prior = utility.as_learned(
            choices, situation.study, situation.experience, feels_delays=everyone, feels_rain=~everyone
        )
        shift = offers.by_topic[:, : len(shifts)] @ shifts + np.nan_to_num(self.leanings(choices, situation))
        return replace(choices, offers=replace(offers, prior=prior)), shift


def solve(effect: Effect, ordinary: Rehearsal, today: Rehearsal) -> Floats:
    """Return a shift for each of `TOPICS`."""
    ratios, shifts = effect.ratios(today.situation.study.evidence.end), np.zeros(len(TOPICS))
    weights = {it.outcome: np.sqrt(max(it.places, 1)) for it in effect.findings}
    if "car" in ratios and "car_passenger" not in ratios and not effect.cause.is_strike:
        ratios["car_passenger"], weights["car_passenger"] = ratios["car"], 2 * _UNOBSERVED

    agenda, usual = ordinary.unshifted
    if not effect.cause.is_strike:
        total = float(usual @ [ratios.get(mode, 1.0) for mode in Mode.labels()] / max(usual.sum(), 1))
        shifts[: len(Topic)], agenda = _for_the_outline(ratios | {"trips": total or 1.0}, agenda, today)

    trips = today.trips_by_mode(agenda)
    is_possible = trips(np.zeros(len(Mode))) > 0
    goal, weight = _goals(Mode.labels(), ratios, weights)
    shifts[len(Topic) :] = _fit(
        lambda it: _log_ratio(trips(it), usual), goal, weight * is_possible, len(Mode)
    )
    return shifts


def _for_the_outline(ratios: Mapping[str, float], usual: Agenda, today: Rehearsal) -> tuple[Floats, Agenda]:
    """Errands go as shopping and leisure do, unless the total needs them. Return the agenda too.

    The second round corrects for what the expectation leaves out, such as closed shops and given schedules.
    """
    errands = np.sqrt(ratios.get("shopping", 1.0) * ratios.get("leisure", 1.0))
    weights = {name: 1.0 if name in ratios else _UNOBSERVED for name in COUNTED}
    weights |= {"education": 1.0, AT_HOME: _UNOBSERVED * (AT_HOME in ratios), "trips": _TOTAL}
    goal, weight = _goals(COUNTED, {"errands": errands, **ratios}, weights)
    expected, before = ExpectedDays(today.situation, today.who), counts_in(usual.chains).sum(axis=0)

    def response(shifts: Floats) -> Floats:
        return _log_ratio(expected.totals(shifts), expected.totals(0 * shifts))

    first = _fit(response, goal, weight, len(Topic))
    missed = _log_ratio(counts_in(today.agenda(first).chains).sum(axis=0), before) - response(first)
    shifts = _fit(response, goal - missed, weight, len(Topic))
    return shifts, today.agenda(shifts)


def _goals(
    names: Sequence[str], ratios: Mapping[str, float], weights: Mapping[str, float]
) -> tuple[Floats, Floats]:
    return np.log([ratios.get(it, 1.0) for it in names]), np.array([weights.get(it, 0.0) for it in names])


def _fit(response: Callable[[Floats], Floats], goal: Floats, weight: Floats, count: int) -> Floats:
    def misses(shifts: Floats) -> Floats:
        return np.concatenate([weight * (response(shifts) - goal), _RESTRAINT * shifts])

    return least_squares(misses, np.zeros(count), bounds=(-_MOST_SHIFT, _MOST_SHIFT)).x.round(3)


def _log_ratio(counts: Floats, usual: Floats) -> Floats:
    return np.log((counts + 1) / (usual + 1))
