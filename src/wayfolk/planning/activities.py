"""The first two steps of a day: its outline, which is what to do and roughly when, and then its places."""

from dataclasses import replace

import numpy as np
import polars as pl

from wayfolk.city.land_use.nearby import Seekers
from wayfolk.core import keyed
from wayfolk.core.arrays import Bools, Floats, Ints, Keys, is_first, rank_within
from wayfolk.core.clock import MINUTE_S, is_weekend
from wayfolk.core.vocabulary import Activity, Occupation
from wayfolk.evidence.library import PURPOSES
from wayfolk.people.classes import DISTANCES_M, DUTY_LABELS, EXTRAS_LABELS, Chains, Extra
from wayfolk.people.timing import NOMINAL_TRIP_S, SHORTEST_STAY_S, draw_times
from wayfolk.planning import utility
from wayfolk.planning.agenda import Agenda
from wayfolk.planning.choices import SUBJECTS, ChoiceSet, Decide, Decision, Offers, Topic
from wayfolk.planning.households import with_school_runs
from wayfolk.planning.place_sampling import metres_from_ends, sample_places, sampling_keys, spare_time_s
from wayfolk.planning.situation import Situation

DUTY_TOPICS = np.array([Topic.HOME.bit, Topic.WORK.bit, Topic.SCHOOL.bit])
OUTLINE_TOPICS = np.array(
    [
        [
            sum(Topic[extra.name].bit for extra in Extra if mask & extra.bit) or Topic.HOME.bit * (duty == 0)
            for mask in range(len(EXTRAS_LABELS))
        ]
        for duty in range(len(DUTY_LABELS))
    ]
)
"""By duty, and by what else the day holds."""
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
    agenda = Agenda(person, chains.activity, **columns, mode=undecided, decided_by=undecided)
    return _thinned(situation, agenda) if situation.effects and given.height else agenda


def choose_places(situation: Situation, outlines: Agenda, decide: Decide) -> Agenda:
    """Place each person's activities in turn. One for which nothing is open keeps -1."""
    agenda, people = with_school_runs(outlines, situation.people), situation.people
    place, is_fixed, chains = agenda.place.copy(), agenda.place >= 0, agenda.chains
    fixed = np.flatnonzero(is_fixed)
    goal = place[fixed[np.searchsorted(fixed, np.arange(len(agenda)))]]
    turn, occurrence, spare_s = _turns(chains, ~is_fixed), chains.occurrence, spare_time_s(agenda)
    reached = place.copy()  # Where each person is after an activity, even if it found no place.
    for nth in range(1, turn.max(initial=0) + 1):
        its = agenda[rows := np.flatnonzero(~is_fixed & (turn == nth))]
        key = keyed.key(people.key[its.person], its.activity, occurrence[rows])
        ends, until_s = (reached[rows - 1], goal[rows]), its.start_s + np.minimum(its.duration_s, _OPEN_FOR_S)
        seekers = Seekers(sampling_keys(situation, key), *ends, people.home[its.person], its.start_s, until_s)
        place[rows] = _choose_bands(situation, its, seekers, key, spare_s[rows], decide)
        reached[rows] = np.where(place[rows] >= 0, place[rows], reached[rows - 1])
    return replace(agenda, place=place)


def _turns(chains: Chains, is_open: Bools) -> Ints:
    """Short days start at different turns, so that the last turns still give a server enough to do."""
    needed = np.bincount(chains.day, is_open).astype(np.int64)[chains.day]
    return chains.count_so_far(is_open) + chains.day % (needed.max(initial=0) - needed + 1)


def duty_shares(situation: Situation, who: Ints) -> Floats:
    """Return each person's prior over `DUTY_LABELS`."""
    people, table = situation.people, situation.reach.profile.duty
    shares = table.matrix([Occupation.spell(people.occupation[who])], len(who), DUTY_LABELS)
    shares[:, 1:] *= np.column_stack([people.work[who], people.school[who]]) >= 0
    return _or_the_first(shares)


def outline_shares(situation: Situation, who: Ints, duty: Ints) -> Floats:
    """Return each person's prior over `EXTRAS_LABELS`."""
    context = [pl.Series(DUTY_LABELS).gather(duty), Occupation.spell(situation.people.occupation[who])]
    shares = _or_the_first(situation.reach.profile.extras.matrix(context, len(who), EXTRAS_LABELS))
    if outings := situation.town.tastes.calibration.outings:
        shares *= np.exp(outings * np.bitwise_count(np.arange(len(EXTRAS_LABELS))))
        shares /= shares.sum(axis=1, keepdims=True)
    return shares


def _or_the_first(shares: Floats) -> Floats:
    shares[~shares.any(axis=1), 0] = 1.0
    return shares


