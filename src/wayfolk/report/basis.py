"""What a reader must know before any figure: who is simulated, on what grounds, and how far to trust it."""

from collections.abc import Iterable
from typing import Any

from wayfolk.core.clock import count_of
from wayfolk.runs.run import Run

DECIDERS = {
    "rules": "the survey's habits",
    "shared": "habits and the model",
    "guided": "the model's reasoning",
    "agent": "the model's own plan",
    "habit": "as the day before",
    "only_option": "no other option",
    "fallback": "habits, as the model failed",
}
"""The values of `decided_by`, in plain words."""
_SURVEYS = {"montpellier": "Montpellier travel survey, 2014", "us": "US national travel survey, 2022"}
_MINDS = {
    "rules": "No language model shaped the crowd's choices.",
    "shared": "A language model adjusts them for traits and news.",
    "guided": "A language model reasons through each person's choices.",
    "agent": "A language model writes each person's plan.",
}


def survey_of(run: Run) -> str:
    """Name the survey behind a run's profile."""
    return _SURVEYS.get(run.study.profile.lower()) or next(iter(run.manifest.credits), "your own survey")


def basis_of(run: Run, summary: dict[str, Any]) -> dict[str, str]:
    """Return a few plain sentences, by their headings."""
    outsiders = summary["people"] - summary["roles"].get("resident", 0)
    people = "1 simulated person stands" if run.people == 1 else f"{run.people:,} simulated people stand"
    share, mind = summary["outside_share"], run.manifest.versions.get("mind", run.study.mind)
    return {
        "People": (
            f"{people} for {'nobody else' if run.weight == 1 else run.stand_for}."
            + f" That includes {count_of(outsiders, 'visitor')} and commuters from outside." * (outsiders > 0)
        ),
        "Behaviour": f"Habits are those of a survey: {survey_of(run)}. "
        + _MINDS.get(mind, f"Your own code, {mind}, adjusts them."),
        "Checked against": _checks(run),
        "Off the map": f"{share['beyond']:.0%} of trips leave the map or lie beyond it."
        + f" {share['distance']:.0%} of all distance is estimated, and not routed." * (share["distance"] > 0),
    }


def is_validated(run: Run) -> bool:
    return bool(run.study.observed.given)


def _checks(run: Run) -> str:
    fitted = _listed(run.manifest.calibration.get("fitted", []))
    if not is_validated(run):
        return (
            f"Calibrated to local {fitted}, but not locally validated."
            if fitted
            else ("Nothing observed in this city, so it is not locally validated.")
        )
    if not fitted:
        return f"Local {_listed(run.study.observed.given)}, to which it was not fitted."
    if run.manifest.calibration.get("held_out"):
        return f"Local {fitted}. It was fitted to part of them, and the rest is a test."
    return f"Local {fitted}, to which it was also fitted, so they are no test."


def _listed(names: Iterable[str]) -> str:
    *first, last = [it.replace("_", " ") for it in names] or [""]
    return f"{', '.join(first)} and {last}" if first else last
