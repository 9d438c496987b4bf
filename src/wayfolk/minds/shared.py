"""The `shared` mind: each fact is rated once, and everyone for whom it holds uses that shift."""

from functools import cached_property

import numpy as np

from wayfolk.core.arrays import Floats, Ints
from wayfolk.core.problems import Problems
from wayfolk.core.progress import Progress
from wayfolk.minds.facts import Facts, Sphere
from wayfolk.minds.prompting import Prompter
from wayfolk.minds.ratings import MOST_SHIFT, PHRASES, Rater
from wayfolk.planning.choices import ChoiceSet, Topic


class SharedMind:
    def __init__(self, prompter: Prompter, facts: Facts, *, gain: float, progress: Progress) -> None:
        self.facts, self._gain, self._model_name = facts, gain, prompter.asker.name
        self.raters = [Rater(prompter, sphere) for sphere in Sphere]
        self.table = np.zeros((len(facts.statements), len(Topic)))
        """The shift of each statement and topic."""
        for rater in self.raters:
            rated = {
                row: said.text for row, said in enumerate(facts.statements) if rater.sphere in said.sphere
            }
            rater.prepare(list(rated.values()), progress)
            for row, text in rated.items():
                self.table[row] += rater.shifts(text)
        self._is_unrated, self.table = np.isnan(self.table), np.nan_to_num(self.table)

    def weigh(self, choices: ChoiceSet) -> Floats:
        """Return each offer's shift, or NaN if the model did not rate a fact that bears on it."""
        holds, offers = self.facts.on(choices.date)[choices.person], choices.offers
        shift = self.tame((holds @ self.table)[offers.choice], offers.topics)
        if self._is_unrated.any():
            shift[((holds @ self._is_unrated)[offers.choice] & topic_matrix(offers.topics)).any(axis=1)] = (
                np.nan
            )
        return shift

    def tame(self, by_topic: Floats, topics: Ints, by_offer: Floats | float = 0.0) -> Floats:
        """Return each offer's shift of utility, given its person's shifts by topic and its own topics."""
        total = ((by_topic - self._ordinary) * topic_matrix(topics)).sum(axis=1) + by_offer
        return self._gain * total.clip(-MOST_SHIFT, MOST_SHIFT)

    @cached_property
    def _ordinary(self) -> Floats:
        """The population's mean shift on an ordinary day. Taking it off leaves the survey's level alone."""
        return np.array([said.usual_share for said in self.facts.statements]) @ self.table

    def warn(self, problems: Problems) -> None:
        for rater in self.raters:
            if not rater.scale.hears_anchors:
                subject = "what people do" if rater.sphere == Sphere.DAY else "how people travel"
                problems.add(
                    self._model_name,
                    f"cannot tell obvious facts from irrelevant ones about {subject}; try a larger model",
                )

    def ratings(self) -> list[tuple[str, str, str, float, float, float]]:
        """List fact, topic, phrase, rating, rating under irrelevant facts, and shift."""
        return [
            (
                said.text,
                topic.label,
                PHRASES[rater.sphere][topic],
                rating,
                baseline,
                self._gain * self.table[row, topic] + 0.0,
            )
            for rater in self.raters
            for row, said in enumerate(self.facts.statements)
            if rater.sphere in said.sphere
            for topic, rating, baseline in zip(
                rater.topics, rater.ratings(said.text), rater.scale.baseline, strict=True
            )
        ]


def topic_matrix(topics: Ints) -> Ints:
    """Unpack bit masks into a column of 0 or 1 for each topic."""
    return topics[:, None] >> np.arange(len(Topic)) & 1
