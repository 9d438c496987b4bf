"""Put the layers together, for a city, a run or a comparison."""

import datetime as dt
from collections.abc import Sequence

import polars as pl

from wayfolk.core.settings.changes import AddRoad, Change
from wayfolk.evaluation.comparison import Comparison
from wayfolk.evaluation.pairing import Pair
from wayfolk.report.charts import MODE_COLOURS
from wayfolk.report.map import day
from wayfolk.report.map.background import background_layers, view_of
from wayfolk.report.map.encoding import Layers
from wayfolk.report.map.loads import Loads, clear_differences
from wayfolk.report.map.marks import marks_of
from wayfolk.report.map.transit import Sections, transit_layers
from wayfolk.runs.run import Run
from wayfolk.simulation.travel_model import TravelModel


class CityLayers:
    """The map of a study's city on some dates, with any street works and new lines."""

    def __init__(self, prepared: TravelModel, dates: Sequence[dt.date]) -> None:
        self._prepared, self._dates, self._city = prepared, dates, prepared.town.city
        self._rebuilt, self._router = prepared.streets_on(*dates)
        self._sections = Sections.of(self._city, prepared.streets)

    def of_the_city(self) -> Layers:
        return {
            **background_layers(self._rebuilt, self._prepared.study.osm),
            **transit_layers(self._sections, self._dates),
            "modes": list(MODE_COLOURS.items()),
        }

    def of_a_run(self, run: Run, date: dt.date, panel: Sequence[int]) -> Layers:
        """Loads are those of a mean day, as in the charts. People and vehicles move as on `date`."""
        who = run.sampled(day.MOST_PEOPLE) | pl.col("person_id").is_in(panel)
        return {
            **self.loads(run),
            "marks": marks_of(self._city, self._city.scenario.targets, self._prepared.streets),
            "day": {
                **day.vehicle_layer(self._city, date, self._sections),
                "people": self.people(run, date, who),
                "presence": day.presence_layer(run, date, view_of(self._city)),
            },
        }

    def of_a_comparison(self, found: Comparison, pairs: Sequence[Pair]) -> Layers:
        shared = {_undated(it) for it in pairs[0][0].study.changes}
        new = [it for it in self._city.scenario.targets if _undated(it.change) not in shared]
        loads = self._side_by_side(found, pairs) if _share_a_network(*pairs[0]) else {}
        return {
            "differences": {"streets": [], "sections": [], "lines": []},
            **loads,
            "marks": marks_of(self._city, new, self._prepared.streets),
            "areas": [
                [
                    it.name,
                    round(it.gain, 2),
                    round(it.margin, 2),
                    it.people,
                    [round(it.lon, 5), round(it.lat, 5)],
                ]
                for it in found.areas
                if it.is_clear and round(it.gain, 2)
            ],
        }

    def loads(self, run: Run) -> Layers:
        return {"loads": [self._loads([run]).as_layer("")]}

    def people(self, run: Run, date: dt.date, who: pl.Expr) -> Layers:
        return day.people_layer(run, date, who, self._sections, self._router, self._prepared.region)

    def _side_by_side(self, found: Comparison, pairs: Sequence[Pair]) -> Layers:
        base, other = map(self._loads, zip(*pairs, strict=True))
        lines = [name for name, it in found.lines.items() if it.is_clear]
        return {
            "loads": [base.as_layer("Base"), other.as_layer("Scenario")],
            "differences": clear_differences(base, other) | {"lines": lines},
        }

    def _loads(self, runs: Sequence[Run]) -> Loads:
        return Loads.of(runs, self._dates, self._rebuilt.streets, self._sections)


def _share_a_network(base: Run, other: Run) -> bool:
    """Say whether the base's streets, lines and stops all have the same numbers in the other run."""
    files, its_files = (
        {name: it for name, it in run.manifest.inputs.items() if name.startswith(("map", "feed "))}
        for run in (base, other)
    )
    roads, its_roads = ([it for it in run.study.changes if isinstance(it, AddRoad)] for run in (base, other))
    return files == its_files and roads == its_roads[: len(roads)]


def _undated(change: Change) -> str:
    """A change that is applied is given a first day."""
    return change.model_dump_json(exclude={"since"})
