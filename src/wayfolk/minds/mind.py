"""What a mind must do, and what the built-in ones are given."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from wayfolk.core.arrays import Bools, Floats, Ints
from wayfolk.core.progress import Progress
from wayfolk.core.settings.study import Study
from wayfolk.memory.bank import Memory
from wayfolk.minds.decision_log import Account, Record
from wayfolk.minds.knowledge.base import Knowledge
from wayfolk.minds.prompting import Prompter
from wayfolk.minds.ratings import FactRatings
from wayfolk.planning.choices import ChoiceSet
from wayfolk.planning.situation import Situation
from wayfolk.tools.snapshot import Snapshot


@dataclass(frozen=True)
class Shifts:
    shift: Floats
    """What to add to the utility of each offer. NaN makes its choice a fallback to the prior."""
    picks: Bools | None = None
    """The offers that are taken outright."""
    explain: Callable[[Bools, Floats], list[Account | None]] | None = None
    """Given which offers were taken and how likely each was, return an account of each choice."""


class Experiences(NamedTuple):
    """One person's day in words."""

    person: int
    nights: int
    observations: list[str]
    memories: list[Memory]


class Reflection(NamedTuple):
    memories: list[Memory]
    """All that the person has in the morning."""
    new: list[tuple[str, str]]
    """The kind and text of each thought, whether it was kept or not."""


class Mind(Protocol):
    """Weighs the options of many people at once. Only `name` and `weigh` are needed."""

    name: str
    """What the tables call it."""
    reads_facts: bool = False
    """It is told of weather and news, so the prior leaves the evidence out. A new fact breaks a habit."""
    keeps_evidence: bool = False
    """It reads facts, but leaves those that evidence covers to the prior."""
    reads_memories: bool = False
    """It recalls what lines and places were like, so the prior leaves that out. It must `reflect`."""
    ignores_habits: bool = False
    writes_plans: bool = False
    """It must `plan`, and is not asked about outlines and places."""
    weighs_as: str = ""
    """What `decided_by` says of the choices that it weighs, if not `name`."""

    def weigh(self, choices: ChoiceSet, situation: Situation) -> Shifts:
        """Return a shift of utility for each of `choices.offers`. Several threads may call this at once."""

    def plan(self, morning: Snapshot, who: Ints, record: Record) -> Snapshot:
        """Return the morning with these people's own plans in its agenda."""
        return morning

    def reflect(self, days: Sequence[Experiences], situation: Situation) -> list[Reflection]:
        return [Reflection(situation.state.store.of(day.person), []) for day in days]


@dataclass(frozen=True)
class Context:
    """What the built-in minds are made with."""

    study: Study
    prompter: Prompter
    ratings: FactRatings | None
    """There are none where every choice is the model's own pick."""
    knowledge: Knowledge
    progress: Progress
    resources: ExitStack
    """It is closed when the run ends."""
