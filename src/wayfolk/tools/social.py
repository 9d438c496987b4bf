"""Friends and family: who they are, how close, and meeting them."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from wayfolk.core import keyed
from wayfolk.core.clock import DAY_END_S, HOUR_S, MINUTE_S, hhmm, seconds_of
from wayfolk.core.errors import InputError
from wayfolk.core.geo import crow_m
from wayfolk.core.vocabulary import Activity, Occupation
from wayfolk.planning.joint import is_taken
from wayfolk.tools.snapshot import Snapshot
from wayfolk.tools.types import Few, PersonId, Request, Result, Time, Where

_LEAST_WILLINGNESS = 0.4
_MOST_STEPS = 4
_FARTHEST_M = 30_000.0


class Contact(Result):
    person_id: int
    relation: Literal["household", "friend"]
    age: int
    occupation: str
    strength: float
    lives_km: float


class Contacts(Result):
    contacts: list[Contact]


class Tie(Result):
    strength: float
    """From 0 for strangers to 1 for a household. Along a chain of contacts, the product."""
    steps: int | None
    """1 for a contact, 2 for a contact's contact, and None beyond 4."""
    mutual_contacts: int


class Invitation(Request):
    friend_id: int
    accepted: bool
    answer: str
    activity: str
    place_id: str
    start: str
    minutes: int


class Meeting(Result):
    with_id: int
    activity: str
    place: str
    start: str
    end: str


class MeetingList(Result):
    meetings: list[Meeting]


def list_contacts(city: Snapshot, person_id: PersonId, limit: Few = 5) -> Contacts:
    """The person's household and friends, closest first."""
    people, person, xyz = city.people, city.person(person_id), city.places.xyz
    return Contacts(
        contacts=[
            Contact(
                person_id=other + 1,
                relation="household" if people.household[other] == people.household[person] else "friend",
                age=int(people.age[other]),
                occupation=Occupation(people.occupation[other]).label,
                strength=round(strength, 2),
                lives_km=round(crow_m(*xyz[people.home[[person, other]]]).item() / 1000, 1),
            )
            for other, strength in list(_contacts(city, person).items())[:limit]
        ]
    )


def tie_strength(city: Snapshot, person_id: PersonId, other_id: PersonId) -> Tie:
    """How close two people are."""
    person, other = city.person(person_id), city.person(other_id)
    mutual = len(_contacts(city, person).keys() & _contacts(city, other).keys())
    ring, seen = {person: 1.0}, {person}
    for steps in range(_MOST_STEPS + 1):
        if other in ring:
            return Tie(strength=round(ring[other], 2), steps=steps, mutual_contacts=mutual)
        links = (
            (held * its, one) for last, held in ring.items() for one, its in _contacts(city, last).items()
        )
        ring = {one: strength for strength, one in sorted(links) if one not in seen}
        seen |= ring.keys()
    return Tie(strength=0, steps=None, mutual_contacts=mutual)


def invite(
    city: Snapshot,
    person_id: PersonId,
    friend_id: PersonId,
    activity: Literal["dining", "leisure", "shopping", "tourism"],
    place: Where,
    start: Time,
    minutes: Annotated[int, Field(ge=15, le=480)] = 90,
) -> Invitation:
    """Ask a contact out today. If they accept, it enters both people's days."""
    people, person, friend = city.people, city.person(person_id), city.person(friend_id)
    if (strength := _contacts(city, person).get(friend)) is None:
        raise InputError(f"Person {friend_id} is not a contact. list_contacts gives those who are.")
    where, from_s, purpose = city.place(place, person_id), seconds_of(start), Activity[activity.upper()]
    until_s, name = from_s + minutes * MINUTE_S, city.places.label[where]
    if not city.places.table["serves"][where] & purpose.bit:
        raise InputError(f"{name} is no place for {activity}. Try search_places.")
    opens_s, closes_s = city.hours.next_spell(np.array([where]), np.array([purpose]), np.array([until_s]))
    if not closes_s[0] or opens_s[0] > from_s or until_s > DAY_END_S - HOUR_S:
        raise InputError(f"{name} is not open from {start} to {hhmm(until_s)}. Choose another time or place.")
    if is_taken(city.agenda.of_person(person), from_s, until_s):
        raise InputError(f"The person is busy at {start}. get_schedule shows their fixed hours.")

    mood = keyed.uniform(
        keyed.key(people.key[[friend]], people.key[[person]], "invited", city.date.toordinal())
    )
    refusals = {
        "I am busy then.": is_taken(city.agenda.of_person(friend), from_s, until_s),
        "That is too far for me.": crow_m(*city.places.xyz[[people.home[friend], where]]) > _FARTHEST_M,
        "Not today, thanks.": mood[0] > _LEAST_WILLINGNESS + (1 - _LEAST_WILLINGNESS) * strength,
    }
    refusal = next((words for words, holds in refusals.items() if holds), None)
    return Invitation(
        person_id=person_id,
        friend_id=friend_id,
        accepted=not refusal,
        answer=refusal or "Yes, see you there.",
        activity=activity,
        place_id=city.place_id(where),
        start=hhmm(from_s),
        minutes=minutes,
    )


def list_meetings(city: Snapshot, person_id: PersonId) -> MeetingList:
    """Today's joint activities."""
    person = city.person(person_id)
    own = city.meetings[(city.meetings.host == person) | (city.meetings.guest == person)]
    return MeetingList(
        meetings=[
            Meeting(
                with_id=int(own.host[n] + own.guest[n] - person + 1),
                activity=Activity(own.activity[n]).label,
                place=city.places.label[int(own.place[n])],
                start=hhmm(own.start_s[n]),
                end=hhmm(own.start_s[n] + own.duration_s[n]),
            )
            for n in range(len(own))
        ]
    )


def _contacts(city: Snapshot, person: int) -> dict[int, float]:
    household, ties = city.people.household, city.town.population.ties
    family = range(*np.searchsorted(household, [household[person], household[person] + 1]))
    friends = ties[slice(*np.searchsorted(ties.person, [person, person + 1]))]
    close = {other: 1.0 for other in family if other != person}
    return close | dict(zip(friends.friend.tolist(), friends.strength.tolist(), strict=True))


TOOLS = (list_contacts, tie_strength, invite, list_meetings)
