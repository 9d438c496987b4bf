"""A MATSim population, version 6, and its households."""

import datetime as dt
from pathlib import Path

import polars as pl
import pyproj

from wayfolk.city.city import City
from wayfolk.core.errors import InputError
from wayfolk.core.modes import Mode
from wayfolk.export.markup import SCHEMAS, clock, write_xml
from wayfolk.export.matsim_supply import MatsimSupply
from wayfolk.runs.run import Run

_MODES = {mode.label: mode.row.matsim for mode in Mode}
_PERSON = """  <person id="{}">
    <attributes>
{}
    </attributes>
    <plan selected="yes">
{}
    </plan>
  </person>"""


def write_matsim(
    run: Run, date: dt.date, population: Path, households: Path, *, crs: str | None, city: City | None
) -> str:
    """Times are the planned ones, since MATSim adds its own delays. Return the CRS that was used.

    With a `city`, the rest of a scenario is written beside the population.
    """
    people = run.table("people")
    crs = _checked(crs) if crs else _utm_zone(*people.select(pl.col("home_lon", "home_lat").median()).row(0))
    project = pyproj.Transformer.from_crs("EPSG:4326", crs, always_xy=True).transform
    places = (
        run.scan("activities", date)
        .select("place_id", "lon", "lat", "outside")
        .unique("place_id")
        .sort("place_id")
        .collect()
    )
    links = places.select("place_id", link=pl.lit(None, pl.String))
    if city:
        (supply := MatsimSupply(city, run.study, date, places, project)).write(
            population.parent, crs, run.weight
        )
        links = supply.links_of_places
    described = people.select("person_id", attributes=_attributes())

    def persons(some: pl.Expr) -> pl.Series:
        modes = run.scan("trips", date).select("person_id", "seq", "mode")
        stays = (
            run.scan("activities", date)
            .filter(some)
            .join(modes, on=["person_id", "seq"], how="left", maintain_order="left")
            .join(links.lazy(), on="place_id", maintain_order="left")
            .collect()
        )
        x, y = project(stays["lon"].to_numpy(), stays["lat"].to_numpy())
        plans = stays.with_columns(x=x.round(1), y=y.round(1)).select("person_id", plan=_stay_and_leg())
        whole = (
            plans.group_by("person_id", maintain_order=True)
            .agg(pl.col("plan").str.join("\n"))
            .join(described, on="person_id", maintain_order="left")
        )
        return whole.select(pl.format(_PERSON, "person_id", "attributes", "plan")).to_series()

    about = (
        ("coordinateReferenceSystem", "String", crs),
        ("sampleSize", "Double", 1 / people["weight"][0]),
        ("date", "String", date),
    )
    head = "\n".join(
        [
            f'<!DOCTYPE population SYSTEM "{SCHEMAS}/population_v6.dtd">',
            "<population>\n  <attributes>",
            *(
                f'    <attribute name="{name}" class="java.lang.{kind}">{value}</attribute>'
                for name, kind, value in about
            ),
            "  </attributes>",
        ]
    )
    write_xml(population, head, map(persons, run.in_parts()), "</population>")

    members = people.group_by("household_id", maintain_order=True).agg(
        members=pl.format('<personId refId="{}"/>', "person_id").str.join("")
    )
    head = f'<households xmlns="{SCHEMAS}" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" '
    head += f'xsi:schemaLocation="{SCHEMAS} {SCHEMAS}/households_v1.0.xsd">'
    rows = members.select(
        pl.format('  <household id="{}"><members>{}</members></household>', "household_id", "members")
    )
    write_xml(households, head, rows, "</households>")
    return crs


def _attributes() -> pl.Expr:
    drivers = pl.col("licence").sum().over("household_id")
    car = (
        pl.when(~pl.col("has_car"))
        .then(pl.lit("never"))
        .when(pl.col("household_cars") < drivers)
        .then(pl.lit("sometimes"))
    )
    attributes = {
        "age": ("Integer", pl.col("age")),
        "sex": ("String", pl.col("sex").replace_strict({"female": "f", "male": "m"}, default=None)),
        "hasLicense": ("String", pl.when("licence").then(pl.lit("yes")).otherwise(pl.lit("no"))),
        "carAvail": ("String", car.otherwise(pl.lit("always"))),
        "bikeAvail": ("Boolean", pl.col("has_bicycle")),
        "employed": ("Boolean", pl.col("occupation").is_in(["full_time", "part_time"])),
        "householdId": ("String", pl.col("household_id")),
        "role": ("String", pl.col("role")),
    }
    lines = (
        pl.format(f'      <attribute name="{name}" class="java.lang.{kind}">{{}}</attribute>', value)
        for name, (kind, value) in attributes.items()
    )
    return pl.concat_str(lines, separator="\n", ignore_nulls=True)


def _stay_and_leg() -> pl.Expr:
    stay, end_s = '      <activity type="{}" x="{}" y="{}"{}', pl.col("planned_end_s")
    travel_s = (pl.col("planned_start_s").shift(-1) - end_s).clip(lower_bound=0)
    leaving = stay + ' end_time="{}"/>\n      <leg mode="{}" dep_time="{}" trav_time="{}"/>'
    mode = pl.col("mode").replace_strict(_MODES, default=None)
    where = "activity", "x", "y", pl.format(' link="{}"', "link").fill_null("")
    return pl.coalesce(
        pl.format(leaving, *where, clock(end_s), mode, clock(end_s), clock(travel_s)),
        pl.format(stay + "/>", *where),
    )


def _utm_zone(lon: float, lat: float) -> str:
    return f"EPSG:{(32601 if lat >= 0 else 32701) + int((lon + 180) // 6) % 60}"


def _checked(crs: str) -> str:
    try:
        system = pyproj.CRS(crs)
    except pyproj.exceptions.CRSError:
        system = None
    if not (system and system.is_projected and system.axis_info[0].unit_name == "metre" and system.to_epsg()):
        raise InputError(f"MATSim needs a CRS in metres, which {crs!r} is not. Give one such as EPSG:27700.")
    return f"EPSG:{system.to_epsg()}"
