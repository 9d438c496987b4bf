"""What brings people together: a scenario's events, and friends who meet by coincidence or invitation."""

from dataclasses import dataclass, replace

import numpy as np

from wayfolk.core import keyed
from wayfolk.core.arrays import Batch, Bools, Ints, best_within, matches
from wayfolk.core.clock import MINUTE_S
from wayfolk.core.geo import crow_m
from wayfolk.core.settings.changes import Event
from wayfolk.core.vocabulary import Activity, DecidedBy
from wayfolk.people.timing import NOMINAL_TRIP_S
from wayfolk.planning.agenda import Agenda
from wayfolk.planning.situation import Situation

_SOCIABLE = (Activity.DINING, Activity.LEISURE)
_MOST_APART_S, _SHORTEST_S = 45 * MINUTE_S, 30 * MINUTE_S
_MOST_DETOUR, _SMALL_DETOUR_M = 0.25, 1000.0
_WORTH_GOING_HOME_S = 45 * MINUTE_S
_DRAW_FADES_M = 10_000.0
_YOUNGEST = 12


@dataclass(frozen=True)
class Meetings(Batch):
    host: Ints
    guest: Ints
    activity: Ints
    place: Ints
    start_s: Ints
    duration_s: Ints
    is_invited: Ints
    """0 for a coincidence."""


def with_events(situation: Situation, agenda: Agenda) -> Agenda:
    """Visitors are drawn from those who are free, the nearer the likelier. Their other plans give way."""
    town, date, people, xyz = situation.town, situation.date, situation.people, situation.places.xyz
    for event in town.city.scenario.on(date, Event):
        (start_s, end_s), venue = event.change.span_s, event.rows[0]
        free = np.setdiff1d(np.flatnonzero(people.age >= _YOUNGEST), busy_people(agenda, start_s, end_s))
        keenness = keyed.gumbel(keyed.key(people.key[free], "event", event.change.name, date.toordinal()))
        keenness -= crow_m(xyz[people.home[free]], xyz[venue]) / _DRAW_FADES_M
        going = free[np.argsort(-keenness)[: round(event.change.visitors / town.weight)]]
        days = [
            with_activity(agenda.of_person(person), Activity.LEISURE, venue, start_s, end_s - start_s)
            for person in going
        ]
        agenda = agenda.with_days(days)
    return agenda


