import json
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

import wayfolk


@pytest.fixture
def city(town_files):
    return ["--osm", town_files.osm, "--gtfs", town_files.gtfs]


def test_real_model_chooses_and_the_same_command_gives_the_same_tables(wayfolk_command, city, tmp_path):
    def live(name):
        flags = ["--people", 30, "--days", 1, "--model", "smollm2-135m", "--json", "--out", tmp_path / name]
        flags += ["--workers", 1]  # A second thread would spin for the core that the other tests have.
        return json.loads(wayfolk_command("run", *city, *flags).out)

    first, second = live("first"), live("second")
    assert {"shared", "guided"} <= first["decided_by"].keys()
    assert first["counts"]["invalid_days"] == 0
    assert first["model_usage"]["prompt_tokens"] > 0
    assert second["model_usage"]["cached_calls"] == second["model_usage"]["calls"]
    for table in ("trips", "decisions"):
        assert (
            wayfolk.open_run(tmp_path / "first")
            .table(table)
            .equals(wayfolk.open_run(tmp_path / "second").table(table))
        )
    with closing(sqlite3.connect(tmp_path / "first" / "journal.sqlite")) as journal:
        assert journal.execute("SELECT count(*) FROM calls").fetchone() == (first["model_usage"]["calls"],)

    story = wayfolk_command("explain", tmp_path / "first", first["panel"][0], "--stages").out
    for words in ("Mind: guided", "Decided by guided", "1. Situation", "5. Decision", "I chose to", "04:00-"):
        assert words in story


def test_init_writes_a_study_that_runs(wayfolk_command, city, tmp_path):
    study = tmp_path / "study.toml"
    assert "Normal service starts on Monday 2025-06-02" in wayfolk_command("init", *city, "--out", study).out
    outcome = wayfolk_command("run", study, "--people", 5, "--mind", "rules", "--out", tmp_path / "run")
    assert "5 people lived 5 days, 2025-06-02 to 2025-06-06" in outcome.out
    assert "exists already" in wayfolk_command("init", *city, "--out", study).err
    assert "numbered from 1 to 5" in wayfolk_command("explain", tmp_path / "run", 6).err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--start", "2020-01-06"], "no service on Monday 2020-01-06. It runs from 2025-06-02"),
        (["--people", 0], "people cannot be 0"),
        (["--mind", "rule"], "'rules', 'shared', 'guided' or 'agent'"),
        (["--profile", "montpelier"], "Did you mean 'montpellier'"),
    ],
)
def test_bad_setting_exits_with_2_and_leaves_no_folder(wayfolk_command, city, tmp_path, flags, message):
    outcome = wayfolk_command("run", *city, *flags, "--out", tmp_path / "run")
    assert (outcome.code, outcome.out, outcome.err.count("Error:")) == (2, "", 1)
    assert message in outcome.err
    assert not (tmp_path / "run").exists()


def test_help_imports_nothing_heavy():
    script = "import sys, wayfolk.cli; print({'numpy', 'polars', 'numba', 'pydantic'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "set()\n"
