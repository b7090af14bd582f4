"""Likely frequencies: peaks of the residuals' periodogram, below Nyquist's limit."""

import numpy as np

from ..model import Array
from .draws import Choices

OVERSAMPLING = 4  # frequencies to each cycle over the whole input
MOST_BINS = 1 << 22  # in all data sets together
# Which peak each of twelve candidates takes, and what multiple of it: the strongest
# line may be a harmonic. The next four candidates take any frequency.
_PEAKS = np.array([0, 1, 0, 2, 0, 1, 3, 0, 4, 0, 5, 0])
_MULTIPLES = np.array([1, 1, 1, 1, 1 / 2, 1, 1, 1, 1, 2, 1, 1 / 3])
_CYCLE = 16


def nyquist(u: Array) -> Array:
    """Return the highest angular frequency that the rows can tell from a lower one.

    Rows at uneven distances resolve more than their mean distance would.
    """
    gaps = np.diff(np.sort(u, axis=0), axis=0)
    gaps = np.sort(np.where(gaps > 1e-9 * gaps.max(axis=0, initial=0), gaps, np.inf), 0)
    if not len(gaps):
        return np.full(u.shape[1:], np.inf)
    quartile = np.isfinite(gaps).sum(axis=0) // 4
    return np.asarray(np.pi / np.take_along_axis(gaps, quartile[None], axis=0)[0])


def frequency(u: Array, residuals: Array | None, q: Array) -> Choices:
    """Draw by candidate and data set, for an input by row and data set."""
    span, limit = np.ptp(u, axis=0), nyquist(u)
    g = limit * (1 / (span * limit)) ** (1 - q)
    if residuals is not None and np.all((span > 0) & (span < np.inf)):
        turn = np.arange(len(q)) % _CYCLE
        chosen = turn < len(_PEAKS)
        peaks = _peaks(u, residuals, span, limit)[_PEAKS[turn[chosen]]]
        g = np.broadcast_to(g, (len(q), peaks.shape[1])).copy()
        g[chosen] = np.minimum(peaks * _MULTIPLES[turn[chosen], None], limit)
    return g, -g


def _peaks(u: Array, residuals: Array, span: Array, limit: Array) -> Array:
    """Return the strongest angular frequencies, from an FFT of the rows on a grid."""
    sets = max(u.shape[1], residuals.shape[1])
    wanted = 2 * OVERSAMPLING * np.max(span * limit) / np.pi
    size = 1 << int(np.ceil(np.log2(np.clip(wanted, 64, max(MOST_BINS // sets, 64)))))
    width = np.maximum(np.pi / limit / 2, span / (size - 1))
    bins = np.rint((u - u.min(axis=0)) / width).astype(np.intp) + size * np.arange(sets)
    centred = np.broadcast_to(residuals - residuals.mean(axis=0), bins.shape)
    grid = np.bincount(bins.ravel(), centred.ravel(), size * sets).reshape(sets, size)
    power = np.abs(np.fft.rfft(grid)[:, : size // 4 + 2])
    inner = power[:, 1:-1]
    heights = np.where((inner >= power[:, :-2]) & (inner > power[:, 2:]), inner, 0)
    strongest = np.argsort(-heights, axis=1)[:, : _PEAKS.max() + 1].T + 1
    return np.asarray(2 * np.pi * strongest / (size * width))
