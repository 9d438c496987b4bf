"""Size the response to each of a day's situations."""

import datetime as dt
from dataclasses import replace

import numpy as np

from wayfolk.core.arrays import Floats
from wayfolk.memory.experience import Experience
from wayfolk.minds.minds import Minds
from wayfolk.minds.shared import SharedMind
from wayfolk.planning.choices import ChoiceSet
from wayfolk.planning.situation import Situation, State
from wayfolk.planning.sizing import Rehearsal, solve
from wayfolk.simulation.travel_model import TravelModel

_FEWEST_PEOPLE, _MOST_PEOPLE = 1000, 10_000


def with_responses(prepared: TravelModel, state: State, date: dt.date, minds: Minds) -> State:
    """Shifts stand for as long as their situation lasts.

    Solved afresh each day, they would compound, since people grow familiar with what they have turned to.
    """
    lasting = tuple(cause.key for cause in prepared.timeline.causes_on(date))
    responses = {key: shifts for key, shifts in state.responses.items() if key.startswith(lasting)}
    today = prepared.assess(state, date)
    if new := [it for it in today.effects if today.key_of(it) not in responses]:
        ordinary = _rehearsal(replace(today, journeys=prepared.ordinary_journeys(date), effects=()), minds)
        for effect in new:
            for_all = effect.cause.change.model_copy(update={"who": "everyone", "share": 1.0})
            situation = replace(
                ordinary.situation,
                journeys=today.journeys if effect.cause.changes_the_city else ordinary.situation.journeys,
                effects=[replace(effect, cause=replace(effect.cause, change=for_all))],
            )
            responses[today.key_of(effect)] = solve(effect, ordinary, replace(ordinary, situation=situation))
    return replace(state, responses=responses)


def _rehearsal(situation: Situation, minds: Minds) -> Rehearsal:
    """Whole households take part. Where there are too few to count, the calibration's people stand in."""
    people, crowd = situation.people, minds.all[0]
    if len(people) < _FEWEST_PEOPLE:
        sample = situation.town.draw_sample(1)
        state = replace(situation.state, experience=Experience(sample.people.key, situation.study.learning))
        others = replace(situation, town=replace(situation.town, population=sample), state=state)
        return Rehearsal(others, np.arange(len(sample.people)), _no_leanings)
    who = np.flatnonzero(people.household % -(-len(people) // _MOST_PEOPLE) == 0)
    if isinstance(crowd, SharedMind):  # No other can be asked at no cost.
        return Rehearsal(situation, who, lambda *asked: crowd.weigh(*asked).shift)
    return Rehearsal(situation, who, _no_leanings)


def _no_leanings(choices: ChoiceSet, situation: Situation) -> Floats:
    return np.zeros(len(choices.offers))
