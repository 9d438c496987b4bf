"""What tags say about a place: what people do there, how many it draws, and when it is likely open.

The sizes and hours are Wayfolk's own rough assumptions. They only weigh places against one another.
"""

from collections.abc import Mapping
from typing import NamedTuple

from wayfolk.core.vocabulary import Activity


class Category(NamedTuple):
    name: str
    serves: int
    """The activities that it hosts, as a bit mask."""
    draw: float
    """Visitors, against a small shop's 1."""
    jobs: float
    floor_m2: float
    """That of a place with so many visitors and jobs. 0 where its buildings say nothing of its size."""
    hours: str
    """Assumed where the map gives none."""


ALWAYS = "24/7"
_SHOP_HOURS = "Mo-Sa 08:30-19:00; Su 10:00-16:00"
_LONG_HOURS = "07:00-22:00"
_OFFICE_HOURS = "Mo-Fr 08:30-18:30; Sa 09:00-13:00"
_MEAL_HOURS = "11:00-23:30"
_NIGHT_HOURS = "11:00-01:00"
_SIGHT_HOURS = "09:30-18:00"

_SHOPPING, _DINING, _LEISURE = Activity.SHOPPING.bit, Activity.DINING.bit, Activity.LEISURE.bit
_SERVICES = Activity.SERVICES.bit | Activity.OTHER.bit
_TOURISM, _ESCORT, _EDUCATION = Activity.TOURISM.bit, Activity.ESCORT.bit, Activity.EDUCATION.bit

_SIGHTS = "museum gallery zoo aquarium theme_park attraction"
_PERSONAL_SERVICES = "hairdresser beauty car_repair laundry dry_cleaning optician"

# Key, values (* for any other), activities, draw, jobs, floor, hours. The first key that matches decides.
_RULES = (
    ("amenity", "school", _EDUCATION | _ESCORT, 10, 50, 3000, ALWAYS),
    ("amenity", "college university", _EDUCATION, 10, 100, 4000, ALWAYS),
    ("amenity", "kindergarten childcare", _ESCORT, 3, 10, 300, ALWAYS),
    ("amenity", "restaurant food_court", _DINING, 2, 8, 150, _MEAL_HOURS),
    ("amenity", "fast_food", _DINING, 1.5, 5, 80, _MEAL_HOURS),
    ("amenity", "cafe ice_cream", _DINING, 1, 4, 80, "07:30-19:00"),
    ("amenity", "pub bar biergarten", _DINING | _LEISURE, 1.5, 6, 200, _NIGHT_HOURS),
    ("amenity", "nightclub casino", _LEISURE, 2, 10, 400, "20:00-03:00"),
    ("amenity", "cinema theatre arts_centre events_venue", _LEISURE, 5, 15, 1500, _MEAL_HOURS),
    ("amenity", "community_centre social_centre", _LEISURE | Activity.OTHER.bit, 2, 4, 400, _LONG_HOURS),
    ("amenity", "library", _LEISURE | _SERVICES, 2, 8, 500, _OFFICE_HOURS),
    ("amenity", "place_of_worship", _LEISURE | Activity.OTHER.bit, 1, 1, 400, _LONG_HOURS),
    ("amenity", "marketplace", _SHOPPING, 5, 20, 0, "Mo-Sa 07:00-17:00"),
    ("amenity", "fuel", _SHOPPING, 1, 4, 0, "06:00-23:00"),
    ("amenity", "hospital", _SERVICES | _ESCORT, 8, 500, 10_000, ALWAYS),
    ("amenity", "doctors clinic dentist veterinary", _SERVICES | _ESCORT, 2, 10, 250, _OFFICE_HOURS),
    ("amenity", "pharmacy bank post_office", _SERVICES, 1.5, 6, 120, _OFFICE_HOURS),
    ("amenity", "townhall courthouse police", _SERVICES, 2, 80, 1500, _OFFICE_HOURS),
    ("amenity", "fire_station social_facility nursing_home prison", 0, 0, 25, 1000, ALWAYS),
    ("shop", "vacant no", 0, 0, 0, 0, ALWAYS),
    ("shop", "supermarket", _SHOPPING, 15, 50, 1200, _LONG_HOURS),
    ("shop", "mall department_store", _SHOPPING, 15, 80, 3000, _SHOP_HOURS),
    ("shop", "convenience bakery newsagent kiosk", _SHOPPING, 2, 4, 120, _LONG_HOURS),
    ("shop", _PERSONAL_SERVICES, _SERVICES, 1, 4, 100, _OFFICE_HOURS),
    ("shop", "*", _SHOPPING, 1, 5, 150, _SHOP_HOURS),
    ("leisure", "park nature_reserve", _LEISURE | _TOURISM, 4, 0, 0, ALWAYS),
    ("leisure", "playground dog_park", _LEISURE, 0.5, 0, 0, _LONG_HOURS),
    ("leisure", "pitch", _LEISURE, 0.3, 0, 0, _LONG_HOURS),
    ("leisure", "sports_centre fitness_centre stadium", _LEISURE | _ESCORT, 4, 12, 1200, "06:30-22:30"),
    ("leisure", "golf_course ice_rink bowling_alley water_park dance", _LEISURE, 2, 8, 0, _LONG_HOURS),
    ("tourism", _SIGHTS, _TOURISM | _LEISURE, 3, 10, 0, _SIGHT_HOURS),
    ("tourism", "viewpoint", _TOURISM, 1, 0, 0, ALWAYS),
    ("tourism", "hotel hostel guest_house motel", 0, 0, 15, 1500, ALWAYS),
    ("historic", "castle monument ruins archaeological_site", _TOURISM, 2, 0, 0, _SIGHT_HOURS),
    ("railway", "station", _ESCORT, 5, 10, 0, ALWAYS),
    ("healthcare", "*", _SERVICES, 1, 6, 150, _OFFICE_HOURS),
    ("office", "*", 0, 0, 20, 300, ALWAYS),
    ("craft", "*", 0, 0, 5, 200, ALWAYS),
)
_BY_TAG = {(key, value): Category(value, *its) for key, values, *its in _RULES for value in values.split()}  # type: ignore[arg-type]

