"""Groups and areas that the user gives for a comparison."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import polars as pl

from wayfolk.city.city import load_city
from wayfolk.city.land_use.zoning import Zoning
from wayfolk.core.columns import Columns
from wayfolk.core.errors import InputError, suggest
from wayfolk.core.table import read_columns
from wayfolk.core.text import Reading
from wayfolk.runs.run import Run

_IDS = ("person_id", "household_id", "source_id", "zone_id")
_OWN = "own "


@dataclass(frozen=True)
class OwnGroups:
    columns: tuple[str, ...] = ()
    tables: tuple[pl.DataFrame, ...] = ()
    """Each begins with one of the people's ids, in lower case."""
    areas: Zoning | None = None

    @classmethod
    def read(cls, by: Sequence[str | Path], areas: Path | None, run: Run) -> Self:
        known, study = run.scan("people").collect_schema().names(), run.study
        columns, files = [str(it) for it in by if it in known], [Path(it) for it in by if it not in known]
        if absent := [str(it) for it in files if not it.is_file()]:
            raise InputError(
                f"{absent[0]!r:.200} is no column of the people, and no file. {suggest(absent[0], known)}"
            )
        tables = tuple(_read_groups(it, run) for it in files)
        zoning = (
            Zoning.read([areas], load_city(study.osm, study.gtfs, study.encoding).streets, study.encoding)
            if areas
            else None
        )
        return cls(
            tuple(dict.fromkeys([*columns, *(name for it in tables for name in it.columns[1:])])),
            tables,
            zoning,
        )

    @property
    def groupings(self) -> list[pl.Expr]:
        return [
            f"{it.removeprefix(_OWN).replace('_', ' ').capitalize()}: "
            + pl.col(it).cast(pl.String).fill_null("not given")
            for it in self.columns
        ]

    def of(self, people: pl.DataFrame) -> pl.DataFrame:
        """Add the tables' columns, and an `area`."""
        for table in self.tables:
            ids = people[table.columns[0]].cast(pl.String).str.to_lowercase()
            people = people.with_columns(
                ids.replace_strict(table[:, 0], it, default=None).alias(it.name) for it in table[:, 1:]
            )
        if not self.areas:
            return people
        row = pl.Series(self.areas.at(people["home_lon"].to_numpy(), people["home_lat"].to_numpy()))
        if (row < 0).all():
            raise InputError("Nobody of the run lives in any of the areas. Give areas of the same city.")
        return people.with_columns(area=self.areas.table["name"].gather(row.set(row < 0, None)))


def _read_groups(path: Path, run: Run) -> pl.DataFrame:
    table = read_columns(path, Columns((), _IDS, re.compile(".+")), Reading(run.study.encoding))
    key = next((it for it in _IDS if table.text(it).count()), None)
    if not (key and (others := [it for it in table.cells.columns if it not in _IDS])):
        raise InputError(f"{path} needs one of {', '.join(_IDS)}, and a column for each way to group people.")
    ids = table.text(key, needed=True).str.to_lowercase()
    table.refuse(~ids.is_first_distinct(), key, "An earlier row has the same; give each its own.")
    if not run.table("people")[key].cast(pl.String).str.to_lowercase().is_in(ids.implode()).any():
        raise InputError(f"No {key} of {path} is that of anyone in {run.folder}. See its people.parquet.")
    return pl.DataFrame([ids, *(table.text(it).alias(_OWN + it) for it in others)])
