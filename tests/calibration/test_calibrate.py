"""The made-up town has a western and an eastern zone, and a census that was made up for them."""

import dataclasses

import numpy as np
import polars as pl
import pytest

import wayfolk
from wayfolk.calibration.adjustments import adjusted, largest_move, without_trifles
from wayfolk.calibration.commutes import fit_commutes
from wayfolk.core.errors import InputError
from wayfolk.core.settings.calibration import EVERY, Calibration
from wayfolk.core.text import Reading
from wayfolk.evaluation.base_year import common_part
from wayfolk.evaluation.local_data import LocalData
from wayfolk.evaluation.tallies import Tallies

pytestmark = pytest.mark.usefixtures("hourly_ticks")

FILES = {
    "zones": "id,lon,lat\nWest,-32.975,41.035\nEast,-32.92,41.035\n",
    "commutes": "origin,destination,all\nWest,West,2000\nWest,East,2000\n"
    "East,West,500\nEast,East,2500\nEast,home,90\n",
    "commute_modes": "zone_id,home,walk,bicycle,car,taxi,bus,tram\n"
    "West,70,400,1200,1800,200,200,200\nEast,9,300,900,1350,150,150,150\n",
    "lengths": "km_0_1,km_1_5,km_5_up\n20,50,30\n",
    "boardings": "line,boardings\nM,4000\n",
}


def observed(folder, **texts):
    for name, text in texts.items():
        (folder / f"{name}.csv").write_text(text)
    return {name: folder / f"{name}.csv" for name in texts}


@pytest.fixture
def read(prepared, tmp_path):
    def read(held_out=(), **texts):
        given = observed(tmp_path, zones=FILES["zones"], **texts) | {"held_out": held_out}
        return LocalData.read(prepared.study.changed(observed=given), prepared.town.city, Reading())

    return read


@pytest.fixture(scope="module")
def study(town_study, tmp_path_factory):
    files = observed(tmp_path_factory.mktemp("census"), **FILES)
    return town_study(observed=files | {"trips_a_person": 3.0, "held_out": ["west"]})


@pytest.fixture(scope="module")
def calibrated(study, tmp_path_factory, hourly_ticks):
    return wayfolk.calibrate(study, tmp_path_factory.mktemp("fit") / "calibration.toml", people=1000)


@pytest.fixture(scope="module")
def base(study, calibrated, tmp_path_factory):
    return wayfolk.run(
        study.changed(calibration=calibrated.file, report=True), tmp_path_factory.mktemp("base")
    )


def test_every_kind_of_data_is_met_better_even_where_it_was_held_out(calibrated):
    before, after = (
        {(it.data, it.use): it.score for it in checks} for checks in (calibrated.before, calibrated.after)
    )
    assert list(before) == list(after)
    for key in (
        ("commute_modes", "fitted"),
        ("commute_modes", "held out"),
        ("trips_a_person", "fitted"),
        ("lengths", "fitted"),
    ):
        assert after[key] < before[key] / 2, key
    assert after["commutes", "fitted"] > before["commutes", "fitted"]
    assert any("bicycle +" in line for line in calibrated.changes)


def test_file_reads_back_and_holds_nothing_of_the_zone_that_was_held_out(calibrated):
    found = Calibration.read(calibrated.file)
    assert found.as_file().splitlines()[-1] == calibrated.file.read_text("utf-8").splitlines()[-1]
    assert (found.held_out, "west" in found.modes["work"]) == (("west",), False)


def test_run_is_scored_in_its_evaluation_and_its_report(base, wayfolk_command):
    assert "Commute modes, held out: worst gap" in wayfolk_command("evaluate", base.folder).out
    assert "Commute modes, held out" in (base.folder / "report.html").read_text("utf-8")
    assert "commute_modes" in base.summary()["calibrated_to"]


def test_constants_stay_frozen_when_prices_change_and_compare_warns_when_they_do_not(base, study, tmp_path):
    dearer = base.study.changed(prior={"fare": 5}, report=False)
    frozen = wayfolk.run(dearer, tmp_path / "frozen")
    assert frozen.manifest.mode_constants == base.manifest.mode_constants
    assert not any("constants" in it for it in wayfolk.compare(base, frozen).warnings)
    plain = wayfolk.run(study.changed(seed=1), tmp_path / "plain")
    assert any("different calibrations" in it for it in wayfolk.compare(base, plain).warnings)
    assert {it.use for it in wayfolk.evaluate(plain).base_year} == {"not fitted"}


def test_same_gap_moves_a_zone_only_if_many_were_counted_there(base, read):
    def constant(scale):
        rows = f"West,{500 * scale},{500 * scale}\nEast,{2 * scale},{8 * scale}\n"
        data = read(commute_modes=f"zone_id,walk,car\n{rows}")
        even = pl.DataFrame({"zone": [0, 0, 1, 1] * 500, "mode": ["walk", "car"] * 1000, "purpose": "work"})
        ours = dataclasses.replace(Tallies.of(base, data.zoning), commutes=even.with_row_index("person_id"))
        return adjusted(Calibration(), ours, data, 1.0).modes["work"]["east"]["walk"]

    assert constant(100) < -0.7 < -0.15 < constant(1) <= 0


