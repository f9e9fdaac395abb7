"""The comparison line in words: its coefficients, and how it was fitted."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from plainleaf.data.predictors import Kind
from plainleaf.errors import PlainleafError
from plainleaf.evidence.line_cautions import line_cautions
from plainleaf.numbers import exact, rounded
from plainleaf.phrases import counted, in_words
from plainleaf.regression.line_fit import MOST_LEVELS, MOST_TERMS, NoLine
from plainleaf.tree.equations import unit_of
from plainleaf.tree.line import MISSING, VALUE, Line
from plainleaf.tree.tree import Tree
from plainleaf.wording.document import Block, Formula, Grid, Paragraph
from plainleaf.wording.model_kinds import words_for
from plainleaf.wording.notation import written_level, written_name
from plainleaf.wording.results import Result

_DIGITS = 6
_UNSETTLED_ERROR = 100  # on the log scale, an error this large marks a rate that tends to zero


@dataclass(frozen=True)
class Term:
    name: str
    coefficient: float  # NaN if dropped
    standard_error: float
    note: str = ""


@dataclass(frozen=True)
class LineReport(Result):
    """The comparison line. The last five are the working for least squares on one number."""

    link: str
    rows: int
    rank: int
    dispersion: float
    terms: tuple[Term, ...]  # the intercept first
    notes: tuple[str, ...]
    intercept: float
    slope: float | None = None
    mean_x: float | None = None
    mean_y: float | None = None
    sxy: float | None = None
    sxx: float | None = None


def line_printout(tree: Tree) -> LineReport:
    line = tree.evidence.line
    if line is None:
        lacking = "This tree has no comparison line. To get one, give it its training data."
        raise PlainleafError(
            next((r for r in tree.provenance.remarks if r in list(NoLine)), lacking)
        )
    terms = (Term("intercept", line.intercept, line.intercept_error), *_terms(tree, line))
    working: dict[str, Any] = _working(tree, line)
    notes = tuple(_notes(tree, line, terms))
    blocks: list[Block] = [Paragraph(_headline(tree, line)), _grid(terms, line.log_link)]
    if working:
        blocks += _worked_blocks(tree, terms[1].name, line.intercept, working)
    blocks.append(Paragraph("\n".join(notes)))
    fit = (tree.loss.link.name, line.rows, line.rank, line.dispersion, terms, notes)
    return LineReport(*fit, line.intercept, **working, blocks=blocks)


def _headline(tree: Tree, line: Line) -> str:
    roles, loss = tree.roles, tree.loss
    power = "" if loss.stated_power is None else f" (power {exact(loss.power)})"
    method = f"a {loss.family.word}{power} GLM with a log link"
    words = f"Comparison line for {written_name(roles.target)}"
    if roles.offset:
        words += f", as a correction to {written_name(roles.offset)}"
    elif words_for(tree).kind == "severity":
        words += " per claim"
    elif roles.exposure:
        words += f" per unit of {written_name(roles.exposure)}"
    words += f": {method if line.log_link else 'least squares'} on {counted(line.rows, 'row')}"
    return words + (f", weighted by {written_name(roles.weights)}." if roles.weights else ".")


def _terms(tree: Tree, line: Line) -> Iterator[Term]:
    """In the order of the tree's predictors: each one's value or levels, then its missing term."""
    place = np.where(line.level == MISSING, np.inf, line.level)
    previous = -1
    for k in np.lexsort((place, line.predictor)).tolist():
        j, level = int(line.predictor[k]), int(line.level[k])
        predictor, unit, note = tree.predictors[j], 1.0, ""
        name = written_name(predictor.name)
        if level == VALUE:
            unit = unit_of(predictor)
            if predictor.kind is Kind.BOOLEAN:
                name += " is true"
            elif predictor.kind is not Kind.NUMERIC:
                note = "per day since 1970"
        elif level == MISSING:
            name += " is missing"
        else:
            name += f" = {written_level(predictor.levels[level])}"
            note = "reference" if j != previous else ""
        coefficient, error = line.coefficient[k] * unit, line.standard_error[k] * unit
        if math.isnan(coefficient):
            note = "dropped: collinear"
        elif line.log_link and level != VALUE and error > _UNSETTLED_ERROR:
            note = "not settled"
        previous = j
        yield Term(name, float(coefficient), float(error), note)


def _grid(terms: tuple[Term, ...], log_link: bool) -> Grid:
    def row(term: Term) -> list[str]:
        figures = [rounded(term.coefficient, _DIGITS), rounded(term.standard_error)]
        if log_link:
            figures.append(rounded(math.exp(term.coefficient)) if term.coefficient < 700 else "")
        if term.note == "reference":
            figures[1] = ""
        shown = [""] * len(figures) if math.isnan(term.coefficient) else figures
        return [term.name, *shown, term.note]

    header = ["term", "coefficient", "std. error", *(["multiplier"] if log_link else []), ""]
    return Grid(header, [row(term) for term in terms], "l" + "r" * (len(header) - 2) + "l")


def _working(tree: Tree, line: Line) -> dict[str, float]:
    if line.log_link or line.level.tolist() != [VALUE]:
        return {}
    unit = unit_of(tree.predictors[line.predictor[0]])
    slope, sxx = float(line.effect[0]) * unit, float(line.sum_of_squares[0]) / unit / unit
    means = {"mean_x": float(line.centre[0]) / unit, "mean_y": line.base}
    return means | {"slope": slope, "sxy": slope * sxx, "sxx": sxx}


def _worked_blocks(
    tree: Tree, name: str, intercept: float, working: dict[str, float]
) -> list[Block]:
    def factor(number: float) -> str:
        text = rounded(number, _DIGITS)
        return f"({text})" if number < 0 else text

    mean_x, mean_y, sxy, sxx, slope = (
        rounded(working[key], _DIGITS) for key in ("mean_x", "mean_y", "sxy", "sxx", "slope")
    )
    times = factor(working["slope"]), factor(working["mean_x"])
    w, a = "w " if tree.roles.weights else "", rounded(intercept, _DIGITS)
    names = {"x": name, "y": written_name(tree.roles.target)} | ({"w": "the weight"} if w else {})
    meanings = in_words([f"{letter} for {own}" for letter, own in names.items() if letter != own])
    return [
        Paragraph(f"Worked, with {meanings}:" if meanings else "Worked:"),
        Formula(
            f"mean x = {mean_x}, mean y = {mean_y}\n"
            f"Sxy = sum of {w}(x - mean x)(y - mean y) = {sxy}\n"
            f"Sxx = sum of {w}(x - mean x)^2 = {sxx}\n"
            f"slope = Sxy / Sxx = {sxy} / {sxx} = {slope}\n"
            f"intercept = mean y - slope * mean x = {mean_y} - {times[0]} * {times[1]} = {a}",
            rf"\begin{{aligned}} \bar x &= {mean_x}, \quad \bar y = {mean_y} \\"
            rf" S_{{xy}} &= \sum {w}(x - \bar x)(y - \bar y) = {sxy} \\"
            rf" S_{{xx}} &= \sum {w}(x - \bar x)^2 = {sxx} \\"
            rf" \text{{slope}} &= S_{{xy}} / S_{{xx}} = {sxy} / {sxx} = {slope} \\"
            rf" \text{{intercept}} &= \bar y - \text{{slope}} \cdot \bar x"
            rf" = {mean_y} - {times[0]} \cdot {times[1]} = {a} \end{{aligned}}",
        ),
    ]


def _notes(tree: Tree, line: Line, terms: tuple[Term, ...]) -> Iterator[str]:
    freedom, marks = line.rows - line.rank, {term.note for term in terms}
    spare = f"on {counted(freedom, 'degree')} of freedom"
    if not freedom:
        yield "The line has as many coefficients as rows, so it has no residual to measure."
    elif not line.log_link:
        yield f"Residual standard error {rounded(math.sqrt(line.dispersion))}, {spare}."
    else:
        taken = " The standard errors assume that it is 1." if tree.loss.counts_events else ""
        yield f"Pearson dispersion {rounded(line.dispersion)}, {spare}.{taken}"
    if "reference" in marks:
        yield "Each level is compared with the reference level. A new level counts as average."
    if (line.level == MISSING).any():
        yield "A missing number is replaced by its mean, and the 'is missing' term is then added."
    if "dropped: collinear" in marks:
        yield "A dropped term can be worked out from the other terms, so it would add nothing."
    if "not settled" in marks:
        yield "Not settled: this level, or its reference, has only zeros, so no figure fits it."
    yield from _left_out(tree, line)
    yield from line_cautions(tree)
    yield "Beyond the data, the line keeps its slope and a tree stays flat. Both are assumptions."


def _left_out(tree: Tree, line: Line) -> Iterator[str]:
    valued = set(line.predictor[line.level != MISSING].tolist())
    absent = [own for j, own in enumerate(tree.predictors) if j not in valued]
    if constant := [written_name(own.name) for own in absent if len(own.levels) <= 1]:
        yield f"These never varied in training, so they have no slope: {in_words(constant)}."
    if large := [written_name(own.name) for own in absent if len(own.levels) > 1]:
        yield (
            f"Left out: {in_words(large)}. The line takes at most {MOST_LEVELS} levels for one"
            f" predictor, and {MOST_TERMS:,} terms in all."
        )
