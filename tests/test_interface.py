"""fit and show, from Python and the command line."""

import json
import pickle

import numpy as np
import pytest
from cases import TEXTBOOK

import plainleaf
from plainleaf import ExtrapolationWarning, PlainleafError

DATA = TEXTBOOK["flat-past-the-last-cut"]["data"]
CARS = plainleaf.example_path()


def test_the_printed_tree():
    assert str(plainleaf.fit(DATA, "y")).split("\n\n")[:3] == [
        "Regression tree for y: 2 leaves from 8 rows.\n"
        "Training RMSE 2.236, R² 0.9419, RSS 40. Cross-validated RMSE 5.917, R² 0.5929.",
        "node  condition  n  mean  RSS\n"
        "   1  all rows   8    24  688\n"
        "   2    x <= 45  4    15   20  leaf 1\n"
        "   3    x > 45   4    33   20  leaf 2",
        "If a test does not say where a missing value goes, it takes the larger branch.",
    ]


def test_predict_warns_once_beyond_the_data():
    model = pickle.loads(pickle.dumps(plainleaf.fit(DATA, "y")))
    with pytest.warns(ExtrapolationWarning, match="2 of 4 rows") as caught:
        assert model.predict({"x": [10, 80, 95, 0]}).tolist() == [15, 33, 33, 15]
    assert len(caught) == 1
    assert model.apply({"x": [45, 46]}).tolist() == [1, 2]


@pytest.mark.filterwarnings("error")
def test_predict_is_quiet_inside_the_data():
    model = plainleaf.fit(DATA, "y")
    assert model.predict({"x": [10, 80]}).tolist() == [15, 33]
    assert model.predict({"x": []}).tolist() == []


def test_explain_takes_one_row_of_an_array():
    x = np.array(DATA["x"], float)[:, np.newaxis]
    assert plainleaf.fit(x, DATA["y"]).explain(x[-1]).prediction == 33


def test_predict_refuses_infinity():
    with pytest.raises(PlainleafError, match=r"'x', row 2.*infinite"):
        plainleaf.fit(DATA, "y").predict({"x": [1, float("-inf")]})


@pytest.mark.parametrize(
    "data", [{"x": [1], "y": [4]}, {"x": [1, 2], "y": [4, 4]}, {"x": [None] * 2, "y": [3, 5]}]
)
def test_nothing_to_split_gives_one_leaf(data):
    model = plainleaf.fit(data, "y")
    assert model.predict({"x": [1]}).tolist() == [4]
    assert model.pruning_table()["leaves"].to_list() == [1]
    assert model.importance()["importance"].to_list() == [0]
    assert "1 leaf" in str(model)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"max_depth": -1}, "max_depth must be a whole number from 0 up"),
        ({"max_leaves": 2.5}, "max_leaves"),
        ({"min_leaf": 0}, 'min_leaf .* or "auto"'),
        ({"min_leaf": 9}, "min_leaf is 9, but there are only 8 rows"),
        ({"prune": "best"}, '"1se" or "min" or "none"'),
        ({"prune": -1}, "prune"),
        ({"folds": 1}, "folds"),
        ({"folds": [1, 2]}, "2 values"),
        ({"folds": [1] * 8}, "two different"),
        ({"folds": [1, 2, None, 1, 2, 1, 2, 1]}, "row 3"),
        ({"threads": 0}, "threads"),
        ({"loss": "huber"}, "loss must be"),
        ({"loss": "tweedie"}, "needs a power"),
        ({"power": 1.5}, "power needs"),
        ({"monotone": {"x": 2}}, "monotone must"),
        ({"monotone": {"y": 1}}, "not among the predictors"),
        ({"monotone": {"x": 1}, "leaves": "linear"}, "cannot be combined"),
        ({"monotone": {"x": 1}, "categorical": "x"}, "no order"),
        ({"search": "optimal", "max_depth": 5}, "max_depth of"),
        ({"min_exposure": 3}, "needs an exposure"),
    ],
)
def test_impossible_options_are_refused(options, words):
    with pytest.raises(PlainleafError, match=words):
        plainleaf.fit(DATA, "y", **options)


def test_fit_and_show_commands_agree_with_python(cli, tmp_path):
    path, model = tmp_path / "model.json", plainleaf.fit(CARS, "mpg")
    result = cli("fit", CARS, "--target", "mpg", "-o", path)
    assert cli("show", path).stdout == f"{model}\n"
    assert result.stdout == f"{model}\n".replace(f"! {model.notices[0]}\n\n", "")
    assert "Left out 'name'" in result.stderr
    assert "chosen: smallest not clearly worse" in cli("show", path, "--pruning").stdout
    assert "displacement" in cli("show", path, "--importance").stdout.splitlines()[1]
    shown = json.loads(cli("show", path, "--json").stdout)
    assert shown["leaves"] == model.leaves().to_dicts()
    assert shown["pruning"] == model.pruning_table().to_dicts()


def test_fit_command_takes_the_python_options(cli):
    words = "--predictors weight,origin --predictors year --categorical origin=USA<Europe<Japan"
    words += " --monotone weight=-1 --max-leaves 6 --min-leaf 20 --prune 0.5 --loss gamma"
    model = plainleaf.fit(
        CARS,
        "mpg",
        ["weight", "origin", "year"],
        categorical={"origin": ["USA", "Europe", "Japan"]},
        monotone={"weight": -1},
        max_leaves=6,
        min_leaf=20,
        prune=0.5,
        loss="gamma",
    )
    assert cli("fit", CARS, "-t", "mpg", *words.split()).stdout == f"{model}\n"


def test_bad_input_exits_2_with_one_message(cli, tmp_path):
    assert "'mpg'" in cli("fit", CARS, "--target", "mgp", code=2).stderr
    assert "Cannot read" in cli("show", tmp_path / "absent.json", code=2).stderr
    data = tmp_path / "data.csv"
    data.write_text("x,y\n1,2\n")
    assert "would overwrite" in cli("fit", data, "-t", "y", "-o", data, code=2).stderr
    assert data.read_text() == "x,y\n1,2\n"


@pytest.mark.parametrize("command", plainleaf.cli.COMMANDS)
def test_every_command_has_help(cli, command):
    assert command in cli("--help").stdout
    assert "Options:" in cli(command, "--help").stdout


@pytest.mark.parametrize(
    ("name", "hint"),
    [("max_dept", "'max_depth'"), ("min_samples_leaf", "'min_leaf'"), ("zzz", "help")],
)
def test_an_unknown_option_gets_the_nearest_name(name, hint):
    with pytest.raises(PlainleafError, match=f"no option '{name}'.*{hint}"):
        plainleaf.fit(DATA, "y", **{name: 1})
