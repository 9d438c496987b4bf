"""`run.json`: what was run, on what, and how far it got."""

import datetime as dt
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel

from wayfolk.core.problems import Problem
from wayfolk.core.settings.models import Budget
from wayfolk.core.settings.study import SHIPPED_PROFILES, map_paths
from wayfolk.core.vocabulary import PopulationSource
from wayfolk.evidence.grounds import Grounds
from wayfolk.evidence.interpretation import Interpretation
from wayfolk.runs.folders import FolderRecord
from wayfolk.runs.paths import as_stored, located


class Branch(BaseModel):
    trunk: str
    days: int
    """How many of the first days are the trunk's."""


class Manifest(FolderRecord, BaseModel):
    KIND, VERSION = "a run", 4

    format_version: int = 4
    status: Literal["running", "stopped", "finished"] = "running"
    study: dict[str, Any]
    """Every setting, with the defaults filled in."""
    inputs: dict[str, str]
    """The SHA-256 of each input, by its name."""
    versions: dict[str, str]
    credits: list[str]
    population_from: PopulationSource | None = None
    """Format 1 does not say."""
    branch: Branch | None = None
    dates: list[dt.date] = []
    """The days that are written in full."""
    counts: dict[str, int] = {}
    model_usage: dict[str, int | float] = {}
    model_usage_by_day: list[dict[str, int | float]] = []
    """As it stood at the end of each day."""
    ledger: dict[str, dict[str, int | float]] = {}
    """The usage for each purpose."""
    model_failures: dict[str, int] = {}
    """How many tries went wrong, by cause."""
    seconds: dict[str, float] = {}
    """What each stage took, in the latest command."""
    mode_constants: dict[str, dict[str, dict[str, float]]] = {}
    """By type of day, segment and mode."""
    calibration: dict[str, list[str]] = {}
    """The observed data that it was `fitted` to, and the zones and lines that were `held_out`."""
    traffic: dict[dt.date, dict[str, float]] = {}
    """For each day that has the tables of roads, how far its traffic was from equilibrium."""
    service: dict[dt.date, dict[str, float]] = {}
    """The `vehicle_hours` and `bus_km` of each day's timetable, as it was run."""
    news: list[Interpretation] | None = None
    """How the study's news and facts were read. None where nothing has read them."""
    grounds: list[Grounds] = []
    """The evidence that sized the response to each situation."""
    warnings: list[Problem] = []
    """About the inputs."""
    incidents: list[Problem] = []
    """What went wrong in an outside router or world, over all the commands so far."""

    @classmethod
    def read(cls, folder: Path) -> Self:
        return super().read(folder)._with_paths(lambda path: located(path, folder))

    def write(self, folder: Path) -> None:
        FolderRecord.write(self._with_paths(lambda path: as_stored(path, folder)), folder)

    def changed_inputs(self, now: dict[str, str]) -> list[str]:
        """Name the inputs whose hashes are not those of the run.

        Format 1 has none for planted memories. A shipped profile changes with Wayfolk, as its code does.
        """
        unknown = ("planted",) * (self.format_version == 1)
        unknown += ("profile",) * (self.study["profile"] in SHIPPED_PROFILES)
        return [
            name for name, sha256 in now.items() if self.inputs.get(name) != sha256 and name not in unknown
        ]

    def _with_paths(self, convert: Callable[[str], object]) -> Self:
        branch = self.branch and Branch(trunk=str(convert(self.branch.trunk)), days=self.branch.days)
        return self.model_copy(update={"study": map_paths(self.study, convert), "branch": branch})

    @property
    def budget(self) -> Budget:
        return Budget(**self.study["budget"])

    @property
    def money(self) -> float | None:
        """What the model has cost, if its prices are known."""
        return self.budget.cost_of(
            *(self.model_usage.get(f"{kind}_tokens", 0) for kind in ("prompt", "output"))
        )
