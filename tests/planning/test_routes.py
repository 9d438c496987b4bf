import numpy as np
import pytest

from wayfolk.core.modes import Mode
from wayfolk.minds.chooser import Chooser
from wayfolk.minds.minds import Minds
from wayfolk.planning.routes import RouteChooser
from wayfolk.simulation.day import plan_activities, plan_travel


@pytest.mark.parametrize(("hour", "mode"), [(20, Mode.TRANSIT), (26, Mode.CAR_PASSENGER)])
def test_someone_who_misses_the_last_vehicle_gets_a_lift_home(situation, hour, mode):
    chooser = Chooser(situation, Minds(situation.study, situation.town))
    routes = plan_travel(situation, plan_activities(situation, np.arange(20), chooser), chooser)

    home = np.array([len(routes.days) - 1])
    stops = situation.town.city.timetable.stops.select("lon", "lat").to_numpy()
    farthest = (
        np.abs(stops - situation.places.position(routes.days.place[home])).sum(axis=1).argmax(keepdims=True)
    )
    way_on = RouteChooser(situation, routes).reroute(
        farthest, home, np.array([hour * 3600]), np.array([False])
    )
    assert way_on.options.mode == [mode]
