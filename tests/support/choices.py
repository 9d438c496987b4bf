"""Choices written out by hand, and minds whose answers a test sets."""

import numpy as np
import polars as pl

from wayfolk import Shifts
from wayfolk.core import keyed
from wayfolk.core.modes import Mode
from wayfolk.planning.choices import MODE_TOPICS, ChoiceSet, Decision, Offers

LINE = 77
"""The identity of the line that every offer of transit takes."""


def modes_to_choose(situation, people, **shares):
    """Offer each of these people the same modes, each with its share as the prior, for the same trip."""
    person, modes = np.array(people), np.array([Mode[name.upper()] for name in shares] * len(people))
    subjects = np.pad((LINE * (modes == Mode.TRANSIT)).astype(np.uint64)[:, None], ((0, 0), (0, 3)))
    choice, prior = np.arange(len(person)).repeat(len(shares)), np.log([*shares.values()] * len(person))
    offers = Offers.of(choice, keyed.key(modes), prior, MODE_TOPICS[modes], subjects, price=0.0 * prior)
    key, about = situation.people.key[person], pl.Series(["work"] * len(person))
    return ChoiceSet(
        Decision.MODE, situation.date, person, key, about, offers, Mode.spell(modes), key[:, None]
    )


class Biased:
    """A user's mind, which shifts each option by its label and notes whom it was asked about."""

    name = "biased"

    def __init__(self, **shifts):
        self._shifts, self.asked = shifts, []

    def weigh(self, choices, situation):
        self.asked += choices.person.tolist()
        return Shifts(np.array([self._shifts.get(label, 0.0) for label in choices.labels]))
