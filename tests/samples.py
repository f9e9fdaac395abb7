"""Seeded tables of every kind of column, and rows that probe a tree's boundaries."""

import datetime

import numpy as np
import polars as pl

from plainleaf.data.predictors import Kind

PLAIN_NAMES = ("x", "count", "group", "size", "flag", "day")
ODD_NAMES = ('a "b" <= c', "select", "<script>", "$5 to $9", "it's\\", "größe, #1")
ODD_LEVELS = ("a", "it's", 'say "hi"', "back\\slash", "NULL", "and", "007", "é {x}")


def mixed_table(seed, rows=80, missing=0.15, odd=False):
    """Numeric, integer, categorical, ordered, boolean and date columns, with a response y."""
    rng = np.random.default_rng(seed)
    levels = ODD_LEVELS if odd else tuple("abcde")
    x, count = rng.normal(size=rows) * 10.0 ** rng.integers(-3, 4), rng.integers(0, 6, rows)
    group, size = rng.integers(0, len(levels), rows), rng.integers(0, 3, rows)
    flag, day = rng.random(rows) < 0.5, rng.integers(0, 400, rows)
    y = (x > 0) * count + rng.normal(size=len(levels))[group] * 2 + size - flag + day / 200
    columns = [
        pl.Series(x),
        pl.Series(count),
        pl.Series([levels[code] for code in group]),
        pl.Series(["SML"[code] for code in size], dtype=pl.Enum(list("SML"))),
        pl.Series(flag),
        pl.Series([datetime.date(2023, 1, 1) + datetime.timedelta(int(d)) for d in day]),
    ]
    for j, column in enumerate(columns):
        if rng.random() < 0.6:
            is_kept = pl.Series(rng.random(rows) >= missing)
            columns[j] = pl.select(pl.when(is_kept).then(column)).to_series()
    table = pl.DataFrame(dict(zip(ODD_NAMES if odd else PLAIN_NAMES, columns, strict=True)))
    return table.with_columns(y=y + rng.normal(size=rows))


def probe_rows(model, seed=0, rows=300):
    """Rows drawn from every cut and its neighbours, every level, a new level, and missing."""
    rng, splits, columns = np.random.default_rng(seed), model.tree.splits, {}
    for position, predictor in enumerate(model.tree.predictors):
        cuts = splits.cut[(splits.predictor == position) & np.isfinite(splits.cut)]
        cuts = cuts if len(cuts) else np.zeros(1)
        if predictor.has_levels:
            pool = pl.Series([*predictor.levels, "never seen", None])
        elif predictor.kind is Kind.BOOLEAN:
            pool = pl.Series([True, False, None])
        elif predictor.kind is Kind.NUMERIC:
            near = [cuts, np.nextafter(cuts, np.inf), np.nextafter(cuts, -np.inf)]
            pool = pl.Series([*np.concatenate(near).tolist(), None])
        else:
            near = np.concatenate([cuts - 1, cuts, cuts + 1]).astype(int).tolist()
            pool = pl.Series([*near, None])
            pool = pool.cast(pl.Date if predictor.kind is Kind.DATE else pl.Datetime("us"))
        columns[predictor.name] = pool.gather(rng.integers(0, len(pool), rows))
    return pl.DataFrame(columns)
