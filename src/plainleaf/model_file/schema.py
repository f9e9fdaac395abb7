"""What a model file holds. Every field must be there, and no other may be.

These classes are the format. The records in `tree/` say what each field means, and may change
freely as long as `translation` still connects the two. A change here needs a step in `migrations`.
"""

import msgspec

from plainleaf.arrays import Bools, Floats, Indices, Ints

FORMAT = "plainleaf model"
FORMAT_VERSION = 2


class Saved(msgspec.Struct, forbid_unknown_fields=True):
    """A part of the file."""


class SavedSpelling(Saved):
    decimal: str | None
    percent: str | None
    date_order: str | None
    first_year: int | None
    missing: tuple[str, ...]
    blank_level: str | None


class SavedPredictor(Saved):
    name: str
    kind: str
    levels: tuple[str, ...]
    spelling: SavedSpelling
    was_empty: bool
    is_float32: bool


class SavedSplits(Saved):
    predictor: Indices
    cut: Floats
    missing_left: Bools
    missing_seen: Bools
    fallback_left: Bools
    level_start: Indices
    level_code: Indices
    level_left: Bools


class SavedSlope(Saved):
    predictor: int
    slope: float
    centre: float
    low: float
    high: float
    unit: float


class SavedOffsets(Saved):
    predictor: int
    levels: tuple[int, ...]
    amounts: tuple[float, ...]
    missing: float


class SavedEquation(Saved):
    intercept: float
    slopes: tuple[SavedSlope, ...]
    offsets: tuple[SavedOffsets, ...]
    floor: float


class SavedLeaves(Saved):
    value: Floats
    equations: tuple[SavedEquation, ...] | None  # None for constant leaves
    gains: tuple[float, ...]


class SavedRoles(Saved):
    target: str
    weights: str | None
    exposure: str | None
    offset: str | None
    groups: str | None
    forward_by: str | None
    target_percent: str | None


class SavedLoss(Saved):
    name: str
    power: float


class SavedStats(Saved):
    n: Floats
    weight: Floats
    mean: Floats
    deviance: Floats
    gain: Floats


class SavedRanges(Saved):
    low: Floats
    high: Floats
    missing: Floats
    unseen_levels: tuple[tuple[int, ...], ...]


class SavedLeafRanges(Saved):
    start: Indices
    predictor: Indices
    low: Floats
    high: Floats


class SavedLine(Saved):
    log_link: bool
    base: float
    predictor: Indices
    level: Indices
    centre: Floats
    effect: Floats
    intercept: float
    intercept_error: float
    coefficient: Floats
    standard_error: Floats
    rows: int
    rank: int
    dispersion: float
    sum_of_squares: Floats
    needs: tuple[tuple[int, ...], ...]
    floor: float


class SavedJoint(Saved):
    predictor: Indices
    centre: Floats
    scale: Floats
    whitener: Floats
    rows: int
    limit: float
    chance: float


class SavedIntervals(Saved):
    counts: bool
    noise: Floats
    band_edges: Floats
    below: Floats
    above: Floats
    never_negative: bool
    least_exposure: float
    most_exposure: float
    weight_power: float


class SavedDispersion(Saved):
    size: Floats
    freedom: Floats


class SavedGaps(Saved):
    predictor: Indices
    low: Floats
    high: Floats


class SavedEvidence(Saved):
    stats: SavedStats | None
    leaf_rss: Floats | None
    responses: tuple[tuple[float, ...], ...]
    ranges: SavedRanges | None
    leaf_ranges: SavedLeafRanges | None
    line: SavedLine | None
    joint: SavedJoint | None
    intervals: SavedIntervals | None
    intervals_by_weight: SavedIntervals | None
    dispersion: SavedDispersion | None
    gaps: SavedGaps | None
    exposure_range: tuple[float, float] | None


class SavedOptions(Saved):
    """Only types are checked: options play no part in prediction, and a refit checks them again."""

    loss: str
    power: float | None
    credibility: float | None
    balance: bool
    cap: float | None
    max_depth: int | None
    max_leaves: int | None
    min_leaf: int | str
    min_exposure: float | None
    monotone: dict[str, int] | None
    many_levels: str
    prune: float | str
    cp: float | None
    folds: int
    own_folds: bool
    find_groups: bool
    seed: int
    search: str
    time_limit: float | None
    leaves: str


class SavedTies(Saved):
    node: Indices
    others: Indices
    predictor: Indices
    cut: Floats


class SavedPruning(Saved):
    leaves: Ints
    cp: Floats
    rel_error: Floats
    chosen: int
    rule: str
    cv_error: Floats | None
    cv_se: Floats | None
    folds: int
    by_min: int | None
    by_1se: int | None
    by_paired: int | None


class SavedFactors(Saved):
    frequency: Floats
    severity: Floats
    frequency_leaf: Indices
    severity_leaf: Indices
    training_weight: float


class SavedProvenance(Saved):
    origin: str
    options: SavedOptions | None
    prior_weight: float
    balance: float
    cap_load: float
    cap_excess: float
    rows_capped: int
    ties: SavedTies | None
    held_back: tuple[int, ...]
    pruning: SavedPruning | None
    factors: SavedFactors | None
    leaf_labels: tuple[str, ...]
    left_out_columns: tuple[str, ...]
    rows_left_out: int
    notices: tuple[str, ...]
    remarks: tuple[str, ...]


class SavedTree(Saved):
    predictors: tuple[SavedPredictor, ...]
    splits: SavedSplits
    leaves: SavedLeaves
    roles: SavedRoles
    loss: SavedLoss
    evidence: SavedEvidence
    provenance: SavedProvenance
    min_rule_tree: "SavedTree | None"


class SavedModel(Saved):
    format: str
    version: int
    written_by: str
    tree: SavedTree
