"""What plainleaf itself prints for a model: a headline, a table of nodes, then any equations."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from plainleaf.errors import PlainleafError
from plainleaf.rules.condition_grammar import read_conditions
from plainleaf.rules.pasted.paths import PastedNode, add_rules, place_unlisted_levels
from plainleaf.rules.statements import Figures, Rule, RuleSet, Value
from plainleaf.rules.tokens import END, NUMBER, Tokens, error_on
from plainleaf.rules.value_grammar import read_value
from plainleaf.tree.losses import FAMILIES, Loss

_NAME = r'"(?:[^"\\]|\\.)*+"|[^\W\d](?:[\w.]*\w)?'
_HEADER = re.compile(r"\s*node  +condition\b")
_HEADLINE = re.compile(rf"(\w+) (?:\(power ([0-9.]+)\) )?(?:tree )?for ({_NAME})[^:]*: [0-9,]+ lea")
_ROLES = {
    "weights": re.compile(rf"weighted by ({_NAME})"),
    "exposure": re.compile(rf"(?:per unit of|claims counted by) ({_NAME})"),
    "offset": re.compile(rf"the offset ({_NAME})"),
}
_CELL = re.compile(r'(?:"(?:[^"\\]|\\.)*+"|\S| (?=\S))+')  # two spaces end a cell
_LEAF = re.compile(r"leaf [0-9,]+(?: \((?!held\))(.*?)\))?(?: \(held\))?")
_CUT_SHORT = re.compile(r"\.\.\. [0-9,]+ more\}|  leaves [0-9,]+[-–][0-9,]+\s*$")
_EQUATION = re.compile(rf"\s*leaf ([0-9]+): (?:{_NAME}) =(.*)")
_EXCEPTIONS = re.compile(r"The exceptions?: ([^.]*)\.")
_VALUE_HEADS = ("value", "rate used", "severity", "pure premium", "correction")
_WHOLE_TREE = (
    "Print all of it with model.summary(full=True) or `plainleaf show MODEL --full`. Better still,"
    " paste model.rules(), which is exact."
)


@dataclass
class _TableRow:
    line: int
    number: str
    condition: str
    cells: dict[str, float]  # by the column's head
    label: str | None  # None for a branch


def recognises(lines: Sequence[str]) -> bool:
    return any(map(_HEADER.match, lines))


def read(lines: Sequence[str], rule_set: RuleSet) -> None:
    start = next(at for at, text in enumerate(lines) if _HEADER.match(text))
    _read_headline(lines[:start], rule_set)
    body = list(takewhile(str.strip, lines[start + 1 :]))
    after = start + 1 + len(body)
    rows, equations = _table_rows(lines[start], body, start + 2), _equations(lines, after)
    exceptions = _EXCEPTIONS.search(" ".join(" ".join(lines[after:]).split()))
    excepted = re.findall("node ([0-9]+)", exceptions[1].replace(",", "")) if exceptions else []

    nodes, unfinished, leaves = list[PastedNode](), list[PastedNode](), 0
    for row in rows:
        if nodes and not unfinished:
            raise error_on(row.line, "the tree has ended before this line.")
        node = PastedNode(_rule(row, is_root=not nodes))
        node.takes_fallback = row.condition.endswith(" *") or row.number in excepted
        nodes.append(node)
        if unfinished:
            unfinished[-1].children.append(node)
            if len(unfinished[-1].children) == 2:
                unfinished.pop()
        if row.label is None:
            unfinished.append(node)
        elif equations:
            leaves += 1
            if leaves not in equations:
                raise error_on(row.line, f"this leaf's equation is missing. {_WHOLE_TREE}")
            node.rule = _with_equation(node.rule, equations[leaves])
    if unfinished or not nodes:
        raise PlainleafError(f"This printout shows only a part of its tree. {_WHOLE_TREE}")
    place_unlisted_levels(nodes)
    add_rules(nodes[0], rule_set)
    rule_set.remarks.append(
        "This tree was read from a printout. Its cuts are exact, but its values and other figures"
        " were rounded in printing. For an exact copy, use model.rules() or a saved model."
    )


def _read_headline(lines: Sequence[str], rule_set: RuleSet) -> None:
    paragraphs = (" ".join(own.split("\n")) for own in re.split(r"\n\s*\n", "\n".join(lines)))
    text = next(filter(_HEADLINE.search, paragraphs), "")
    if not (headline := _HEADLINE.search(text)):
        return
    title, power, target = headline.groups()
    names = {family.title: name for name, family in FAMILIES.items()}
    if title not in names:
        raise PlainleafError("This printout does not name its loss. Paste model.rules() instead.")
    rule_set.loss = Loss.named(names[title], float(power) if power else None)
    rule_set.roles.setdefault("target", Tokens(1, target).name())
    for role, pattern in _ROLES.items():
        if found := pattern.search(re.sub(" +", " ", text[headline.end() :])):
            rule_set.roles.setdefault(role, Tokens(1, found[1]).name())


def _table_rows(header: str, body: list[str], first_line: int) -> list[_TableRow]:
    heads = list(_CELL.finditer(header))[2:]
    rows: list[_TableRow] = []
    for line, text in enumerate(body, start=first_line):
        if _CUT_SHORT.search(text):
            raise error_on(line, f"this printout shows only a part of its tree. {_WHOLE_TREE}")
        cells = list(_CELL.finditer(text))
        if rows and (len(cells) < 2 or not cells[0][0].strip().isdecimal()):
            rows[-1].condition += " " + text.strip()  # a long condition goes on here
            continue
        if len(cells) < 2:
            raise error_on(line, "expected a node's number and its condition.")
        number, condition, *figures = cells
        leaf = _LEAF.fullmatch(figures[-1][0].strip()) if figures else None
        figures = figures[:-1] if leaf else figures
        # Where cells are blank, the others are told by where they end.
        by_end = {head.end(): head for head in heads}
        above = heads if len(figures) == len(heads) else [by_end.get(own.end()) for own in figures]
        numbers = {
            head[0].strip(): _number(line, cell[0])
            for head, cell in zip(above, figures, strict=True)
            if head
        }
        if len(numbers) < len(figures):
            raise error_on(line, "the figures do not line up with the heads of the columns.")
        label = (leaf[1] or "") if leaf else None
        rows.append(_TableRow(line, number[0].strip(), condition[0].strip(), numbers, label))
    return rows


def _number(line: int, cell: str) -> float:
    """Such as `1,200`, or a correction: `x 1.25`, `- 3.5`."""
    text = re.sub("[x, ]", "", cell)
    if text == "unknown":
        return math.nan
    if not NUMBER.fullmatch(text):
        raise error_on(line, f"expected a number, but found {cell.strip()!r}.")
    return float(text)


def _rule(row: _TableRow, is_root: bool) -> Rule:
    text = re.sub(r"^\(depth [0-9]+\) ", "", row.condition).removesuffix(" *")
    tokens = Tokens(row.line, text)
    conditions = [] if is_root else read_conditions(tokens)
    if not is_root and tokens.peek() != END:
        raise tokens.unexpected("the end of the condition")

    def cell(*heads: str) -> float:
        return next((row.cells[head] for head in heads if head in row.cells), math.nan)

    # A severity's weight is its number of claims; elsewhere the claims are the total.
    claims = ["claims"] if "severity" in row.cells else []
    figures = Figures(
        n=cell("n"),
        weight=cell("weight", "exposure", "expected", *claims),
        mean=cell("mean", *(head for head in row.cells if head.startswith("raw "))),
        deviance=cell("RSS", "deviance"),
    )
    value = Value(cell(*_VALUE_HEADS, "mean"))
    return Rule(row.line, text, conditions, value, figures=figures, label=row.label or "")


def _equations(lines: Sequence[str], start: int) -> dict[int, Value]:
    equations = {}
    for at in range(start, len(lines)):
        if found := _EQUATION.match(lines[at]):
            rest = takewhile(str.strip, (lines[k] for k in range(at + 1, len(lines))))
            tokens = Tokens(at + 1, " ".join([found[2], *rest]))
            equations[int(found[1])] = read_value(tokens)
            if tokens.peek() != END:
                raise tokens.unexpected("the end of the equation")
    return equations


def _with_equation(rule: Rule, equation: Value) -> Rule:
    """The table's RSS is about the leaf's mean, so that of the equation is not known."""
    return replace(rule, value=equation, figures=replace(rule.figures, deviance=math.nan))
