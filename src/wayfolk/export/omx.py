"""Trips and skims by mode and period, in the Open Matrix format."""

import datetime as dt
from collections.abc import Iterator, Sequence
from pathlib import Path

import h5py
import numpy as np

from wayfolk.core.arrays import Floats, best_within
from wayfolk.core.clock import HOUR_S, MINUTE_S
from wayfolk.core.errors import InputError
from wayfolk.core.files import writing
from wayfolk.core.modes import Mode
from wayfolk.core.progress import Progress
from wayfolk.core.table import write_table
from wayfolk.export.zones import ExportZones
from wayfolk.planning.journeys import Journeys
from wayfolk.routing.itineraries import Queries
from wayfolk.runs.run import Run

MOST_ZONES = 1500

_PERIODS = {"am": (7, 10, 8), "md": (10, 16, 13), "pm": (16, 19, 17), "ev": (19, 7, 20)}
"""The hours at which each begins and ends, and that at which its skims set off."""
_SKIMMED = (Mode.WALK, Mode.BICYCLE, Mode.CAR, Mode.TRANSIT)


def write_omx(
    run: Run,
    dates: Sequence[dt.date],
    path: Path,
    names: Path,
    zones: ExportZones,
    journeys: Journeys,
    progress: Progress,
) -> None:
    """Trips are those of a mean day. The zones are also listed in the table `names`."""
    if (count := zones.table.height) > MOST_ZONES:
        raise InputError(
            f"That makes {count:,} zones, and the limit is {MOST_ZONES:,}. Give a larger --cell-m."
        )
    trips = zones.trips_of(run, dates)
    cell, hour = (
        ((trips["origin"] - 1) * count + trips["destination"] - 1).to_numpy(),
        trips["depart_s"].to_numpy() // HOUR_S,
    )
    with writing(path) as scratch, h5py.File(scratch, "w") as file:
        file.attrs.update(OMX_VERSION=np.bytes_("0.2"), SHAPE=np.array([count, count], dtype=np.int32))
        file["lookup/zone"] = zones.table["zone"].to_numpy().astype(np.int32)
        file["lookup/outside"] = zones.table["outside"].to_numpy().astype(np.int32)

        def add(name: str, values: Floats) -> None:
            file.create_dataset(
                f"data/{name}", data=values.reshape(count, count), compression="gzip", compression_opts=1
            )

        for done, (period, (start, end, skimmed)) in enumerate(_PERIODS.items()):
            progress("Skimming", done, len(_PERIODS))
            for mode in Mode.labels():
                its = (trips["mode"] == mode).to_numpy() & ((hour - start) % 24 < (end - start) % 24)
                add(
                    f"trips_{mode}_{period}",
                    np.bincount(cell[its], minlength=count**2) * run.weight / len(dates),
                )
            for name, values in _skims(zones, journeys, skimmed * HOUR_S):
                add(f"{name}_{period}", values)
        progress("Skimming", len(_PERIODS), len(_PERIODS))
    write_table(names, zones.table)


def _skims(zones: ExportZones, journeys: Journeys, depart_s: int) -> Iterator[tuple[str, Floats]]:
    """They are between the zones' middles, and NaN where there is no way. The first wait counts."""
    lon, lat, is_outside = (zones.table[it].to_numpy() for it in ("lon", "lat", "outside"))
    origin, goal = (it.ravel() for it in np.indices((len(lon), len(lon))))
    for mode in _SKIMMED:
        queries = Queries.between((lon[origin], lat[origin]), (lon[goal], lat[goal]), depart_s, mode=mode)
        found = journeys.router.route(journeys.date, queries, is_outside[origin], is_outside[goal])
        found = found[best_within(found.options.query, -found.arrive_s)]
        for name, values in (
            ("minutes", (found.arrive_s - depart_s) / MINUTE_S),
            ("km", found.distance_m / 1000),
        ):
            matrix = np.full(len(origin), np.nan)
            matrix[found.options.query] = values
            yield f"{name}_{mode.label}", matrix
