"""A behaviour profile: what a survey says about households and their days, in aggregates only."""

import json
from functools import lru_cache
from importlib import resources
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from wayfolk.core.clock import DayType
from wayfolk.core.errors import InputError, require_known_format, suggest
from wayfolk.core.faults import remedy_for
from wayfolk.core.files import read_bytes, write_text
from wayfolk.core.problems import Problems
from wayfolk.core.settings.study import SHIPPED_PROFILES
from wayfolk.core.text import decode
from wayfolk.people.classes import DISTANCES_M
from wayfolk.people.distributions import Quantiles, Shares
from wayfolk.people.survey.aggregates import Observed

_LENDERS = {"weekday": "montpellier", "weekend": "us"}


Odds = tuple[list[int], list[float]]
"""The edges between bands of seconds, and the log-odds of each band."""

_MOST_BYTES = 50_000_000
_BANDS = len(DISTANCES_M.edges)


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Households(_Part):
    """Each comment gives a table's context, and then what it tells."""

    kinds: Shares  # -> life stage of the oldest, adults, children
    members: Shares  # role, life stage, family, company -> age band, occupation
    sex: Shares  # occupation -> sex
    licence: Shares  # age band, occupation -> yes or no
    cars: Shares  # licence holders, life stage -> the household's cars


class DayProfile(_Part):
    """One type of day: weekday or weekend."""

    duty: Shares  # occupation -> work, education or none
    extras: Shares  # duty, occupation -> what else the day holds
    chains: Shares  # duty, extras, occupation -> the activities in order, or "rare"
    rare_stops: Shares  # duty, extras, occupation -> the number of stops in a rare chain
    rare_steps: Shares  # activity, duty, duties so far -> the next activity in a rare chain, or "end"
    start_s: (
        Quantiles  # activity, what went before, outlook, occupation -> start of an anchor or a later tour
    )
    end_s: Quantiles  # activity, outlook, start hour, occupation, stops to come -> end of a shift
    duration_s: Quantiles  # activity, outlook, start hour, occupation -> duration of any other stay
    distance_m: Shares  # purpose, occupation -> band of the distance to the place
    modes: Shares  # band of a trip's length, kind of traveller -> its mode
    timing_odds: dict[str, Odds] = {}  # activity, start or end or duration -> how drafts of times are weighed
    bands_begin_m: list[int] = Field(list(DISTANCES_M.edges), min_length=_BANDS, max_length=_BANDS)
    """Where the bands of distance truly begin, if respondents gave 800 m as 1 km."""
    nights: Shares = Shares({})  # the last stop's activity, part of the day -> home, or away all night
    wakes: Shares = Shares({})  # occupation -> the activity at 04:00
    leaves_s: Quantiles = Quantiles({})  # that activity -> the first departure, if it is not home


class Profile(_Part):
    version: Literal[1, 2] = 2
    """The first had no nights away from home."""
    name: str
    credit: str
    respondents: int
    notes: list[str]
    """What the survey lacked, and what was done about it."""
    households: Households
    days: dict[DayType, DayProfile] = Field(min_length=1)
    observed: dict[DayType, Observed] = {}
    """What a run can be scored against without the survey itself."""

    def write(self, path: Path) -> None:
        write_text(path, _lay_out(self.model_dump(mode="json")) + "\n")

    def covering(self, day_types: set[DayType], problems: Problems) -> Self:
        """Return the profile with any of these day types that it lacks borrowed from a shipped one."""
        days = dict(self.days)
        for day_type in sorted(day_types - days.keys()):
            lender = load_profile(_LENDERS[day_type])
            days[day_type] = lender.days[day_type]
            problems.add(f"profile {self.name}", f"has no {day_type}s, so they follow: {lender.credit}")
        return self.model_copy(update={"days": days})


def profile_bytes(name: str) -> bytes:
    """Return the file of a shipped profile, given its name, or of any other, given its path."""
    if name.lower() in SHIPPED_PROFILES:
        return (resources.files("wayfolk.people") / "profiles" / f"{name.lower()}.json").read_bytes()
    if not Path(name).is_file():
        raise InputError(
            f"There is no profile {name!r}. {suggest(Path(name).name, SHIPPED_PROFILES)} "
            "Or give a file from `wayfolk fit`."
        )
    return read_bytes(Path(name), _MOST_BYTES)


def load_profile(name: str) -> Profile:
    return _parse(profile_bytes(name), name)


@lru_cache(4)
def _parse(content: bytes, name: str) -> Profile:
    try:
        return Profile.model_validate_json(decode(content, file=name))
    except ValidationError as error:
        fault = min(error.errors(), key=lambda fault: fault["loc"] != ("version",))
        if fault["loc"] == ("version",):
            require_known_format(fault["input"], name, newest=2)
        where = ".".join(map(str, fault["loc"])) or "the file"
        raise InputError(
            f"{name} is not a profile at {where}. {remedy_for(fault)} Make one with `wayfolk fit`."
        ) from None


def _lay_out(value: object, indent: str = "") -> str:
    """Write JSON with one context a line, so that a profile can be read and compared."""
    if (
        not isinstance(value, dict)
        or "exact" in value
        or all(
            isinstance(item, list) and len(item) == 2 and not isinstance(item[0], list)
            for item in value.values()
        )
    ):
        return json.dumps(value, ensure_ascii=False)
    items = (f"{indent} {json.dumps(key)}: {_lay_out(item, indent + ' ')}" for key, item in value.items())
    return "{\n" + ",\n".join(items) + f"\n{indent}}}"
