"""A smoother and more accurate model than any small tree, for the tree to imitate.

A tree that is fitted to the responses places its cuts to suit their noise. One that is fitted to
the guide's predictions, at the real rows and at made-up ones between them, does so much less.
"""

from dataclasses import dataclass

import numpy as np

from plainleaf.arrays import Floats, Ints, UInt8s
from plainleaf.growing.row_hash import scrambled
from plainleaf.growing.thorough.boosting import boost
from plainleaf.growing.thorough.clock import Clock
from plainleaf.growing.thorough.sample import Sample
from plainleaf.growing.thorough.smoother import smooth, squared_distances

FOLDS = 3
GUIDED_ROWS = 10_000  # rows are made up until there are this many
MOST_COPIES = 30
NEIGHBOURS = 10
CHANGED_SHARE = 0.5  # of a made-up row's values
_TRUST = 0.6  # in the blend that held-out rows prefer, as against an even one
_BLOCK = 1000  # neighbours are sought among this many rows
_MOST_COLUMNS = 20  # that distances are measured on
_LEAST_RATE = 0.02  # under a log link, of the overall mean


@dataclass(frozen=True, eq=False)
class Guide:
    """Rows with the guide's predictions: the sample's own, and then the made-up ones."""

    codes: UInt8s
    w: Floats
    predicted: Floats
    importance: Floats  # by column; adds up to 1
    held_out: Floats  # for the first rows: predictions that were made without them


def guide_for(
    sample: Sample, groups: Ints | None, importance: Floats, seed: int, clock: Clock
) -> Guide:
    size = len(sample)
    made_up, source = _made_up_rows(sample, importance, seed)
    codes = np.hstack([sample.codes, made_up])
    fold = np.arange(size) % FOLDS if groups is None else _dealt(groups)
    models = []
    for number in range(fold.max() + 1):
        models.append(
            boost(sample, codes, fold == number, (seed * FOLDS + number) % 2**20 * 1024, clock)
        )
        clock.report((number + 1) / FOLDS)
    predicted = np.mean([model.predicted for model in models], axis=0)
    held_out = np.choose(fold, [model.predicted[:size] for model in models])
    importance = _shares(np.sum([model.gains for model in models], axis=0))
    if not sample.columns.direction.any() and not clock.has_run_out():
        smoothed, left_out = smooth(_points(sample, codes, importance), sample.y, sample.w)
        if sample.loss.link.is_log:
            smoothed, left_out = (np.maximum(own, _LEAST_RATE) for own in (smoothed, left_out))
        first, held_out = slice(len(left_out)), held_out[: len(left_out)]
        shares = np.linspace(0, 1, 11)
        errors = [sample.error(held_out + own * (left_out - held_out), first) for own in shares]
        share = shares[np.argmin(errors)] * _TRUST + (1 - _TRUST) / 2
        predicted += share * (smoothed - predicted)
        held_out += share * (left_out - held_out)
    return Guide(codes, np.append(sample.w, sample.w[source]), predicted, importance, held_out)


def _dealt(groups: Ints) -> Ints:
    _, first, group = np.unique(groups, return_index=True, return_inverse=True)
    return np.asarray(np.argsort(np.argsort(first))[group] % FOLDS)


def _shares(gains: Floats) -> Floats:
    gains = np.maximum(np.nan_to_num(gains, posinf=0), 1e-300)
    return np.asarray(gains / gains.sum())


def _points(sample: Sample, codes: UInt8s, importance: Floats, by_rank: bool = False) -> Floats:
    """Rows as points, stretched along the columns that matter."""
    columns = np.argsort(-importance, kind="stable")[:_MOST_COLUMNS].tolist()
    stretch = np.sqrt(_shares(importance**0.7))
    return np.hstack([sample.as_numbers(codes, own, by_rank) * stretch[own] for own in columns])


def _made_up_rows(sample: Sample, importance: Floats, seed: int) -> tuple[UInt8s, Ints]:
    """Copies of real rows, with some values moved toward their neighbours'; and their sources."""
    size, width = len(sample), len(sample.codes)
    source = np.arange(np.clip(GUIDED_ROWS - size, 0, MOST_COPIES * size)) % size
    if not len(source):
        return sample.codes[:, :0], source
    near = _neighbours(
        _points(sample, sample.codes, np.sqrt(_shares(importance)) + 0.3 / width, by_rank=True)
    )
    keys = np.arange(3 * width * len(source), dtype=np.uint64) + np.uint64(seed % 2**31 << 32)
    is_changed, pick, way = (scrambled(keys) >> np.uint64(11)).reshape(3, width, -1) / 2.0**53
    own = sample.codes[:, source]
    other = np.take_along_axis(sample.codes, near[source, (pick * near.shape[1]).astype(int)], 1)
    missing = sample.columns.bins[:, None]
    has_between = ~sample.columns.is_unordered[:, None] & (own < missing) & (other < missing)
    way = np.minimum(2 * way, 1)  # half of the values go all the way
    moved = np.where(has_between, np.rint(own + way * (other - own.astype(float))), other)
    return np.where(is_changed < CHANGED_SHARE, moved, own).astype(np.uint8), source


def _neighbours(points: Floats) -> Ints:
    """By row, some rows near it. The rows are shuffled, so a block of them is a fair sample."""
    blocks = np.array_split(np.arange(len(points)), -(-len(points) // _BLOCK))
    count, found = max(min(NEIGHBOURS, len(points) // 8) // len(blocks), 3), []
    for block in blocks:
        own = points[block].astype(np.float32)
        distances = squared_distances(own, own)
        np.fill_diagonal(distances, np.inf)
        found.append(block[np.sort(np.argpartition(distances, count)[:, :count])])
    return np.concatenate(found)
