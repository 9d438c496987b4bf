"""Work out how runs can be compared: over which days, and whether person by person."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

from wayfolk.city.scenario.wording import in_words
from wayfolk.core.errors import InputError
from wayfolk.core.settings.base import Dated
from wayfolk.core.settings.changes import Change, InSituation, News, SetWeather
from wayfolk.core.settings.sections import Fact
from wayfolk.runs.folders import differences
from wayfolk.runs.run import Run

Pair = tuple[Run, Run]
_FEWEST_NEWCOMERS = 30
_IDENTITY = ("household_id", "age", "home_lon", "home_lat")


@dataclass(frozen=True)
class Pairing:
    pairs: Sequence[Pair]
    shared_dates: list[dt.date]
    dates: list[dt.date]
    is_paired: bool
    changes: list[str]
    warnings: list[str]


def pair_up(pairs: Sequence[Pair]) -> Pairing:
    """Each pair is a base and another run. Further pairs repeat the first with other seeds."""
    (base, other), runs = pairs[0], [run for pair in pairs for run in pair]
    if not (shared := sorted(set.intersection(*(set(run.dates) for run in runs)))):
        spans = "; ".join(
            f"{run.folder} has {f'{run.dates[0]} to {run.dates[-1]}' if run.dates else 'none'}"
            for run in runs
        )
        raise InputError(
            f"The runs share no finished day: {spans}. Run them on the same dates, or branch both."
        )
    _check_repeats(pairs)

    before, after = ([*run.study.changes, *run.study.facts] for run in (base, other))
    added, removed = [it for it in after if it not in before], [it for it in before if it not in after]
    settings = [
        text
        for text in differences(base.manifest.study, other.manifest.study)
        if not text.startswith(("change ", "fact ", "seed "))
    ]
    files = [
        name
        for name in base.manifest.inputs | other.manifest.inputs
        if base.manifest.inputs.get(name) != other.manifest.inputs.get(name)
    ]
    dated = [date for date in shared if any(it.holds_on(date) for it in (*added, *removed))]

    warnings = []
    is_paired = all(_have_the_same_people(*pair) for pair in pairs)
    if not is_paired:
        warnings.append(
            "The runs cannot be paired, since their seeds or people differ. Intervals are wider, and nobody "
            "can be said to win or lose. Run the same study with a scenario to pair them."
        )
    if "calibration" in files:
        warnings.append(
            "The runs have different calibrations, so their constants differ, and that alone changes what "
            "people do. Give both the same --calibration."
        )
    elif any(_constants_differ(*pair) for pair in pairs):
        warnings.append(
            "Each run calibrated its own mode constants, which pulls both back to the survey and hides the "
            "effect. Make the change in a scenario, or give both the same --calibration, to keep them frozen."
        )
    if is_paired and any(isinstance(it, Fact | InSituation | News | SetWeather) for it in (*added, *removed)):
        warnings.append(
            "Gains and losses count time, money and activities. They put no value on weather or news."
        )
    ignored = (
        it for it in other.manifest.warnings if it.file == "scenario" and it not in base.manifest.warnings
    )
    warnings += (f"In the scenario, {it.message}." for it in ignored)
    warnings += (f"In the base, {it.message}." for it in base.manifest.incidents if it.file == "traffic")
    if 0 < (newcomers := other.people - base.people) < _FEWEST_NEWCOMERS and is_paired:
        warnings.append(f"The newcomers' figures rest on only {newcomers} simulated, so run more people.")
    if any(len(run.dates) > len(shared) for run in runs):
        warnings.append(f"Only the days that the runs share are compared: {shared[0]} to {shared[-1]}.")
    changes = [
        *map(_in_words, added),
        *(f"No longer: {_in_words(it)}" for it in removed),
        *settings,
        *(f"Another {name}" for name in files),
    ]
    return Pairing(
        pairs, shared, shared if settings or files else dated or shared, is_paired, changes, warnings
    )


def _in_words(item: Dated) -> str:
    return in_words(item) if isinstance(item, Change) else f"Fact: {cast(Fact, item).text}"


def _have_the_same_people(base: Run, other: Run) -> bool:
    people = [run.scan("people").select(_IDENTITY).collect() for run in (base, other)]
    grows = bool(other.study.developments)  # Its newcomers come last.
    return base.study.seed == other.study.seed and people[0].equals(
        people[1][: base.people if grows else None]
    )


def _constants_differ(base: Run, other: Run) -> bool:
    ours, theirs = base.manifest.mode_constants, other.manifest.mode_constants
    return any(ours[kind] != theirs[kind] for kind in ours.keys() & theirs.keys())


def _check_repeats(pairs: Sequence[Pair]) -> None:
    if len({base.study.seed for base, _ in pairs}) < len(pairs):
        raise InputError(
            "Two of the pairs have the same seed, so they are no repeats. Give each its own --seed."
        )
    for pair in pairs[1:]:
        for first, run in zip(pairs[0], pair, strict=True):
            if others := differences(first.manifest.study | {"seed": run.study.seed}, run.manifest.study):
                raise InputError(
                    f"{run.folder} should repeat {first.folder} with another seed, but {others[0]}. "
                    "Give the runs as BASE OTHER, BASE OTHER and so on."
                )
