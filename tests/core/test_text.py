import pytest

from wayfolk import Study
from wayfolk.core.errors import InputError
from wayfolk.core.problems import Problems
from wayfolk.core.text import Reading, decode

from support.feeds import as_csv, feed_tables, stop_row, write_feed
from support.inputs import PERSONS, TRIPS

NAMES = {
    "windows-1250": "Łódź\nŚródmieście\nŻoliborz\nGdańsk Główny",
    "windows-1252": "Église\nHôtel de Ville\nCrêperie du Marché",
    "windows-1253": "Αθήνα\nΠειραιάς\nΓλυφάδα",  # noqa: RUF001
    "windows-1254": "Şişli\nKadıköy\nÜsküdar\nBeyoğlu",  # noqa: RUF001
}


@pytest.mark.parametrize("encoding", NAMES)
def test_guessed_encoding_is_named_with_a_word_to_check_and_the_remedy(encoding):
    text, problems = f"id,name\n{NAMES[encoding]}\n", Problems()
    assert decode(text.encode(encoding), file="a.csv", reading=Reading(problems=problems)) == text
    (warning,) = map(str, problems.found)
    assert f"{encoding}, which gives {NAMES[encoding].split()[0]!r}" in warning
    assert "--encoding" in warning


@pytest.mark.parametrize("saved_as", ["windows-1254", "utf-8", "utf-8-sig", "utf-16"])
def test_stated_encoding_settles_one_letter_and_leaves_unicode_alone(saved_as):
    reading = Reading("windows-1254", Problems())
    assert decode("id\nğ\n".encode(saved_as), file="a.csv", reading=reading) == "id\nğ\n"
    assert not reading.problems.found


def test_name_far_down_a_file_counts():
    text = "1,Quay\n" * 50_000 + "2,Łódź\n"
    assert decode(text.encode(), file="a.csv") == text


def test_encoding_that_does_not_fit_or_does_not_exist_is_refused():
    with pytest.raises(InputError, match=r"a\.csv is not text in utf-8"):
        decode("Église,1".encode("cp1252"), file="a.csv", reading=Reading("utf-8"))
    with pytest.raises(InputError, match=r"encoding cannot be 'polish'\. Name an encoding such as"):
        Study(osm="map.pbf", gtfs="feed.zip", encoding="polish")


def test_studys_encoding_reaches_its_tables(populated, tmp_path):
    (tmp_path / "places.csv").write_text("name,activity,lon,lat\nğ,dining,-32.95,41.035", encoding="cp1254")
    assert "ğ" in populated(places=tmp_path / "places.csv", encoding="cp1254").city.places.table["name"]


def test_command_warns_of_a_guess_unless_the_flag_states_the_encoding(wayfolk_command, tmp_path):
    (tmp_path / "persons.csv").write_text(PERSONS.replace("\n2,", "\nMüller,"), encoding="cp1252")
    (tmp_path / "trips.csv").write_text(TRIPS)
    fit = "fit", tmp_path, "--out", tmp_path / "profile.json"
    assert "persons.csv: is not UTF-8" in wayfolk_command(*fit).err
    assert "UTF-8" not in wayfolk_command(*fit, "--encoding", "windows-1252").err


def test_feeds_guess_is_listed_until_the_flag_states_its_encoding(wayfolk_command, tmp_path):
    stops = as_csv([stop_row("A") | {"stop_name": "ğ"}, stop_row("B")]).encode("cp1254")
    feed = write_feed(tmp_path / "feed.zip", feed_tables("Local A 08:00 B 08:20") | {"stops": stops})
    assert "stops.txt: is not UTF-8" in wayfolk_command("check", "--gtfs", feed).out
    assert "No problems" in wayfolk_command("check", "--gtfs", feed, "--encoding", "cp1254").out
