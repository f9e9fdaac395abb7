"""One list of predictors for two trees, and each tree restated in its terms."""

import math
from dataclasses import dataclass, replace

from plainleaf.data.encoding import encode
from plainleaf.data.predictors import NEW_LEVEL, Kind, Predictor, Spelling
from plainleaf.errors import PlainleafError
from plainleaf.tree.splits import Split
from plainleaf.tree.tree import Tree

KIND_WORDS = {
    Kind.NUMERIC: "numbers",
    Kind.BOOLEAN: "true or false",
    Kind.DATE: "dates",
    Kind.DATETIME: "dates with times",
    Kind.ORDERED: "categories",
    Kind.CATEGORICAL: "categories",
}


@dataclass(frozen=True, eq=False)
class Factor:
    """One of two trees, such as a frequency or a severity, among the predictors they share."""

    tree: Tree
    position: dict[int, int]  # of each of its own predictors that the tariff keeps
    own_codes: dict[int, list[float]]  # by own predictor: how it encodes each of the shared levels

    def split(self, node: int) -> Split:
        """The node's test, sending every row where the tree itself would."""
        own = self.tree.splits.at(node)
        levels = {code: left for code, left in own.levels.items() if code == NEW_LEVEL}
        for code, own_code in enumerate(self.own_codes.get(own.predictor, ())):
            if math.isnan(own_code):  # such as NA, to a tree whose levels are all numbers
                levels[code] = bool(self.tree.splits.missing_left[node])
            elif own_code in own.levels:
                levels[code] = own.levels[int(own_code)]
        return replace(own, predictor=self.position[own.predictor], levels=levels)


def share_predictors(
    frequency: Tree, severity: Tree, left_out: set[str]
) -> tuple[tuple[Predictor, ...], Factor, Factor]:
    """The frequency's predictors, then those that only the severity has."""
    ours, theirs = (
        {own.name: j for j, own in enumerate(tree.predictors) if own.name not in left_out}
        for tree in (frequency, severity)
    )
    shared = []
    for name in ours | theirs:
        first = frequency.predictors[ours[name]] if name in ours else None
        second = severity.predictors[theirs[name]] if name in theirs else None
        if (
            first
            and second
            and (KIND_WORDS[first.kind] != KIND_WORDS[second.kind] or second.was_empty)
        ):
            # A tree that does not split on the column can do without its own reading of it.
            if theirs[name] not in severity.used and not first.was_empty:
                second = None
                del theirs[name]
            elif ours[name] not in frequency.used:
                first = None
                del ours[name]
        shared.append(_merged([own for own in (first, second) if own]))
    predictors = tuple(shared)
    return predictors, _factor(frequency, ours, predictors), _factor(severity, theirs, predictors)


def _merged(versions: list[Predictor]) -> Predictor:
    first, second = versions[0], versions[-1]
    if KIND_WORDS[first.kind] != KIND_WORDS[second.kind]:
        raise PlainleafError(
            f"The frequency reads {first.name!r} as {KIND_WORDS[first.kind]}, but the severity"
            f" reads it as {KIND_WORDS[second.kind]}. Fit both with the column stored alike, and"
            " with the same `categorical` (--categorical)."
        )
    levels = tuple(dict.fromkeys(first.levels + second.levels))
    kind = first.kind
    if first.has_levels and (kind is Kind.CATEGORICAL or levels != first.levels):
        kind, levels = Kind.CATEGORICAL, tuple(sorted(levels))
    return replace(first, kind=kind, levels=levels, spelling=_spelling(first, second))


def _spelling(first: Predictor, second: Predictor) -> Spelling:
    """Policies to be priced will be written as the frequency's were, so it has the first say."""
    ours, theirs = first.spelling, second.spelling
    marks = tuple(dict.fromkeys(ours.missing + theirs.missing))
    percents = {ours.percent, theirs.percent} - {None}
    if len(percents) > 1 or set(marks) & {*first.levels, *second.levels}:
        raise PlainleafError(
            f"The frequency and the severity read the text of {first.name!r} differently. Fit both"
            " with the same `percent` and `missing` options."
        )
    stated = {name: value for name, value in vars(ours).items() if value is not None}
    return replace(replace(theirs, **stated), missing=marks)


def _factor(tree: Tree, kept: dict[str, int], predictors: tuple[Predictor, ...]) -> Factor:
    position, own_codes = {}, {}
    for shared_position, shared in enumerate(predictors):
        if (j := kept.get(shared.name)) is None:
            continue
        position[j] = shared_position
        if shared.levels:  # the tree matches the other's levels as it would match new data
            codes = encode({shared.name: list(shared.levels)}, [tree.predictors[j]])
            own_codes[j] = codes[:, 0].tolist()
    return Factor(tree, position, own_codes)
