"""What transit costs: the feeds' fares or a flat one, with a scenario's changes, concessions and caps."""

import datetime as dt

import numpy as np

from wayfolk.city.city import City
from wayfolk.city.gtfs.fares import Fares
from wayfolk.core.arrays import Bools, Floats, Ints, least_within, sum_within
from wayfolk.core.modes import Mode
from wayfolk.core.problems import Problems
from wayfolk.core.settings.changes import Fare, ParkingPrice
from wayfolk.core.settings.sections import Concession, Prior
from wayfolk.core.vocabulary import Occupation
from wayfolk.people.population import People
from wayfolk.routing.itineraries import Itineraries

_DEAREST_MINUTES = 60


def usable(fares: Fares, prior: Prior, problems: Problems) -> Fares | None:
    """The feeds' fares give way to a study's own, and are no use in another currency than its prices."""
    if not prior.feed_fares or prior.fare != Prior().fare:
        return None
    problems.found += fares.problems
    if not len(fares.price):
        return None
    if (minutes := 60 * float(np.median(fares.price)) / prior.value_of_time) > _DEAREST_MINUTES:
        problems.add(
            "study",
            f"the feeds' fares were not used, since a usual one is worth {minutes:,.0f} minutes; "
            "set prior.value_of_time and the other prices in their currency",
        )
        return None
    return fares


def full_fares(itineraries: Itineraries, date: dt.date, city: City, prior: Prior) -> Floats:
    """Return the price of each trip to someone who has no concession, for whatever mode has one."""
    count, is_transit = len(itineraries), itineraries.options.mode == Mode.TRANSIT
    fare, changes = (
        Mode.column("price_per_trip", prior)[itineraries.options.mode],
        city.scenario.on(date, Fare),
    )
    if not (is_transit.any() and (city.fares or changes)):
        return fare
    rides = itineraries.legs[itineraries.legs.mode == Mode.TRANSIT]
    route = city.timetable.route_of(rides.trip)
    if city.fares:  # Of the rides that allow changes, or have no fare of their own, only the dearest is paid.
        each, allows = city.fares.of_rides(route, rides.from_stop, rides.to_stop)
        allows, each = (
            allows | np.isinf(each) | rides.stays_seated,
            np.where(np.isinf(each), prior.fare, each),
        )
        dearest = (-least_within(rides.option, -each * (allows & ~rides.stays_seated), count)).clip(min=0)
        fare = np.where(is_transit, dearest + sum_within(rides.option, each * ~allows, count), fare)
    for it in changes:
        if it.change.is_of_a_trip:
            applies = it.is_during(itineraries.depart_s) & is_transit
            if it.change.line:
                applies &= sum_within(rides.option, np.isin(route, it.rows), count) > 0
            fare = changed_price(fare, applies, it.change)
    return fare


def paid(
    full: Floats, trips: Floats, person: Ints, people: People, date: dt.date, city: City, prior: Prior
) -> Floats:
    """Take each person's full fares for so many trips of one day, and return what they pay."""
    changes = [it.change for it in city.scenario.on(date, Fare) if not it.change.is_of_a_trip]
    for it in prior.concessions:
        full = np.where(_concerns(it, person, people), full * it.factor, full)
    caps = np.full(len(person), np.inf if prior.day_cap is None else prior.day_cap)
    for change in changes:
        applies = _concerns(change, person, people)
        if change.day_cap is not None:
            caps[applies] = change.day_cap
        else:
            full = np.where(
                applies, full * (change.factor or 0) if change.price is None else trips * change.price, full
            )
    return np.minimum(full, caps)


def changed_price(price: Floats, applies: Bools, change: Fare | ParkingPrice) -> Floats:
    return np.where(applies, price * (change.factor or 0) if change.price is None else change.price, price)


def _concerns(it: Concession | Fare, person: Ints, people: People) -> Bools:
    youngest, oldest = it.ages or (0, np.inf)
    occupations = [Occupation[name.upper()] for name in it.occupations or Occupation.labels()]
    return (
        (youngest <= people.age[person])
        & (people.age[person] <= oldest)
        & np.isin(people.occupation[person], occupations)
    )
