"""What R prints for an rpart object, and the like form of the tree package:

1) root 263 207.15370 5.927222
  2) Years< 4.5 90  42.35317 5.106790 *
"""

import re
from collections.abc import Sequence

from plainleaf.errors import PlainleafError
from plainleaf.rules.pasted.paths import PastedNode, add_rules, place_unlisted_levels
from plainleaf.rules.statements import Bound, Condition, Figures, Rule, RuleSet, Value
from plainleaf.rules.tokens import NUMBER, error_on

_NODE = re.compile(r"(?:#+>?)?\s*([0-9]{1,10})\) (.*)")  # knitr starts each line with ##
# A term such as I(x > 80) may have signs of its own, inside its brackets.
_TEST = re.compile(r"((?:\([^()]*\)|[^(])+?|.+?)(< |>=| < | > |=|: )(.+)")
_LEVEL = re.compile(r"[(\[][^,]*,[^,]*[)\]](?=,|$)|[^,]+")  # cut() names levels such as (20,40]
_ADDS_UP_WITHIN = 0.01  # of a node's deviance, which R may print to only 3 or 4 figures


def recognises(lines: Sequence[str]) -> bool:
    return any((found := _NODE.match(line)) and found[2].startswith("root ") for line in lines)


def read(lines: Sequence[str], rule_set: RuleSet) -> None:
    if any("(yprob)" in line for line in lines):
        raise PlainleafError(
            "This is a classification tree. plainleaf reads only trees that predict a number."
        )
    nodes: dict[int, PastedNode] = {}
    starred = set()
    for line, text in enumerate(lines, start=1):
        if not (found := _NODE.match(text)):
            continue
        number, rest = int(found[1]), found[2].rstrip()
        if number in nodes:
            raise error_on(line, f"node {number} appears twice. Paste one tree at a time.")
        if number != 1 and number // 2 not in nodes:
            raise error_on(line, f"the line of this node's parent, node {number // 2}, is missing.")
        nodes[number] = PastedNode(_node_rule(line, text, number, rest.removesuffix("*")))
        if number != 1:
            nodes[number // 2].children.append(nodes[number])
        if rest.endswith("*"):
            starred.add(number)
    for number, node in nodes.items():
        # Stars may have been left out in retyping, but then none has one.
        is_cut_off = starred and not node.children and number not in starred
        if is_cut_off or len(node.children) == 1:
            problem = f"node {number} is not a leaf, so nodes {2 * number} and {2 * number + 1}"
            raise error_on(node.rule.line, f"{problem} should follow. Paste the whole tree.")
    place_unlisted_levels(list(nodes.values()))
    add_rules(nodes[1], rule_set)
    rule_set.remarks.append(
        "This tree was read from R's printout, in which cuts and values are rounded. Nodes are"
        " numbered afresh, with smaller values on the left; each leaf's label is its number in R."
        " R does not print its surrogate splits, so a missing value may go another way than in R."
    )
    is_plain = rule_set.loss.is_squared and "weights" not in rule_set.roles
    if is_plain and not all(map(_adds_up_as_rss, nodes.values())):
        rule_set.notices.append(
            "The deviances in this printout do not add up as plain sums of squares do. If the tree"
            " is a Poisson tree, add the line `loss: poisson`, and `exposure: NAME` if it has one."
            " If it has weights, add `weights: NAME`."
        )


def _node_rule(line: int, text: str, number: int, rest: str) -> Rule:
    test, *numerals = rest.rsplit(maxsplit=3)
    if len(numerals) < 3 or not numerals[0].isdecimal() or not all(map(NUMBER.fullmatch, numerals)):
        raise error_on(line, "expected a split and three numbers: n, the deviance and the value.")
    n, deviance, value = map(float, numerals)
    conditions = [] if number == 1 else [_condition(line, test.strip())]
    figures = Figures(n=n, deviance=deviance)
    return Rule(line, text, conditions, Value(value), figures=figures, label=f"R node {number}")


def _condition(line: int, test: str) -> Condition:
    found = _TEST.fullmatch(test)
    if not found:
        raise error_on(line, "expected a split such as `x< 4.5`, `x>=4.5` or `g=a,b`.")
    name, sign, rest = (part.strip() for part in found.groups())
    if sign in ("=", ":"):
        return Condition(name, levels=tuple(_LEVEL.findall(rest)))
    # The tree package prints `>`, but like rpart it sends the cut itself with the larger values.
    if sign == "<":
        return Condition(name, upper=Bound(rest, strict=True))
    return Condition(name, lower=Bound(rest, strict=False))


def _adds_up_as_rss(node: PastedNode) -> bool:
    if not node.children:
        return True
    own, (left, right) = node.rule.figures, (child.rule for child in node.children)
    if left.figures.n + right.figures.n != own.n or not own.n:  # rpart kept some rows back here
        return True
    gap = left.value.constant - right.value.constant
    between = left.figures.n * right.figures.n / own.n * gap * gap
    total = left.figures.deviance + right.figures.deviance + between
    return abs(total - own.deviance) <= _ADDS_UP_WITHIN * own.deviance
