"""Moving rows between arrays and vectors, and summing over them."""

from typing import Any

from .simd import (
    DOUBLE,
    INDEX,
    PARTIAL,
    REGISTER,
    ROWS,
    TILE,
    WHOLE,
    Value,
    Vector,
    broadcast,
    cgutils,
    extending,
    ir,
    shuffled,
    types,
)

CACHE_LINE = 64
STRIP = ir.VectorType(DOUBLE, REGISTER)


def intrinsic(function: Any) -> Any:
    return extending.intrinsic(function)


def _allocator(element: Vector, *, zeroed: bool) -> Any:
    def allocate(typing: Any, shape: Any) -> Any:
        kind = types.Array(element, len(shape), "C", aligned=False)

        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            given = zip(cgutils.unpack_tuple(builder, args[0]), shape, strict=True)
            sizes = [context.cast(builder, *each, types.intp) for each in given]
            steps = [WHOLE(8 * element.width)]
            for size in reversed(sizes):
                steps.insert(0, builder.mul(steps[0], size))
            memory = context.nrt.meminfo_alloc_aligned(builder, steps[0], CACHE_LINE)
            data = context.nrt.meminfo_data(builder, memory)
            if zeroed:
                cgutils.memset(builder, data, steps[0], 0)
            array = context.make_array(kind)(context, builder)
            data = builder.bitcast(data, array.data.type)
            context.populate_array(
                array,
                data=data,
                shape=sizes,
                strides=steps[1:],
                itemsize=steps[-1],
                meminfo=memory,
            )
            return array._getvalue()

        return kind(shape), generate

    return intrinsic(allocate)


tiles = _allocator(TILE, zeroed=False)  # an array with a vector for each entry
partial_sums = _allocator(PARTIAL, zeroed=True)


def address(builder: Any, array: Any, *indices: Any, kind: Any = DOUBLE) -> Any:
    offset = WHOLE(0)
    strides = cgutils.unpack_tuple(builder, array.strides)
    for index, stride in zip(indices, strides, strict=True):
        offset = builder.add(offset, builder.mul(index, stride))
    start = builder.bitcast(array.data, cgutils.voidptr_t)
    return builder.bitcast(builder.gep(start, [offset]), kind.as_pointer())


def mask_below(builder: Any, count: Any, width: int, first: int = 0) -> Any:
    """Return the mask of the lanes, numbered from `first`, that are below `count`."""
    limit = broadcast(builder, count, width)
    lanes = ir.Constant(limit.type, list(range(first, first + width)))
    return builder.icmp_signed("<", lanes, limit)


def _copy(builder: Any, array: Any, first: Any, count: Any, vector: Any = None) -> Any:
    """Read some entries of an array into a vector, or write them from one."""
    kind = ir.VectorType(DOUBLE, ROWS)
    result, spare = (cgutils.alloca_once(builder, kind) for _ in range(2))
    [stride] = cgutils.unpack_tuple(builder, array.strides)
    adjacent = builder.icmp_signed("==", stride, WHOLE(8))
    full = builder.icmp_signed("==", count, WHOLE(ROWS))
    with builder.if_else(builder.and_(adjacent, full)) as (at_once, one_by_one):
        with at_once:
            place = address(builder, array, first, kind=kind)
            if vector is None:
                builder.store(builder.load(place, align=1), result)
            else:
                builder.store(vector, place, align=1)
        with one_by_one:
            # Spare lanes hold 1, on which no function takes its slow path.
            builder.store(vector or ir.Constant(kind, [1.0] * ROWS), spare)
            lanes = builder.bitcast(spare, DOUBLE.as_pointer())
            with cgutils.for_range(builder, count) as loop:
                entry = address(builder, array, builder.add(first, loop.index))
                lane = builder.gep(lanes, [loop.index])
                source, target = (entry, lane) if vector is None else (lane, entry)
                builder.store(builder.load(source, align=1), target, align=1)
            builder.store(builder.load(spare), result)
    return builder.load(result)


