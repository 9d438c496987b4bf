"""Single requests for every tool. Each call is made on the real city, and kept only if it works."""

import random
import tomllib
from collections.abc import Iterator
from dataclasses import replace
from importlib import resources
from itertools import cycle, islice
from typing import Any

import polars as pl

from wayfolk.core.clock import HOUR_S, MINUTE_S, hhmm
from wayfolk.core.vocabulary import Activity
from wayfolk.llm.forms import as_json
from wayfolk.minds.panel.environment import AgentEnvironment
from wayfolk.tools.snapshot import Snapshot
from wayfolk.tools.social import list_contacts
from wayfolk.training.examples import Example

_OUTINGS = (Activity.SHOPPING, Activity.DINING, Activity.LEISURE)
_TRIES = 10
"""A request is made up at random, so the place may be closed, or the person busy."""


def drills(environment: AgentEnvironment, city: Snapshot, count: int, seed: int) -> Iterator[Example]:
    every = tomllib.loads((resources.files("wayfolk.training") / "drills.toml").read_text("utf-8"))
    dice, people = random.Random(seed), city.people
    for tool in islice(cycle(tool["name"] for tool in environment.client.tools), count):
        for _ in range(_TRIES):
            person = dice.randrange(len(people))
            request, arguments = _filled(every[tool], _words(city, person, dice))
            session, call = environment.open(city, person), {"tool": tool, "arguments": arguments}
            if not (result := environment.answer(session, call)).startswith("Error"):
                prompt = replace(session.prompt, user=request, turns=((as_json(call), result),))
                yield Example.of(prompt, f"town {people.household[person]}")
                break


def _words(city: Snapshot, person: int, dice: random.Random) -> dict[str, Any]:
    activity, time_s = dice.choice(_OUTINGS), dice.randrange(8 * HOUR_S, 19 * HOUR_S, 5 * MINUTE_S)
    named = city.places.table.filter(pl.col("serves") & activity.bit != 0, pl.col("name").is_not_null())
    place = named["name"][dice.randrange(named.height)] if named.height else "home"
    home, minutes = city.spot("home", person + 1), dice.randrange(15, 61, 5)
    return {
        "activity": activity.label,
        "place": " ".join(place.split()),
        "time": hhmm(time_s),
        "later": hhmm(time_s + minutes * MINUTE_S),
        "minutes": minutes,
        "lon": round(home.lon, 4),
        "lat": round(home.lat, 4),
        "friend": next((contact.person_id for contact in list_contacts(city, person + 1).contacts), 0),
        "stars": dice.randint(1, 5),
    }


def _filled(part: Any, words: dict[str, Any]) -> Any:
    """A blank that stands alone keeps its word's type."""
    if isinstance(part, dict):
        return {name: _filled(item, words) for name, item in part.items()}
    if isinstance(part, list):
        return [_filled(item, words) for item in part]
    if not isinstance(part, str):
        return part
    return words[part[1:-1]] if part.startswith("{") and part[1:-1] in words else part.format(**words)
