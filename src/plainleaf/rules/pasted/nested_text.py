"""Nested if/else, as in Python, R, C or pseudocode, and outlines that only indent:

if x < 3:              x < 3 -> 5
    return 5           x >= 3
elif z <= 1:             z <= 1 -> 6
    return 6             z > 1 -> 7
else:
    return 7
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from plainleaf.rules.condition_grammar import read_conditions
from plainleaf.rules.leaf_grammar import LABEL, read_leaf
from plainleaf.rules.pasted.paths import PastedNode, add_rules
from plainleaf.rules.statements import Bound, Condition, Rule, RuleSet
from plainleaf.rules.tokens import END, Tokens, error_on
from plainleaf.wording.notation import BARE_NAME

_INDENT = re.compile(r"(?:[\s│├└─•]|[|*+-]+(?=[\s|]))*")  # with bullets and drawn branches
_IF = re.compile(r"\s*if\b", re.IGNORECASE)
_RETURN = re.compile(r"\breturn\b")
_ELSE = re.compile(r"(?:^|[\s};])(?:else|elif|elseif|otherwise)\b(?!\s*[<>=!])", re.IGNORECASE)
_SKIPPED = re.compile(r"\s*(?:#|//|```|def \w+\(|(?:[\w.]+\s*(?:<-|=)\s*)?function\b[\w\s]*\(|$)")
_ARROW = re.compile(r"[-=]>|[→⇒]|\bthen\s+\S", re.IGNORECASE)
_QUOTED = re.compile(r'"(?:[^"\\]|\\.)*+"|#.*')
_FIELD = re.compile(r"""\b\w+(?:\[("[^"]*"|'[^']*')\]|\$(?=\w))""")  # row["x"], or row$x
_R_SET = re.compile(r"""%in%\s*c\(((?:"[^"]*"|'[^']*'|[^()"'])*+)\)""")
_ELSE_WORDS = ("else", "otherwise")
_ELSE_IF_WORDS = ("elif", "elseif")
_LEAF_WORDS = ("return", "predict", "prediction")
_PUNCTUATION = (":", "{", "}", ";", ",", "->", "end", "endif", "fi")


def recognises(lines: Sequence[str]) -> bool:
    texts = [_QUOTED.sub('""', line) for line in lines if not _SKIPPED.match(line)]
    tests = [text.rstrip() for text in texts if _IF.match(text)]
    is_code = any(_ELSE.search(text) or _RETURN.search(text) for text in texts)
    if tests and (is_code or any(":" in text for text in tests)):
        return True
    return any(_opens_a_branch(texts, at) for at in range(len(texts) - 1))


def _opens_a_branch(texts: Sequence[str], at: int) -> bool:
    """Whether a lone condition has a value, or two more lines, indented under it."""
    own, *below = map(_indent, texts[at : at + 3])
    if below[0] <= own or _ARROW.search(texts[at]) or " and " in texts[at]:
        return False
    # The first line of a string is often less indented than the rest by accident.
    if at == 0 and own not in map(_indent, texts[1:]):
        return False
    return below[1:] > [own] or _starts_leaf(Tokens(at + 2, texts[at + 1][below[0] :]))


def read(lines: Sequence[str], rule_set: RuleSet) -> None:
    reader = _NestedReader(any(map(_IF.match, lines)), any(map(_RETURN.search, lines)))
    for line, text in enumerate(lines, start=1):
        if not _SKIPPED.match(text):
            reader.read_line(line, text)
    add_rules(reader.path[0].node, rule_set)


def _indent(text: str) -> int:
    found = _INDENT.match(text)
    return found.end() if found else 0


@dataclass
class _Open:
    """A node on the path to the line being read."""

    node: PastedNode
    indent: int
    is_else: bool = False
    has_leaf: bool = False


class _NestedReader:
    def __init__(self, has_keywords: bool, has_returns: bool) -> None:
        """Without `if` and `else`, a line is a condition unless it is plainly a value."""
        self.has_keywords, self.has_returns = has_keywords, has_returns
        self.path = [_Open(PastedNode(Rule(1, "", [])), -1, is_else=True)]

    def read_line(self, line: int, text: str) -> None:
        indent = _indent(text)
        text = " " * indent + _FIELD.sub(lambda found: found[1] or "", text[indent:])
        text = _R_SET.sub(r" in {\1}", text)
        tokens = Tokens(line, text.replace(";", " ;"))
        if not self.has_keywords and not _starts_leaf(tokens):
            self._open_test(tokens, indent)
        while tokens.peek() != END and not tokens.take("/", "/"):
            if tokens.take("end", "if") or tokens.take_one(_PUNCTUATION):
                continue
            if tokens.take("else", "if") or tokens.take_one(_ELSE_IF_WORDS):
                self._open_else(tokens, indent)
                self._open_test(tokens, indent)
            elif tokens.take_one(_ELSE_WORDS):
                self._open_else(tokens, indent)
            elif tokens.take("if"):
                self._open_test(tokens, indent)
            else:
                self._read_leaf(tokens, indent)

    def _open(self, rule: Rule, indent: int, is_else: bool) -> None:
        self.path.append(_Open(PastedNode(rule), indent, is_else))
        self.path[-2].node.children.append(self.path[-1].node)

    def _open_test(self, tokens: Tokens, indent: int) -> None:
        """The first test under the last one, or else another beside one of equal indentation."""
        if self.has_returns and self.path[-1].has_leaf and self._follows_one_test(indent):
            self._open_else(tokens, indent)  # the code comes here only if that test failed
        if self.path[-1].has_leaf or not self.has_keywords:
            while self.path[-1].indent >= indent:
                self.path.pop()
        if self.path[-1].has_leaf:
            raise tokens.error("this test is indented under a leaf, where the tree has ended.")
        self._open(Rule(tokens.line, tokens.text, _read_test(tokens)), indent, is_else=False)

    def _follows_one_test(self, indent: int) -> bool:
        beside = (step for step in self.path[::-1] if step.indent == indent and not step.is_else)
        conditions = next((step.node.rule.conditions for step in beside), [])
        return len(conditions) == 1 and len(_one_sided(conditions[0])) == 1

    def _open_else(self, tokens: Tokens, indent: int) -> None:
        while len(self.path) > 1 and (self.path[-1].is_else or self.path[-1].indent > indent):
            self.path.pop()
        if len(self.path) == 1:
            raise tokens.error("no `if` is left open for this line to belong to.", 0)
        indent = self.path.pop().indent
        known = [own for step in self.path for own in step.node.rule.conditions]
        conditions: list[Condition] = []
        for sibling in self.path[-1].node.children:
            conditions.append(_opposite(sibling.rule, [*known, *conditions]))
        self._open(Rule(tokens.line, tokens.text, conditions), indent, is_else=True)

    def _read_leaf(self, tokens: Tokens, indent: int) -> None:
        if self.path[-1].has_leaf:  # a second value is what the code comes to if the test fails
            self._open_else(tokens, indent)
        # `return`, `predict`, `y =` or `y <-`
        while BARE_NAME.fullmatch(tokens.peek()) and not _starts_value(tokens):
            tokens.at += 1
        if not tokens.take("<", "-"):
            tokens.take_one(("=", ":", "->"))
        is_bracketed = tokens.take("(")
        leaf = read_leaf(tokens, has_arrow=True)
        if is_bracketed:
            tokens.expect(")")
        step = self.path[-1]
        step.node.rule, step.has_leaf = replace(leaf, conditions=step.node.rule.conditions), True


def _read_test(tokens: Tokens) -> list[Condition]:
    """Conditions, or as code tests a boolean: `flag`, `not flag`, `(!flag)`."""
    start = tokens.at
    is_bracketed, is_negated = tokens.take("("), tokens.take_one(("not", "!"))
    ends = (")",) if is_bracketed else (":", "->")
    if tokens.peek(1) in ends:
        name = tokens.name()
        tokens.at += is_bracketed
        return [Condition(name, levels=("false" if is_negated else "true",))]
    tokens.at = start
    return read_conditions(tokens)


def _starts_value(tokens: Tokens) -> bool:
    is_call = tokens.peek() in ("mean", "max") and tokens.peek(1) == "("
    return is_call or bool(LABEL.match(f"{tokens.peek()} {tokens.peek(1)}"))


def _starts_leaf(tokens: Tokens) -> bool:
    if tokens.peek() in ("->", *_ELSE_WORDS, *_LEAF_WORDS) or tokens.peek(1) == ":":
        return True
    return not {"<", "<=", ">", ">=", "=", "!=", "in", "is"} & set(tokens.meant[:4]) and (
        _starts_value(tokens) or not BARE_NAME.fullmatch(tokens.peek())
    )


def _opposite(test: Rule, known: list[Condition]) -> Condition:
    """What holds where a test fails, given the conditions that are known to hold."""
    parts = [own for condition in test.conditions for own in _one_sided(condition)]
    parts = [own for own in parts if own not in known]
    if len(parts) != 1:
        raise error_on(
            test.line,
            "this `if` makes more than one test, so its `else` is not one branch of a tree. Put"
            " each test in an `if` of its own.",
        )
    own, name = parts[0], parts[0].name
    if own.levels is not None:
        return Condition(name, levels=own.levels, negated=not own.negated)
    if lower := own.lower:
        return Condition(name, upper=Bound(lower.text, not lower.strict))
    if upper := own.upper:
        return Condition(name, lower=Bound(upper.text, not upper.strict))
    return Condition(name, present=not own.present, missing=not own.missing)


def _one_sided(condition: Condition) -> list[Condition]:
    if condition.lower and condition.upper:
        return [condition._replace(upper=None), condition._replace(lower=None)]
    return [condition]
