"""Train a model on a folder's data sets in order, and write it out."""

import time
from pathlib import Path

import polars as pl

from wayfolk.core.errors import InputError
from wayfolk.core.files import sha256_of
from wayfolk.core.progress import Progress
from wayfolk.core.table import write_table
from wayfolk.runs.folders import differences
from wayfolk.training.base import fetch_base, is_convertible
from wayfolk.training.examples import DATA_SETS, path_of, read_examples
from wayfolk.training.lora import LoraModel, rate_at
from wayfolk.training.record import ADAPTER, DATA, WEIGHTS, Loss, Training
from wayfolk.training.steps import Step, encode, in_steps

_CHECKPOINT = "checkpoint.safetensors"
_TEST_STEPS, _SAVE_EVERY_S = 3, 60


def tune(
    out: Path, model: str, *, learning_rate: float, seed: int, threads: int, progress: Progress
) -> Training:
    """Write an adapter, and a GGUF file if the model is like SmolLM2 or SmolLM3. It can be carried on."""
    checkpoint, base_name, revision = fetch_base(model, progress)
    with Training.claim(out) as training:
        assert training
        recipe = {"model": revision, "learning rate": learning_rate, "data": sha256_of(out / DATA)[:12]}
        if has_begun := training.is_finished or (out / _CHECKPOINT).exists():
            Training.refuse(out, differences(training.recipe, recipe))
        if training.is_finished:
            return training

        lora = LoraModel(checkpoint, threads=threads, seed=seed)
        sets = {name: _steps_in(path_of(out / DATA, name, "train"), lora) for name in DATA_SETS}
        tests = {name: _spread(_steps_in(path_of(out / DATA, name, "test"), lora)) for name in DATA_SETS}
        if not any(sets.values()):
            raise InputError(f"{out / DATA} has nothing to learn from. Delete it, and give more --examples.")
        if not has_begun:
            training.recipe, training.device, training.minutes = recipe, str(lora.device), 0
            training.losses = {
                name: Loss(sum(len(step.rests) for step in steps), len(steps), lora.test(tests[name]))
                for name, steps in sets.items()
            }
        _learn(
            lora,
            [(name, step) for name, steps in sets.items() for step in steps],
            learning_rate,
            training,
            out,
            progress,
        )
        for name, steps in tests.items():
            training.losses[name] = training.losses[name]._replace(after=lora.test(steps))

        lora.write_adapter(out / ADAPTER, base_name)
        if is_convertible(checkpoint):
            lora.write_gguf(out / WEIGHTS, progress)
        training.is_finished = True
        training.write(out)
        (out / _CHECKPOINT).unlink()
        return training


def _learn(
    lora: LoraModel,
    steps: list[tuple[str, Step]],
    peak: float,
    training: Training,
    out: Path,
    progress: Progress,
) -> None:
    losses = lora.restore(out / _CHECKPOINT) if (out / _CHECKPOINT).exists() else []
    task, saved_at = f"Training on {lora.device.type}", time.monotonic()
    for _, step in steps[len(losses) :]:
        progress(task, len(losses), len(steps))
        losses.append(lora.learn(step, rate_at(peak, len(losses), len(steps))))
        if (unsaved_s := time.monotonic() - saved_at) > _SAVE_EVERY_S or len(losses) == len(steps):
            saved_at += unsaved_s
            training.minutes = round(training.minutes + unsaved_s / 60, 2)
            training.write(out)
            table = pl.DataFrame({"data_set": [name for name, _ in steps[: len(losses)]], "loss": losses})
            write_table(out / "losses.csv", table.with_row_index("step", 1))
            lora.save(out / _CHECKPOINT, losses)
    progress(task, len(steps), len(steps))


def _spread(steps: list[Step]) -> list[Step]:
    """A few will do for a test, if they are not all the easiest."""
    return steps[:: -(-len(steps) // _TEST_STEPS) or 1]


def _steps_in(path: Path, lora: LoraModel) -> list[Step]:
    encoded = [encode(example, lora.tokenizer) for example in read_examples(path)]
    if too_long := [number for number, it in enumerate(encoded, 1) if len(it.ids) > lora.context_tokens]:
        raise InputError(
            f"{path}: example {too_long[0]} is longer than the model's {lora.context_tokens:,} tokens. "
            "Delete it, or give a --model with a longer context."
        )
    return in_steps(encoded)
