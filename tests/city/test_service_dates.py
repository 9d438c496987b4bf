import datetime as dt

import pytest

from wayfolk.city.city import load_feeds
from wayfolk.city.transit.service_dates import ServiceDates
from wayfolk.core.errors import InputError
from wayfolk.core.problems import Problems

from support.feeds import feed_tables, write_feed


@pytest.fixture
def service(tmp_path):
    """Ten trips a day in 2024, and only one on New Year's Day."""
    tables = feed_tables("\n".join(f"One A {hour}:00 B {hour}:10" for hour in range(8, 19)))
    tables["trips"][0]["service_id"] = "holiday"
    tables["calendar_dates"] = [
        {"service_id": "daily", "date": 20240101, "exception_type": 2},
        {"service_id": "holiday", "date": 20240101, "exception_type": 1},
    ]
    return ServiceDates(load_feeds([write_feed(tmp_path / "bus.zip", tables)]).timetable)


def test_normal_start_passes_over_a_holiday_week(service):
    assert service.normal_start() == dt.date(2024, 1, 8)


def test_date_outside_the_feed_is_refused_with_one_that_works(service):
    with pytest.raises(InputError) as refusal:
        service.require(dt.date(2025, 1, 6), remedy="try --start {}")
    assert str(refusal.value) == (
        "bus has no service on Monday 2025-01-06. "
        "It runs from 2024-01-01 to 2024-12-31; try --start 2024-01-08."
    )


def test_thin_days_and_days_past_the_feed_are_warned_of(service):
    problems = Problems()
    service.warn([dt.date(2024, 1, 1), dt.date(2024, 1, 2), dt.date(2025, 1, 1)], problems)
    assert [(problem.message[:10], problem.examples) for problem in problems.found] == [
        ("no service", ["2025-01-01"]),
        ("far less s", ["2024-01-01"]),
    ]


def test_repeating_week_runs_on_any_date(service):
    assert ServiceDates(service.with_repeating_week()).runs_on(dt.date(2031, 1, 1)) == [10]
