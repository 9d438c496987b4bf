"""Which activities a day holds, and roughly when.

Two choices settle the kind of day: whether to work or study, and what else to do. The options are kinds and
not sampled days, so shares cannot depend on how many were sampled. A chain of the chosen kind is then drawn.
"""

import datetime as dt

import numpy as np
import polars as pl

from wayfolk.core import keyed
from wayfolk.core.arrays import Floats, Ints, Keys, is_first, rank_within
from wayfolk.core.clock import is_weekend
from wayfolk.core.settings.sections import Noise
from wayfolk.core.vocabulary import Activity, Occupation
from wayfolk.people.classes import DUTY_LABELS, EXTRAS_LABELS, RARE, Chains, Extra
from wayfolk.people.population import People, Population
from wayfolk.people.profile import DayProfile
from wayfolk.people.rare_chains import RareChains
from wayfolk.people.timing import NOMINAL_TRIP_S, SHORTEST_STAY_S, draw_times
from wayfolk.planning.agenda import Agenda
from wayfolk.planning.choices import ChoiceSet, Decide, Decision, Offers, Topic

_DUTY_TOPICS = np.array([Topic.HOME.bit, Topic.WORK.bit, Topic.SCHOOL.bit])
_EXTRAS_TOPICS = np.array(
    [sum(Topic[extra.name].bit for extra in Extra if mask & extra.bit) for mask in range(len(EXTRAS_LABELS))]
)


class Outliner:
    def __init__(self, profile: DayProfile, noise: Noise) -> None:
        self._profile, self._noise = profile, noise
        self._rare_chains = RareChains(profile)

    def outline(self, date: dt.date, population: Population, who: Ints, decide: Decide) -> Agenda:
        """People whose day is given keep to it, and choose nothing here."""
        people = population.people
        given = population.schedule.filter(
            pl.col("person").is_in(who), pl.col("weekends") | (not is_weekend(date))
        )
        free = np.setdiff1d(who, given["person"].to_numpy())
        drawn = self._choose_chains(date, people, free, decide)
        rows = pl.concat(
            [pl.DataFrame({"person": free[drawn.day], "activity": drawn.activity}), given], how="diagonal"
        )
        rows = rows.sort("person", maintain_order=True)
        person = rows["person"].to_numpy()
        chains = Chains(np.cumsum(is_first(person)) - 1, rows["activity"].to_numpy())

        # Of several duties in a row, every other one is away from the person's own place.
        place = people.fixed_place(person, chains.activity)
        chains = Chains(chains.day, np.where(chains.is_duty & (place < 0), Activity.OTHER, chains.activity))
        place[chains.is_duty & (rank_within(chains.activity) % 2 == 1)] = -1
        start_s, duration_s = draw_times(
            date.toordinal(),
            chains,
            people.key[person],
            Occupation.spell(people.occupation[person]),
            self._profile,
        )
        given_s = pl.coalesce("end_s", pl.col("start_s").shift(-1).over("person") - NOMINAL_TRIP_S) - pl.col(
            "start_s"
        )
        settled = rows.select(
            pl.col("place").fill_null(pl.Series(place)),
            pl.col("start_s").fill_null(pl.Series(start_s)),
            duration_s=given_s.clip(lower_bound=SHORTEST_STAY_S).fill_null(pl.Series(duration_s)),
            on_schedule=pl.col("start_s").is_not_null(),
        )
        undecided = np.full(len(chains), -1)
        columns = {column.name: column.to_numpy() for column in settled}
        return Agenda(person, chains.activity, **columns, mode=undecided, decided_by=undecided)

    def _choose_chains(self, date: dt.date, people: People, who: Ints, decide: Decide) -> Chains:
        if not len(who):
            return Chains(who, who)
        key, occupation = people.key[who], Occupation.spell(people.occupation[who])
        duty = self._choose_duty(date, people, who, occupation, decide)
        duty_label = pl.Series(DUTY_LABELS).gather(duty)

        shares = self._profile.extras.matrix([duty_label, occupation], len(who), EXTRAS_LABELS)
        topics = np.tile(_EXTRAS_TOPICS, (len(who), 1))
        topics[duty == 0, 0] = Topic.HOME.bit
        about = pl.Series(["a free day", "besides work", "besides education"]).gather(duty)
        extras = _choose_column(
            Decision.OUTLINE, date, who, key, about, shares, EXTRAS_LABELS, topics, decide
        )

        context = [duty_label, pl.Series(EXTRAS_LABELS).gather(extras), occupation]
        today = keyed.persist(keyed.key(key, "chain"), date.toordinal(), redraw=self._noise.outline)
        return Chains.read(self._draw_chains(duty, extras, context, today))

    def _choose_duty(
        self, date: dt.date, people: People, who: Ints, occupation: pl.Series, decide: Decide
    ) -> Ints:
        shares = self._profile.duty.matrix([occupation], len(who), DUTY_LABELS)
        shares[:, 1:] *= np.column_stack([people.work[who], people.school[who]]) >= 0
        # Each weekday has its own tastes, so that someone who works three days keeps the same three.
        key = keyed.key(people.key[who], date.weekday())
        about, topics = (
            pl.repeat("work or education", len(who), eager=True),
            np.tile(_DUTY_TOPICS, (len(who), 1)),
        )
        return _choose_column(Decision.DUTY, date, who, key, about, shares, DUTY_LABELS, topics, decide)

    def _draw_chains(self, duty: Ints, extras: Ints, context: list[pl.Series], keys: Keys) -> pl.Series:
        chains = self._profile.chains.draw(context, keys)
        drawn = Chains.read(chains.replace(RARE, "home"))
        # Where the survey has too few days of a kind, its table lends a chain that may be of another.
        rare = np.flatnonzero((chains == RARE).to_numpy() | (drawn.duty != duty) | (drawn.extras != extras))
        stops = np.zeros(len(rare), dtype=np.int64)
        if self._profile.rare_stops.root:
            lengths = self._profile.rare_stops.draw(
                [part.gather(rare) for part in context], keyed.key(keys[rare], "stops")
            )
            stops = lengths.cast(pl.Int64).to_numpy()
        return chains.scatter(
            rare, self._rare_chains.draw(duty[rare], extras[rare], stops, keyed.key(keys[rare], RARE))
        )


def _choose_column(
    kind: Decision,
    date: dt.date,
    who: Ints,
    key: Keys,
    about: pl.Series,
    shares: Floats,
    labels: tuple[str, ...],
    topics: Ints,
    decide: Decide,
) -> Ints:
    """Offer each person the columns in which they have a share. Without any, they get the first."""
    shares[~shares.any(axis=1), 0] = 1.0
    choice, column = np.nonzero(shares)
    offers = Offers.of(
        choice, keyed.text_keys(labels)[column], np.log(shares[choice, column]), topics[choice, column]
    )
    return column[
        decide(ChoiceSet(kind, date, who, key, about, offers, pl.Series(labels).gather(column))).offer
    ]
