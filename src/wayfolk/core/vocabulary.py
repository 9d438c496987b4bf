"""The words that tables, settings and prompts share. Arrays hold their codes; files hold their labels."""

from enum import IntEnum
from typing import TYPE_CHECKING, Literal

import numpy as np
import polars as pl

from wayfolk.core.arrays import Ints


class Term(IntEnum):
    """A closed list of words, numbered from 0."""

    @property
    def label(self) -> str:
        return self.name.lower()

    @property
    def bit(self) -> int:
        """This term's place in a set of terms held as a bit mask."""
        return 1 << self

    @classmethod
    def labels(cls) -> list[str]:
        return [term.label for term in cls]

    @classmethod
    def spell(cls, codes: Ints) -> pl.Series:
        """Return the label of each code."""
        return pl.Series(cls.labels())[np.asarray(codes, np.int64)]

    @classmethod
    def codes(cls, labels: pl.Series) -> Ints:
        """Return the code of each label."""
        return labels.cast(pl.Enum(cls.labels())).to_physical().cast(pl.Int64).to_numpy()


class Activity(Term):
    HOME = 0
    WORK = 1
    EDUCATION = 2
    SHOPPING = 3
    DINING = 4
    LEISURE = 5
    SERVICES = 6
    ESCORT = 7
    VISIT = 8
    TOURISM = 9
    OTHER = 10


DUTIES = (Activity.WORK, Activity.EDUCATION)
"""Activities whose place and hours stay the same from day to day."""


class Vehicle(Term):
    """What a transit line is run with."""

    BUS = 0
    TRAM = 1
    METRO = 2
    RAIL = 3
    FERRY = 4
    CABLE_CAR = 5
    FUNICULAR = 6
    TROLLEYBUS = 7
    MONORAIL = 8
    COACH = 9
    OTHER = 10


class Occupation(Term):
    FULL_TIME = 0
    PART_TIME = 1
    STUDENT = 2
    PUPIL = 3
    RETIRED = 4
    UNEMPLOYED = 5
    AT_HOME = 6
    OTHER = 7


class Sex(Term):
    FEMALE = 0
    MALE = 1
    UNKNOWN = 2


PopulationSource = Literal["study", "zones", "map"]
"""What says how many real people a sample stands for."""


class DecidedBy(Term):
    """How a decision was made. For the first two, tables give the name of the person's mind."""

    MIND = 0
    WRITTEN_PLAN = 1
    ONLY_OPTION = 2
    FALLBACK = 3
    HABIT = 4


class ModelUse(IntEnum):
    """How much a mind asks of a language model. Each level has all of the one before."""

    NONE = 0
    FACTS = 1
    """It rates each fact once, for everyone."""
    PERSON = 2
    """It thinks for one person at a time, as the panel's mind must."""
    TOOLS = 3


MINDS = {
    "rules": ModelUse.NONE,
    "shared": ModelUse.FACTS,
    "guided": ModelUse.PERSON,
    "agent": ModelUse.TOOLS,
}
"""Each is in the file of its name, in `minds/`."""
PANEL_MINDS = [name for name, use in MINDS.items() if use >= ModelUse.PERSON]

if TYPE_CHECKING:
    ActivityName = str
    MindName = str
    PanelMindName = str
else:
    ActivityName, MindName, PanelMindName = (Literal[*it] for it in (Activity.labels(), MINDS, PANEL_MINDS))
