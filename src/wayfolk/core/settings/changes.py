"""A scenario's changes, as they are written."""

import datetime as dt
import re
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    SerializeAsAny,
    ValidationError,
    model_validator,
)

from wayfolk.core.clock import DAY_END_S, DAY_START_S, hhmm, seconds_of
from wayfolk.core.errors import InputError, require_known_format, suggest
from wayfolk.core.settings.base import Dated, ExplainedError, Share, explain, read_toml
from wayfolk.core.settings.sections import Ages, OccupationName, one_or_more
from wayfolk.core.settings.traffic import Position, RoadClass

Name = Annotated[str, Field(min_length=1, max_length=200)]
Price = Annotated[float, Field(ge=0, le=1e6)]
Headway = Annotated[float, Field(ge=1, le=720)]
Kmh = Annotated[float, Field(ge=3, le=300)]
Lanes = Annotated[int, Field(ge=1, le=8)]
Points = Annotated[
    tuple[
        Annotated[
            Name, BeforeValidator(lambda it: ",".join(map(str, it)) if isinstance(it, list | tuple) else it)
        ],
        ...,
    ],
    Field(min_length=2, max_length=200),
]
Visited = Literal["education", "shopping", "dining", "leisure", "services", "tourism"]
Group = Literal["everyone", "workers", "pupils", "students", "older"]


def _span_of(hours: str) -> tuple[int, int]:
    try:
        from_s, until_s = map(seconds_of, re.split(r"[-\u2013]", hours))
    except (InputError, ValueError):
        raise ValueError("Write it as 07:00-09:30") from None
    if hours.lower().count("m") == 1:
        raise ValueError("Give am or pm at both ends, or write it as 17:00-19:00")
    if (until_s := until_s if until_s > DAY_START_S else DAY_END_S) <= from_s:
        raise ValueError("It must end after it starts, within a day that runs from 04:00 to 04:00")
    return from_s, until_s


Hours = Annotated[str, AfterValidator(lambda hours: "-".join(map(hhmm, _span_of(hours))))]


class Change(Dated):
    model_config = ConfigDict(coerce_numbers_to_str=True)
    one_of: ClassVar[tuple[str, ...]] = ()
    """Settings of which exactly one must be given."""

    kind: str
    hours: Hours | None = None
    """The part of each day in which it holds, such as 07:00-09:30."""
    announced: bool = True
    """If false, people plan its first day without it, and meet it on the way."""

    @model_validator(mode="after")
    def _has_one_of(self) -> Self:
        if self.one_of and sum(getattr(self, name) is not None for name in self.one_of) != 1:
            raise ValueError(f"give either {' or '.join(self.one_of)}")
        return self

    @property
    def span_s(self) -> tuple[int, int]:
        return _span_of(self.hours) if self.hours else (-DAY_END_S, 2 * DAY_END_S)

    @property
    def options_added(self) -> int:
        """1 if it only adds ways to travel, -1 if it only takes some away, and otherwise 0."""
        if getattr(self, "replacement_minutes", None):
            return 0
        if self.kind == "headway" and (factor := getattr(self, "factor", None) or 0.5) > 1:
            return -(factor % 1 == 0)  # Keeping every second or third departure moves none.
        return {"add_line": 1, "close_line": -1, "close_stop": -1, "close_road": -1}.get(self.kind, 0)

    @property
    def service_gained(self) -> int:
        """1 if it makes travel better, -1 if it makes it worse, and 0 if it could be either."""
        if self.kind == "road_speed":
            return 0
        if factor := getattr(self, "factor", None):
            return ((factor < 1) - (factor > 1)) * (-1 if self.kind == "speed" else 1)
        return -1 if self.kind in ("delay", "toll") else self.options_added

    def is_known_on(self, date: dt.date) -> bool:
        return self.announced or (self.since or dt.date.min) < date

    def __str__(self) -> str:
        given = self.model_dump(
            mode="json", by_alias=True, exclude_defaults=True, exclude={"kind", "since", "until"}
        )
        parts = (
            f'"{value}"' if name == "text" else f"{name.replace('_', ' ')} {_listed(value)}"
            for name, value in given.items()
        )
        dates = f", from {self.since}" * bool(self.since) + f", until {self.until}" * bool(self.until)
        return f"{self.kind.replace('_', ' ').capitalize()}: {'; '.join(parts)}{dates}"


