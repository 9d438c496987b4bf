"""How a run names its study's files, so that a project can be moved or copied whole."""

import os
from itertools import chain
from pathlib import Path


def as_stored(path: str, folder: Path) -> str:
    """Name a file of the project from the run's folder. Any other stays where it is, so keeps its whole path.

    The project is the working folder if the run is in it, and otherwise the folder that holds the run.
    """
    file, folder, here = _plain(path), folder.resolve(), Path.cwd()
    project = here if here in folder.parents and here != Path(here.anchor) else folder.parent
    return Path(os.path.relpath(file, folder)).as_posix() if file.is_relative_to(project) else str(file)


def located(stored: str, folder: Path) -> Path:
    """Find a file as it was stored, or else by the end of its path, near the run or the working folder.

    The search is for runs that were moved alone, and those of format 1, whose paths are all whole. Whoever
    reads the file checks its hash.
    """
    folder, parts = (
        folder.resolve(),
        [part for part in stored.replace("\\", "/").split("/") if part.strip(".")],
    )
    ends = (Path(*parts[first:]) for first in range(len(parts)))
    nearby = (base / end for end in ends for base in (*folder.parents, Path.cwd()))
    usual = _plain(folder / stored)
    return next(filter(os.path.exists, chain([usual], nearby)), usual)


def _plain(path: Path | str) -> Path:
    """Links in its folders are followed, as they are in the working folder's path, but not the file's own."""
    return (path := Path(os.path.abspath(path))).parent.resolve() / path.name  # noqa: PTH100
