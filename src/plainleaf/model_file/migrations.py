"""Older formats, brought up to date one version at a time before the schema sees them.

A step moves fields and adds new ones. It leaves unknown fields in place for the schema to refuse.
"""

from typing import Any

import numpy as np

from plainleaf.tree.line import MISSING, VALUE

Fields = dict[str, Any]

_EVIDENCE = (
    "stats",
    "leaf_rss",
    "responses",
    "ranges",
    "leaf_ranges",
    "line",
    "joint",
    "intervals",
)
_PROVENANCE = (
    "origin", "options", "prior_weight", "ties", "pruning", "rows_left_out", "notices", "remarks",
)  # fmt: skip


class MigrationError(ValueError):
    """The file is not what its own format version says."""


def up_to_date(tree: Any, version: int) -> Any:
    for step in STEPS[version - 1 :]:
        try:
            tree = step(tree)
        except MigrationError:
            raise
        except KeyError as error:
            raise MigrationError(f"it lacks the field `{error.args[0]}`") from error
        except (TypeError, ValueError, IndexError, OverflowError) as error:
            raise MigrationError(f"a field has the wrong form for format {version}") from error
    return tree


def _from_1_to_2(tree: Any) -> Any:
    """Format 1 kept the leaves, the evidence and the provenance side by side."""
    leaves = _taken(tree, "value", "equations")
    if leaves["equations"] is None:
        _add(leaves, gains=[])
    else:
        rest = leaves["equations"]
        by_node = _taken(rest, "by_node")["by_node"]
        leaves = _add(rest, value=leaves["value"], equations=by_node)
    evidence, provenance = _taken(tree, *_EVIDENCE), _taken(tree, *_PROVENANCE)
    larger = None
    if provenance["pruning"] is not None:
        larger = _taken(provenance["pruning"], "min_rule_tree")["min_rule_tree"]
    larger = None if larger is None else _from_1_to_2(larger)
    _add(tree, leaves=leaves, evidence=evidence, provenance=provenance, min_rule_tree=larger)
    _add_fields_of_format_2(tree)
    return tree


def _add_fields_of_format_2(tree: Fields) -> None:
    evidence, provenance = tree["evidence"], tree["provenance"]
    for predictor in tree["predictors"]:
        is_float32 = provenance["origin"] == "imported" and predictor["kind"] == "numeric"
        _add(predictor, is_float32=is_float32)
        _add(predictor["spelling"], blank_level=None)
    _add(tree["roles"], offset=None, groups=None, forward_by=None, target_percent=None)
    _add(evidence, intervals_by_weight=None, dispersion=None, gaps=None, exposure_range=None)
    _add(evidence["intervals"], weight_power=0.0)
    if line := evidence["line"]:
        _add(line, **_limits_of(line, evidence["joint"], tree["leaves"]["value"][0]))
    _add(provenance, balance=1.0, cap_load=1.0, cap_excess=0.0, rows_capped=0, held_back=[])
    _add(provenance, factors=None, leaf_labels=[], left_out_columns=[])
    _add(provenance["pruning"], by_paired=None)
    if options := _add(provenance["options"], balance=False, cap=None, cp=None):
        _add(options, find_groups=False)
        _state_old_defaults(options, provenance["pruning"], evidence["stats"])


def _state_old_defaults(options: Fields, pruning: Any, stats: Any) -> None:
    """Defaults have changed since, so options that are to give this tree again must say more."""
    if options["prune"] == "auto" and pruning and pruning["rule"] == "1se":
        options["prune"] = "1se"
    if options["min_leaf"] == "auto" and options["leaves"] == "constant" and stats:
        options["min_leaf"] = max(1, min(5, int(stats["n"][0]) // 10))
    if options["credibility"] is None and options["loss"] != "squared":
        options["credibility"] = 0.0 if options["loss"] == "gamma" else 1.0


def _limits_of(line: Fields, joint: Any, root_value: Any) -> Fields:
    """Where a format-1 line gave a misleading figure, as far as the file shows."""
    predictor, level = np.array(line["predictor"], int), np.array(line["level"], int)
    effect, error = np.array(line["effect"], float), np.array(line["standard_error"], float)
    with np.errstate(all="ignore"):
        deviation = np.sqrt(np.array(line["sum_of_squares"], float) / line["rows"])
    error = np.where(level == VALUE, error * deviation, error)
    unsettled = sorted(set(predictor[error > 100].tolist())) if line["log_link"] else []
    needs = [[j] for j in unsettled if MISSING not in level[predictor == j]]
    if joint:
        inflation = np.square(np.array(joint["whitener"], float)).sum(axis=0)
        collinear = np.array(joint["predictor"])[inflation > 50].tolist()
        sloped = predictor[(level == VALUE) & (effect != 0)]
        needs += [[j, *(k for k in collinear if k != j)] for j in collinear if j in sloped]
    return {"needs": needs, "floor": 1e-4 * float(root_value) if unsettled else 0.0}


STEPS = (_from_1_to_2,)


def _taken(part: Any, *names: str) -> Fields:
    """Remove these fields, which the old format always had."""
    return {name: part.pop(name) for name in names}


def _add(part: Any, **fields: Any) -> Any:
    """Add fields that the old format never had, to a part that the file may lack."""
    if isinstance(part, dict):
        if known := sorted(part.keys() & fields.keys()):
            raise MigrationError(f"its format version has no field `{known[0]}`")
        part.update(fields)
    return part
