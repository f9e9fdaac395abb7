"""Older formats, brought up to date one version at a time before the schema sees them.

A step moves fields and adds new ones. It leaves unknown fields in place for the schema to refuse.
"""

from typing import Any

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
        tree = step(tree)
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
    return _add(tree, leaves=leaves, evidence=evidence, provenance=provenance, min_rule_tree=larger)


STEPS = (_from_1_to_2,)


def _taken(part: Any, *names: str) -> Fields:
    """Remove these fields, which the old format always had."""
    for name in names:
        if not isinstance(part, dict) or name not in part:
            raise MigrationError(f"it lacks the field `{name}`")
    return {name: part.pop(name) for name in names}


def _add(part: Any, **fields: Any) -> Any:
    """Add fields that the old format never had, to a part that the file may lack."""
    if isinstance(part, dict):
        if known := sorted(part.keys() & fields.keys()):
            raise MigrationError(f"its format version has no field `{known[0]}`")
        part.update(fields)
    return part
