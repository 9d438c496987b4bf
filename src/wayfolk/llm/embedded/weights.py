"""The weights that `--model` names: a GGUF file, or a repository that is fetched on first use."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pydantic import TypeAdapter

from wayfolk.core.errors import InputError, ModelError, WayfolkError, suggest
from wayfolk.core.files import cache_folder, filling, replacing, sha256_of
from wayfolk.core.progress import Progress
from wayfolk.llm.embedded import hub

CONFIG_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json")
CHECKPOINT_FILES = (*CONFIG_FILES, "model.safetensors")
REPOSITORY = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?::(\w+))?", re.ASCII)
_PREFERRED = ("Q4_K_M", "Q4_0", "Q8_0")
_CONVERTED_TO = ("Q8_0", "Q4_0", "F16")
_FREE_BYTES_PER_WEIGHT_BYTE = 1.6  # The checkpoint and its converted copy lie on disk together for a moment.


@dataclass(frozen=True)
class Weights:
    """One revision of a Hugging Face repository, at one precision."""

    repository: str
    revision: str
    quantisation: str
    download_mb: int
    files: tuple[str, ...] = CHECKPOINT_FILES

    @property
    def name(self) -> str:
        return f"{self.repository.split('/')[1]}-{self.revision[:8]}-{self.quantisation}"

    @property
    def is_checkpoint(self) -> bool:
        return self.files[-1].endswith(".safetensors")

    @property
    def is_in_the_cache(self) -> bool:
        return (cache_folder("models") / f"{self.name}{'.gguf' * self.is_checkpoint}").exists()

    def fetch(self, progress: Progress) -> Path:
        """Return the GGUF file, downloading it, and converting it if need be, unless the cache has it."""
        if not self.is_checkpoint:
            return self.fetch_files(progress)[0]
        from wayfolk.llm.embedded.convert import convert_checkpoint

        path = cache_folder("models") / f"{self.name}.gguf"
        if path.exists():
            return path
        with filling(path):
            if not path.exists():
                # Files that arrived whole stay here after an interruption, and are not fetched again.
                checkpoint = path.with_suffix(".download")
                self._download(checkpoint, progress)
                with replacing(path) as scratch, loading(checkpoint):
                    convert_checkpoint(checkpoint, scratch, quantisation=self.quantisation, progress=progress)
                shutil.rmtree(checkpoint)
        return path

    def fetch_files(self, progress: Progress) -> list[Path]:
        """Return the files as they are, downloading them unless the cache has them."""
        folder = cache_folder("models") / self.name
        paths = [folder / file for file in self.files]
        if not all(path.exists() for path in paths):
            with filling(folder):
                if not all(path.exists() for path in paths):  # Another process may have fetched them.
                    self._download(folder, progress)
        return paths

    def _download(self, folder: Path, progress: Progress) -> None:
        fetched_mb = sum(file.stat().st_size for file in folder.glob("*.safetensors")) / 1e6
        needed_mb = self.download_mb * _FREE_BYTES_PER_WEIGHT_BYTE - fetched_mb
        if (free_mb := shutil.disk_usage(folder.parent).free / 1e6) < needed_mb:
            raise ModelError(
                f"Fetching {self.repository} needs {needed_mb:,.0f} MB, and {folder.parent} has "
                f"{free_mb:,.0f} MB free. Make room, set WAYFOLK_CACHE to another disk, or use --mind rules."
            )
        if self.is_checkpoint:
            from wayfolk.llm.embedded.convert import check_convertible

            hub.download(self.repository, self.revision, CONFIG_FILES, folder, progress)
            check_convertible(folder, self.repository)
        hub.download(self.repository, self.revision, self.files, folder, progress)


@dataclass(frozen=True)
class WeightsFile:
    path: Path

    @cached_property
    def name(self) -> str:
        return f"{self.path.stem}-{sha256_of(self.path)[:8]}"

    def fetch(self, progress: Progress) -> Path:
        return self.path


KNOWN_WEIGHTS = {
    "smollm3-3b": Weights(
        "HuggingFaceTB/SmolLM3-3B",
        "fcdab600285a1a9288ed2b08a38e2499bb9cca79",
        "Q4_0",
        6168,
        (*CONFIG_FILES, "chat_template.jinja", *(f"model-0000{n}-of-00002.safetensors" for n in (1, 2))),
    ),
    "smollm2-1.7b": Weights(
        "HuggingFaceTB/SmolLM2-1.7B-Instruct", "31b70e2e869a7173562077fd711b654946d38674", "Q4_0", 3423
    ),
    "smollm2-360m": Weights(
        "HuggingFaceTB/SmolLM2-360M-Instruct", "a10cc1512eabd3dde888204e902eca88bddb4951", "Q8_0", 724
    ),
    "smollm2-135m": Weights(
        "HuggingFaceTB/SmolLM2-135M-Instruct", "12fd25f77366fa6b3b4b768ec3050bf629380bac", "Q8_0", 269
    ),
}


@contextmanager
def loading(path: Path) -> Iterator[None]:
    """Explain weights that turn out to be cut short or damaged."""
    try:
        yield
    except (OSError, MemoryError, WayfolkError):
        raise
    except Exception as error:  # Each library raises its own kinds.
        cause = str(error).strip().partition("\n")[0][:200]
        raise ModelError(
            f"{path} could not be loaded ({cause}). It may have been cut short. "
            "Download it again; if it is in the cache, delete it, and the same command does that."
        ) from error


def known_weights(name: str) -> Weights | None:
    known = KNOWN_WEIGHTS.items()
    return next((it for short, it in known if name.lower() in (short, it.repository.lower())), None)


def download_mb(name: str) -> int | None:
    """Return how much must be fetched before a model can be asked, or None if only the hub could say."""
    if found := not (known_weights(name) or name.lower().endswith(".gguf")) and REPOSITORY.fullmatch(name):
        return 0 if _pin_of(found[1], (found[2] or "").upper()).exists() else None
    weights = find_weights(name)
    return weights.download_mb if isinstance(weights, Weights) and not weights.is_in_the_cache else 0


def find_weights(name: str) -> Weights | WeightsFile:
    """Take a short name in any letter case, a GGUF file, or `owner/repository[:quantisation]`."""
    if weights := known_weights(name):
        return weights
    if name.lower().endswith(".gguf"):
        return _checked_file(Path(name).expanduser())
    if found := REPOSITORY.fullmatch(name):
        return _pinned(found[1], (found[2] or "").upper())
    raise InputError(
        f"There is no embedded model called {name!r}. {suggest(name, KNOWN_WEIGHTS)} "
        "Or give a .gguf file, a Hugging Face repository as owner/name, or --base-url with it."
    )


def _checked_file(path: Path) -> WeightsFile:
    try:
        with path.open("rb") as file:
            if file.read(4) != b"GGUF":
                raise InputError(f"{path} is not a GGUF file. Download it again, or give another --model.")
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror}). Check the path of --model.") from error
    return WeightsFile(path)


def _pin_of(repository: str, quantisation: str) -> Path:
    return cache_folder("models") / f"{repository.replace('/', '--')}--{quantisation}.json"


def _pinned(repository: str, quantisation: str) -> Weights:
    """The revision that is found first is kept, so that later runs need no network and get the same model."""
    pin, kind = _pin_of(repository, quantisation), TypeAdapter(Weights)
    try:
        return kind.validate_json(pin.read_bytes())
    except (OSError, ValueError):
        weights = _choose(repository, quantisation, *hub.list_files(repository))
    with filling(pin), replacing(pin) as scratch:
        scratch.write_bytes(kind.dump_json(weights))
    return weights


def _choose(repository: str, wanted: str, revision: str, sizes: dict[str, int]) -> Weights:
    by_quantisation: dict[str, list[str]] = {}
    for file in sorted(sizes):
        found = re.search(r"([a-z]+\d+(?:_[a-z0-9]+)*|model)(?:-\d+-of-\d+)?\.gguf$", file, re.IGNORECASE)
        if file.lower().endswith(".gguf") and "mmproj" not in file:
            by_quantisation.setdefault(found[1].upper() if found else "GGUF", []).append(file)
    shards = [file for file in sorted(sizes) if re.fullmatch(r"model(-\d+-of-\d+)?\.safetensors", file)]
    if not by_quantisation and shards and set(CONFIG_FILES) <= sizes.keys():
        by_quantisation = {quantisation: [*CONFIG_FILES, *shards] for quantisation in _CONVERTED_TO}
        wanted = wanted or _CONVERTED_TO[0]
    if not by_quantisation:
        raise InputError(
            f"{repository} has no GGUF file. Give a repository that has, often named {repository}-GGUF."
        )
    wanted = wanted or next(name for name in (*_PREFERRED, *by_quantisation) if name in by_quantisation)
    if wanted not in by_quantisation:
        raise InputError(
            f"{repository} has no {wanted}. After the colon, give one of: {', '.join(by_quantisation)}."
        )
    files = tuple(by_quantisation[wanted])
    return Weights(repository, revision, wanted, round(sum(sizes[file] for file in files) / 1e6), files)
