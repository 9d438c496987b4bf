"""The choice model: the city offers options, and the highest utility = prior + shift + noise is taken."""

import datetime as dt
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from wayfolk.core import keyed
from wayfolk.core.arrays import (
    Batch,
    Floats,
    Ints,
    Keys,
    best_within,
    first_few,
    first_of_each,
    least_within,
    sum_within,
)
from wayfolk.core.modes import Mode
from wayfolk.core.settings.sections import Noise
from wayfolk.core.vocabulary import DecidedBy, Term


class Decision(Term):
    DUTY = 0
    OUTLINE = 1
    PLACE = 2
    MODE = 3
    ROUTE = 4
    PLAN = 5
    """A whole day, written by an agent."""


class Topic(Term):
    """The kinds of option that a mind has opinions on. An option is any number of them."""

    HOME = 0
    WORK = 1
    SCHOOL = 2
    SHOPPING = 3
    OUTING = 4
    ERRANDS = 5
    FAR = 6
    WALK = 7
    BICYCLE = 8
    CAR = 9
    CAR_PASSENGER = 10
    TRANSIT = 11


SUBJECTS = 4
MODE_TOPICS = np.array([Topic[mode.name].bit for mode in Mode])


@dataclass(frozen=True)
class Offers(Batch):
    """The options of a batch of choices, sorted by choice."""

    choice: Ints
    identity: Keys
    """What the option is. Noise is keyed by this and never by position."""
    prior: Floats
    topics: Ints
    """A bit mask of `Topic`."""
    subjects: Keys
    """The identities of its lines or its place, in `SUBJECTS` columns padded with 0."""
    minutes: Floats
    """This and the next two are NaN where they do not apply. They only serve to explain."""
    price: Floats
    distance_m: Floats

    @classmethod
    def of(
        cls,
        choice: Ints,
        identity: Keys,
        prior: Floats,
        topics: Ints,
        subjects: Keys | None = None,
        **measures: Floats,
    ) -> Self:
        unknown = dict.fromkeys(("minutes", "price", "distance_m"), np.full(len(choice), np.nan))
        subjects = np.zeros((len(choice), SUBJECTS), dtype=np.uint64) if subjects is None else subjects
        return cls(choice, identity, prior, topics, subjects, **unknown | measures)


@dataclass(frozen=True)
class LinesTaken(Batch):
    """Sorted by `group`, which numbers whatever takes them."""

    group: Ints
    line: Keys

    def as_subjects(self, groups: int) -> Keys:
        return first_few(self.group, self.line, groups, SUBJECTS)


@dataclass(frozen=True)
class ChoiceSet:
    """Decisions of one kind, each with at least one option."""

    kind: Decision
    date: dt.date
    person: Ints
    key: Keys
    """Who is deciding about what. The same key on another day meets the same tastes."""
    about: pl.Series
    offers: Offers
    labels: pl.Series
    """One for each offer."""
    situation: Keys | None = None
    """A row for each choice, with a key for each trip that it settles, padded with 0. Habits need it."""
    time_s: Ints | None = None
    position: Floats | None = None
    """When and where each is about, as a cue to memories. Without them, nothing is recalled."""
    lines: LinesTaken | None = None
    """By choice: those of every itinerary that was weighed for it."""

    def __len__(self) -> int:
        return len(self.person)

    def distinct(self) -> tuple[Self, Ints]:
        """Drop repeats of an option, which would otherwise count twice. Also return the offers kept."""
        kept = first_of_each(self.offers.choice, self.offers.identity)
        return replace(self, offers=self.offers[kept], labels=self.labels.gather(kept)), kept


class Decided(NamedTuple):
    offer: Ints
    by: Ints


Decide = Callable[[ChoiceSet], Decided]
"""Planning is handed one of these, and so knows nothing about minds."""


def choose(choices: ChoiceSet, shift: Floats, noise: Noise) -> Ints:
    """Return the offer taken in each choice. Gumbel noise makes this a multinomial logit."""
    offers = choices.offers
    tastes = keyed.key(choices.key[offers.choice], choices.kind.label, offers.identity)
    today = keyed.persist(tastes, choices.date.toordinal(), redraw=getattr(noise, choices.kind.label))
    return best_within(offers.choice, offers.prior + shift + keyed.gumbel(today))


def probabilities(choice: Ints, utility: Floats) -> Floats:
    """Return the logit probability of each offer within its choice."""
    return np.exp(utility - logsums(choice, utility)[choice])


def logsums(choice: Ints, utility: Floats) -> Floats:
    """Return what each choice is worth before its noise is known."""
    count = int(choice.max(initial=-1)) + 1
    best = -least_within(choice, -utility, count)
    return best + np.log(sum_within(choice, np.exp(utility - best[choice]), count))


def by_prior(noise: Noise) -> Decide:
    """Return a way to decide that asks no mind and keeps no record."""

    def decide(choices: ChoiceSet) -> Decided:
        offer = choose(choices, np.zeros(len(choices.offers)), noise)
        return Decided(offer, np.full(len(offer), DecidedBy.RULES.value))

    return decide
