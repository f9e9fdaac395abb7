"""What SQL and the workbook both need in order to restate a prediction."""

from plainleaf.errors import PlainleafError
from plainleaf.tree.tree import Tree


def amount_columns(tree: Tree, rates: bool) -> dict[str, str]:
    """Column names by their part in `prediction.Scaling`: exposure, offset or divisor."""
    exposure, offset = tree.roles.exposure, tree.roles.offset
    if offset is None:
        return {} if exposure is None or rates else {"exposure": exposure}
    return {"offset": offset} | ({"divisor": exposure} if exposure is not None and rates else {})


def require_every_value(tree: Tree, export: str) -> None:
    lacking = tree.leaf_model.cannot_predict[tree.splits.leaves]
    if lacking.any():
        raise PlainleafError(
            f"Leaf {lacking.argmax() + 1} has no value, so {export} could not score its rows."
            " State one in its rule (-> 5), or give data that reaches it."
        )