def test_flows_that_the_model_itself_would_make_change_nothing(prepared, read):
    town = prepared.town
    zone, own = read().zoning.at(town.city.places.lon, town.city.places.lat), town.commuting
    homes = [np.bincount(own.cell, own.people * (zone == it) * ~town.city.places.outside) for it in (0, 1)]
    jobs = [
        np.bincount(own.cell, own.jobs * (zone == it)) / np.bincount(own.cell, own.jobs).clip(1e-12)
        for it in (0, 1)
    ]
    flows = np.random.default_rng(0).poisson(3000 * np.array(homes) @ own.shares @ np.array(jobs).T)
    rows = "".join(
        f"{a},{b},{flows[i, j]}\n"
        for i, a in enumerate(("West", "East"))
        for j, b in enumerate(("West", "East"))
    )
    found = fit_commutes(town, read(commutes=f"origin,destination,count\n{rows}"))
    assert found.workplaces == {}
    assert list(found.commute_lengths.values()) == pytest.approx([1] * 7, abs=0.2)


def test_zone_that_only_its_own_residents_favour_does_not_draw_others_the_more(prepared, read):
    data = read(commutes="origin,destination,count\nWest,West,20000\nWest,East,2000\n")
    assert "west" not in fit_commutes(prepared.town, data).workplaces


def test_table_of_lengths_prevails_over_flows_that_contradict_it(prepared, read):
    town, flows = prepared.town, "origin,destination,count\nWest,West,2000\nEast,East,2000\n"
    found = fit_commutes(town, read(commutes=flows, commute_lengths="km_0_2,km_2_up\n1000,9000\n"))
    lengths, own = (found.commute_lengths, found.commute_lengths_on_the_map), town.commuting
    shares = own.calibrated(*lengths, np.ones(len(town.everyday.edges_m)), np.ones(len(own.jobs))).shares
    homes = np.bincount(own.cell, own.people * ~town.city.places.outside)
    assert homes @ (shares * (own.apart_m < 2000)).sum(axis=1) == pytest.approx(0.1, abs=0.03)


def test_shares_count_as_a_sample_and_modes_add_up(read):
    found = read(modes="purpose,bus,rail,car,other\nwork,10,5,75,10\n,20,0,80,0\n").breakdowns["modes"]
    assert (found.classes, found.purpose) == (["car", "transit"], ["work", "all"])
    np.testing.assert_allclose(found.counts, [[833.3, 166.7], [800, 200]], atol=0.1)


def test_common_part_is_the_sum_of_the_smaller_shares():
    assert common_part(np.array([1.0, 3.0]), np.array([20.0, 20.0])) == 0.75


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"commute_modes": "zone_id,walk,car\nNorth,1,2\n"}, "line 2: zone_id is 'North'"),
        ({"modes": "transit,bus,car\n1,2,3\n"}, "count twice"),
        ({"modes": "walk,car\n1,2\n3,4\n"}, "same people"),
        ({"lengths": "km_0_2,km_5_up\n1,2\n"}, "leave a gap"),
        ({"lengths": "short,long\n1,2\n"}, "no figures"),
        ({"boardings": "line,boardings\n99,5\n"}, "line is '99'"),
        ({"commutes": "origin,destination,count\nA,B,5\n"}, "No commuter"),
        ({"held_out": ["Wets"]}, "Did you mean 'west'"),
    ],
)
def test_data_that_cannot_be_used_is_refused_with_its_cause(read, given, message):
    with pytest.raises(InputError, match=message):
        read(**given)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("version = 2", "newer Wayfolk"),
        ("[workplaces]\nnorth = 2", "names the zone 'north'"),
        ("[modes.wrok]\nall = { car = 1 }", "Did you mean 'work'"),
        ("outing = 1", "Did you mean 'outings'"),
    ],
)
def test_calibration_that_does_not_fit_is_refused(prepared, tmp_path, text, message):
    (path := tmp_path / "calibration.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        prepared.changed(calibration=path)


def test_study_without_data_has_nothing_to_calibrate_to(town_study, tmp_path):
    with pytest.raises(InputError, match=r"Under \[observed\]"):
        wayfolk.calibrate(town_study(), tmp_path / "calibration.toml")


def test_table_of_nothing_but_trifles_is_emptied():
    kept = without_trifles(Calibration(lines={"a": 0.001}, stops={"b": 0.001, "c": 1.0}))
    assert (kept.lines, kept.stops) == ({}, {"c": 1.0})


def test_only_the_whole_citys_constants_show_that_the_fit_has_far_to_go():
    before = Calibration(modes={"work": {EVERY: {"car": -0.5}}})
    after = Calibration(modes={"work": {EVERY: {"car": -2.0, "walk": 0.3}, "north": {"car": 3.0}}})
    assert (largest_move(before, after), largest_move(after, Calibration())) == (1.5, 0.0)