def _listed(value: object) -> str:
    return ", ".join(map(str, value)) if isinstance(value, list) else str(value)


class Local(Change):
    near: Name | None = None
    """The middle of the area in which it holds: a place, a stop, or lon,lat."""
    radius_m: float = Field(500.0, gt=0, le=100_000)
    """How far the area reaches."""


class CloseLine(Change):
    line: Name
    """A route_id or short name."""
    between: tuple[Name, Name] | None = None
    """Two stops. Vehicles still run on either side of them."""
    replacement_minutes: Headway | None = None
    """Buses call at the closed stops this often."""
    replacement_kmh: Kmh = 18.0
    """How fast they go."""


class CloseStop(Change):
    stop: Name
    """A stop_id or a name. Vehicles pass it."""
    line: Name | None = None
    """Without it, for every line."""


class SetHeadway(Change):
    one_of = ("minutes", "factor")
    line: Name | None = None
    """Without it, for every line."""
    minutes: Headway | None = None
    """The time between vehicles in each direction."""
    factor: float | None = Field(None, ge=0.1, le=20)
    """Or a factor on that time: 2 halves the service."""


class Speed(Change):
    line: Name | None = None
    """Without it, for every line."""
    factor: float = Field(ge=0.2, le=5)
    """1.25 makes vehicles a quarter faster."""


class Delay(Change):
    line: Name | None = None
    """Without it, for every line."""
    minutes: float = Field(gt=0, le=240)
    """How late each vehicle runs."""


class AddLine(Change):
    name: Name
    """What to call it."""
    stops: tuple[Name, ...] = Field(min_length=2, max_length=200)
    """Each is a stop_id, a stop's name, or lon,lat for a new stop."""
    minutes: Headway
    """The time between vehicles."""
    vehicle: Literal["bus", "tram", "metro", "rail", "ferry", "cable_car"] = "bus"
    """What it is run with."""
    kmh: Kmh = 18.0
    """With its stops, along a way that is 30% longer than the straight line."""
    both_ways: bool = True
    """Otherwise it runs only in the order of its stops."""
    hours: Hours = "06:00-23:00"


class CloseRoad(Local):
    road: Name | None = None
    """A name, a number such as A48, or an OSM way such as w1234. Without it, every street in the area."""
    modes: tuple[Literal["car", "bicycle"], ...] = Field(("car",), min_length=1)
    """Those that it is closed to."""
    except_buses: bool = False
    """Buses may still pass. Otherwise a road that is closed to cars diverts them."""

    @property
    def stops_buses(self) -> bool:
        return "car" in self.modes and not self.except_buses

    @model_validator(mode="after")
    def _is_somewhere(self) -> Self:
        if not (self.road or self.near):
            raise ValueError("give a road, or near, or both")
        return self


class OnStreets(Local):
    """It holds on the streets that fit all of what is given."""

    road: Name | None = None
    """A name, a number or an OSM way."""
    classes: Annotated[tuple[RoadClass, ...], one_or_more] = Field((), alias="class")
    """One class of road or several, such as residential."""
    hours: None = None
    announced: Literal[True] = True

    @model_validator(mode="after")
    def _is_somewhere(self) -> Self:
        if not (self.road or self.near or self.classes or getattr(self, "points", None)):
            raise ValueError("give a road, a class or near")
        return self


class RoadSpeed(OnStreets):
    one_of = ("kmh", "mph", "factor")
    kmh: Kmh | None = None
    """The new speed limit."""
    mph: float | None = Field(None, ge=2, le=180)
    """Or the same in miles an hour."""
    factor: float | None = Field(None, ge=0.2, le=2)
    """Or a factor on each street's own."""

    @property
    def limit_kmh(self) -> float:
        return self.kmh or 1.609344 * (self.mph or 0)


