"""A kernel gives the same answer compiled as it does in plain Python."""

import polars as pl
import pytest
from samples import mixed_table

import plainleaf
from plainleaf.compiled import kernel_form, runnable
from plainleaf.errors import PlainleafError
from plainleaf.tree.losses import _fill_deviances

FITS = {
    "default": {},
    "poisson": {"loss": "poisson", "max_depth": 3},
    "tweedie": {"loss": "tweedie", "power": 1.5, "max_leaves": 5},
    "monotone": {"monotone": {"count": 1}, "max_depth": 3},
    "optimal": {"search": "optimal", "max_depth": 2},
    "linear": {"leaves": "linear", "max_depth": 1},
}


@pytest.mark.parametrize("name", FITS)
def test_both_forms_give_the_same_model_file(tmp_path, name):
    table = mixed_table(seed=3).with_columns(pl.col("y").abs())
    for form in ("python", "compiled"):
        with kernel_form(form):
            plainleaf.fit(table, "y", **FITS[name]).save(tmp_path / f"{form}.json")
    assert (tmp_path / "python.json").read_text() == (tmp_path / "compiled.json").read_text()


def test_the_switch_outranks_the_size_of_the_job():
    with kernel_form("compiled"):
        compiled = runnable(_fill_deviances, 1)
    with kernel_form("python"):
        python = runnable(_fill_deviances, 1e12)
    assert python.__wrapped__ is _fill_deviances
    assert type(compiled) is not type(python)


def test_an_unknown_form_is_refused():
    with kernel_form("fast"), pytest.raises(PlainleafError, match="PLAINLEAF_KERNELS"):
        runnable(_fill_deviances, 1)
