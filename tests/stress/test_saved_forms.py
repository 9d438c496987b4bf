"""Every table and settings file, in the forms that people save and type, reads as the clean one does."""

import csv
import io
import re

import pytest

from wayfolk.core.errors import InputError
from wayfolk.people.profile import load_profile, profile_bytes

from support.inputs import GEOJSON, SETTINGS, TABLES, Sample
from support.saving import as_cell, write_workbook

ENCODINGS = {
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "old Mac line ends": lambda text: text.replace("\n", "\r").encode(),
}
WORDS = "full_time|retired|pupil|female|tuesday|yes|car|work|dining|high|time|transit"
MOMENT = r"(\d{4})-(\d\d)-(\d\d) (\d\d:\d\d)"


def rewritten(text, separator=",", cell=str, **options):
    out = io.StringIO()
    rows = ([cell(it) for it in row] for row in csv.reader(io.StringIO(text)))
    csv.writer(out, delimiter=separator, lineterminator="\n", **options).writerows(rows)
    return out.getvalue()


def with_header(text, change):
    header, _, rows = text.partition("\n")
    return f"{change(header)}\n{rows}"


TABLE_FORMS = {
    "semicolons": lambda text: rewritten(text, ";", lambda it: re.sub(r"^(-?\d+)\.(\d+)$", r"\1,\2", it)),
    "tabs": lambda text: rewritten(text, "\t"),
    "quoted and padded": lambda text: rewritten(text, cell=" {} ".format, quoting=csv.QUOTE_ALL),
    "titles with spaces": lambda text: with_header(text, lambda it: it.replace("_", " ").title()),
    "labels in capitals": lambda text: rewritten(
        text, cell=lambda it: it.upper() if re.fullmatch(WORDS, it) else it
    ),
    "title rows": lambda text: f"Table 3, final\nSaved on Monday\n\n{text}\n,,\n",
    "day first": lambda text: re.sub(MOMENT, r"\3/\2/\1 \4", text),
    "month first": lambda text: re.sub(MOMENT, r"\2/\3/\1 \4:00", text),
}
SETTINGS_FORMS = {
    "names in capitals": lambda text: re.sub(r"(?m)^[\w.\[\]]+", lambda it: it[0].upper(), text),
    "words in capitals": lambda text: re.sub(
        r'"(guided|example|us|generated|walk|embedded|add_line|tram|short)"', lambda it: it[0].upper(), text
    ),
    **{
        f"dates as {date}": lambda text, date=date: text.replace("2025-06-17", date)
        for date in ('"2025-06-17"', '"17/06/2025"', '"17.6.2025"', '"June 17, 2025"', "20250617")
    },
    "hours as spoken": lambda text: text.replace("07:00-19:30", "7h - 19h30"),
}
PROFILE = Sample(profile_bytes("us").decode(), lambda path, town: load_profile(str(path)))
FILES = TABLES | SETTINGS | {"zones.geojson": GEOJSON, "profile.json": PROFILE}


@pytest.fixture
def read(tmp_path, town):
    def read(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return FILES[name].read(tmp_path / name, town)

    return read


@pytest.mark.parametrize("name", FILES)
def test_every_form_reads_as_the_clean_file(read, name):
    text, forms = (
        FILES[name].text,
        TABLE_FORMS if name in TABLES else SETTINGS_FORMS if name in SETTINGS else {},
    )
    clean = read(name, text)
    assert clean
    assert [form for form, save in (ENCODINGS | forms).items() if read(name, save(text)) != clean] == []


@pytest.mark.parametrize("name", FILES)
def test_windows_encoding_reads_as_the_clean_file_or_is_named(read, name, caplog):
    clean = read(name, FILES[name].text)
    is_same = read(name, FILES[name].text.replace("\n", "\r\n").encode("cp1252")) == clean
    assert is_same or "its encoding was guessed" in caplog.text


@pytest.mark.parametrize("name", TABLES)
def test_workbook_reads_as_the_clean_file(read, name, tmp_path, town):
    rows = [list(map(as_cell, row)) for row in csv.reader(io.StringIO(FILES[name].text))]
    book = write_workbook(
        (tmp_path / name).with_suffix(".xlsx"), Notes=[["By me"]], Data=[["Table 3"], *rows]
    )
    found = repr(FILES[name].read(book, town)).replace(".xlsx", ".csv")
    assert found == repr(read(name, FILES[name].text))


@pytest.mark.parametrize("name", TABLES)
def test_row_of_sums_is_not_read_as_one_more_row(read, name):
    with pytest.raises(InputError, match="holds the sums"):
        read(name, FILES[name].text + "Total,19.75\n")


def test_place_may_be_called_total(read):
    assert read("places.csv", "name,activity,lon,lat\nTotal,services,-32.95,41.035\n")[-1][1] == "Total"


def test_hours_with_pm_at_one_end_are_not_guessed(read):
    with pytest.raises(InputError, match="am or pm at both ends"):
        read("scenario.toml", FILES["scenario.toml"].text.replace("07:00-19:30", "5:00-7:00pm"))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("start = 2025-06-17", 'start = "05/06/2025"', "start cannot be '05/06/2025'. .* either way round"),
        ("people = 50", "people = 50\nPeople = 60", "given twice"),
        ("people = 50", "version = 2\nnovelty = 1", "has format 2, from a newer Wayfolk"),
    ],
)
def test_study_that_could_be_misread_is_refused(read, old, new, message):
    with pytest.raises(InputError, match=message):
        read("study.toml", FILES["study.toml"].text.replace(old, new))
