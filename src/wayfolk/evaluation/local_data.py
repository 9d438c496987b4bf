"""Read what was observed in the study's own city: commutes, modes, lengths, boardings and counts."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from wayfolk.city.city import City
from wayfolk.city.land_use.zoning import Zoning
from wayfolk.core.arrays import Bools, Floats, Ints
from wayfolk.core.columns import Columns
from wayfolk.core.errors import InputError, suggest
from wayfolk.core.modes import Mode
from wayfolk.core.settings.calibration import EVERY
from wayfolk.core.settings.study import Study
from wayfolk.core.table import Table, read_columns
from wayfolk.core.text import Reading
from wayfolk.core.vocabulary import Activity
from wayfolk.evaluation.counts import Counts

EVERY_ZONE = -2

_COUNTED_AS = {
    **{it: it for it in Mode.labels()},
    **dict.fromkeys(("bus", "coach", "tram", "metro", "rail", "train", "ferry"), "transit"),
    "taxi": "car_passenger",
    "motorcycle": "car",
    "van": "car",
    "bike": "bicycle",
}
_NO_JOURNEY = "home|no_fixed_place|home_or_no_fixed_place|offshore|abroad|other|total"
_LENGTH = re.compile(r"km_(\d+(?:\.\d+)?)_(?:(\d+(?:\.\d+)?)|up|plus)")
_RESPONDENTS_OF_SHARES = 1000.0


@dataclass(frozen=True)
class Breakdown:
    """Journeys in classes, of mode or of length. A row is for one purpose and home zone, or for all."""

    of_commutes: bool
    classes: list[str]
    edges_m: Floats | None
    """Where each class of length begins."""
    purpose: list[str]
    zone: Ints
    counts: Floats
    """By row and class. They add up to the sample behind the row."""


@dataclass(frozen=True)
class LocalData:
    zoning: Zoning
    commutes: pl.DataFrame | None
    """origin and destination, as rows of the zoning, and count."""
    breakdowns: dict[str, Breakdown]
    trips_a_person: float | None
    boardings: pl.DataFrame | None
    """kind, which is line or stop; name, in lower case; and count."""
    counts: Counts | None
    held_out: tuple[str, ...]

    @classmethod
    def read(cls, study: Study, city: City, reading: Reading) -> Self:
        given, zoning = study.observed, Zoning.read(study.zone_files, city.streets, study.encoding)
        commutes = _read_commutes(given.commutes, zoning, reading) if given.commutes else None
        breakdowns = {
            name: _read_breakdown(path, name, zoning, reading)
            for name in ("commute_modes", "commute_lengths", "modes", "lengths")
            if (path := getattr(given, name))
        }
        boardings = _read_boardings(given.boardings, city, reading) if given.boardings else None

        counts = Counts.read(given.counts, city.streets, reading) if given.counts else None

        zones = zoning.table.filter(pl.col("share_on_map") > 0).sort("share_on_map", "zone_id")["zone_id"]
        counted = [] if boardings is None else boardings["name"].sort().to_list()
        sites = counts.table["name"].unique().sort().to_list() if counts else []
        if given.held_out == "half":
            held_out = (*zones[1::2], *counted[1::2], *sites[1::2])
        elif unknown := {*(held_out := tuple(map(str.lower, given.held_out)))} - {*zones, *counted, *sites}:
            raise InputError(
                f"observed.held_out names {min(unknown)!r:.80}, which is no home zone on the map, and no "
                f"counted line, stop or road. {suggest(min(unknown), [*zones, *counted, *sites])}"
            )
        return cls(
            zoning, commutes, breakdowns, given.trips_a_person, boardings, counts, tuple(sorted(held_out))
        )

    @property
    def share_on_map(self) -> Floats:
        """By zone, and then for no zone and for `EVERY_ZONE`, counting from the end."""
        return np.append(self.zoning.table["share_on_map"].to_numpy(), [1.0, 0.0])

    def among(self, names: tuple[str, ...] | list[str]) -> Bools:
        """Mark these zones, in the order of `share_on_map`."""
        return np.append(self.zoning.table["zone_id"].is_in(list(names)).to_numpy(), [False, False])


def _read_commutes(path: Path, zoning: Zoning, reading: Reading) -> pl.DataFrame:
    names = dict.fromkeys(("all", "commuters", "workers", "flow", "trips"), "count")
    names |= {"from": "origin", "home": "origin", "to": "destination", "work": "destination"}
    table = read_columns(path, Columns(["origin", "destination", "count"], synonyms=names), reading)
    origin, goal = (table.text(it, needed=True) for it in ("origin", "destination"))
    flows = pl.DataFrame({"origin": _zones(origin, zoning, path), "destination": zoning.rows_of(goal)})
    flows = flows.with_columns(table.number("count", 0, 1e9, needed=True))
    is_lost = ((flows["origin"] < 0) | (flows["destination"] < 0)) & ~goal.str.contains(
        f"(?i)^(?:{_NO_JOURNEY})$"
    )
    if lost := flows.filter(is_lost)["count"].sum():
        first = origin.zip_with(flows["origin"] < 0, goal).filter(is_lost)[0]
        reading.warn(
            path.name, f"{lost:,.0f} commuters of unknown zones, such as {first!r:.80}, were left out"
        )
    flows = flows.filter(pl.col("origin") >= 0, pl.col("destination") >= 0, pl.col("count") > 0)
    if not zoning.table["share_on_map"].gather(flows["origin"]).sum():
        raise InputError(
            f"No commuter of {path} lives in a zone on the map and works in a known one. Check the ids."
        )
    return flows.group_by("origin", "destination", maintain_order=True).sum()


def _zones(ids: pl.Series, zoning: Zoning, path: Path) -> Ints:
    if not len(zoning):
        raise InputError(f"{path} names zones, and the study has none. Give their file as observed.zones.")
    return zoning.rows_of(ids)


def _read_breakdown(path: Path, name: str, zoning: Zoning, reading: Reading) -> Breakdown:
    of_commutes, of_modes = name.startswith("commute"), name.endswith("modes")
    keys = ["zone_id", "respondents", *["purpose"] * (name == "modes")]
    wanted = re.compile(f"{'|'.join(_COUNTED_AS) if of_modes else _LENGTH.pattern}|{_NO_JOURNEY}")
    table = read_columns(path, Columns((), keys, wanted, {"zone": "zone_id"}), reading)
    classes, edges_m, counts = (_by_mode if of_modes else _by_length)(table)
    if not counts.any():
        example = (
            "walk, bicycle, car, car_passenger and transit" if of_modes else "km_0_2, km_2_5 and km_5_up"
        )
        raise InputError(f"{path} has no figures. Give a column for each class, such as {example}.")

    totals = counts.sum(axis=1, keepdims=True)
    are_shares = (totals <= 1.02).all() or ((totals > 60) & (totals <= 102)).all()
    sample = table.number("respondents", 1, 1e9).to_numpy()[:, None]
    sample = np.where(np.isnan(sample), _RESPONDENTS_OF_SHARES if are_shares else totals, sample)

    ids, zone = table.text("zone_id"), np.full(len(table), EVERY_ZONE)
    if len(rows := (ids.str.to_lowercase() != EVERY).fill_null(False).arg_true().to_numpy()):
        zone[rows] = _zones(ids.gather(rows), zoning, path)
    table.refuse(pl.Series(zone == -1), "zone_id", "No file of observed.zones has such a zone.")
    purpose = pl.Series("purpose", [EVERY] * len(table))
    if name == "modes":
        purpose = table.label("purpose", [EVERY, *Activity.labels()[1:]]).fill_null(EVERY)
    is_repeat = ~pl.DataFrame([purpose, pl.Series("zone", zone)]).to_struct().is_first_distinct()
    table.refuse(
        is_repeat, "zone_id", "An earlier row is for the same people. Add the two up, or name the zone."
    )
    kept = totals[:, 0] > 0
    counts = counts[kept] * sample[kept] / totals[kept]
    return Breakdown(of_commutes, classes, edges_m, purpose.filter(kept).to_list(), zone[kept], counts)


def _figures(table: Table, column: str) -> Floats:
    return table.number(column, 0, 1e12).fill_null(0).to_numpy()


def _by_mode(table: Table) -> tuple[list[str], None, Floats]:
    """A mode that the file lacks is unknown, and the others' shares are among themselves."""
    columns = [it for it in table.cells.columns if it in _COUNTED_AS]
    if "transit" in columns and (parts := [it for it in columns if _COUNTED_AS[it] == "transit" != it]):
        raise InputError(
            f"{table.path} has both transit and {parts[0]}, which would count twice. Remove one."
        )
    modes = [it for it in Mode.labels() if it in map(_COUNTED_AS.get, columns)]
    counts = np.zeros((len(table), len(modes)))
    for column in columns:
        counts[:, modes.index(_COUNTED_AS[column])] += _figures(table, column)
    if len(modes) == 1:
        raise InputError(f"{table.path} has only one mode, so no shares. Give the other modes' columns too.")
    return modes, None, counts


