"""Judging candidate splits: what is allowed, which is best, and the tie rule."""

import math

from plainleaf.arrays import Floats, Ints
from plainleaf.compiled import inline_kernel, kernel
from plainleaf.growing.greedy.state import PLACE_BITS, Node, Side, residual
from plainleaf.tree.losses import TIE_TOLERANCE, split_gain

# The fields of `best`: the gain, the keys of the winner and the runner-up, and the count of ties;
# and the best gain among the splits that would leave a side too small.
GAIN, WINNER, RIVAL, TIES, BARRED = range(5)

# A gain below this share of the node's deviance is rounding error.
_LEAST_GAIN = 1e-14


@inline_kernel
def candidate_key(column: int, rank: float, missing_left: bool) -> float:
    """Ties go to the least key. `rank` counts the values (or levels) that go left."""
    return column * 2.0**33 + 2 * rank + (0 if missing_left else 1)


@inline_kernel
def read_key(key: float) -> tuple[int, int, bool]:
    whole = int(key)
    return whole >> 33, (whole >> 1) & PLACE_BITS, whole & 1 == 0


@inline_kernel
def pearson(node: Node) -> float:
    """The node's sum of squares over the loss's variance function: near its deviance."""
    return node.squares * node.per_variance


@inline_kernel
def clear(best: Floats, node: Node) -> None:
    best[GAIN], best[WINNER], best[RIVAL], best[TIES] = _LEAST_GAIN * pearson(node), -1, -1, 0
    best[BARRED] = 0


@inline_kernel
def enter(best: Floats, gain: float, key: float) -> None:
    """Enter a candidate, keeping the two least keys among those that tie for the best gain."""
    if gain > best[GAIN] * (1 + TIE_TOLERANCE):
        best[GAIN], best[WINNER], best[RIVAL], best[TIES] = gain, key, -1, 0
    elif gain >= best[GAIN] * (1 - TIE_TOLERANCE) and best[WINNER] >= 0:
        loser = max(key, best[WINNER])
        best[GAIN] = max(gain, best[GAIN])
        best[WINNER] = min(key, best[WINNER])
        best[RIVAL] = loser if best[RIVAL] < 0 else min(loser, best[RIVAL])
        best[TIES] += 1


def follow(best: Floats, lead: Floats) -> None:
    """Start another thread's `best` just low enough to admit whatever ties with `lead`."""
    best[:] = lead[GAIN] * (1 - 3 * TIE_TOLERANCE * (lead[WINNER] >= 0)), -1, -1, 0, 0


def merge(best: Floats, other: Floats) -> None:
    """Enter what another thread found among its own columns."""
    best[BARRED] = max(best[BARRED], other[BARRED])
    if other[WINNER] >= 0 and other[GAIN] >= best[GAIN] * (1 - TIE_TOLERANCE):
        enter(best, other[GAIN], other[WINNER])
        if other[TIES]:
            enter(best, other[GAIN], other[RIVAL])
            best[TIES] += other[TIES] - 1


@inline_kernel
def hurdle(best: Floats, node: Node) -> float:
    """A split can tie with the best only if excess^2 >= hurdle * left weight * right weight.

    This spares nearly every candidate a division, and under Poisson loss two logarithms: that
    deviance is at most twice Pearson's statistic. The other losses have no such bound.
    """
    if node.power > 1:
        return 0.0
    scale = 1.0 if node.power == 0 else (node.centre + node.offset) / 2
    return float(best[GAIN] * scale * (1 - 2 * TIE_TOLERANCE) / node.weight)


@inline_kernel
def clears(bar: float, node: Node, weight: float, excess: float) -> bool:
    return excess * excess >= bar * weight * (node.weight - weight)


@inline_kernel
def gain_of(node: Node, weight: float, excess: float) -> float:
    return split_gain(node.power, node.centre + node.offset, node.weight, weight, excess)


