"""How every choice is made: the options get their prior, a mind shifts it, and a keyed draw picks one.

A `ChoiceSet` is many choices of one kind. Its `person` has a row for each choice. Its `offers` have a row for
each option, with the number of its `choice` and its `prior`. `decide` returns the offer taken in each choice.
"""

from dataclasses import replace

import numpy as np
import polars as pl

from wayfolk.core.arrays import Bools, Floats, sum_within
from wayfolk.core.errors import InputError
from wayfolk.core.vocabulary import DecidedBy
from wayfolk.minds.decision_log import DecisionLog, Record
from wayfolk.minds.mind import Shifts
from wayfolk.minds.minds import Minds
from wayfolk.planning import utility
from wayfolk.planning.choices import ChoiceSet, Decided, Decision
from wayfolk.planning.habits import Lessons, habit_keys, habitual
from wayfolk.planning.situation import Situation

_DECISIVE = 1000.0
"""An infinite shift counts as this, so that probabilities can still be worked out."""


class Chooser:
    """It serves one batch of people and changes nothing, so any number can work side by side."""

    def __init__(self, situation: Situation, minds: Minds) -> None:
        self._situation, self.minds, self._log, self.record = situation, minds, DecisionLog(), Record()

    def decide(self, offered: ChoiceSet) -> Decided:
        situation, minds, (choices, kept) = self._situation, self.minds, offered.distinct()
        person, choice = choices.person, choices.offers.choice
        logsum = utility.logsums(choice, choices.offers.prior)
        choices = replace(choices, offers=replace(choices.offers, prior=self._prior(choices)))

        keys = habit_keys(situation, choices, minds.reads_facts[person], minds.reads_memories[person])
        habit = habitual(choices, keys, situation.experience)
        unasked = {
            DecidedBy.WRITTEN_PLAN: minds.writes_plans[person] & (choices.kind < Decision.MODE),
            DecidedBy.ONLY_OPTION: np.bincount(choice, minlength=len(choices)) == 1,
            DecidedBy.HABIT: (habit >= 0) & ~minds.ignores_habits[person],
        }
        by = np.select(list(unasked.values()), list(unasked), DecidedBy.MIND)

        weighed = self._weigh(choices, by == DecidedBy.MIND)
        shift, is_picked = np.zeros(len(choice)), np.zeros(len(choice), dtype=np.bool_)
        for asked, shifts in weighed:
            shift[asked[choice]] = np.clip(shifts.shift, -_DECISIVE, _DECISIVE)
            is_picked[asked[choice]] = False if shifts.picks is None else shifts.picks
        by[sum_within(choice, np.isnan(shift), len(choices)) > 0] = DecidedBy.FALLBACK
        shift[by[choice] == DecidedBy.FALLBACK] = 0.0

        taken = np.where(by == DecidedBy.HABIT, habit, utility.choose(choices, shift, situation.study.noise))
        taken[choice[is_picked]] = np.flatnonzero(is_picked)
        unshifted = taken
        if shift.any() or is_picked.any():
            unshifted = np.where(
                by == DecidedBy.HABIT, habit, utility.choose(choices, 0.0, situation.study.noise)
            )
        is_taken = taken[choice] == np.arange(len(choice))
        chance = utility.probabilities(choice, choices.offers.prior, shift)
        chance = np.where(is_picked[taken][choice], is_taken, chance)

        accounts = {
            int(n): account
            for asked, shifts in weighed
            if shifts.explain
            for n, account in zip(
                np.flatnonzero(asked),
                shifts.explain(is_taken[asked[choice]], chance[asked[choice]]),
                strict=True,
            )
            if account
        }
        # Whoever writes a plan has their usual day drawn only to have something to fall back on.
        names = minds.deciders(person, by).set(pl.Series(by == DecidedBy.WRITTEN_PLAN), None)
        self._log.add(choices, logsum, shift, chance, taken, unshifted, names, accounts)
        if keys is not None:
            self.record.lessons.append(Lessons.of(choices, keys, is_taken))
        return Decided(kept[taken], by)

    def finish(self) -> Record:
        self.record.decisions.extend(self._log.tables(self._situation.town.city.timetable))
        return self.record

    def _prior(self, choices: ChoiceSet) -> Floats:
        """Each effect enters once: what a mind reads in words is left out of its people's prior."""
        situation, minds = self._situation, self.minds
        weather, person = situation.climate(choices.date).kinds, choices.person
        is_wet = situation.study.has_own_rain and (weather["showers"] or weather["downpour"])
        feels = {
            "feels_delays": ~minds.reads_memories[person],
            "feels_rain": ~minds.reads_facts[person] & is_wet,
        }
        prior = utility.as_learned(choices, situation.study, situation.experience, **feels)
        if not situation.effects:
            return prior
        shifts = situation.evidence_shifts(person) * minds.feels_evidence[person, None]
        return prior + (shifts[choices.offers.choice] * choices.offers.by_topic).sum(axis=1)

    def _weigh(self, choices: ChoiceSet, is_open: Bools) -> list[tuple[Bools, Shifts]]:
        """Return the choices that each mind was asked, and its answer."""
        weighed = []
        for n, mind in enumerate(self.minds.all):
            if (asked := is_open & (self.minds.of_person[choices.person] == n)).any():
                shifts, offers = mind.weigh(its := choices.only(asked), self._situation), len(its.offers)
                if not isinstance(shifts, Shifts) or np.shape(shifts.shift) != (offers,):
                    raise InputError(f"The mind {mind.name} must return Shifts, with one for each offer.")
                weighed.append((asked, shifts))
        return weighed
