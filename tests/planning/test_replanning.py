import numpy as np
import pytest

from wayfolk.city.land_use.hours import OpenHours
from wayfolk.core.clock import hhmm, read_clock_s
from wayfolk.core.modes import Mode
from wayfolk.core.vocabulary import Activity
from wayfolk.planning.days import Days
from wayfolk.planning.replanning import Replanner

# Activity, place, start and end. Every trip takes ten minutes, and places close at 19:00.
PLAN = [
    ("home", 0, "04:00", "07:50"),
    ("work", 1, "08:00", "12:00"),
    ("dining", 2, "12:10", "12:50"),
    ("work", 1, "13:00", "17:00"),
    ("leisure", 3, "17:10", "18:10"),
    ("shopping", 4, "18:20", "18:50"),
    ("home", 0, "19:00", "28:00"),
]


@pytest.fixture
def replanner():
    names, place, starts, ends = zip(*PLAN, strict=True)
    start_s, end_s = (np.array(list(map(read_clock_s, times))) for times in (starts, ends))
    activity, zeros = np.array([Activity[name.upper()] for name in names]), np.zeros(len(PLAN), dtype=int)
    times = {
        "start_s": start_s,
        "end_s": end_s,
        "depart_s": start_s - 600,
        "arrive_s": start_s,
        "due_s": start_s,
    }
    rest = {
        "person": zeros,
        "distance_m": zeros,
        "decided_by": zeros,
        "found_closed": zeros > 0,
        "cut": zeros > 0,
    }
    days = Days(
        activity=activity,
        place=np.array(place),
        mode=zeros + Mode.WALK,
        on_clock=activity == Activity.WORK,
        **times,
        **rest,
    )
    return Replanner(days, OpenHours(zeros, np.array([[0]]), np.array([[19 * 3600]])))


@pytest.mark.parametrize(
    ("row", "arrival", "end", "closed"),
    [
        (1, "08:20", "12:00", False),  # A shift ends by the clock.
        (2, "12:30", "12:50", False),  # Lunch is shortened, since work cannot wait.
        (4, "17:30", "18:30", False),  # Leisure is moved.
        (5, "18:45", "19:00", False),  # Shopping is moved as far as closing time allows.
        (5, "19:05", "19:05", True),
    ],
)
def test_late_stay_is_shortened_or_moved(replanner, row, arrival, end, closed):
    _, end_s, is_closed = replanner.stay(np.array([row]), np.array([read_clock_s(arrival)]))
    assert (hhmm(end_s[0]), is_closed[0]) == (end, closed)


@pytest.mark.parametrize(
    ("at", "leaving", "goal", "stays_on"),
    [(4, "18:30", 5, False), (4, "18:55", 6, False), (1, "12:55", 3, True), (0, "13:00", 1, False)],
)
def test_stop_is_dropped_when_it_will_be_closed_or_there_is_no_time(replanner, at, leaving, goal, stays_on):
    assert np.ravel(replanner.next_row(np.array([at]), np.array([read_clock_s(leaving)]))).tolist() == [
        goal,
        stays_on,
    ]