def _thinned(situation: Situation, agenda: Agenda) -> Agenda:
    """No shift reaches a day that is given, so each of its purposes is kept as often as the evidence says."""
    kept, key = np.ones(len(agenda)), situation.people.key[agenda.person]
    for effect, members in situation.concerned:
        for purpose, ratio in effect.ratios(situation.study.evidence.end).items():
            is_its = np.isin(agenda.activity, PURPOSES.get(purpose, ()))
            kept[is_its & members[agenda.person] & agenda.on_schedule] *= ratio
    draws = keyed.uniform(keyed.key(key, "kept", agenda.activity, situation.date.toordinal()))
    is_dropped = draws >= kept
    is_touched = np.isin(agenda.person, agenda.person[is_dropped])
    return agenda.with_days([agenda[is_touched].without(is_dropped[is_touched])])


def _choose_chains(situation: Situation, who: Ints, decide: Decide) -> Chains:
    """Two choices settle the kind of day: whether to work or study, and what else to do.

    The options are kinds and not sampled days, so shares cannot depend on how many were sampled.
    """
    people, date = situation.people, situation.date
    key, occupation = people.key[who], Occupation.spell(people.occupation[who])

    def choose(kind: Decision, key: Keys, about: pl.Series, shares: Floats, topics: Ints) -> Ints:
        """Offer each person the columns in which they have a share."""
        (choice, column), names = np.nonzero(shares), DUTY_LABELS if kind == Decision.DUTY else EXTRAS_LABELS
        prior, labels = utility.of_shares(shares[choice, column]), pl.Series(names).gather(column)
        offers = Offers.of(choice, keyed.text_keys(names)[column], prior, topics[choice, column])
        return column[decide(ChoiceSet(kind, date, who, key, about, offers, labels)).offer]

    about, topics = pl.repeat("work or education", len(who), eager=True), np.tile(DUTY_TOPICS, (len(who), 1))
    # Each weekday has its own tastes, so that someone who works three days keeps the same three.
    duty = choose(Decision.DUTY, keyed.key(key, date.weekday()), about, duty_shares(situation, who), topics)

    about = pl.Series(["a free day", "besides work", "besides education"]).gather(duty)
    extras = choose(Decision.OUTLINE, key, about, outline_shares(situation, who, duty), OUTLINE_TOPICS[duty])

    today = keyed.persist(keyed.key(key, "chain"), date.toordinal(), redraw=situation.study.noise.outline)
    return situation.chains.draw(duty, extras, occupation, today)


def _choose_bands(
    situation: Situation, agenda: Agenda, seekers: Seekers, key: Keys, spare_s: Floats, decide: Decide
) -> Ints:
    """The options are bands of distance, each with its share. One sampled place stands for each."""
    places, (sampled, shares) = situation.places, sample_places(situation, agenda, seekers, spare_s)
    able = np.flatnonzero(shares.any(axis=1))
    choice, band = np.nonzero(shares[able])
    place, its, from_where = sampled[able[choice], band], agenda[able], seekers[able[choice]]
    offers = Offers.of(
        choice,
        keyed.key(band),
        utility.of_shares(shares[able[choice], band])
        + _of_driving(situation, its[choice], place, from_where),
        Topic.FAR.bit * (np.array(DISTANCES_M.edges)[band] >= _FAR_M),
        subjects=np.pad(places.identity[place, None], ((0, 0), (0, SUBJECTS - 1))),
        distance_m=np.minimum(*metres_from_ends(places, place, from_where)),
    )
    about, labels = Activity.spell(its.activity), places.label.gather(place)
    choices = ChoiceSet(Decision.PLACE, situation.date, its.person, key[able], about, offers, labels)
    choices = replace(choices, time_s=its.start_s, position=places.position(seekers.before[able]))
    chosen = np.full(len(agenda), -1)
    chosen[able] = place[decide(choices).offer]
    return chosen


def _of_driving(situation: Situation, stays: Agenda, place: Ints, seekers: Seekers) -> Floats | float:
    """Those who live with a car avoid the places that a scenario has made slower or dearer to drive to."""
    if not (journeys := situation.journeys).longer and journeys.fuel_factor == 1:
        return 0.0
    seconds = journeys.dearer_s(seekers.before, place) + journeys.dearer_s(place, seekers.after)
    if journeys.longer:
        seconds += journeys.longer.of(journeys.ends(seekers.before, place), stays.start_s)
        seconds += journeys.longer.of(journeys.ends(place, seekers.after), stays.start_s + stays.duration_s)
    has_a_car = situation.people.cars[stays.person] > 0
    return utility.of_longer_drives(seconds, situation.study.prior) * has_a_car
