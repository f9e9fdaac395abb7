"""What a tree keeps about its training rows and its held-out errors."""

from dataclasses import dataclass

from plainleaf.arrays import Floats, Indices
from plainleaf.tree.gaps import Gaps
from plainleaf.tree.line import Line
from plainleaf.tree.ranges import LeafRanges, Ranges
from plainleaf.tree.statistics import NodeStats


@dataclass(frozen=True, eq=False)
class Joint:
    """What is needed to judge whether a row is jointly far from the training rows.

    With z = (x[predictor] - centre) * scale, a row's leverage is (1 + |whitener @ z|^2) / rows.
    """

    predictor: Indices
    centre: Floats
    scale: Floats  # one over the standard deviation
    whitener: Floats  # the inverse of the correlations' Cholesky factor
    rows: int
    limit: float  # the training rows' 99th percentile of leverage, and a margin for rounding
    chance: float  # the share of new rows, drawn as the training rows were, that would pass it


@dataclass(frozen=True, eq=False)
class Intervals:
    """What is needed to give each leaf a prediction interval.

    Counts have a negative binomial interval, with variance mean + noise * mean^2. Otherwise a
    row's spread is noise * sqrt(exposure), and its bounds lie `below` and `above` its prediction
    in units of that spread. Those multiples are kept for bands of rows that are alike in noise.
    """

    counts: bool
    noise: Floats  # one a node
    band_edges: Floats  # ascending; one fewer than the bands
    below: Floats  # inf: the bound is zero
    above: Floats
    never_negative: bool
    least_exposure: float  # the exposures that the held-out rows speak for
    most_exposure: float
    weight_power: float = 0.0  # a row's spread is divided by its weight to this power


@dataclass(frozen=True, eq=False)
class Dispersion:
    """How far totals scatter, over what the loss expects. One entry a leaf, then one for all."""

    size: Floats  # NaN where there is nothing to go on
    freedom: Floats  # its degrees


@dataclass(frozen=True, eq=False)
class Evidence:
    """Any part may be absent, as in a typed tree. A check that lacks its evidence says so."""

    stats: NodeStats | None = None  # deviances are about the nodes' values
    leaf_rss: Floats | None = None  # one a leaf, where that is not the deviance in `stats`
    responses: tuple[tuple[float, ...], ...] = ()  # by leaf, if typed rules listed them
    ranges: Ranges | None = None
    leaf_ranges: LeafRanges | None = None
    line: Line | None = None
    joint: Joint | None = None
    intervals: Intervals | None = None
    intervals_by_weight: Intervals | None = None  # where weights tell of noise, and are known
    dispersion: Dispersion | None = None  # only with weights, an offset or groups
    gaps: Gaps | None = None
    exposure_range: tuple[float, float] | None = None  # the least and the greatest in training
