import numpy as np
import pytest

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
