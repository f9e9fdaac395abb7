"""The arithmetic from a leaf's own mean to its value: credibility, balance and the cap."""

from plainleaf.numbers import rounded
from plainleaf.phrases import counted
from plainleaf.summary import measures
from plainleaf.tree.tree import Tree
from plainleaf.wording.model_kinds import words_for


def adjustment_sentences(tree: Tree) -> list[str]:
    """A paragraph for each step that moves the leaves' values off their means."""
    provenance, sentences = tree.provenance, []
    if provenance.prior_weight and tree.n_leaves > 1:
        sentences.append(_credibility_sentence(tree))
    if is_balanced(tree):
        sentences.append(_balance_sentence(tree))
    if provenance.rows_capped:
        sentences.append(_cap_sentence(tree))
    return sentences


def is_balanced(tree: Tree) -> bool:
    """Whether the balance moves the values enough to show in six figures."""
    return abs(tree.provenance.balance - 1) > 5e-6


def _figure(number: float) -> str:
    return rounded(float(number), 6)


def _credibility_sentence(tree: Tree) -> str:
    words, overall = words_for(tree), measures.node_stats(tree).mean[0]
    return (
        f"Credibility: a leaf with little data is pulled toward the overall {words.raw},"
        f" {_figure(overall)}. The share that it keeps of its own {words.raw} is {words.weight} /"
        f" ({words.weight} + {rounded(tree.provenance.prior_weight)})."
    )


def _balance_sentence(tree: Tree) -> str:
    stats, balance = measures.node_stats(tree), tree.provenance.balance
    every = f"every {words_for(tree).value} is multiplied by"
    if tree.roles.offset is not None and not tree.loss.counts_events:
        # The statistics are weighted to suit the loss, so they do not hold the plain total.
        return f"Balance: to keep the training total, {every} {_figure(balance)}."
    actual = stats.weight[0] * stats.mean[0]
    total, predicted = _figure(actual), _figure(actual / balance)
    return (
        f"Balance: the leaves would predict {predicted} in all for the training rows, whose total"
        f" is {total}. So {every} {total} / {predicted} = {_figure(balance)}."
    )


def _cap_sentence(tree: Tree) -> str:
    provenance = tree.provenance
    assert provenance.options and provenance.options.cap is not None
    words = (
        f"Cap: {counted(provenance.rows_capped, 'row')} above {_figure(provenance.options.cap)}"
        f" counted as that much, which took {_figure(provenance.cap_excess)} off the total."
    )
    if provenance.cap_load == 1:
        return words
    kept = provenance.cap_excess / (provenance.cap_load - 1)
    return (
        f"{words} To put it back, every {words_for(tree).value} is multiplied by"
        f" ({_figure(kept)} + {_figure(provenance.cap_excess)}) / {_figure(kept)} ="
        f" {_figure(provenance.cap_load)}. The other figures are of the capped amounts."
    )


def value_steps(tree: Tree, node: int) -> list[str]:
    """One line for each step from a leaf's own mean to its value; none if they are the same."""
    provenance, words, mean = tree.provenance, words_for(tree), measures.node_stats(tree).mean
    if factors := provenance.factors:
        leaf = tree.splits.leaf_number[node] - 1
        product = f"{_figure(factors.frequency[leaf])} x {_figure(factors.severity[leaf])}"
        return [f"Frequency x cost per claim: {product} = {_figure(tree.value[node])}"]
    steps, value = [], measures.values_before_balance(tree)[node]
    if provenance.prior_weight and node > 0:
        own = measures.credibilities(tree)[node]
        steps.append(
            f"Credibility blends this leaf's {words.raw} with the overall one:"
            f" {_figure(own)} x {_figure(mean[node])} + {_figure(1 - own)} x {_figure(mean[0])}"
            f" = {_figure(measures.credible_values(tree)[node])}"
        )
    if measures.is_held(tree)[node]:
        steps.append(f"The value is held at {_figure(value)}, to keep the monotone rule.")
    reasons = {
        "Balance keeps the training total": provenance.balance if is_balanced(tree) else 1,
        "The amount above the cap is spread back": provenance.cap_load,
    }
    for reason, factor in reasons.items():
        if factor != 1:
            product = f"{_figure(value)} x {_figure(factor)}"
            value *= factor
            steps.append(f"{reason}: {product} = {_figure(value)}")
    return steps
