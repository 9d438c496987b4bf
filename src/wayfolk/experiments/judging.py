"""Let a model mark a round. It sees each text alone, in one form for every arm, and is not told whose."""

from contextlib import ExitStack, closing

import numpy as np
import polars as pl

from wayfolk.api.models import open_asker, open_model, slots_at
from wayfolk.core.settings.models import Budget
from wayfolk.core.settings.study import Study
from wayfolk.evaluation.evaluation import sample_of
from wayfolk.evaluation.exhibits import reasoning_in_words
from wayfolk.evaluation.judge import Judge
from wayfolk.experiments.budget import Spent
from wayfolk.experiments.designs import Arm
from wayfolk.experiments.record import Round
from wayfolk.experiments.setup import Setup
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
            its.judge_standing = (judge := Judge(asker, setup.observed)).standing
            for done, arm in enumerate(arms if judge.can_tell else ()):
                setup.progress("Judging", done, len(arms))
                its.trials[arm.name].marks = _marks(setup, judge, arm, number)
            setup.progress("Judging", len(arms), len(arms))
        finally:
            its.judge_spent = Spent.of(journal.usage(), budget)


def _marks(setup: Setup, judge: Judge, arm: Arm, number: int) -> dict[str, list[float]]:
    """Some baselines know nothing of the person, so among them no arm may show that."""
    days, marks = sample_of(setup.diaries_of(arm, number), setup.judged), {}
    persons = days.persons if setup.design.before_repair else days.persons.select("person_id")
    if persons.height and "judged_days" in setup.design.measures:
        marks["judged_days"] = judge.mark_days(Survey.of(persons, days.trips))
    if (run := setup.run_of(arm, number)) and "judged_reasoning" in setup.design.measures:
        is_by_the_model = pl.col("stages").list.eval(pl.element().struct.field("by") == "model").list.all()
        decisions = run.scan("decisions").select("stages").filter(is_by_the_model).collect()
        if texts := reasoning_in_words(decisions, setup.judged):
            marks["judged_reasoning"] = judge.mark_reasoning(texts)
    return {name: np.mean(list(its.values()), axis=0).tolist() for name, its in marks.items()}
