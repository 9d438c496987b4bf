"""Plan activities and places with no mind and no record, to see what people would do."""

from collections.abc import Callable

import numpy as np

from wayfolk.core.arrays import Ints
from wayfolk.core.vocabulary import DecidedBy
from wayfolk.planning.activities import choose_outlines, choose_places
from wayfolk.planning.agenda import Agenda
from wayfolk.planning.choices import ChoiceSet, Decided
from wayfolk.planning.schedules import drop_placeless
from wayfolk.planning.situation import Situation


def rehearse(situation: Situation, who: Ints, choose: Callable[[ChoiceSet], Ints]) -> Agenda:
    """`choose` gives the offer taken in each choice."""

    def decide(choices: ChoiceSet) -> Decided:
        return Decided(choose(choices), np.full(len(choices), DecidedBy.MIND))

    return drop_placeless(choose_places(situation, choose_outlines(situation, who, decide), decide))[0]
