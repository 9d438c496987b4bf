import json

import pytest

from wayfolk.core.errors import InputError
from wayfolk.core.progress import quiet
from wayfolk.llm.embedded import hub
from wayfolk.llm.embedded.weights import CHECKPOINT_FILES, find_weights

QUANTISED = ["m-Q8_0.gguf", "m-q4_k_m-00002-of-00002.gguf", "m-q4_k_m-00001-of-00002.gguf", "mmproj-F16.gguf"]


@pytest.fixture
def repository(monkeypatch, empty_cache):
    def holding(*files):
        monkeypatch.setattr(hub, "list_files", lambda name: ("abcdef0123", dict.fromkeys(files, 10**6)))

    return holding


def test_repository_gives_a_middling_quantisation_with_all_its_parts_or_the_one_asked_for(repository):
    repository(*QUANTISED)
    assert find_weights("owner/m").files == (QUANTISED[2], QUANTISED[1])
    assert find_weights("owner/m:q8_0").files == ("m-Q8_0.gguf",)
    with pytest.raises(InputError, match="one of: Q8_0, Q4_K_M"):
        find_weights("owner/m:Q2_K")


def test_repository_keeps_the_revision_first_found(repository):
    repository(*QUANTISED)
    first = find_weights("owner/m")
    repository()
    assert find_weights("owner/m") == first


def test_checkpoint_of_another_build_is_refused_before_its_weights_are_fetched(repository, monkeypatch):
    def download(name, revision, files, folder, progress):
        assert "model.safetensors" not in files
        folder.mkdir()
        for file in files:
            (folder / file).write_text(json.dumps({"model_type": "qwen2"}))

    repository(*CHECKPOINT_FILES)
    monkeypatch.setattr(hub, "download", download)
    with pytest.raises(InputError, match="often named owner/m-GGUF"):
        find_weights("owner/m").fetch(quiet)


def test_file_is_known_by_its_content_and_must_be_gguf(tmp_path):
    path, names = tmp_path / "own.gguf", set()
    for content in (b"GGUF1", b"GGUF2"):
        path.write_bytes(content)
        names.add(find_weights(str(path)).name)
    assert len(names) == 2
    path.write_text("<html>")
    with pytest.raises(InputError, match="not a GGUF file"):
        find_weights(str(path))


def test_unknown_model_gets_a_suggestion():
    with pytest.raises(InputError, match=r"Did you mean 'smollm2-1\.7b'"):
        find_weights("smollm-1.7b")
