"""What an itinerary costs in money: fares, fuel, parking and tolls."""

import datetime as dt

import numpy as np

from wayfolk.city.city import City
from wayfolk.core.arrays import Bools, Floats, sum_within
from wayfolk.core.geo import to_xyz
from wayfolk.core.modes import Mode
from wayfolk.core.settings.changes import Fare, ParkingPrice, Toll
from wayfolk.core.settings.sections import Prior
from wayfolk.routing.itineraries import Itineraries, Queries


def prices_of(
    itineraries: Itineraries, queries: Queries, parks: Bools, date: dt.date, city: City, prior: Prior
) -> Floats:
    """`parks` marks the itineraries that end away from home. In a car, only the driver pays."""
    count, mode, scenario = len(itineraries), itineraries.options.mode, city.scenario
    fare, parking, toll = (
        np.full(count, prior.fare),
        np.full(count, prior.parking_price),
        itineraries.options.toll,
    )
    for fares in scenario.on(date, Fare):
        applies = fares.is_during(itineraries.depart_s)
        if fares.change.line:
            rides = itineraries.legs[itineraries.legs.mode == Mode.TRANSIT]
            applies &= (
                sum_within(rides.option, np.isin(city.timetable.route_of(rides.trip), fares.rows), count) > 0
            )
        fare = _changed(fare, applies, fares.change)
    if scenario.targets:
        asked = queries[itineraries.options.query]
        origin, goal = to_xyz(asked.from_lon, asked.from_lat), to_xyz(asked.to_lon, asked.to_lat)
    for area in scenario.on(date, ParkingPrice):
        parking = _changed(parking, area.covers(goal) & area.is_during(itineraries.arrive_s), area.change)
    for cordon in scenario.on(date, Toll):
        if cordon.position:
            enters = cordon.covers(goal) & ~cordon.covers(origin) & cordon.is_during(itineraries.arrive_s)
            toll = toll + cordon.change.price * enters
    fuel = prior.fuel_per_km * itineraries.metres_by(Mode.CAR) / 1000
    return fare * (mode == Mode.TRANSIT) + (parking * parks + toll) * (mode == Mode.CAR) + fuel


def _changed(price: Floats, applies: Bools, change: Fare | ParkingPrice) -> Floats:
    return np.where(applies, price * (change.factor or 0) if change.price is None else change.price, price)
