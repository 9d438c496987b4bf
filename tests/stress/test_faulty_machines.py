"""Folders that cannot be written, files that are damaged, and a network or a library that is not there."""

import os
import shutil
import socket
import subprocess
import sys

import pytest

import wayfolk
from wayfolk.core.errors import ModelError
from wayfolk.core.kernel import kernel
from wayfolk.core.progress import quiet
from wayfolk.llm import embedding
from wayfolk.llm.embedded.weights import find_weights

from support.models import OpinionatedModel
from support.permissions import as_a_plain_user, read_only

pytestmark = pytest.mark.usefixtures("hourly_ticks")


@pytest.fixture
def run(town_files, tmp_path):
    city = ["--osm", town_files.osm, "--gtfs", town_files.gtfs]
    return ["run", *city, "--people", 5, "--days", 1, "--no-report", "--out", tmp_path / "run"]


@pytest.fixture(scope="module")
def finished(town_study, tmp_path_factory):
    study = town_study(people=20, mind="shared", panel=0)
    return wayfolk.run(study, tmp_path_factory.mktemp("finished"), model=OpinionatedModel()).folder


def error_in(outcome):
    assert outcome.code in (1, 2)
    assert outcome.err.count("Error:") == 1
    return outcome.err.partition("Error: ")[2]


def cut_short(path):
    os.truncate(path, path.stat().st_size // 2)


def test_read_only_out_is_refused(wayfolk_command, run, tmp_path):
    with read_only(tmp_path):
        assert "cannot be written (Permission denied)" in error_in(wayfolk_command(*run, "--mind", "rules"))


def test_read_only_run_can_be_read_and_replayed(wayfolk_command, finished, tmp_path):
    with read_only(finished):
        for command in (
            ["explain", finished, 1],
            ["ledger", finished],
            ["run", "--replay", finished, "--out", tmp_path / "again"],
        ):
            assert wayfolk_command(*command).code == 0
        assert "Give another --out" in error_in(wayfolk_command("report", finished))


def test_read_only_cache_serves_what_it_has_and_names_the_setting_otherwise(
    wayfolk_command, town_files, street_map, empty_cache
):
    wayfolk_command("check", "--osm", street_map)
    with read_only(empty_cache):
        assert wayfolk_command("check", "--osm", street_map).code == 0
        for command in (["check", "--gtfs", town_files.gtfs], ["demo"], ["probe", "--model", "smollm2-135m"]):
            assert "Set WAYFOLK_CACHE" in error_in(wayfolk_command(*command))


def test_file_that_may_not_be_read_is_named(wayfolk_command, street_map, tmp_path):
    (secret := tmp_path / "map.osm").write_bytes(street_map.read_bytes())
    secret.chmod(0)
    with as_a_plain_user():
        assert "map.osm cannot be read (Permission denied)" in error_in(
            wayfolk_command("check", "--osm", secret)
        )


def test_kernels_run_where_nothing_can_be_kept(monkeypatch):
    monkeypatch.setattr("numba.core.caching.CacheImpl._locator_classes", [])
    assert kernel(lambda x: 2 * x)(21) == 42


def test_cache_with_every_file_damaged_gives_the_same_answer(wayfolk_command, town_files, empty_cache):
    city = ["--osm", town_files.osm, "--gtfs", town_files.gtfs]
    trip = ["route", *city, "--from", "-32.98,41.044", "--to", "-32.92,41.02", "--at", "2025-06-03T08:00"]
    before = wayfolk_command(*trip)
    for path in empty_cache.rglob("*.npy"):
        path.write_bytes(path.read_bytes()[:128] + b"\x7f" * (path.stat().st_size - 128))
    assert "Take metro" in before.out
    assert wayfolk_command(*trip) == before


def test_damaged_replies_say_how_to_go_on(town_study, empty_cache, tmp_path):
    (empty_cache / "replies").mkdir(parents=True)
    (empty_cache / "replies" / "replies.sqlite").write_bytes(b"no database" * 1000)
    with pytest.raises(wayfolk.WayfolkError, match=r"replies\.sqlite cannot be used .* Move it away"):
        wayfolk.run(town_study(people=2, mind="shared"), tmp_path / "run", model=OpinionatedModel())


@pytest.mark.parametrize("file", ["run.json", "people.parquet", "trips/2025-06-02.parquet"])
def test_run_with_a_file_cut_short_names_it(wayfolk_command, finished, tmp_path, file):
    cut_short(shutil.copytree(finished, tmp_path / "run") / file)
    assert file in error_in(wayfolk_command("explain", tmp_path / "run", 1))


def test_half_downloaded_model_is_named_and_the_folder_is_free_for_another_try(
    wayfolk_command, run, tmp_path
):
    with find_weights("smollm2-135m").fetch(quiet).open("rb") as whole:
        (half := tmp_path / "half.gguf").write_bytes(whole.read(40_000_000))
    assert "half.gguf could not be loaded" in error_in(wayfolk_command(*run, "--model", half))
    assert wayfolk_command(*run, "--mind", "rules").code == 0


@pytest.mark.parametrize("file", ["tokenizer.json", "onnx/model.onnx"])
def test_half_downloaded_embeddings_are_named(file, tmp_path, monkeypatch):
    folder = embedding._WEIGHTS.fetch_files(quiet)[0].parent
    cut_short(shutil.copytree(folder, tmp_path / "models" / folder.name) / file)
    monkeypatch.setenv("WAYFOLK_CACHE", str(tmp_path))
    with pytest.raises(ModelError, match=rf"{folder.name} could not be loaded .* delete it"):
        embedding.Embedder().embed("A bus.")


def test_with_no_network_the_error_offers_what_works_without_one(tmp_path):
    with socket.socket() as deaf:  # It is bound and does not listen, so connections to it are refused.
        deaf.bind(("127.0.0.1", 0))
        offline = {"HF_ENDPOINT": f"http://127.0.0.1:{deaf.getsockname()[1]}", "WAYFOLK_CACHE": str(tmp_path)}
        command = [sys.executable, "-m", "wayfolk", "probe", "--model", "smollm2-135m"]
        outcome = subprocess.run(
            command, env=os.environ | offline, capture_output=True, text=True, timeout=120
        )
    assert outcome.returncode == 1
    assert "Traceback" not in outcome.stderr
    assert all(words in outcome.stderr for words in ("--mind rules", "GGUF file", "--base-url"))


@pytest.mark.parametrize(
    ("extra", "library", "flags"),
    [("ray", "ray", ["--mind", "rules", "--ray", "auto"]), ("chroma", "chromadb", ["--chroma", "embedded"])],
)
def test_missing_extra_names_its_install_command(wayfolk_command, run, monkeypatch, extra, library, flags):
    monkeypatch.setitem(sys.modules, library, None)
    monkeypatch.setattr("wayfolk.api.models.EmbeddedModel", lambda *_, **__: OpinionatedModel())
    assert f"pip install 'wayfolk[{extra}]'" in error_in(wayfolk_command(*run, *flags))
