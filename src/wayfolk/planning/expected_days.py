"""How many trips people are expected to make for each purpose, given shifts of their day's choices."""

import numpy as np

from wayfolk.core import keyed
from wayfolk.core.arrays import Floats, Ints, sum_within
from wayfolk.core.vocabulary import Occupation
from wayfolk.evidence.library import AT_HOME, PURPOSES
from wayfolk.people.classes import Chains
from wayfolk.planning.activities import DUTY_TOPICS, OUTLINE_TOPICS, duty_shares, outline_shares
from wayfolk.planning.choices import Topic
from wayfolk.planning.situation import Situation

COUNTED = (*PURPOSES, AT_HOME, "trips")
_CHAINS_OF_A_KIND = 20


class ExpectedDays:
    """People with the same occupation and duties have the same prior, so one stands for them all."""

    def __init__(self, situation: Situation, who: Ints) -> None:
        people = situation.people
        alike = np.column_stack([people.occupation[who], people.work[who] >= 0, people.school[who] >= 0])
        _, first, self._people = np.unique(alike, axis=0, return_index=True, return_counts=True)
        shape, who = (len(first), *OUTLINE_TOPICS.shape), who[first]

        person, duty = np.indices(shape[:2]).reshape(2, -1)
        self._duty = duty_shares(situation, who)
        self._outline = outline_shares(situation, who[person], duty).reshape(shape)

        person, duty, extras, _ = np.indices((*shape, _CHAINS_OF_A_KIND)).reshape(4, -1)
        occupation, keys = Occupation.spell(people.occupation[who[person]]), keyed.key(np.arange(len(person)))
        counts = counts_in(situation.chains.draw(duty, extras, occupation, keys))
        self._counts = counts.reshape(*shape, _CHAINS_OF_A_KIND, -1).mean(axis=-2)

    def totals(self, shifts: Floats) -> Floats:
        """Take a shift for each `Topic`, and return a total for each of `COUNTED`."""

        def shifted(shares: Floats, topics: Ints) -> Floats:
            odds = shares * np.exp((topics[..., None] >> np.arange(len(Topic)) & 1) @ shifts)
            return odds / odds.sum(axis=-1, keepdims=True)

        duty, outline = shifted(self._duty, DUTY_TOPICS), shifted(self._outline, OUTLINE_TOPICS)
        return np.einsum("p,pd,pde,pdec->c", self._people, duty, outline, self._counts)


def counts_in(chains: Chains) -> Floats:
    """Return a row for each day, and a column for each of `COUNTED`."""
    trips = np.bincount(chains.day) - 1
    stops = [sum_within(chains.day, np.isin(chains.activity, its), len(trips)) for its in PURPOSES.values()]
    return np.column_stack([*stops, trips == 0, trips])
