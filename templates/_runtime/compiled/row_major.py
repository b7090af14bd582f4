"""Products of a vector with rows whose entries lie side by side, read where they are.

One vector has too little work to pay for turning the rows into a tile.
"""

from collections.abc import Callable
from functools import reduce
from operator import add
from typing import Any

from .simd import (
    DOUBLE,
    INDEX,
    REGISTER,
    ROWS,
    TILE,
    WHOLE,
    Value,
    broadcast,
    cgutils,
    ir,
    types,
)
from .tiles import (
    CACHE_LINE,
    STRIP,
    address,
    intrinsic,
    mask_below,
    prefetch,
    transposed,
)

_ZERO = ir.Constant(STRIP, None)
_LEAD = 8192  # bytes; the next tile of narrow rows is too near to arrive in time
_CHAINS = 4  # sums kept apart, so that no addition waits for the one before


class _StripMined:
    """A strip-mined loop, which takes 8 entries at a time, while code is generated."""

    def __init__(self, context: Any, builder: Any, entries: Any) -> None:
        self.context, self.builder, self.entries = context, builder, entries

    def each_strip(self, work: Callable[[Any, Any], None]) -> None:
        """Give `work` the first of every 8 entries, and a mask if there are fewer."""
        builder, step = self.builder, WHOLE(REGISTER)
        whole = builder.and_(self.entries, WHOLE(-REGISTER))
        with cgutils.for_range_slice(builder, WHOLE(0), whole, step) as (entry, _):
            work(entry, None)
        with builder.if_then(builder.icmp_signed("<", whole, self.entries)):
            work(whole, mask_below(builder, builder.sub(self.entries, whole), REGISTER))

    def strip(self, place: Any, mask: Any) -> Value:
        place = self.builder.bitcast(place, STRIP.as_pointer())
        if mask is None:
            return Value(self.context, self.builder, self.builder.load(place, align=1))
        loaded = self._masked("load", STRIP, place, INDEX(1), mask, _ZERO)
        return Value(self.context, self.builder, loaded)

    def put(self, strip: Value, place: Any, mask: Any) -> None:
        place = self.builder.bitcast(place, STRIP.as_pointer())
        if mask is None:
            self.builder.store(strip.code, place, align=1)
        else:
            self._masked("store", ir.VoidType(), strip.code, place, INDEX(1), mask)

    def _masked(self, access: str, result: Any, *args: Any) -> Any:
        kind = ir.FunctionType(result, [arg.type for arg in args])
        name = f"llvm.masked.{access}.v{REGISTER}f64.p0"
        function = cgutils.get_or_insert_function(self.builder.module, kind, name)
        return self.builder.call(function, args)


class _Rows(_StripMined):
    """A tile's rows in an (entries, rows) array."""

    def __init__(self, context: Any, builder: Any, kind: Any, *args: Any) -> None:
        self.matrix = context.make_array(kind)(context, builder, args[0])
        super().__init__(context, builder, builder.extract_value(self.matrix.shape, 0))
        self.first, self.count = args[1:]
        self._ahead = cgutils.alloca_once(builder, cgutils.voidptr_t)

    def of_row(self, entry: Any, lane: Any, mask: Any) -> Value:
        """Read 8 entries of a row. Spare lanes read the first row again."""
        builder = self.builder
        lane = builder.select(
            builder.icmp_signed("<", lane, self.count), lane, WHOLE(0)
        )
        row = builder.add(self.first, lane)
        return self.strip(address(builder, self.matrix, entry, row), mask)

    def look_ahead(self, rows: int) -> None:
        row = self.builder.add(self.first, WHOLE(rows))
        place = address(self.builder, self.matrix, WHOLE(0), row, kind=ir.IntType(8))
        self.builder.store(self.builder.gep(place, [WHOLE(_LEAD)]), self._ahead)

    def fetch(self, lines: int) -> None:
        """Keep memory busy: each of the two passes fetches half of the next tile."""
        place = self.builder.load(self._ahead)
        for _ in range(lines):
            prefetch(self.builder, place)
            place = self.builder.gep(place, [WHOLE(CACHE_LINE)])
        self.builder.store(place, self._ahead)


