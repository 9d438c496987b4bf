"""A batch of choices, and the options that the city offers in each."""

import datetime as dt
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from wayfolk.core import keyed
from wayfolk.core.arrays import Batch, Bools, Floats, Ints, Keys, first_few, first_of_each
from wayfolk.core.modes import Mode
from wayfolk.core.vocabulary import Term


class Decision(Term):
    DUTY = 0
    OUTLINE = 1
    PLACE = 2
    MODE = 3
    ROUTE = 4
    PLAN = 5
    """A whole day, written by an agent."""


class Topic(Term):
    """The kinds of thing to do, or place to go."""

    HOME = 0
    WORK = 1
    SCHOOL = 2
    SHOPPING = 3
    OUTING = 4
    ERRANDS = 5
    FAR = 6


TOPICS = [*Topic.labels(), *Mode.labels()]
"""The kinds of option that a mind has opinions on. An option is any number of them."""
MODE_TOPICS = 1 << (len(Topic) + np.arange(len(Mode)))
SUBJECTS = 4


@dataclass(frozen=True)
class Offers(Batch):
    """The options of a batch of choices, sorted by choice."""

    choice: Ints
    identity: Keys
    """What the option is. Noise is keyed by this and never by position."""
    prior: Floats
    topics: Ints
    """A bit mask over `TOPICS`."""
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

    @property
    def by_topic(self) -> Ints:
        """A column of 0 or 1 for each of `TOPICS`."""
        return self.topics[:, None] >> np.arange(len(TOPICS)) & 1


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
    trips: Keys | None = None
    """A row for each choice, with a key for each trip that it settles, padded with 0. Habits need it."""
    time_s: Ints | None = None
    position: Floats | None = None
    """When and where each is about, as a cue to memories. Without them, the cue is home at 07:00."""
    lines: LinesTaken | None = None
    """By choice: those of every itinerary that was weighed for it."""

    def __len__(self) -> int:
        return len(self.person)

    def only(self, asked: Bools) -> Self:
        """Return some of the choices, numbered afresh and without their `lines`."""
        if asked.all():
            return self
        rows, offered = np.flatnonzero(asked), np.flatnonzero(asked[self.offers.choice])
        offers = replace(self.offers[offered], choice=np.searchsorted(rows, self.offers.choice[offered]))
        names = ("person", "key", "about", "trips", "time_s", "position")
        own = {name: column[rows] for name in names if (column := getattr(self, name)) is not None}
        return replace(self, **own, offers=offers, labels=self.labels.gather(offered), lines=None)

    def distinct(self) -> tuple[Self, Ints]:
        """Drop repeats of an option, which would otherwise count twice. Also return the offers kept."""
        if len(kept := first_of_each(self.offers.choice, self.offers.identity)) == len(self.offers):
            return self, kept
        return replace(self, offers=self.offers[kept], labels=self.labels.gather(kept)), kept

    def by_trip(self) -> tuple[Ints, Keys]:
        """Return each offer once for each trip that it settles, with a key for that trip by that option."""
        assert self.trips is not None
        offer, nth = np.nonzero(trips := self.trips[self.offers.choice])
        return offer, keyed.key(trips[offer, nth], self.kind.value, self.offers.identity[offer])


class Decided(NamedTuple):
    offer: Ints
    by: Ints


Decide = Callable[[ChoiceSet], Decided]
"""Planning is handed one of these, and so knows nothing about minds."""
