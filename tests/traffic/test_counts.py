import polars as pl
import pytest

from wayfolk.core.errors import InputError
from wayfolk.core.problems import Problems
from wayfolk.core.text import Reading
from wayfolk.evaluation.counts import Counts

from support.maps import lon_lat


@pytest.fixture
def read(bridges, tmp_path):
    town = bridges()

    def read(*rows, problems=None):
        lines = ["{},{},{}".format(*lon_lat(*spot), rest) for spot, rest in rows]
        (path := tmp_path / "counts.csv").write_text(
            "\n".join(["lon,lat,road,direction,hour,vehicles", *lines])
        )
        return Counts.read(path, town.city.streets, Reading(None, problems or Problems()))

    read.eastbound = town.eastbound("Near Bridge")[0]
    return read


def test_count_covers_its_directions_and_its_hours(read):
    spot, east = (2500, 20), read.eastbound
    counts = read((spot, ",both,,900"), (spot, ",Eastbound,,600"), (spot, "near bridge,W,8,50"))
    traffic = pl.DataFrame(
        {"link_id": [east, east, east + 1, east + 1], "hour": [8, 9, 8, 9], "vehicles": [1, 2, 40, 80]}
    )
    assert counts.among(traffic).tolist() == [123, 3, 40]


def test_geh_is_of_an_hour_or_of_a_tenth_of_a_day(read):
    counts = read(((2500, 0), ",,8,1000"), ((2500, 0), ",,,10000"))
    assert counts.geh(counts.table["vehicles"].to_numpy() * 1.2) == pytest.approx([6.03, 6.03], abs=0.01)


def test_named_road_wins_over_a_nearer_one_and_a_count_on_none_is_warned_of(read):
    counts = read(((2010, 100), "Near Bridge,E,,900"), ((9000, 0), ",,,5"), problems=(problems := Problems()))
    assert counts.links["link_id"].to_list() == [read.eastbound]
    assert "not near their road" in str(problems.found[0])


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ([((9000, 0), ",,,5")], "No count of"),
        ([((2500, 0), ",,,5"), ((2500, 0), ",,,7")], "same site"),
        ([((2500, 0), ",up,,5")], "direction"),
    ],
)
def test_faults_are_named(read, rows, words):
    with pytest.raises(InputError, match=words):
        read(*rows)
