"""Likely frequencies: peaks of the residuals' periodogram, below Nyquist's limit."""

import numpy as np

from ..model import Array
from .draws import Choices

OVERSAMPLING = 4  # frequencies to each cycle over the whole input
MOST_BINS = 1 << 22  # in all data sets together
# Each row mixes the six strongest peaks into one guess. A line may be a harmonic, and
# two lines may be the beat of their half sum and half difference.
_PEAK = np.eye(6)
_GUESSES = np.array(
    [
        *_PEAK[[0, 1, 0, 2, 0, 1, 3, 0, 4, 5]],
        *np.outer([1 / 2, 2, 1 / 3], _PEAK[0]),
        (_PEAK[0] + _PEAK[1]) / 2,
        (_PEAK[0] - _PEAK[1]) / 2,
    ]
)
BLIND = 0.25  # the share of draws that take any frequency, whatever the spectrum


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
    g = limit * (1 / (span * limit)) ** (1 - q / BLIND % 1)
    if residuals is not None and np.all((span > 0) & (span < np.inf)):
        guesses = np.abs(_GUESSES @ _peaks(u, residuals, span, limit))
        which = ((q[:, 0] - BLIND) / (1 - BLIND) * len(guesses)).astype(np.intp)
        g = np.where(q < BLIND, g, np.minimum(guesses[which], limit))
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
    strongest = np.argsort(-heights, axis=1)[:, : len(_PEAK)].T + 1
    return np.asarray(2 * np.pi * strongest / (size * width))
