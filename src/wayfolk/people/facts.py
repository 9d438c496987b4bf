"""Facts: short sentences about what the prior does not know, and whom each holds for on a date.

Every person is called Sam in them, so that all who share a fact can share its rating.
"""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Flag, auto

import numpy as np

from wayfolk.city.weather import Climate
from wayfolk.core import keyed
from wayfolk.core.arrays import Bools, Floats
from wayfolk.core.modes import Mode
from wayfolk.core.settings.sections import Fact
from wayfolk.people.classes import ADULT_AGE
from wayfolk.people.population import People
from wayfolk.people.sources.roster import Trait


class Sphere(Flag):
    """What a fact may bear on. It is rated only for those options."""

    DAY = auto()
    TRAVEL = auto()


TRAIT_FACTS = {
    Trait.OPENNESS: ("Sam sticks to familiar routines.", "Sam loves to try new things."),
    Trait.CONSCIENTIOUSNESS: ("Sam is lazy and disorganised.", "Sam is dutiful and hard-working."),
    Trait.EXTRAVERSION: ("Sam is shy and reserved.", "Sam is outgoing and sociable."),
    Trait.AGREEABLENESS: ("Sam is blunt and competitive.", "Sam is kind and helpful."),
    Trait.NEUROTICISM: ("Sam is calm and relaxed.", "Sam is anxious and worries a lot."),
}
"""For people more than a standard deviation below the mean, and above it."""

LIKING_FACTS = {mode: f"Sam loves {mode.row.phrase}." for mode in Mode if mode.row.has_fans}

UNWELL = "Sam feels ill."
# Sentence, sphere, whether it is only for adults, and the share of days on which it holds (an assumption).
_EVERYDAY = (
    (UNWELL, Sphere.DAY | Sphere.TRAVEL, False, 0.02),
    ("Sam slept badly and is tired.", Sphere.DAY | Sphere.TRAVEL, False, 0.08),
    ("Sam has run out of food.", Sphere.DAY, True, 0.10),
)


_WEATHER_FACTS = {
    "showers": "There are a few showers today.",
    "downpour": "It is raining heavily all day.",
    "frost": "It is freezing, and the streets are icy.",
    "heat": "It is extremely hot today.",
}


@dataclass(frozen=True)
class Statement:
    text: str
    sphere: Sphere
    usual_share: float
    """The share of people that it holds for on an ordinary day. The survey already reflects that much."""


class Facts:
    """Standing traits, the ups and downs of ordinary days, the study's own facts, and the weather."""

    def __init__(self, people: People, given: Sequence[Fact], climate: Climate | None) -> None:
        self._people, self._given, self._climate = people, given, climate
        standing = [
            (text, Sphere.DAY, sign * people.traits[:, trait] > 1)
            for trait, texts in TRAIT_FACTS.items()
            for sign, text in zip((-1, 1), texts, strict=True)
        ]
        standing += [(text, Sphere.TRAVEL, people.likes == mode) for mode, text in LIKING_FACTS.items()]
        described = dict.fromkeys(filter(None, people.description))
        standing += [(text, Sphere.DAY | Sphere.TRAVEL, people.description == text) for text in described]
        self._standing = [holds for _, _, holds in standing]
        self._everyday_shares = [
            share * (people.age >= ADULT_AGE * adults_only) for _, _, adults_only, share in _EVERYDAY
        ]
        self.statements = [
            *(
                Statement(text, sphere, float(holds.mean()) * (text not in described))
                for text, sphere, holds in standing
            ),
            *(
                Statement(text, sphere, float(share.mean()))
                for (text, sphere, *_), share in zip(_EVERYDAY, self._everyday_shares, strict=True)
            ),
            *(Statement(fact.text, Sphere.DAY | Sphere.TRAVEL, 0.0) for fact in given),
            *(
                Statement(text, Sphere.DAY | Sphere.TRAVEL, 0.0)
                for text in _WEATHER_FACTS.values()
                if climate
            ),
        ]
        self._latest: tuple[dt.date, Bools] | None = None

    def on(self, date: dt.date) -> Bools:
        """Return a row for each person and a column for each statement."""
        if self._latest is None or self._latest[0] != date:
            everyday = [
                self._draw(text, date.toordinal()) < share
                for (text, *_), share in zip(_EVERYDAY, self._everyday_shares, strict=True)
            ]
            given = [self._draw(fact.text, 0) < fact.share * fact.holds_on(date) for fact in self._given]
            kinds = self._climate(date).kinds if self._climate else {}
            weather = [np.full(len(self._people), kinds[kind]) for kind in _WEATHER_FACTS if kinds]
            self._latest = date, np.column_stack([*self._standing, *everyday, *given, *weather])
        return self._latest[1]

    def held_by(self, person: int, date: dt.date) -> list[Statement]:
        return [self.statements[row] for row in np.flatnonzero(self.on(date)[person])]

    def character(self, person: int) -> list[str]:
        """Return the facts that always hold for someone."""
        return [
            said.text for said, holds in zip(self.statements, self._standing, strict=False) if holds[person]
        ]

    def _draw(self, text: str, day: int) -> Floats:
        return keyed.uniform(keyed.key(self._people.key, "fact", text, day))
