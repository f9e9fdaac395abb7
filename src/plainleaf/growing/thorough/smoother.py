"""Kernel ridge regression, which follows the slopes and curves that boosting cuts into steps."""

import numpy as np

from plainleaf.arrays import Array, Floats

CENTRES = 200
MOST_ROWS = 6000
REACH = 2.0  # in standard deviations
_RIDGES = 10.0 ** np.arange(-3.5, 3, 0.5)[:, None]
_CHUNK = 2048


def smooth(points: Floats, y: Floats, w: Floats) -> tuple[Floats, Floats]:
    """Fit to the first rows. Returns every row's prediction, and theirs if each is left out."""
    y, w = y[:MOST_ROWS], w[:MOST_ROWS]
    points = (points / REACH).astype(np.float32)
    centres = points[: min(CENTRES, len(y))]
    sizes, axes = np.linalg.eigh(_likeness(centres, centres).astype(float))
    basis = axes[:, sizes > 1e-4] / np.sqrt(sizes[sizes > 1e-4])
    terms = _likeness(points[: len(y)], centres) * np.sqrt(w)[:, None]
    sizes, axes = np.linalg.eigh(basis.T @ (terms.T @ terms) @ basis)
    basis = basis @ axes
    terms, mean = terms @ basis, np.average(y, weights=w)
    target = (y - mean) * np.sqrt(w)
    slopes = target @ terms / (sizes + _RIDGES)
    leverage = 1 / (sizes + _RIDGES) @ np.square(terms).T
    left_out = (target - slopes @ terms.T) / np.maximum(1 - leverage, 1e-6)
    best = np.square(left_out).sum(axis=1).argmin()
    amounts = basis @ slopes[best]
    chunks = np.split(points, range(_CHUNK, len(points), _CHUNK))
    predicted = np.concatenate([_likeness(chunk, centres) @ amounts for chunk in chunks])
    return mean + predicted, y - left_out[best] / np.sqrt(np.maximum(w, 1e-300))


def squared_distances(points: Array, others: Array) -> Array:
    squares: Array = points @ (-2 * others.T)
    squares += np.square(others).sum(axis=1)
    squares += np.square(points).sum(axis=1)[:, None]
    return np.maximum(squares, 0, out=squares)


def _likeness(points: Array, centres: Array) -> Array:
    """The Matern kernel of order 3/2."""
    distances = np.sqrt(squared_distances(points, centres))
    return np.asarray(np.exp(-distances) * (1 + distances))
