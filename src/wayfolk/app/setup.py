"""Make the folder's study, from a sample city or from the user's files, and change its settings."""

import shutil
from collections.abc import Mapping, Sequence
from typing import Any

from wayfolk.app.editing import set_settings
from wayfolk.app.folder import Folder
from wayfolk.city.inspection import inspect_files
from wayfolk.city.samples import sample_city
from wayfolk.core.errors import InputError, suggest
from wayfolk.core.files import write_text
from wayfolk.core.progress import Progress
from wayfolk.core.settings.study import Study
from wayfolk.core.settings.study_file import study_text

_FIRST_SETTINGS = {"people": 5000, "days": 1, "mind": "rules", "panel": 0}
"""They give an answer in seconds, and need no model."""
_SETTINGS = (
    *("people", "days", "start", "mind", "panel", "model", "base_url"),
    *("budget.prompt_price", "budget.output_price", "budget.money"),
)


def start_from_sample(folder: Folder, name: str, progress: Progress) -> None:
    sample = sample_city(name, progress)
    (inputs := folder.inside("inputs")).mkdir(exist_ok=True)
    osm, feed = (
        folder.adopt(shutil.copyfile(it, inputs / f".{it.name}"), it.name) for it in (sample.osm, sample.gtfs)
    )
    start_from_files(folder, folder.relative(osm), [folder.relative(feed)], progress)


def start_from_files(folder: Folder, osm: str, gtfs: Sequence[str], progress: Progress) -> None:
    if folder.study_file.exists():
        raise InputError("This folder has a study already. Start the app in another for another city.")
    if not (osm and gtfs):
        raise InputError("A study needs one map, and at least one timetable. Choose both.")
    progress("Reading the city", 0, 1)
    map_file, feeds = folder.inside(osm), list(map(folder.inside, gtfs))
    start = inspect_files(map_file, feeds)["timetable"]["normal_start"]
    write_text(folder.study_file, study_text(folder.root, map_file, feeds, start, None, **_FIRST_SETTINGS))


def settings_of(study: Study) -> dict[str, Any]:
    """Return those that the page can change."""
    given = study.model_dump(mode="json")
    given |= {f"budget.{name}": it for name, it in given["budget"].items()}
    given |= {"model": study.model * study.names_its_model, "base_url": " ".join(study.base_url)}
    return {name: given[name] for name in _SETTINGS} | {"panel": study.panel_size}


def change_settings(folder: Folder, settings: Mapping[str, Any]) -> None:
    if unknown := [it for it in settings if it not in _SETTINGS]:
        raise InputError(f"The app cannot set {unknown[0]}. {suggest(unknown[0], _SETTINGS)}")
    if isinstance(addresses := settings.get("base_url"), str):
        settings = {**settings, "base_url": addresses.split()}
    set_settings(folder.study_file, settings, folder.read_study)
