"""How everyone's experience enters a choice: through the prior, or by a habit that skips the choice."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from wayfolk.city.city import City
from wayfolk.core import keyed
from wayfolk.core.arrays import Batch, Bools, Floats, Ints, Keys, best_within, sum_within
from wayfolk.core.settings.changes import AddLine, Delay, Fare, SetHeadway, Speed
from wayfolk.core.settings.study import Study
from wayfolk.memory.experience import Experience
from wayfolk.planning.choices import ChoiceSet, Decision, Topic

_CROWDED_RIDE_MINUTES = 15.0


@dataclass(frozen=True)
class _Offered(Batch):
    person: Ints
    key: Keys
    is_taken: Bools


@dataclass(frozen=True)
class Lessons:
    """The options of some choices, to learn from at night."""

    by_trip: _Offered
    as_a_whole: _Offered

    @classmethod
    def of(cls, choices: ChoiceSet, circumstances: Keys, taken: Ints) -> list[Self]:
        """Return none for a kind of choice in which no habit forms."""
        if choices.situation is None:
            return []
        person, is_taken = (
            choices.person[choices.offers.choice].astype(np.int32),
            np.zeros(len(choices.offers), dtype=np.bool_),
        )
        is_taken[taken] = True
        offer, keys = _by_trip(choices, choices.situation)
        whole = _Offered(person, _as_a_whole(choices, choices.situation, circumstances), is_taken)
        return [cls(_Offered(person[offer], keys, is_taken[offer]), whole)]


class Learner:
    def __init__(self, study: Study, experience: Experience) -> None:
        self._prior, self._learning, self.experience = study.prior, study.learning, experience

    def from_experience(self, choices: ChoiceSet) -> Floats:
        """Return each offer's utility of the delays and crowds that its lines or its place are known for."""
        prior, offers = self._prior, choices.offers
        offer, nth = np.nonzero(offers.subjects)
        delay, crowding = self.experience.of_subjects(
            choices.person[offers.choice[offer]], offers.subjects[offer, nth]
        )
        minutes = prior.delay_weight * delay + prior.crowding_weight * _CROWDED_RIDE_MINUTES * crowding
        return (
            prior.utility_per_minute
            * sum_within(offer, minutes, len(offers))
            / (prior.route_scale if choices.kind == Decision.ROUTE else 1)
        )

    def from_familiarity(self, choices: ChoiceSet) -> Floats:
        if choices.situation is None:
            return np.zeros(len(choices.offers))
        offer, keys = _by_trip(choices, choices.situation)
        total = sum_within(offer, self.experience.familiarity(keys), len(choices.offers))
        return self._learning.familiarity * total / np.bincount(offer, minlength=len(total))

    def from_rain(self, choices: ChoiceSet) -> Floats:
        on_foot, on_two_wheels = (
            choices.offers.topics & topic.bit != 0 for topic in (Topic.WALK, Topic.BICYCLE)
        )
        return self._prior.rain_on_foot * on_foot + self._prior.rain_on_bicycle * on_two_wheels

    def habits(self, choices: ChoiceSet, circumstances: Keys) -> Ints:
        """Return the offer that each choice keeps to, or -1. New circumstances are a surprise."""
        kept = np.full(len(choices), -1)
        if choices.situation is not None:
            rows = np.flatnonzero(
                self.experience.is_habit(_as_a_whole(choices, choices.situation, circumstances))
            )
            rows = rows[best_within(choices.offers.choice[rows], choices.offers.prior[rows])]
            kept[choices.offers.choice[rows]] = rows
        return kept

    def reinforce(self, lessons: Sequence[Lessons], is_content: Bools) -> None:
        """At night, learn from the day's choices, given who is content with how the day went."""
        for offered, learn in (
            ([it.by_trip for it in lessons], self.experience.grow_familiar),
            ([it.as_a_whole for it in lessons], self.experience.form_habits),
        ):
            if offered:
                today = _Offered.concat(offered)
                learn(today.key, today.is_taken & is_content[today.person])


def state_of_the_offers(choices: ChoiceSet, city: City) -> Keys:
    """Return a key for each choice, which is new when a price or the service of a line on offer is."""
    offers, keys = choices.offers, np.zeros(len(choices), dtype=np.uint64)
    if choices.kind == Decision.MODE:
        np.add.at(
            keys, offers.choice, keyed.key(offers.identity, np.rint(100 * offers.price).astype(np.int64))
        )
    for kind in (AddLine, Delay, Fare, SetHeadway, Speed):
        for target in city.scenario.on(choices.date, kind):
            if getattr(target.change, "factor", None) != 1:
                is_met = np.isin(offers.subjects, city.timetable.route_identity[target.rows]).any(axis=1)
                keys[np.unique(offers.choice[is_met])] += np.uint64(keyed.text_key(str(target.change)))
    return keys


def _by_trip(choices: ChoiceSet, situation: Keys) -> tuple[Ints, Keys]:
    """Return each offer once for each trip that it settles, with a key for that trip by that option."""
    trips = situation[choices.offers.choice]
    offer, trip = np.nonzero(trips)
    return offer, keyed.key(trips[offer, trip], choices.kind.value, choices.offers.identity[offer])


def _as_a_whole(choices: ChoiceSet, situation: Keys, circumstances: Keys) -> Keys:
    return keyed.key(
        keyed.key(situation.sum(axis=1), circumstances)[choices.offers.choice],
        choices.offers.identity,
        choices.offers.subjects.sum(axis=1),
    )
