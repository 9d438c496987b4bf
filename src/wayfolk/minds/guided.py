"""The `guided` mind: the model thinks about one person's choice, and reflects on their day at night.

Code states the situation, the constraints and the options, since a model must not do arithmetic or read a
timetable. With short prompts, the model rates each option given all of this person's facts together, and
words the reason. With full prompts it reasons about the whole brief.
"""

from collections.abc import Sequence
from functools import cache, partial

import numpy as np

from wayfolk.core.arrays import Bools, Floats, group_offsets
from wayfolk.minds.decision_log import Account
from wayfolk.minds.mind import Context, Experiences, Mind, Reflection, Shifts
from wayfolk.minds.panel import reasons
from wayfolk.minds.panel.briefs import Brief, Thought, account_of, brief_for
from wayfolk.minds.panel.reasoning import reason_about
from wayfolk.minds.panel.reflection import reflect_on
from wayfolk.minds.ratings import verdict_shift
from wayfolk.people.facts import Statement
from wayfolk.planning.choices import ChoiceSet, Offers
from wayfolk.planning.situation import Situation


class GuidedMind(Mind):
    name, reads_facts, reads_memories = "guided", True, True

    def __init__(self, context: Context) -> None:
        self._context, self._prompter = context, context.prompter
        self.ignores_habits = context.study.preset == "paper"
        self._verdict_shift = cache(partial(verdict_shift, context.prompter))

    def weigh(self, choices: ChoiceSet, situation: Situation) -> Shifts:
        context, side_by_side = self._context, self._prompter.asker.map
        rows = np.split(
            np.arange(len(choices.offers)), group_offsets(choices.offers.choice, len(choices))[1:-1]
        )

        def think(n: int) -> Thought | None:
            brief, offers = (
                brief_for(situation, context.knowledge, choices, n, rows[n]),
                choices.offers[rows[n]],
            )
            if context.study.has_full_prompts or context.study.preset == "paper":
                return reason_about(brief, offers, choices.key[[n]], context)
            return self._rate(brief, offers, situation.facts.held_by(int(choices.person[n]), choices.date))

        thoughts = side_by_side(think, range(len(choices)))
        shift, picks = np.full(len(choices.offers), np.nan), np.zeros(len(choices.offers), dtype=np.bool_)
        for its, thought in zip(rows, thoughts, strict=True):
            if thought:
                shift[its], picks[its] = thought.shift, np.arange(len(its)) == thought.pick

        def explain(is_taken: Bools, chance: Floats) -> list[Account | None]:
            def account(n: int) -> Account | None:
                if not (thought := thoughts[n]):
                    return None
                taken, its_chance = int(is_taken[rows[n]].argmax()), chance[rows[n]]
                if thought.reasons:
                    return account_of(thought, its_chance, taken, thought.reasons[taken], "model")
                offers, person = choices.offers[rows[n]], int(choices.person[n])
                return self._word(thought, offers, its_chance, taken, person, situation)

            return side_by_side(account, range(len(choices)))

        return Shifts(shift, picks, explain)

    def reflect(self, days: Sequence[Experiences], situation: Situation) -> list[Reflection]:
        return self._prompter.asker.map(lambda day: reflect_on(day, situation, self._prompter), days)

    def _rate(self, brief: Brief, offers: Offers, held: list[Statement]) -> Thought | None:
        ratings = self._context.ratings
        assert ratings
        by_sphere = [
            rater.shifts(facts)
            for rater in ratings.raters
            if offers.by_topic[:, rater.columns].any()
            and (facts := " ".join(said.text for said in held if rater.sphere in said.sphere))
        ]
        unit = ratings.raters[-1].scale.unit
        by_offer = np.array([self._verdict_shift(it, unit) if it else 0.0 for it in brief.verdicts])
        shift = ratings.offer_shifts(sum(by_sphere, 0.0), offers, by_offer)
        return (
            None if np.isnan(shift).any() else Thought(brief, shift, bool(by_sphere) or any(brief.verdicts))
        )

    def _word(
        self, thought: Thought, offers: Offers, chance: Floats, taken: int, person: int, situation: Situation
    ) -> Account:
        assert self._context.ratings
        facts, shift, options = situation.facts, thought.shift, thought.brief.options
        held = np.flatnonzero(facts.on(situation.date)[person])
        # A fact is a ground for the choice only if it favours it both on its own and together with the rest.
        pull = self._context.ratings.table[held] @ offers.by_topic.T
        favours = (pull[:, taken] > pull @ chance + reasons.LEAST_PULL) & (shift[taken] > shift @ chance)
        known = reasons.remembered(options, taken, thought.brief.verdicts, shift)
        known += [facts.statements[row].text for row in held[favours]]
        grounds = reasons.grounds(options, taken, chance, known)
        return account_of(thought, chance, taken, *reasons.word(self._prompter, options, taken, grounds))
