"""What a model would predict without any of its splits."""

from plainleaf.tree.tree import Tree


def overall_value(tree: Tree) -> float:
    """The training mean, with any capped excess spread back. NaN if it is not known."""
    stats = tree.evidence.stats
    if stats is None or not stats.n[0] > 0:
        return float(tree.value[0])
    return float(stats.mean[0]) * tree.provenance.cap_load
