"""The wording of a leaf's value or equation. An equation's numbers are written in full:

max(0, 23.4 - 0.5 * (clip(x, 1, 10) - 4.2) + group{a: 1.2, b: -0.3, missing: 2} + flag{true: 4})
"""

import math
from collections.abc import Sequence

from plainleaf.data.predictors import Kind, Predictor
from plainleaf.numbers import exact, is_short, rounded
from plainleaf.tree.equations import Equation, Offsets, Slope
from plainleaf.tree.tree import Tree
from plainleaf.wording.document import Block, Paragraph
from plainleaf.wording.notation import written_level, written_name

_TIMES = (Kind.DATE, Kind.DATETIME)


def value_text(tree: Tree, node: int, digits: int) -> str:
    """A node's value: as it was typed or pasted, or else rounded to `digits` figures."""
    value = float(tree.value[node])
    # A typed tree that was measured on data has its leaves' ranges; its means were not typed.
    stats = tree.evidence.stats if tree.evidence.leaf_ranges or tree.evidence.responses else None
    is_typed = tree.provenance.origin == "typed" and not (stats and stats.mean[node] == value)
    return exact(value) if is_typed and is_short(value) else rounded(value, digits)


def equation_text(tree: Tree, node: int) -> str:
    """A leaf's equation on one line."""
    return _joined(tree.leaf_model.equation(node), tree.predictors, " ")


def term_text(term: Slope | Offsets, predictors: Sequence[Predictor]) -> str:
    """One term with its sign: `- 0.5 * (clip(x, 1, 10) - 4.2)` or `+ group{a: 1.2}`."""
    predictor = predictors[term.predictor]
    if isinstance(term, Offsets):
        return f"+ {written_name(predictor.name)}{{{_amounts_text(term, predictor)}}}"
    return f"{'-' if term.slope < 0 else '+'} {exact(abs(term.slope))} * {_input(term, predictor)}"


def equation_blocks(tree: Tree) -> list[Block]:
    """Every leaf's equation, a term a line, and how to read them."""
    equations = [tree.leaf_model.equation(node) for node in tree.splits.leaves.tolist()]
    target, indent = written_name(tree.roles.target), "\n    "
    blocks: list[Block] = [Paragraph("Each leaf predicts by its equation, not by its mean.")]
    blocks += [
        Paragraph(f"leaf {number}: {target} = {_joined(equation, tree.predictors, indent)}")
        for number, equation in enumerate(equations, start=1)
    ]
    notes = _reading_notes(equations, tree.predictors)
    return [*blocks, Paragraph(" ".join(notes))] if notes else blocks


def _joined(equation: Equation, predictors: Sequence[Predictor], gap: str) -> str:
    terms = (term_text(term, predictors) for term in equation.terms)
    total = gap.join([exact(equation.intercept), *terms])
    return total if equation.floor == -math.inf else f"max({exact(equation.floor)}, {total})"


def _input(term: Slope, predictor: Predictor) -> str:
    text = written_name(predictor.name)
    if (term.low, term.high) != (-math.inf, math.inf):
        low, high = (
            exact(n) if math.isinf(n) else predictor.text(n) for n in (term.low, term.high)
        )
        text = f"clip({text}, {low}, {high})"
    if predictor.kind in _TIMES:
        return f"({text} - {predictor.text(term.centre)})"
    if term.centre == 0:
        return text
    return f"({text} {'+' if term.centre < 0 else '-'} {exact(abs(term.centre))})"


def _amounts_text(term: Offsets, predictor: Predictor) -> str:
    labels = [predictor.text(code) for code in term.levels]
    if predictor.has_levels:
        labels = [written_level(label) for label in labels]
    listed = [f"{label}: {exact(n)}" for label, n in zip(labels, term.amounts, strict=True)]
    if term.missing or not listed:
        listed.append(f"missing: {exact(term.missing)}")
    return ", ".join(listed)


def _reading_notes(equations: Sequence[Equation], predictors: Sequence[Predictor]) -> list[str]:
    slopes = [term for equation in equations for term in equation.slopes]
    notes = {
        "clip(x, low, high) holds x between the two, so the slope levels off there.": any(
            term.low > -math.inf or term.high < math.inf for term in slopes
        ),
        "A slope adds 0 where its number is missing.": bool(slopes),
        "Dates and times are subtracted in days.": any(
            predictors[term.predictor].kind in _TIMES for term in slopes
        ),
        "x{a: 2} adds 2 where x is a, and 0 for whatever it does not list.": any(
            equation.offsets for equation in equations
        ),
    }
    return [note for note, applies in notes.items() if applies]