@intrinsic
def read(typing: Any, column: Any, first: Any, count: Any) -> Any:
    """Return `count` rows of a column as a vector."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        array = context.make_array(column)(context, builder, args[0])
        return _copy(builder, array, *args[1:])

    return TILE(column, types.intp, types.intp), generate


@intrinsic
def write(typing: Any, column: Any, first: Any, count: Any, vector: Any) -> Any:
    """Set `count` rows of a column from a vector."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        _copy(builder, context.make_array(column)(context, builder, args[0]), *args[1:])
        return context.get_dummy_value()

    return types.none(column, types.intp, types.intp, TILE), generate


def transposed(builder: Any, square: list[Any]) -> list[Any]:
    """Swap ever larger blocks across the diagonal."""
    lanes = range(REGISTER)
    for bit in (1, 2, 4):
        lower = [i - bit + REGISTER if i & bit else i for i in lanes]
        upper = [i + bit for i in lower]
        square = [
            shuffled(
                builder, square[i & ~bit], square[i | bit], upper if i & bit else lower
            )
            for i in lanes
        ]
    return square


@intrinsic
def transpose_block(
    typing: Any, matrix: Any, entry: Any, first: Any, lane: Any, tile: Any
) -> Any:
    """Copy a square of 8 adjacent entries by 8 rows into a tile."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        source = context.make_array(matrix)(context, builder, args[0])
        target = context.make_array(tile)(context, builder, args[4])
        entry, first, lane = args[1:4]
        top = builder.add(first, lane)
        rows = [builder.add(top, WHOLE(i)) for i in range(REGISTER)]
        places = [address(builder, source, entry, r, kind=STRIP) for r in rows]
        square = [builder.load(place, align=1) for place in places]
        for row in rows:
            ahead = builder.add(row, WHOLE(ROWS))
            prefetch(builder, address(builder, source, entry, ahead))
        for i, register in enumerate(transposed(builder, square)):
            start = builder.gep(target.data, [builder.add(entry, WHOLE(i))])
            place = builder.gep(builder.bitcast(start, DOUBLE.as_pointer()), [lane])
            builder.store(register, builder.bitcast(place, STRIP.as_pointer()), 8)
        return context.get_dummy_value()

    return types.none(matrix, *[types.intp] * 3, tile), generate


def prefetch(builder: Any, place: Any) -> None:
    """Start to bring data into the second-level cache. Any address is harmless."""
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, INDEX, INDEX, INDEX])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    place = builder.bitcast(place, cgutils.voidptr_t)
    builder.call(function, [place, INDEX(0), INDEX(2), INDEX(1)])


@intrinsic
def add_product(typing: Any, totals: Any, k: Any, a: Any, b: Any, count: Any) -> Any:
    """Add a*b in the first `count` lanes to one entry of partial sums."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        array = context.make_array(totals)(context, builder, args[0])
        place = builder.gep(array.data, [args[1]])
        values = builder.load(place), args[2], args[3]
        total, a, b = (Value(context, builder, value) for value in values)
        for first in range(0, ROWS, REGISTER):
            used = total.holding(mask_below(builder, args[4], REGISTER, first))
            grown = a.part(first, REGISTER).muladd(b.part(first, REGISTER), total)
            total = total.unless(used, grown)
        builder.store(total.code, place)
        return context.get_dummy_value()

    return types.none(totals, types.intp, TILE, TILE, types.intp), generate


@intrinsic
def horizontal_sum(typing: Any, total: Any) -> Any:
    """Add up partial sums."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return Value(context, builder, args[0]).horizontal_sum().code

    return types.float64(PARTIAL), generate


@intrinsic
def lane_of(typing: Any, vector: Any, lane: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.extract_element(*args)

    return types.float64(vector, types.intp), generate
