"""From a pasted tree's nodes to one rule a leaf, each with its whole path from the root."""

import math
from dataclasses import dataclass, field, replace

from plainleaf.errors import PlainleafError
from plainleaf.rules.statements import Condition, LeafLines, Rule, RuleSet

DEEPEST = 2000  # each leaf's rule repeats its path


@dataclass(eq=False)
class PastedNode:
    rule: Rule  # with only the conditions on the way in from its parent
    children: list["PastedNode"] = field(default_factory=list)
    takes_fallback: bool = False  # the text says that it takes what its parent never saw


def add_rules(root: PastedNode, rule_set: RuleSet) -> None:
    waiting, nodes = [(root, list[Condition](), 0)], []
    while waiting:
        node, path, depth = waiting.pop()
        if depth > DEEPEST:
            raise PlainleafError(f"A pasted tree may be at most {DEEPEST:,} levels deep.")
        nodes.append(node)
        path = [*path, *node.rule.conditions]
        waiting += [(child, path, depth + 1) for child in node.children[::-1]]
        if not node.children:
            rule_set.rules.append(replace(node.rule, conditions=path))
    lines: dict[PastedNode, LeafLines] = {}
    for node in nodes[::-1]:
        lines[node] = node.rule.line, node.rule.line
        if node.children:
            lines[node] = lines[node.children[0]][0], lines[node.children[-1]][1]
            rule_set.branches[lines[node]] = node.rule
        if node.takes_fallback:
            rule_set.fallbacks.add(lines[node])


def place_unlisted_levels(nodes: list[PastedNode]) -> None:
    """A printed split lists only the levels that reached it. The others go to its larger side."""
    every: dict[str, dict[str, None]] = {}
    for condition in (own for node in nodes for own in node.rule.conditions):
        every.setdefault(condition.name, {}).update(dict.fromkeys(condition.levels or ()))
    for node in (node for node in nodes if node.children):
        sides = [child.rule.conditions[0] for child in node.children]
        listed = {level for side in sides for level in side.levels or ()}
        unlisted = tuple(level for level in every[sides[0].name] if level not in listed)
        if listed and unlisted and not any(side.negated for side in sides):
            conditions = max(node.children, key=_size).rule.conditions
            levels = (*(conditions[0].levels or ()), *unlisted)
            conditions[0] = conditions[0]._replace(levels=levels, present=True)


def _size(node: PastedNode) -> float:
    figures = node.rule.figures
    if node.takes_fallback:
        return math.inf
    return figures.n if math.isnan(figures.weight) else figures.weight
