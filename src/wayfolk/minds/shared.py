"""The `shared` mind: each fact is rated once, and everyone for whom it holds uses that shift."""

import numpy as np

from wayfolk.minds.mind import Context, Mind, Shifts
from wayfolk.planning.choices import ChoiceSet
from wayfolk.planning.situation import Situation


class SharedMind(Mind):
    name, reads_facts, keeps_evidence = "shared", True, True

    def __init__(self, context: Context) -> None:
        assert context.ratings
        self._ratings = context.ratings

    def weigh(self, choices: ChoiceSet, situation: Situation) -> Shifts:
        ratings, offers, holds = (
            self._ratings,
            choices.offers,
            situation.facts.on(choices.date)[choices.person],
        )
        shift = ratings.offer_shifts((holds @ ratings.table)[offers.choice], offers)
        if ratings.is_unrated.any():
            shift[((holds @ ratings.is_unrated)[offers.choice] & offers.by_topic).any(axis=1)] = np.nan
        return Shifts(shift)
