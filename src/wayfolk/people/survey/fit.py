"""Fit a behaviour profile to a survey."""

import polars as pl

from wayfolk.core import keyed
from wayfolk.core.clock import DAY_TYPES
from wayfolk.core.errors import InputError
from wayfolk.core.modes import Mode
from wayfolk.people import classes
from wayfolk.people.classes import ADULT_AGE, AGES, LIFE_STAGES, TRAVELLERS
from wayfolk.people.distributions import Shares
from wayfolk.people.profile import Households, Profile
from wayfolk.people.survey.diaries import Survey
from wayfolk.people.survey.fit_days import fit_day_profile, with_distances

LEAST_PEOPLE = 100

_ASSUMED_AGE = 40
_MOST_OF_A_ROLE = 3
_MOST_CARS = 4
_FAR_M = 5000


def fit_profile(survey: Survey, *, name: str, credit: str) -> Profile:
    notes: list[str] = []
    persons = _complete(survey, notes)
    trips, days = with_distances(survey.trips, notes), {}
    for day_type in DAY_TYPES:
        group = persons.filter(day_type=day_type)
        travellers = group["person_id"].is_in(survey.trips["person_id"].implode()).sum()
        if travellers >= LEAST_PEOPLE:
            days[day_type] = fit_day_profile(group, trips)
        elif group.height:
            notes.append(f"Only {travellers} people travelled on a {day_type}, too few to describe one.")
    if not days:
        raise InputError(
            f"The survey has {survey.trips['person_id'].n_unique()} people with trips. "
            "A profile needs at least "
            f"{LEAST_PEOPLE} on weekdays or at weekends; with fewer, use a shipped one such as montpellier."
        )
    households = _fit_households(persons)
    return Profile(
        name=name, credit=credit, respondents=persons.height, notes=notes, households=households, days=days
    )


def _complete(survey: Survey, notes: list[str]) -> pl.DataFrame:
    """Fill in what the survey leaves blank, from the diaries where they tell."""
    persons, trips = survey.persons.sort("person_id"), survey.trips

    def who(**match: str) -> pl.Expr:
        return pl.col("person_id").is_in(trips.filter(**match)["person_id"].implode())

    occupation = (
        pl.when(who(to_activity="work"))
        .then(pl.lit("full_time"))
        .when(pl.col("age") < ADULT_AGE)
        .then(pl.lit("pupil"))
        .when(who(to_activity="education"))
        .then(pl.lit("student"))
        .otherwise(pl.lit("other"))
    )
    fills = {
        "age": (pl.lit(_ASSUMED_AGE), f"taken as {_ASSUMED_AGE}"),
        "occupation": (occupation, "inferred from the diary"),
        "licence": (who(mode="car"), "inferred from whether they drove"),
        "sex": (pl.lit("unknown"), "left unknown"),
    }
    for column, (fill, how) in fills.items():
        if blanks := persons[column].null_count():
            notes.append(f"{column.capitalize()} is blank for {blanks:,} people, and was {how}.")
            persons = persons.with_columns(pl.col(column).fill_null(fill))
    persons = _with_cars(persons.with_columns(drove=who(mode=Mode.CAR.label)), trips, notes)
    age, licence, cars = (persons[column].to_numpy() for column in ("age", "licence", "cars"))
    return persons.with_columns(
        respondent="person_id",
        age_band=AGES.label(age),
        traveller=pl.Series(TRAVELLERS).gather(classes.traveller(age, licence, cars)),
    )


def _fit_households(persons: pl.DataFrame) -> Households:
    is_oldest = pl.col("age").rank("ordinal", descending=True).over("household_id") == 1
    is_child = (pl.col("age") < ADULT_AGE) & ~is_oldest
    persons = persons.with_columns(
        role=pl.when(is_oldest)
        .then(pl.lit("oldest"))
        .when(is_child)
        .then(pl.lit("child"))
        .otherwise(pl.lit("adult")),
        is_child=is_child,
        oldest_age=pl.col("age").max().over("household_id"),
    ).with_columns(
        adults=(~pl.col("is_child")).sum().over("household_id").clip(upper_bound=_MOST_OF_A_ROLE),
        children=pl.col("is_child").sum().over("household_id").clip(upper_bound=_MOST_OF_A_ROLE),
    )
    stage = LIFE_STAGES.label(persons["oldest_age"].to_numpy())
    family, company = classes.household_makeup(persons["adults"].to_numpy(), persons["children"].to_numpy())
    persons = persons.with_columns(stage=stage, family=family, company=company).with_columns(
        kind=pl.format("{} {} {}", "stage", "adults", "children"),
        member=pl.format("{} {}", "age_band", "occupation"),
        holds_licence=pl.col("licence").replace_strict({True: "yes", False: "no"}),
        licences=pl.col("licence").sum().over("household_id"),
    )
    # Each member carries a part of the household's weight, so that people come out in their own proportions.
    households = persons.with_columns(pl.col("weight") / (pl.col("adults") + pl.col("children")))
    owners = (
        households.filter(pl.col("licences") > 0) if persons["licence"].sum() >= LEAST_PEOPLE else households
    )
    owners = owners.with_columns(
        holders=classes.holders(owners["licences"].to_numpy()),
        cars=pl.col("cars").clip(upper_bound=_MOST_CARS).cast(pl.Int64).cast(pl.String),
    )
    return Households(
        kinds=Shares.fit(households, [], "kind"),
        members=Shares.fit(persons, ["role", "stage", "family", "company"], "member"),
        sex=Shares.fit(persons, ["occupation"], "sex"),
        licence=Shares.fit(persons, ["age_band", "occupation"], "holds_licence"),
        cars=Shares.fit(owners, ["holders", "stage"], "cars"),
    )


def _with_cars(persons: pl.DataFrame, trips: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    """Where `cars` is blank, count one for each who drove, and guess for holders who had no need to."""
    if not (blanks := persons["cars"].null_count()):
        return persons
    notes.append(
        f"Cars is blank for {blanks:,} people. A licence holder was given one if they drove, and none if "
        f"they went over {_FAR_M // 1000} km another way. The rest have one as often as those two groups."
    )
    went_far = pl.col("person_id").is_in(trips.filter(pl.col("distance_m") > _FAR_M)["person_id"].implode())
    share = pl.col("drove").filter(went_far & pl.col("licence")).mean().fill_null(1.0)
    chance = pl.Series(keyed.uniform(keyed.key(keyed.text_keys(persons["person_id"]))))
    holders = persons.with_columns(
        has_car=pl.col("drove") | (pl.col("licence") & ~went_far & (share > chance))
    )
    return holders.with_columns(pl.col("cars").fill_null(pl.col("has_car").sum().over("household_id")))
