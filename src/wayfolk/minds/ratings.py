"""Turn a model's ratings into shifts of utility that can be trusted.

Each option is rated on its own, and what the model says under irrelevant facts is taken off. A fact that
moves no rating further than those do is ignored. Of any other, what it does to all options alike is taken off
too. The rest shrinks toward zero, and is scaled by what the anchor facts do, so that `gain` means the same
for every model.
"""

import itertools
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wayfolk.core.arrays import Floats
from wayfolk.core.errors import ModelError
from wayfolk.core.modes import Mode
from wayfolk.core.problems import Problems
from wayfolk.core.progress import Progress
from wayfolk.minds.prompting import Prompter
from wayfolk.people.facts import LIKING_FACTS, TRAIT_FACTS, UNWELL, Facts, Sphere
from wayfolk.people.sources.roster import Trait
from wayfolk.planning.choices import TOPICS, Offers

IRRELEVANT_FACTS = (
    "Sam's favourite colour is green.",
    "Sam was born in March.",
    "Sam's surname has six letters.",
    "Sam once read a book about owls.",
    "Sam's kitchen has a round clock.",
    "Copper is a metal.",
)
MOST_SHIFT = 3.0
"""No set of facts counts for more than this many anchor facts."""

_BEYOND_CHANCE_SPREADS = 2.5
_FEWEST_IRRELEVANT = 3

PHRASES = {
    Sphere.DAY: {
        "home": "staying at home",
        "work": "going to work",
        "school": "going to school",
        "shopping": "going to the supermarket",
        "outing": "going out for fun",
        "errands": "running errands",
        "far": "going far from home",
    },
    Sphere.TRAVEL: {mode.label: mode.row.phrase for mode in Mode},
}
"""By topic."""
_TEMPLATES = {Sphere.DAY: "rate_day", Sphere.TRAVEL: "rate_travel"}
# Facts whose direction nobody doubts: each favours its topic.
_ANCHORS = {
    Sphere.DAY: {
        UNWELL: "home",
        TRAIT_FACTS[Trait.EXTRAVERSION][0]: "home",
        TRAIT_FACTS[Trait.EXTRAVERSION][1]: "outing",
    },
    Sphere.TRAVEL: {text: mode.label for mode, text in LIKING_FACTS.items()},
}


@dataclass(frozen=True)
class Scale:
    """How one model behaves in one sphere, in its own log-odds."""

    baseline: Floats
    stray: float
    """How far an irrelevant fact may move a rating."""
    dead_zone: float
    """How far it may move one against the others."""
    anchor: float

    @property
    def unit(self) -> float:
        """A model that barely hears the anchors must not have its noise magnified to their size."""
        return max(self.anchor, 2 * self.dead_zone, 1e-6)

    @property
    def responds_to_anchors(self) -> bool:
        return self.anchor > self.dead_zone