class RoadLanes(OnStreets):
    one_of = ("add", "remove", "to_buses")
    add: Lanes | None = None
    """So many more lanes in each direction."""
    remove: Lanes | None = None
    """Or so many fewer, wherever that leaves one."""
    to_buses: Lanes | None = None
    """Or so many that only buses may use, likewise."""


class CycleRoute(OnStreets):
    PROTECTED: ClassVar[float] = 0.57

    points: Points | None = None
    """It takes the shortest way through these places, stops or positions."""
    weight: float = Field(PROTECTED, ge=0.1, le=1)
    """A minute of cycling on it, in minutes on an ordinary street."""


class AddRoad(Change):
    name: Name
    """What to call it."""
    points: Points
    """Places, stops or positions that it runs straight between. Its ends join the nearest junctions."""
    modes: tuple[Literal["walk", "bicycle", "car"], ...] = Field(("walk", "bicycle", "car"), min_length=1)
    """Those that may use it, in both directions."""
    road_class: RoadClass = Field("secondary", alias="class")
    """Its class, if cars may use it."""
    kmh: Kmh = 50.0
    """Its speed limit."""
    lanes: Lanes = 1
    """In each direction."""
    hours: None = None
    announced: Literal[True] = True


class Development(Local):
    one_of = ("near", "polygon")
    name: Name = "New development"
    """What to call it."""
    polygon: tuple[Position, ...] | None = Field(None, min_length=3, max_length=1000)
    """Its corners, each as [lon, lat]."""
    homes: int = Field(0, ge=0, le=1_000_000)
    """Real ones, each with a new household."""
    jobs: int = Field(0, ge=0, le=1_000_000)
    """Real ones, each with a new worker."""
    places: dict[Visited, Annotated[float, Field(gt=0, le=10_000)]] = Field({})
    """A size for each activity that it offers. A small shop has 1, and a supermarket 15."""
    since: None = Field(None, alias="from")
    until: None = None
    hours: None = None
    announced: Literal[True] = True

    @model_validator(mode="after")
    def _builds_something(self) -> Self:
        if not (self.homes or self.jobs or self.places):
            raise ValueError("give homes, jobs or places")
        return self


class ClosePlace(Local):
    one_of = ("place", "category")
    place: Name | None = None
    """A place_id or a name."""
    category: Name | None = None
    """Such as school or supermarket."""


class Fare(Change):
    one_of = ("price", "factor", "day_cap")
    line: Name | None = None
    """Without it, for every line."""
    price: Price | None = None
    """The new price of a trip."""
    factor: Price | None = None
    """Or a factor on the usual price."""
    day_cap: Price | None = None
    """Or the most that anyone pays in a day."""
    ages: Ages | None = None
    """The youngest and the oldest whom it concerns, such as [0, 21]."""
    occupations: tuple[OccupationName, ...] = ()
    """Those whom it concerns. Without either, it is everyone."""

    @property
    def is_of_a_trip(self) -> bool:
        """It is the same whoever makes the trip, and whatever else they do that day."""
        return self.day_cap is None and not self.ages and not self.occupations

    @model_validator(mode="after")
    def _is_of_a_trip_or_a_person(self) -> Self:
        if not self.is_of_a_trip and (self.line or self.hours):
            raise ValueError(
                "a day_cap, ages and occupations hold on every line and all day: leave out line and hours"
            )
        return self


class ParkingPrice(Local):
    one_of = ("price", "factor")
    price: Price | None = None
    """The new price of a stop."""
    factor: Price | None = None
    """Or a factor on the usual price."""


class FuelPrice(Change):
    factor: float = Field(ge=0, le=100)
    """On the cost of driving a kilometre."""
    hours: None = None


class Toll(Local):
    one_of = ("road", "near")
    price: Price
    """For each drive on the road, or into the area."""
    road: Name | None = None
    """A name, a number or an OSM way. Without it, the area."""


