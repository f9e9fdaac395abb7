"""Saving and loading."""

import json
from dataclasses import is_dataclass
from pathlib import Path
from typing import get_args, get_type_hints

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import mixed_table, probe_rows

import plainleaf
from plainleaf import PlainleafError
from plainleaf.model_file.schema import SavedTree
from plainleaf.model_file.storage import model_json
from plainleaf.tree.tree import Tree

SAVED = Path(__file__).with_name("saved")
KINDS = [{}, {"prune": "none"}, {"loss": "poisson", "exposure": "t"}, {"leaves": "linear"}]


def fitted(seed, **options):
    table = mixed_table(seed, odd=True)
    if "exposure" in options:
        table = table.with_columns(pl.col("y").abs().round(), t=0.5)
    return plainleaf.fit(table, "y", **options)


@settings(max_examples=20)
@given(st.integers(0, 10**6), st.sampled_from(KINDS))
def test_round_trip_changes_nothing(tmp_path, seed, options):
    model = fitted(seed, **options)
    model.save(tmp_path / "model.json")
    loaded, rows = plainleaf.load(tmp_path / "model.json"), probe_rows(model)
    assert loaded.predict(rows, rates=True).tobytes() == model.predict(rows, rates=True).tobytes()
    assert loaded.audit(rows, rates=True).equals(model.audit(rows, rates=True))
    assert (str(loaded), model_json(loaded.tree)) == (str(model), model_json(model.tree))
    json.loads(model_json(model.tree), parse_constant=pytest.fail)


@pytest.mark.parametrize("path", sorted(SAVED.glob("*.json")), ids=lambda path: path.stem)
def test_files_from_released_formats_open_whole(path):
    model, expected = plainleaf.load(path), pl.read_csv(path.with_suffix(".csv"))
    assert model.predict(expected).tolist() == expected["prediction"].to_list()
    audit = model.audit(expected)
    assert audit["support"].to_list() == expected["support"].to_list()
    for column in ("line", "lower", "upper"):
        np.testing.assert_allclose(
            audit[column].to_numpy(), expected[column].cast(float).to_numpy()
        )
    saved_again = set(named_values(json.loads(model_json(model.tree))["tree"]))
    changed = set(named_values(json.loads(path.read_bytes())["tree"])) - saved_again
    # Options left at a default that has changed since are now stated.
    assert changed <= {("prune", '"auto"'), ("min_leaf", '"auto"'), ("credibility", "null")}


def named_values(part, name=""):
    """Each value in a JSON document under its field's name, wherever a migration moved it."""
    if isinstance(part, dict):
        for key, item in part.items():
            yield from named_values(item, key)
    elif isinstance(part, list) and part and isinstance(part[0], dict):
        for item in part:
            yield from named_values(item)
    else:
        yield name, json.dumps(part)


@pytest.mark.parametrize("saved_again", [False, True], ids=["format 1", "current"])
@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"equations":', '"equation":', "`equations?`"),
        ('"roles":{', '"roles":{"shift":"x",', "`shift`"),
        ('"floor":', '"ceiling":1,"floor":', "`ceiling`"),
        ('"written_by":', '"note":1,"written_by":', "`note`"),
        (',"was_empty":false', "", "`was_empty`"),
    ],
)
def test_an_unknown_or_absent_field_is_refused_by_name(tmp_path, saved_again, old, new, words):
    path = SAVED / "v1_linear.json"
    text = model_json(plainleaf.load(path).tree) if saved_again else path.read_text()
    (tmp_path / "model.json").write_text(text.replace(old, new))
    with pytest.raises(PlainleafError, match=words):
        plainleaf.load(tmp_path / "model.json")


def test_an_option_that_plays_no_part_in_prediction_does_not_stop_a_file(tmp_path):
    path, row = SAVED / "v1_linear.json", {"weight": [3000], "year": [1975], "origin": ["USA"]}
    (tmp_path / "model.json").write_text(path.read_text().replace('"guarded"', '"new"'))
    assert plainleaf.load(tmp_path / "model.json").predict(row) == plainleaf.load(path).predict(row)


