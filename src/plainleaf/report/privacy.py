"""The levels of a predictor that the tree does not use stay out of the page: they may be names."""

import re
from dataclasses import replace

from plainleaf.phrases import in_quotes
from plainleaf.tree.tree import Tree

_QUOTED = re.compile(r"""(?<!\w)(?:'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*")(?!\w)""")


def hidden_predictors(tree: Tree) -> list[int]:
    return [j for j, own in enumerate(tree.predictors) if own.has_levels and j not in tree.used]


def without_unused_levels(tree: Tree) -> Tree:
    """The same tree, with numbers in place of those levels."""
    predictors = list(tree.predictors)
    for j in hidden_predictors(tree):
        numbered = tuple(f"level_{code + 1}" for code in range(len(predictors[j].levels)))
        predictors[j] = replace(predictors[j], levels=numbered)
    larger = tree.min_rule_tree and replace(tree.min_rule_tree, predictors=tuple(predictors))
    return replace(tree, predictors=tuple(predictors), min_rule_tree=larger)


class Censor:
    """Takes those levels out of notices, which were worded before the report was asked for."""

    def __init__(self, tree: Tree) -> None:
        levels = {level for j in hidden_predictors(tree) for level in tree.predictors[j].levels}
        levels -= {predictor.name for predictor in tree.predictors}
        self._quoted = {quote(level) for level in levels for quote in (in_quotes, repr)}

    def __call__(self, text: str) -> str:
        return _QUOTED.sub(lambda found: "(hidden)" if found[0] in self._quoted else found[0], text)
