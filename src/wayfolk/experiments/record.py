"""`experiment.json`: what was set up, and what each trial has cost."""

from typing import Any

from pydantic import BaseModel

from wayfolk.experiments.budget import Spent
from wayfolk.runs.folders import FolderRecord


class Trial(BaseModel):
    """One arm with one seed."""

    is_finished: bool = False
    seconds: float = 0.0
    peak_mb: float = 0.0
    spent: Spent = Spent()
    marks: dict[str, list[float]] = {}


class Round(BaseModel):
    trials: dict[str, Trial]
    is_whole: bool = False
    judge_spent: Spent = Spent()
    judge_standing: str = ""
    """How it did on spoiled days."""


class Experiment(FolderRecord, BaseModel):
    KIND = "an experiment"

    settings: dict[str, Any]
    rounds: list[Round] = []

    @property
    def spent(self) -> Spent:
        trials = (trial.spent for its in self.rounds for trial in its.trials.values())
        return Spent.total([*trials, *(its.judge_spent for its in self.rounds)])
