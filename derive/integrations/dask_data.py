"""Dask arrays and frames → arrays that are cut alike, and the labels of all chunks.

One chunk may lack some labels, so they are gathered before any chunk is coded.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import chain
from typing import Any, NamedTuple, TypeVar

import numpy as np

from derive.errors import InputError
from derive.extras import require
from derive.runtime import runtime

T = TypeVar("T")


def aligned(
    given: Mapping[str, Any], fitted: "runtime.Naming"
) -> tuple[list[Any], dict[str, Any]]:
    """Return Dask arrays cut at the same rows only, and the coding of each frame."""
    arrays, dask = require("dask.array", "dask"), require("dask", "dask")
    if not any(map(dask.is_dask_collection, given.values())):
        raise InputError("none of the data is a Dask array; use the trainer's own fit")
    frames = {name: data for name, data in given.items() if hasattr(data, "iloc")}
    frames |= {n: data for n, data in given.items() if hasattr(data, "to_dask_array")}
    found, codings = _from_frames(frames, fitted)
    for name in given.keys() - found.keys():
        data = given[name]
        if not isinstance(data, arrays.Array):
            data = arrays.from_array(runtime.as_array(data, name), -1)
        unknown = np.isnan(data.shape).any()
        found[name] = data.copy().compute_chunk_sizes() if unknown else data
    lengths = {name: len(found[name]) if found[name].ndim else 0 for name in given}
    if len(set(lengths.values())) > 1 or not all(lengths.values()):
        listed = ", ".join(f"{name} has {rows}" for name, rows in lengths.items())
        raise InputError(f"the data must have the same number of rows, not 0: {listed}")
    lazy = [found[name] for name in given if dask.is_dask_collection(given[name])]
    cuts = max(lazy, key=lambda array: array.size).chunks[0]  # the costliest to move
    return [found[n].rechunk((cuts, *found[n].shape[1:])) for n in given], codings


class _Survey(NamedTuple):
    """What one partition of a frame or a series holds.

    Attributes:
        hashes: The sum of its index's hashes, and of each times its row's number.
    """

    rows: int
    hashes: tuple[int, int]
    coding: Any


def _from_frames(
    frames: Mapping[str, Any], fitted: "runtime.Naming"
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Turn frames and series into Dask arrays. Also return the frames' codings."""
    arrays, dask = require("dask.array", "dask"), require("dask", "dask")
    # Dask may join partitions as it optimises, so only these pieces' own lengths hold.
    pieces = {
        name: frame.to_delayed() if hasattr(frame, "dask") else [dask.delayed(frame)]
        for name, frame in frames.items()
    }
    (surveys,) = dask.compute(
        {n: [dask.delayed(_survey)(p, n) for p in each] for n, each in pieces.items()}
    )
    _check_indexes(surveys)
    found, codings = {}, {}
    for name, frame in frames.items():
        convert, kind = np.asarray, np.dtype(object)
        shape: tuple[int, ...] = ()
        if frame.ndim == 1 and isinstance(frame.dtype, np.dtype):
            kind = frame.dtype
        elif frame.ndim == 2:
            key = runtime.identifier(name)
            coding = fitted.codings.get(key) or _coding(frame, surveys[name])
            convert = partial(_features, name, coding)
            shape, kind = (len(runtime.feature_names(coding)),), np.dtype(float)
            codings[key] = coding
        found[name] = arrays.concatenate(
            [
                arrays.from_delayed(dask.delayed(convert)(piece), (rows, *shape), kind)
                for piece, (rows, *_) in zip(pieces[name], surveys[name], strict=True)
            ]
        )
    return found, codings


def _check_indexes(surveys: Mapping[str, Sequence[_Survey]]) -> None:
    """Refuse frames whose indexes differ, however each is partitioned."""
    seen: dict[int, tuple[str, int]] = {}
    for name, parts in surveys.items():
        rows = digest = 0
        for part in parts:
            digest = (digest + (rows + 1) * part.hashes[0] + part.hashes[1]) % 2**64
            rows += part.rows
        first, usual = seen.setdefault(rows, (name, digest))
        if digest != usual:
            raise InputError(
                f"{name} and {first} have different indexes, so their rows may not "
                "belong together; take both from one frame, or pass arrays to pair "
                "the rows by position"
            )


def _coding(frame: Any, surveys: Sequence[_Survey]) -> dict[Any, Any]:
    """Return a frame's coding, with the categories of all its partitions."""
    coding: dict[Any, Any] = {}
    for heading, dtype in frame.dtypes.items():
        labels = set(chain(*(survey.coding.get(heading) or () for survey in surveys)))
        coding[heading] = _in_order(labels, dtype) or None
    return coding


def _in_order(labels: set[Any], dtype: Any) -> tuple[Any, ...]:
    """Sort labels, unless they are categories whose order is known."""
    known = [each for each in getattr(dtype, "categories", ()) if each in labels]
    return tuple(known if len(known) == len(labels) else sorted(labels))


def labelled(
    model: "runtime.Model[Any]",
    given: Mapping[str, Any],
    chunks: Sequence[tuple[int, Sequence[Any]]],
    shapes: Sequence[tuple[int, ...]],
    known: Mapping[str, Any],
) -> "runtime.Naming":
    """Return the labels of each column of labels, given each chunk's first row."""
    dask = require("dask", "dask")
    work = {
        column: [
            dask.delayed(partial(placed, first, _labels, column.spoken))(pieces[place])
            for first, pieces in chunks
        ]
        for place, column in enumerate(model.data)
        if (column.one_hot or column.ordinal) and shapes[place][1:] in ((), (1,))
    }
    distinct = []
    for column, found in zip(work, dask.compute(*work.values()), strict=True):
        labels = np.array(list(dict.fromkeys(chain(*found))), dtype=object)
        dtype = getattr(given[column.spoken], "dtype", None)
        if column.ordinal and getattr(dtype, "ordered", False):
            labels = runtime.Encoded(
                np.arange(len(labels)), _in_order({*labels}, dtype)
            )
        distinct.append(labels)
    fitted, sizes = runtime.naming_of(model, known), runtime.sizes_of(model, known)
    return runtime.converted(list(work), distinct, None, fitted, sizes)[1] or fitted


# The rest runs on the workers.


def placed(first: int, work: Callable[..., T], *arguments: Any) -> T:
    """Do some work on a chunk, and say in any refusal where the chunk begins."""
    try:
        return work(*arguments)
    except ValueError as error:
        place = f" (rows count from the chunk that begins at row {first})"
        raise ValueError(f"{error}{place if first else ''}") from None


def _survey(piece: Any, name: str) -> _Survey:
    from pandas.util import hash_pandas_object

    hashes = hash_pandas_object(piece.index).to_numpy()
    numbered = hashes * np.arange(len(piece), dtype=np.uint64)
    coding = runtime.coding_of(piece, name) if piece.ndim == 2 and len(piece) else {}
    return _Survey(len(piece), (int(hashes.sum()), int(numbered.sum())), coding)


def _features(name: str, coding: Any, piece: Any) -> Any:
    if not len(piece):
        return np.empty((0, len(runtime.feature_names(coding))))
    return runtime.as_numbers(runtime.features_of(piece, name, coding)[0], name)


def _labels(name: str, labels: Any) -> tuple[Any, ...]:
    return runtime.factorize(np.ravel(labels), name)[0]