def field_names(kind):
    """The names in a record or a part of the schema, with those of the parts inside it."""
    if is_dataclass(kind) or hasattr(kind, "__struct_fields__"):
        return {name: field_names(own) for name, own in get_type_hints(kind).items()}
    return next(filter(None, map(field_names, get_args(kind))), None)


@pytest.mark.parametrize("part", ["predictors", "splits", "roles", "evidence", "provenance"])
def test_the_schema_leaves_nothing_unsaved(part):
    in_memory, saved = (get_type_hints(kind)[part] for kind in (Tree, SavedTree))
    assert field_names(in_memory) == field_names(saved)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_saved_again_on_windows_opens(tmp_path, encoding):
    text = model_json(fitted(0).tree)
    (tmp_path / "model.json").write_text(text, encoding=encoding)
    assert model_json(plainleaf.load(tmp_path / "model.json").tree) == text


def test_listed_responses_are_kept(tmp_path):
    model = plainleaf.from_rules("x <= 1 -> mean(3, 7, 8)\nx > 1 -> mean(1, 2)")
    model.save(tmp_path / "model.json")
    assert str(plainleaf.load(tmp_path / "model.json").worked()) == str(model.worked())


def test_a_chain_of_5000_levels_fits_prints_saves_and_loads(tmp_path):
    data = {"x": np.arange(5001), "y": np.arange(5001) % 2}
    plainleaf.fit(data, "y", prune="none", min_leaf=1).save(tmp_path / "chain.json")
    model = plainleaf.load(tmp_path / "chain.json")
    assert model.tree.splits.depth.max() == 5000
    assert (model.predict(data) == data["y"]).all()
    assert "(depth 5000) x > 4999.5" in str(model.summary(full=True))
    assert len(model.leaves()) == 5001


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda text: text[: len(text) // 2], "damaged"),
        (lambda text: "", "damaged"),
        (lambda text: "[" * 100_000, "damaged"),
        (lambda text: '{"trees": 3}', "not a plainleaf model"),
        (lambda text: text.replace('"version":2', '"version":99'), "99, which is newer"),
        (lambda text: text.replace('"predictor":[0,-1,-1]', '"predictor":[0,0,0]'), "one tree"),
        (lambda text: text.replace('"predictor":[0,-1,-1]', '"predictor":[4,-1,-1]'), "predictor"),
        (lambda text: text.replace('"cut":[1.5', '"cut":["wide"'), "splits.cut"),
    ],
)
def test_bad_files_get_a_clear_error(tmp_path, change, words):
    text = model_json(plainleaf.fit({"x": [1, 2], "y": [0, 1]}, "y", prune="none").tree)
    (tmp_path / "bad.json").write_text(change(text))
    with pytest.raises(PlainleafError, match=f"bad.json.*{words}"):
        plainleaf.load(tmp_path / "bad.json")


JUNK = [None, -1, 0, 7, 2**40, 1e300, "nan", "-inf", "x", [], [[1]], {}]


def damage(value, rng):
    """Replace or remove one part of a JSON value, somewhere inside it."""
    key = list(value)[rng.integers(len(value))] if isinstance(value, dict) else 0
    key = int(rng.integers(len(value))) if isinstance(value, list) else key
    if isinstance(value[key], dict | list) and value[key] and rng.random() < 0.9:
        damage(value[key], rng)
    elif rng.random() < 0.3:
        del value[key]
    else:
        value[key] = JUNK[rng.integers(len(JUNK))]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("options", KINDS)
def test_random_damage_is_refused_or_harmless(tmp_path, options):
    model, rng = fitted(3, **options), np.random.default_rng(0)
    text, rows, refused = model_json(model.tree), probe_rows(model, rows=10), 0
    for _ in range(200):
        document = json.loads(text)
        damage(document["tree"], rng)
        (tmp_path / "model.json").write_text(json.dumps(document))
        try:
            loaded = plainleaf.load(tmp_path / "model.json")
            assert len(loaded.audit(rows, rates=True)) == 10
            assert "tree for" in str(loaded)
        except PlainleafError:
            refused += 1
    assert refused > 100


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    path, model = tmp_path / "model.json", fitted(0)
    path.write_text("old")

    def no_space(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", no_space)
    with pytest.raises(PlainleafError, match="No space left"):
        model.save(path)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("model.json", "old")]
