"""The one table of modes: how each moves, who may use it, what it costs and what it is called.

A figure that is given as a word is the setting of that name: of `[travel]` for `kmh`, or else of `[prior]`.
"""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple, Self

import numpy as np

from wayfolk.core.arrays import Floats
from wayfolk.core.vocabulary import Term


class Words(NamedTuple):
    verb: str
    past: str
    noun: str
    direction: str


@dataclass(frozen=True, kw_only=True)
class Row:
    network: Literal["walk", "bicycle", "car", "transit"]
    """The mode whose streets or timetable it uses, at that mode's pace."""
    kmh: str | float = math.nan
    """A steady speed. Only a mode with a network of its own has one."""
    top_kmh: float
    """No valid trip is faster."""
    crow_kmh: float
    """No trip on the map gains ground faster, as the crow flies."""
    door_to_door_m_per_s: float = 7.0
    """For guessing a distance that a survey leaves blank."""
    longest_minutes: float = math.inf
    """A longer trip is not offered."""
    vehicle: Literal["bicycle", "car"] | None = None
    """Only someone who has this may use the mode, and it must come home with them."""
    is_traffic: bool = False
    """It puts a car on the road, which adds to congestion and pays tolls."""
    time_weight: str | float = 1.0
    """A minute of it, in minutes of riding."""
    price_per_trip: str | float = 0.0
    price_per_km: str | float = 0.0
    rain_utility: str | float = 0.0
    words: Words
    phrase: str
    """What a model is asked to rate."""
    has_fans: bool = False
    """Some people love it, which is a fact about them."""
    matsim: str
    sumo: str | None = None
    """Without one, its trips are left out of the export."""
    colour: str


class Mode(Term):
    """How a trip or a tour is made. Arrays hold a mode's place in this list, so a new one goes last."""

    row: Row

    def __new__(cls, row: Row) -> Self:
        mode = int.__new__(cls, len(cls.__members__))
        mode._value_, mode.row = int(mode), row
        return mode

    WALK = Row(
        network="walk", kmh="walk_kmh", top_kmh=10, crow_kmh=10, door_to_door_m_per_s=1.1, longest_minutes=90,
        time_weight="walk_weight", rain_utility="rain_on_foot",
        words=Words("walk", "walked", "walking", "Walk"), phrase="walking", has_fans=True,
        matsim="walk", sumo="", colour="#009e73",
    )  # fmt: skip
    BICYCLE = Row(
        network="bicycle", kmh="bicycle_kmh", top_kmh=40, crow_kmh=40, door_to_door_m_per_s=3.3,
        longest_minutes=90, vehicle="bicycle", time_weight="cycle_weight", rain_utility="rain_on_bicycle",
        words=Words("cycle", "cycled", "cycling", "Cycle"), phrase="cycling", has_fans=True,
        matsim="bike", sumo="bicycle", colour="#56b4e9",
    )  # fmt: skip
    CAR = Row(
        network="car", top_kmh=180, crow_kmh=130, vehicle="car", is_traffic=True, price_per_km="fuel_per_km",
        words=Words("drive", "drove", "driving", "Drive"), phrase="driving", has_fans=True,
        matsim="car", sumo="car", colour="#d55e00",
    )  # fmt: skip
    CAR_PASSENGER = Row(
        network="car", top_kmh=180, crow_kmh=130,
        words=Words("get a lift", "got a lift for", "getting a lift", "Ride in a car"),
        phrase="getting a lift", matsim="ride", colour="#e69f00",
    )  # fmt: skip
    TRANSIT = Row(
        network="transit", top_kmh=350, crow_kmh=60, door_to_door_m_per_s=4.0, longest_minutes=150,
        price_per_trip="fare", words=Words("take public transport", "rode", "public transport", "Take"),
        phrase="taking the bus", has_fans=True, matsim="pt", sumo="public", colour="#0072b2",
    )  # fmt: skip

    @property
    def network(self) -> "Mode":
        return Mode[self.row.network.upper()]

    @classmethod
    def column(cls, name: str, settings: object = None) -> Floats:
        """Return a figure for each mode. `settings` is the section that holds those given as words."""
        figures = (getattr(mode.row, name) for mode in cls)
        return np.array([getattr(settings, it) if isinstance(it, str) else it for it in figures], dtype=float)


VEHICLE_MODES = [mode for mode in Mode if mode.row.vehicle]
TRAFFIC_MODES = [mode for mode in Mode if mode.row.is_traffic]
ROAD_MODES = [mode for mode in Mode if mode.network == Mode.CAR]

if TYPE_CHECKING:
    ModeName = str
else:
    ModeName = Literal[*Mode.labels()]
