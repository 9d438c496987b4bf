"""Facts: short sentences about what the prior does not know, and whom each holds for on a date.

Every person is called Sam in them, so that all who share a fact can share its rating.
"""

import datetime as dt
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Flag, auto

import numpy as np

from wayfolk.core import keyed
from wayfolk.core.arrays import Bools, Floats
from wayfolk.core.modes import Mode
from wayfolk.core.settings.changes import Group
from wayfolk.core.settings.sections import Fact
from wayfolk.core.vocabulary import Occupation
from wayfolk.evidence.causes import Effect
from wayfolk.evidence.interpretation import Interpretation
from wayfolk.evidence.timeline import Timeline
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

_OLDER_AGE = 65
_OCCUPATIONS = {
    "workers": (Occupation.FULL_TIME, Occupation.PART_TIME),
    "pupils": (Occupation.PUPIL,),
    "students": (Occupation.STUDENT,),
}


@dataclass(frozen=True)
class Statement:
    text: str
    sphere: Sphere
    usual_share: float
    """The share of people that it holds for on an ordinary day. The survey already reflects that much."""
    gain: float = 1.0
    """The factor on the model's ratings. At 0 it is not rated: evidence sizes it, or it bears on nothing."""


class Facts:
    """Standing traits, the ups and downs of ordinary days, the study's own facts, and the situations."""

    def __init__(
        self, people: People, given: Sequence[Fact], read_as: Mapping[str, Interpretation], timeline: Timeline
    ) -> None:
        self._people, self._timeline = people, timeline
        self._given = [(it, read_as[it.text].who if it.text in read_as else "everyone") for it in given]
        told = {fact.text for fact in given}
        self._situations = list(dict.fromkeys(it.text for it in timeline.causes if it.text not in told))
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
            *(
                Statement(
                    text, Sphere.DAY | Sphere.TRAVEL, 0.0, read_as[text].gain if text in read_as else 1.0
                )
                for text in (fact.text for fact in given)
            ),
            *(Statement(text, Sphere.DAY | Sphere.TRAVEL, 0.0, 0.0) for text in self._situations),
        ]
        self._latest: tuple[dt.date, Bools] | None = None

    def on(self, date: dt.date) -> Bools:
        """Return a row for each person and a column for each statement."""
        if self._latest is None or self._latest[0] != date:
            everyday = [
                _draw(self._people, text, date.toordinal()) < share
                for (text, *_), share in zip(_EVERYDAY, self._everyday_shares, strict=True)
            ]
            given = [
                _concerned(self._people, fact.text, who, fact.share * fact.holds_on(date))
                for fact, who in self._given
            ]
            situations = dict.fromkeys(self._situations, np.zeros(len(self._people), dtype=np.bool_))
            for effect in self._timeline.effects_on(date):
                if (text := effect.cause.text) in situations:
                    situations[text] = situations[text] | concerned_by(effect, self._people)
            self._latest = date, np.column_stack([*self._standing, *everyday, *given, *situations.values()])
        return self._latest[1]

    def held_by(self, person: int, date: dt.date) -> list[Statement]:
        return [self.statements[row] for row in np.flatnonzero(self.on(date)[person])]

    def character(self, person: int) -> list[str]:
        """Return the facts that always hold for someone."""
        return [
            said.text for said, holds in zip(self.statements, self._standing, strict=False) if holds[person]
        ]


def concerned_by(effect: Effect, people: People) -> Bools:
    return _concerned(people, effect.cause.text, effect.cause.change.who, effect.cause.change.share)


def _concerned(people: People, text: str, who: Group, share: float) -> Bools:
    is_one = np.isin(people.occupation, _OCCUPATIONS[who]) if who in _OCCUPATIONS else True
    return (_draw(people, text, 0) < share) & is_one & (people.age >= _OLDER_AGE * (who == "older"))


def _draw(people: People, text: str, day: int) -> Floats:
    return keyed.uniform(keyed.key(people.key, "fact", text, day))
