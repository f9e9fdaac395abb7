"""What a tree keeps about its training rows, so that later checks need only the saved file."""

from dataclasses import dataclass

import numpy as np

from plainleaf.arrays import Floats, Indices, Ints
from plainleaf.data.dataset import Dataset
from plainleaf.evidence.dispersion import measure_dispersion, weighted_by_totals
from plainleaf.evidence.intervals import measure_intervals
from plainleaf.evidence.joint import joint_columns, may_be_wide, measure_joint
from plainleaf.evidence.sampling import in_own_order, sample_of
from plainleaf.evidence.wild_values import wild_value_notices
from plainleaf.growing.fitted import Progress
from plainleaf.growing.fitting import fit_tree
from plainleaf.growing.folds import FoldPlan
from plainleaf.growing.requirements import check_fit
from plainleaf.regression.design import measure_moments
from plainleaf.regression.line_fit import NoLine, line_columns, line_from
from plainleaf.regression.reliance import with_limits
from plainleaf.threads import meanwhile, thread_count
from plainleaf.tree.corrections import as_corrections
from plainleaf.tree.gaps import Gaps, measure_gaps
from plainleaf.tree.kept_evidence import Joint
from plainleaf.tree.line import Line
from plainleaf.tree.losses import Loss
from plainleaf.tree.options import Options
from plainleaf.tree.ranges import Ranges, measure_leaf_ranges, measure_ranges
from plainleaf.tree.splits import Splits
from plainleaf.tree.tree import Tree


@dataclass(frozen=True, eq=False)
class Survey:
    """The evidence that is about the data as a whole."""

    ranges: Ranges
    gaps: Gaps | None
    line: Line | NoLine
    joint: Joint | None


def fit_with_evidence(
    data: Dataset,
    options: Options,
    plan: FoldPlan | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Tree:
    """`data` is the rows as given: neither capped, nor restated for an offset."""
    check_fit(data, options)
    loss, cores = options.fitted_loss, thread_count(data.x.size, threads)
    rows = as_corrections(data, loss)
    if cores == 1 or may_be_wide(data):
        fitted, found = fit_tree(rows, options, plan, threads, progress), None
    else:
        # The survey fills the moments in which growth has work for only one thread.
        with meanwhile(lambda: survey(rows, loss, None, cores // 2)) as surveyed:
            fitted, found = fit_tree(rows, options, plan, threads, progress), surveyed()
    return with_evidence(
        fitted.tree, data, fitted.leaf_of_row, fitted.held_out, threads, found, fitted.groups
    )


def with_evidence(
    tree: Tree,
    data: Dataset,
    leaf_of_row: Indices,
    held_out: Floats | None = None,
    threads: int | None = None,
    found: Survey | None = None,
    groups: Ints | None = None,
) -> Tree:
    """`data` is the rows as given, and `held_out` their cross-validated values, if any."""
    rows = as_corrections(data, tree.loss)
    found = found or survey(rows, tree.loss, tree.splits, threads)
    intervals = by_weight = dispersion = exposure_range = None
    if held_out is not None:
        intervals, by_weight = measure_intervals(tree, data, leaf_of_row, held_out)
    is_capped = tree.provenance.rows_capped > 0
    if data.roles.weights or data.offset is not None or groups is not None or is_capped:
        by_totals = weighted_by_totals(rows, tree.loss)
        dispersion = measure_dispersion(tree, by_totals, leaf_of_row, groups)
    if data.exposure is not None:
        exposure_range = float(data.exposure.min()), float(data.exposure.max())
    line = found.line
    if isinstance(line, NoLine):
        tree = tree.with_provenance(remarks=(*tree.provenance.remarks, line.value))
    notices = (*tree.provenance.notices, *wild_value_notices(data, found.gaps))
    return tree.with_provenance(notices=notices).with_evidence(
        ranges=found.ranges,
        gaps=found.gaps,
        exposure_range=exposure_range,
        leaf_ranges=measure_leaf_ranges(tree.splits, data, leaf_of_row, threads),
        leaf_rss=_leaf_rss(tree, data, leaf_of_row),
        dispersion=dispersion,
        line=line if isinstance(line, Line) else None,
        joint=found.joint,
        intervals=intervals,
        intervals_by_weight=by_weight,
    )


@np.errstate(all="ignore")  # whatever overflows is found not to be finite, and left out
def survey(data: Dataset, loss: Loss, splits: Splits | None, threads: int | None = None) -> Survey:
    """The line and the joint check come from one Gram matrix. Only wide data needs `splits`."""
    ranges, data = measure_ranges(data, threads), in_own_order(data)
    gaps = measure_gaps(data, ranges)
    in_line, in_joint = line_columns(data, ranges), joint_columns(splits, data, ranges)
    moments = measure_moments(data, ranges, in_joint if in_line is None else in_line, threads)
    line = NoLine.TOO_WIDE if in_line is None else line_from(moments, loss)
    if isinstance(line, Line):
        line = with_limits(line, moments)
    if len(in_joint) < 2:  # one number has no combinations
        return Survey(ranges, gaps, line, None)
    sample = sample_of(data.x, in_joint, threads)
    return Survey(ranges, gaps, line, measure_joint(moments, in_joint, sample))


def _leaf_rss(tree: Tree, data: Dataset, leaf_of_row: Indices) -> Floats | None:
    if tree.loss.is_squared and not tree.leaf_model.is_linear:
        return None
    values = tree.values_at(data.x, leaf_of_row)
    if data.offset is not None:
        values = tree.loss.link.corrected(data.offset, values)
        values = values if data.exposure is None else values / data.exposure
    squares = np.square(data.y - values) * data.weight_or_ones
    if data.exposure is not None:
        squares *= data.exposure  # in the target's units, not the rate's
    return np.bincount(leaf_of_row, squares, len(tree.splits))[tree.splits.leaves].astype(float)
