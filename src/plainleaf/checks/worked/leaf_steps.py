"""The worked solution's first steps: each leaf's rows, mean and RSS."""

import math

from plainleaf.checks.worked.exact_sums import Number
from plainleaf.checks.worked.formulas import DIGITS, added, formula, number, result, term
from plainleaf.checks.worked.records import Leaf
from plainleaf.phrases import counted
from plainleaf.summary import measures
from plainleaf.summary.node_table import leaf_name, value_digits
from plainleaf.summary.value_steps import adjustment_sentences, is_balanced
from plainleaf.tree.tree import Tree
from plainleaf.wording.document import Block, Grid, Paragraph
from plainleaf.wording.equation_text import equation_text
from plainleaf.wording.model_kinds import words_for
from plainleaf.wording.notation import written_name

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
        words, roles = words_for(tree), tree.roles
        self.is_rate = words.kind != "regression" and bool(words.total)
        self.is_per_unit = self.is_rate and bool(roles.exposure or roles.offset)
        is_tilted = roles.offset is not None and tree.loss.power not in (0, 2)
        self.is_weighted = bool(roles.weights or roles.exposure or is_tilted)
        self.mean, self.used = words.raw, words.used
        self.total = "claims" if tree.loss.counts_events else "sum"
        self.weight = words.weight if self.is_rate or self.is_weighted else "n"
        self.response = words.raw.removeprefix("raw ") if self.is_per_unit else "response"
        if roles.offset is not None:
            self.response = "ratio" if tree.loss.link.is_log else "residual"
        self._held = measures.is_held(tree)

    def method(self) -> list[Block]:
        loss = self.tree.loss
        each = f", each times the row's {self.weight}" if self.is_weighted else ""
        opening = (
            f"A leaf's {self.mean} is the sum of its {self.response}s, divided by their count."
        )
        if self.is_rate:
            total = "claims" if loss.counts_events else "total"
            opening = f"A leaf's {self.mean} is its {total}, divided by its {self.weight}."
        elif self.is_weighted:
            opening = (
                f"A leaf's {self.mean} is the sum of weight × {self.response}, divided by the sum"
                " of the weights."
            )
        blocks: list[Block] = list(map(Paragraph, self._offset_sentences()))
        if loss.is_squared:
            words = f"Its RSS is the sum of the squared deviations from that {self.mean}{each}."
            blocks.append(Paragraph(f"{opening} {words}"))
        else:
            words = f"Its deviance is the sum of d(y, m) over its rows{each}. Here y is the row's"
            words += f" own {self.response}, and m is the leaf's {self.mean}"
            if loss.stated_power:
                words += f", with q = {number(1 - loss.power)} and r = {number(2 - loss.power)}"
            blocks += [Paragraph(f"{opening} {words}:"), formula(_UNIT_DEVIANCES[loss.name])]
        return [*blocks, *map(Paragraph, adjustment_sentences(self.tree))]

    def _offset_sentences(self) -> list[str]:
        roles, loss = self.tree.roles, self.tree.loss
        if roles.offset is None:
            return []
        target, offset = written_name(roles.target), written_name(roles.offset)
        if not loss.link.is_log:
            return [f"A row's residual is {target} - {offset}."]
        words = f"A row's ratio is {target} / {offset}."
        if loss.counts_events:
            return [f"{words} Its expected claims are its {offset}."]
        if loss.stated_power:
            rate = f"({offset} / {written_name(roles.exposure)})" if roles.exposure else offset
            words += (
                f" Under this loss its weight is multiplied by {rate}^{number(2 - loss.power)}."
            )
        return [words]

    def blocks(self, leaf: Leaf) -> list[Block]:
        name = leaf_name(self.tree, leaf.node - 1)
        title = f"L{name[1:]}, at node {leaf.node}: {leaf.rule}."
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
        if len(leaf.rows) > 1 and not self.is_per_unit:
            terms = [term(row.y, self.digits) for row in leaf.rows]
            if self.is_weighted:
                terms = [f"{term(row.weight)} × {term(row.y, self.digits)}" for row in leaf.rows]
            steps.append(f"({added(terms)}) / {weight}")
        steps.append(f"{term(leaf.total, self.digits)} / {weight}")
        return " = ".join([*steps, result(leaf.mean, self.digits)])

    def _row_grid(self, leaf: Leaf) -> Grid:
        tree, rows = self.tree, leaf.rows
        columns: dict[str, list[Number]] = {}
        if self.is_per_unit:
            columns[self.total] = [row.y * row.weight for row in rows]
        if self.is_weighted:
            columns[self.weight] = [row.weight for row in rows]
        columns[self.response] = [row.y for row in rows]
        if tree.loss.is_squared:
            columns["deviation"] = [row.deviation for row in rows]
        last = "weight × squared" if self.is_weighted else "squared"
        columns[last if tree.loss.is_squared else "deviance"] = [row.loss for row in rows]
        cells = [
            [f"{row.row:,}", *(result(own[k], self.digits) for own in columns.values())]
            for k, row in enumerate(rows)
        ]
        return Grid(["row" if self.has_data else "", *columns], cells, "r" * (len(columns) + 1))

    def _value_blocks(self, leaf: Leaf) -> list[Block]:
        """Where the leaf predicts something other than its mean: what, why, and at what cost."""
        tree, node = self.tree, leaf.node - 1
        if tree.leaf_model.is_linear:
            words = f"It predicts by its equation, with RSS {result(leaf.rss_of_model)}"
            return [Paragraph(f"{words}: {equation_text(tree, node)}")]
        if leaf.value == leaf.mean:
            return []
        provenance, used, value = tree.provenance, self.used, number(leaf.value, self.digits)
        factors = [provenance.balance] * is_balanced(tree)
        factors += [provenance.cap_load] * (provenance.cap_load != 1)
        before = number(measures.values_before_balance(tree)[node], self.digits)
        words, lines = f"The model predicts {value} here, not this {self.mean}.", []
        if provenance.prior_weight and tree.evidence.stats:
            words = f"The credibility Z blends the leaf's {self.mean} with the overall one."
            lines = self._credibility_lines(node, "blend" if self._held[node] or factors else used)
        if self._held[node]:
            words += f" The {used} is held at {before}, to keep the monotone rule."
        if factors:
            product = " × ".join([before, *(number(own, self.digits) for own in factors)])
            lines.append(f"{used} = {product} = {value}")
        where, fitted = f"at the {used}", leaf.value
        if provenance.cap_load != 1:
            where, fitted = "before the excess is put back", leaf.value / provenance.cap_load
        if lines and math.isclose(fitted, leaf.mean):
            return [Paragraph(words), formula(*lines)]
        at = self.identity(leaf, fitted)
        lines.append(f"{self.fit} {where} = {at} = {result(leaf.rss_of_model)}")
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
            [str(leaf.leaf), *(result(vars(leaf)[own], digits[own]) for own in digits), leaf.rule]
            for leaf in leaves
        ]
        return Grid(["leaf", *columns, "rule"], rows, "r" * (len(columns) + 1) + "l")
