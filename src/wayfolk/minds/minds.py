"""Everyone's minds, and what they carry from day to day."""

import datetime as dt
from collections.abc import Callable, Collection, Sequence
from typing import TypeVar

import numpy as np
import polars as pl

from wayfolk.city.weather import Climate, with_changes
from wayfolk.core.arrays import Arrays
from wayfolk.core.progress import Progress
from wayfolk.core.settings.study import Study
from wayfolk.core.vocabulary import THINKERS, DecidedBy
from wayfolk.llm.embedding import Embedder
from wayfolk.memory.experience import Experience
from wayfolk.minds.briefs import Briefer
from wayfolk.minds.facts import Facts
from wayfolk.minds.guided import GuidedMind
from wayfolk.minds.knowledge.base import Entry, Knowledge
from wayfolk.minds.learning import Learner
from wayfolk.minds.prompting import Prompter
from wayfolk.minds.reasoning import ReasoningMind
from wayfolk.minds.remembering import Rememberer
from wayfolk.minds.shared import SharedMind
from wayfolk.people.population import choose_panel
from wayfolk.people.town import Town

Result = TypeVar("Result")


class Minds:
    """The crowd's mind and the panel's. Without a model, everyone follows `rules`: the prior alone."""

    def __init__(
        self,
        study: Study,
        town: Town,
        climate: Climate,
        prompter: Prompter | None,
        progress: Progress,
        knowledge: Sequence[Entry] = (),
    ) -> None:
        self.study, self.city, people = study, town.city.as_known(), town.population.people
        self.climate = climate = with_changes(climate, self.city.scenario)
        self.of_person = np.full(len(people), DecidedBy[study.mind.upper()].value)
        self.of_person[choose_panel(people, study.panel_size, personas=town.personas)] = DecidedBy[
            ("agent" if study.mind == "agent" else study.panel_mind).upper()
        ]
        self.panel = np.flatnonzero(np.isin(self.of_person, THINKERS))
        self.learner = Learner(study, Experience(people.key, study.learning))
        self.prompter, self.embed = prompter, Embedder(progress).embed
        self.knowledge = Knowledge(knowledge, self.embed, count=study.knowledge.recalled)
        self.facts: Facts | None = None
        self.shared: SharedMind | None = None
        self.rememberer: Rememberer | None = None
        if prompter is None:
            return

        self.facts = Facts(people, study.facts_and_news, climate if study.has_weather else None)
        self.rememberer = Rememberer(prompter, self.embed, self.learner.experience, study.learning)
        if study.mind == "shared" or study.preset == "survey":
            self.shared = SharedMind(prompter, self.facts, gain=study.gain, progress=progress)
        briefer = Briefer(people, self.facts, self.rememberer, self.knowledge)
        tamer = self.shared if study.preset == "survey" else None
        self.guided = (
            GuidedMind(prompter, tamer, briefer)
            if tamer and not study.has_full_prompts
            else ReasoningMind(
                prompter, tamer, briefer, stages=study.has_full_prompts and study.asking.stages
            )
        )

    def each(self, work: Callable[[int], Result], numbers: Collection[int]) -> list[Result]:
        """Do work that asks the model, for each of these people or choices, side by side."""
        return self.prompter.asker.map(work, numbers) if self.prompter and numbers else []

    def save(self) -> dict[str, Arrays]:
        words = {"words": self.rememberer.save()} if self.rememberer else {}
        return {"experience": self.learner.experience.save(), **words}

    def restore(self, states: dict[str, Arrays], *, days_later: int = 0) -> None:
        self.learner.experience.restore(states["experience"])
        if self.rememberer and "words" in states:
            self.rememberer.restore(states["words"], days_later=days_later)

    def ratings_table(self) -> pl.DataFrame:
        """Return what the model said about each fact and option, and the shift of utility that came of it."""
        schema = dict.fromkeys(("fact", "topic", "phrase"), pl.String) | dict.fromkeys(
            ("rating", "baseline", "shift"), pl.Float64
        )
        return pl.DataFrame(self.shared.ratings() if self.shared else [], schema=schema, orient="row")

    def facts_table(self, date: dt.date) -> pl.DataFrame:
        """Return the facts that each person's mind was given on a date."""
        person, texts = np.zeros(0, dtype=np.int64), pl.Series([], dtype=pl.String)
        if facts := self.facts:
            person, statement = np.nonzero(facts.on(date) & (self.of_person != DecidedBy.RULES)[:, None])
            texts = pl.Series([said.text for said in facts.statements]).gather(statement)
        return pl.DataFrame({"person_id": person + 1, "fact": texts})
