"""The model that is to be tuned: a folder of safetensors, which may first have to be fetched."""

from pathlib import Path

from wayfolk.core.errors import InputError
from wayfolk.core.files import cache_folder, replacing, sha256_of
from wayfolk.core.progress import Progress
from wayfolk.llm.embedded import hub
from wayfolk.llm.embedded.convert import check_convertible, convert_checkpoint
from wayfolk.llm.embedded.weights import REPOSITORY, known_weights

_WANTED = (".json", ".safetensors", ".jinja", ".model")


def is_convertible(checkpoint: Path) -> bool:
    """Only a model that is built like SmolLM2 or SmolLM3 can be made into a GGUF file here."""
    try:
        check_convertible(checkpoint, "")
    except (InputError, OSError, ValueError):
        return False
    return any(checkpoint.glob("model*.safetensors"))


def as_embedded(name: str, out: Path, progress: Progress) -> str:
    """Return what `--model` would be for a base model. One from a folder is converted into `out`."""
    if not (checkpoint := Path(name).expanduser()).is_dir():
        return name
    if not (path := out / "base.gguf").exists():
        with replacing(path) as scratch:
            convert_checkpoint(checkpoint, scratch, quantisation="Q8_0", progress=progress)
    return str(path)


def fetch_base(name: str, progress: Progress) -> tuple[Path, str, str]:
    """Return its folder, the name by which a server would know it, and what tells its weights from others."""
    if (folder := Path(name).expanduser()).is_dir():
        if not (folder / "config.json").is_file() or not (weights := sorted(folder.glob("*.safetensors"))):
            raise InputError(
                f"{folder} holds no model. Give a folder with config.json and .safetensors files."
            )
        return folder, str(folder.resolve()), sha256_of(weights[0])
    if known := known_weights(name):
        repository, revision, files = known.repository, known.revision, list(known.files)
    elif REPOSITORY.fullmatch(name) and ":" not in name and not name.lower().endswith(".gguf"):
        repository, (revision, sizes) = name, hub.list_files(name)
        files = [file for file in sizes if file.endswith(_WANTED) and "/" not in file]
    else:
        files = []
    if not any(file.endswith(".safetensors") for file in files):
        raise InputError(
            f"{name} cannot be tuned. Give --model an embedded one, such as smollm2-135m, or a chat model's "
            "Hugging Face repository or folder, with .safetensors files."
        )
    folder = cache_folder("models") / f"{repository.split('/')[1]}-{revision[:8]}-checkpoint"
    if not all((folder / file).is_file() for file in files):
        hub.download(repository, revision, files, folder, progress)
    return folder, repository, revision
