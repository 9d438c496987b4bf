"""Everyone's memory, in arrays: what lines and places are like, when to leave, and their habits."""

import copy
from typing import Self

import numpy as np

from wayfolk.core import keyed
from wayfolk.core.arrays import Arrays, Bools, Floats, Ints, Keys
from wayfolk.core.clock import MINUTE_S
from wayfolk.core.settings.sections import Learning
from wayfolk.core.vocabulary import Activity
from wayfolk.memory.traces import Traces

_LONGEST_LEAD_S = 45 * MINUTE_S
_FAINTEST = {"delay": 0.2, "crowding": 0.05, "familiarity": 0.05, "habit": 0.5}
_LEARNING_RATE = 0.35


def leave_earlier(lead_s: Ints, late_s: Ints, *, adjustment: float, relaxation: float) -> Ints:
    """Return tomorrow's head start, given how late today's arrival was."""
    return (
        np.where(late_s > 0, lead_s + adjustment * late_s, (1 - relaxation) * lead_s)
        .clip(0, _LONGEST_LEAD_S)
        .astype(np.int16)
    )


class Experience:
    def __init__(self, person_key: Keys, learning: Learning) -> None:
        self._person_key, self._learning = person_key, learning
        self._traces = {name: Traces.none() for name in _FAINTEST}
        self.lead_s = np.zeros((len(person_key), len(Activity)), dtype=np.int16)
        """How much earlier than need be each person sets off for each activity."""

    def of_subjects(self, person: Ints, subjects: Keys) -> tuple[Floats, Floats]:
        """Return the minutes lost beyond the usual, and the crowding, that each recalls of a subject."""
        keys = keyed.key(self._person_key[person], subjects)
        return self._traces["delay"].at(keys), self._traces["crowding"].at(keys)

    def meet(self, person: Ints, subjects: Keys, minutes_lost: Floats, crowding: Floats) -> None:
        if self._learning.experience:
            keys = keyed.key(self._person_key[person], subjects)
            self._learn("delay", keys, minutes_lost, _LEARNING_RATE)
            self._learn("crowding", keys, crowding, _LEARNING_RATE)

    def familiarity(self, options: Keys) -> Floats:
        """Return how well tried each option is in its situation, from 0 to 1."""
        return self._traces["familiarity"].at(options)

    def is_habit(self, options: Keys) -> Bools:
        return self._traces["habit"].at(options) > 0

    def grow_familiar(self, options: Keys, satisfied: Bools) -> None:
        """Strengthen the options that were taken and went well, and weaken all others that were offered."""
        if self._learning.experience:
            self._learn("familiarity", options, 1.0 * satisfied, _LEARNING_RATE)

    def form_habits(self, options: Keys, satisfied: Bools) -> None:
        if self._learning.habits:
            self._learn("habit", options, 1.0 * satisfied, 1.0)

    def arrive(self, person: Ints, activity: Ints, late_s: Ints) -> None:
        """Adjust head starts to today's arrivals at fixed activities. The worst of each kind counts."""
        cells, which = np.unique(person * len(Activity) + activity, return_inverse=True)
        worst_s = np.zeros(len(cells), dtype=np.int64)
        np.maximum.at(worst_s, which, late_s)
        rates = {
            "adjustment": self._learning.departure_adjustment,
            "relaxation": self._learning.departure_relaxation,
        }
        self.lead_s.flat[cells] = leave_earlier(self.lead_s.flat[cells], worst_s, **rates)

    def fade(self) -> None:
        for name, faintest in _FAINTEST.items():
            self._traces[name] = self._traces[name].faded(self._learning.forgetting, faintest=faintest)

    def copy(self) -> Self:
        other = copy.copy(self)
        other._traces, other.lead_s = dict(self._traces), self.lead_s.copy()
        return other

    def save(self) -> Arrays:
        columns = {
            f"{name}_{part}": array
            for name, its in self._traces.items()
            for part, array in its.columns().items()
        }
        return {"lead_s": self.lead_s, **columns}

    def restore(self, state: Arrays) -> None:
        """What is switched off is not taken up, as when the state comes from another study."""
        learning = self._learning
        self.lead_s = state["lead_s"] * (learning.departure_adjustment > 0)
        for name in _FAINTEST:
            if learning.habits if name == "habit" else learning.experience:
                self._traces[name] = Traces(state[f"{name}_key"], state[f"{name}_value"])

    def _learn(self, name: str, keys: Keys, values: Floats, rate: float) -> None:
        self._traces[name] = self._traces[name].toward(keys, values, rate=rate)
