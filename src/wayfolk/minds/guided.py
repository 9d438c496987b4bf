"""The `guided` mind: the model thinks about one person's choice, and reflects on their day at night.

Code states the situation, the constraints and the options, since a model must not do arithmetic or read a
timetable. How the options are weighed depends on what the model can do:

- `panel/reasoning.py`: a capable model reasons about the whole brief;
- `panel/thoughts.py`: a small one writes a thought on one aspect at a time;
- `panel/verdicts.py`: one that cannot read rates facts and one-word verdicts.
"""

from collections.abc import Sequence

import numpy as np

from wayfolk.core.arrays import Bools, Floats, group_offsets
from wayfolk.llm.model import NoAnswerError
from wayfolk.memory.bank import FULL_WEIGHT_MINUTES
from wayfolk.minds.decision_log import Account
from wayfolk.minds.mind import Context, Experiences, Mind, Reflection, Shifts
from wayfolk.minds.panel.accounts import Evaluation, account_of
from wayfolk.minds.panel.briefs import Brief, Briefer
from wayfolk.minds.panel.reasoning import reason_about
from wayfolk.minds.panel.reflection import reflect_on
from wayfolk.minds.panel.thoughts import MEMORY_WEIGHT, Thinker, shifts_from
from wayfolk.minds.panel.verdicts import VerdictRater
from wayfolk.planning import utility
from wayfolk.planning.choices import ChoiceSet, Offers
from wayfolk.planning.situation import Situation


class GuidedMind(Mind):
    name, reads_facts, reads_memories = "guided", True, True

    def __init__(self, context: Context) -> None:
        self._context, self._prompter, study = context, context.prompter, context.study
        self.ignores_habits = study.preset == "paper"
        self.keeps_evidence = study.has_verdicts and not study.guides_by_brief
        if ratings := context.ratings:
            self._thinker = Thinker(self._prompter, ratings.raters, forgetting=study.learning.forgetting)
            self._verdicts = VerdictRater(self._prompter, ratings)

    def weigh(self, choices: ChoiceSet, situation: Situation) -> Shifts:
        starts = group_offsets(choices.offers.choice, len(choices))[1:-1]
        rows = np.split(np.arange(len(choices.offers)), starts)
        briefer = Briefer(situation, self._context.knowledge, choices)

        def evaluate(n: int) -> Evaluation | None:
            brief = briefer.brief(n, rows[n])
            try:
                found = self._evaluate(brief, int(choices.person[n]), choices.offers[rows[n]], situation)
            except NoAnswerError:
                return None
            return None if np.isnan(found.shift).any() else found

        evaluations = self._prompter.asker.map(evaluate, range(len(choices)))
        shift, picks = np.full(len(choices.offers), np.nan), np.zeros(len(choices.offers), dtype=np.bool_)
        for its, found in zip(rows, evaluations, strict=True):
            if found:
                shift[its], picks[its] = found.shift, np.arange(len(its)) == found.pick

        def explain(is_taken: Bools, chance: Floats) -> list[Account | None]:
            return [
                account_of(found, chance[its], int(is_taken[its].argmax())) if found else None
                for its, found in zip(rows, evaluations, strict=True)
            ]

        return Shifts(shift, picks, explain)

    def reflect(self, days: Sequence[Experiences], situation: Situation) -> list[Reflection]:
        return self._prompter.asker.map(lambda day: reflect_on(day, situation, self._prompter), days)

    def _evaluate(self, brief: Brief, person: int, offers: Offers, situation: Situation) -> Evaluation:
        study = self._context.study
        if study.guides_by_brief:
            return reason_about(brief, offers, self._context)
        if study.has_verdicts:
            shift = self._verdicts.shifts(offers, brief.facts, brief.verdicts)
            return Evaluation(brief, shift, was_rated=bool(brief.facts) or any(brief.verdicts))
        options, day = [option.aspects for option in brief.options], situation.date.toordinal()
        weight = max(
            MEMORY_WEIGHT, -utility.of_delay(FULL_WEIGHT_MINUTES, brief.options[0].kind, study.prior)
        )
        sized = {
            it.cause.text: situation.state.responses[situation.key_of(it)]
            for it, members in situation.concerned
            if members[person]
        }
        thoughts = self._thinker.think_over(
            options, brief.persona, brief.facts, brief.recalled, day, weight, sized
        )
        return Evaluation(brief, study.gain * shifts_from(thoughts, options), bool(thoughts), thoughts)
