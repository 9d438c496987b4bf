"""`run.json`: what was run, on what, and how far it got."""

import datetime as dt
from typing import Any, Literal

from pydantic import BaseModel

from wayfolk.core.problems import Problem
from wayfolk.core.settings.models import Budget
from wayfolk.runs.folders import FolderRecord


class Branch(BaseModel):
    trunk: str
    days: int
    """How many of the first days are the trunk's."""


class Manifest(FolderRecord, BaseModel):
    KIND = "a run"

    status: Literal["running", "stopped", "finished"] = "running"
    study: dict[str, Any]
    """Every setting, with the defaults filled in."""
    inputs: dict[str, str]
    """The SHA-256 of each input, by its name."""
    versions: dict[str, str]
    credits: list[str]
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
    warnings: list[Problem] = []
    """About the inputs."""
    incidents: list[Problem] = []
    """What went wrong in an outside router or world, over all the commands so far."""

    @property
    def budget(self) -> Budget:
        return Budget(**self.study["budget"])

    @property
    def money(self) -> float | None:
        """What the model has cost, if its prices are known."""
        return self.budget.cost_of(
            *(self.model_usage.get(f"{kind}_tokens", 0) for kind in ("prompt", "output"))
        )
