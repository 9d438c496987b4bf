"""A habit is a mode or route that went well, and is kept without choosing until circumstances change."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from wayfolk.core import keyed
from wayfolk.core.arrays import Batch, Bools, Ints, Keys, best_within
from wayfolk.core.settings.changes import AddLine, Delay, Fare, SetHeadway, Speed
from wayfolk.memory.experience import Experience
from wayfolk.planning.choices import ChoiceSet, Decision
from wayfolk.planning.situation import Situation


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
    def of(cls, choices: ChoiceSet, habit_keys: Keys, is_taken: Bools) -> Self:
        person, (offer, keys) = choices.person[choices.offers.choice].astype(np.int32), choices.by_trip()
        return cls(_Offered(person[offer], keys, is_taken[offer]), _Offered(person, habit_keys, is_taken))


def habit_keys(situation: Situation, choices: ChoiceSet, knows_facts: Bools, recalls: Bools) -> Keys | None:
    """Return a key for each offer, which is new when a situation, a fact, a price or a line's service is.

    For whoever `recalls` in words, it is also new after a new thought on the options.
    Habits form only in choices of mode and route. Others get None.
    """
    if choices.trips is None:
        return None
    offers, city, facts = choices.offers, situation.journeys.city, situation.facts
    weather = situation.climate(choices.date).kinds.values()
    keys = keyed.key(np.zeros(len(choices), dtype=np.int64), *map(int, weather))
    if knows_facts.any():
        holds = facts.on(choices.date)[choices.person] & knows_facts[:, None]
        holds &= np.array([said.gain > 0 for said in facts.statements])
        keys += (holds * keyed.text_keys(said.text for said in facts.statements)).sum(axis=1)
    for effect, members in situation.concerned:
        keys += members[choices.person] * np.uint64(keyed.text_key(effect.cause.key))
    for n in np.flatnonzero(recalls).tolist():
        on_offer = {0, *offers.subjects[offers.choice == n].ravel().tolist()}
        bank = situation.state.store.of(int(choices.person[n]))
        thoughts = (it.text for it in bank if it.is_thought and it.subject in on_offer)
        keys[n : n + 1] += keyed.text_keys(thoughts).sum()
    if choices.kind == Decision.MODE:
        cents = np.rint(100 * offers.price).astype(np.int64)
        np.add.at(keys, offers.choice, keyed.key(offers.identity, cents))
    for kind in (AddLine, Delay, Fare, SetHeadway, Speed):
        for target in city.scenario.on(choices.date, kind):
            if getattr(target.change, "factor", None) != 1:
                is_met = np.isin(offers.subjects, city.timetable.route_identity[target.rows]).any(axis=1)
                keys[np.unique(offers.choice[is_met])] += np.uint64(keyed.text_key(str(target.change)))
    circumstances = keyed.key(choices.trips.sum(axis=1), keys)[offers.choice]
    return keyed.key(circumstances, offers.identity, offers.subjects.sum(axis=1))


def habitual(choices: ChoiceSet, keys: Keys | None, experience: Experience) -> Ints:
    """Return the offer that each choice keeps to, or -1."""
    kept = np.full(len(choices), -1)
    if keys is not None:
        rows = np.flatnonzero(experience.is_habit(keys))
        rows = rows[best_within(choices.offers.choice[rows], choices.offers.prior[rows])]
        kept[choices.offers.choice[rows]] = rows
    return kept


def reinforce(experience: Experience, lessons: Sequence[Lessons], is_content: Bools) -> None:
    """Learn from the day's choices, given who is content with how the day went."""
    for part, learn in (("by_trip", experience.grow_familiar), ("as_a_whole", experience.form_habits)):
        if lessons:
            today = _Offered.concat([getattr(it, part) for it in lessons])
            learn(today.key, today.is_taken & is_content[today.person])
