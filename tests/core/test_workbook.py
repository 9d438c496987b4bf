import datetime as dt

import pytest

from wayfolk.core import table as tables
from wayfolk.core.errors import InputError
from wayfolk.core.table import read_table

from support.saving import write_workbook


@pytest.fixture
def read(tmp_path):
    return lambda **sheets: read_table(write_workbook(tmp_path / "book.xlsx", **sheets), ["id"], ["value"])


def rows(*values):
    return [["id", "value"], *enumerate(values, start=1)]


def test_number_is_never_taken_for_thousands_and_a_whole_id_has_no_point(read):
    table = read(Data=rows(1.234, "2,5"))
    assert table.number("value", 0, 1e6).to_list() == [1.234, 2.5]
    assert table.text("id").to_list() == ["1", "2"]


def test_times_may_pass_midnight(read):
    table = read(Data=rows(dt.time(7, 30), dt.timedelta(hours=25, minutes=10), dt.timedelta(hours=24)))
    assert table.clock_s("value").to_list() == [27_000, 90_600, 86_400]


def test_midnight_is_a_time_only_among_other_times(read):
    moments = [dt.datetime(2023, 6, 5, 23), dt.datetime(2023, 6, 6)]
    assert read(Data=rows(*moments)).moments("value") == moments
    with pytest.raises(InputError, match=r"row 2: value is '2023-06-05'\. It has no time of day"):
        read(Data=rows(dt.date(2023, 6, 5))).moments("value")


def test_failed_formula_is_warned_of(read, caplog):
    assert read(Data=rows("=1/0")).text("value").to_list() == [None]
    assert "#DIV/0!" in caplog.text


def test_two_sheets_that_fit_alike_are_refused(read):
    with pytest.raises(InputError, match="more than one sheet that could be meant: 'Old' and 'New'"):
        read(Old=rows(1), New=rows(2))


def test_workbook_that_unzips_past_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(tables, "MAX_TABLE_BYTES", 20_000)
    with pytest.raises(InputError, match="unzips to"):
        read(Data=rows(*[0] * 500))
