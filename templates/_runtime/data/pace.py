"""How many rows go in a block, and how many threads share the blocks.

The blocks depend on the sizes alone, so the result does not depend on the threads.
"""

from typing import NamedTuple

import numpy as np

# NumPy passes over a block many times, so its data and temporaries should stay in the
# cache. But handing over the GIL costs as much as one of NumPy's short calls.
BLOCK_NUMBERS, TEMPORARIES = 1 << 20, 4
FEWEST_ROWS, MOST_ROWS, MOST_NARROW_ROWS = 512, 1 << 15, 1 << 14
# So threads pay only on wide rows, and few can share the GIL unless those are wider.
THREADED_WIDTH, THREADED_BLOCKS, MOST_THREADS = 12, 4, 4
LONG_WIDTH, MOST_LONG_THREADS = 80, 16
# A compiled loop reads each row once. Its block is about 0.1 ms of multiplications.
LOOP_WORK, POINTWISE_WORK = 1 << 21, 20
FEWEST_LOOP_ROWS, MOST_LOOP_ROWS = 2048, 1 << 16
SPARSE_ROWS = 1 << 18  # slicing a sparse matrix copies it, and no cache is gained
CONVERTED = 4  # times smaller are blocks that must be copied to make them float64

# Until it has once freed so large an array, glibc returns every temporary above 128 KB
# to the system, and each block pays for fresh pages. After this it reuses them.
np.empty(1 << 21)


class Pace(NamedTuple):
    """The most rows in a block, for NumPy's code and for a compiled loop."""

    rows: int
    loop_rows: int
    width: int  # the numbers that NumPy handles for each row

    def threads(self, blocks: int, compiled: bool) -> int:
        """Return how many threads pay."""
        if not compiled and (blocks < THREADED_BLOCKS or self.width < THREADED_WIDTH):
            return 1
        long = compiled or self.width >= LONG_WIDTH
        return min(blocks, MOST_LONG_THREADS if long else MOST_THREADS)


def pace_of(row_width: int, port_width: int, parameters: int) -> Pace:
    """Return the pace for so many numbers in a row of data and in the widest port."""
    width = row_width + TEMPORARIES * port_width
    work = max(parameters, row_width) + POINTWISE_WORK * port_width
    most = MOST_ROWS if width >= THREADED_WIDTH else MOST_NARROW_ROWS
    return Pace(
        min(max(BLOCK_NUMBERS // width, FEWEST_ROWS), most),
        min(max(LOOP_WORK // work, FEWEST_LOOP_ROWS), MOST_LOOP_ROWS),
        width,
    )