PLACE_KEYS = tuple(dict.fromkeys(key for key, *_ in _RULES))
HOME = Category("home", Activity.HOME.bit | Activity.VISIT.bit, 1, 0, 100, ALWAYS)
WORKPLACE = Category("workplace", Activity.WORK.bit, 0, 20, 1600, ALWAYS)

HOME_STOREYS = {"apartments": 4.0, "dormitory": 4.0, "bungalow": 1.0, "static_caravan": 1.0} | dict.fromkeys(
    ("house", "residential", "detached", "semidetached_house", "terrace", "farm"), 2.0
)
"""Buildings that people live in, with the storeys assumed where the map gives none."""

WORKPLACE_FLOOR_M2 = (
    dict.fromkeys(("office", "government", "civic", "public", "hospital"), 300.0)
    | {"commercial": 500.0, "retail": 600.0, "supermarket": 600.0}
    | dict.fromkeys(("industrial", "manufacture", "factory", "school", "university", "college"), 900.0)
    | {"warehouse": 1600.0, "hotel": 2000.0}
)
"""Buildings that people work in, with the floor that holds the jobs of a `WORKPLACE`."""
TALL = {"office": 3.0, "government": 3.0, "townhall": 3.0, "hospital": 3.0, "hotel": 3.0} | dict.fromkeys(
    ("commercial", "civic", "public", "courthouse", "police", "university", "college"), 2.0
)
"""Storeys, by a building's use or a place's category, where the map gives none. Others have one."""

LAND_USES = {it: it for it in ("industrial", "commercial", "retail")} | {
    "port": "warehouse",
    "railway": "warehouse",
    **dict.fromkeys(("farmyard", "allotments", "cemetery", "garages", "greenhouse_horticulture"), "shed"),
}
"""The use of a building that the map only calls a building, by that of its land."""
EMPTY_BUILDING = "amenity=(?:parking|shelter|toilets)|power=|man_made=(?:storage_tank|silo|gasometer)"
"""Matches the tags of one in which hardly anybody lives or works."""


def place_category(tags: Mapping[str, str]) -> Category | None:
    """Return the kind of place that these tags describe, or None if nobody would go there."""
    for key in PLACE_KEYS:
        if (value := tags.get(key)) and (rule := _BY_TAG.get((key, value)) or _BY_TAG.get((key, "*"))):
            name = key if key in ("office", "craft") or value == "yes" else value
            serves = 0 if tags.get("access") in ("private", "no") else rule.serves
            serves |= Activity.WORK.bit if rule.jobs else 0
            return rule._replace(name=name, serves=serves) if serves else None
    return None
