from wayfolk.cli.console import progress_bars


def test_the_time_left_is_not_judged_by_a_slow_first_day(monkeypatch, capsys):
    now = [0]
    monkeypatch.setattr("rich.console.monotonic", lambda: now[0])
    with progress_bars() as progress:
        for done, now[0] in enumerate([0, 3000, 3120, 3240, 3360, 3480]):
            progress("Living the days", done, 5)
    assert capsys.readouterr().err.splitlines() == [
        "Living the days: 0 of 5",
        "Living the days: 1 of 5",
        "Living the days: 2 of 5, about 6 min left",
        "Living the days: 3 of 5, about 4 min left",
        "Living the days: 4 of 5, about 2 min left",
        "Living the days: 5 of 5",
    ]
