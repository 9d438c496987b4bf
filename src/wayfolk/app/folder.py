"""The app's folder: where each file lies, and the rule that nothing outside it is touched."""

import itertools
import re
from collections.abc import AsyncIterable
from dataclasses import dataclass
from pathlib import Path

import anyio

from wayfolk.api.run import can_run_in
from wayfolk.city.osm.reader import MAX_MAP_BYTES
from wayfolk.core.errors import InputError
from wayfolk.core.files import cache_folder, replacing, sha256_of
from wayfolk.core.settings.study import Study, map_paths
from wayfolk.simulation.travel_model import TravelModel

BASE = "base"
MAX_UPLOAD_BYTES, MAX_INPUTS_BYTES = MAX_MAP_BYTES, 4 * MAX_MAP_BYTES

_NAME = re.compile(r'(?![-. ])[^\x00-\x1f/\\:*?"<>|]{1,100}(?<![. ])')
"""What every system takes as a file's name, in any script."""
_ENDINGS = {"maps": (".pbf", ".osm", ".osm.gz", ".osm.bz2"), "feeds": (".zip",)}


@dataclass(frozen=True)
class Folder:
    root: Path

    @classmethod
    def at(cls, path: Path) -> "Folder":
        try:
            path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(
                f"{path} cannot be used as a folder ({error.strerror}). Give another."
            ) from error
        return cls(path.resolve())

    @property
    def study_file(self) -> Path:
        return self.inside("study.toml")

    def scenario_file(self, name: str) -> Path:
        if name.lower() == BASE:
            raise InputError("The city without any change is called base. Give the scenario another name.")
        return self.inside("scenarios", f"{_checked(name)}.toml")

    def run_folder(self, name: str) -> Path:
        return self.inside("runs", _checked(name))

    def scenarios(self) -> list[str]:
        names = (it.stem for it in sorted(self.root.joinpath("scenarios").glob("*.toml")))
        return [it for it in names if _NAME.fullmatch(it) and it.lower() != BASE]

    def inputs(self) -> dict[str, list[str]]:
        """List the maps and the feeds that a study could be made of."""
        files = sorted(
            self.relative(it) for top in (self.root, self.root / "inputs") for it in top.glob("[!.]*")
        )
        return {kind: [it for it in files if it.lower().endswith(ends)] for kind, ends in _ENDINGS.items()}

    def relative(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def inside(self, *parts: str | Path) -> Path:
        """Return a path, unless it or a link within it leads out of this folder and the cache."""
        path, caches = self.root.joinpath(*parts), [cache_folder(it).resolve() for it in ("cities", "models")]
        for it in itertools.chain([path], (it for it in path.rglob("*") if it.is_symlink())):
            if not any(map(it.resolve().is_relative_to, (self.root, *caches))):
                raise InputError(
                    f"{it} lies outside {self.root}, and the app uses nothing outside its folder. "
                    "Copy it into the folder, or use the command line."
                )
        return path

    def study(self) -> Study:
        return self.read_study(self.study_file)

    def read_study(self, path: Path) -> Study:
        """A folder may come from anyone, so its study may neither start a program nor name others' files."""
        study = Study.read(path)
        if programs := [it.name for it in study.agent.servers if it.command]:
            raise InputError(
                f"The study's tool server {programs[0]} is a program, and the app starts none. "
                "Give the server's url in place of its command, or use the command line."
            )
        map_paths(study.model_dump(mode="json"), self.inside)
        return study

    def stamps(self, study: Study) -> list[tuple[int, int]]:
        """Return the size and time of each of a study's files, which show whether any has been edited."""
        named: list[Path] = []
        map_paths(study.model_dump(mode="json"), lambda it: named.append(Path(it)))
        found = (it.stat() for path in named for it in (path, *sorted(path.rglob("*"))) if it.is_file())
        return [(it.st_size, it.st_mtime_ns) for it in found]

    def folder_for(self, name: str, prepared: TravelModel) -> Path:
        """Return where a study's run is, or else a free place. A run of other settings is left as it is."""
        is_its = re.compile(rf"{re.escape(name)}(-\d+)?").fullmatch
        begun = sorted(it.parent.name for it in self.root.glob("runs/*/run.json") if is_its(it.parent.name))
        names = itertools.chain(begun, [name], (f"{name}-{n}" for n in itertools.count(2)))
        return next(it for it in map(self.run_folder, names) if can_run_in(it, prepared))

    async def receive(self, name: str, chunks: AsyncIterable[bytes], promised_bytes: int) -> str:
        """Keep an uploaded map or feed, and return its path. No other file is overwritten."""
        if not _checked(name).lower().endswith(sum(_ENDINGS.values(), ())):
            raise InputError(f"{name} is no map or feed. Give a .osm.pbf or .osm file, or a GTFS .zip.")
        (inputs := self.inside("inputs")).mkdir(exist_ok=True)
        room = min(MAX_UPLOAD_BYTES, MAX_INPUTS_BYTES - sum(it.stat().st_size for it in inputs.iterdir()))
        _require_room(name, promised_bytes, room)
        with replacing(arrived := inputs / f".{name}") as scratch:
            async with await anyio.open_file(scratch, "wb") as file:
                async for chunk in chunks:
                    _require_room(name, await file.tell() + len(chunk), room)
                    await file.write(chunk)
        return self.relative(await anyio.to_thread.run_sync(self.adopt, arrived, name))

    def adopt(self, file: Path, name: str) -> Path:
        """Move a file among the inputs, under a number if another has its name."""
        stem, dot, ending = name.partition(".")
        for number in itertools.count(1):
            path = self.inside("inputs", f"{stem}{f'-{number}' * (number > 1)}{dot}{ending}")
            if not path.exists() or sha256_of(path) == sha256_of(file):
                break
        return file.replace(path)


def _checked(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise InputError(f"{name[:100]!r} cannot be a file's name. Use letters, digits, spaces and hyphens.")
    return name


def _require_room(name: str, size: int, room: int) -> None:
    if size > room:
        raise InputError(
            f"{name} is too large: the app takes {MAX_UPLOAD_BYTES / 1e6:,.0f} MB in a file, and "
            f"{MAX_INPUTS_BYTES / 1e6:,.0f} MB in all. Cut it to the study area."
        )
