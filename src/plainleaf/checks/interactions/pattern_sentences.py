"""A tree's patterns for one pair of predictors, in a few short sentences."""

import math

from plainleaf.checks.interactions.patterns import Difference, Pattern
from plainleaf.checks.interactions.tree_pairs import TreePair
from plainleaf.numbers import rounded
from plainleaf.tree.regions import Region, region_of
from plainleaf.tree.tree import Tree
from plainleaf.wording.conditions import cut_text, level_set, rule_text, side_text
from plainleaf.wording.notation import written_name

_LONGEST = 200  # characters in a sentence
_LONGEST_IN_ALL = 260


def pair_sentences(tree: Tree, pair: TreePair) -> list[str]:
    """Only the first spells out the path to its branches. The rest point to nodes by number."""
    a, b = (written_name(tree.predictors[j].name) for j in (pair.a, pair.b))
    if not pair.patterns:
        return [f"{a} and {b} are cut at the same places throughout, but by different amounts"]
    first, *rest = pair.patterns
    sentences = [_with_path(tree, first)]
    if len(sentences[0]) > _LONGEST:
        sentences = [_by_nodes(tree, first)]
    for sentence in (_by_nodes(tree, pattern) for pattern in rest):
        if len(sentence) + sum(map(len, sentences)) > _LONGEST_IN_ALL:
            break
        sentences.append(sentence)
    if pair.has_more or len(sentences) < len(pair.patterns):
        sentences.append("There are more differences further down")
    return sentences


def _with_path(tree: Tree, pattern: Pattern) -> str:
    shared = _region(tree, pattern.fork)
    here, there = (
        {j: own for j, own in _region(tree, node).items() if own != shared.get(j)}
        for node in (pattern.node, pattern.other)
    )
    places = (f"where {rule_text(own, tree.predictors, brief=True)}" for own in (here, there))
    sentence = _contrast(tree, pattern, *places)
    # A condition that both branches narrow is already part of what is said of each.
    shared = {j: own for j, own in shared.items() if j not in here or j not in there}
    if not shared:
        return sentence
    return f"Among rows with {rule_text(shared, tree.predictors, brief=True)}: {sentence}"


def _by_nodes(tree: Tree, pattern: Pattern) -> str:
    """Each branch by its side of the fork, and its node's number in the printed tree."""
    fork, nodes = tree.splits.at(pattern.fork), (pattern.node, pattern.other)
    sides = (side_text(fork, n < tree.splits.right[pattern.fork], tree.predictors) for n in nodes)
    places = (f"at node {n + 1} (where {side})" for n, side in zip(nodes, sides, strict=True))
    sentence = _contrast(tree, pattern, *places)
    if len(sentence) <= _LONGEST:
        return sentence
    name = written_name(tree.predictors[tree.splits.predictor[pattern.node]].name)
    return f"{name} is treated differently at nodes {pattern.node + 1} and {pattern.other + 1}"


def _region(tree: Tree, node: int) -> Region:
    return region_of(tree.splits, tree.predictors, node)


def _contrast(tree: Tree, pattern: Pattern, here: str, there: str) -> str:
    split = tree.splits.at(pattern.node)
    name = written_name(tree.predictors[split.predictor].name)
    first, second = f"{name} is {_split_text(tree, pattern.node)}", "not"
    if pattern.difference is Difference.USE:
        is_again = split.predictor in _region(tree, pattern.other)
        first = f"{name} is used again" if is_again else f"{name} is used"
    elif pattern.difference is Difference.CUT:
        second = _split_text(tree, pattern.other)
        second = second.removeprefix("cut " if math.isfinite(split.cut) else "split ")
    elif pattern.steps:
        left, right = (side_text(split, side, tree.predictors) for side in (True, False))
        ends = [tree.splits.end[node] - node == 3 for node in (pattern.node, pattern.other)]
        what = "correction" if tree.roles.offset else "prediction"
        what = f"the {what}" if all(ends) else f"the mean {what}"
        one, other = (_step_text(step, tree.loss.link.is_log) for step in pattern.steps)
        first = f"{name} has the same cut and a different step: from {left} to {right}, {what}"
        first, second = f"{first} changes by {one}", f"by {other}"
    comma = "," if " and " in here else ""
    return f"{first} {here}{comma} and {second} {there}"


def _step_text(step: float, is_log: bool) -> str:
    """A difference with its sign; on the log scale, the factor that it stands for."""
    if is_log:
        return f"a factor of {rounded(math.exp(step))}"
    return f"+{rounded(step)}" if step > 0 else rounded(step)


def _split_text(tree: Tree, node: int) -> str:
    split = tree.splits.at(node)
    predictor = tree.predictors[split.predictor]
    if math.isfinite(split.cut):
        return f"cut at {cut_text(predictor, split.cut).text}"
    named = {code: goes_left for code, goes_left in split.levels.items() if code >= 0}
    sides = [[code for code in named if named[code] == left] for left in (True, False)]
    sets = [level_set(predictor, side, brief=True) for side in sides if side]
    if len(set(split.levels.values())) < 2:
        return "split by whether it is missing"
    return f"split into {sets[0]} | {sets[1] if len(sets) > 1 else 'the rest'}"
