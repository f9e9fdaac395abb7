"""The worked solution's first steps: each leaf's rows, mean and RSS."""

import math

from plainleaf.checks.worked.exact_sums import Number
from plainleaf.checks.worked.formulas import DIGITS, added, formula, number, result, term
from plainleaf.checks.worked.records import Leaf
from plainleaf.phrases import counted
from plainleaf.summary import measures
from plainleaf.summary.node_table import value_digits
from plainleaf.tree.tree import Tree
from plainleaf.wording.document import Block, Grid, Paragraph
from plainleaf.wording.equation_text import equation_text

_UNIT_DEVIANCES = {
    "poisson": "d(y, m) = 2 × (y × ln(y / m) - (y - m))",
    "gamma": "d(y, m) = 2 × (y / m - 1 - ln(y / m))",
    "tweedie": "d(y, m) = 2 × (y × (y^q - m^q) / q - (y^r - m^r) / r)",
}


class LeafWriter:
    """Words and formulas that follow the tree's loss, weights and exposure."""

    def __init__(self, tree: Tree, has_data: bool) -> None:
        self.tree, self.has_data = tree, has_data
        self.digits, self.fit = max(DIGITS, value_digits(tree) + 2), tree.loss.total_name
        self.is_rate = tree.has_rates
        self.is_weighted = bool(tree.roles.weights or tree.roles.exposure)
        self.mean = "raw rate" if self.is_rate else "mean"
        self.total = "claims" if tree.loss.counts_events else "sum"
        self.used = "rate used" if self.is_rate else "value"
        self.weight = "exposure" if self.is_rate else "weight" if self.is_weighted else "n"
        self._held = measures.is_held(tree)

    def method(self) -> list[Block]:
        loss, each = self.tree.loss, f", each times its {self.weight}" if self.is_weighted else ""
        opening = "A leaf's mean is the sum of its responses over their number, n."
        if self.is_rate:
            opening = f"A leaf's raw rate is its {self.total} over its exposure."
        elif self.is_weighted:
            opening = "A leaf's mean is the weighted sum of its responses over their weight."
        if loss.is_squared:
            return [Paragraph(f"{opening} Its RSS adds up the squared deviations from that{each}.")]
        y = "own rate" if self.tree.roles.exposure else "response"
        words = f"{opening} Its deviance adds up d(y, m) over its rows{each}, where y is the row's"
        words += f" {y} and m is the {self.mean}"
        if loss.stated_power:
            words += f", with q = {number(1 - loss.power)} and r = {number(2 - loss.power)}"
        return [Paragraph(f"{words}:"), formula(_UNIT_DEVIANCES[loss.name])]

    def blocks(self, leaf: Leaf) -> list[Block]:
        title = f"Leaf {leaf.leaf} (node {leaf.node}): {leaf.rule}."
        if math.isnan(leaf.n):
            return [Paragraph(f"{title} Its responses are not known.")]
        if leaf.n == 0:
            return [Paragraph(f"{title} No row reaches it, so it has no {self.mean}.", alert=True)]
        blocks: list[Block] = [Paragraph(f"{title} It has {counted(int(leaf.n), 'row')}.")]
        blocks.append(formula(self._mean_line(leaf)))
        terms = ""
        if leaf.rows:
            blocks.append(self._row_grid(leaf))
            terms = f"{added(term(row.loss) for row in leaf.rows)} = "
        fit = formula(f"{self.fit} = {terms}{result(leaf.rss)}")
        return [*blocks, fit, *self._value_blocks(leaf)]

    def _mean_line(self, leaf: Leaf) -> str:
        weight, steps = term(leaf.weight), [self.mean, f"{self.total} / {self.weight}"]
        if len(leaf.rows) > 1 and not self.tree.roles.exposure:
            terms = [term(row.y, self.digits) for row in leaf.rows]
            if self.is_weighted:
                terms = [f"{term(row.weight)} × {term(row.y, self.digits)}" for row in leaf.rows]
            steps.append(f"({added(terms)}) / {weight}")
        steps.append(f"{term(leaf.total, self.digits)} / {weight}")
        return " = ".join([*steps, result(leaf.mean, self.digits)])

    def _row_grid(self, leaf: Leaf) -> Grid:
        tree, rows = self.tree, leaf.rows
        columns: dict[str, list[Number]] = {}
        if tree.roles.exposure:
            columns[self.total] = [row.y * row.weight for row in rows]
        if self.is_weighted:
            columns[self.weight] = [row.weight for row in rows]
        columns["rate" if tree.roles.exposure else "response"] = [row.y for row in rows]
        if tree.loss.is_squared:
            columns["deviation"] = [row.deviation for row in rows]
        last = "weight × squared" if self.is_weighted else "squared"
        columns[last if tree.loss.is_squared else "deviance"] = [row.loss for row in rows]
        cells = [
            [f"{row.row:,}", *(number(own[k], self.digits) for own in columns.values())]
            for k, row in enumerate(rows)
        ]
        return Grid(["row" if self.has_data else "", *columns], cells, "r" * (len(columns) + 1))

    def _value_blocks(self, leaf: Leaf) -> list[Block]:
        """Where the leaf predicts something other than its mean: what, why, and at what cost."""
        tree, node = self.tree, leaf.node - 1
        if tree.leaf_model.is_linear:
            words = f"It predicts by its equation, with RSS {number(leaf.rss_of_model)}"
            return [Paragraph(f"{words}: {equation_text(tree, node)}")]
        if leaf.value == leaf.mean:
            return []
        used, value = self.used, number(leaf.value, self.digits)
        words, lines = f"The model predicts {value} here, not this {self.mean}.", []
        if tree.provenance.prior_weight and tree.evidence.stats:
            words = f"Credibility Z mixes the leaf's {self.mean} with the root's."
            lines = self._credibility_lines(node, "blend" if self._held[node] else used)
        if self._held[node]:
            words += f" The {used} is held at {value}, to keep the monotone rule."
        at = self.identity(leaf, leaf.value)
        lines.append(f"{self.fit} at the {used} = {at} = {result(leaf.rss_of_model)}")
        return [Paragraph(words), formula(*lines)]

    def _credibility_lines(self, node: int, name: str) -> list[str]:
        assert self.tree.evidence.stats
        stats, share = self.tree.evidence.stats, measures.credibilities(self.tree)[node]
        weight, prior, z = map(term, (stats.weight[node], self.tree.provenance.prior_weight, share))
        own, root = (term(stats.mean[at], self.digits) for at in (node, 0))
        blend = number(share * stats.mean[node] + (1 - share) * stats.mean[0], self.digits)
        return [
            f"Z = {weight} / ({weight} + {prior}) = {z}",
            f"{name} = {z} × {own} + (1 - {z}) × {root} = {blend}",
        ]

    def identity(self, leaf: Leaf, constant: Number) -> str:
        """The leaf's RSS at a constant, from its RSS at the mean."""
        a, mean = term(constant, self.digits), term(leaf.mean, self.digits)
        distance = f"({a} - {mean})^2" if self.tree.loss.is_squared else f"d({mean}, {a})"
        return f"{term(leaf.rss)} + {term(leaf.weight)} × {distance}"

    def grid(self, leaves: tuple[Leaf, ...]) -> Grid:
        columns = {"n": "n", self.weight: "weight", self.total: "total", self.mean: "mean"}
        columns[self.fit] = "rss"
        if any(leaf.value != leaf.mean for leaf in leaves if leaf.n > 0):
            columns[self.used] = "value"
        if "value" in columns.values() or self.tree.leaf_model.is_linear:
            columns[f"model's {self.fit}"] = "rss_of_model"
        digits = {own: DIGITS if "rss" in own else self.digits for own in columns.values()}
        rows = [
            [str(leaf.leaf), *(number(vars(leaf)[own], digits[own]) for own in digits), leaf.rule]
            for leaf in leaves
        ]
        return Grid(["leaf", *columns, "rule"], rows, "r" * (len(columns) + 1) + "l")
