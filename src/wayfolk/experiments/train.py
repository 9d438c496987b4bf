"""Fine-tune a model from start to finish: its data, its training, and the experiment that checks it."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from wayfolk.api.training_data import build_data
from wayfolk.core.progress import Progress
from wayfolk.core.settings.study import Study
from wayfolk.core.threads import available_cores
from wayfolk.experiments.setup import Request, Setup, set_up_check
from wayfolk.training.base import as_embedded, fetch_base, is_convertible
from wayfolk.training.record import WEIGHTS, Training


class Trained(NamedTuple):
    training: Training
    weights: Path | None = None
    """Only a model that is built like SmolLM2 or SmolLM3 gets a GGUF file, and so a check."""
    check: Setup | None = None


def train_model(
    study: Study,
    out: Path,
    model: str | None,
    *,
    survey: Path | None,
    teachers: Sequence[Path],
    examples: int,
    learning_rate: float,
    checked_people: int,
    workers: int | None,
    progress: Progress,
) -> Trained:
    """Without a `model`, only the data is written."""
    Training.check(out)
    if model:
        from wayfolk.training.tuning import tune  # A missing extra is met before any work is done.

        weights = out / WEIGHTS if is_convertible(fetch_base(model, progress)[0]) else None
    threads, check = workers or available_cores(), None
    data = build_data(study, out, survey, teachers, examples=examples, threads=threads, progress=progress)
    if not model:
        return Trained(data)
    if checked_people and weights:  # Set up first, so that a fault in it costs no training.
        base, request = (
            study.changed(model=as_embedded(model, out, progress)),
            Request(people=checked_people, survey=survey),
        )
        folder = out / f"check-{checked_people}"
        check = set_up_check(base, weights, request, folder, threads=threads, progress=progress)
    done = tune(out, model, learning_rate=learning_rate, seed=study.seed, threads=threads, progress=progress)
    return Trained(done, weights, check)
