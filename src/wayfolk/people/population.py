"""Everyone in a study: gathered from their sources, and given work, school, traits and friends."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from wayfolk.core import keyed
from wayfolk.core.arrays import Bools, Floats, Ints, Keys, Texts, offsets_of
from wayfolk.core.modes import Mode
from wayfolk.core.vocabulary import Activity, Occupation
from wayfolk.people.classes import ADULT_AGE
from wayfolk.people.friends import Ties, draw_ties
from wayfolk.people.reach import Reach
from wayfolk.people.sources.roster import DETAILS, Members, Role, Roster, Trait

NO_PREFERENCE = -1

_WORKING_AGE = 15
_LIKED_MODES = [mode for mode in Mode if mode.row.has_fans]
_SHARE_LIKING_A_MODE = 0.1


@dataclass(frozen=True)
class People(Members):
    """Arrays elsewhere refer to a person by their row here, which is `person_id` less one."""

    key: Keys
    """The root of all this person's draws."""
    role: Ints
    home: Ints
    work: Ints
    """-1 for someone who never works, as with `school`."""
    school: Ints
    traits: Floats
    """A column for each `Trait`, in standard deviations."""
    likes: Ints
    """A favourite mode, or `NO_PREFERENCE`."""
    source_id: Texts
    """A persona's name, or an id from a population file, or None."""
    description: Texts

    def fixed_place(self, person: Ints, activity: Ints) -> Ints:
        """Return where each person does an activity that has one place for them, and otherwise -1."""
        conditions = [activity == kind for kind in (Activity.HOME, Activity.WORK, Activity.EDUCATION)]
        return np.select(conditions, [self.home[person], self.work[person], self.school[person]], -1)


@dataclass(frozen=True)
class Population:
    people: People
    schedule: pl.DataFrame
    """The days that are given, as `roster.SCHEDULE`."""
    ties: Ties

    @classmethod
    def gather(cls, rosters: Sequence[Roster], reach: Reach, *, seed: int) -> Self:
        starts = offsets_of(np.array([len(roster) for roster in rosters]))
        members = Members.concat(
            [
                replace(r.members, household=r.members.household + start)
                for r, start in zip(rosters, starts, strict=False)
            ]
        )
        members = replace(members, household=np.unique(members.household, return_inverse=True)[1])
        home, key = (
            np.concatenate([roster.home for roster in rosters]),
            keyed.key(seed, "person", np.arange(len(members))),
        )
        given = (pl.DataFrame({"row": np.arange(len(roster))}).hstack(roster.details) for roster in rosters)
        details = pl.concat([DETAILS.to_frame(), *given], how="diagonal_relaxed")
        schedule = pl.concat(
            r.schedule.with_columns(pl.col("person") + int(start))
            for r, start in zip(rosters, starts, strict=False)
        )

        def unless_given(column: str, drawn: Ints | Floats) -> Ints:
            return details[column].fill_null(pl.Series(drawn)).to_numpy()

        def duty_places(duty: Activity) -> Ints:
            is_scheduled = np.isin(np.arange(len(members)), schedule.filter(activity=duty.value)["person"])
            return _draw_duty_places(duty, members, is_scheduled, home, key, reach, seed=seed)

        people = People(
            **members.columns(),
            key=key,
            role=details["role"].fill_null(Role.RESIDENT.value).to_numpy(),
            home=home,
            work=unless_given("work", duty_places(Activity.WORK)),
            school=unless_given("school", duty_places(Activity.EDUCATION)),
            traits=np.column_stack(
                [unless_given(t.label, keyed.normal(keyed.key(key, t.label))) for t in Trait]
            ),
            likes=np.where(details["description"].is_null(), _draw_likes(members, key), NO_PREFERENCE),
            source_id=details["source_id"].to_numpy(),
            description=details["description"].to_numpy(),
        )
        places = reach.places
        return cls(
            people, schedule, draw_ties(key, people.age, people.household, places.lon[home], places.lat[home])
        )


def choose_panel(people: People, size: int, *, personas: int) -> Ints:
    """Return the people to follow closely: personas, the first adults who work or study, and then anyone."""
    is_busy = np.isin(people.occupation, (Occupation.FULL_TIME, Occupation.PART_TIME, Occupation.STUDENT))
    merit = 2 * (np.arange(len(people)) < personas) + (is_busy & (people.age >= ADULT_AGE))
    return np.sort(np.argsort(-merit, kind="stable")[:size])


def _draw_likes(members: Members, key: Keys) -> Ints:
    shares = [_SHARE_LIKING_A_MODE] * len(_LIKED_MODES)
    likes = np.array([*_LIKED_MODES, NO_PREFERENCE])[
        keyed.pick(keyed.key(key, "likes"), np.array([*shares, 1 - sum(shares)]))
    ]
    for mode in _LIKED_MODES:
        likes[(likes == mode) & ~members.may_use(mode)] = NO_PREFERENCE
    return likes


def _draw_duty_places(
    duty: Activity, members: Members, is_scheduled: Bools, home: Ints, key: Keys, reach: Reach, *, seed: int
) -> Ints:
    """Give a place to everyone whose occupation the survey ever saw at this duty."""
    occupation = Occupation.spell(members.occupation)
    ever = reach.profile.duty.matrix([occupation], len(members), [duty.label])[:, 0] > 0
    ever = is_scheduled | (ever & ((members.age >= _WORKING_AGE) | (duty != Activity.WORK)))

    candidates, size = reach.candidates(duty)
    pools = [(ever, np.ones(len(candidates), dtype=np.bool_))]
    if duty == Activity.EDUCATION:
        is_pupil, is_outside = (
            members.occupation == Occupation.PUPIL,
            reach.places.assumed_outside[candidates],
        )
        # Brothers and sisters at the same stage go to the same school.
        key = np.where(is_pupil, keyed.key(seed, members.household, members.age // 12), key)
        is_school = (reach.places.table["category"].gather(candidates) == "school").to_numpy()
        if is_school.any() and not (is_school | is_outside).all():
            pools = [(ever & is_pupil, is_school | is_outside), (ever & ~is_pupil, ~is_school)]

    chosen = np.full(len(members), -1)
    for is_seeking, pool in pools:
        who = np.flatnonzero(is_seeking)
        draws = keyed.key(key[who], duty.label)
        chosen[who] = reach.draw_for_good(
            duty, candidates[pool], size[pool], home[who], occupation.gather(who), draws
        )
    return chosen
