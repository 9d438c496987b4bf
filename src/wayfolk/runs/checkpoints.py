"""What one day hands to the next, kept as plain arrays."""

import datetime as dt
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from wayfolk.core.arrays import Arrays
from wayfolk.core.errors import InputError
from wayfolk.core.files import replacing


def write_checkpoint(folder: Path, date: dt.date, states: dict[str, Arrays]) -> None:
    arrays: dict[str, Any] = {
        f"{owner}.{name}": array for owner, state in states.items() for name, array in state.items()
    }
    with replacing(_path(folder, date)) as scratch, scratch.open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays)


def read_checkpoint(folder: Path, date: dt.date) -> dict[str, Arrays]:
    states: dict[str, Arrays] = {}
    try:
        with _path(folder, date).open("rb") as file, np.load(file, allow_pickle=False) as arrays:
            for label, array in arrays.items():
                owner, _, name = label.partition(".")
                states.setdefault(owner, {})[name] = array
    except (OSError, ValueError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{_path(folder, date)} is missing or damaged. Restore it, or run the study into a new folder."
        ) from error
    return states


def drop_other_checkpoints(folder: Path, date: dt.date) -> None:
    for path in set(folder.glob("checkpoint-*.npz")) - {_path(folder, date)}:
        path.unlink()


def _path(folder: Path, date: dt.date) -> Path:
    return folder / f"checkpoint-{date}.npz"
