"""What is asked of OpenTripPlanner, and what it answers. The query is valid from release 2.7 to 2.9."""

import datetime as dt
from typing import Any

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from wayfolk.core.modes import Mode
from wayfolk.core.settings.sections import Travel, TripPlanner

Variables = dict[str, Any]

QUERY = """
query Plan(
  $origin: PlanLabeledLocationInput!, $destination: PlanLabeledLocationInput!, $dateTime: PlanDateTimeInput,
  $searchWindow: Duration, $modes: PlanModesInput, $preferences: PlanPreferencesInput,
  $first: Int, $after: String, $last: Int, $before: String
) {
  planConnection(
    origin: $origin, destination: $destination, dateTime: $dateTime,
    searchWindow: $searchWindow, modes: $modes, preferences: $preferences,
    first: $first, after: $after, last: $last, before: $before
  ) {
    routingErrors { code description }
    pageInfo { startCursor endCursor }
    edges { node { legs {
      distance
      start { scheduledTime }
      end { scheduledTime }
      from { stop { gtfsId } }
      to { stop { gtfsId } }
      trip { gtfsId }
    } } }
  }
}
"""
GRAPH_QUERY = "query Graph { feeds { feedId } serviceTimeRange { start end } }"
"""Enough to tell most graphs apart."""
_RESULTS = 20  # Many are one route at successive departures.
_ACCESS = {Mode.WALK: "WALK", Mode.BICYCLE: "BICYCLE_PARKING", Mode.CAR: "CAR_PARKING"}


class _Part(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, frozen=True, allow_inf_nan=False)


class Entity(_Part):
    gtfs_id: str

    @property
    def own_id(self) -> str:
        """The feed's own id, which may hold colons itself."""
        return self.gtfs_id.partition(":")[2]


class Place(_Part):
    stop: Entity | None


class Time(_Part):
    scheduled_time: AwareDatetime


class Leg(_Part):
    distance: float = Field(ge=0)
    start: Time
    end: Time
    origin: Place = Field(alias="from")
    to: Place
    trip: Entity | None

    @property
    def seconds(self) -> int:
        return max(round((self.end.scheduled_time - self.start.scheduled_time).total_seconds()), 0)


class Itinerary(_Part):
    legs: list[Leg] = Field(min_length=1)

    @property
    def has_a_ride(self) -> bool:
        return any(leg.trip for leg in self.legs)


class Edge(_Part):
    node: Itinerary


class PageInfo(_Part):
    start_cursor: str | None
    end_cursor: str | None


class RoutingError(_Part):
    code: str
    description: str


class Page(_Part):
    routing_errors: list[RoutingError]
    page_info: PageInfo
    edges: list[Edge | None] | None

    @property
    def itineraries(self) -> list[Itinerary]:
        return [edge.node for edge in self.edges or () if edge]


def variables_for(
    ends: tuple[float, float, float, float],
    moment: dt.datetime,
    *,
    arrive_by: bool,
    mode: Mode,
    access: Mode,
    travel: Travel,
    settings: TripPlanner,
) -> Variables:
    """`ends` are the longitude and latitude of the origin, and then of the destination."""
    origin, destination = (
        {"location": {"coordinate": {"longitude": round(lon, 6), "latitude": round(lat, 6)}}}
        for lon, lat in (ends[:2], ends[2:])
    )
    modes: Variables = {"direct": ["WALK"], "transit": {"access": [_ACCESS[access]]}}
    if mode != Mode.TRANSIT:
        modes = {"direct": [mode.network.name], "directOnly": True}
    elif access != Mode.WALK:
        modes = {"transit": modes["transit"], "transitOnly": True}
    return {
        "origin": origin,
        "destination": destination,
        "dateTime": {"latestArrival" if arrive_by else "earliestDeparture": moment.isoformat()},
        "searchWindow": f"PT{settings.window_minutes}M",
        "modes": modes,
        "preferences": {
            "street": {
                "walk": {"speed": travel.walk_kmh / 3.6},
                "bicycle": {"speed": travel.bicycle_kmh / 3.6},
            },
            "transit": {
                "transfer": {"maximumTransfers": travel.max_rides - 1, "slack": f"PT{travel.change_s}S"},
                "timetable": {"excludeRealTimeUpdates": True},
            },
        },
        "first": _RESULTS,
    }


def onward(variables: Variables, page: Page) -> Variables | None:
    """Return the request for the next page, which lies earlier for a search by arrival."""
    same = {name: it for name, it in variables.items() if name not in ("first", "after", "last", "before")}
    if "latestArrival" in variables["dateTime"]:
        return (
            same | {"last": _RESULTS, "before": cursor} if (cursor := page.page_info.start_cursor) else None
        )
    return same | {"first": _RESULTS, "after": cursor} if (cursor := page.page_info.end_cursor) else None
