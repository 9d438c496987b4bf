"""Where one batch of people make their choices: each goes to its person's mind, and onto the record."""

from dataclasses import dataclass, replace

import numpy as np

from wayfolk.core import keyed
from wayfolk.core.arrays import Floats, Ints, Keys, group_offsets, sum_within
from wayfolk.core.vocabulary import THINKERS, DecidedBy
from wayfolk.minds.briefs import Account
from wayfolk.minds.decision_log import DecisionLog
from wayfolk.minds.learning import Lessons, state_of_the_offers
from wayfolk.minds.minds import Minds
from wayfolk.planning.choices import ChoiceSet, Decided, Decision, choose, logsums, probabilities
from wayfolk.runs.compressed import Compressed


@dataclass(frozen=True)
class Record:
    """What a desk hands back. It holds only tables and arrays, so it can come from another machine."""

    decisions: list[Compressed]
    lessons: list[Lessons]


class Desk:
    """It only reads the minds, so any number of desks can work side by side."""

    def __init__(self, minds: Minds) -> None:
        self._minds, self._log, self._lessons = minds, DecisionLog(), list[Lessons]()

    def decide(self, offered: ChoiceSet) -> Decided:
        minds, (choices, kept) = self._minds, offered.distinct()
        kinds, logsum = (
            minds.climate(choices.date).kinds,
            logsums(choices.offers.choice, choices.offers.prior),
        )
        choices = self._with_learned_prior(choices, is_wet=kinds["showers"] or kinds["downpour"])
        offers, offsets = choices.offers, group_offsets(choices.offers.choice, len(choices))
        circumstances = self._circumstances(choices, kinds)
        habit = minds.learner.habits(choices, circumstances)
        by = self._deciders(choices, np.diff(offsets), habit)

        shift: Floats = np.zeros(len(offers))
        if minds.shared and (by == DecidedBy.SHARED).any():
            shift = np.where(by[offers.choice] == DecidedBy.SHARED, minds.shared.weigh(choices), 0.0)
        panel = {
            n: np.arange(offsets[n], offsets[n + 1]) for n in np.flatnonzero(by == DecidedBy.GUIDED).tolist()
        }
        thoughts = dict(
            zip(panel, minds.each(lambda n: minds.guided.weigh(choices, n, panel[n]), panel), strict=True)
        )
        for n, thought in thoughts.items():
            shift[panel[n]] = thought.shift if thought else np.nan
        by[sum_within(offers.choice, np.isnan(shift), len(choices)) > 0] = DecidedBy.FALLBACK
        shift[by[offers.choice] == DecidedBy.FALLBACK] = 0.0

        taken = np.where(by == DecidedBy.HABIT, habit, choose(choices, shift, minds.study.noise))
        chance = probabilities(offers.choice, offers.prior + shift)
        answered = {n: thought for n, thought in thoughts.items() if thought}
        for n, thought in answered.items():
            if thought.pick is not None:
                taken[n] = panel[n][thought.pick]
                chance[panel[n]] = panel[n] == taken[n]

        def account(n: int) -> Account:
            return minds.guided.account(
                choices, n, panel[n], answered[n], chance[panel[n]], int(taken[n] - offsets[n])
            )

        self._lessons += Lessons.of(choices, circumstances, taken)
        self._log.add(
            choices,
            logsum,
            shift,
            chance,
            taken,
            by,
            dict(zip(answered, minds.each(account, answered), strict=True)),
        )
        return Decided(kept[taken], by)

    def record(self) -> Record:
        return Record(self._log.tables(self._minds.city.timetable), self._lessons)

    def _deciders(self, choices: ChoiceSet, options: Ints, habit: Ints) -> Ints:
        """An agent writes its day in one piece. What comes up afterwards, it decides as a guided person."""
        mind = self._minds.of_person[choices.person]
        thinks = np.isin(mind, THINKERS)
        cases = {
            DecidedBy.AGENT: (mind == DecidedBy.AGENT) & (choices.kind < Decision.MODE),
            DecidedBy.ONLY_OPTION: options == 1,
            DecidedBy.HABIT: (habit >= 0) & ~(thinks & (self._minds.study.preset == "paper")),
            DecidedBy.GUIDED: thinks,
        }
        return np.select(list(cases.values()), list(cases), mind)

    def _with_learned_prior(self, choices: ChoiceSet, *, is_wet: bool) -> ChoiceSet:
        """Each effect enters once. The panel gets experience as verdicts, and a model gets rain as a fact."""
        learner, mind = self._minds.learner, self._minds.of_person[choices.person[choices.offers.choice]]
        prior = (
            choices.offers.prior
            + learner.from_familiarity(choices)
            + learner.from_experience(choices) * ~np.isin(mind, THINKERS)
        )
        if is_wet:
            prior += learner.from_rain(choices) * (mind == DecidedBy.RULES)
        return replace(choices, offers=replace(choices.offers, prior=prior))

    def _circumstances(self, choices: ChoiceSet, weather: dict[str, bool]) -> Keys:
        """Return a key for what is special about each choice: the weather, the facts and the offers."""
        minds, keys = (
            self._minds,
            keyed.key(np.zeros(len(choices), dtype=np.int64), *map(int, weather.values())),
        )
        if choices.situation is None:
            return keys
        if facts := minds.facts:
            holds = (
                facts.on(choices.date)[choices.person]
                & (minds.of_person[choices.person] != DecidedBy.RULES)[:, None]
            )
            keys += (holds * keyed.text_keys(said.text for said in facts.statements)).sum(axis=1)
        return keys + state_of_the_offers(choices, minds.city)
