"""The file that `wayfolk calibrate` writes: how a city's people differ from those of their profile."""

import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, ValidationError

from wayfolk.core.arrays import Floats
from wayfolk.core.errors import InputError, require_known_format
from wayfolk.core.modes import ModeName
from wayfolk.core.settings.base import Settings, explain, read_toml
from wayfolk.core.settings.study_file import as_toml

EVERY = "all"
"""In place of a purpose or a zone."""

Constant = Annotated[float, Field(ge=-100, le=100)]
ByMode = dict[ModeName, Constant]
ByLength = dict[Annotated[int, Field(ge=0)], Annotated[float, Field(gt=0, le=1e4)]]


class Calibration(Settings):
    """Names of zones, lines and stops are in lower case."""

    version: Literal[1] = 1
    """The format of this file."""
    fitted: tuple[str, ...] = ()
    """The observed data that it was fitted to."""
    held_out: tuple[str, ...] = ()
    """The zones, lines, stops and counts whose data was kept out of the fit."""
    outings: float = Field(0.0, ge=-10, le=10)
    """Utility of adding shopping, an outing or errands to a day. It sets the number of trips."""
    trip_lengths: ByLength = Field({})
    """Factors on the pull of a place that is so many metres away or more, as travelled."""
    commute_lengths: ByLength = Field({})
    """Factors on the pull of a workplace that is so many metres from home or more, in a straight line."""
    commute_lengths_on_the_map: ByLength = Field({})
    """Further such factors, for workplaces on the map."""
    workplaces: dict[str, Annotated[float, Field(gt=0, le=1e4)]] = Field({})
    """Factors on the pull of each zone's workplaces."""
    modes: dict[str, dict[str, ByMode]] = Field({})
    """Utility of each mode, by a tour's purpose and then by the home's zone. Those that fit a tour add up."""
    lines: dict[str, Constant] = Field({})
    """Utility of boarding a line."""
    stops: dict[str, Constant] = Field({})
    """Utility of boarding at a stop."""
    traffic: dict[str, Annotated[float, Field(ge=0, le=100)]] = Field({})
    """Factors on the traffic that is not the people's own: goods on the map, and each road that leaves it."""
    constants: dict[str, dict[str, ByMode]] = Field({})
    """The profile's own utility of each mode, by type of day, metres travelled and traveller."""

    @property
    def zones(self) -> set[str]:
        return {*self.workplaces, *(zone for its in self.modes.values() for zone in its)} - {EVERY}

    @classmethod
    def read(cls, path: Path) -> Self:
        settings = read_toml(path, remedy="`wayfolk calibrate` writes such a file.")
        require_known_format(settings.get("version"), path)
        try:
            return cls(**settings)
        except ValidationError as error:
            raise InputError(f"{path}: {explain(error, cls)}") from None

    def as_file(self, remarks: Sequence[str] = ()) -> str:
        lines = [line for it in remarks for line in _comment(it)]
        for name, value in self.model_dump(mode="json").items():
            if value:
                lines += [
                    "",
                    *_comment(type(self).model_fields[name].description or ""),
                    *_entry(name, value),
                ]
        return "\n".join(lines).lstrip() + "\n"


def factors_at(metres: Floats, factors: dict[int, float]) -> Floats:
    if not (edges := sorted(factors)):
        return np.ones(np.shape(metres))
    return np.array([1.0, *(factors[it] for it in edges)])[np.searchsorted(edges, metres, side="right")]


def _entry(name: str, value: Any) -> Iterator[str]:
    if not isinstance(value, dict):
        yield f"{name} = {as_toml(value)}"
    elif name in ("modes", "constants"):
        for key, its in value.items():
            yield from _entry(f"{name}.{key}", its)
    else:
        yield f"[{name}]"
        yield from (f"{as_toml(key)} = {as_toml(its)}" for key, its in value.items())


def _comment(text: str) -> list[str]:
    return textwrap.wrap(text, 100, initial_indent="# ", subsequent_indent="# ")