def _by_length(table: Table) -> tuple[list[str], Floats, Floats]:
    found = sorted(filter(None, map(_LENGTH.fullmatch, table.cells.columns)), key=lambda it: float(it[1]))
    starts, ends = [float(it[1]) for it in found], [float(it[2] or "inf") for it in found]
    if found and [*starts, np.inf] != [0, *ends]:
        raise InputError(
            f"The classes of {table.path} leave a gap or overlap. They must run from 0 upward, and the last "
            "must be open, as in km_0_2, km_2_5 and km_5_up."
        )
    classes = [f"{it[1]} to {it[2]} km" if it[2] else f"over {it[1]} km" for it in found]
    counts = np.array([_figures(table, it[0]) for it in found]).reshape(len(found), len(table)).T
    return classes, 1000 * np.array(starts), counts


def _read_boardings(path: Path, city: City, reading: Reading) -> pl.DataFrame:
    names = {"route_id": "line", "route": "line", "stop_id": "stop", "count": "boardings"}
    table = read_columns(path, Columns(["boardings"], ["line", "stop"], synonyms=names), reading)
    line, stop = table.text("line").str.to_lowercase(), table.text("stop").str.to_lowercase()
    table.refuse(line.is_null() == stop.is_null(), "line", "Give either a line or a stop in each row.")
    for column, given, known in (
        ("line", line, city.timetable.routes.select("route_id", "name")),
        ("stop", stop, city.timetable.stops.select("stop_id", "name")),
    ):
        every = pl.concat(known.get_columns()).drop_nulls().unique().sort()
        if (is_unknown := ~given.is_in(every.str.to_lowercase().implode())).any():
            table.refuse(
                is_unknown, column, f"The feeds have none such. {suggest(given.filter(is_unknown)[0], every)}"
            )
    found = pl.DataFrame(
        {
            "kind": np.where(line.is_null(), "stop", "line"),
            "name": line.fill_null(stop),
            "count": table.number("boardings", 0, 1e9, needed=True),
        }
    )
    if not found["count"].sum():
        raise InputError(f"{path} has no boardings. Give a row for each line or stop that was counted.")
    return found.group_by("kind", "name", maintain_order=True).sum()
