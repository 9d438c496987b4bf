"""Nights away from home: a night shift, or a bed elsewhere. The next day starts where the last one ended.

Days are planned from home to home, and then opened at either end.
"""

from dataclasses import replace

import numpy as np

from wayfolk.city.land_use.nearby import Seekers
from wayfolk.core import keyed
from wayfolk.core.arrays import Bools, Ints, Keys, is_first, is_last
from wayfolk.core.clock import DAY_END_S, DAY_START_S, HOUR_S
from wayfolk.core.vocabulary import Activity, Occupation
from wayfolk.people import classes
from wayfolk.people.timing import NOMINAL_TRIP_S
from wayfolk.planning.agenda import Agenda
from wayfolk.planning.situation import Nights, Situation

_WORTH_GOING_HOME_S = HOUR_S


def with_nights_away(situation: Situation, agenda: Agenda, may_stay_out: Bools) -> Agenda:
    """`may_stay_out` is by person. It leaves out those whose day a model thinks through from home to home."""
    if not (situation.study.nights_away and situation.reach.profile.nights.root):
        return agenda
    given = situation.town.population.schedule["person"].to_numpy()
    who = np.setdiff1d(agenda.person[may_stay_out[agenda.person]], given)
    return _ending_away(situation, _starting_away(agenda, situation, _last_night(situation, who)), who)


def _last_night(situation: Situation, who: Ints) -> Nights:
    """If yesterday was not lived, as many wake away from home as in the survey."""
    nights, people, today = situation.state.nights, situation.people, situation.date.toordinal()
    if situation.state.yesterday == today - 1:
        return nights[np.isin(nights.person, who)]
    keys = keyed.key(people.key[who], "wakes", today)
    activity = Activity.codes(
        situation.reach.profile.wakes.draw([Occupation.spell(people.occupation[who])], keys)
    )
    who, keys, activity = (it[activity != Activity.HOME] for it in (who, keys, activity))
    place = np.where(
        activity == Activity.WORK, people.work[who], _lodging(situation, who, people.home[who], keys)
    )
    return Nights(who, activity, place, np.full(len(who), -1))[place >= 0]


def _starting_away(agenda: Agenda, situation: Situation, nights: Nights) -> Agenda:
    """They go home first if there is time, or if they have worked all night."""
    row = np.searchsorted(agenda.person, nights.person)
    keys = keyed.key(situation.people.key[nights.person], "leaves", situation.date.toordinal())
    leave_s = situation.reach.profile.leaves_s.draw(
        [Activity.spell(nights.activity)], keys, at_least=DAY_START_S
    )
    goes_out, following = ~is_last(agenda.person)[row], np.minimum(row + 1, len(agenda) - 1)
    due_s = np.where(goes_out, agenda.start_s[following], DAY_END_S) - NOMINAL_TRIP_S
    goes_home = (
        (leave_s + _WORTH_GOING_HOME_S < due_s)
        | (nights.activity == Activity.WORK)
        | (agenda.place[following] == nights.place)
        | ~goes_out
    )
    leave_s = np.where(goes_home, np.minimum(leave_s, due_s - _WORTH_GOING_HOME_S), due_s).clip(
        min=DAY_START_S
    )

    opened = agenda[np.insert(np.arange(len(agenda)), row[goes_home], row[goes_home])]
    first = np.searchsorted(opened.person, nights.person)
    opened.activity[first], opened.place[first], opened.mode[first] = (
        nights.activity,
        nights.place,
        nights.mode,
    )
    opened.start_s[first], opened.duration_s[first] = DAY_START_S, leave_s - DAY_START_S
    home = first[goes_home] + 1
    opened.start_s[home] = leave_s[goes_home] + NOMINAL_TRIP_S
    opened.duration_s[home] = (due_s[goes_home] - opened.start_s[home]).clip(min=NOMINAL_TRIP_S)
    return opened


def _ending_away(situation: Situation, agenda: Agenda, who: Ints) -> Agenda:
    """The draw for a shift is the same on every day, so the same people work nights."""
    people, is_end = situation.people, is_last(agenda.person)
    rows = np.flatnonzero(np.roll(is_end, -1) & ~is_first(agenda.person) & ~is_end & ~agenda.on_schedule)
    stop = agenda[rows := rows[np.isin(agenda.person[rows], who)]]
    is_work = stop.activity == Activity.WORK
    keys = keyed.key(people.key[stop.person], "night", ~is_work * situation.date.toordinal())
    context = [Activity.spell(stop.activity), classes.part_of_the_day(stop.start_s)]
    stays = (situation.reach.profile.nights.draw(context, keys) == "away").to_numpy()
    stays = stays & classes.could_last_the_night(stop.activity, stop.start_s)
    stays &= ~is_work | (stop.place == people.work[stop.person])

    place, lodges = agenda.place.copy(), stays & ~np.isin(stop.activity, (Activity.WORK, Activity.VISIT))
    bed = _lodging(situation, stop.person[lodges], place[rows[lodges] - 1], keys[lodges])
    place[rows[lodges][bed >= 0]], stays[np.flatnonzero(lodges)[bed < 0]] = bed[bed >= 0], False
    return replace(agenda, place=place)[np.delete(np.arange(len(agenda)), rows[stays] + 1)]


def _lodging(situation: Situation, person: Ints, origin: Ints, keys: Keys) -> Ints:
    """Return a bed for each, as far away as a visit would be, or -1."""
    seekers = replace(Seekers.around(origin, keys), home=situation.people.home[person])
    return situation.reach.draw_for_good("visit", *situation.reach.candidates(Activity.VISIT), seekers)