def coincide(situation: Situation, agenda: Agenda, is_free: Bools) -> tuple[Agenda, Meetings]:
    """Join the outings of friends who mean to do the same thing at about the same time, not far apart.

    No activity is added, so the survey's days stand. `is_free` marks the people whose days may be changed.
    """
    ties, key, date = situation.town.population.ties, situation.people.key, situation.date
    is_firm = _is_firm(agenda)
    rows = np.flatnonzero(
        np.isin(agenda.activity, _SOCIABLE)
        & (agenda.duration_s >= _SHORTEST_S)
        & ~is_firm
        & ~np.roll(is_firm, -1)
        & is_free[agenda.person]
    )
    seeker, tie = matches(agenda.person[rows], ties.person)
    pair, other = matches(ties.friend[tie], agenda.person[rows])
    host, guest, strength = rows[seeker[pair]], rows[other], ties.strength[tie[pair]]

    # The later of the two sets the time, so that nobody has to leave anything early.
    start_s = np.maximum(agenda.start_s[host], agenda.start_s[guest])
    duration_s = np.minimum(agenda.duration_s[host], agenda.duration_s[guest])
    place, xyz = agenda.place[host], situation.places.xyz
    before, after = agenda.place[guest - 1], agenda.place[guest + 1]
    own_m, joint_m = (
        crow_m(xyz[before], xyz[at]) + crow_m(xyz[at], xyz[after]) for at in (agenda.place[guest], place)
    )
    opens_s, closes_s = situation.hours.next_spell(place, agenda.activity[host], start_s + duration_s)
    friendship = key[agenda.person[host]] ^ key[agenda.person[guest]]
    suits = np.flatnonzero(
        (agenda.activity[host] == agenda.activity[guest])
        & (np.abs(agenda.start_s[host] - agenda.start_s[guest]) <= _MOST_APART_S)
        & (joint_m - own_m <= np.maximum(_MOST_DETOUR * own_m, _SMALL_DETOUR_M))
        & (place != before)
        & (place != after)
        & (opens_s <= start_s)
        & (closes_s > 0)
        & (keyed.uniform(keyed.key(friendship, "meet", date.toordinal())) < situation.study.meeting_share)
    )

    # Each person meets one friend at most: a pair stands if it is the closest that either of them has.
    ends = np.column_stack([agenda.person[host[suits]], agenda.person[guest[suits]]]).ravel()
    votes = np.bincount(best_within(ends, strength[suits].repeat(2)) // 2, minlength=len(suits))
    met = suits[votes == 2]
    columns = {
        name: getattr(agenda, name).copy() for name in ("place", "start_s", "duration_s", "on_schedule")
    }
    for row in (host[met], guest[met]):
        for column, value in zip(
            columns.values(), (place[met], start_s[met], duration_s[met], True), strict=True
        ):
            column[row] = value
    who = agenda.person[host[met]], agenda.person[guest[met]]
    when = start_s[met], duration_s[met]
    return replace(agenda, **columns), Meetings(
        *who, agenda.activity[host[met]], place[met], *when, np.zeros_like(met)
    )


def busy_people(agenda: Agenda, start_s: int, end_s: int) -> Ints:
    """Return those whom work, school or a set appointment leaves no room for this time."""
    return agenda.person[_overlaps(agenda, start_s, end_s) & _is_firm(agenda)]


def is_taken(day: Agenda, start_s: int, end_s: int) -> bool:
    return len(busy_people(day, start_s, end_s)) > 0


def with_invitations(agenda: Agenda, invitations: Meetings) -> Agenda:
    """Put each meeting into both people's days, in order. One for which either has no room is left out."""
    days: dict[int, Agenda] = {}
    for host, guest, activity, place, start_s, duration_s, _ in zip(
        *invitations.columns().values(), strict=True
    ):
        both = {person: days.get(person) or agenda.of_person(person) for person in (host, guest)}
        if not any(is_taken(day, start_s, start_s + duration_s) for day in both.values()):
            days |= {
                person: with_activity(day, activity, place, start_s, duration_s)
                for person, day in both.items()
            }
    return agenda.with_days(list(days.values())) if days else agenda


def with_activity(day: Agenda, activity: int, place: int, start_s: int, duration_s: int) -> Agenda:
    """Add an activity in place of any in its way. It is a tour, unless the person is out just before."""
    day = day.without(_overlaps(day, start_s, start_s + duration_s))
    before = int(np.flatnonzero(np.append(True, day.start_s[1:] <= start_s))[-1])
    if (
        before
        and day.activity[before] == Activity.HOME
        and start_s - day.start_s[before] < _WORTH_GOING_HOME_S
    ):
        before -= 1
    is_from_home = day.activity[before] == Activity.HOME
    new = day[np.insert(np.arange(len(day)), before, [before] * (1 + is_from_home))]

    row, back_s = before + 1, start_s + duration_s + NOMINAL_TRIP_S
    new.activity[row], new.place[row], new.start_s[row], new.duration_s[row] = (
        activity,
        place,
        start_s,
        duration_s,
    )
    new.on_schedule[row], new.mode[row], new.decided_by[row] = True, -1, -1
    if new.activity[row + 1] == Activity.HOME:
        leaves_s = new.start_s[row + 2] - NOMINAL_TRIP_S if row + 2 < len(new) else back_s
        new.start_s[row + 1], new.duration_s[row + 1] = back_s, max(leaves_s - back_s, MINUTE_S)
    return new


def _is_firm(agenda: Agenda) -> Bools:
    is_set = (
        agenda.on_schedule
        & (agenda.decided_by != DecidedBy.WRITTEN_PLAN)
        & (agenda.activity != Activity.HOME)
    )
    return agenda.chains.is_duty | is_set


def _overlaps(day: Agenda, start_s: int, end_s: int) -> Bools:
    """Mark the stays away from home that come too close to a span of time for a trip between."""
    begins_s, ends_s = day.start_s - NOMINAL_TRIP_S, day.start_s + day.duration_s + NOMINAL_TRIP_S
    return (day.activity != Activity.HOME) & (begins_s < end_s) & (start_s < ends_s)
