import numpy as np
import pytest
from numpy.testing import assert_array_equal

from plainleaf.data.files import read
from plainleaf.data.training import training_set
from plainleaf.errors import PlainleafError

pytestmark = pytest.mark.usefixtures("either_reader")


def groups(seed, size):
    rng = np.random.default_rng(seed)
    return {
        name: rng.integers(-200, 900, rng.integers(2, size)).tolist() for name in (2021, 2022, 2023)
    }


@pytest.mark.parametrize("size", [5, 120])
@pytest.mark.parametrize(
    ("subtotal", "grand"),
    [
        ("{} Total", "Grand Total"),
        ("{} Ergebnis", "Gesamtergebnis"),
        ("\u5c0f\u8ba1", None),
        ("", "All"),
    ],
)
def test_subtotals_are_left_out(saved, size, subtotal, grand):
    costs, lines = groups(size, size), ["year,age,y"]
    for year, values in costs.items():
        lines += [f"{year},{20 + k % 7},{value}" for k, value in enumerate(values)]
        lines.append(f"{subtotal.format(year)},,{sum(values)}")
    every = np.concatenate(list(costs.values()))
    lines += [f"{grand},,{every.sum()}"] if grand else []
    rows = training_set(saved("\n".join(lines)), "y")
    assert_array_equal(rows.y, every)
    assert f"Left out {4 if grand else 3} rows of subtotals" in rows.notices[0]


@pytest.mark.parametrize("label", ["All", "Gesamtergebnis", "Yhteens\u00e4", ""])
@pytest.mark.parametrize("age", ["", "33"])
def test_a_last_total_is_known_by_its_sum(saved, label, age):
    text = "g,age,y\na,20,10.5\nb,31,7\na,45,120\nb,28,3\n" + f"{label},{age},140.5\n"
    with pytest.raises(PlainleafError, match=r"totals row.*--skip-last 1"):
        read(saved(text))


@pytest.mark.parametrize("seed", range(30))
def test_small_counts_are_no_totals(saved, seed):
    rng = np.random.default_rng(seed)
    rows = [f"{rng.choice(list('abcd'))},{rng.poisson(1)},{rng.poisson(0.3)}" for _ in range(20)]
    assert len(read(saved("\n".join(["g,x,y", *rows])))) == 20


@pytest.mark.parametrize("above", [False, True])
@pytest.mark.parametrize("summary", [np.sum, np.mean])
def test_subtotals_may_be_means_and_stand_above(saved, above, summary):
    costs, lines = groups(1, 30), ["year,age,y"]
    for year, values in costs.items():
        rows = [f"{year},{20 + k % 7},{value}" for k, value in enumerate(values)]
        rows.insert(0 if above else len(rows), f"{year} Ergebnis,,{summary(values)}")
        lines += rows
    assert_array_equal(training_set(saved("\n".join(lines)), "y").y, np.hstack([*costs.values()]))


def test_a_total_in_the_first_row(saved):
    path = saved("g,age,y\nInsgesamt,,140.5\na,20,10.5\nb,31,7\na,45,120\nb,28,3\n")
    with pytest.raises(PlainleafError, match=r"line 2.*totals row.*--skip-first 1"):
        read(path)
    assert (len(read(path, skip_first=1)), len(read(path, skip_last=0))) == (4, 5)


def test_the_margin_of_a_pivot_table_of_means(saved):
    with pytest.raises(PlainleafError, match="totals row"):
        read(saved("g,y\na,10\nb,20\nc,60\nAll,17.5\n"))


def test_rows_in_pairs_are_no_subtotals(saved):
    rows = [f"{year},{who},{year % 7}" for year in range(1970, 1990) for who in ("Men", "Women")]
    rows.insert(10, "0,Guest,0")
    rows.insert(10, "1,Guest,3")
    assert len(read(saved("\n".join(["year,division,y", *rows])))) == 42
