"""Rules text as statements: one rule or one directive a line, or else a pasted tree."""

import re
from collections.abc import Sequence
from dataclasses import replace

from plainleaf.errors import PlainleafError
from plainleaf.rules.condition_grammar import read_conditions
from plainleaf.rules.directives import DIRECTIVE, read_directive
from plainleaf.rules.leaf_grammar import LABEL, read_leaf
from plainleaf.rules.pasted import nested_text, own_printout, rpart_output, sklearn_text
from plainleaf.rules.statements import Rule, RuleSet
from plainleaf.rules.tokens import END, Tokens

MAX_LINES = 2_000_000
_LEADING_LABEL = re.compile(rf"\s*({LABEL.pattern})\s*:", re.IGNORECASE)
_PASTED_FORMS = (own_printout, rpart_output, sklearn_text, nested_text)


def parse(text: str) -> RuleSet:
    lines = re.split(r"\r\n?|\n", text.removeprefix("\ufeff"), maxsplit=MAX_LINES)
    if len(lines) > MAX_LINES:
        raise PlainleafError(f"The rules are too long: the limit is {MAX_LINES:,} lines.")
    rule_set = RuleSet()
    others = ["" if DIRECTIVE.match(line) else line for line in lines]
    if form := next((form for form in _PASTED_FORMS if form.recognises(others)), None):
        _read_lines([line if DIRECTIVE.match(line) else "" for line in lines], rule_set)
        form.read(others, rule_set)
    else:
        _read_lines(lines, rule_set)
    if not rule_set.rules:
        raise PlainleafError("There are no rules. Write one leaf a line, such as: x <= 45 -> 15")
    if "exposure" in rule_set.roles and not rule_set.loss.link.is_log:
        raise PlainleafError("`exposure:` is for rates, so add a line such as `loss: poisson`.")
    return rule_set


def _read_lines(lines: Sequence[str], rule_set: RuleSet) -> None:
    for number, line in enumerate(lines, start=1):
        tokens, label = Tokens(number, line), _LEADING_LABEL.match(line)
        if label:
            tokens.at = len(Tokens(number, label[0]).written)
            rule_set.rules.append(replace(_read_rule(tokens), label=label[1]))
        elif tokens.peek(1) == ":":
            read_directive(tokens, rule_set)
        elif tokens.written:
            rule_set.rules.append(_read_rule(tokens))


def _read_rule(tokens: Tokens) -> Rule:
    tokens.take("if")
    conditions = [] if tokens.take("all") else read_conditions(tokens)
    has_arrow = tokens.take("->")
    rule = read_leaf(tokens, has_arrow)
    if tokens.peek() != END:
        raise tokens.unexpected("the end of the line" if has_arrow else "'and' or '->'")
    return replace(rule, conditions=conditions)
