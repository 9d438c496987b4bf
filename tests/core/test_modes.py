import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import wayfolk
from wayfolk.core.modes import ROAD_MODES, VEHICLE_MODES, Mode
from wayfolk.core.settings.sections import Prior, Travel


def test_codes_that_stored_checkpoints_and_users_routers_hold_stay_as_they_are():
    assert Mode.labels()[:5] == ["walk", "bicycle", "car", "car_passenger", "transit"]
    assert Mode(4) is Mode.TRANSIT


def test_word_in_the_table_stands_for_its_setting():
    assert Mode.column("time_weight", Prior(cycle_weight=3))[:5].tolist() == [2, 3, 1, 1, 1]
    assert Mode.column("kmh", Travel(walk_kmh=4))[:3] == pytest.approx([4, 15, np.nan], nan_ok=True)


def test_passenger_uses_the_roads_but_has_no_vehicle_to_bring_home():
    assert (Mode.CAR_PASSENGER in ROAD_MODES, Mode.CAR_PASSENGER in VEHICLE_MODES) == (True, False)


def test_only_a_mode_with_its_own_network_sets_a_pace():
    assert all(mode.network == mode for mode in Mode if not np.isnan(Mode.column("kmh", Travel())[mode]))


WITH_A_TAXI = """
import importlib.util, sys
spec = importlib.util.find_spec("wayfolk.core.modes")
row = '''    TAXI = Row(
        network="car", top_kmh=180, crow_kmh=130, is_traffic=True, price_per_trip=3, price_per_km=1.5,
        words=Words("take a taxi", "took a taxi for", "a taxi", "Take a taxi"), phrase="taking a taxi",
        matsim="taxi", colour="#cc79a7",
    )
'''
sys.modules[spec.name] = modes = importlib.util.module_from_spec(spec)
exec(spec.loader.get_source(spec.name).replace("    @property", row + "    @property", 1), vars(modes))
import wayfolk
from support.models import OpinionatedModel
study = wayfolk.Study(osm=sys.argv[1], gtfs=sys.argv[2], people=300, days=1, panel=20)
study = study.changed(mode_shares={"taxi": 0.2})
wayfolk.run(study, sys.argv[3], model=OpinionatedModel(), workers=1)
"""


def test_one_more_row_is_a_mode_that_people_choose_pay_for_and_see_in_the_report(town_files, tmp_path):
    command = [sys.executable, "-c", WITH_A_TAXI, town_files.osm, town_files.gtfs, tmp_path]
    subprocess.run(command, check=True, cwd=Path(__file__).parents[1])
    lived = wayfolk.open_run(tmp_path)
    offers = lived.table("decisions").filter(kind="mode").explode("options", "prices", empty_as_null=False)
    assert (lived.table("trips")["mode"] == "taxi").mean() == pytest.approx(0.2, abs=0.06)
    assert offers.filter(options="taxi")["prices"].median() > 2 * 3
    assert "taking a taxi" in lived.table("ratings")["phrase"]
    assert "#cc79a7" in (tmp_path / "report.html").read_text("utf-8")
