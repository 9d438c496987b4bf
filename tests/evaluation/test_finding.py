from types import SimpleNamespace

from wayfolk.evaluation.appraisal import Total
from wayfolk.evaluation.finding import findings_of
from wayfolk.evaluation.intervals import Difference
from wayfolk.evaluation.standings import Standing


def change(by, margin):
    return Difference(5000, 5000 + by, by, margin)


def findings(margin):
    trips = {"by transit": -400, "as a driver": 300, "on foot": 90, "by bicycle": 10}
    found = SimpleNamespace(
        changes=["Close line 30"],
        added=None,
        everyone=Standing("everyone", 1000, -2, margin / 100, 0.01, 0.125, 0, 0, loss=16),
        totals={f"Trips {how}": Total(change(by, margin), 0) for how, by in trips.items()},
        measures={"minutes": change(0.5, margin)},
        lines={"bus 2": change(800, 900), "bus 30": change(-700, margin)},
        roads={},
    )
    return findings_of(found)


def test_largest_clear_changes_are_told_and_a_larger_doubtful_one_is_not():
    assert findings(margin=100) == [
        "On the whole people are worse off: 12.5% of them lose the equivalent of 16.0 minutes a day each.",
        "Each day there are 400 fewer trips by transit and 300 more trips as a driver.",
        "The line that changes most is bus 30, with 700 fewer rides a day.",
    ]


def test_changes_within_their_intervals_are_no_finding():
    assert findings(margin=1000) == ["This sample shows no change that can be told from chance."]
