"""Charts as small tables. The page's script draws each, and offers it as a picture and as CSV."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from wayfolk.core.modes import Mode

Chart = dict[str, Any]
Series = Mapping[str, Iterable[float | None]]

# Okabe and Ito's colours, which most colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, PINK, SKY, RED, YELLOW, GREY = (
    "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#a3abb5"
)  # fmt: skip
MODE_COLOURS = {mode.label: mode.row.colour for mode in Mode}


def bars(
    names: Sequence[object],
    series: Series,
    unit: str,
    *,
    colours: Sequence[str | list[str]] = (BLUE, GREY),
    margins: Iterable[float | None] | None = None,
) -> Chart:
    """Lying bars, with the first name at the top."""
    return _chart("bars", names, series, unit, colours) | {"margins": margins and _rounded(margins)}


def lines(
    names: Sequence[object],
    series: Series,
    unit: str,
    *,
    colours: Sequence[str] = (BLUE, ORANGE, GREEN),
    from_zero: bool = True,
) -> Chart:
    return _chart("lines", names, series, unit, colours) | {"fromZero": from_zero}


def shares(names: Sequence[object], series: Series, unit: str, *, colours: Sequence[str]) -> Chart:
    """Percentages, stacked."""
    return _chart("shares", names, series, unit, colours)


def offers(days: Sequence[object], options: Series) -> Chart:
    return _chart("offers", days, options, "0 absent, 1 offered, 2 chosen", [BLUE] * len(options))


def _chart(kind: str, names: Sequence[object], series: Series, unit: str, colours: Sequence[object]) -> Chart:
    return {
        "kind": kind,
        "names": [str(name).replace("_", " ") for name in names],
        "series": [
            {"name": name.replace("_", " "), "values": _rounded(values), "colour": colour}
            for (name, values), colour in zip(series.items(), colours, strict=False)
        ],
        "unit": unit,
    }


def _rounded(values: Iterable[float | None]) -> list[float | None]:
    return [None if value is None else round(float(value), 3) for value in values]
