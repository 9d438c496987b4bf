import numpy as np

from wayfolk.routing.streets.courses import ArcFigures, Courses


def test_totals_are_those_of_the_stretches():
    draw = np.random.default_rng(1)
    figures, pace = ArcFigures(*draw.random((4, 8)), 2 ** np.arange(8, dtype=np.uint64)), draw.random(8)
    arc = np.array([3, 1, 4, 1, 5, 7], dtype=np.uint32)
    courses = Courses(np.array([3, 0, 2]), np.array([1, 3, 2]), draw.random((3, 2)), arc)

    totals, marks = courses.totals(figures, pace, 4)

    its = courses.stretches(figures)
    seconds = (metres := np.abs(its.to_m - its.from_m)) * pace[arc]
    each = metres, seconds, seconds * figures.peak_delay[arc], seconds * (1 - figures.weight[arc])
    assert np.allclose(totals, [np.bincount(its.path, it) for it in each])
    assert marks.tolist() == [2**1 + 2**4, 0, 2**5 + 2**7, 2**3]
