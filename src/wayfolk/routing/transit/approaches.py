"""The ways between the ends of queries and the stops near them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from wayfolk.core.arrays import Floats, Indices, Ints, owners
from wayfolk.core.modes import Mode
from wayfolk.routing.transit.raptor import Links


@dataclass(frozen=True)
class Approaches:
    """For one end of each query. A query has dozens, which `offsets` finds."""

    mode: Mode
    offsets: Ints
    stop: Indices
    """As `Entrances` numbers them, until a search adds the walk to the platform."""
    seconds: Ints
    distance_m: Floats

    @property
    def query(self) -> Ints:
        return owners(self.offsets)

    @property
    def links(self) -> Links:
        return Links(self.offsets, self.stop, self.seconds)

    def __getitem__(self, rows: Ints) -> Self:
        """Take some rows, in order."""
        offsets = np.searchsorted(rows, self.offsets)
        return type(self)(self.mode, offsets, self.stop[rows], self.seconds[rows], self.distance_m[rows])
