"""Folders that a command fills and can carry on in: runs, experiments and trainings."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar, Self

import filelock
from pydantic import BaseModel

from wayfolk.core.errors import InputError, require_known_format
from wayfolk.core.files import replacing
from wayfolk.core.settings.changes import as_change
from wayfolk.core.settings.study import SHIPPED_PROFILES

_LOCK_FILE = ".lock"
# These do not bear on the result. Files may move, since their content is compared instead.
_MAY_CHANGE = {
    *("days", "report", "budget", "learning.chroma"),
    *("asking.cache", "asking.key_variable", "asking.slots", "asking.timeout_s", "asking.longest_wait_s"),
    *("otp.url", "otp.slots", "otp.timeout_s"),
    *("osm", "gtfs", "zones", "places", "personas", "eqasim", "asking.templates"),
    *("knowledge.file", "knowledge.posts", "evidence.file"),
    *("calibration", "outside.zones", "observed"),
}
_TABLES = ("mode_shares", "learning.recall", "asking.extra_body")
"""Settings that look like sections, but may lack any of their keys."""


class FolderRecord(BaseModel):
    """The JSON file that says what a folder holds, and how far the work has got."""

    KIND: ClassVar[str]
    """With its article, as "a run". The file is named after it."""
    VERSION: ClassVar[int] = 1

    format_version: int = 1

    @classmethod
    def path_in(cls, folder: Path) -> Path:
        return folder / f"{cls.KIND.split()[1]}.json"

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = cls.path_in(folder)
        try:
            content = json.loads(path.read_bytes())
            if isinstance(content, dict):
                require_known_format(content.get("format_version"), folder, newest=cls.VERSION)
            return cls.model_validate(content)
        except OSError as error:
            raise InputError(
                f"{folder} is not {cls.KIND}: it has no {path.name}. Give the folder that --out named."
            ) from error
        except (ValueError, RecursionError) as error:
            raise InputError(
                f"{path} is damaged or not Wayfolk's. Restore it, or run into another folder."
            ) from error

    @classmethod
    def check(cls, folder: Path) -> None:
        """Refuse a folder that holds anything else."""
        if not folder.exists() or (path := cls.path_in(folder)).exists():
            return
        leftovers = (_LOCK_FILE, f".{path.name}")
        if not folder.is_dir() or any(not file.name.startswith(leftovers) for file in folder.iterdir()):
            raise InputError(
                f"{folder} exists and is not {cls.KIND}, so it is left alone. Choose a new --out."
            )

    @classmethod
    @contextmanager
    def claim(cls, folder: Path) -> Iterator[Self | None]:
        """Keep other processes out of a folder. Yield its record, unless it is new."""
        cls.check(folder)
        try:
            folder.mkdir(parents=True, exist_ok=True)
            with filelock.FileLock(folder / _LOCK_FILE, timeout=0):
                yield cls.read(folder) if cls.path_in(folder).exists() else None
        except filelock.Timeout:
            raise InputError(
                f"Another process is writing to {folder}. Wait for it, or choose another --out."
            ) from None
        except OSError as error:
            raise InputError(
                f"{error.filename or folder} cannot be written ({error.strerror or error}). "
                "Mend that and run the same command again, or choose another --out."
            ) from error

    @classmethod
    def refuse(cls, folder: Path, changes: list[str]) -> None:
        """Refuse to carry on in a folder, if there are any of these changes."""
        if changes:
            raise InputError(
                f"{folder} holds {cls.KIND} of another study: {'; '.join(changes)}. "
                "Choose another --out, or undo the change."
            )

    def write(self, folder: Path) -> None:
        with replacing(self.path_in(folder)) as scratch:
            scratch.write_text(self.model_dump_json(indent=1) + "\n", encoding="utf-8")


def differences(earlier: dict[str, Any], study: dict[str, Any]) -> list[str]:
    """Tell how two resolved studies differ, in whatever bears on their results."""
    before = dict(_binding(earlier))
    return [
        f"{name} differs" if isinstance(value, list) else f"{name} was {before[name]} and is now {value}"
        for name, value in _binding(study)
        if before.get(name, value) != value
    ]


def _binding(study: dict[str, Any], section: str = "") -> Iterator[tuple[str, Any]]:
    """Yield the settings that a run cannot change, by their dotted names."""
    for name, value in study.items():
        if section + name in _MAY_CHANGE:
            continue
        if name == "base_url":  # A server may move, but a model is asked otherwise without one.
            yield "the model", "on a server" if value else "embedded"
        elif isinstance(value, str) and (name in ("planted", "weather") or value.lower().endswith(".gguf")):
            yield section + name, value if value in ("none", "generated") else "a file"
        elif section + name == "change":  # A kind of change may have gained settings since it was stored.
            yield name, list(map(as_change, value))
        elif name == "profile":
            yield name, value if value in SHIPPED_PROFILES else "a file"
        elif isinstance(value, str) and name == "carried":
            yield section + name, Path(value).name
        elif isinstance(value, dict) and section + name not in _TABLES:
            yield from _binding(value, f"{section}{name}.")
        else:
            yield section + name, value
