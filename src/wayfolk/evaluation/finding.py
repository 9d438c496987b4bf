"""What a comparison found, in plain sentences. No change that lies within its interval is told."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from wayfolk.evaluation.intervals import Difference
from wayfolk.evaluation.standings import Standing

if TYPE_CHECKING:
    from wayfolk.evaluation.comparison import Comparison

_TRIPS = ("Trips by transit", "Trips as a driver", "Trips on foot", "Trips by bicycle")


def findings_of(found: "Comparison") -> list[str]:
    """The first is the headline."""
    if not found.changes:
        return ["The two studies are the same, so any difference is chance."]
    return list(_clear_findings(found)) or ["This sample shows no change that can be told from chance."]


def _clear_findings(found: "Comparison") -> Iterator[str]:
    if added := found.added:
        trips = sum(it.change for it in added.modes.values())
        yield f"The {added.people:,.0f} newcomers make {trips:,.0f} trips a day."
    if found.everyone and found.everyone.is_clear:
        yield _gain(found.everyone)
    if shifts := _clear({name: found.totals[name].day for name in _TRIPS}):
        parts = [f"{_more(it)} {name.lower()}" for name, it in shifts[:2]]
        yield f"Each day there are {' and '.join(parts)}."
    elif (minutes := found.measures["minutes"]).is_clear and round(minutes.change, 2):
        yield f"People travel for {_more(minutes, '.2f')} minutes a day each."
    for line, rides in _clear(found.lines)[:1]:
        yield f"The line that changes most is {line}, with {_more(rides)} rides a day."
    roads = _clear({name: it.vehicles for name, it in found.roads.items()})
    for road, flow in [it for it in roads if it[1].change > 0][:1] or roads[:1]:
        yield f"{road} carries {_more(flow)} vehicles a day in each direction."


def _gain(everyone: Standing) -> str:
    is_a_loss = everyone.gain < 0
    opening = f"On the whole people are {'worse' if is_a_loss else 'better'} off"
    if is_a_loss and everyone.loss:
        loss = f"{everyone.loss:.1f} minutes a day each"
        return f"{opening}: {everyone.worse_off:.1%} of them lose the equivalent of {loss}."
    if not is_a_loss and everyone.better_off:
        return f"{opening}: {everyone.better_off:.1%} of them gain the equivalent of over a minute a day."
    return f"{opening}, though by less than a minute a day."


def _clear(differences: Mapping[str, Difference]) -> list[tuple[str, Difference]]:
    """The largest comes first."""
    found = [(name, it) for name, it in differences.items() if it.is_clear and round(it.change)]
    return sorted(found, key=lambda pair: -abs(pair[1].change))


def _more(difference: Difference, form: str = ",.0f") -> str:
    return f"{abs(difference.change):{form}} {'more' if difference.change > 0 else 'fewer'}"
