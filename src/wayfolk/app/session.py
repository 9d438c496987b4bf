"""What the page can ask for. The files are the truth; only what is slow to prepare is held here."""

import shlex
import threading
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from wayfolk.api.interview import interview, questioning
from wayfolk.api.news import ask_reader
from wayfolk.api.report import compare, write_report
from wayfolk.api.run import run
from wayfolk.api.scenario import drafting
from wayfolk.app import consent, editing
from wayfolk.app.folder import BASE, Folder
from wayfolk.app.jobs import Jobs
from wayfolk.app.setup import settings_of
from wayfolk.city.inspection import inspect_files
from wayfolk.city.scenario.wording import in_words
from wayfolk.core.errors import InputError
from wayfolk.core.progress import Progress, quiet
from wayfolk.core.settings.changes import Change, read_scenario
from wayfolk.core.settings.study import Study
from wayfolk.llm.model import Json
from wayfolk.report.map.background import name_of
from wayfolk.report.map.layers import CityLayers
from wayfolk.report.map.marks import marks_of
from wayfolk.report.page import on_the_clock
from wayfolk.runs.manifest import Manifest
from wayfolk.runs.run import Run
from wayfolk.simulation.travel_model import TravelModel

_QUICK_PERSON_DAYS = 20_000
"""A base of up to this size that asks no model or server is run unasked, while the user draws a scenario."""


