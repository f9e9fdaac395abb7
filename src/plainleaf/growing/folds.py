"""Which rows each fold's tree is grown on, and which it is tested on."""

from dataclasses import dataclass, replace

import numpy as np

from plainleaf.arrays import Bools, Floats, Ints
from plainleaf.data.dataset import Dataset
from plainleaf.errors import PlainleafError
from plainleaf.growing.related import evident_groups
from plainleaf.growing.shuffling import shuffled_ranks
from plainleaf.tree.options import Options


@dataclass(frozen=True, eq=False)
class Fold:
    rows: int  # in the data set
    test: Ints  # ascending
    only: Bools | None = None  # the rows to grow on, unless that is all the others

    @property
    def train(self) -> Bools:
        if self.only is not None:
            return self.only
        others = np.ones(self.rows, bool)
        others[self.test] = False
        return others


@dataclass(frozen=True, eq=False)
class FoldPlan:
    folds: tuple[Fold, ...]
    groups: Ints | None = None  # by row, if some rows are not independent of others
    remark: str | None = None  # for the user, if the folds are not the plain kind

    @staticmethod
    def labelled(fold_of_row: Ints) -> "FoldPlan":
        """One fold for each label. Labels count from 0, without gaps."""
        labels = fold_of_row.astype(np.min_scalar_type(fold_of_row.max()))  # these sort faster
        tests = np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels))[:-1])
        return FoldPlan(tuple(Fold(len(labels), test) for test in tests))

    def reordered(self, order: Ints) -> "FoldPlan":
        """The same plan for `data.take(order)`, where `order` holds every row once."""
        place = np.argsort(order)
        folds = tuple(
            Fold(own.rows, np.sort(place[own.test]), None if own.only is None else own.only[order])
            for own in self.folds
        )
        return FoldPlan(folds, None if self.groups is None else self.groups[order], self.remark)


def plan_folds(data: Dataset, options: Options) -> FoldPlan:
    """With fewer rows, groups or times than folds, each of them is a fold."""
    if data.time is not None:
        return _forward_folds(data.time, data.roles.forward_by, options.folds)
    ranks = shuffled_ranks(data, options.seed)
    if data.groups is not None:
        plan = folds_of_groups(data.groups, ranks, options.folds)
        count = len(np.unique(data.groups))
        remark = f"Cross-validation kept the {count:,} groups in {data.roles.groups!r} whole."
        return replace(plan, remark=remark)
    if options.find_groups and (found := evident_groups(data, ranks)):
        remark = (
            f"{found.reason} Such rows are not independent, so cross-validation kept them in one"
            " fold. To name the groups yourself, use groups= (--groups). If every row is"
            " independent, use find_groups=False (--no-find-groups)."
        )
        return replace(folds_of_groups(found.groups, ranks, options.folds), remark=remark)
    return FoldPlan.labelled(ranks % min(options.folds, len(data)))


def related_rows(data: Dataset, options: Options | None = None) -> Ints | None:
    """A group number for each row: the user's groups, or else copies and evident clusters."""
    options = options or Options()
    if data.groups is not None or not options.find_groups:
        return data.groups
    found = evident_groups(data, shuffled_ranks(data, options.seed))
    return found.groups if found else None


def folds_of_groups(groups: Ints, ranks: Ints, folds: int) -> FoldPlan:
    """Deal whole groups, in the order in which they first come up among the shuffled rows."""
    _, group_of_row = np.unique(groups, return_inverse=True)
    first = np.full(group_of_row.max() + 1, len(ranks))
    if len(first) < 2:
        raise PlainleafError("Every row is in the same group. Cross-validation needs two or more.")
    np.minimum.at(first, group_of_row, ranks)
    fold_of_group = np.argsort(np.argsort(first)) % folds
    return replace(FoldPlan.labelled(fold_of_group[group_of_row]), groups=groups)


def _forward_folds(time: Floats, name: str | None, folds: int) -> FoldPlan:
    """Cut time into periods of about equal rows. Each but the first is a fold."""
    starts = np.unique(time)
    if len(starts) < 2:
        raise PlainleafError(f"forward_by needs two or more different values of {name!r}.")
    if len(starts) > folds + 1:
        shares = np.arange(folds + 1) / (folds + 1)
        starts = np.unique(np.quantile(time, shares, method="higher"))
        starts = starts if len(starts) > 1 else np.unique(time)[:2]
    period = np.searchsorted(starts, time, side="right") - 1
    tests = [np.flatnonzero(period == own) for own in range(1, len(starts))]
    return FoldPlan(
        tuple(Fold(len(time), test, period < own) for own, test in enumerate(tests, 1)),
        remark=(
            f"Cross-validation cut the rows into {len(starts)} periods by {name!r}, and predicted"
            " each period after the first from earlier rows only."
        ),
    )
