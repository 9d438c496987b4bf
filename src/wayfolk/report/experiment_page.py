"""The report of an experiment."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from wayfolk.report import charts
from wayfolk.report.page import write_page
from wayfolk.runs.manifest import Manifest

_BY_DAY = {
    "change_rate": "Change rate",
    "arrival_late_time": "Minutes off time",
    "lateness": "Minutes late",
    "tokens": "Tokens a person",
    "model_seconds": "Model seconds a person",
}
_COLOURS = (
    charts.BLUE,
    charts.ORANGE,
    charts.GREEN,
    charts.PINK,
    charts.SKY,
    charts.RED,
    charts.GREY,
    "#1d2733",
)


def write_experiment_page(
    path: Path, results: Any, measures: Mapping[str, tuple[str, str]], manifest: Manifest
) -> None:
    """`measures` gives each one's label and meaning."""
    drawn = {
        str(name): charts.bars(
            rows["arm"].to_list(),
            {"value": rows["value"]},
            "",
            colours=[[charts.GREY if against is None else charts.BLUE for against in rows["against"]]],
            margins=rows["margin"].to_list() if rows["margin"].count() else None,
        )
        for (name,), rows in results.table.partition_by("measure", as_dict=True).items()
    }
    arms = results.by_day.partition_by("arm", as_dict=True)
    days = results.by_day["day"].unique().sort().to_list()
    shows_cost = "prompt_tokens" in drawn
    daily = {
        name: label
        for name, label in _BY_DAY.items()
        if len(days) > 1 and (name in drawn or (shows_cost and name in ("tokens", "model_seconds")))
    }
    for name in daily:
        series = {arm: its[name] for (arm,), its in arms.items()}
        drawn[f"daily {name}"] = charts.lines(
            [f"Day {day}" for day in days], series, "", colours=_COLOURS * len(arms)
        )
    write_page(
        path,
        "experiment.html",
        title=results.name.capitalize(),
        results=results,
        measures=measures,
        daily=daily,
        manifest=manifest,
        charts=drawn,
        map=None,
    )
