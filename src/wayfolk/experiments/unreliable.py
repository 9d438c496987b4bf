"""The memory experiment's unreliable line: which one it is, and how often people go on riding it."""

import tempfile

import polars as pl

from wayfolk.api.run import run
from wayfolk.core.errors import InputError
from wayfolk.core.settings.study import Study
from wayfolk.runs.run import Run

_MOST_TRIAL_DAYS = 10
_MOSTLY_TRANSIT = {"transit": 0.9}


def with_unreliable_line(study: Study, factor: float, threads: int) -> Study:
    """Multiply the delays of the line that these people most often prefer to another way, under `rules`.

    Each seed gives people other homes, so a line that is fixed beforehand might concern none of them. One
    that its riders cannot avoid would show nothing of what they remember. Unless the study sets
    `mode_shares`, people mostly go by transit, since with the survey's shares a line has only a few rides.
    """
    study = study.changed(mode_shares=study.mode_shares or _MOSTLY_TRANSIT)
    plain = study.without_a_model().changed(
        days=min(study.days, _MOST_TRIAL_DAYS),
        report=False,
        budget={"minutes": None},
        learning={"experience": False},
    )
    with tempfile.TemporaryDirectory() as folder:
        lived = run(plain, folder, workers=threads)
        preferred = {
            it: choices_of(lived, it)[0] for it in lived.table("legs")["line"].drop_nulls().unique().sort()
        }
    if not any(preferred.values()):
        raise InputError(
            f"With seed {study.seed}, nobody has a choice of lines, so none is made unreliable. "
            "Give more --people, or another seed in the study."
        )
    trouble = {"line": max(preferred, key=lambda line: preferred[line]), "factor": factor}
    return study.changed(world={"trouble": [*study.world.troubles, trouble]})


def choices_of(lived: Run, line: str) -> tuple[int, int]:
    """Count the choices of route that went to a line, and all that had options both with it and without."""
    takes = pl.element().str.contains(f"(^|; ){pl.escape_regex(line)}: ")
    routes = (
        lived.scan("decisions").filter(kind="route").with_columns(takes=pl.col("options").list.eval(takes))
    )
    open_choices = routes.filter(pl.col("takes").list.any(), ~pl.col("takes").list.all())
    return open_choices.select(pl.col("takes").list.get("chosen_index").sum(), pl.len()).collect().row(0)
