"""Let a model mark a round. It sees each text alone, in one form for every arm, and is not told whose."""

from contextlib import ExitStack, closing

import numpy as np
import polars as pl

from wayfolk.api.models import open_asker, open_model, slots_at
from wayfolk.core.settings.models import Budget
from wayfolk.core.settings.study import Study
from wayfolk.evaluation.evaluation import sample_of
from wayfolk.evaluation.judge import DAY_RUBRIC, REASONING_RUBRIC, days_in_words, judge, reasoning_in_words
from wayfolk.experiments.budget import Spent
from wayfolk.experiments.designs import Arm
from wayfolk.experiments.record import Round
from wayfolk.experiments.setup import Setup
from wayfolk.llm.asker import Asker
from wayfolk.llm.budget import Meter
from wayfolk.llm.journal import Journal, Usage
from wayfolk.people.survey.diaries import Survey


def judge_round(setup: Setup, study: Study, number: int, its: Round, budget: Budget) -> None:
    arms, meter = setup.design.arms, Meter(budget)
    with ExitStack() as stack:
        journal = stack.enter_context(
            closing(Journal(setup.out / f"judge-{setup.study.seed + number}.sqlite"))
        )
        journal.forgive_after(Usage())
        meter.carry(journal.usage())
        model = stack.enter_context(
            open_model(study.model, study.base_url, study.asking, setup.progress, setup.threads)
        )
        asker = stack.enter_context(open_asker(model, meter, slots_at(study.base_url, study.asking), journal))
        try:
            for done, arm in enumerate(arms):
                setup.progress("Judging", done, len(arms))
                its.trials[arm.name].marks = _marks(setup, asker, arm, number)
            setup.progress("Judging", len(arms), len(arms))
        finally:
            its.judge_spent = Spent.of(journal.usage(), budget)


def _marks(setup: Setup, asker: Asker, arm: Arm, number: int) -> dict[str, list[float]]:
    """Plans have no modes, and some baselines know nothing of the person, so no arm may show them."""
    days = sample_of(setup.diaries_of(arm, number), setup.judged)
    persons = days.persons if setup.design.before_repair else days.persons.select("person_id")
    exhibits = {"judged_days": (days_in_words(Survey.of(persons, days.trips.drop("mode"))), DAY_RUBRIC)}
    if run := setup.run_of(arm, number):
        is_by_the_model = pl.col("stages").list.eval(pl.element().struct.field("by") == "model").list.all()
        decisions = run.scan("decisions").select("stages").filter(is_by_the_model).collect()
        exhibits["judged_reasoning"] = reasoning_in_words(decisions, setup.judged), REASONING_RUBRIC
    return {
        name: np.mean(list(judge(asker, texts, rubric).values()), axis=0).tolist()
        for name, (texts, rubric) in exhibits.items()
        if texts and name in setup.design.measures
    }