class SetWeather(Change):
    rain_mm: float | None = Field(None, ge=0, le=200)
    """In each hour."""
    temperature_c: float | None = Field(None, ge=-90, le=60)
    """In degrees Celsius."""

    @model_validator(mode="after")
    def _sets_something(self) -> Self:
        if self.rain_mm is None and self.temperature_c is None:
            raise ValueError("give rain_mm, temperature_c or both")
        return self


class Event(Change):
    name: Name
    """What to call it."""
    place: Name
    """A place, a stop, or lon,lat."""
    visitors: int = Field(ge=1, le=10_000_000)
    """Real people, of whom the sample has its share."""
    hours: Hours
    announced: Literal[True] = True


class News(Change):
    text: str = Field(min_length=1, max_length=300)
    """What people hear. A model reads it into situations."""
    share: Share = 1.0
    """Of people, who have heard it."""
    hours: None = None
    announced: Literal[True] = True


class InSituation(Change):
    name: Annotated[Name, AfterValidator(lambda name: re.sub(r"[\s-]+", "_", name.strip().lower()))]
    """One of those that `wayfolk evidence` lists, such as heavy_rain."""
    who: Group = "everyone"
    """Whom it concerns. `older` is 65 and over."""
    share: Share = 1.0
    """The share of them that it concerns."""
    strength: float = Field(1.0, ge=-10, le=10)
    """A power on the library's ratios: 2 is as if it happened twice over."""
    hours: None = None
    announced: Literal[True] = True

    @property
    def concerns_everyone(self) -> bool:
        return self.who == "everyone" and self.share == 1


KINDS: dict[str, type[Change]] = {
    "close_line": CloseLine,
    "close_stop": CloseStop,
    "headway": SetHeadway,
    "speed": Speed,
    "delay": Delay,
    "add_line": AddLine,
    "close_road": CloseRoad,
    "road_speed": RoadSpeed,
    "road_lanes": RoadLanes,
    "add_road": AddRoad,
    "cycle_route": CycleRoute,
    "development": Development,
    "close_place": ClosePlace,
    "fare": Fare,
    "parking_price": ParkingPrice,
    "fuel_price": FuelPrice,
    "toll": Toll,
    "weather": SetWeather,
    "event": Event,
    "news": News,
    "situation": InSituation,
}
TIMETABLED = (CloseLine, CloseStop, SetHeadway, Speed, Delay, AddLine)
"""The kinds that change where and when vehicles run."""
STREET_WORKS = (RoadSpeed, RoadLanes, CycleRoute, AddRoad)
"""Those that change the streets themselves."""


def as_change(given: Any) -> Change:
    if isinstance(given, Change):
        return given
    kind = str(given.get("kind", "")).lower() if isinstance(given, dict) else ""
    if kind not in KINDS:
        raise ExplainedError(f"There is no kind of change called {kind!r}. {suggest(kind, KINDS)}")
    try:
        return KINDS[kind].model_validate(given | {"kind": kind})
    except ValidationError as error:
        raise ExplainedError(f"In a change of kind {kind}: {explain(error, KINDS[kind])}") from None


AnyChange = Annotated[SerializeAsAny[Change], BeforeValidator(as_change)]


def read_scenario(path: Path) -> list[Change]:
    settings = read_toml(path, remedy="Give a TOML file of [[change]] tables.")
    require_known_format(settings.get("version"), path)
    if settings.pop("version", 1) != 1:
        raise InputError(f"{path} gives a version that there never was. Write version = 1.")
    changes = settings.pop("change", [])
    if settings or not isinstance(changes, list):
        raise InputError(
            f"{path} holds {next(iter(settings), '[change]')}, but a scenario holds only changes. "
            "Begin each with [[change]], and put other settings in the study file."
        )
    read = []
    for number, given in enumerate(changes, start=1):
        try:
            read.append(as_change(given))
        except ExplainedError as error:
            raise InputError(f"{path}, change {number}: {error}") from None
    return read
