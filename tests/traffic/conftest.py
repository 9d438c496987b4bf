import itertools

import numpy as np
import pytest

from wayfolk.city.city import load_city
from wayfolk.city.scenario.apply import apply_changes
from wayfolk.core.hourly import HOURS
from wayfolk.core.modes import Mode
from wayfolk.core.problems import Problems
from wayfolk.core.settings.changes import CloseRoad, Toll
from wayfolk.core.settings.sections import Travel
from wayfolk.core.settings.traffic import Roads
from wayfolk.routing.router import BuiltInRouter
from wayfolk.traffic.assignment import RoadSystem, Traffic
from wayfolk.traffic.zones import Ends

from support.feeds import TUESDAY, feed_tables, write_feed
from support.maps import Sketch, lon_lat

EIGHT = 4
"""The hour from 08:00."""


class TwoBridges:
    """From A to B is 5 km by Near Bridge, and 7 km by Far Bridge. Each bank has a block of streets."""

    def __init__(self, folder, *, pieces=1, signal=False, settings=None, **near):
        sketch, main = Sketch(), {"highway": "primary", "maxspeed": "50"}
        for west in (0, 3000):
            sketch.way(*((east, 0) for east in range(west, west + 2001, 500)), name="High Street", **main)
            for east in range(west, west + 2001, 500):
                sketch.street((east, 0), (east, -300), (east, -600))
            for north in (-300, -600):
                sketch.street(*((east, north) for east in range(west, west + 2001, 500)))
        for ends in itertools.pairwise(np.linspace(2000, 3000, pieces + 1)):
            sketch.way(*((round(east), 0) for east in ends), name="Near Bridge", **main | near)
        sketch.way((2000, 0), (2000, 1000), (3000, 1000), (3000, 0), name="Far Bridge", **main)
        sketch.street((0, -600), (0, -900), name="Blind Alley")
        if signal:
            sketch.node((3000, 0), highway="traffic_signals")
        feed = write_feed(folder / "feed.zip", feed_tables("One  A 08:20  B 08:35\nOne  A 13:20  B 13:35"))
        self.city = load_city(sketch.write(folder / "map.osm"), [feed])
        self.router = BuiltInRouter(self.city, Travel())
        self.roads = RoadSystem(self.city, self.router.streets(Mode.CAR).snapper, Roads(**settings or {}))

    def ends(self, count=1, origin=(100, 0)):
        nowhere = np.zeros(count, dtype=bool)
        return Ends(*(np.tile(lon_lat(*it), (count, 1)) for it in (origin, (4900, 0))), nowhere, nowhere)

    def changes(self, *given):
        kinds = [
            (Toll(kind="toll", **it) if "price" in it else CloseRoad(kind="close_road", **it)) for it in given
        ]
        return apply_changes(self.city, kinds, [TUESDAY], Problems()).scenario.targets

    def traffic(self, vehicles, *changes):
        """So many drive from A to B in the hour from 08:00."""
        demand = np.zeros((HOURS, *self.roads.free_s.shape))
        demand[EIGHT, *self.roads.zones.of(self.ends())] = vehicles
        found = self.roads.assign(demand, self.roads.penalties(self.changes(*changes), 10), None)
        return Traffic(self.roads, found, found.flows)

    def eastbound(self, name):
        streets = self.city.streets
        return 2 * np.flatnonzero((streets.ways["name"].gather(streets.edges.way) == name).fill_null(False))

    def on(self, name, of_links):
        return self.roads.network.by_arc(of_links)[..., self.eastbound(name)[0]]

    def delay_s(self, traffic):
        return traffic.delay_s[:, *self.roads.zones.of(self.ends())][:, 0]


@pytest.fixture
def bridges(tmp_path_factory):
    return lambda **options: TwoBridges(tmp_path_factory.mktemp("bridges"), **options)