@inline_kernel
def barred_gain(best: Floats) -> float:
    """The gain of a split that a minimum ruled out, if it beats the winner's; otherwise 0."""
    return float(best[BARRED]) if best[BARRED] > best[GAIN] * (1 + TIE_TOLERANCE) else 0.0


@inline_kernel
def _ceiling(node: Node, weight: float, excess: float) -> float:
    """At least one side's part of the gain under a log link, and close to it, without logarithms.

    For Poisson it follows from log(1 + u) <= u (6 + u) / (6 + 4u).
    """
    expected = weight * (node.centre + node.offset)
    squares = excess * excess / weight * node.per_variance
    if node.power == 1:
        return squares * (3 * expected + excess) / (3 * expected + 2 * excess)
    return squares * expected / max(expected + min(excess, 0.0), 0.0)


@inline_kernel
def offer(
    best: Floats, node: Node, left: Side, direction: float, key: float, handicap: float
) -> None:
    if direction * left.excess > 0 or left.rows >= node.rows:
        return
    if node.power != 0:
        right = _ceiling(node, node.weight - left.weight, -left.excess)
        if _ceiling(node, left.weight, left.excess) + right < best[GAIN] * (1 - 1e-6):
            return
    gain = gain_of(node, left.weight, left.excess) - handicap
    if (
        min(left.rows, node.rows - left.rows) >= node.min_leaf
        and min(left.weight, node.weight - left.weight) >= node.min_weight
    ):
        enter(best, gain, key)
    elif gain > best[BARRED]:
        best[BARRED] = gain


@inline_kernel
def scan_sorted(
    best: Floats,
    node: Node,
    y: Floats,
    w: Floats,
    entries: Ints,
    before: Side,
    direction: float,
    first_key: float,
) -> None:
    """Offer every cut between sorted entries. `before` goes left already, under `first_key`."""
    weight, excess = before.weight, before.excess
    bar = hurdle(best, node)
    for index in range(len(entries) - 1):
        place = entries[index] & PLACE_BITS
        weight += w[place]
        excess += w[place] * residual(node, y[place])
        if clears(bar, node, weight, excess) and entries[index] >> 32 != entries[index + 1] >> 32:
            left = Side(before.rows + index + 1, weight, excess)
            offer(best, node, left, direction, first_key + 2 * (index + 1), 0.0)
            bar = hurdle(best, node)


@kernel
def may_hold_best(best: Floats, node: Node, before: Side, bucket: Side, squares: float) -> bool:
    """Whether a cut inside a bucket could tie with the best split.

    Any of the bucket's rows together differ from their share of its excess by at most
    sqrt(weight * spread) / 2 (Cauchy-Schwarz). So every inner cut's (weight, excess) lies in a
    parallelogram; the gain is convex in that pair, and so is greatest at a corner.
    """
    spread = max(squares - bucket.excess * bucket.excess / bucket.weight, 0.0) + 1e-12 * squares
    needed = best[GAIN] * (1 - 2 * TIE_TOLERANCE)
    end_weight, end_excess = before.weight + bucket.weight, before.excess + bucket.excess
    if min(before.weight, node.weight - end_weight) <= 1e-12 * node.weight:
        # At either end the corners are unbounded, but no cut beats fitting each row exactly.
        edge = gain_of(node, bucket.weight, bucket.excess)
        return node.power != 0 or edge + spread >= needed
    slack = math.sqrt(bucket.weight * spread) / 2
    bar, mean = hurdle(best, node), node.centre + node.offset
    for corner in range(4):
        weight = before.weight if corner < 2 else end_weight
        excess = (before.excess if corner < 2 else end_excess) + (slack if corner & 1 else -slack)
        if node.power != 0 and not -mean * weight < excess < mean * (node.weight - weight):
            return True  # a side's mean would be negative, where the gain says nothing
        if clears(bar, node, weight, excess) and gain_of(node, weight, excess) >= needed:
            return True
    return False
