"""The product of two trees: the severity's splits, hung below each leaf of the frequency."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from plainleaf.data.dataset import Roles
from plainleaf.data.predictors import NEW_LEVEL, Predictor
from plainleaf.errors import PlainleafError
from plainleaf.numbers import exact, rounded
from plainleaf.phrases import counted
from plainleaf.pricing.overall import overall_value
from plainleaf.pricing.overlap import shared_gaps, shared_joint, shared_leaf_ranges, shared_ranges
from plainleaf.pricing.pairing import outcome_columns, pair_notices, require_pair
from plainleaf.pricing.shared_predictors import Factor, share_predictors
from plainleaf.tree.kept_evidence import Evidence
from plainleaf.tree.leaf_models import ConstantLeaves
from plainleaf.tree.options import Options
from plainleaf.tree.provenance import Factors, Provenance
from plainleaf.tree.regions import Constraint, Region
from plainleaf.tree.splits import Split, Splits
from plainleaf.tree.tree import Tree

MOST_LEAVES = 50_000


class _Place(NamedTuple):
    """How far both trees have been walked, and the rows that get there."""

    frequency_node: int
    severity_node: int
    region: Region


def tariff_tree(frequency: Tree, severity: Tree, target: str | None, power: float) -> Tree:
    require_pair(frequency, severity)
    loss = Options(loss="tweedie", power=power).checked().fitted_loss
    outcomes = outcome_columns(frequency, severity)
    predictors, *factors = share_predictors(frequency, severity, outcomes)
    splits, leaf_pairs = _intersections(predictors, *factors)
    ours, theirs = np.array(leaf_pairs).T
    parts = Factors(
        frequency=frequency.value[ours],
        severity=severity.value[theirs],
        frequency_leaf=frequency.splits.leaf_number[ours],
        severity_leaf=severity.splits.leaf_number[theirs],
        training_weight=float(stats.weight[0]) if (stats := frequency.evidence.stats) else math.nan,
    )
    # Neither tree knows how its rows divide among the other's leaves, so branches have no value.
    value = np.full(len(splits), np.nan)
    value[0] = overall_value(frequency) * overall_value(severity)
    value[splits.leaves] = parts.frequency * parts.severity
    roles = Roles(
        target=_cost_column(severity) if target is None else str(target),
        weights=frequency.roles.weights,
        exposure=frequency.roles.exposure,
        groups=frequency.roles.groups,
    )
    evidence = Evidence(
        ranges=shared_ranges(predictors, factors),
        leaf_ranges=shared_leaf_ranges(splits, factors, leaf_pairs),
        gaps=shared_gaps(factors),
        joint=shared_joint(factors),
        exposure_range=frequency.evidence.exposure_range,
    )
    provenance = Provenance(
        "tariff",
        factors=parts,
        notices=tuple(pair_notices(frequency, severity)),
        remarks=tuple(_remarks(frequency, severity, loss.power)),
    )
    return Tree(predictors, splits, ConstantLeaves(value), roles, loss, evidence, provenance)


def _cost_column(severity: Tree) -> str:
    """A severity that is weighted by claims was fitted to average costs, which are not totals."""
    is_average = severity.roles.weights and not severity.roles.exposure
    return f"total_{severity.roles.target}" if is_average else severity.roles.target


def _intersections(
    predictors: Sequence[Predictor], frequency: Factor, severity: Factor
) -> tuple[Splits, list[tuple[int, int]]]:
    """The tariff's splits, and for each of its leaves, the two leaves' nodes."""
    nodes: list[Split | None] = []
    leaf_pairs, waiting = [], [_Place(0, 0, {})]
    while waiting:
        ours, theirs, region = waiting.pop()
        if not frequency.tree.splits.is_leaf[ours]:
            split = frequency.split(ours)
            children = [(ours + 1, theirs), (int(frequency.tree.splits.right[ours]), theirs)]
        elif not severity.tree.splits.is_leaf[theirs]:
            split = severity.split(theirs)
            children = [(ours, theirs + 1), (ours, int(severity.tree.splits.right[theirs]))]
        else:
            nodes.append(None)
            leaf_pairs.append((ours, theirs))
            _require_readable(len(leaf_pairs))
            continue
        j = split.predictor
        before = region.get(j, Constraint())
        sides = [before.narrowed(split, left, predictors[j]) for left in (True, False)]
        if any(side.only_missing and not side.missing for side in sides):
            # Earlier splits have settled this one.
            taken = 1 if sides[0].only_missing and not sides[0].missing else 0
            waiting.append(_Place(*children[taken], region))
            continue
        if sides[0].only_missing and not math.isnan(split.cut):  # "is missing" goes right
            sides, children = sides[::-1], children[::-1]
        nodes.append(_simplified(split, before, sides))
        waiting += [_Place(*children[k], {**region, j: sides[k]}) for k in (1, 0)]
    return Splits.from_preorder(nodes), leaf_pairs


def _simplified(split: Split, before: Constraint, sides: Sequence[Constraint]) -> Split:
    """The split, without what earlier splits have ruled out. Both sides can be reached."""
    if not before.missing:
        split = replace(split, missing_left=None)
    if not math.isnan(split.cut):
        if sides[1].only_missing and math.isfinite(split.cut):
            return Split(split.predictor, math.inf, missing_left=False)
        return split
    left, right = (side.levels or frozenset() for side in sides)
    arriving = (left | right) - {int(NEW_LEVEL)}
    named = (left | right) & split.levels.keys() or arriving
    return replace(split, levels={code: code in left for code in named})


def _require_readable(leaves: int) -> None:
    if leaves > MOST_LEAVES:
        raise PlainleafError(
            f"The tariff would have over {MOST_LEAVES:,} leaves. Prune the two trees first."
        )


def _remarks(frequency: Tree, severity: Tree, power: float) -> Iterator[str]:
    ours, theirs = (counted(tree.n_leaves, "leaf", "leaves") for tree in (frequency, severity))
    yield (
        f"Each value is a frequency (from a tree of {ours}) times a severity (from a tree of"
        f" {theirs}). A row raises a support alarm if it lies outside the training data of either."
        " Unusual combinations are judged by the frequency's rows."
        f" Scores use the Tweedie deviance of power {exact(power)}."
    )
    if severity.provenance.rows_capped:
        yield (
            f"The severity was fitted with a cap. The {rounded(severity.provenance.cap_excess)}"
            " above the cap is spread back over all prices, which are multiplied by"
            f" {rounded(severity.provenance.cap_load)}."
        )
