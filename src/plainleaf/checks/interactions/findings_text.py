"""What the data says about interactions: sentences, tables, and terms for a GLM formula."""

import math

from plainleaf.checks.interactions.findings import LEAST_ROWS, LEVEL, Finding, Findings
from plainleaf.checks.interactions.glm_terms import glm_term
from plainleaf.data.dataset import Dataset
from plainleaf.numbers import rounded
from plainleaf.phrases import counted, listed
from plainleaf.tree.losses import Loss
from plainleaf.wording.conditions import rule_text
from plainleaf.wording.document import Block, Grid, Paragraph
from plainleaf.wording.notation import written_name

FINDING_COLUMNS = {
    "a": str, "b": str, "p_value": float, "confirmed": bool, "description": str, "glm_term": str,
    "conditions": str, "effect": float, "lower": float, "upper": float, "scale": str,
    "p_single": float, "rows": int,
}  # fmt: skip
_UNCONFIRMED_SHOWN = 5


def finding_records(data: Dataset, loss: Loss, found: Findings) -> list[dict[str, object]]:
    def record(pair: Finding) -> list[object]:
        names = [data.predictors[j].name for j in pair.region]
        words = [_description(data, loss, pair), glm_term(data, pair)]
        words.append(rule_text(pair.region, data.predictors))
        scale = loss.link.scale_name
        figures = [pair.effect, pair.lower, pair.upper, scale, pair.p_single, pair.rows]
        return [*names, pair.p_value, pair.confirmed, *words, *figures]

    return [dict(zip(FINDING_COLUMNS, record(pair), strict=True)) for pair in found.pairs]


def found_blocks(data: Dataset, loss: Loss, found: Findings) -> list[Block]:
    blocks: list[Block] = [Paragraph(note, alert=True) for note in found_notices(data, loss, found)]
    if not found.pairs:
        return blocks
    confirmed = [pair for pair in found.pairs if pair.confirmed]
    verdict = f"The data confirms {counted(len(confirmed), 'interaction')} (p < {LEVEL})."
    if not confirmed:
        verdict = f"No interaction is confirmed (p < {LEVEL}). There may still be a weak one."
    rows = [
        [
            *(data.predictors[j].name for j in pair.region),
            _p_text(pair.p_value),
            "yes" if pair.confirmed else "no",
            _figure(pair.effect, loss),
            f"{_figure(pair.lower, loss)} to {_figure(pair.upper, loss)}",
        ]
        for pair in found.pairs[: len(confirmed) + _UNCONFIRMED_SHOWN]
    ]
    effect = "factor" if loss.link.is_log else "effect"
    header = ["a", "b", "p-value", "confirmed", effect, "95% interval"]
    blocks += [Paragraph(verdict), Grid(header, rows, "llrlrr")]
    for pair in confirmed:
        lines = [[f"  {_description(data, loss, pair)}."], [f"  GLM term: {glm_term(data, pair)}"]]
        blocks.append(
            Grid([" and ".join(data.predictors[j].name for j in pair.region)], lines, "l")
        )
    return [*blocks, Paragraph(_method(data, loss, found))]


def _method(data: Dataset, loss: Loss, found: Findings) -> str:
    rows = f"all {len(data):,} rows"
    if found.test_rows < len(data):
        rows = f"a random {found.test_rows:,} of the {len(data):,} rows"
    effects = "multiply" if loss.link.is_log else "add up"
    words = (
        f"The test used {rows}. It asks whether the predictors' separate effects simply {effects}"
    )
    if data.roles.offset:
        words += f", on top of the predictions in {written_name(data.roles.offset)}"
    words += (
        f". The p-values allow for having looked at {counted(found.possible_pairs, 'pair')} of"
        " predictors, and at every way to cut them."
    )
    if found.groups:
        words += f" Related rows count together, as {counted(found.groups, 'group')}."
    return words


def found_notices(data: Dataset, loss: Loss, found: Findings) -> list[str]:
    def names(positions: tuple[int, ...]) -> str:
        return listed([data.predictors[j].name for j in positions])

    notices = list(found.leaks)
    if found.left_out:
        notices.append(
            f"Left out of the test, with too many levels for so few rows: {names(found.left_out)}."
        )
    if found.unadjusted:
        notices.append(
            "There are too many predictors to allow for the separate effect of each. These weak"
            f" ones were only searched for interactions: {names(found.unadjusted)}."
        )
    if not found.search_rows:
        rows = "rows with a target above 0" if loss.link.is_log else "rows"
        notices.append(
            f"Nothing was tested. The test needs two predictors that vary, and {LEAST_ROWS} {rows}."
        )
    elif not found.pairs:
        notices.append(
            "Nothing was tested. Either the separate effects explain the target exactly, or the"
            " predictors move together so closely that their effects cannot be told apart."
        )
    return notices


def _p_text(p_value: float) -> str:
    return "<0.0001" if p_value < 1e-4 else rounded(p_value, 3)


def _figure(effect: float, loss: Loss) -> str:
    if not loss.link.is_log:
        return f"+{rounded(effect, 3)}" if effect > 0 else rounded(effect, 3)
    return rounded(math.exp(effect) if effect < 700 else math.inf, 3)


def _description(data: Dataset, loss: Loss, pair: Finding) -> str:
    where = rule_text(pair.region, data.predictors, brief=True)
    target = written_name(data.roles.target)
    target = f"the rate of {target}" if data.roles.exposure else target
    amount = f"{_figure(pair.effect, loss)} times what"
    if not loss.link.is_log:
        amount = f"{rounded(abs(pair.effect), 3)} {'higher' if pair.effect > 0 else 'lower'} than"
    opening = "Where" if pair.confirmed else "Not confirmed: where"
    if data.roles.offset:
        amount += f" {written_name(data.roles.offset)} and"
    words = f"{opening} {where}, {target} is {amount} the two separate effects give"
    return (
        f"{words}. The change looks gradual, not a step"
        if pair.is_gradual and pair.confirmed
        else words
    )
