"""What each kind of model, and each of its figures, is called by the people who use it."""

from dataclasses import dataclass

from plainleaf.tree.losses import Link
from plainleaf.tree.tree import Tree
from plainleaf.wording.notation import written_name


@dataclass(frozen=True)
class ModelWords:
    """The defaults are those of a plain regression."""

    response: str  # what the values measure, for an axis or a title
    kind: str = "regression"
    value: str = "value"  # one value, in a sentence
    meaning: str = ""  # a sentence on what the values and the predictions are
    total: str = ""  # these four head columns; a total is shown only if it has a name
    weight: str = "weight"
    raw: str = "mean"
    used: str = "value"
    corrects_by: Link | None = None  # set if the values are corrections to an offset

    def written(self, value: str) -> str:
        """A value's text as it is printed: a correction reads `x 1.25` or `+ 3.5`."""
        return self.corrects_by.correction_text(value) if self.corrects_by and value else value


def words_for(tree: Tree) -> ModelWords:
    if tree.roles.offset is not None:
        return _correction_words(tree, tree.roles.offset)
    if tree.roles.exposure is None and not tree.loss.counts_events:
        return ModelWords(tree.roles.target)
    if tree.roles.exposure is not None and not tree.loss.family.allows_zero:
        # Every row has a cost, so the exposure can only be its number of claims.
        return _severity_words(tree.roles.exposure)
    return _rate_words(tree)


def _correction_words(tree: Tree, offset: str) -> ModelWords:
    name, link = written_name(offset), tree.loss.link
    return ModelWords(
        response=f"correction to {offset}",
        kind="correction",
        value="correction",
        meaning=f"Values are corrections to the offset {name}:"
        f" a prediction is {name} {link.correction_text('correction')}.",
        total=tree.loss.sum_name if tree.loss.counts_events else "",
        weight="expected" if tree.loss.counts_events else "weight",
        raw="raw correction",
        used="correction",
        corrects_by=link,
    )


def _severity_words(claims: str) -> ModelWords:
    name = written_name(claims)
    return ModelWords(
        response="cost per claim",
        kind="severity",
        value="cost per claim",
        meaning=f"Values are severities: the cost per claim, with claims counted by {name}."
        f" A prediction is a total, cost per claim x {name}.",
        total="total",
        weight="claims",
        raw="raw severity",
        used="severity",
    )


def _rate_words(tree: Tree) -> ModelWords:
    target, exposure = tree.roles.target, tree.roles.exposure
    kind, plural, raw, used = "rate", "rates", "raw rate", "rate used"
    if tree.loss.counts_events:
        kind, plural = "frequency", "frequencies"
    elif tree.loss.link.is_log:
        kind, plural, raw, used = "pure premium", "pure premiums", "raw premium", "pure premium"
    response, meaning = target, ""
    if exposure is not None:
        response, name = f"{target} per unit of {exposure}", written_name(exposure)
        meaning = (
            f"Values are {plural}: {written_name(target)} per unit of {name}."
            f" A prediction is a total, {kind} x {name}."
        )
    return ModelWords(response, kind, kind, meaning, tree.loss.sum_name, "exposure", raw, used)
