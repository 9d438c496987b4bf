"""What lets a search do without branches, which the processor could not foresee.

A label holds a cost in its upper half and its source in the lower. So one `min` updates both, and the lower
source wins a tie.
"""

import numpy as np

from wayfolk.core.kernel import subroutine

SOURCE = 2**32 - 1


@subroutine
def label(cost: int, source: int) -> int:
    return cost << 32 | source


@subroutine
def lowest_bit(bits: int) -> int:
    """Return its place, which is its exponent as a float."""
    return int(np.float64(bits & -bits).view(np.int64) >> 52 & 0x7FF) - 1023
