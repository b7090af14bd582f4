"""How many rows go in a block, and how many threads share the blocks.

The blocks depend on the sizes alone, so the result does not depend on the threads.
The constants were measured on the built-in models, and only speed depends on them.
"""

from typing import NamedTuple

# NumPy passes over a block many times, so its data and temporaries should stay in the
# cache. Larger temporaries are also returned to the system after each block, and the
# next one pays for fresh pages. But handing over the GIL costs as much as one of
# NumPy's short calls, so threads need longer blocks.
BLOCK_NUMBERS, TEMPORARIES = 1 << 20, 4
FEWEST_ROWS, MOST_ROWS, MOST_THREADED_ROWS = 512, 16_000, 1 << 14
# Threads pay only on wide rows, and few can share the GIL unless those are wider.
THREADED_WIDTH, THREADED_BLOCKS, MOST_THREADS = 12, 4, 4
LONG_WIDTH, MOST_LONG_THREADS = 80, 16
# A compiled loop reads each row once. Its block is about 0.1 ms of multiplications.
LOOP_WORK, POINTWISE_WORK = 1 << 21, 20
FEWEST_LOOP_ROWS, MOST_LOOP_ROWS = 2048, 1 << 16
SPARSE_ROWS = 1 << 18  # slicing a sparse matrix copies it, and no cache is gained
# Labels are sliced for free, but each block makes its own sums for all the levels.
ROWS_EACH_LEVEL, FEWEST_LEVEL_ROWS = 50, 1 << 16
CONVERTED = 4  # times smaller are blocks that must be copied to make them float64


class BlockSizes(NamedTuple):
    """The most rows in a block: for NumPy's code, a compiled loop and sparse data."""

    rows: int
    loop_rows: int
    sparse_rows: int
    level_rows: int  # where only labels are sparse
    width: int  # the numbers that NumPy handles for each row

    def threads(self, blocks: int, long: bool) -> int:
        """Return how many threads pay. Compiled and sparse blocks make `long` calls."""
        if not long and (blocks < THREADED_BLOCKS or self.width < THREADED_WIDTH):
            return 1
        long = long or self.width >= LONG_WIDTH
        return min(blocks, MOST_LONG_THREADS if long else MOST_THREADS)


def block_sizes_of(row_width: int, port_width: int, parameters: int) -> BlockSizes:
    """Size the blocks for so many numbers in a row of data and in the widest port."""
    width = row_width + TEMPORARIES * port_width
    work = max(parameters, row_width) + POINTWISE_WORK * port_width
    most = MOST_THREADED_ROWS if width >= THREADED_WIDTH else MOST_ROWS
    levelled = min(max(ROWS_EACH_LEVEL * parameters, FEWEST_LEVEL_ROWS), BLOCK_NUMBERS)
    return BlockSizes(
        min(max(BLOCK_NUMBERS // width, FEWEST_ROWS), most),
        min(max(LOOP_WORK // work, FEWEST_LOOP_ROWS), MOST_LOOP_ROWS),
        min(max(BLOCK_NUMBERS // port_width, FEWEST_ROWS), SPARSE_ROWS),
        max(levelled // port_width, FEWEST_ROWS),
        width,
    )
