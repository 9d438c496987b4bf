"""Where on the map a scenario's changes are, as GeoJSON."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import shapely

from wayfolk.city.city import City
from wayfolk.city.scenario.targets import Target
from wayfolk.city.transit.service import stretches_between
from wayfolk.core.arrays import Floats, Shapes
from wayfolk.core.geo import Extent
from wayfolk.core.settings import changes as kinds
from wayfolk.core.settings.changes import Change
from wayfolk.report.map.encoding import Layers, shapes_of
from wayfolk.report.map.transit import Sections
from wayfolk.routing.router import BuiltInRouter

_CLOSURES = (kinds.CloseLine, kinds.CloseStop, kinds.CloseRoad, kinds.ClosePlace)
_ADDITIONS = (kinds.AddLine, kinds.AddRoad, kinds.CycleRoute, kinds.Development, kinds.Event)


def marks_of(city: City, targets: Sequence[Target[Change]], router: BuiltInRouter) -> Layers:
    """A change that holds everywhere, such as the price of fuel, has none."""
    features = [
        {
            "type": "Feature",
            "geometry": shapely.geometry.mapping(shapely.set_precision(shape, 1e-5, mode="pointwise")),
            "properties": {"effect": _effect_of(target.change)},
        }
        for target in targets
        for shape in _shapes(target, city, router)
        if not shape.is_empty
    ]
    return {"type": "FeatureCollection", "features": features}


def _effect_of(change: Change) -> str:
    return (
        "closed" if isinstance(change, _CLOSURES) else "new" if isinstance(change, _ADDITIONS) else "changed"
    )


def _shapes(target: Target[Change], city: City, router: BuiltInRouter) -> Iterator[Any]:
    timetable, spots = city.timetable, city.timetable.stops.select("lon", "lat").to_numpy()
    match change := target.change:
        case kinds.CloseStop():
            yield shapely.multipoints(spots[target.stops[0]])
        case (
            kinds.CloseLine()
            | kinds.AddLine()
            | kinds.SetHeadway()
            | kinds.Speed()
            | kinds.Delay()
            | kinds.Fare()
        ):
            if isinstance(change, kinds.AddLine) or change.line:
                sections = Sections.of(city, router, np.isin(timetable.courses.route, target.rows))
                its = np.unique(
                    sections.of_halt[stretches_between(timetable, target) & (sections.of_halt >= 0)]
                )
                yield _once(shapes_of(sections.lines, its[sections.is_drawn[its]]))
            if isinstance(change, kinds.AddLine):
                yield shapely.multipoints(spots[np.unique(sections.stops)])
        case kinds.AddRoad():
            yield shapely.linestrings(target.points)
        case kinds.ClosePlace():
            yield shapely.multipoints(city.places.position(target.rows))
        case kinds.Development(polygon=corners) if corners:
            yield shapely.polygons(corners)
        case kinds.CloseRoad() | kinds.OnStreets() | kinds.Toll() if len(target.rows):
            yield _once(shapes_of(city.streets.lines, target.rows))
        case kinds.Local() if target.position:
            yield shapely.polygons(_circle(*target.position, change.radius_m))
        case kinds.Event():
            yield shapely.points(target.position)


def _once(lines: Shapes) -> Any:
    """Dashes that are drawn there and back would fill each other's gaps."""
    return shapely.line_merge(shapely.union_all(lines, grid_size=1e-5))


def _circle(lon: float, lat: float, radius_m: float) -> Floats:
    box, turn = Extent(lon, lat, lon, lat).widened(radius_m), np.linspace(0, 2 * np.pi, 49)
    return np.column_stack([lon + (box.east - lon) * np.cos(turn), lat + (box.north - lat) * np.sin(turn)])
