"""Run a base and a scenario side by side, for several seeds."""

from collections.abc import Sequence
from pathlib import Path

from wayfolk.api.report import compare
from wayfolk.api.run import run
from wayfolk.core.errors import InputError
from wayfolk.core.progress import Progress, quiet
from wayfolk.core.settings.study import Study
from wayfolk.evaluation.comparison import Comparison
from wayfolk.simulation.travel_model import TravelModel


def appraise(
    study: Study,
    scenario: Path | str,
    out: Path | str,
    *,
    seeds: int = 3,
    by: Sequence[str | Path] = (),
    areas: Path | str | None = None,
    workers: int | None = None,
    progress: Progress = quiet,
) -> Comparison:
    """Run the study with and without a scenario file, from its own seed up, and compare the pairs.

    The runs are `out/base-SEED` and `out/NAME-SEED`, after the file, and the page is `out/NAME.html`.
    The same call carries on, and other scenarios in the folder share the bases. `by` and `areas` are as
    for `compare`.
    """
    if seeds < 1:
        raise InputError("Give one seed or more.")
    page, study = page_of(scenario, out), study.changed(report=False)
    changed = TravelModel(
        study.with_scenario(scenario), workers=workers, progress=progress
    )  # Finds its faults.
    bases, others = [], []
    for seed in range(study.seed, study.seed + seeds):
        changed = changed.changed(seed=seed)
        bases.append(run(changed.changed(change=study.changes), Path(out, f"base-{seed}")))
        others.append(run(changed, Path(out, f"{page.stem}-{seed}")))
    return compare(bases, others, out=page, by=by, areas=areas, progress=progress)


def page_of(scenario: Path | str, out: Path | str) -> Path:
    name = Path(scenario).stem
    return Path(out, f"{'scenario' if name.lower() == 'base' else name}.html")