@intrinsic
def gemv(typing: Any, vector: Any, matrix: Any, first: Any, count: Any) -> Any:
    """Return vector @ row for each row of a tile."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        rows = _Rows(context, builder, matrix, *args[1:])
        factors = context.make_array(vector)(context, builder, args[0])
        result = cgutils.alloca_once(builder, ir.VectorType(DOUBLE, ROWS))
        rows.look_ahead(ROWS)
        with cgutils.for_range(builder, WHOLE(ROWS // REGISTER)) as group:
            top = builder.mul(group.index, WHOLE(REGISTER))
            sums = [cgutils.alloca_once_value(builder, _ZERO) for _ in range(REGISTER)]

            def work(entry: Any, mask: Any) -> None:
                factor = rows.strip(address(builder, factors, entry), mask)
                for i, total in enumerate(sums):
                    strip = rows.of_row(entry, builder.add(top, WHOLE(i)), mask)
                    _grow(total, factor, strip)
                rows.fetch(REGISTER // 2)

            rows.each_strip(work)
            square = transposed(builder, [builder.load(total) for total in sums])
            dots = reduce(add, (Value(context, builder, part) for part in square))
            groups = builder.bitcast(result, STRIP.as_pointer())
            builder.store(dots.code, builder.gep(groups, [group.index]))
        return builder.load(result)

    return TILE(vector, matrix, types.intp, types.intp), generate


@intrinsic
def gemv_transposed(
    typing: Any, totals: Any, factor: Any, matrix: Any, first: Any, count: Any
) -> Any:
    """Add factor * row for each row of a tile to totals, 8 entries to a vector."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        rows = _Rows(context, builder, matrix, *args[2:])
        out = context.make_array(totals)(context, builder, args[0])
        used = mask_below(builder, rows.count, ROWS)
        kept = builder.select(used, args[1], ir.Constant(args[1].type, None))
        factors = cgutils.alloca_once_value(builder, kept)
        factors = builder.bitcast(factors, DOUBLE.as_pointer())
        rows.look_ahead(ROWS + ROWS // 2)

        def work(entry: Any, mask: Any) -> None:
            sums = [cgutils.alloca_once_value(builder, _ZERO) for _ in range(_CHAINS)]
            span = WHOLE(0), WHOLE(ROWS), WHOLE(_CHAINS)
            with cgutils.for_range_slice(builder, *span) as (top, _):
                for i, total in enumerate(sums):
                    lane = builder.add(top, WHOLE(i))
                    number = builder.load(builder.gep(factors, [lane]))
                    strip = rows.of_row(entry, lane, mask)
                    _grow(
                        total,
                        strip.holding(broadcast(builder, number, REGISTER)),
                        strip,
                    )
                rows.fetch(_CHAINS // 2)
            place = builder.gep(out.data, [builder.udiv(entry, WHOLE(REGISTER))])
            parts = (rows.strip(each, None) for each in (*sums, place))
            builder.store(reduce(add, parts).code, place, align=1)

        rows.each_strip(work)
        return context.get_dummy_value()

    return types.none(totals, TILE, matrix, types.intp, types.intp), generate


@intrinsic
def axpy_dot(typing: Any, w: Any, step: Any, x: Any, following: Any) -> Any:
    """Take step * x from w, and return w @ following.

    It is found as (old w) @ following - step * (x @ following), so that little work
    lies between knowing one row's step and starting on the next row.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pairs = zip((w, x, following), (args[0], *args[2:]), strict=True)
        arrays = [context.make_array(kind)(context, builder, a) for kind, a in pairs]
        strips = _StripMined(context, builder, arrays[0].nitems)
        back = -Value(context, builder, args[1])
        sums = [cgutils.alloca_once_value(builder, _ZERO) for _ in range(2)]

        def work(entry: Any, mask: Any) -> None:
            places = [builder.gep(array.data, [entry]) for array in arrays]
            old, row, after = (strips.strip(place, mask) for place in places)
            _grow(sums[0], old, after)
            _grow(sums[1], row, after)
            factor = row.holding(broadcast(builder, back.code, REGISTER))
            strips.put(row.muladd(factor, old), places[0], mask)
            prefetch(builder, builder.gep(places[2], [WHOLE(_LEAD // 8)]))

        strips.each_strip(work)
        product, overlap = (
            strips.strip(total, None).horizontal_sum() for total in sums
        )
        return back.muladd(overlap, product).code

    return types.float64(w, types.float64, x, following), generate


def _grow(total: Any, a: Value, b: Value) -> None:
    builder = a.builder
    builder.store(a.muladd(b, a.holding(builder.load(total))).code, total)
