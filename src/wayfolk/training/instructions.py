"""The first data set: questions from the knowledge base, and days to outline."""

import random
from collections.abc import Iterator, Sequence

import polars as pl

from wayfolk.core.clock import hhmm
from wayfolk.core.vocabulary import DUTIES, Occupation
from wayfolk.evaluation.markov import markov_days
from wayfolk.llm.model import Prompt
from wayfolk.minds.knowledge.base import Entry
from wayfolk.minds.panel.briefs import OCCUPATIONS
from wayfolk.minds.panel.environment import FREE_DAY
from wayfolk.people.survey.diaries import Survey
from wayfolk.training.examples import Example
from wayfolk.training.outlines import diaries_in, in_words, stays_in, unrounded

_SYSTEM = "You know how people spend their days."
_MARKOV_SHARE = 0.1
_LEAST_FOR_A_CHAIN = 100


def instructions(knowledge: Sequence[Entry], survey: Survey, count: int, seed: int) -> list[Example]:
    """Return every entry and about `count` days, in random order."""
    observed, dice = survey.drawn(round(count * (1 - _MARKOV_SHARE)), seed), random.Random(seed)
    examples = [_example(entry.question, entry.answer, None) for entry in knowledge]
    examples += _outlines(observed, dice, are_observed=True)
    learnt, _ = survey.split()
    for (occupation, kind), group in learnt.persons.group_by("occupation", "day_type", maintain_order=True):
        days = round(count * _MARKOV_SHARE * group["weight"].sum() / learnt.persons["weight"].sum())  # type: ignore[operator]
        if days and group.height >= _LEAST_FOR_A_CHAIN:
            made = markov_days(
                learnt.only(pl.col("person_id").is_in(group["person_id"].implode())), days, seed=seed
            )
            persons = made.persons.with_columns(occupation=pl.lit(occupation), day_type=pl.lit(kind))
            examples += _outlines(Survey(persons, made.trips), dice, are_observed=False)
    dice.shuffle(examples)
    return examples


def _outlines(diaries: Survey, dice: random.Random, *, are_observed: bool) -> Iterator[Example]:
    for person, tours in diaries_in(diaries):
        tours, age = (
            unrounded(tours, dice),
            "" if person.get("age") is None else f" is {person['age']:.0f} and",
        )
        duties = [
            f"Sam is due for {stay.activity.label} from {hhmm(stay.start_s)} to {hhmm(stay.end_s)}."
            for stay in stays_in(tours)
            if stay.activity in DUTIES
        ]
        who = f"Sam{age} {OCCUPATIONS[Occupation[(person['occupation'] or 'other').upper()]]}."
        question = "\n".join([who, *(duties or [FREE_DAY]), f"Outline Sam's {person['day_type']}."])
        yield _example(question, in_words(tours), person["household_id"] if are_observed else None)


def _example(question: str, answer: str, household: str | None) -> Example:
    return Example.of(Prompt(_SYSTEM, question, turns=((answer, ""),)), household)
