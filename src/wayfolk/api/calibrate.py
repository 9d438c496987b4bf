"""Calibrate a study to what was observed in its city."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from wayfolk.api.run import run
from wayfolk.calibration.adjustments import adjusted, largest_move, without_trifles
from wayfolk.calibration.changes import changes_in
from wayfolk.calibration.commutes import fit_commutes
from wayfolk.calibration.counts import fit_counts
from wayfolk.core.errors import InputError
from wayfolk.core.files import write_text
from wayfolk.core.problems import Problems
from wayfolk.core.progress import Progress, quiet
from wayfolk.core.settings.calibration import Calibration
from wayfolk.core.settings.study import Study
from wayfolk.core.text import Reading
from wayfolk.evaluation.base_year import Check, check_base_year
from wayfolk.evaluation.local_data import LocalData
from wayfolk.evaluation.tallies import Tallies
from wayfolk.runs.run import Run
from wayfolk.simulation.travel_model import TravelModel

CALIBRATION_PEOPLE = 12_000

_STEPS = (1.0, 0.9, 0.6, 0.4)
_FAR, _STILL_FAR, _MOST_REPEATS = 1.0, 0.3, 3
"""A mode's constant that moves this much in a whole step has further to go, so the step is repeated."""


@dataclass(frozen=True)
class Calibrated:
    file: Path
    changes: list[str]
    before: list[Check]
    after: list[Check]
    """Both are of a weekday of the same people, who took no part in the fit."""
    warnings: list[str]


def calibrate(
    study: Study,
    out: Path | str,
    *,
    people: int = CALIBRATION_PEOPLE,
    workers: int | None = None,
    progress: Progress = quiet,
) -> Calibrated:
    """Fit the study to its `[observed]` section, and write the file `out` for its `calibration` setting.

    So many `people` live the study's first weekday several times, under `rules` and with no scenario.
    """
    if not (given := study.observed.given):
        raise InputError(
            "The study has nothing to calibrate to. Under [observed], give commutes, commute_modes, "
            "commute_lengths, modes, lengths, trips_a_person, boardings or counts."
        )
    ordinary = {
        "world": {"weather": "none", "holidays": "none", "trouble": []},
        "learning": {"carried": None},
    }
    study = study.without_a_model().changed(
        **ordinary, change=[], calibration=None, people=people, days=1, weekdays_only=True, report=False
    )
    prepared, problems = TravelModel(study, workers=workers), Problems()
    data = LocalData.read(study, prepared.town.city, Reading(study.encoding, problems))
    steps = list(_STEPS[: 4 if {*given} - {"commutes", "counts"} else 2 if data.counts else 0])

    with tempfile.TemporaryDirectory() as scratch:

        def lived(
            turn: int, calibration: Calibration | None = None, *, seed: int = study.seed
        ) -> tuple[Run, TravelModel]:
            progress("Calibrating", turn, len(steps) + 2)
            write_text(file := Path(scratch, f"{turn}.toml"), (calibration or Calibration()).as_file())
            model = prepared.changed(calibration=file, seed=seed) if calibration else prepared
            return run(model, Path(scratch, str(turn))), model

        def checked(its: Run) -> list[Check]:
            return check_base_year(Tallies.of(its, data.zoning), data, prepared.profile, used)

        used = {"fitted": given, "held_out": list(data.held_out)}
        before = checked(first := lived(0)[0])
        found = (
            fit_commutes(prepared.town, data) if {"commutes", "commute_lengths"} & {*given} else Calibration()
        )
        found = Calibration(**found.model_dump() | used | {"constants": first.manifest.mode_constants})
        for turn, step in enumerate(steps, start=1):
            its, model = lived(turn, found, seed=(study.seed + turn) % 2**63)
            earlier, found = found, adjusted(found, tallies := Tallies.of(its, data.zoning), data, step)
            is_far = largest_move(earlier, found) > (_FAR if turn == 1 else _STILL_FAR)
            if is_far and step == _STEPS[0] and turn <= _MOST_REPEATS:
                steps.insert(turn, step)
            if (
                data.counts
                and (is_fitted := ~data.counts.table["name"].is_in(data.held_out).to_numpy()).any()
            ):
                flows, day = tallies.traffic_at(data.counts)[0], model.roads_on(model.dates[0])
                found = found.model_copy(
                    update={"traffic": fit_counts(data.counts, flows, is_fitted, day, found.traffic)}
                )
        after = checked(lived(len(steps) + 1, found := without_trifles(found))[0])
    progress("Calibrating", len(steps) + 2, len(steps) + 2)

    changes = list(changes_in(found))
    write_text(Path(out), found.as_file(["A Wayfolk calibration. Use it with --calibration.", *changes]))
    return Calibrated(Path(out), changes, before, after, list(map(str, problems.found)))
