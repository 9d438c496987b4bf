"""A calibration, with the zones, lines and stops that it names found in the city."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from wayfolk.city.city import City
from wayfolk.city.land_use.places import Places
from wayfolk.city.land_use.zoning import Zoning
from wayfolk.city.transit.timetable import Timetable
from wayfolk.core.arrays import Floats, Ints
from wayfolk.core.errors import InputError, suggest
from wayfolk.core.modes import Mode
from wayfolk.core.settings.calibration import EVERY, Calibration
from wayfolk.core.settings.study import Study
from wayfolk.core.vocabulary import Activity
from wayfolk.people.commuting import Commuting
from wayfolk.people.reach import Reach


@dataclass(frozen=True)
class LocalTastes:
    """Without a calibration, they change nothing."""

    calibration: Calibration
    zone: Ints
    """By place: a row of the next two, whose last is for places in no zone."""
    workplaces: Floats
    modes: Floats
    """By zone, a tour's main activity and mode."""

    @classmethod
    def of(cls, study: Study, city: City, places: Places) -> Self:
        calibration = Calibration.read(study.calibration) if study.calibration else Calibration()
        zoning = Zoning.read(study.zone_files if calibration.zones else [], city.streets, study.encoding)
        ids = zoning.table["zone_id"].to_list()
        if unknown := sorted(calibration.zones - set(ids)):
            raise InputError(
                f"{study.calibration} names the zone {unknown[0]!r:.80}, which the study lacks. "
                "Give the zones that it was made with, as observed.zones."
            )
        modes = np.zeros((len(ids) + 1, len(Activity), len(Mode)))
        for purpose, its in calibration.modes.items():
            if purpose not in (known := [EVERY, *Activity.labels()]):
                raise InputError(
                    f"{study.calibration} has modes for {purpose!r:.80}. {suggest(purpose, known)}"
                )
            activities = slice(None) if purpose == EVERY else known.index(purpose) - 1
            for zone, by_mode in its.items():
                rows = slice(None) if zone == EVERY else ids.index(zone)
                modes[rows, activities] += [by_mode.get(it, 0.0) for it in Mode.labels()]
        workplaces = np.array([*(calibration.workplaces.get(it, 1.0) for it in ids), 1.0])
        return cls(calibration, zoning.at(places.lon, places.lat), workplaces, modes)

    def on_commutes(self, commuting: Commuting, reach: Reach) -> Commuting:
        """Commutes follow the lengths of all trips, unless they were calibrated themselves."""
        lengths, on_the_map = self.calibration.commute_lengths, self.calibration.commute_lengths_on_the_map
        by_band = reach.calibrated ** (not lengths)
        return commuting.calibrated(lengths, on_the_map, by_band, self.workplaces[self.zone])

    def on_modes(self, home: Ints, activity: Ints) -> Floats:
        """Return the utility of each mode, for tours from these homes with these main activities."""
        return self.modes[self.zone[home], activity]


def boarding_utility(calibration: Calibration, timetable: Timetable) -> tuple[Floats, Floats]:
    """Return that of each route, and of each stop. Either is named by its id or by its name."""

    def found(table: pl.DataFrame, id_column: str, given: dict[str, float]) -> Floats:
        each = (
            pl.col(it).str.to_lowercase().replace_strict(given, default=None) for it in (id_column, "name")
        )
        return (
            table.select(pl.coalesce(*each, 0.0)).to_series().to_numpy() if given else np.zeros(table.height)
        )

    return found(timetable.routes, "route_id", calibration.lines), found(
        timetable.stops, "stop_id", calibration.stops
    )
