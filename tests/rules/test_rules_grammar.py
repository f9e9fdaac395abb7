"""What people type, and what is refused."""

import datetime
import itertools
import math
import random
import re

import numpy as np
import polars as pl
import pytest

import plainleaf
from plainleaf import PlainleafError, from_rules

ROWS = {"x": [-2, -1.5, 0, 0], "z": [9, 9, 2, 3]}


@pytest.mark.parametrize(
    "text",
    [
        "x ≤ −1.5 → 1\nx > −1.5 & z ≤ 2 → 2\nx > −1.5, z > 2 → 3",
        "\ufeff# three leaves\r\n\r\nx<=-1.5->1 # low\r\nx>-1.5 AND z<=2->2\r\nz>2 And x>-1.5->3",
        "R1: if -1.5 >= x then 1\nLeaf 2: (x > -1.5) && (2 >= z) => 2\n(-1.5 < x, 2 < z) -> 3",
        "`x` <= -15e-1 -> MEAN(0, 2)\n'x' > -1.5, \"z\" < 2.5 -> +2.\nx > -1.5, z ≥ 2.5 -> 3",
    ],
)
def test_spellings(text):
    assert from_rules(text).predict(ROWS).tolist() == [1, 1, 2, 3]


def test_lists_and_paths(tmp_path):
    lines = ["x ≤ 0 -> 1\n", "x > 0 -> 2\n"]
    (tmp_path / "rules.txt").write_text("".join(lines), encoding="utf-16")
    assert from_rules(tmp_path / "rules.txt").rules() == from_rules(lines).rules()
    for given, message in [(tmp_path / "no", "Cannot read"), ("a.txt", "Path"), (3, "not int")]:
        with pytest.raises(PlainleafError, match=message):
            from_rules(given)


def test_strict_comparisons_are_exact_and_print_as_typed():
    model = from_rules("x < 0 -> 1\n0 <= x < 3 -> 2\nx >= 3 -> 3")
    assert model.predict({"x": [-5e-324, 0, math.nextafter(3, 0), 3]}).tolist() == [1, 2, 2, 3]
    assert model.leaves()["rule"].to_list() == ["x < 0", "0 <= x < 3", "x >= 3"]


def test_levels_booleans_dates_and_orders():
    model = from_rules("home town = New York -> 1\nhome town != New York -> 2")
    assert model.predict({"home town": ["New York", "Oslo", None]}).tolist() == [1, 2, 2]
    assert '"home town" not in {"New York"}' in repr(model)
    model = from_rules("cyl in {4, 5} or missing -> 1\ncyl == 6 or cyl = 8 -> 2")
    assert model.predict({"cyl": [8, 4, None]}).tolist() == [2, 1, 1]
    assert from_rules("f is true -> 1\nf = FALSE -> 2").predict({"f": [False]}).tolist() == [2]
    model = from_rules("day < 2024-03-01 -> 1\nday >= 2024-03-01 -> 2")
    days = [datetime.date(2024, 2, 29), datetime.date(2024, 3, 1)]
    assert model.predict({"day": days}).tolist() == [1, 2]
    data = pl.DataFrame(
        {"size": pl.Series(list("LMS"), dtype=pl.Enum(list("SML"))), "y": [9, 3, 1]}
    )
    for order, given in [
        ("column: size is ordered {S, M, L}", data.cast({"size": str})),
        ("", data),
    ]:
        model = from_rules(f"size <= M\nsize > M\n{order}", given, "y")
        assert model.predict(given).tolist() == [9, 2, 2]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x <= 1 -> 5\nx >> 1 -> 6", "line 2, column 4"),
        ("x <= abc", "line 1, column 6: expected a number"),
        ("x <= 1 -> ", "line 1, column 10"),
        ("x <= 1,000", "column 11"),
        ("all -> mean(1,000)", "thousands"),
        ("all -> mean()", "at least one"),
        ("all -> 1e999", "too large"),
        ('"x <= 1', "never closed"),
        ("all -> __import__('os').getcwd()", "column 8"),
        ("x <= 1 or z > 2", "`or` joins"),
        ("x <= 1 or x is missing and z > 2", "`or` joins"),
        ("trainig: x <= 1", "one of training"),
        ("# nothing", "no rules"),
        ("(" * 1000, "nested"),
        ("x <= 2\nx > 1", r"lines 1 and 2 overlap: both cover x = 1\.5"),
        ("x <= 2\nx >= 2", r"overlap: both cover x = 2\."),
        ("x < 2\nx > 2", r"gap: no rule covers x = 2\."),
        ("x <= 1\nx > 1 and z <= 0", r"gap: no rule covers x = 2, z = 1\."),
        ("all\nall", "overlap"),
        ("g = a", "g = any other level"),
        ("x is not missing", "no rule covers x is missing"),
        ("x <= 1 or missing\nx > 1 or missing", "both cover x is missing"),
        ("x <= 0, g = a\nx <= 0, g = b\nx > 0, g = a\nx > 0, g in {b, c}", "x = -1, g = c"),
        ("x <= 1\nx > 1\nx > 3 and x <= 2", "Line 3: this leaf is unreachable"),
        ("x <= 1\nx = a", "not against levels"),
        ("d <= 2024-02-30\nd > 2024-02-30", "expected a date"),
        ("all -> 1\ntraining: 3 <= x <= 2", "range of 'x' is empty"),
        ("all -> -1\nloss: poisson", "not a possible value"),
        (
            "x <= 2, z <= 1\nx > 2, z <= 2\nx > 1, z > 2\nx <= 1, z > 1\n1 < x <= 2, 1 < z <= 2",
            "No tree can produce",
        ),
    ],
)
def test_refusals(text, message):
    with pytest.raises(PlainleafError, match=message):
        from_rules(text)


