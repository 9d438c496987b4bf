"""All that a user's programs and files may rest on, read from the code.

The reference is written from this, and the tests of the promises compare it with what was released.
"""

import asyncio
import inspect
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any, get_args

import typer
from pydantic.fields import FieldInfo

import wayfolk
from wayfolk.api.what_if import WhatIf
from wayfolk.app.routes import routes_of
from wayfolk.cli import app
from wayfolk.core.settings.base import Settings
from wayfolk.core.settings.changes import KINDS
from wayfolk.core.settings.models import SUITES
from wayfolk.evaluation.comparison import Comparison, Standing
from wayfolk.evaluation.evaluation import Evaluation
from wayfolk.evaluation.intervals import Difference
from wayfolk.people.population import People
from wayfolk.planning.choices import ChoiceSet, Offers
from wayfolk.planning.situation import Situation
from wayfolk.routing.itineraries import Itineraries, Legs, Options, Queries
from wayfolk.simulation.world import Departures, Observations
from wayfolk.tools.server import build_server

MEMBERS = {
    "Mind": ("weigh",),
    "Model": ("name", "compare", "write"),
    "Router": ("route",),
    "Run": ("study", "dates", "table", "scan", "summary"),
    "Study": ("read", "changed", "with_scenario"),
    "TravelModel": ("changed", "with_scenario"),
    "World": ("tick_s", "begin", "advance", "earliest_departure_s", "save", "restore"),
}
"""The public ones. These classes' other members serve Wayfolk's own packages."""

MOVED = {Standing: Comparison.__module__}
"""Each was released in that module, from which it can still be imported."""
RECORDS = (
    *(wayfolk.Prompt, wayfolk.Reply, Evaluation, Comparison, Difference, Standing),
    *(Queries, Itineraries, Options, Legs, Departures, Observations),
)
"""What public functions return, and what the protocols take and give."""

READABLE = {
    wayfolk.Mind: ("name",),
    wayfolk.Shifts: ("shift",),
    ChoiceSet: ("kind", "date", "person", "about", "offers", "labels"),
    Offers: ("choice", "prior", "minutes", "price", "distance_m"),
    Situation: ("date", "study", "people"),
    People: ("age", "licence", "cars", "has_bicycle"),
}
"""What a user's mind has, returns and is given. Only these attributes are public."""


def callables() -> Iterator[tuple[str, Any]]:
    """Yield each public function, error, method and property, and None for each attribute."""
    yield "TravelModel", wayfolk.TravelModel
    for kind, names in READABLE.items():
        has = {*dir(kind), *(name for base in kind.__mro__ for name in inspect.get_annotations(base))}
        yield from ((f"{kind.__name__}.{name}", None) for name in names if name in has)
    for name in wayfolk.__all__:
        if name in MEMBERS:
            yield from (
                (f"{name}.{it}", inspect.getattr_static(getattr(wayfolk, name), it)) for it in MEMBERS[name]
            )
        elif getattr(wayfolk, name) not in (*RECORDS, *READABLE):
            yield name, getattr(wayfolk, name)


def parameters_of(it: Any) -> list[inspect.Parameter] | None:
    """Return None for a property, and for an error that takes only its message."""
    it = vars(it).get("__init__") if isinstance(it, type) else getattr(it, "__func__", it)
    if not inspect.isfunction(it):
        return None
    return [one for one in inspect.signature(it).parameters.values() if one.name not in ("self", "cls")]


def commands(group: Any = None, path: str = "wayfolk") -> Iterator[tuple[str, Any]]:
    for name, command in (group or typer.main.get_command(app)).commands.items():
        yield from (
            commands(command, f"{path} {name}")
            if hasattr(command, "commands")
            else [(f"{path} {name}", command)]
        )


def sections(kind: Any = wayfolk.Study, path: str = "") -> Iterator[tuple[str, Any, dict[str, FieldInfo]]]:
    """Yield each table of a study file: its heading, its class, and its settings by name."""
    fields = {field.alias or name: field for name, field in kind.model_fields.items()}
    inner = {name: its for name, field in fields.items() if (its := _section_in(field.annotation))}
    yield path, kind, {name: field for name, field in fields.items() if name not in inner}
    for name, its in inner.items():
        if name != "change":
            yield from sections(its, f"{path}.{name}".lstrip("."))
    for name, change in KINDS.items() if not path else ():
        yield from sections(change, f"change.{name}")


def tools() -> list[Any]:
    WhatIf(None, None).add_to(server := build_server(SUITES, None, None))
    return asyncio.run(server.list_tools())


def routes() -> list[str]:
    """Return those of the app, which follow its token."""
    session = SimpleNamespace(folder=None, jobs=None, open=None)
    return [f"{verb} {it.path}" for it in routes_of(session) for verb in it.methods - {"HEAD"}]


def _section_in(kind: Any) -> type | None:
    if isinstance(kind, type) and issubclass(kind, Settings):
        return kind
    return next(filter(None, map(_section_in, get_args(kind))), None)
