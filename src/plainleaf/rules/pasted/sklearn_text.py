"""What scikit-learn's export_text prints:

|--- Years <= 4.50
|   |--- value: [5.11]
"""

import math
import re
from collections.abc import Sequence
from dataclasses import replace

from plainleaf.rules.pasted.paths import PastedNode, add_rules
from plainleaf.rules.statements import Bound, Condition, Rule, RuleSet, Value
from plainleaf.rules.tokens import NUMBER, error_on

_LINE = re.compile(r"([|\s]*\|)-+ (.*\S)")
_TEST = re.compile(rf"(.+) (<=|>) +({NUMBER.pattern}|inf)")
_VALUE = re.compile(rf"value: \[({NUMBER.pattern})\]")
_UNNAMED = re.compile("feature_([0-9]{1,4})")
_REFUSALS = {
    "truncated branch": "export_text left out the rest of this branch. Give it a larger max_depth.",
    "class: ": "this is a classification tree. plainleaf reads only trees that predict a number.",
    "value: [": "this leaf has several values. A plainleaf tree predicts one number.",
}
_BETTER = "Give export_text more decimals, or use plainleaf.from_sklearn, which is exact."


def recognises(lines: Sequence[str]) -> bool:
    tests = [found[2] for found in map(_LINE.match, lines) if found]
    return any(
        test.startswith(("value: [", "class: ", "weights: [", "truncated")) for test in tests
    )


def read(lines: Sequence[str], rule_set: RuleSet) -> None:
    path, names = [PastedNode(Rule(1, "", []))], set[str]()
    for line, text in enumerate(lines, start=1):
        if not (found := _LINE.match(text)):
            continue
        depth, content = found[1].count("|"), found[2]
        if depth > len(path):
            raise error_on(line, "this line is indented too far. Is the line above it missing?")
        del path[depth:]
        if value := _VALUE.fullmatch(content):
            path[-1].rule = replace(path[-1].rule, value=Value(float(value[1])))
            continue
        condition = _condition(line, content)
        if any(_same_cut(condition, node.rule.conditions[0]) for node in path[1:]):
            raise error_on(line, f"rounding has made this cut the same as one above it. {_BETTER}")
        names.add(condition.name)
        path.append(PastedNode(Rule(line, text, [condition])))
        path[-2].children.append(path[-1])
    add_rules(path[0], rule_set)
    for rule in rule_set.rules:
        if math.isnan(rule.value.constant):
            raise error_on(rule.line, "no value follows this test. Paste the whole tree.")
    positions = [int(found[1]) for found in map(_UNNAMED.fullmatch, names) if found]
    if names and len(positions) == len(names) and not rule_set.order:
        rule_set.order = [f"feature_{position}" for position in range(max(positions) + 1)]
    rule_set.remarks.append(
        "This tree was read from export_text, in which cuts and values are rounded. A row close to"
        f" a cut, or with a missing value, may go another way than in scikit-learn. {_BETTER}"
    )


def _condition(line: int, content: str) -> Condition:
    found = _TEST.fullmatch(content)
    if not found:
        reasons = (reason for mark, reason in _REFUSALS.items() if mark in content)
        raise error_on(line, next(reasons, "expected a test such as `x <= 4.50`, or a value."))
    name, sign, cut = found.groups()
    if cut == "inf":  # how scikit-learn parts missing values from the rest
        return Condition(name, present=sign == "<=", missing=sign == ">")
    if sign == "<=":
        return Condition(name, upper=Bound(cut, strict=False))
    return Condition(name, lower=Bound(cut, strict=True))


def _same_cut(one: Condition, other: Condition) -> bool:
    first, second = (own.lower or own.upper for own in (one, other))
    return bool(first and second and (one.name, first.text) == (other.name, second.text))
