"""Rows that are not independent stay on one side of every fold."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.model_selection import GroupKFold, KFold, RepeatedKFold, TimeSeriesSplit

import plainleaf
from plainleaf import PlainleafError, PlainleafWarning
from plainleaf.data.training import training_set
from plainleaf.growing.folds import plan_folds, related_rows
from plainleaf.tree.options import Options


def visits(seed=0, patients=40, columns=("age", "bmi")):
    """Eight visits each. Patients differ, but not by anything that was recorded."""
    rng, own = np.random.default_rng(seed), np.repeat(np.arange(patients), 8)
    traits = {
        "age": rng.integers(20, 80, patients),
        "bmi": rng.normal(27, 4, patients).round(1),
        "height": rng.integers(150, 195, patients),
        "sex": rng.choice(["f", "m"], patients),
        "score": rng.random(patients),
    }
    table = pd.DataFrame({name: traits[name][own] for name in columns})
    y = rng.normal(size=patients)[own] + 0.1 * rng.normal(size=len(own))
    return table.assign(visit=np.arange(len(own)) % 8, y=y), own


@pytest.mark.parametrize("columns", [("age", "bmi"), ("score",), ("age", "sex", "height")])
def test_a_patients_visits_are_found_and_kept_together(columns):
    tables = [visits(seed, columns=columns)[0] for seed in range(30)]
    models = [plainleaf.fit(table, "y") for table in tables]
    assert sum(model.n_leaves > 1 for model in models) <= 2  # forty patients can differ by chance
    assert "The rows fall into 40 clusters" in str(models[0])
    assert plainleaf.fit(tables[0], "y", find_groups=False).n_leaves > 15


@pytest.mark.parametrize("levels", [4, 10, 10**9])
@pytest.mark.parametrize("copies", [60, 300])
def test_copies_are_found_and_kept_together(levels, copies):
    rng = np.random.default_rng(levels)
    rows = np.append(np.arange(300), np.arange(copies))
    model = plainleaf.fit(rng.integers(0, levels, (300, 3))[rows], rng.normal(size=300)[rows])
    assert model.n_leaves == 1
    assert f"{copies} of the {len(rows)} rows are copies" in str(model)


@pytest.mark.parametrize(
    "response",
    [
        lambda x, rng: x[:, 0] + rng.normal(size=len(x)),
        lambda x, rng: rng.poisson(0.1 + x[:, 0] / 9),
        lambda x, rng: 7.1 * x[:, 0] + x[:, 1] * x[:, 2],
        lambda x, rng: np.round(100 * x[:, 0] + rng.normal(size=len(x))),
        lambda x, rng: (rng.random(len(x)) < 0.1) * rng.gamma(1, size=len(x)),
    ],
)
def test_rows_that_repeat_because_columns_are_coarse_stay_independent(response):
    rng = np.random.default_rng(0)
    x = rng.integers(0, 5, (2000, 3))
    assert related_rows(training_set(x, response(x, rng))) is None


def test_a_factor_with_traits_of_its_own_is_still_split_on():
    table, own = visits()
    assert plainleaf.fit(table.assign(town=own.astype(str)), "y").n_leaves > 10


def test_an_id_column_groups_its_rows_and_is_named_if_used():
    table, own = visits(columns=())
    table["PolicyNum"] = 120_000 + own
    assert "40 groups by 'PolicyNum'" in str(plainleaf.fit(table, "y"))
    with pytest.warns(PlainleafWarning, match="'PolicyNum', which looks like an id"):
        plainleaf.fit(table, "y", max_depth=2)


@settings(max_examples=20)
@given(st.integers(0, 10**6), st.integers(2, 60))
def test_groups_are_dealt_whole_whatever_the_order_of_rows(seed, count):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"x": rng.random(200), "y": rng.random(200), "g": np.arange(200) % count})

    def tested_values(rows):
        data = training_set(rows, "y", groups="g")
        plan = plan_folds(data, Options())
        assert not any(np.isin(data.groups[f.test], data.groups[f.train]).any() for f in plan.folds)
        return [sorted(data.y[fold.test]) for fold in plan.folds]

    folds = tested_values(table)
    assert (len(folds), sum(map(len, folds))) == (min(count, 10), 200)
    assert folds == tested_values(table.sample(frac=1, random_state=seed))


@given(st.lists(st.integers(0, 30), min_size=2, max_size=80).filter(lambda t: len(set(t)) > 1))
def test_forward_folds_never_train_on_the_future(times):
    data = training_set({"x": times, "y": times, "t": times}, "y", forward_by="t")
    folds = plan_folds(data, Options()).folds
    assert 1 <= len(folds) <= 10
    assert all(data.time[fold.train].max() < data.time[fold.test].min() for fold in folds)
    assert data.time[folds[-1].test].max() == max(times)


def test_a_random_walk_is_not_mistaken_for_signal():
    rng = np.random.default_rng(1)
    data = {name: rng.normal(size=400).cumsum() for name in "aby"} | {"day": np.arange(400)}
    shuffled = plainleaf.fit(data, "y", exclude="day").pruning_table()
    forward = plainleaf.fit(data, "y", forward_by="day").pruning_table()
    assert forward["cv_error"].min() > 3 * shuffled["cv_error"].min()


def cv_errors(table, **options):
    return plainleaf.fit(table, "y", **options).pruning_table()["cv_error"].to_list()


def test_a_splitter_equals_its_labels_and_its_pairs_even_with_rows_left_out():
    table, own = visits()
    table.loc[[3, 100], "y"] = np.nan
    expected = cv_errors(table, folds=np.arange(320) // 80)
    assert cv_errors(table, folds=KFold(4)) == expected
    assert cv_errors(table, folds=KFold(4).split(table)) == expected
    assert min(cv_errors(table, folds=GroupKFold(5), groups=own)) > 0.8


@pytest.mark.parametrize("splitter", [RepeatedKFold(random_state=0), TimeSeriesSplit()])
def test_errors_keep_their_scale_when_rows_are_tested_often_or_never(splitter):
    x, y = np.random.default_rng(0).normal(size=(2, 600))
    table = plainleaf.fit({"x": x}, y, folds=splitter).pruning_table()
    assert table["cv_error"][0] == pytest.approx(1, abs=0.06)
    assert table["cv_se"][0] == pytest.approx(np.sqrt(2 / 600), rel=0.2)


def test_a_label_for_each_of_many_policies_gives_ten_folds():
    table, own = visits(patients=300)
    model = plainleaf.fit(table.assign(policy=own), "y", folds="policy")
    assert (model.n_leaves, model.tree.provenance.pruning.folds) == (1, 10)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"groups": "visit", "folds": KFold(4)}, "on both sides"),
        ({"folds": GroupKFold(4)}, "GroupKFold could not split"),
        ({"groups": [1] * 320}, "same group"),
        ({"groups": "age", "forward_by": "visit"}, "cannot be combined"),
        ({"forward_by": "visit", "folds": KFold(4)}, "forward_by makes the folds"),
        ({"folds": [([0, 1], [1, 2])]}, "also trains on"),
        ({"folds": [([0, 1], [999])]}, "row positions"),
        ({"folds": pd.Series(np.arange(320) % 2, index=np.arange(320)[::-1])}, "index"),
    ],
)
def test_folds_that_cannot_work_are_refused(options, words):
    with pytest.raises(PlainleafError, match=words):
        plainleaf.fit(visits()[0], "y", **options)


@pytest.mark.parametrize("columns", [{"exclude": "policy_id"}, {"predictors": ["a", "b"]}])
def test_an_id_that_is_kept_out_of_the_tree_still_makes_the_groups(columns):
    rng, policy = np.random.default_rng(0), np.repeat(np.arange(300), 5)
    a, b = rng.integers(0, 20, (2, 300))[:, policy]
    table = {
        "policy_id": policy,
        "a": a,
        "b": b,
        "y": rng.normal(size=300)[policy] + rng.random(1500),
    }
    model = plainleaf.fit(table, "y", **columns)
    assert model.n_leaves == 1 and "300 groups in 'policy_id'" in " ".join(model.notices)
    assert plainleaf.fit(table, "y", find_groups=False, **columns).n_leaves > 20
