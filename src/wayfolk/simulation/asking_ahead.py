"""Ask about the day's routes before people leave, or a server would stand idle through every tick.

A preview of the day meets each person's questions early, and many at once. Nothing is kept of it but the
journal's replies, which the real day finds there. So it can change no result.
"""

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from wayfolk.core.problems import Problems
from wayfolk.core.vocabulary import DecidedBy
from wayfolk.minds.chooser import Chooser
from wayfolk.planning.choices import ChoiceSet, Decided
from wayfolk.planning.routes import Routes
from wayfolk.planning.situation import Situation
from wayfolk.simulation.travel import LivedDay, preview, travel
from wayfolk.simulation.world import HasTwin, World

_IN_VAIN = "was asked ahead about choices of route that never came up"


def travel_asking_ahead(
    situation: Situation, routes: Routes, world: World, chooser: Chooser, incidents: Problems
) -> LivedDay:
    """Live the day. A full vehicle can belie the preview, so `incidents` counts what was asked in vain."""
    minds = chooser.minds
    asker = minds.context and minds.context.prompter.asker
    # One person's questions come one by one in any case. A routing server would be asked everything twice.
    can_gain = asker and asker.slots > 1 and minds.asks_alone.sum() > 1 and not situation.study.otp.url
    if not (asker and can_gain and isinstance(world, HasTwin)):
        return travel(situation, routes, world, chooser.decide)
    foreseen, met = _Questions(Chooser(situation, minds)), _Questions(chooser)
    _, lived = asker.meanwhile(
        partial(preview, situation, routes, world.twin(), foreseen.decide, minds.asks_alone),
        partial(travel, situation, routes, world, met.decide),
    )
    incidents.add(asker.name, _IN_VAIN, len(foreseen.asked - met.asked))
    return lived


@dataclass(frozen=True)
class _Questions:
    """Decides as its chooser does, and notes each choice that the model was asked about."""

    chooser: Chooser
    asked: set[Hashable] = field(default_factory=set)

    def decide(self, choices: ChoiceSet) -> Decided:
        decided, offers = self.chooser.decide(choices), choices.offers
        was_weighed = np.isin(decided.by, (DecidedBy.MIND, DecidedBy.FALLBACK))
        for n in np.flatnonzero(was_weighed & self.chooser.minds.asks_alone[choices.person]):
            its = slice(*np.searchsorted(offers.choice, [n, n + 1]))
            self.asked.add((choices.key[n], *offers.identity[its], *offers.minutes[its].round()))
        return decided
