"""The sections of a study that describe people and their world."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, NonNegativeInt

from wayfolk.core.settings.base import Dated, Settings, Share
from wayfolk.core.settings.models import Address
from wayfolk.core.vocabulary import Occupation


def _is_not_tiny(probability: float) -> float:
    if 0 < probability < 0.001:
        raise ValueError("must be 0, or at least 0.001")
    return probability


def _is_in_order(ages: tuple[int, int]) -> tuple[int, int]:
    if ages[0] > ages[1]:
        raise ValueError("give the youngest first")
    return ages


Ages = Annotated[tuple[NonNegativeInt, NonNegativeInt], AfterValidator(_is_in_order)]
if TYPE_CHECKING:
    OccupationName = str
else:
    OccupationName = Literal[*Occupation.labels()]
one_or_more = BeforeValidator(lambda given: [given] if isinstance(given, str | Path) else given)
Redraw = Annotated[Share, AfterValidator(_is_not_tiny)]
Amount = Annotated[float, Field(ge=0, le=1000)]
RecallWeights = Annotated[
    dict[Literal["meaning", "wording", "recency", "time", "place"], Amount], Field(min_length=1)
]


class Travel(Settings):
    """How fast people move, and how far they will go to a stop."""

    walk_kmh: float = Field(4.8, ge=1, le=10)
    """Walking speed."""
    bicycle_kmh: float = Field(15.0, ge=5, le=40)
    """Cycling speed."""
    max_walk_minutes: float = Field(20.0, ge=1, le=40)
    """The longest walk to or from a stop."""
    max_transfer_minutes: float = Field(10.0, ge=0, le=40)
    """The longest walk between two stops."""
    change_s: int = Field(0, ge=0, le=1800)
    """Time allowed for every change of vehicle, on top of the walk."""
    parking_s: int = Field(90, ge=0, le=1800)
    """Time to get a car out and to park it, added to every drive."""
    max_rides: int = Field(8, ge=1, le=12)
    """The most vehicles in one itinerary."""


class TripPlanner(Settings):
    """An OpenTripPlanner server, built from the same map and feeds, in place of the built-in router."""

    url: Address | None = None
    """Where it listens."""
    modes: tuple[Literal["transit", "walk", "bicycle", "car"], ...] = Field(("transit",), min_length=1)
    """Those that it is asked about. The built-in router has the rest."""
    window_minutes: int = Field(60, ge=1, le=1440)
    """The span of departures in one search."""
    pages: int = Field(3, ge=1, le=20)
    """The most searches for one trip, while it finds no ride."""
    slots: int = Field(8, ge=1, le=256)
    """How many requests it has at a time."""
    timeout_s: float = Field(60.0, gt=0, le=3600)
    """How long it may take over one."""


class Concession(Settings):
    """People who pay less than the full fare."""

    ages: Ages | None = None
    """The youngest and the oldest of them, such as [60, 120]."""
    occupations: tuple[OccupationName, ...] = ()
    """Their occupations. With `ages`, they must fit both."""
    factor: Share = 0.0
    """The share of the full fare that they pay."""


class Prior(Settings):
    """What time and money are worth when choosing a mode or a route."""

    utility_per_minute: float = Field(-0.0175, ge=-1, le=0)
    """Utility of a minute in a vehicle."""
    walk_weight: Amount = 2.0
    """A minute of walking, in minutes of riding."""
    cycle_weight: Amount = 4.0
    """A minute of cycling, in minutes of riding."""
    wait_weight: Amount = 2.0
    """A minute of waiting, in minutes of riding."""
    change_minutes: Amount = 10.0
    """A change of vehicle, in minutes of riding."""
    value_of_time: float = Field(10.0, gt=0)
    """Money that an hour of riding is worth, in the currency of the prices below."""
    fare: float = Field(1.8, ge=0)
    """Price of a transit trip, with its changes."""
    feed_fares: bool = True
    """Use the feeds' own fares where they have any, unless `fare` is changed."""
    day_cap: float | None = Field(None, ge=0)
    """The most that anyone pays for transit in a day."""
    fuel_per_km: float = Field(0.12, ge=0)
    """Cost of driving a kilometre."""
    parking_price: float = Field(0.5, ge=0)
    """Price of parking, for each stop away from home."""
    delay_weight: Amount = 3.0
    """A minute of delay that a line is known for, in minutes of riding."""
    crowding_weight: Amount = 1.0
    """What a minute in a full vehicle costs on top, in minutes of riding."""
    rain_on_foot: float = Field(-0.4, ge=-10, le=10)
    """Utility of walking on a wet day, under `rules`, in place of the evidence. It counts if changed."""
    rain_on_bicycle: float = Field(-1.0, ge=-10, le=10)
    """The same for cycling. Changing either brings in both."""
    route_scale: float = Field(0.15, gt=0, le=1)
    """Noise in the choice of route, against that in the choice of mode."""
    place_scale: float = Field(0.3, gt=0, le=1)
    """The same for the choice of place. It counts where a scenario changes the time or the fuel of drives."""
    concessions: tuple[Concession, ...] = Field((), alias="concession", max_length=20)


class Noise(Settings):
    """The probability that a person's random taste for an option is drawn again on any one day."""

    duty: Redraw = 0.01
    """For going to work or school. Each day of the week has a draw of its own."""
    outline: Redraw = 0.7
    """For what else the day holds."""
    place: Redraw = 0.3
    """For how far to go, to places other than home, work and school."""
    mode: Redraw = 0.05
    """For the mode of a tour."""
    route: Redraw = 0.05
    """For the route of a trip."""


