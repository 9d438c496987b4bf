"""The first two steps of a day: its outline, which is what to do and roughly when, and then its places."""

from dataclasses import replace

import numpy as np
import polars as pl

from wayfolk.city.land_use.nearby import Seekers
from wayfolk.core import keyed
from wayfolk.core.arrays import Floats, Ints, Keys, is_first, rank_within
from wayfolk.core.clock import MINUTE_S, is_weekend
from wayfolk.core.vocabulary import Activity, Occupation
from wayfolk.people.classes import DISTANCES_M, DUTY_LABELS, EXTRAS_LABELS, Chains, Extra
from wayfolk.people.timing import NOMINAL_TRIP_S, SHORTEST_STAY_S, draw_times
from wayfolk.planning import utility
from wayfolk.planning.agenda import Agenda
from wayfolk.planning.choices import SUBJECTS, ChoiceSet, Decide, Decision, Offers, Topic
from wayfolk.planning.households import with_school_runs
from wayfolk.planning.place_sampling import metres_from_ends, sample_places, sampling_keys, spare_time_s
from wayfolk.planning.situation import Situation

_DUTY_TOPICS = [Topic.HOME.bit, Topic.WORK.bit, Topic.SCHOOL.bit]
_EXTRAS_TOPICS = [
    sum(Topic[extra.name].bit for extra in Extra if mask & extra.bit) for mask in range(len(EXTRAS_LABELS))
]
_OPEN_FOR_S = 45 * MINUTE_S
_FAR_M = 2000


def choose_outlines(situation: Situation, who: Ints, decide: Decide) -> Agenda:
    """Only home, work and school have their places yet. People whose day is given choose nothing here."""
    people, date = situation.people, situation.date
    given = situation.town.population.schedule.filter(
        pl.col("person").is_in(who), pl.col("weekends") | (not is_weekend(date))
    )
    free = np.setdiff1d(who, given["person"].to_numpy())
    drawn = _choose_chains(situation, free, decide) if len(free) else Chains(free, free)
    rows = pl.DataFrame({"person": free[drawn.day], "activity": drawn.activity})
    rows = pl.concat([rows, given], how="diagonal").sort("person", maintain_order=True)
    person = rows["person"].to_numpy()
    chains = Chains(np.cumsum(is_first(person)) - 1, rows["activity"].to_numpy())

    # Of several duties in a row, every other one is away from the person's own place.
    place = people.fixed_place(person, chains.activity)
    chains = Chains(chains.day, np.where(chains.is_duty & (place < 0), Activity.OTHER, chains.activity))
    place[chains.is_duty & (rank_within(chains.activity) % 2 == 1)] = -1
    key, occupation = people.key[person], Occupation.spell(people.occupation[person])
    start_s, duration_s = draw_times(date.toordinal(), chains, key, occupation, situation.reach.profile)

    end_s = pl.coalesce("end_s", pl.col("start_s").shift(-1).over("person") - NOMINAL_TRIP_S)
    settled = rows.select(
        pl.col("place").fill_null(pl.Series(place)),
        pl.col("start_s").fill_null(pl.Series(start_s)),
        duration_s=(end_s - pl.col("start_s")).clip(SHORTEST_STAY_S).fill_null(pl.Series(duration_s)),
        on_schedule=pl.col("start_s").is_not_null(),
    )
    columns, undecided = {column.name: column.to_numpy() for column in settled}, np.full(len(chains), -1)
    return Agenda(person, chains.activity, **columns, mode=undecided, decided_by=undecided)


