"""Make a reference of a survey: its aggregates, its noise, and how well a Markov chain matches it."""

import polars as pl

from wayfolk.evaluation.markov import markov_days
from wayfolk.evaluation.scores import score, score_halves
from wayfolk.people.distributions import LEAST_RESPONDENTS
from wayfolk.people.profile import Profile
from wayfolk.people.survey.aggregates import Aggregates, Observed
from wayfolk.people.survey.diaries import Survey

_MARKOV_DAYS = 10_000


def observe(survey: Survey, *, least: int = 1) -> Observed:
    aggregates = Aggregates.of(survey, least=least)
    markov = score(Aggregates.of(markov_days(survey, _MARKOV_DAYS)), aggregates)
    halves, markov = (
        {name: round(value, 5) for name, value in scores.items()} for scores in (score_halves(survey), markov)
    )
    return Observed(aggregates=aggregates, halves=halves, markov=markov)


def with_observed(profile: Profile, survey: Survey) -> Profile:
    """Add to a profile what it takes to score runs without the survey."""
    observed = {
        kind: observe(survey.only(pl.col("day_type") == kind), least=LEAST_RESPONDENTS)
        for kind in profile.days
    }
    return profile.model_copy(update={"observed": observed})