class Session:
    def __init__(self, folder: Folder) -> None:
        self.folder, self.jobs = folder, Jobs()
        self._opened: tuple[TravelModel, CityLayers, Json] | None = None
        self._stamps: list[tuple[int, int]] = []
        self._latest: TravelModel | None = None
        self._pages: dict[Path, Study] = {}
        """Those written since the app started. One that was there before could hold anybody's script."""
        self._one_edit_at_a_time = threading.Lock()

    @property
    def base(self) -> TravelModel:
        return self._open[0]

    @property
    def layers(self) -> CityLayers:
        return self._open[1]

    @property
    def _open(self) -> tuple[TravelModel, CityLayers, Json]:
        if not self._opened or not self._is_open(self.folder.study()):
            raise InputError("The study has not been read since it changed. Load the page again.")
        return self._opened

    def _is_open(self, study: Study) -> bool:
        return bool(
            self._opened and self._opened[0].study == study and self._stamps == self.folder.stamps(study)
        )

    def state(self) -> Json:
        """Return all that the page shows, other than the map."""
        job = self.jobs.current()
        found: Json = {"folder": str(self.folder.root), "inputs": self.folder.inputs(), "job": job and job.id}
        try:
            if not self.folder.study_file.exists():
                return found
            found["settings"] = settings_of(study := self.folder.study())
            if self._opened and self._is_open(study):
                found |= self._opened[2] | {
                    "base": self._run_of(BASE, self.base),
                    "scenarios": self.folder.scenarios(),
                }
        except InputError as error:
            found["fault"] = str(error)
        return found

    def open(self, progress: Progress) -> None:
        """Read the study's city, and make its people."""
        stamps = self.folder.stamps(study := self.folder.study())
        like = self._opened[0] if self._opened and stamps == self._stamps else None
        base = TravelModel(study, progress=progress, like=like)
        base.progress = quiet  # It outlives this job.
        progress("Drawing the map", 0, 1)
        about = {
            "city": name_of(base.town.city, study.osm),
            "check": inspect_files(study.osm, study.gtfs, study.encoding),
        }
        self._opened, self._stamps = (base, CityLayers(base, base.dates), about), stamps
        self._latest, self._pages = None, {}
        if not (study.needs_model or study.otp.url) and study.people * study.days <= _QUICK_PERSON_DAYS:
            self.jobs.start("Simulating the city as it is", partial(self._finished, BASE, base))

    def scenario(self, name: str) -> Json:
        """A file that cannot be applied still lists its changes, so that the faulty one can be removed."""
        found: Json = {
            "name": name,
            "changes": [],
            "file": self.folder.relative(self.folder.scenario_file(name)),
        }
        try:
            found["changes"] = _listed(self._changes(name))
            changed, base = self._changed(name), self.base
        except InputError as error:
            return found | {"fault": str(error)}
        city, its, theirs = changed.town.city, self._run_of(name, changed), self._run_of(BASE, base)
        page = Path(its["folder"], f"against-{theirs['name']}.html")
        commands = [
            ["run", "study.toml", "--out", theirs["folder"]],
            ["run", "study.toml", "--scenario", found["file"], "--out", its["folder"]],
            ["compare", theirs["folder"], its["folder"]],
        ]
        return found | {
            "marks": marks_of(city, city.scenario.targets, changed.streets),
            "warnings": [it.message for it in changed.problems.found if it not in base.problems.found],
            "run": its,
            "page": page.as_posix() if self._pages.get(self.folder.root / page) == changed.study else None,
            "is_run": its["is_finished"] and theirs["is_finished"],
            "commands": [shlex.join(["wayfolk", *it]) for it in commands],
        }

    def add(self, name: str, changes: Sequence[Change], remarks: Sequence[str] = ()) -> None:
        with self._one_edit_at_a_time:
            file = self.folder.scenario_file(name)
            editing.add_changes(file, changes, remarks, lambda new: self._with_changes(read_scenario(new)))

    def remove(self, name: str, number: int) -> None:
        with self._one_edit_at_a_time:
            editing.remove_change(self.folder.scenario_file(name), number)

    def draft(self, name: str, text: str, is_accepted: bool, progress: Progress) -> Json:
        study, question = self.base.study, drafting(self._changed(name), text)
        if not is_accepted and (cost := consent.to_ask(study, question)):
            return cost
        found = ask_reader(study, question, progress)
        if found.changes:
            self.add(name, found.changes, found.remarks)
        return {
            "understood": _listed(found.changes),
            "assumed": found.notes,
            "left_out": found.left_out,
        }

    def answer(self, name: str, is_accepted: bool, progress: Progress) -> Json:
        """Run whatever is missing of the base and the scenario, and compare them."""
        if not self._changes(name):
            raise InputError("The scenario has no change yet. Pick something on the map, or type a sentence.")
        models = {BASE: self.base, name: self._changed(name)}
        if not is_accepted and (cost := consent.to_run(self._unfinished(models), progress)):
            return cost
        base, other = (self._finished(*it, progress) for it in models.items())
        progress("Comparing", 0, 1)
        page = other.folder / f"against-{base.folder.name}.html"
        page.unlink(missing_ok=True)  # Or it might be left as it is, and be taken for the app's own.
        compare(base, other, out=page, prepared=models[name], progress=progress)
        self._pages[page] = models[name].study
        return {}

    def report(self, name: str, is_accepted: bool, progress: Progress) -> Json:
        """Run the base or a scenario if need be, and write its own report."""
        model = self.base if name == BASE else self._changed(name)
        if not is_accepted and (cost := consent.to_run(self._unfinished({name: model}), progress)):
            return cost
        lived = self._finished(name, model, progress)
        page = write_report(lived, prepared=self.model_of(lived), progress=progress)
        self._pages[page] = model.study
        return {"page": self.folder.relative(page)}

    def page(self, run_name: str, name: str) -> Path:
        if (path := self.folder.run_folder(run_name) / f"{name}.html") not in self._pages:
            raise InputError("The app shows only pages that it has just written. Ask for the answer again.")
        return path

    def ask(self, lived: Run, person_id: int, text: str, is_accepted: bool, progress: Progress) -> Json:
        study = self.base.study
        if not is_accepted and (cost := consent.to_ask(study, questioning(lived, person_id, text, progress))):
            return cost
        interview(lived, person_id, text, study, progress)
        return {}

    def run_called(self, name: str) -> Run:
        """Only a run of the folder's own study is opened, since another may name files anywhere."""
        model = self.base if name == BASE else self._changed(name)
        return Run(self.folder.folder_for(name, model))

    def model_of(self, lived: Run) -> TravelModel:
        return self._with_changes(lived.study.changes[len(self.base.study.changes) :]).having_read(
            lived.manifest.news or ()
        )

    def _changes(self, name: str) -> list[Change]:
        return read_scenario(file) if (file := self.folder.scenario_file(name)).exists() else []

    def _changed(self, name: str) -> TravelModel:
        return self._with_changes(self._changes(name))

    def _with_changes(self, changes: Sequence[Change]) -> TravelModel:
        base, latest = self.base, self._latest
        study = base.study.changed(change=[*base.study.changes, *changes])
        if not latest or latest.study != study:
            self._latest = latest = TravelModel(study, like=base) if changes else base
        return latest

    def _run_of(self, name: str, model: TravelModel) -> Json:
        folder = self.folder.folder_for(name, model)
        dates = Manifest.read(folder).dates if Manifest.path_in(folder).exists() else []
        is_finished = len(dates) == model.study.days
        return {
            "name": folder.name,
            "folder": self.folder.relative(folder),
            "days": len(dates),
            "is_finished": is_finished,
        }

    def _finished(self, name: str, model: TravelModel, progress: Progress) -> Run:
        """A finished run is gone through too, which costs little and points it at this folder's files."""
        label = "The base" if name == BASE else "The scenario"
        return run(
            model.changed(report=False),
            self.folder.folder_for(name, model),
            progress=lambda task, done, total: progress(f"{label}: {task.lower()}", done, total),
        )

    def _unfinished(self, models: dict[str, TravelModel]) -> list[Study]:
        return [it.study for name, it in models.items() if not self._run_of(name, it)["is_finished"]]


def _listed(changes: Sequence[Change]) -> list[str]:
    return [on_the_clock(in_words(it)) for it in changes]
