"""Let a scenario carry on from a run that has warmed up."""

import os
import shutil
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

from wayfolk.core.clock import dates_from
from wayfolk.core.errors import InputError
from wayfolk.core.files import replacing
from wayfolk.core.settings.changes import Development
from wayfolk.core.settings.study import Study
from wayfolk.llm.journal import JOURNAL_FILE, Journal
from wayfolk.runs.folders import differences
from wayfolk.runs.manifest import Branch, Manifest
from wayfolk.runs.run import Run


def as_branch(study: Study, trunk: Run, out: Path) -> Study:
    """Return the study of the whole branch, in which new changes and `days` count from the trunk's end."""
    earlier = (
        Manifest.read(out).branch
        if Manifest.path_in(out).exists()
        else Branch(trunk=str(trunk.folder), days=len(trunk.dates))
    )
    if earlier is None:
        raise InputError(f"{out} holds a run that is no branch. Choose another --out.")
    if not earlier.days:
        raise InputError(f"{trunk.folder} has no finished day to branch from. Run its command again first.")
    warmed = trunk.study
    first = dates_from(trunk.dates[0], earlier.days + 1, weekdays_only=warmed.weekdays_only)[-1]
    new = [change for change in study.changes if change not in warmed.changes]
    if any(isinstance(change, Development) for change in new):
        raise InputError("A development brings new people, which a branch cannot. Run it without --branch.")
    if over := [change for change in new if change.until and change.until < first]:
        raise InputError(
            f"A change ({over[0].kind}) ends before the branch begins, on {first}. Move its dates."
        )
    dated = [change.model_copy(update={"since": max(change.since or first, first)}) for change in new]
    whole = study.changed(
        start=warmed.start,
        panel=study.panel_size,
        days=earlier.days + study.days,
        change=[*warmed.changes, *dated],
    )
    resolved = whole.with_absolute_paths().model_dump(mode="json", by_alias=True)
    if others := differences(trunk.manifest.study | {"change": resolved["change"]}, resolved):
        raise InputError(
            f"A branch may differ from {trunk.folder} only by a scenario, but {'; '.join(others)}."
        )
    return whole


def copy_days(trunk: Run, wanted: Manifest, out: Path) -> None:
    """Start a folder with the trunk's days. Files are never changed in place, so the two can share them."""
    if Manifest.path_in(out).exists():
        return
    trunk.require_inputs(wanted.inputs)

    def others(folder: str, names: list[str]) -> list[str]:
        is_own = (".parquet", ".npz")
        return [name for name in names if not (name.endswith(is_own) or Path(folder, name).is_dir())]

    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        with replacing(out.resolve()) as scratch:
            shutil.copytree(trunk.folder, scratch, ignore=others, copy_function=_share)
            with closing(Journal(scratch / JOURNAL_FILE)) as journal:
                journal.adopt(trunk.folder / JOURNAL_FILE)
                usage = asdict(journal.usage())
            inherited = {
                name: getattr(trunk.manifest, name)
                for name in (
                    "dates",
                    "counts",
                    "incidents",
                    "mode_constants",
                    "population_from",
                    "news",
                    "grounds",
                    "traffic",
                    "service",
                )
            }
            branch = Branch(trunk=str(trunk.folder.resolve()), days=len(trunk.dates))
            wanted.model_copy(
                update=inherited | {"branch": branch, "model_usage_by_day": [usage] * branch.days}
            ).write(scratch)
    except OSError as error:
        raise InputError(
            f"{out} cannot be written ({error.strerror or error}). Choose another --out."
        ) from error


def _share(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:
        shutil.copyfile(source, target)
