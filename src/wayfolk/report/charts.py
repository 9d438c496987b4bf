"""Charts, as the plain data that plotly.js draws."""

import html
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from wayfolk.core.modes import Mode

Chart = dict[str, Any]

# Okabe and Ito's colours, which most colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, PINK, SKY, RED, YELLOW, GREY = (
    "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#a3abb5"
)  # fmt: skip
MODE_COLOURS = {mode.label: mode.row.colour for mode in Mode}
_LONGEST_LABEL = 28
_BAR_PX, _MARGIN_PX, _USUAL_PX = 20, 80, 280


def label(text: object) -> str:
    """Plotly reads some HTML in labels, so names from maps and models are escaped."""
    plain = str(text).replace("_", " ")
    return html.escape(
        plain if len(plain) <= _LONGEST_LABEL else f"{plain[: _LONGEST_LABEL - 1]}\u2026", quote=False
    )


def bars(
    names: Sequence[object],
    series: Mapping[str, Iterable[float]],
    unit: str,
    *,
    colours: Sequence[str | list[str]] = (BLUE, GREY),
    margins: Iterable[float] | None = None,
) -> Chart:
    """Lying bars, with the first name at the top."""
    rows = list(range(len(names)))
    data = [
        {
            "type": "bar",
            "orientation": "h",
            "name": label(name),
            "y": rows,
            "x": _rounded(values),
            "marker": {"color": colour},
        }
        | (
            {"error_x": {"array": _rounded(margins), "color": "#333", "thickness": 1, "width": 3}}
            if margins
            else {}
        )
        for (name, values), colour in zip(series.items(), colours, strict=False)
    ]
    axis = {
        "tickvals": rows,
        "ticktext": list(map(label, names)),
        "autorange": "reversed",
        "showgrid": False,
        "zeroline": False,
    }
    height = round(_MARGIN_PX + 30 * (len(series) > 1) + _BAR_PX * len(names) * (0.7 + 0.4 * len(series)))
    return {
        "data": data,
        "layout": {
            "height": height,
            "yaxis": axis,
            "xaxis": {"title": {"text": unit}},
            "hovermode": "y unified",
        },
    }


def lines(
    x: Sequence[object],
    series: Mapping[str, Iterable[float | None]],
    unit: str,
    *,
    colours: Sequence[str] = (BLUE, ORANGE, GREEN),
    **style: Any,
) -> Chart:
    data = [
        {
            "name": label(name),
            "x": list(x),
            "y": _rounded(values),
            "line": {"color": colour},
            "mode": "lines+markers",
        }
        | style
        for (name, values), colour in zip(series.items(), colours, strict=False)
    ]
    axes = {
        "yaxis": {"title": {"text": unit}, "rangemode": "tozero"},
        "xaxis": {"type": "category", "nticks": 8, "showgrid": False},
    }
    return {"data": data, "layout": {"height": _USUAL_PX, "hovermode": "x unified", **axes}}


def grid(columns: Sequence[object], rows: Sequence[object], cells: list[list[int]]) -> Chart:
    """Cells are 0 for absent, 1 for offered and 2 for chosen."""
    marks = [[("", "offered", "chosen")[cell] for cell in row] for row in cells]
    scale = [[0, "#f4f5f7"], [0.5, "#bcdcf0"], [1, BLUE]]
    trace = {
        "type": "heatmap",
        "x": list(columns),
        "z": cells,
        "text": marks,
        "hoverinfo": "x+text",
        "xgap": 2,
        "ygap": 2,
    }
    axis = {
        "tickvals": list(range(len(rows))),
        "ticktext": list(map(label, rows)),
        "autorange": "reversed",
        "showgrid": False,
        "zeroline": False,
    }
    return {
        "data": [trace | {"zmin": 0, "zmax": 2, "colorscale": scale, "showscale": False}],
        "layout": {
            "height": 70 + 28 * len(rows),
            "yaxis": axis,
            "xaxis": {"type": "category", "nticks": 8, "showgrid": False},
        },
    }


def _rounded(values: Iterable[float | None]) -> list[float | None]:
    return [None if value is None else round(float(value), 3) for value in values]
