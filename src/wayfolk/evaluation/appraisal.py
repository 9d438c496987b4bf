"""What a council asks: totals, what riders did instead, added trips, and if the sample will do."""

import datetime as dt
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from scipy.spatial import KDTree

from wayfolk.core.arrays import NORMAL
from wayfolk.core.clock import is_weekend
from wayfolk.core.geo import to_xyz
from wayfolk.core.modes import Mode
from wayfolk.evaluation.intervals import Difference, difference_of
from wayfolk.evaluation.own_groups import OwnGroups
from wayfolk.evaluation.pairing import Pairing
from wayfolk.evaluation.standings import Standing, with_areas
from wayfolk.runs.run import Run

_CO2_KG_A_CAR_KM = 0.167
"""The average car of the UK government's conversion factors for 2023, as CO2 equivalent."""
_CO2_KG_A_BUS_KM = 1.2
"""Their 0.102 kg a passenger-kilometre of a local bus, with about twelve aboard."""
_WEEKDAYS, _OTHER_DAYS = 253, 112
_MOST_LINES, _MOST_WAYS, _MOST_AREAS = 3, 8, 10
_NOTICED_POINTS = 0.1


@dataclass(frozen=True)
class Total:
    day: Difference
    year: float
    """The change."""


@dataclass(frozen=True)
class Added:
    people: float
    modes: dict[str, Difference]
    """Trips a day."""
    places: dict[str, float]
    """Those that go to each area, other than home."""


def year_of(dates: Sequence[dt.date]) -> tuple[int, str]:
    """Return how many days like these a year has."""
    kinds = {is_weekend(it) for it in dates}
    if len(kinds) > 1:
        return _WEEKDAYS + _OTHER_DAYS, f"{_WEEKDAYS + _OTHER_DAYS} days like the mean of these"
    return (
        (_OTHER_DAYS, f"{_OTHER_DAYS} weekend days and holidays")
        if True in kinds
        else (_WEEKDAYS, f"{_WEEKDAYS} weekdays")
    )


def totals_of(pairing: Pairing, households: pl.DataFrame, everyone: Standing | None) -> dict[str, Total]:
    (base, other), dates = pairing.pairs[0], pairing.dates

    def total(column: str, scale: float = 1.0) -> Difference:
        table = households.with_columns(
            pl.col(f"{column}_other") * other.weight / base.weight, days_other="days"
        )
        return difference_of(
            table, column, "days", is_paired=pairing.is_paired, scale=scale * base.weight * base.people
        )

    found = {
        "Trips by transit": total("transit"),
        "Trips as a driver": total("car"),
        "Hours of travel": total("minutes", 1 / 60),
    }
    found["Trips by bicycle"], found["Trips on foot"] = total("bicycle"), total("walk")
    found["Kilometres driven"] = total("car_km")
    found["CO2 from cars, kg"] = total("car_km", _CO2_KG_A_CAR_KM)
    if all({*dates} <= {*it.manifest.service} for it in (base, other)):
        found["Fare revenue"] = total("fares")
        for name, key, factor in (
            ("Vehicle hours of transit", "vehicle_hours", 1.0),
            ("CO2 from buses, kg", "bus_km", _CO2_KG_A_BUS_KM),
        ):
            was, now = (
                factor * sum(it.manifest.service[date][key] for date in dates) / len(dates)
                for it in (base, other)
            )
            found[name] = Difference(was, now, now - was, 0.0)
    if everyone:
        gain, margin = (it * base.weight * base.people / 60 for it in (everyone.gain, everyone.margin))
        found["Gain, in hours of riding"] = Difference(0.0, gain, gain, margin)
    return {name: Total(it, it.change * year_of(dates)[0]) for name, it in found.items()}


