"""Ray is started only where nothing but loopback can be reached. These skip where that cannot be arranged."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from wayfolk import open_run, run
from wayfolk.core.errors import InputError
from wayfolk.runs.run import DAILY_TABLES

from support.models import OpinionatedModel

ISOLATED = ["unshare", "-n", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


def can_isolate():
    try:
        return subprocess.run([*ISOLATED, "true"], capture_output=True).returncode == 0
    except OSError:
        return False


@pytest.mark.skipif(not can_isolate(), reason="no network namespace can be made")
def test_one_worker_two_and_ray_with_a_worker_killed_give_the_same_tables(town_study, tmp_path):
    closure = {"kind": "close_line", "line": "M", "announced": False}
    study = town_study(
        people=600, days=2, mind="shared", panel=6, changes=[closure], world={"weather": "generated"}
    )
    one, two = (
        run(study, tmp_path / str(count), workers=count, model=OpinionatedModel()) for count in (1, 2)
    )

    (tmp_path / "study.json").write_text(study.model_dump_json())
    (tmp_path / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    settings = {
        "HOME": str(tmp_path),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    }
    command = [*ISOLATED, sys.executable, "-m", "support.cluster", tmp_path / "study.json", tmp_path / "ray"]
    done = subprocess.run(
        command,
        env=os.environ | settings,
        cwd=Path(__file__).parents[1],
        capture_output=True,
        text=True,
        timeout=400,
    )
    assert (done.returncode, "killed a worker" in done.stdout) == (0, True), done.stderr[-3000:]

    for other in (two, open_run(tmp_path / "ray")):
        assert [name for name in DAILY_TABLES if not one.table(name).equals(other.table(name))] == []
        assert other.manifest.model_usage["calls"] == one.manifest.model_usage["calls"]


def test_no_cluster_is_ever_started(town_study, tmp_path):
    with pytest.raises(InputError, match="joins a cluster that is running"):
        run(town_study(people=5), tmp_path, ray="local")
