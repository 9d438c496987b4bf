"""The people of a run that has begun. They stay who they are, though a later release might draw others."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from wayfolk.city.land_use.places import Places, as_places, is_off_map, usual_place
from wayfolk.city.streets.graph import Streets
from wayfolk.core.arrays import Bools, Ints
from wayfolk.core.vocabulary import Activity, Occupation, Sex
from wayfolk.people.friends import draw_ties
from wayfolk.people.population import People, Population

_ANCHORS = {"home": Activity.HOME, "work": Activity.WORK, "school": Activity.EDUCATION}


@dataclass(frozen=True, eq=False)
class StoredPeople:
    table: pl.DataFrame
    """A run's people, with the id and position of each home, work and school that is known."""

    def are(self, people: People, places: Places) -> bool:
        return all(
            (places.position(getattr(people, name)) == self._positions(name).to_numpy())[
                self._is_known(name)
            ].all()
            for name in _ANCHORS
        )

    def with_their_places(self, places: Places, streets: Streets) -> Places:
        """Add those that the city no longer has. They keep their ids, by which habits know them."""
        for name, activity in _ANCHORS.items():
            points = self._positions(name).with_columns(
                place_id=self.table[f"{name}_place_id"].fill_null(name)
            )
            points = points.filter(self._is_known(name) & (self._rows(name, places) < 0)).unique(
                ["lon", "lat"], keep="first", maintain_order=True
            )
            outside = is_off_map(points["lon"].to_numpy(), points["lat"].to_numpy(), streets)
            is_taken = pl.col("place_id").is_in(points["place_id"].implode())
            table = places.table.with_columns(
                pl.when(is_taken).then(pl.col("place_id") + "-new").otherwise("place_id")
            )
            added = as_places(points, usual_place(activity)._replace(serves=0))
            places = Places(table).adding(added.with_columns(outside=outside))
        return places

    def in_place_of(self, population: Population, places: Places) -> Population:
        people, table = population.people, self.table
        people = replace(
            people,
            household=table["household_id"].to_numpy() - 1,
            age=table["age"].to_numpy(),
            sex=Sex.codes(table["sex"]),
            occupation=Occupation.codes(table["occupation"]),
            licence=table["licence"].to_numpy(),
            cars=table["household_cars"].to_numpy(),
            has_bicycle=table["has_bicycle"].to_numpy(),
            **{
                name: np.where(self._is_known(name), self._rows(name, places), getattr(people, name))
                for name in _ANCHORS
            },
        )
        ties = draw_ties(people.key, people.age, people.household, *places.position(people.home).T)
        return replace(population, people=people, ties=ties)

    def _positions(self, name: str) -> pl.DataFrame:
        return self.table.select(lon=f"{name}_lon", lat=f"{name}_lat")

    def _is_known(self, name: str) -> Bools:
        return self.table[f"{name}_lon"].is_not_null().to_numpy()

    def _rows(self, name: str, places: Places) -> Ints:
        """Of several places on one spot, take one that serves the purpose."""
        serves = pl.col("serves") & _ANCHORS[name].bit > 0
        known = places.table.with_row_index("row").sort(~serves, maintain_order=True)
        known = known.unique(["lon", "lat"], keep="first").select("lon", "lat", pl.col("row").cast(pl.Int64))
        found = self._positions(name).join(known, on=["lon", "lat"], how="left", maintain_order="left")
        return found["row"].fill_null(-1).to_numpy()
