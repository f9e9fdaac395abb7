"""What changed between two models, in words."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import polars as pl

from plainleaf.checks.diff.diff_record import Changes
from plainleaf.checks.diff.split_changes import Change
from plainleaf.numbers import digits_to_tell_apart, percent, rounded
from plainleaf.phrases import counted, in_words
from plainleaf.tree.tree import Tree
from plainleaf.wording.document import Block, Grid, Heading, Paragraph
from plainleaf.wording.model_kinds import words_for

_MOST_SPLITS = 25
_LARGE = 0.25


def change_blocks(old: Tree, new: Tree, changes: Changes, rates: bool) -> list[Block]:
    blocks: list[Block] = [Paragraph(own, alert=True) for own in _cautions(old, new, changes)]
    if changes.sizes is not None:
        blocks += [
            Heading("How the predictions changed"),
            *_dislocation(changes, changes.sizes, rates),
        ]
        blocks += _moves_in_rows(changes)
    else:
        blocks += [Heading("Where the two differ most"), *_moves_in_regions(changes)]
    return [*blocks, Heading("How the splits changed"), *_splits(old, new, changes.table)]


def _cautions(old: Tree, new: Tree, changes: Changes) -> Iterator[str]:
    before, after = words_for(old).response, words_for(new).response
    if before != after and old.provenance.origin == new.provenance.origin == "fitted":
        yield f"The old model's values are {before}, and the new one's are {after}."
    if changes.rows is None and (old.leaf_model.is_linear or new.leaf_model.is_linear):
        yield "Without data, a leaf with an equation is compared by its mean, if that is known."


def _dislocation(changes: Changes, sizes: pl.DataFrame, rates: bool) -> Iterator[Block]:
    assert changes.rows is not None and changes.old_total is not None
    rows, before, after = int(sizes["rows"].sum()), changes.old_total, changes.new_total or 0.0
    if skipped := len(changes.rows) - rows:
        yield Paragraph(f"Left out {counted(skipped, 'row')} with no exposure or no prediction.")
    if not rows:
        return
    total = f"the total prediction goes {_from_to(before, after, changes.by_ratio)}"
    if rates:
        total = (
            f"the mean prediction goes {_from_to(before / rows, after / rows, changes.by_ratio)}"
        )
    opening = f"Over {counted(rows, 'row')}, {total}."
    if changes.by_ratio:
        is_large = (pl.col("lower") >= _LARGE) | (pl.col("upper") <= -_LARGE)
        share = int(sizes.filter(is_large)["rows"].sum()) / rows
        opening += f" {percent(share)} of the rows move by over {percent(_LARGE)}."
    yield Paragraph(opening)
    shares = [name for name in sizes.columns if name.startswith("share")]
    lines = [
        [own["size"], f"{own['rows']:,}", *(percent(own[name]) for name in shares)]
        for own in sizes.filter(pl.col("rows") > 0).iter_rows(named=True)
    ]
    header = ["change", "rows", *(name.replace("_", " ") for name in shares)]
    yield Grid(header, lines, "l" + "r" * (len(header) - 1))


def _from_to(old: float, new: float, by_ratio: bool) -> str:
    digits = min(digits_to_tell_apart(min(old, new), max(old, new)), 8)
    words, way = (
        f"from {rounded(old, digits)} to {rounded(new, digits)}",
        "up" if new > old else "down",
    )
    if new == old:
        return f"{words} (no change)"
    if not by_ratio:
        return f"{words} ({way} {rounded(abs(new - old))})"
    if new > 3 * old:
        return f"{words} ({rounded(new / old, 3)} times as much)"
    return f"{words} ({way} {percent(abs(new / old - 1))})"


def _moves_in_rows(changes: Changes) -> Iterator[Block]:
    if not len(changes.moves):
        yield Paragraph("No row's prediction changes.")
        return
    yield Heading("The largest moves")
    for own in changes.moves.iter_rows(named=True):
        who = "1 row goes" if own["rows"] == 1 else f"{own['rows']:,} rows go, on average,"
        yield Paragraph(f"{who} {_from_to(own['old'], own['new'], changes.by_ratio)}.{_rules(own)}")


def _rules(move: dict[str, Any]) -> str:
    return "".join(
        f"\n  {age.capitalize()} leaf {move[f'{age}_leaf']}: {move[f'{age}_rule']}"
        for age in ("old", "new")
    )


def _moves_in_regions(changes: Changes) -> Iterator[Block]:
    if not len(changes.moves):
        yield Paragraph("No region was found in which the two trees' values differ.")
        return
    for own in changes.moves.iter_rows(named=True):
        where = "Everywhere" if own["region"] == "all" else f"Where {own['region']}"
        move = _from_to(own["old"], own["new"], changes.by_ratio)
        leaves = f"That is old leaf {own['old_leaf']} and new leaf {own['new_leaf']}."
        yield Paragraph(f"{where}, the value goes {move}. {leaves}")
    yield Paragraph("A region may hold few real cases, or none. Give data to see which rows move.")


def _splits(old: Tree, new: Tree, table: pl.DataFrame) -> Iterator[Block]:
    counts = Counter(table["change"])
    opening = f"The old tree has {counted(old.n_leaves, 'leaf', 'leaves')}, and the new one has"
    opening += f" {new.n_leaves:,}."
    if not counts:
        yield Paragraph(opening)
        return
    tally = in_words([f"{counts[own]:,} {own}" for own in Change if counts[own]])
    yield Paragraph(f"{opening} Of the splits, {tally}.")
    lines = [
        [own["change"], _split_text(own), "at the top" if own["where"] == "all" else own["where"]]
        for own in table.head(_MOST_SPLITS).iter_rows(named=True)
    ]
    yield Grid(["change", "split", "where"], lines, "lll")
    if len(table) > _MOST_SPLITS:
        yield Paragraph(f"These are the top {_MOST_SPLITS}. .table (--json) has them all.")
    if counts[Change.MOVED]:
        yield Paragraph("A split that moved uses the same predictor, but divides it differently.")


def _split_text(change: dict[str, Any]) -> str:
    if change["change"] == Change.MOVED:
        return f"{change['old']} became {change['new']}"
    is_displaced = change["change"] == Change.STAYED and not change["same_place"]
    return f"{change['new'] or change['old']}{', in a new place' if is_displaced else ''}"
