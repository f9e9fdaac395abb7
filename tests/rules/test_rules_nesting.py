"""The tree that is typed is the tree that is built."""

import random
from functools import cache

import numpy as np
import pytest
from cases import TEXTBOOK
from samples import mixed_table

import plainleaf
from plainleaf import from_rules


def shape(model):
    splits = model.tree.splits
    names = [model.predictors[j] if j >= 0 else None for j in splits.predictor]
    return list(zip(names, map(repr, splits.cut.tolist()), strict=True))


def is_said_to_be_open(model):
    return any("More than one tree" in notice for notice in model.notices)


def random_paths(rng, box, depth):
    """A random tree on a small grid: its preorder, and each leaf's conditions from the root."""
    names = [name for name, (low, high) in box.items() if high - low > 1]
    if not names or not depth or rng.random() < 0.15:
        return [(None, "-inf")], [[]]
    low, high = box[name := rng.choice(names)]
    cut = rng.randrange(low + 1, high)
    left, left_paths = random_paths(rng, box | {name: (low, cut)}, depth - 1)
    right, right_paths = random_paths(rng, box | {name: (cut, high)}, depth - 1)
    paths = [[f"{name} <= {cut}", *path] for path in left_paths]
    paths += [[f"{name} > {cut}", *path] for path in right_paths]
    return [(name, repr(float(cut))), *left, *right], paths


def test_the_textbook_tree_has_its_root_where_it_was_drawn():
    case = TEXTBOOK["predictor-depends-on-branch"]
    model = from_rules(case["rules"], case["data"], "y")
    assert model.tree.splits.cut[0] == 1.5 and model.tree.splits.height == 2
    assert [step.alpha for step in model.worked(case["data"]).pruning] == [64, 100, 242]


@pytest.mark.parametrize("seed", range(6))
def test_whole_paths_keep_their_nesting_in_any_order_and_when_printed(seed):
    rng = random.Random(seed)
    for _ in range(50):
        preorder, paths = random_paths(rng, {"a": (0, 6), "b": (0, 3)}, 5)
        lines = [" and ".join(path) or "all" for path in paths]
        for typed in (lines, rng.sample(lines, len(lines))):
            model = from_rules(typed)
            assert shape(model) == preorder and not model.notices
        again = from_rules(model.rules())
        assert shape(again) == preorder and not again.notices


def test_where_several_trees_fit_the_shallowest_is_taken_and_that_is_said():
    rng = random.Random(0)

    @cache
    def least_height(heights):
        ways = (
            max(least_height(heights[:k]), least_height(heights[k:]))
            for k in range(1, len(heights))
        )
        return 1 + min(ways) if len(heights) > 1 else heights[0]

    for _ in range(60):
        heights, lines = tuple(rng.choices(range(4), k=rng.randint(3, 7))), []
        for k, height in enumerate(heights):
            band = f"{k} < x" if k else "x"
            band += f" <= {k + 1}" if k + 1 < len(heights) else ""
            for last in range(height + 1):
                tests = [f"z{k}_{j} > 0" for j in range(last)] + [f"z{k}_{last} <= 0"]
                lines.append(" and ".join([band, *tests[:height]]))
        for typed in (lines, rng.sample(lines, len(lines))):
            model = from_rules(typed)
            assert model.tree.splits.height == least_height(heights) and is_said_to_be_open(model)


def test_the_order_of_conditions_beats_the_order_of_lines():
    lines = ["a <= 1, b <= 0", "a > 1, b <= 0", "a <= 1, b > 0", "a > 1, b > 0"]
    assert shape(from_rules(lines))[0] == ("a", "1.0") and not from_rules(lines).notices
    assert is_said_to_be_open(from_rules([*lines[:3], "b > 0, a > 1"]))
    assert from_rules(["x <= 1", "x <= 2, x > 1", "x > 2"]).tree.splits.cut[0] == 2


def test_sets_of_levels_nest_as_written():
    model = from_rules("g in {a, b}, g = a\ng = c\ng in {a, b}, g = b")
    assert model.tree.splits.depth.tolist() == [0, 1, 2, 2, 1] and not model.notices


@pytest.mark.parametrize("seed", range(20))
def test_printed_rules_keep_a_fitted_trees_nesting(seed):
    table = mixed_table(seed, odd=seed % 2)
    model = plainleaf.fit(table, "y", prune="none", min_leaf=1 + seed % 3)
    back = from_rules(model.rules(), table)
    assert shape(back) == shape(model) and not is_said_to_be_open(back)
    np.testing.assert_allclose(back.pruning_table()["alpha"], model.pruning_table()["alpha"])


def test_depths_that_do_not_fit_are_ignored_and_that_is_said():
    model = from_rules("x <= 1\n1 < x <= 2\nx > 2\ndepths: 1, 1")
    assert model.n_leaves == 3 and "ignored" in model.notices[0]
