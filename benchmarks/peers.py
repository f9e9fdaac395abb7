"""One tree from each library, on two threads, from raw arrays. Each returns a fitted predictor."""

import shutil
import subprocess
import tempfile

import lightgbm
import numpy as np
import xgboost
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.tree import DecisionTreeRegressor

import plainleaf

THREADS = 2
MIN_LEAF = 5


def ours(load, depth, **options):
    return plainleaf.fit(
        load.x,
        load.y,
        weights=load.weights,
        categorical=[f"x{j}" for j in load.categorical] or None,
        **{"max_depth": depth, "min_leaf": MIN_LEAF, "prune": "none", "threads": THREADS} | options,
    )


def scikit_learn(load, depth, **options):
    tree = DecisionTreeRegressor(max_depth=depth, min_samples_leaf=MIN_LEAF, **options)
    return tree.fit(load.x, load.y, sample_weight=load.weights)


def _xgboost(load, depth, method):
    native = bool(load.categorical) and method == "hist"
    kinds = ["c" if j in load.categorical else "q" for j in range(load.x.shape[1])]
    return xgboost.XGBRegressor(
        n_estimators=1,
        learning_rate=1,
        reg_lambda=0,
        max_depth=depth or (0 if method == "hist" else 60),
        min_child_weight=MIN_LEAF,
        tree_method=method,
        n_jobs=THREADS,
        enable_categorical=native,
        feature_types=kinds if native else None,
    ).fit(load.x, load.y, sample_weight=load.weights)


def xgboost_exact(load, depth):
    return _xgboost(load, depth, "exact")


def xgboost_hist(load, depth):
    return _xgboost(load, depth, "hist")


def light_gbm(load, depth):
    options = {
        "learning_rate": 1,
        "max_depth": depth or -1,
        "num_leaves": 2**depth if depth else min(len(load.y) // MIN_LEAF, 131_072),
        "min_data_in_leaf": MIN_LEAF,
        "num_threads": THREADS,
        "verbose": -1,
    }
    data = lightgbm.Dataset(
        load.x, load.y, weight=load.weights, categorical_feature=load.categorical
    )
    return lightgbm.train(options, data, num_boost_round=1)


def hist_gradient_boosting(load, depth):
    return HistGradientBoostingRegressor(
        max_iter=1,
        learning_rate=1,
        max_depth=depth,
        max_leaf_nodes=None,
        min_samples_leaf=MIN_LEAF,
        early_stopping=False,
        categorical_features=load.categorical or None,
    ).fit(load.x, load.y, sample_weight=load.weights)


_RPART = """
library(rpart)
cells <- matrix(readBin("{path}", "double", {rows} * ({columns} + 2)), {rows}, byrow = TRUE)
d <- as.data.frame(cells[, 1:{columns}]); d$y <- cells[, {columns} + 1]; w <- cells[, {columns} + 2]
for (j in c({factors})) d[[j]] <- factor(d[[j]])
control <- rpart.control(cp = 0, xval = {folds}, maxdepth = {depth}, minbucket = {least},
                         minsplit = 2 * {least}, maxcompete = 0, maxsurrogate = 0)
times <- c()
while (sum(times) < 1) {{
  start <- Sys.time(); rpart(y ~ ., d, weights = w, control = control)
  times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
}}
cat(min(times))
"""


def rpart_seconds(load, depth, folds=0):
    """Timed inside R, without its start-up. None if R is not installed."""
    if not shutil.which("Rscript"):
        return None
    weights = np.ones(len(load.y)) if load.weights is None else load.weights
    with tempfile.NamedTemporaryFile() as file:
        np.column_stack([load.x, load.y, weights]).tofile(file.name)
        script = _RPART.format(
            path=file.name,
            rows=len(load.y),
            columns=load.x.shape[1],
            factors=", ".join(str(j + 1) for j in load.categorical),
            folds=folds,
            depth=depth or 30,
            least=MIN_LEAF,
        )
        return float(subprocess.check_output(["Rscript", "-e", script]))
