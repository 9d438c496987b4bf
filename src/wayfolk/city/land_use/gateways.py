"""The world beyond the map: where roads leave it, and places that are assumed out there."""

import numpy as np
import polars as pl

from wayfolk.city.land_use.places import OUTSIDE, Places, as_places
from wayfolk.city.osm.place_tags import Category
from wayfolk.city.osm.street_tags import Road
from wayfolk.city.streets.graph import Streets
from wayfolk.core import keyed
from wayfolk.core.arrays import Floats, best_within
from wayfolk.core.geo import METRES_PER_DEGREE
from wayfolk.core.modes import Mode
from wayfolk.core.vocabulary import Activity

_SECTORS = 12
_SETTLEMENTS_KM = np.array([1, 2, 3, 4.5, 6.5, 9, 12, 16, 21, 28, 38, 52, 75, 110])
# Someone who works out there also needs places a short way from work.
_NEIGHBOURS_M = np.array([0, 130, 280, 600, 1200, 2200])
_ANYTHING = Category(OUTSIDE, sum(a.bit for a in Activity if a != Activity.HOME), 1, 1, "06:00-24:00")


def find_gateways(streets: Streets) -> tuple[Floats, Floats]:
    """Return the outermost junction in each direction, on a main road where there is one."""
    usable = np.logical_or(*streets.open_to(Mode.WALK)) & (streets.bank == 0)
    drivable = usable & np.logical_or(*streets.open_to(Mode.CAR))
    ends = np.column_stack([streets.lines.offsets[:-1], streets.lines.offsets[1:] - 1])[usable].ravel()
    lon, lat = streets.lines.lon[ends], streets.lines.lat[ends]
    offset = _from_middle(lon, lat, streets)
    merit = np.abs(offset) * np.repeat(
        (1 + drivable * (2 + (streets.edges.road <= Road.TERTIARY)))[usable], 2
    )
    best = best_within(np.floor(np.angle(offset) / (2 * np.pi) * _SECTORS).astype(np.int64), merit)
    return lon[best], lat[best]


def with_outside(places: Places, streets: Streets) -> Places:
    """Scatter settlements beyond each gateway, ever more thinly. They stand for whatever is really there."""
    lon, lat = find_gateways(streets)
    gateway, ring, neighbour = np.nonzero(
        np.broadcast_to(
            1000 * _SETTLEMENTS_KM[:, None] > _NEIGHBOURS_M,
            (len(lon), len(_SETTLEMENTS_KM), len(_NEIGHBOURS_M)),
        )
    )
    settlement = keyed.key("outside", gateway, ring)
    bearing = np.angle(_from_middle(lon, lat, streets))[gateway]
    bearing += (keyed.uniform(settlement) - 0.5) * 2 * np.pi / _SECTORS
    offset = 1000 * _SETTLEMENTS_KM[ring] * np.exp(1j * bearing + 0.1 * keyed.normal(settlement))
    offset += _NEIGHBOURS_M[neighbour] * np.exp(2j * np.pi * keyed.uniform(keyed.key(settlement, neighbour)))
    points = pl.DataFrame(
        {
            "lon": (lon[gateway] + offset.real / _metres_a_degree_east(streets) + 180) % 360 - 180,
            "lat": (lat[gateway] + offset.imag / METRES_PER_DEGREE).clip(-90, 90),
        }
    ).with_columns(
        place_id=pl.format("outside-{}", pl.int_range(pl.len())), name=pl.lit("somewhere off the map")
    )
    return places.adding(as_places(points, _ANYTHING).with_columns(outside=True))


def _from_middle(lon: Floats, lat: Floats, streets: Streets) -> Floats:
    """Return metres east and north of the map's middle, as complex numbers."""
    east_m = (lon - np.median(streets.lines.lon)) * _metres_a_degree_east(streets)
    return east_m + 1j * (lat - np.median(streets.lines.lat)) * METRES_PER_DEGREE


def _metres_a_degree_east(streets: Streets) -> float:
    return METRES_PER_DEGREE * np.cos(np.radians(streets.lines.lat.mean()))
