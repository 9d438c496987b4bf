"""Send people to a scenario's events."""

import datetime as dt

import numpy as np

from wayfolk.core import keyed
from wayfolk.core.geo import crow_m
from wayfolk.core.settings.changes import Event
from wayfolk.core.vocabulary import Activity
from wayfolk.people.town import Town
from wayfolk.planning.agenda import Agenda
from wayfolk.planning.meetings import busy_people, with_stop

_DRAW_FADES_M = 10_000.0
_YOUNGEST = 12


def with_events(stops: Agenda, town: Town, date: dt.date) -> Agenda:
    """Visitors are drawn from those who are free, the nearer the likelier. Their other plans give way."""
    people, xyz = town.population.people, town.city.places.xyz
    for event in town.city.scenario.on(date, Event):
        (start_s, end_s), venue = event.change.span_s, event.rows[0]
        free = np.setdiff1d(np.flatnonzero(people.age >= _YOUNGEST), busy_people(stops, start_s, end_s))
        keenness = keyed.gumbel(keyed.key(people.key[free], "event", event.change.name, date.toordinal()))
        keenness -= crow_m(xyz[people.home[free]], xyz[venue]) / _DRAW_FADES_M
        going = free[np.argsort(-keenness)[: round(event.change.visitors / town.weight)]]
        days = [
            with_stop(stops.of_person(person), Activity.LEISURE, venue, start_s, end_s - start_s)
            for person in going
        ]
        stops = stops.with_days(days)
    return stops
