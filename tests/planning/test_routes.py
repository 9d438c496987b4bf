import numpy as np
import pytest

from wayfolk.core.modes import Mode
from wayfolk.planning.choices import by_prior
from wayfolk.planning.planner import Planner
from wayfolk.planning.routes import RoutePicker, routes_for
from wayfolk.routing.router import BuiltInRouter


@pytest.mark.parametrize(("hour", "mode"), [(20, Mode.TRANSIT), (26, Mode.CAR_PASSENGER)])
def test_someone_who_misses_the_last_vehicle_gets_a_lift_home(populated, town_study, hour, mode):
    study, town = town_study(), populated(people=20)
    city, people = town.city, town.population.people
    planner = Planner(study, study.start, town, city, BuiltInRouter(city, study.travel).for_city)
    planner.prepare(study.start)
    stops, _ = planner.outline(study.start, np.arange(20), by_prior(study.noise))
    plans, _ = planner.complete(study.start, stops, np.zeros((20, 11), dtype=int), by_prior(study.noise))
    journeys = planner.journeys(study.start)
    routes = RoutePicker(plans.days, routes_for(plans, journeys), people, journeys)

    home = np.array([len(plans.days) - 1])
    stops = city.timetable.stops.select("lon", "lat").to_numpy()
    farthest = np.abs(stops - city.places.position(plans.days.place[home])).sum(axis=1).argmax(keepdims=True)
    assert routes.reroute(farthest, home, np.array([hour * 3600]), np.array([False])).options.mode == [mode]
