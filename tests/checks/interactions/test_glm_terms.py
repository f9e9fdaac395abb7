"""A term on dates or times picks the rows that the model does, however pandas holds them."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import patsy
import pytest

import plainleaf
from plainleaf.checks.interactions.glm_terms import glm_term
from plainleaf.data.training import training_set
from plainleaf.tree.regions import Constraint


@pytest.mark.parametrize("step", ["h", "D"])
@pytest.mark.parametrize("form", ["plain", "zoned", "zoned text", "day first"])
def test_the_term_selects_the_models_rows(step, form, tmp_path):
    zone = "Asia/Tokyo" if "zoned" in form else None
    at = pd.Series(pd.date_range("2024-01-05", periods=60, freq=step, tz=zone))
    frame = source = pd.DataFrame({"at": at.mask(at.index == 7), "y": np.arange(60.0)})
    if form in ("zoned text", "day first"):
        spelling = "%d/%m/%Y %H:%M" if form == "day first" else "%Y-%m-%dT%H:%M:%S%z"
        frame.to_csv(tmp_path / "d.csv", index=False, date_format=spelling)
        order = {"date_order": "dmy"} if form == "day first" else {}
        frame, source = pd.read_csv(tmp_path / "d.csv"), plainleaf.read(tmp_path / "d.csv", **order)
    rows = training_set(source, "y")
    later = Constraint(low=rows.x[30, 0], missing=False)
    term = glm_term(rows, SimpleNamespace(region={0: later}, needs_step=[False]))
    chosen = np.asarray(patsy.dmatrix(f"0 + {term}", frame))[:, 0]
    assert np.flatnonzero(chosen).tolist() == list(range(31, 60))
