"""Fill in a page's template, with its styles, scripts and data inside it."""

import re
from functools import cache
from importlib import metadata, resources
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from wayfolk.core.clock import hhmm
from wayfolk.core.files import write_text
from wayfolk.report.basis import DECIDERS
from wayfolk.report.charts import MODE_COLOURS

_ASSETS = resources.files("wayfolk.report") / "assets"
_SCRIPTS = ("dom.js", "charts.js", "map_style.js", "map_details.js", "map_day.js", "map.js")
# Neither package is imported: Plotly is slow to, and the other would set up the whole program's logging.
_LIBRARIES = {
    "plotly.js": ("plotly", "plotly/package_data/plotly.min.js"),
    "maplibre.js": ("maplibre", "maplibre/srcjs/maplibre-gl.js"),
    "maplibre.css": ("maplibre", "maplibre/srcjs/maplibre-gl.css"),
}
_PAST_MIDNIGHT = re.compile(r"\b2[4-9](?=:[0-5]\d\b)")


def write_page(path: Path, template: str, **values: Any) -> None:
    write_text(path, templates().get_template(template).render(values))


@cache
def templates() -> jinja2.Environment:
    """Everything that goes in is escaped, as text or as JSON."""
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("wayfolk.report", "assets"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda it: on_the_clock(it) if type(it) is str else it,
    )
    pages.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "default": str, "allow_nan": False}
    pages.filters |= {"hhmm": hhmm, "as": format, "spaced": lambda label: label.replace("_", " ")}
    pages.globals |= {
        "asset": asset,
        "library": library,
        "shared_script": shared_script,
        "colours": MODE_COLOURS,
        "deciders": DECIDERS,
        "version": metadata.version("wayfolk"),
    }
    return pages


def on_the_clock(text: str) -> str:
    """A timetable writes one in the morning as 25:00, and nobody else does."""
    return _PAST_MIDNIGHT.sub(lambda hour: f"{int(hour[0]) - 24:02d}", text)


def shared_script() -> Markup:
    """Return the charts and the map, which the reports and the app both use."""
    return Markup("\n").join(map(asset, _SCRIPTS))


def asset(name: str) -> Markup:
    return Markup((_ASSETS / name).read_text("utf-8"))


def library(name: str) -> Markup:
    """Return a script or a style sheet from the installed package that carries it."""
    package, file = _LIBRARIES[name]
    text = Path(str(metadata.distribution(package).locate_file(file))).read_text("utf-8")
    return Markup(text.partition("//# sourceMappingURL=maplibre")[0])
