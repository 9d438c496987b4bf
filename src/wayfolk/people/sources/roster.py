"""Households and their members as one source gives them: drawn from a profile, or read from a file."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from wayfolk.core import keyed
from wayfolk.core.arrays import Batch, Bools, Ints, Keys, rank_within
from wayfolk.core.modes import Mode
from wayfolk.core.vocabulary import Occupation, Sex, Term
from wayfolk.people import classes
from wayfolk.people.classes import AGES
from wayfolk.people.profile import Households

_DRIVING_AGE = 16
_CYCLING_AGES = (8, 80)


@dataclass(frozen=True)
class Members(Batch):
    """Each household's members follow one another."""

    household: Ints
    age: Ints
    sex: Ints
    occupation: Ints
    licence: Bools
    cars: Ints
    """The household's."""
    has_bicycle: Bools

    @property
    def has_car(self) -> Bools:
        """May drive one of the household's cars, on a day when the others leave one."""
        return self.licence & (self.cars > 0)

    def may_use(self, mode: Mode) -> Bools:
        return getattr(self, f"has_{mode.row.vehicle}") if mode.row.vehicle else np.full(len(self), True)


def draw_members(households: Keys, tables: Households, *, bicycle_share: float) -> Members:
    """Draw a whole household for each key."""
    kind = tables.kinds.draw([], households).str.split(" ").list
    adults, children = (kind.get(part).cast(pl.Int64).to_numpy() for part in (1, 2))
    household = np.repeat(np.arange(len(households)), adults + children)
    turn = rank_within(household)
    key = keyed.key(households[household], turn)

    role = pl.Series(["oldest", "adult", "child"]).gather(1 * (turn > 0) + (turn >= adults[household]))
    makeup = classes.household_makeup(adults[household], children[household])
    member = tables.members.draw([role, kind.get(0).gather(household), *makeup], key).str.split(" ").list
    band, occupation = member.get(0).cast(pl.Enum(AGES.labels)).to_physical().to_numpy(), member.get(1)
    edges = np.array([*AGES.edges, AGES.edges[-1] + 10])
    age = edges[band] + (keyed.uniform(keyed.key(key, "age")) * np.diff(edges)[band]).astype(np.int64)

    licence = (
        tables.licence.draw([AGES.label(age), occupation], keyed.key(key, "licence")) == "yes"
    ).to_numpy()
    licence = licence & (age >= _DRIVING_AGE)
    holders = np.bincount(household, weights=licence, minlength=len(households)).astype(np.int64)
    cars = tables.cars.draw([classes.holders(holders), kind.get(0)], keyed.key(households, "cars"))
    may_cycle = (_CYCLING_AGES[0] <= age) & (age < _CYCLING_AGES[1])
    return Members(
        household=household,
        age=age,
        sex=Sex.codes(tables.sex.draw([occupation], keyed.key(key, "sex"))),
        occupation=Occupation.codes(occupation),
        licence=licence,
        cars=(cars.cast(pl.Int64).to_numpy() * (holders > 0))[household],
        has_bicycle=may_cycle & (keyed.uniform(keyed.key(key, "bicycle")) < bicycle_share),
    )


class Role(Term):
    RESIDENT = 0
    COMMUTER = 1
    VISITOR = 2
    TOURIST = 3


class Trait(Term):
    """The Big Five."""

    OPENNESS = 0
    CONSCIENTIOUSNESS = 1
    EXTRAVERSION = 2
    AGREEABLENESS = 3
    NEUROTICISM = 4


DETAILS = pl.Schema(
    {
        "source_id": pl.String(),
        "description": pl.String(),
        "role": pl.Int64(),
        "work": pl.Int64(),
        "school": pl.Int64(),
    }
    | {trait.label: pl.Float64() for trait in Trait}
)
SCHEDULE = pl.Schema(
    {
        "person": pl.Int64(),
        "activity": pl.Int64(),
        "place": pl.Int64(),
        "start_s": pl.Int64(),
        "end_s": pl.Int64(),
        "weekends": pl.Boolean(),
    }
)
"""Days that are given, from home to home. A null place is chosen, and null times are drawn or follow."""


@dataclass(frozen=True)
class Roster:
    members: Members
    home: Ints
    details: pl.DataFrame = field(default_factory=pl.DataFrame)
    """Any of the columns of `DETAILS`, with a row for each member. What is null or absent is drawn."""
    schedule: pl.DataFrame = field(default_factory=SCHEDULE.to_frame)

    def __len__(self) -> int:
        return len(self.home)
