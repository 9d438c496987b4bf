"""Write a study file in which every setting is explained, from the settings' own descriptions."""

import datetime as dt
import json
import os
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path

from wayfolk.core.settings.base import Settings
from wayfolk.core.settings.models import ToolServer
from wayfolk.core.settings.sections import Concession, Fact, Trouble
from wayfolk.core.settings.study import Study
from wayfolk.core.settings.traffic import Screenline

_EXAMPLES = {
    "verdicts": False,
    "population": 150_000,
    "zones": "zones.csv",
    "places": "places.csv",
    "calibration": "calibration.toml",
    **{
        it: f"{it}.csv"
        for it in ("commutes", "commute_modes", "commute_lengths", "lengths", "boardings", "counts")
    },
    "trips_a_person": 2.6,
    "personas": "example",
    "eqasim": "eqasim-output",
    "encoding": "windows-1250",
    "mode_shares": {"car": 0.55, "transit": 0.08},
    "panel": 1,
    "planted": "memories.csv",
    "carried": "earlier-run",
    "chroma": "embedded",
    "base_url": "http://localhost:8000/v1",
    "posts": "posts.csv",
    "templates": "templates",
    "calls": 10_000,
    "tokens": 5_000_000,
    "minutes": 60,
    "money": 5.0,
    "prompt_price": 0.15,
    "output_price": 0.6,
    "name": "cinema",
    "url": "http://localhost:9000/mcp",
    "token_variable": "CINEMA_TOKEN",
    "line": "30",
    "ages": [60, 120],
    "day_cap": 5.0,
    "points": [[-2.99, 51.55], [-2.99, 51.6]],
    "text": "It is raining heavily all day.",
}


def study_text(
    folder: Path,
    osm: Path,
    gtfs: Sequence[Path],
    start: dt.date,
    encoding: str | None = None,
    **settings: object,
) -> str:
    """Return a study file for `folder`. Settings that keep their default are commented out."""
    given = {
        "version": 1,
        "osm": _seen_from(folder, osm),
        "gtfs": [_seen_from(folder, feed) for feed in gtfs],
        "start": start,
        **({"encoding": encoding} if encoding else {}),
        **settings,
    }
    lines = [
        "# A Wayfolk study. Paths count from this file's folder. Remove a # to change a default.",
        *_section(Study, given, {}),
    ]
    for name, field in Study.model_fields.items():
        if isinstance(field.default, Settings):
            examples: dict[str, object] = {"url": "http://localhost:8080", "file": f"{name}.csv"}
            examples |= {"zones": f"{name}-zones.csv"} | (
                {"modes": "modes.csv"} if name == "observed" else {}
            )
            lines += [
                "",
                *_comment(type(field.default).__doc__),
                f"[{name}]",
                *_section(type(field.default), {}, examples),
            ]
    lists: dict[str, type[Settings]] = {
        "fact": Fact,
        "prior.concession": Concession,
        "world.trouble": Trouble,
        "roads.screenline": Screenline,
        "agent.server": ToolServer,
    }
    for name, kind in lists.items():
        lines += [
            "",
            *_comment(kind.__doc__),
            f"# [[{name}]]",
            *_section(
                kind, {}, {"from": start, "until": start} | ({"name": "river"} if kind is Screenline else {})
            ),
        ]
    lines += ["", "## A scenario's changes, each under [[change]], go here or in a file for --scenario."]
    return "\n".join(lines) + "\n"


def _section(
    settings: type[Settings], given: dict[str, object], examples: dict[str, object]
) -> Iterator[str]:
    for attribute, field in settings.model_fields.items():
        if field.description:
            name = field.alias or attribute
            value = (_EXAMPLES | examples | given).get(name, field.default)
            line = f"{name} = {as_toml(value)}"
            note = "  # An example." * (value != field.default)
            yield from ("", *_comment(field.description), line if name in given else f"# {line}{note}")


def _comment(text: str | None) -> list[str]:
    return textwrap.wrap(" ".join((text or "").split()), 100, initial_indent="## ", subsequent_indent="## ")


def as_toml(value: object) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(f'{name} = {as_toml(item)}' for name, item in value.items())} }}"
    return str(value) if isinstance(value, dt.date) else json.dumps(value, ensure_ascii=False)


def _seen_from(folder: Path, path: Path) -> str:
    try:
        return Path(os.path.relpath(path.resolve(), folder.resolve())).as_posix()
    except ValueError:  # It is on another drive.
        return path.resolve().as_posix()
