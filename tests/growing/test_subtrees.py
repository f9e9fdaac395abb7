"""Pruning a finished model."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import plainleaf
from plainleaf import PlainleafError


def rows(seed):
    rng = np.random.default_rng(seed)
    a, b = rng.random((2, 120))
    return {"a": a, "b": b, "y": rng.poisson(1 + 6 * a * b)}


@settings(max_examples=8)
@given(st.integers(0, 10**6), st.sampled_from([{}, {"loss": "poisson", "cap": 6}]))
def test_pruning_afterwards_equals_pruning_in_the_fit(seed, options):
    data, options = rows(seed), options | {"max_depth": 3}
    whole = plainleaf.fit(data, "y", **options)
    for cp in (0.003, 0.03, 0.3):
        after, during = whole.prune(cp=cp), plainleaf.fit(data, "y", cp=cp, **options)
        assert after.predict(data) == pytest.approx(during.predict(data))
        assert after.deviance == pytest.approx(during.deviance)
        far = {"a": np.linspace(0, 1, 50), "b": np.linspace(1, 0, 50)}
        assert after.audit(far)["support"].equals(during.audit(far)["support"])


@settings(max_examples=8)
@given(st.integers(0, 10**6))
def test_a_number_of_leaves_gives_the_best_subtree_of_that_size(seed):
    whole = plainleaf.fit(rows(seed), "y", max_depth=3)
    splits, stats = whole.tree.splits, whole.tree.evidence.stats
    for size in range(1, whole.n_leaves + 1):
        best = max(
            stats.gain[list(nodes)].sum()
            for nodes in itertools.combinations(splits.branches, size - 1)
            if all(node == 0 or splits.parent[node] in nodes for node in nodes)
        )
        smaller = whole.prune(leaves=size)
        assert (smaller.n_leaves, smaller.rss) == (size, pytest.approx(stats.deviance[0] - best))


def test_a_pruned_model_prints_and_saves(tmp_path):
    smaller = plainleaf.fit(plainleaf.example_path(), "mpg", exclude="name").prune(leaves=3)
    smaller.save(tmp_path / "model.json")
    assert str(plainleaf.load(tmp_path / "model.json")) == str(smaller)
    assert "the size that you pruned it to" in str(smaller)
    assert smaller.pruning_table().filter("chosen")["leaves"].item() == 3


@pytest.mark.parametrize(
    ("options", "size", "words"),
    [
        ({}, {}, "exactly one"),
        ({}, {"alpha": -1}, "from 0 up"),
        ({}, {"leaves": 9}, "cannot add"),
        ({"leaves": "linear"}, {"leaves": 1}, "linear leaves cannot be pruned"),
    ],
)
def test_what_cannot_be_pruned_is_refused(options, size, words):
    with pytest.raises(PlainleafError, match=words):
        plainleaf.fit(rows(0), "y", max_depth=1, **options).prune(**size)