def instead_of(pairing: Pairing, lines: Mapping[str, Difference]) -> dict[str, dict[str, float]]:
    """A trip is the same in both runs if it is the same person's nth of the day for the same purpose."""
    losers = [line for line, it in lines.items() if it.change < 0 and (it.is_clear or not it.other)][
        :_MOST_LINES
    ]
    if not (pairing.is_paired and losers):
        return {}
    same = ["person_id", "date", "to_activity", "nth"]

    def trips(run: Run) -> pl.LazyFrame:
        rides = run.scan("legs", *pairing.dates).drop_nulls("line")
        ridden = rides.group_by("person_id", "date", seq="trip_seq").agg(lines=pl.col("line").sort_by("seq"))
        made = run.scan("trips", *pairing.dates).with_columns(nth=pl.int_range(pl.len()).over(same[:-1]))
        return made.join(ridden, on=["person_id", "date", "seq"], how="left").select(*same, "mode", "lines")

    def paired(base: Run, other: Run) -> pl.LazyFrame:
        goes_out = other.scan("trips", *pairing.dates).select("person_id", "date", goes_out=True).unique()
        matched = trips(base).drop_nulls("lines").join(trips(other), on=same, how="left")
        return matched.join(goes_out, on=["person_id", "date"], how="left")

    both = pl.concat(paired(*it) for it in pairing.pairs).collect()
    each, found = pairing.pairs[0][0].weight / len(pairing.dates) / len(pairing.pairs), {}
    ways = {it.label: it.row.words.noun for it in Mode}
    for line in losers:
        new = pl.col("lines_right").list.set_difference("lines").list.sort().list.first()
        what = pl.coalesce(
            pl.when(pl.col("lines_right").list.contains(line)).then(pl.lit("still on it")),
            pl.when(pl.col("goes_out").is_null()).then(pl.lit("staying at home")),
            new,
            pl.col("lines_right").list.first(),
            pl.col("mode_right").replace_strict(ways, default=None),
            pl.lit("not made"),
        )
        counts = (
            both.filter(pl.col("lines").list.contains(line))
            .group_by(what=what)
            .len()
            .sort(-pl.col("len").cast(pl.Int64), "what")
        )
        is_minor = (pl.int_range(pl.len()) >= _MOST_WAYS) & pl.col("what").is_in(
            both["lines_right"].explode(empty_as_null=False).drop_nulls().implode()
        )
        named = counts.group_by(
            pl.when(is_minor).then(pl.lit("other lines")).otherwise("what").alias("way"), maintain_order=True
        )
        found[line] = {way: count * each for way, count in named.agg(pl.col("len").sum()).rows()}
    return found


def added_trips(pairing: Pairing, own: OwnGroups) -> Added | None:
    (base, other), dates = pairing.pairs[0], pairing.dates
    if not pairing.is_paired or other.people <= base.people:
        return None
    is_new, each = pl.col("person_id") > base.people, other.weight / len(dates)
    trips = other.scan("trips", *dates).filter(is_new).join(other.scan("people"), on="person_id").collect()
    households, modes = other.table("people").filter(is_new)["household_id"].unique().sort().to_numpy(), {}
    for mode in Mode.labels():
        made = each * np.bincount(
            np.searchsorted(households, trips.filter(mode=mode)["household_id"]), minlength=len(households)
        )
        modes[mode] = Difference(
            0.0, float(made.sum()), float(made.sum()), float(NORMAL * made.std() * np.sqrt(len(made)))
        )

    # A place is in the area of the nearest home.
    homes = with_areas(own.of(base.table("people")), base)
    stays = other.table("activities", *dates).filter(is_new, pl.col("seq") > 0, pl.col("activity") != "home")
    tree = KDTree(to_xyz(homes["home_lon"].to_numpy(), homes["home_lat"].to_numpy()))
    area = homes["area"].gather(tree.query(to_xyz(stays["lon"].to_numpy(), stays["lat"].to_numpy()))[1])
    counts = stays.group_by(area=pl.when("outside").then(pl.lit("beyond the map")).otherwise(area)).len()
    most = counts.sort("len", "area", descending=[True, False]).head(_MOST_AREAS)
    return Added(
        (other.people - base.people) * other.weight, modes, {name: it * each for name, it in most.rows()}
    )


def sample_advice(pairing: Pairing, modes: Mapping[str, Difference], everyone: Standing | None) -> list[str]:
    """Twice the people at which a change would just equal its margin give four chances in five."""
    if not pairing.changes or any(it.is_clear for it in modes.values()):
        return []
    people = pairing.pairs[0][0].people * len(pairing.pairs)
    mode, most = max(modes.items(), key=lambda it: (abs(it[1].change), it[1].margin))
    if not most.margin:
        return [
            f"Nobody of these {people:,} changed their mode. "
            f"A shift of under {300 / people:.2g} points could be missed."
        ]
    most = replace(most, change=max(abs(most.change), _NOTICED_POINTS))
    needed = max(2 * people * (most.margin / most.change) ** 2, 2 * people)
    rounded = round(needed, 1 - math.floor(math.log10(needed)))
    subject = "the change in mode shares" if everyone and everyone.is_clear else "this change"
    return [
        f"This sample is too small to tell {subject} from chance. To see {most.change:.2f} points of "
        f"{mode.replace('_', ' ')} would take about {rounded:,.0f} people, in one run or over several seeds."
    ]