class Outside(Settings):
    """The world beyond the map's edge: the towns that the feeds and the roads lead to."""

    attraction: float = Field(1.0, ge=0, le=100)
    """A factor on the pull of the towns that are assumed beyond the map. 0 keeps people on the map."""
    zones: Path | None = None
    """Zones beyond the map, with `population` and `jobs`. They draw people, and send commuters in."""
    commuters: float = Field(0.0, ge=0, le=10)
    """People who come in to work, for each of `people`. They come on top, in place of those from `zones`."""
    visitors: float = Field(0.0, ge=0, le=10)
    """People who come in to shop, see someone or the like, for each of `people`."""
    tourists: float = Field(0.0, ge=0, le=10)
    """People who come in to see the sights, for each of `people`."""


class Observed(Settings):
    """What was counted in this city. `wayfolk calibrate` fits to it, and runs are scored against it."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    zones: Annotated[tuple[Path, ...], one_or_more] = ()
    """Files of the zones that the data names. Without them, the study's own zones, on the map and beyond."""
    commutes: Path | None = None
    """A table of commuters between zones, with origin, destination and count."""
    commute_modes: Path | None = None
    """A table of commuters with a column for each mode, and a row for each home zone or one for all."""
    commute_lengths: Path | None = None
    """The same by the straight line from home to work, with columns such as km_0_2 and km_60_up."""
    modes: Path | None = None
    """A table of residents' trips on a weekday, with a column for each mode, and rows by purpose or zone."""
    lengths: Path | None = None
    """A table of those trips by the distance travelled, with columns such as km_0_2."""
    trips_a_person: float | None = Field(None, gt=0, le=20)
    """On a weekday, counting those who stay at home."""
    boardings: Path | None = None
    """A table of a weekday's boardings, by line or by stop."""
    counts: Path | None = None
    """A table of traffic counts, with lon, lat and vehicles."""
    held_out: Literal["half"] | tuple[str, ...] = ()
    """Home zones, lines, stops and counts to keep out of the fit, as a test of it. `half` is every second."""

    @property
    def given(self) -> list[str]:
        return [name for name, value in self if value and name not in ("zones", "held_out")]


def is_personal(text: str) -> bool:
    """A fact about a person calls them Sam. Any other is news."""
    return bool(re.search(r"\bSam\b", text))


class Fact(Dated):
    """Something that people know and the survey does not. Only a model can act on it."""

    text: str = Field(min_length=1, max_length=300)
    """One short sentence. Write the person as Sam: "Sam has a fever." """
    share: Share = 1.0
    """The share of people that it holds for."""


class Evidence(Settings):
    """The observed responses that size those to weather, holidays and news."""

    built_in: bool = True
    """Use the library that `wayfolk evidence` lists."""
    file: Path | None = None
    """A table of your own, with situation, outcome and ratio. Its rows override the library's."""
    end: Literal["low", "middle", "high"] = "middle"
    """Take the ratios from this end of their spread between places."""


class Trouble(Dated):
    """A line whose delays are larger for a time."""

    line: str
    """A route_id or short name."""
    factor: float = Field(10.0, ge=0, le=100)
    """How many times larger they are."""


class Conditions(Settings):
    """How the built-in world departs from the timetable. With the first four off, it keeps to it exactly."""

    delays: float = Field(1.0, ge=0, le=20)
    """The size of the delays of vehicles and cars, against the usual."""
    cancellations: Share = 0.005
    """The share of runs that do not come."""
    capacity: bool = True
    """Vehicles fill up with the real people whom the sample stands for."""
    congestion: bool = True
    """Traffic delays cars and buses. Without it, drives meet only the usual peaks."""
    weather: Literal["none", "generated"] | str = "none"
    """`none`, `generated`, or a CSV file with time, rain_mm and temperature_c."""
    holidays: Literal["auto", "none"] | str = Field("auto", pattern=r"^(auto|none|[A-Za-z]{2}(-.{1,30})?)$")
    """Whose public holidays hold: a code such as GB or GB-WLS, `none`, or `auto` by the feeds' time zone."""
    troubles: tuple[Trouble, ...] = Field((), alias="trouble")


class Learning(Settings):
    """What people remember, and what they do with it."""

    experience: bool = True
    """Everyone remembers what lines and places were like, and which choices went well."""
    forgetting: float = Field(0.05, ge=0.001, le=1)
    """The share of that which fades in a day."""
    familiarity: float = Field(2.0, ge=0, le=10)
    """Utility of a mode or route that has always gone well between the same places."""
    habits: bool = True
    """Someone who was content with a mode or route keeps it without choosing, until they are surprised."""
    departure_adjustment: Share = 0.8
    """The share of today's lateness by which people leave earlier next time."""
    departure_relaxation: Share = 0.05
    """The share of that head start which they give up after each arrival on time."""
    long_term: bool = True
    """The panel reflects at night, and keeps memories in words for longer than a day."""
    generalise_every: int = Field(7, ge=0)
    """Days between the panel's generalisations, or 0 for none."""
    most_memories: int = Field(200, ge=1, le=100_000)
    """How many memories a panel member keeps."""
    recall: Literal["transport", "activity"] | RecallWeights = "transport"
    """Which paper's formula ranks memories. Or weights for meaning, wording, recency, time and place."""
    planted: Path | None = None
    """A CSV file of memories that the panel starts with."""
    carried: Path | None = None
    """An earlier run of the same people, whose memories and experience they start with."""
    chroma: Literal["embedded"] | Address | None = None
    """Keep the panel's memories in Chroma: `embedded` in the run's folder, or at a server's address."""
