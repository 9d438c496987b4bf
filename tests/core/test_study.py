import datetime as dt
import re

import pytest

from wayfolk import Study
from wayfolk.core.errors import InputError
from wayfolk.core.settings.study_file import study_text

FILES = 'osm = "map.pbf"\ngtfs = "feed.zip"\n'


@pytest.fixture
def read(tmp_path):
    def read(text, **flags):
        (tmp_path / "study.toml").write_text(text, encoding="utf-8")
        return Study.read(tmp_path / "study.toml", **flags)

    return read


def test_paths_count_from_the_file_and_flags_override_it(read, tmp_path):
    study = read(FILES + "people = 5\ndays = 2", people=9)
    assert (study.osm, study.gtfs) == (tmp_path / "map.pbf", (tmp_path / "feed.zip",))
    assert (study.people, study.days) == (9, 2)


def test_rules_has_no_panel_and_needs_no_model_unless_asked(read):
    assert not read(FILES, mind="rules").needs_model
    assert read(FILES, mind="rules", panel=1).needs_model


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (FILES + "peple = 5", "no setting called peple. Did you mean 'people'"),
        (FILES + "[travel]\nwalk_kph = 5", "Did you mean 'walk_kmh'"),
        (FILES + '[[fact]]\ntxt = "Rain."', "Did you mean 'text'"),
        (FILES + "people = 0", "people cannot be 0"),
        (FILES + "people = 2\npanel = 3", "lower --panel"),
        (FILES + '[[fact]]\ntext = "Rain."\nfrom = 2024-03-02\nuntil = 2024-03-01', "ends before it starts"),
        ('gtfs = "feed.zip"', "osm is missing. Give --osm"),
        ("osm = map.pbf", "not valid TOML"),
        ('osm = "map.pbf"\ngtfs = []', r"gtfs has too few entries\. Give at least 1\.$"),
        (FILES + "people = 1.5", r"people cannot be 1\.5\. Write a whole number"),
        (FILES + "travel = true", "travel cannot be true. Write it as a section"),
        (FILES + "personas = 2024-03-02", "setting personas cannot be 2024-03-02"),
        (FILES + '[fact]\ntext = "Rain."', "fact cannot be a section. .*double brackets"),
        (FILES + "mode_shares = { cra = 0.5 }", "no entry called 'cra'. Did you mean 'car'"),
        (FILES + "mode_shares = { car = 2 }", "mode_shares.car cannot be 2. It must be at most 1"),
        pytest.param(FILES + "a." * 30_000 + "a = 1", "line 3 has a name of more than", id="dotted"),
        pytest.param("[" + "'a' . \"b\"." * 9000 + "a]", "line 1 has a name of more than", id="quoted"),
        pytest.param("a = " + "[" * 9000, "nested far more deeply", id="nested"),
        pytest.param("a = " + "9" * 9000, "thousands of digits", id="digits"),
    ],
)
def test_faulty_setting_is_named_with_its_remedy(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_every_default_shown_in_a_new_study_file_is_the_real_one(read, tmp_path):
    text = study_text(tmp_path, tmp_path / "map.pbf", [tmp_path / "feed.zip"], dt.date(2024, 3, 4))
    as_written, uncommented = read(text), read(re.sub(r"(?m)^# (\w+ =|\[\[)", r"\1", text))
    assert as_written.start == dt.date(2024, 3, 4)
    examples = {"facts": True, "world": {"troubles"}, "learning": {"planted", "carried", "chroma"}}
    examples |= {
        "knowledge": {"file", "posts"},
        "otp": {"url"},
        "prior": {"day_cap", "concessions"},
        "roads": {"screenlines"},
        "evidence": {"file"},
    }
    examples |= {"outside": {"zones"}, "observed": {*dict(as_written.observed)} - {"held_out"}}
    examples |= {"model": True}  # Its default goes by the mind, and an example names one that reasons.
    examples |= {"asking": {"templates", "verdicts"}, "budget": True, "agent": {"servers"}}
    examples |= {name: True for name, value in as_written if value in (None, {}, ())}
    assert uncommented.model_dump(exclude=examples) == as_written.model_dump(exclude=examples)


def test_names_for_a_server_keep_their_letter_case(tmp_path):
    (path := tmp_path / "study.toml").write_text('OSM = "m"\ngtfs = "f"\n[Asking.Extra_Body]\ntopK = 5\n')
    assert Study.read(path).asking.extra_body == {"topK": 5}