def random_boxes(rng):
    """A partition of a 4 x 4 x 4 grid, often with one box spoiled, dropped or repeated."""
    boxes = [[(0, 4)] * 3]
    for _ in range(rng.randint(1, 9)):
        box, j = rng.choice(boxes), rng.randrange(3)
        if box[j][1] - box[j][0] > 1:
            cut, other = rng.randrange(box[j][0] + 1, box[j][1]), list(box)
            box[j], other[j] = (box[j][0], cut), (cut, box[j][1])
            boxes.append(other)
    rng.shuffle(boxes)
    if rng.random() < 0.5:
        boxes[0][rng.randrange(3)] = tuple(sorted(rng.sample(range(5), 2)))
    return boxes if rng.random() < 0.8 else [*boxes[1:], boxes[-1]]


def test_verdicts_and_example_points_agree_with_counting_on_a_grid():
    rng, cells = random.Random(0), list(itertools.product(range(1, 5), repeat=3))

    def covering(boxes, cell):
        inside = (all(a < x <= b for x, (a, b) in zip(cell, box, strict=True)) for box in boxes)
        return np.flatnonzero(list(inside)).tolist()

    def rule(box):
        tests = [f"x{j} > {a}" for j, (a, _) in enumerate(box) if a]
        return ", ".join(tests + [f"x{j} <= {b}" for j, (_, b) in enumerate(box) if b < 4]) or "all"

    for _ in range(400):
        boxes = random_boxes(rng)
        lines = [f"{rule(box)} -> {k}" for k, box in enumerate(boxes)]
        if all(len(covering(boxes, cell)) == 1 for cell in cells):
            answers = from_rules(lines).predict(
                pl.DataFrame(cells, ["x0", "x1", "x2"], orient="row")
            )
            assert [[k] for k in answers] == [covering(boxes, cell) for cell in cells]
            continue
        with pytest.raises(PlainleafError, match=r"gap|overlap") as refusal:
            from_rules(lines)
        point = dict(re.findall(r"x(\d) = (-?\d+(?:\.\d+)?)", message := str(refusal.value)))
        cell = [min(max(math.ceil(float(point.get(str(j), 1))), 1), 4) for j in range(3)]
        found = len(covering(boxes, cell))
        assert found == 0 if "leave a gap" in message else found > 1


def test_mangled_rules_raise_only_our_error():
    text = (
        "x <= 1 and g in {a, 'b'} -> mean(1, 2) [also x is missing, g is new]\n"
        "x <= 1 and (g = c or g is missing) -> max(0, 2 - 3 * (clip(x, 0, inf) - 1) + g{c: 1})\n"
        "x > 1, d < 2024-01-31, f is true\nx > 1, d < 2024-01-31, f != true -> 3\n"
        "x > 1, d >= 2024-01-31 -> 4\ntraining: 0 <= x <= 3, g in {a, b, c}\ntarget: y\n"
        'column: s is ordered {S, M}, missing {"-"}, first_year 1950\npredictors: x, g\n'
    )
    rng, tokens, accepted = random.Random(0), re.findall(r"[\w-]+|.|\n", text), 0
    spare = [*tokens, "\\", "\0", "1e308", "0001-01-01", "all", "not", "loss", "\ud800", "İ", "{}"]
    for _ in range(3000):
        mangled = list(tokens)
        for _ in range(rng.randint(1, 2)):
            at = rng.randrange(len(mangled))
            mangled[at : at + rng.randint(0, 3)] = rng.choices(spare, k=rng.randint(0, 2))
        try:
            model = from_rules("".join(mangled))
        except PlainleafError:
            continue
        accepted += 1
        assert from_rules(model.rules()).n_leaves == model.n_leaves
    assert 50 < accepted < 2000


def test_a_bad_rules_file_exits_2_with_its_place(cli, tmp_path):
    (tmp_path / "rules.txt").write_text("x <= 1\nx ? 1")
    message = cli("show", tmp_path / "rules.txt", code=2).stderr
    assert "rules.txt" in message and "line 2, column 3" in message


def test_a_typed_tree_saves_and_loads(tmp_path):
    from_rules("x <= 1 -> mean(1, 4)\nx > 1\ntraining: x >= 0").save(tmp_path / "model.json")
    model = plainleaf.load(tmp_path / "model.json")
    assert model.predict({"x": [0]}).tolist() == [2.5]
    assert model.worked().leaves[0].rss == 4.5
    with pytest.raises(PlainleafError, match="Row 2 reaches leaf 2, which has no value"):
        model.predict({"x": [0, 5]})
