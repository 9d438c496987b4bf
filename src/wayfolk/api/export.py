"""Export a run."""

import datetime as dt
from pathlib import Path

import numpy as np
import polars as pl

from wayfolk.core.errors import InputError, suggest
from wayfolk.core.modes import Mode
from wayfolk.core.progress import Progress, quiet
from wayfolk.core.settings.study import Study
from wayfolk.export import gama, geo, matsim_supply
from wayfolk.export.geopackage import write_geopackage
from wayfolk.export.matsim import write_matsim
from wayfolk.export.omx import write_omx
from wayfolk.export.sumo import write_sumo
from wayfolk.export.tables import write_diaries, write_od
from wayfolk.export.zones import ExportZones
from wayfolk.runs.run import Run, open_run
from wayfolk.simulation.travel_model import TravelModel

FORMATS = ("matsim", "sumo", "geojson", "geoparquet", "geopackage", "omx", "od", "diaries", "gama")


def export(
    run: Run | Path | str,
    to: str,
    out: Path | str,
    *,
    date: dt.date | None = None,
    crs: str | None = None,
    cell_m: float | None = None,
    base: Run | Path | str | None = None,
    progress: Progress = quiet,
) -> str:
    """Write a run in another format, and return a sentence on what was written. Nothing is overwritten.

    Without `date`, `od`, `omx`, `geopackage` and `diaries` are of every day, and the others of the first.
    `crs` is for `matsim`. `cell_m` makes squares in place of the study's zones. With a `base`, a `geopackage`
    is of the comparison. For `gama`, `run` may be a study file.
    """
    out, to = Path(out), to.lower()
    if to not in FORMATS:
        raise InputError(f"There is no format called {to!r}. {suggest(to, FORMATS)}")
    for flag, given, formats in (
        ("--crs", crs, ["matsim"]),
        ("--cell-m", cell_m, ["od", "omx", "geopackage"]),
        ("--base", base, ["geopackage"]),
    ):
        if given and to not in formats:
            raise InputError(f"{flag} is only for --to {' or '.join(formats)}. Leave it out.")
    if to == "gama":
        return _for_gama(run, out, date, progress)

    run = open_run(run)
    run.require_dates(*filter(None, [date]))
    day, days, files = date or run.dates[0], [date] if date else run.dates, _new_files(to, out)
    wrote = f"Wrote {', '.join(map(str, files))}"

    match to:
        case "matsim":
            city = TravelModel.of_run(run, progress).journeys(day, "real").city if files[2:] else None
            if city and not np.any(city.streets.open_to(Mode.CAR)):
                write_matsim(run, day, files[0], files[1], crs=crs, city=None)
                return f"Wrote {files[0]} and {files[1]} alone, since the map has no road for a network."
            return f"{wrote}, for {day}, in {write_matsim(run, day, files[0], files[1], crs=crs, city=city)}."
        case "omx":
            zones = ExportZones.of((prepared := TravelModel.of_run(run, progress)).town, cell_m=cell_m)
            write_omx(run, days, files[0], files[1], zones, prepared.journeys(day, "real"), progress)
        case "geopackage":
            if before := open_run(base) if base else None:
                before.require_dates(*days)
            zones = ExportZones.of(TravelModel.of_run(run, progress).town, cell_m=cell_m)
            write_geopackage(run, days, out, zones, before)
        case "sumo":
            prepared = TravelModel.of_run(run, progress)
            written, left = write_sumo(run, day, out, prepared.region, prepared.town.city.streets)
            return f"{wrote}: {written:,} trips on {day}. Left out: {left:,} lifts and trips off the map."
        case "od":
            own = _zones_of_places(run, progress) if run.study.zones and not cell_m else None
            write_od(run, days, out, own, cell_m=cell_m or 1000)
        case "diaries":
            write_diaries(run, days, out)
        case _:
            prepared, days = TravelModel.of_run(run, progress), [day]
            write = geo.write_geojson if to == "geojson" else geo.write_geoparquet
            write(
                out,
                geo.features_of(run, day, prepared.town.city.timetable, prepared.streets, prepared.region),
            )
    return f"{wrote}, for {days[0]}{f' to {days[-1]}' * (len(days) > 1)}."


def _for_gama(source: Run | Path | str, out: Path, date: dt.date | None, progress: Progress) -> str:
    if date:
        raise InputError("--to gama writes all of the study's dates. Leave out --date.")
    _new_files("gama", out)
    study = (
        Study.read(source)
        if not isinstance(source, Run) and Path(source).is_file()
        else open_run(source).study
    )
    prepared = TravelModel(study.without_a_model(), progress=progress)
    trips = gama.write_gama(out, prepared.town.city, prepared.dates)
    return (
        f"Wrote {out}: {trips:,} trips for {prepared.dates[0]} to {prepared.dates[-1]}, "
        f"which GAMA's clock has as the days from {gama.FIRST_DATE}."
    )


def _new_files(to: str, out: Path) -> list[Path]:
    if taken := [file for file in _files(to, out) if file.exists()]:
        raise InputError(f"{taken[0]} exists already, and is left alone. Move it, or give another --out.")
    return _files(to, out)


def _files(to: str, out: Path) -> list[Path]:
    if to == "matsim" and out.name.endswith((".xml", ".xml.gz")):
        return [out, out.with_name(out.name.replace(".xml", ".households.xml"))]
    if to == "omx":
        return [out, out.with_suffix(".zones.csv")]
    names = {
        "matsim": ("population.xml.gz", "households.xml.gz", *matsim_supply.FILES),
        "diaries": ("persons.csv", "trips.csv"),
        "gama": gama.FILES,
    }
    return [out / name for name in names[to]] if to in names else [out]


def _zones_of_places(run: Run, progress: Progress) -> pl.DataFrame:
    town = TravelModel.of_run(run, progress).town
    places = town.city.places.table.filter(pl.col("zone") >= 0)
    return places.select("place_id", zone=town.zones_table()["zone_id"].gather(places["zone"]))
