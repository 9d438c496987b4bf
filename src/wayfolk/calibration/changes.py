"""Say in words what a calibration changes."""

from collections.abc import Iterator, Mapping

from wayfolk.core.settings.calibration import EVERY, Calibration


def changes_in(calibration: Calibration) -> Iterator[str]:
    if outings := calibration.outings:
        yield f"Utility of shopping, outings and errands, which sets the number of trips: {outings:+.2f}."
    for what, factors in (
        ("places", calibration.trip_lengths),
        ("workplaces", calibration.commute_lengths),
        ("workplaces on the map, besides,", calibration.commute_lengths_on_the_map),
    ):
        if factors:
            listed = ", ".join(f"{metres / 1000:g} km \u00d7{factor:g}" for metres, factor in factors.items())
            yield f"The pull of {what} by distance, from {listed}."
    if workplaces := calibration.workplaces:
        yield f"The pull of workplaces in {len(workplaces)} zones, {_ends(workplaces, 'g')}."
    for purpose, its in calibration.modes.items():
        tours = "all tours" if purpose == EVERY else f"tours for {purpose}"
        if EVERY in its:
            yield f"Utility on {tours}: {', '.join(f'{mode} {it:+.2f}' for mode, it in its[EVERY].items())}."
        if by_zone := {
            f"{mode} in {zone}": it for zone in its.keys() - {EVERY} for mode, it in its[zone].items()
        }:
            yield f"Utility on {tours} in {len(its.keys() - {EVERY})} zones, {_ends(by_zone, '+.2f')}."
    for what, constants in (("lines", calibration.lines), ("stops", calibration.stops)):
        if constants:
            yield f"Utility of boarding, for {len(constants)} {what}, {_ends(constants, '+.2f')}."
    if traffic := calibration.traffic:
        yield f"Factors on {len(traffic)} parts of the other traffic, {_ends(traffic, 'g')}."


def _ends(figures: Mapping[str, float], form: str) -> str:
    (low, least), (high, most) = (end(sorted(figures.items()), key=lambda it: it[1]) for end in (min, max))
    return f"from {least:{form}} ({low}) to {most:{form}} ({high})"