class Rater:
    """Rates the topics of one sphere."""

    def __init__(self, prompter: Prompter, sphere: Sphere) -> None:
        self._prompter, self.sphere = prompter, sphere
        self.topics = list(PHRASES[sphere])
        self.columns = [TOPICS.index(topic) for topic in self.topics]
        self._known: dict[tuple[str, str], float] = {}

    def prepare(self, facts: list[str], progress: Progress) -> None:
        """Rate facts ahead of need. One sphere at a time keeps the start of the prompt the same."""
        every = list(dict.fromkeys([*IRRELEVANT_FACTS, *_ANCHORS[self.sphere], *facts]))
        task = f"Rating facts about {'the day' if self.sphere == Sphere.DAY else 'travel'}"
        questions, done = list(itertools.product(every, self.topics)), itertools.count(1)

        def rate(question: tuple[str, str]) -> None:
            self._rating(*question)
            progress(task, next(done), len(questions))

        self._prompter.asker.map(rate, questions)

    def ratings(self, facts: str) -> Floats:
        """Return the model's log-odds in favour of each topic, with NaN where it gave no answer."""
        return np.array([self._rating(facts, topic) for topic in self.topics])

    def _rating(self, facts: str, topic: str) -> float:
        if (facts, topic) not in self._known:
            option = PHRASES[self.sphere][topic]
            self._known[facts, topic] = self._prompter.rate(
                _TEMPLATES[self.sphere], facts=facts, option=option
            )
        return self._known[facts, topic]

    @cached_property
    def scale(self) -> Scale:
        irrelevant = np.array([self.ratings(text) for text in IRRELEVANT_FACTS])
        irrelevant = irrelevant[~np.isnan(irrelevant).any(axis=1)]
        answered = {
            text: it for text, it in _ANCHORS[self.sphere].items() if not np.isnan(self.ratings(text)).any()
        }
        if len(irrelevant) < _FEWEST_IRRELEVANT or not answered:
            raise ModelError(
                f"{self._prompter.asker.name} left too many ratings unanswered to be calibrated. "
                "`wayfolk probe` tests it. The same command asks them again."
            )
        baseline, count = irrelevant.mean(axis=0), len(irrelevant)
        # A new irrelevant fact strays further than these do, because they set the baseline themselves.
        strayed = (irrelevant - baseline) * np.sqrt((count + 1) / (count - 1)) * _BEYOND_CHANCE_SPREADS
        anchors = [
            _centred(self.ratings(text) - baseline)[self.topics.index(topic)]
            for text, topic in answered.items()
        ]
        return Scale(baseline, strayed.std(), _centred(strayed).std(), float(np.mean(anchors)))

    def leanings(self, facts: str) -> Floats:
        """Return how far the facts move each topic against the others, before any taming."""
        return _centred(self.ratings(facts) - self.scale.baseline)

    def shifts(self, facts: str) -> Floats:
        """Return a shift for each of `TOPICS`, in units of an anchor fact. Those of other spheres are 0.

        If any rating went unanswered, all of this sphere's are NaN.
        """
        scale = self.scale
        moved = self.leanings(facts) * (np.abs(self.ratings(facts) - scale.baseline).max() > scale.stray)
        shrunk = np.sign(moved) * np.maximum(np.abs(moved) - scale.dead_zone, 0)
        shifts = np.zeros(len(TOPICS))
        shifts[self.columns] = shrunk / scale.unit
        return shifts.clip(-MOST_SHIFT, MOST_SHIFT)


class FactRatings:
    """Every fact of a study, rated once."""

    def __init__(self, prompter: Prompter, facts: Facts, *, gain: float, progress: Progress) -> None:
        self._statements, self._gain, self._model_name = facts.statements, gain, prompter.asker.name
        self.raters = [Rater(prompter, sphere) for sphere in Sphere]
        table = np.zeros((len(facts.statements), len(TOPICS)))
        for rater in self.raters:
            rater.prepare(list(self._rated_by(rater).values()), progress)
            for row, text in self._rated_by(rater).items():
                table[row] += facts.statements[row].gain * rater.shifts(text)
        self.is_unrated, self.table = np.isnan(table), np.nan_to_num(table)
        """By statement and topic."""
        # Taking off the population's mean shift on an ordinary day leaves the survey's level alone.
        self._ordinary = np.array([said.usual_share for said in facts.statements]) @ self.table

    def offer_shifts(
        self, by_topic: Floats | float, offers: Offers, by_offer: Floats | float = 0.0
    ) -> Floats:
        """Return each offer's shift of utility, given its person's shifts by topic and any of its own."""
        total = ((by_topic - self._ordinary) * offers.by_topic).sum(axis=1) + by_offer
        return self._gain * total.clip(-MOST_SHIFT, MOST_SHIFT)

    def warn(self, problems: Problems) -> None:
        for rater in self.raters:
            if not rater.scale.responds_to_anchors:
                subject = "what people do" if rater.sphere == Sphere.DAY else "how people travel"
                problems.add(
                    self._model_name,
                    f"cannot tell obvious facts from irrelevant ones about {subject}; try a larger model",
                )

    def rows(self) -> list[tuple[str, str, str, float, float, float]]:
        """List fact, topic, phrase, rating, rating under irrelevant facts, and shift."""
        return [
            (text, topic, PHRASES[rater.sphere][topic], rating, baseline, self._gain * shift + 0.0)
            for rater in self.raters
            for row, text in self._rated_by(rater).items()
            for topic, rating, baseline, shift in zip(
                rater.topics,
                rater.ratings(text),
                rater.scale.baseline,
                self.table[row, rater.columns],
                strict=True,
            )
        ]

    def _rated_by(self, rater: Rater) -> dict[int, str]:
        numbered = enumerate(self._statements)
        return {row: said.text for row, said in numbered if rater.sphere in said.sphere and said.gain}


def _centred(ratings: Floats) -> Floats:
    return ratings - ratings.mean(axis=-1, keepdims=True)
