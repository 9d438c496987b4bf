"""Divide places into a few hundred compact cells, which are smallest where most is going on."""

import heapq

import numpy as np

from wayfolk.core.arrays import Floats, Ints

_SMALLEST_M = 100.0


def divide(xyz: Floats, weight: Floats, most: int) -> Ints:
    """Return each point's cell. The cell with the most weight, times its width, is halved again and again.

    Cells that are close in number are close on the ground.
    """

    def entry(halves: tuple[int, ...], rows: Ints) -> tuple[float, tuple[int, ...], Ints]:
        width_m = np.ptp(xyz[rows], axis=0).max()
        return -float(np.sqrt(weight[rows].sum()) * width_m * (width_m > _SMALLEST_M)), halves, rows

    cells = [entry((), np.arange(len(xyz)))] if len(xyz) else []
    while cells and cells[0][0] < 0 and len(cells) < most:
        _, halves, rows = heapq.heappop(cells)
        along = xyz[rows, np.ptp(xyz[rows], axis=0).argmax()]
        is_upper = along > (along.min() + along.max()) / 2
        heapq.heappush(cells, entry((*halves, 0), rows[~is_upper]))
        heapq.heappush(cells, entry((*halves, 1), rows[is_upper]))
    cell = np.zeros(len(xyz), dtype=np.int64)
    for number, (_, _, rows) in enumerate(sorted(cells, key=lambda it: it[1])):
        cell[rows] = number
    return cell
