"""Two trees in the same terms, so that their splits and regions can be set side by side."""

from dataclasses import dataclass, replace

from plainleaf.data.predictors import Predictor, Spelling
from plainleaf.pricing.shared_predictors import KIND_WORDS, Factor, share_predictors
from plainleaf.tree.regions import Constraint, Region, child_region
from plainleaf.tree.tree import Tree


@dataclass(frozen=True, eq=False)
class Pair:
    predictors: tuple[Predictor, ...]
    old: Factor
    new: Factor

    @staticmethod
    def of(old: Tree, new: Tree) -> "Pair":
        kinds = {own.name: KIND_WORDS[own.kind] for own in new.predictors}

        def apart_if_unlike(own: Predictor) -> Predictor:
            kind = KIND_WORDS[own.kind]
            is_alike = kinds.get(own.name, kind) == kind
            return own if is_alike else replace(own, name=f"{own.name} (as {kind})")

        old = replace(old, predictors=tuple(map(apart_if_unlike, old.predictors)))
        return Pair(*share_predictors(_unspelled(old), _unspelled(new), set()))

    def regions(self, side: Factor) -> list[Region]:
        """By node of one of the two trees."""
        splits = side.tree.splits
        regions: list[Region] = [{} for _ in range(len(splits))]
        for node in splits.branches.tolist():
            split = side.split(node)
            for child, left in ((node + 1, True), (splits.right[node], False)):
                regions[child] = child_region(regions[node], split, left, self.predictors)
        return regions


def _unspelled(tree: Tree) -> Tree:
    """How each tree reads the text of a file has no bearing on its regions."""
    return replace(tree, predictors=tuple(replace(p, spelling=Spelling()) for p in tree.predictors))


def is_met(constraint: Constraint) -> bool:
    """Whether it admits a value that training could have had."""
    if constraint.missing and not constraint.missing_by_fallback:
        return True
    if constraint.levels is None:
        return constraint.low < constraint.high
    return any(code >= 0 for code in constraint.levels)


def overlap(one: Region, other: Region) -> bool:
    return all(is_met(_both(one[j], other[j])) for j in one.keys() & other.keys())


def _both(one: Constraint, other: Constraint) -> Constraint:
    return Constraint(
        max(one.low, other.low),
        min(one.high, other.high),
        None if one.levels is None or other.levels is None else one.levels & other.levels,
        one.missing and other.missing,
        one.missing_by_fallback or other.missing_by_fallback,
    )
