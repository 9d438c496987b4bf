"""`training.json`: what a training folder was made from, and how the training went."""

from typing import NamedTuple

from pydantic import BaseModel

from wayfolk.runs.folders import FolderRecord

DATA, ADAPTER, WEIGHTS = "data", "adapter", "tuned.gguf"


class Loss(NamedTuple):
    examples: int
    steps: int
    before: float | None
    """On held-out households, as is `after`."""
    after: float | None = None


class Training(FolderRecord, BaseModel):
    KIND = "a training"

    study: dict[str, object]
    left_out: dict[str, int] = {}
    """Mornings that did not become examples, by their source."""
    recipe: dict[str, object] = {}
    """The base model, the learning rate and the data's hash, from the first step on."""
    device: str = ""
    minutes: float = 0.0
    losses: dict[str, Loss] = {}
    is_finished: bool = False
