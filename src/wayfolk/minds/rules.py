"""The `rules` mind: the prior alone. It is the baseline for every other."""

import numpy as np

from wayfolk.minds.mind import Mind, Shifts
from wayfolk.planning.choices import ChoiceSet
from wayfolk.planning.situation import Situation


class RulesMind(Mind):
    name = "rules"

    def weigh(self, choices: ChoiceSet, situation: Situation) -> Shifts:
        return Shifts(np.zeros(len(choices.offers)))
