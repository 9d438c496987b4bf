"""The section of a study that describes its roads, and the traffic on them that is not its people's."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from wayfolk.core.settings.base import Settings, Share

RoadClass = Literal["motorway", "trunk", "primary", "secondary", "tertiary", "residential", "service"]
Capacity = Annotated[float, Field(ge=10, le=10_000)]
Position = tuple[Annotated[float, Field(ge=-180, le=180)], Annotated[float, Field(ge=-90, le=90)]]

_LANE_CAPACITY: dict[RoadClass, float] = {
    "motorway": 2000.0, "trunk": 1800.0, "primary": 1600.0, "secondary": 1450.0, "tertiary": 1300.0,
    "residential": 900.0, "service": 600.0,
}  # fmt: skip
_GATEWAY_VEHICLES: dict[RoadClass, float] = {
    "motorway": 14_000.0, "trunk": 8000.0, "primary": 6000.0, "secondary": 3500.0, "tertiary": 1500.0,
}  # fmt: skip


class Screenline(Settings):
    """A line on the map, such as a river or a cordon, across which traffic is added up."""

    name: str = Field(min_length=1, max_length=200)
    """What to call it."""
    points: tuple[Position, ...] = Field(min_length=2, max_length=1000)
    """Its corners, each as [lon, lat]."""


class Roads(Settings):
    """What the roads can carry, how traffic slows them, and how much of it is not the people's own."""

    lane_capacity: Annotated[dict[RoadClass, Capacity], AfterValidator(lambda it: _LANE_CAPACITY | it)] = (
        Field(_LANE_CAPACITY)
    )
    """Vehicles an hour in a lane, by class of road. A class that is left out keeps its default."""
    signal_capacity: Capacity = 900.0
    """Vehicles an hour in a lane, at traffic lights."""
    roundabout_capacity: Capacity = 1200.0
    """The same on entering a roundabout."""
    give_way_capacity: Capacity = 700.0
    """The same where a side road meets a greater one."""
    alpha: float = Field(0.15, ge=0, le=10)
    """The share by which a link is slower at its capacity, apart from any queue."""
    beta: float = Field(4.0, ge=1, le=12)
    """The power of flow over capacity with which that grows."""
    queues: bool = True
    """What a link cannot carry in an hour waits, and is carried over to the next."""
    gap: float = Field(0.0002, ge=1e-6, le=0.1)
    """Routes are settled when drivers could save no more than this share of their time."""
    goods: float = Field(0.25, ge=0, le=10)
    """Vans and lorries within the map, for each drive that the people make there."""
    gateway_vehicles: Annotated[
        dict[RoadClass, Annotated[float, Field(ge=0, le=50_000)]],
        AfterValidator(lambda it: _GATEWAY_VEHICLES | it),
    ] = Field(_GATEWAY_VEHICLES)
    """Vehicles a weekday in each lane that leaves the map. Those that are not the people's are added."""
    through: Share = 0.8
    """The share of those on a motorway that cross the map without stopping. Each lower class has half."""
    screenlines: tuple[Screenline, ...] = Field((), alias="screenline", max_length=100)