def choose_places(situation: Situation, outlines: Agenda, decide: Decide) -> Agenda:
    """Place each person's activities in turn. One for which nothing is open keeps -1."""
    agenda, people = with_school_runs(outlines, situation.people), situation.people
    place, is_fixed, chains = agenda.place.copy(), agenda.place >= 0, agenda.chains
    fixed = np.flatnonzero(is_fixed)
    goal = place[fixed[np.searchsorted(fixed, np.arange(len(agenda)))]]
    turn, occurrence, spare_s = chains.count_so_far(~is_fixed), chains.occurrence, spare_time_s(agenda)
    reached = place.copy()  # Where each person is after an activity, even if it found no place.
    for nth in range(1, turn.max(initial=0) + 1):
        its = agenda[rows := np.flatnonzero(~is_fixed & (turn == nth))]
        key = keyed.key(people.key[its.person], its.activity, occurrence[rows])
        ends, until_s = (reached[rows - 1], goal[rows]), its.start_s + np.minimum(its.duration_s, _OPEN_FOR_S)
        seekers = Seekers(sampling_keys(situation, key), *ends, people.home[its.person], its.start_s, until_s)
        place[rows] = _choose_bands(situation, its, seekers, key, spare_s[rows], decide)
        reached[rows] = np.where(place[rows] >= 0, place[rows], reached[rows - 1])
    return replace(agenda, place=place)


def _choose_chains(situation: Situation, who: Ints, decide: Decide) -> Chains:
    """Two choices settle the kind of day: whether to work or study, and what else to do.

    The options are kinds and not sampled days, so shares cannot depend on how many were sampled.
    """
    people, profile, date = situation.people, situation.reach.profile, situation.date
    key, occupation = people.key[who], Occupation.spell(people.occupation[who])

    def choose(kind: Decision, key: Keys, about: pl.Series, shares: Floats, topics: Ints) -> Ints:
        """Offer each person the columns in which they have a share. Without any, they get the first."""
        shares[~shares.any(axis=1), 0] = 1.0
        (choice, column), names = np.nonzero(shares), DUTY_LABELS if kind == Decision.DUTY else EXTRAS_LABELS
        prior, labels = utility.of_shares(shares[choice, column]), pl.Series(names).gather(column)
        offers = Offers.of(choice, keyed.text_keys(names)[column], prior, topics[choice, column])
        return column[decide(ChoiceSet(kind, date, who, key, about, offers, labels)).offer]

    shares = profile.duty.matrix([occupation], len(who), DUTY_LABELS)
    shares[:, 1:] *= np.column_stack([people.work[who], people.school[who]]) >= 0
    about, topics = pl.repeat("work or education", len(who), eager=True), np.tile(_DUTY_TOPICS, (len(who), 1))
    # Each weekday has its own tastes, so that someone who works three days keeps the same three.
    duty = choose(Decision.DUTY, keyed.key(key, date.weekday()), about, shares, topics)

    shares = profile.extras.matrix([pl.Series(DUTY_LABELS).gather(duty), occupation], len(who), EXTRAS_LABELS)
    topics = np.tile(_EXTRAS_TOPICS, (len(who), 1))
    topics[duty == 0, 0] = Topic.HOME.bit
    about = pl.Series(["a free day", "besides work", "besides education"]).gather(duty)
    extras = choose(Decision.OUTLINE, key, about, shares, topics)

    today = keyed.persist(keyed.key(key, "chain"), date.toordinal(), redraw=situation.study.noise.outline)
    return situation.chains.draw(duty, extras, occupation, today)


def _choose_bands(
    situation: Situation, agenda: Agenda, seekers: Seekers, key: Keys, spare_s: Floats, decide: Decide
) -> Ints:
    """The options are bands of distance, with the survey's shares. One sampled place stands for each."""
    places, (sampled, shares) = situation.places, sample_places(situation, agenda, seekers, spare_s)
    able = np.flatnonzero(shares.any(axis=1))
    choice, band = np.nonzero(shares[able])
    place, its = sampled[able[choice], band], agenda[able]
    offers = Offers.of(
        choice,
        keyed.key(band),
        utility.of_shares(shares[able[choice], band]),
        Topic.FAR.bit * (np.array(DISTANCES_M.edges)[band] >= _FAR_M),
        subjects=np.pad(places.identity[place, None], ((0, 0), (0, SUBJECTS - 1))),
        distance_m=np.minimum(*metres_from_ends(places, place, seekers[able[choice]])),
    )
    about, labels = Activity.spell(its.activity), places.label.gather(place)
    choices = ChoiceSet(Decision.PLACE, situation.date, its.person, key[able], about, offers, labels)
    choices = replace(choices, time_s=its.start_s, position=places.position(seekers.before[able]))
    chosen = np.full(len(agenda), -1)
    chosen[able] = place[decide(choices).offer]
    return chosen
