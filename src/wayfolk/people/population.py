"""Everyone in a study: gathered from their sources, and given work, school, traits and friends."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from wayfolk.city.land_use.nearby import Seekers
from wayfolk.city.osm.school_tags import FIRST_SECONDARY_AGE
from wayfolk.core import keyed
from wayfolk.core.arrays import Floats, Ints, Keys, Texts, offsets_of
from wayfolk.core.modes import Mode
from wayfolk.core.vocabulary import Activity, Occupation
from wayfolk.people.classes import ADULT_AGE
from wayfolk.people.commuting import Commuting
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
    def gather(cls, rosters: Sequence[Roster], reach: Reach, commuting: Commuting, *, seed: int) -> Self:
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

        work, school = np.full(len(members), -1), np.full(len(members), -1)
        who = _may_have(Activity.WORK, members, schedule, reach)
        occupation = Occupation.spell(members.occupation[who])
        work[who] = commuting.draw_workplaces(home[who], occupation, keyed.key(key[who], "work"), seed=seed)
        who = _may_have(Activity.EDUCATION, members, schedule, reach)
        school[who] = _draw_schools(members[who], home[who], key[who], reach, seed=seed)
        people = People(
            **members.columns(),
            key=key,
            role=details["role"].fill_null(Role.RESIDENT.value).to_numpy(),
            home=home,
            work=unless_given("work", work),
            school=unless_given("school", school),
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

    def joined_by(self, others: "Population | None") -> Self:
        """They come last, and know only one another."""
        if others is None:
            return self
        first, people, ties = len(self.people), others.people, others.ties
        return type(self)(
            People.concat(
                [self.people, replace(people, household=people.household + self.people.household[-1] + 1)]
            ),
            self.schedule,
            Ties.concat([self.ties, Ties(ties.person + first, ties.friend + first, ties.strength)]),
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


def _may_have(duty: Activity, members: Members, schedule: pl.DataFrame, reach: Reach) -> Ints:
    """Return those whose occupation the survey ever saw at this duty, or whose own day has it."""
    shares = reach.profile.duty.matrix([Occupation.spell(members.occupation)], len(members), [duty.label])
    ever = (shares[:, 0] > 0) & ((members.age >= _WORKING_AGE) | (duty != Activity.WORK))
    return np.union1d(np.flatnonzero(ever), schedule.filter(activity=duty.value)["person"].to_numpy())


def _draw_schools(members: Members, home: Ints, key: Keys, reach: Reach, *, seed: int) -> Ints:
    """A pupil goes to a school for their age, and anyone else to a college, if the map has one."""
    (candidates, size), places = reach.candidates(Activity.EDUCATION), reach.places
    its, is_outside = places.table[candidates], places.assumed_outside[candidates]
    is_school, is_pupil = (its["category"] == "school").to_numpy(), members.occupation == Occupation.PUPIL
    # Brothers and sisters at the same stage go to the same school.
    key = np.where(is_pupil, keyed.key(seed, members.household, members.age >= FIRST_SECONDARY_AGE), key)
    stage, chosen = np.where(is_pupil, members.age.clip(max=ADULT_AGE), -1), np.full(len(members), -1)
    for age in np.unique(stage).tolist():
        is_for_them = ((its["youngest"] <= age) & (age <= its["oldest"])).fill_null(True).to_numpy()
        pools = (is_school & is_for_them, is_school) if age >= 0 else (~is_school & ~is_outside,)
        pool = next((it for it in pools if it.any()), ~is_outside)
        sizes = np.where(is_outside, size * size[pool].sum() / size[~is_outside].sum(), size)
        who, pool = np.flatnonzero(stage == age), pool | is_outside
        seekers = Seekers.around(home[who], keyed.key(key[who], "education"))
        purpose = "education/" + ("pupil" if age >= 0 else "student")
        chosen[who] = reach.draw_for_good(purpose, candidates[pool], sizes[pool], seekers)
    return chosen
