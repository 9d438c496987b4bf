import datetime as dt

import polars as pl
import pytest

from wayfolk.core import table as tables
from wayfolk.core.errors import InputError
from wayfolk.core.table import read_table, write_table
from wayfolk.core.text import Reading

CLEAN = "id,name,metres,time\n007,Café,1234.5,07:30:00\nNA,Quay,20,25:10:00\n"


@pytest.fixture
def read(tmp_path):
    def read(content, required=("id",), optional=("name", "metres", "time", "when", "mode")):
        path = tmp_path / "table.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, required, optional)

    return read


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace("\n", "\r\n").encode("cp1252"),
        CLEAN.replace("\n", "\r"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("id,name,metres,time", "ID , Name , METRES , Time"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", "\n\n,,,\n"),
        "Trips of 2024\nsaved on Monday, by me\n\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("07:30:00", "7:30").replace("25:10:00", "25h10"),
        CLEAN.replace("07:30:00", "7:30 AM").replace("1234.5", '"1,234.5"'),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("Café", "Café\xa0\0"),
    ],
)
def test_saved_forms_read_as_the_clean_file(read, content):
    table = read(content)
    assert table.text("id").to_list() == ["007", "NA"]
    assert table.text("name").to_list() == ["Café", "Quay"]
    assert table.number("metres", 0, 1e6).to_list() == [1234.5, 20]
    assert table.clock_s("time").to_list() == [27_000, 90_600]


@pytest.mark.parametrize(
    "text", ["2023-06-13T08:00", "2023-06-13 8:00", "13/06/2023 08:00", "6/13/2023 8:00 AM", "13.6.2023 8h00"]
)
def test_moments_are_read_in_any_clear_spelling(read, text):
    assert read(f"id,when\n1,{text}").moments("when") == [dt.datetime(2023, 6, 13, 8)]


@pytest.mark.parametrize("name", ["Luë Bâsô-Tiçmübî", "Gomo 👩‍🔬 ✅", "岡山駅"])
def test_valid_utf8_is_never_taken_for_another_encoding(read, name):
    assert read(f"id,name\n1,{name}").text("name").item() == name


def test_na_is_a_blank_number_and_wide_digits_are_digits(read):
    assert read("id,metres\n1,NA\n2,\uff11\uff12").number("metres", 0, 99).to_list() == [None, 12]


def test_another_row_settles_the_order_of_day_and_month(read):
    moments = read("id,when\n1,05/06/2023 08:00\n2,13/06/2023 08:00").moments("when")
    assert moments[0] == dt.datetime(2023, 6, 5, 8)


@pytest.mark.parametrize(
    ("content", "ask", "message"),
    [
        ("id,when\n1,05/06/2023 08:00", lambda t: t.moments("when"), "line 2: when .* either way round"),
        ("id,when\n1,2023-06-13", lambda t: t.moments("when"), "no time of day"),
        ("id;metres\n1;1,234", lambda t: t.number("metres", 0, 1e6), "a fraction or a thousand"),
        ("id,metres\n1,5\n\n2,far", lambda t: t.number("metres", 0, 9), "line 4: metres is 'far'"),
        ("id,metres\n1,nan", lambda t: t.number("metres", 0, 9, needed=True), "Write a number"),
        ("id,metres\n1,-1", lambda t: t.number("metres", 0, 9), "from 0 to 9"),
        ("id,mode\n1,wakl", lambda t: t.label("mode", ["walk", "car"]), "Did you mean 'walk'"),
        ("id\n1\n1", lambda t: t.unique_text("id"), "line 3: .* An earlier row"),
        ("id,name\n1,Mill, Quay", len, "more cells than the header"),
        ("id,name,mode\n1,Mill,car\nSource: the census,,", len, "line 3 holds a note"),
        ("id,metre\n1,5", len, "Did you mean metres"),
        ("id,name,Name\n1,a,b", len, "two columns called name"),
        ("name\nQuay", len, "no column called id"),
        ("", len, "no column called id"),
        (b"PK\x03\x04", len, "Save the sheet as CSV"),
    ],
)
def test_what_cannot_be_read_is_named_with_its_remedy(read, content, ask, message):
    with pytest.raises(InputError, match=message):
        ask(read(content))


def test_table_past_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(tables, "MAX_TABLE_BYTES", 10)
    with pytest.raises(InputError, match="the limit for a table"):
        read(CLEAN)


def test_written_text_cannot_run_as_a_formula(tmp_path):
    write_table(tmp_path / "out.csv", pl.DataFrame({"name": ["=1+1", "@cmd", "-5", "Quay"]}))
    assert (tmp_path / "out.csv").read_text().split() == ["name", "'=1+1", "'@cmd", "-5", "Quay"]


@pytest.mark.parametrize(("title", "wanted"), [("county", "count"), ("height", "weight"), ("model", "mode")])
def test_unrelated_column_is_left_unread_with_a_warning(read, caplog, title, wanted):
    assert read(f"id,{title}\n1,5", optional=[wanted]).text(wanted).to_list() == [None]
    assert f"columns were not read: '{title}'. It could give {wanted}" in caplog.text


def test_column_may_be_spelt_out(read):
    assert read("id,Home Longitude\n1,5", optional=["home_lon"]).text("home_lon").item() == "5"


def test_quotation_that_is_never_closed_does_not_swallow_the_rows_below(read):
    with pytest.raises(InputError, match="line 3 is not valid CSV"):
        read('id,name\n1,Mill\n2,"Quay\n3,Bank\n')


def test_ids_that_pandas_wrote_as_fractions_are_whole(read):
    assert read("id\n7.0\n12.0").text("id").to_list() == ["7", "12"]
    assert read("id\n7.0\n7.1").text("id").to_list() == ["7.0", "7.1"]


def test_blank_that_is_filled_in_and_a_table_without_rows_are_warned_of(read, caplog):
    table = read("id,metres\n1,5\n2,")
    assert table.filled(table.number("metres", 0, 9), 0, Reading()).to_list() == [5, 0]
    assert "metres is blank in 1 row, from line 3, and was taken as 0" in caplog.text
    assert (len(read("id,metres")), "has no rows" in caplog.text) == (0, True)
