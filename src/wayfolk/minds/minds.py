"""Who has which mind."""

from functools import cache
from importlib import import_module

import numpy as np
import polars as pl

from wayfolk.core.arrays import Bools, Ints
from wayfolk.core.errors import InputError
from wayfolk.core.settings.study import Study
from wayfolk.core.vocabulary import MINDS, PANEL_MINDS, DecidedBy, ModelUse
from wayfolk.minds.mind import Context, Mind
from wayfolk.people.population import choose_panel
from wayfolk.people.town import Town


class Minds:
    """Without a language model there is no `context`. `own` is a user's mind, for the crowd."""

    def __init__(
        self, study: Study, town: Town, context: Context | None = None, own: Mind | None = None
    ) -> None:
        @cache
        def built_in(name: str) -> Mind:
            # Imported only if it is used, since the agent's MCP library takes a second.
            kind = getattr(import_module(f"wayfolk.minds.{name}"), f"{name.title().replace('_', '')}Mind")
            return kind(context) if MINDS[name] > ModelUse.NONE else kind()

        if own and own.name in (*MINDS, *DecidedBy.labels()):
            raise InputError(f"The tables already use the word {own.name!r}. Give your mind another name.")
        self.context, self.all, people = context, [own or built_in(study.mind)], town.population.people
        self.of_person = np.zeros(len(people), dtype=np.int8)
        """A place in `all`."""
        if study.panel_size and study.panel_mind != study.mind and MINDS[study.mind] < ModelUse.TOOLS:
            self.all.append(built_in(study.panel_mind))
            self.of_person[choose_panel(people, study.panel_size, personas=town.personas)] = 1
        self.reads_facts, self.reads_memories = self._having("reads_facts"), self._having("reads_memories")
        self.ignores_habits, self.writes_plans = self._having("ignores_habits"), self._having("writes_plans")
        self.feels_evidence = ~self.reads_facts | self._having("keeps_evidence")
        self.asks_alone = np.array([mind.name in PANEL_MINDS for mind in self.all])[self.of_person]
        """The model is asked about each of their choices."""
        self.panel = np.flatnonzero(self.reads_memories)

    def among(self, people: Bools) -> list[tuple[Mind, Ints]]:
        """Return each mind that any of these people have, and who they are."""
        each = [(mind, np.flatnonzero(people & (self.of_person == n))) for n, mind in enumerate(self.all)]
        return [(mind, who) for mind, who in each if len(who)]

    def names(self) -> pl.Series:
        return pl.Series([mind.name for mind in self.all]).gather(self.of_person)

    def deciders(self, person: Ints, by: Ints) -> pl.Series:
        """Name whoever made each decision, given its `DecidedBy`."""
        others = DecidedBy.labels()[DecidedBy.ONLY_OPTION :]
        names = [
            name for it in self.all for name in (getattr(it, "weighs_as", "") or it.name, it.name, *others)
        ]
        return pl.Series(names).gather(self.of_person[person] * len(DecidedBy) + by)

    def _having(self, ability: str) -> Bools:
        return np.array([getattr(mind, ability, False) for mind in self.all])[self.of_person]
