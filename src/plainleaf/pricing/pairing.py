"""Whether two models are a frequency and a severity whose product is a pure premium."""

from collections.abc import Iterator

import numpy as np

from plainleaf.errors import PlainleafError
from plainleaf.numbers import percent
from plainleaf.tree.tree import Tree


def require_pair(frequency: Tree, severity: Tree) -> None:
    fault = next(_faults(frequency, severity), None)
    if fault:
        raise PlainleafError(fault)


def pair_notices(frequency: Tree, severity: Tree) -> Iterator[str]:
    """What makes the product doubtful, though it may be meant."""
    claims, divisor = frequency.roles.target, severity.roles.exposure
    if divisor is not None and divisor != claims:
        yield (
            f"The severity is a cost per unit of {divisor!r}, but the frequency predicts"
            f" {claims!r}. The tariff is right only if both columns count claims."
        )
    ours, theirs = frequency.evidence.stats, severity.evidence.stats
    if divisor is not None and not severity.roles.weights and ours and theirs:
        count, costed = _claims(frequency), theirs.weight[0]
        if 0.5 * count < costed < 0.99 * count:
            yield (
                f"The frequency counted {count:,.0f} claims, but the severity only {costed:,.0f}."
                " If claims with no cost were left out of the severity, leave them out of the"
                f" frequency's count too, or prices will be {percent(count / costed - 1)} too high."
            )
    if divisor is None and not severity.roles.weights and ours and theirs:
        count, rows = _claims(frequency), theirs.n[0]
        if abs(count - rows) > 0.5:
            yield (
                f"The severity was fitted on {rows:,.0f} rows, and each is taken as one claim; the"
                f" frequency had {count:,.0f} claims. If a row can hold the cost of several claims,"
                f" fit the severity again with exposure={claims!r} (--exposure)."
            )


def _claims(frequency: Tree) -> float:
    assert frequency.evidence.stats
    return float(frequency.evidence.stats.weight[0] * frequency.evidence.stats.mean[0])


def _faults(frequency: Tree, severity: Tree) -> Iterator[str]:
    if severity.loss.counts_events and not frequency.loss.counts_events:
        yield "The models are the wrong way round: give the frequency first, then the severity."
    for role, tree in (("frequency", frequency), ("severity", severity)):
        yield from _faults_of_one(role, tree)
    is_stated = frequency.provenance.origin != "fitted" and frequency.loss.is_squared
    if not (frequency.loss.counts_events or is_stated):
        yield (
            f"The frequency must count claims, but it was fitted with {frequency.loss.family.word}"
            ' loss. Fit it to the number of claims with loss="poisson" (--loss poisson).'
        )
    if severity.loss.counts_events:
        yield (
            "The severity must be the cost of a claim, but it is a Poisson model of counts. Fit it"
            ' to the cost with loss="gamma" (--loss gamma).'
        )
    if severity.roles.exposure and severity.roles.exposure == frequency.roles.exposure:
        yield (
            f"The severity must be a cost per claim, but it is a cost per unit of"
            f" {severity.roles.exposure!r}, the frequency's exposure. Fit it with the number of"
            f" claims as its exposure: exposure={frequency.roles.target!r} (--exposure)."
        )
    outcomes = outcome_columns(frequency, severity)
    for role, tree in (("frequency", frequency), ("severity", severity)):
        for name in sorted(outcomes & {tree.predictors[j].name for j in tree.used}):
            yield (
                f"The {role} splits on {name!r}, which is not known until the claims are in, so it"
                " cannot set a price. Fit it again without that column (exclude=, or --exclude)."
            )


def outcome_columns(frequency: Tree, severity: Tree) -> set[str]:
    """The columns that hold claims or their cost. A typed tree's target has no real name."""
    measured = (tree for tree in (frequency, severity) if tree.evidence.stats)
    return {tree.roles.target for tree in measured} | set(filter(None, [severity.roles.exposure]))


def _faults_of_one(role: str, tree: Tree) -> Iterator[str]:
    if tree.provenance.factors:
        yield f"The {role} is already a tariff. Give the two models that it was made from."
    if tree.leaf_model.is_linear:
        yield (
            f'The {role} has leaves="linear", but a tariff has one price in each leaf. Fit it with'
            " constant leaves."
        )
    if tree.roles.offset:
        yield (
            f"The {role} was fitted with the offset {tree.roles.offset!r}, so its values are"
            " corrections to another model, not prices. Fit it without an offset."
        )
    values = tree.value[tree.splits.leaves]
    if not (values >= 0).all():
        leaf = int(np.argmin(values >= 0))
        found = "no value" if np.isnan(values[leaf]) else "a negative value"
        yield f"Leaf {leaf + 1} of the {role} has {found}, so it cannot give a price."
