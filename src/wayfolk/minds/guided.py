"""The `guided` mind with short prompts, which any model can answer.

Code states the situation, the constraints and the options, since a model must not do arithmetic or read a
timetable. The model rates each option given all of this person's facts together, and words the reason.
"""

from functools import cache

import numpy as np

from wayfolk.core.arrays import Floats, Ints
from wayfolk.minds import reasons
from wayfolk.minds.briefs import Account, Briefer, Thought, account_of
from wayfolk.minds.prompting import Prompter
from wayfolk.minds.ratings import verdict_shift
from wayfolk.minds.shared import SharedMind, topic_matrix
from wayfolk.planning.choices import ChoiceSet, Topic


class GuidedMind:
    def __init__(self, prompter: Prompter, shared: SharedMind, briefer: Briefer) -> None:
        self._prompter, self._shared, self._briefer = prompter, shared, briefer
        unit = shared.raters[-1].scale.unit
        self._verdict_shift = cache(
            lambda verdict: verdict_shift(prompter, verdict, unit) if verdict else 0.0
        )

    def weigh(self, choices: ChoiceSet, choice: int, offers: Ints) -> Thought | None:
        """Return None if the model gave no answer."""
        brief, topics = self._briefer.brief(choices, choice, offers), choices.offers.topics[offers]
        held = self._briefer.facts.held_by(int(choices.person[choice]), choices.date)
        by_sphere = [
            rater.shifts(facts)
            for rater in self._shared.raters
            if topic_matrix(topics)[:, rater.topics].any()
            and (facts := " ".join(said.text for said in held if rater.sphere in said.sphere))
        ]
        by_offer = np.array([self._verdict_shift(verdict) for verdict in brief.verdicts])
        shift = self._shared.tame(sum(by_sphere, np.zeros(len(Topic))), topics, by_offer)
        return (
            None if np.isnan(shift).any() else Thought(brief, shift, bool(by_sphere) or any(brief.verdicts))
        )

    def account(
        self, choices: ChoiceSet, choice: int, offers: Ints, thought: Thought, chance: Floats, taken: int
    ) -> Account:
        """Tell how one choice was made. `taken` counts within `offers`, as `chance` does."""
        facts, shift, options = self._briefer.facts, thought.shift, thought.brief.options
        held = np.flatnonzero(facts.on(choices.date)[choices.person[choice]])
        # A fact is a ground for the choice only if it favours it both on its own and together with the rest.
        pull = self._shared.table[held] @ topic_matrix(choices.offers.topics[offers]).T
        favours = (pull[:, taken] > pull @ chance + reasons.LEAST_PULL) & (shift[taken] > shift @ chance)
        known = [
            *reasons.remembered(options, taken, thought.brief.verdicts, shift),
            *(facts.statements[row].text for row in held[favours]),
        ]
        grounds = reasons.grounds(options, taken, chance, known)
        return account_of(thought, chance, taken, *reasons.word(self._prompter, options, taken, grounds))
