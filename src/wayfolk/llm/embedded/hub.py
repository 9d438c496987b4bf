"""Ask Hugging Face about a repository, and download its files."""

import io
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from wayfolk.core.errors import ModelError
from wayfolk.core.progress import Progress

_LARGE_BYTES = 20e6


class DownloadError(ModelError):
    def __init__(self, cause: str) -> None:
        super().__init__(cause)
        self.cause = cause

    def __str__(self) -> str:
        return (
            f"{self.cause}\nCheck its name and the connection, and run the command again. Without a network, "
            "give --model a GGUF file or a local server's --base-url, or use --mind rules, "
            "which needs no model."
        )


def list_files(repository: str) -> tuple[str, dict[str, int]]:
    """Return the latest revision, and the size of each of its files, or 0 where that is not given."""
    with _connection(repository):
        from huggingface_hub import HfApi

        info = HfApi().model_info(repository, files_metadata=True, timeout=30)
    return str(info.sha), {file.rfilename: file.size or 0 for file in info.siblings or ()}


def download(repository: str, revision: str, files: Sequence[str], folder: Path, progress: Progress) -> None:
    with _connection(repository):
        from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url
        from huggingface_hub.utils.tqdm import tqdm

        class Bar(tqdm):
            """Passes the library's byte counts on, and draws nothing itself."""

            def __init__(self, **options: Any) -> None:
                super().__init__(**options | {"file": io.StringIO(), "disable": False})  # type: ignore[no-untyped-call]

            def update(self, n: float | None = 1) -> None:
                super().update(n)
                if (done_mb := round(self.n / 1e6)) and (self.total or 0) > _LARGE_BYTES:
                    progress(f"Downloading {repository} (MB)", done_mb, round(self.total / 1e6))

        if absent := [file for file in files if not (folder / file).exists()]:
            # This fails at once without a network, where a download would try for half a minute.
            get_hf_file_metadata(hf_hub_url(repository, absent[0], revision=revision))
        for file in files:
            hf_hub_download(repository, file, revision=revision, local_dir=folder, tqdm_class=Bar)


@contextmanager
def _connection(repository: str) -> Iterator[None]:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")  # Read when the library is first imported.
    try:
        yield
    except Exception as error:  # The hub, HTTP and storage layers share no base class.
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise DownloadError(f"{repository} could not be downloaded from Hugging Face: {cause}") from error
